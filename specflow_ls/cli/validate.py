"""`specflow validate`."""

import gc
import json
import sys
from argparse import Namespace
from collections.abc import Container
from functools import cache
from pathlib import Path
from typing import Any

from specflow_ls.checks.analysis import Analysis
from specflow_ls.cli import exits
from specflow_ls.cli.here import current_workspace, shown, workspace_of
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.lines import Lines
from specflow_ls.syntax.tree import Tree
from specflow_ls.wording import counted, inert
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.layout import Workspace, is_test_file, workflows_under
from specflow_ls.workspace.workflow_files import analyse_file


def validate(arguments: Namespace) -> int:
    gc.disable()  # a large file makes many objects and no cycles
    paths = named_workflows(arguments.paths)
    agents = cache(read_agents)
    severities: list[str] = []
    as_json: list[dict[str, Any]] = []
    for path in paths:
        workspace = workspace_of(path)
        analysis = (
            _side_file(workspace, path) if _is_side(path) else analyse_file(path, workspace.root, agents(workspace))
        )
        severities += [finding.severity for finding in analysis.findings]
        if arguments.format == "json":
            as_json += _json(path, analysis)
        elif lines := (_github if arguments.format == "github" else text_lines)(path, analysis):
            print("\n".join(lines))
    errors, warnings = severities.count("error"), severities.count("warning")
    if arguments.format == "json":
        print(json.dumps(as_json, indent=2))
    elif arguments.format == "text":
        found = f"{counted(errors, 'error')}, {counted(warnings, 'warning')}" if errors or warnings else "no problems"
        print(
            f"Checked {counted(len(paths), 'file' if any(map(_is_side, paths)) else 'workflow')}: {found}.",
            file=sys.stderr if errors or warnings else sys.stdout,
        )
    return exits.FAILED if errors or (warnings and arguments.strict) else exits.SUCCESS


def _is_side(path: Path) -> bool:
    return path.suffix == ".md" or path.match("design/projects/*/manifest.json") or is_test_file(path)


def _side_file(workspace: Workspace, path: Path) -> Analysis:
    from specflow_ls.workspace.side_files import check_side_file

    text, findings = check_side_file(workspace, path, {})
    return Analysis(text, Tree(None, [], complete=False), findings)


def text_lines(path: Path, analysis: Analysis, severities: Container[str] = ("error", "warning", "hint")) -> list[str]:
    lines, name, result = Lines(analysis.text, "utf-32"), shown(path), []
    for finding in (finding for finding in analysis.findings if finding.severity in severities):
        line, column = lines.position(finding.span.start)
        result.append(inert(f"{name}:{line + 1}:{column + 1} {finding.severity} {finding.code}: {finding.message}"))
    return result


def named_workflows(names: list[str]) -> list[Path]:
    workspace = current_workspace()
    paths = [] if names else workspace.workflows()
    for name in names:
        paths += workflows_under(Path(name).resolve()) if Path(name).is_dir() else [workspace.find_workflow(name)]
    if not paths:
        raise Refusal(f'There is no workflow in {", ".join(names) or workspace.root}. "specflow init" creates one.')
    return list(dict.fromkeys(paths))


def _json(path: Path, analysis: Analysis) -> list[dict[str, Any]]:
    lines = Lines(analysis.text)

    def position(offset: int) -> dict[str, int]:
        return dict(zip(("line", "character"), lines.position(offset), strict=True))

    return [
        {
            "path": shown(path),
            "code": finding.code,
            "severity": finding.severity,
            "message": finding.message,
            "range": {"start": position(finding.span.start), "end": position(finding.span.end)},
        }
        for finding in analysis.findings
    ]


def _github(path: Path, analysis: Analysis) -> list[str]:
    """GitHub Actions' annotation commands."""
    lines, result = Lines(analysis.text, "utf-32"), []
    file = _escape(shown(path)).replace(":", "%3A").replace(",", "%2C")
    for finding in analysis.findings:
        (line, column), (end_line, end_column) = map(lines.position, finding.span)
        place = f"line={line + 1},col={column + 1},endLine={end_line + 1},endColumn={end_column + 1}"
        level = "notice" if finding.severity == "hint" else finding.severity
        result.append(f"::{level} file={file},{place},title={finding.code}::{_escape(finding.message)}")
    return result


def _escape(text: str) -> str:
    return inert(text).replace("%", "%25").replace("\n", "%0A")
