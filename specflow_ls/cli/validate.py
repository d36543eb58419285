"""`specflow validate`."""

import gc
import json
import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Container, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from specflow_ls.checks.analysis import Analysis
from specflow_ls.checks.context import KnownAgents
from specflow_ls.checks.finding import Finding
from specflow_ls.cli import exits
from specflow_ls.cli.notes import note
from specflow_ls.cli.workspace import current_workspace, named_workflow, shown, workspace_of
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.tree import Tree
from specflow_ls.text import counted, inert, quoted
from specflow_ls.workspace.agent_files import agent_file_findings, read_agents, user_agent_file
from specflow_ls.workspace.bundled import BUNDLED
from specflow_ls.workspace.finding_places import Encoding, Placed, placed_findings
from specflow_ls.workspace.layout import Workspace, find_workspace, is_test_file, is_workflow, workflows_under
from specflow_ls.workspace.prompt_files import prompt_path
from specflow_ls.workspace.prompt_users import named_prompts, users_of
from specflow_ls.workspace.workflow_files import Unreadable, analyse_text, read_workflow_text

# In a workflow's prompt, the quotes of this key would be escaped, or the file would not begin as JSON does.
_AGENTS_KEY = re.compile(r'\s*[{"/].*?(?<=")agent[-_ ]?servers?"\s*:', re.DOTALL | re.IGNORECASE)
_YAML = (".yaml", ".yml")


def validate(arguments: Namespace) -> int:
    gc.disable()  # a large file makes many objects and no cycles
    paths = named_workflows(arguments.paths)
    agents, workflows_in = cache(read_agents), cache(Workspace.workflows)
    severities: list[str] = []
    as_json: list[dict[str, Any]] = []
    are_workflows, seen = True, set[object]()
    encoding: Encoding = "utf-16" if arguments.format == "json" else "utf-32"
    for path in dict.fromkeys([*paths, *_agent_files_within(arguments.paths)]):
        if users := _users_of_prompt(path, paths, workflows_in):
            are_workflows = False
            checked = ((user, _check(user, agents)[0]) for user in users)
            found = [one for user, analysis in checked for one in _about_prompt(path, user, analysis, encoding)]
        else:
            analysis, is_a_workflow = _check(path, agents)
            are_workflows &= is_a_workflow or path not in paths
            found = list(placed_findings(path, analysis, encoding))
        found = list({one.key: one for one in found if one.key not in seen}.values())
        seen.update(one.key for one in found)
        severities += [one.finding.severity for one in found]
        if arguments.format == "json":
            as_json += map(_json, found)
        elif found:
            print("\n".join(map(_github if arguments.format == "github" else _text, found)))
    errors, warnings = severities.count("error"), severities.count("warning")
    if arguments.format == "json":
        print(json.dumps(as_json, indent=2))
    elif arguments.format == "text":
        tally = f"{counted(errors, 'error')}, {counted(warnings, 'warning')}" if errors or warnings else "no problems"
        print(
            f"Checked {counted(len(paths), 'workflow' if are_workflows else 'file')}: {tally}.",
            file=sys.stderr if errors or warnings else sys.stdout,
        )
    return exits.FAILED if errors or (warnings and arguments.strict) else exits.SUCCESS


def _agent_files_within(names: list[str]) -> list[Path]:
    """Those of the folders that are named. With no name, all that this workspace reads."""
    files = [] if names else [*current_workspace().agent_files, user_agent_file()]
    for folder in (Path(name).resolve() for name in names if os.path.isdir(name)):
        files += [path for path in find_workspace(folder, folder).agent_files if path.is_relative_to(folder)]
    return list(filter(os.path.lexists, files))


def _check(path: Path, agents: Callable[[Workspace], KnownAgents]) -> tuple[Analysis, bool]:
    """Also says whether the file was taken for a workflow."""
    workspace, text = workspace_of(path), None
    if path.suffix.lower() == ".md" or path.match("design/projects/*/manifest.json") or is_test_file(path):
        from specflow_ls.side_files import check_side_file, is_side_file

        analysis = _as_analysis(*check_side_file(workspace, path, {}))
        if analysis.errors and path.name.lower() != "skill.md" and not is_side_file(workspace, path):
            note(f"No workflow takes a prompt from {shown(path)}, so it is checked as a spec.")
        return analysis, False
    if path.match("agent-servers*.json*"):
        return _as_analysis(*agent_file_findings(path, {})), False
    if not is_workflow(path) and not path.is_relative_to(BUNDLED):
        try:
            text = read_workflow_text(path, named=True)  # only once, since it may be a pipe
        except Unreadable as fault:
            return fault.analysis, True
        if _AGENTS_KEY.match(text):
            return _as_analysis(*agent_file_findings(path, {path: text})), False
    return analyse_text(path, workspace.root, agents(workspace), text), True


def _as_analysis(text: str, findings: list[Finding]) -> Analysis:
    return Analysis(text, Tree(None, [], complete=False), findings)


def _users_of_prompt(path: Path, named: list[Path], workflows_in: Callable[[Workspace], list[Path]]) -> list[Path]:
    """A prompt's tokens mean something only in the workflows that use it."""
    if not _may_be_prompt(path):
        return []
    given = (other for other in named if other.suffix in _YAML and other.is_file())
    return users_of(path, dict.fromkeys([*given, *workflows_in(workspace_of(path))]))


def _may_be_prompt(path: Path) -> bool:
    return path.suffix.lower() not in (*_YAML, ".json") and path.is_file()


def _about_prompt(prompt: Path, user: Path, analysis: Analysis, encoding: Encoding) -> Iterator[Placed]:
    """What is in it, and why it cannot be read."""
    real = os.path.realpath(prompt)
    names = [
        name for name in named_prompts(analysis.text).values() if os.path.realpath(prompt_path(user, name)) == real
    ]
    for one in placed_findings(user, analysis, encoding):
        is_unread = one.finding.code == "bad-prompt-file" and any(quoted(name) in one.finding.message for name in names)
        if is_unread or (one.finding.file and one.finding.file.name in names):
            yield one


def text_lines(path: Path, analysis: Analysis, severities: Container[str] = ("error", "warning", "hint")) -> list[str]:
    return [_text(one) for one in placed_findings(path, analysis) if one.finding.severity in severities]


def _text(one: Placed) -> str:
    (line, column), finding = one.start, one.finding
    return inert(f"{shown(one.path)}:{line + 1}:{column + 1} {finding.severity} {finding.code}: {finding.message}")


def named_workflows(names: list[str]) -> list[Path]:
    workspace = current_workspace()
    paths = [] if names else workspace.workflows()
    for name in names:
        paths += workflows_under(Path(name).resolve()) if Path(name).is_dir() else [named_workflow(name)]
    if not paths:
        raise Refusal(f'There is no workflow in {", ".join(names) or workspace.root}. "specflow init" creates one.')
    return list(dict.fromkeys(paths))


def _json(one: Placed) -> dict[str, Any]:
    start, end = ({"line": line, "character": column} for line, column in (one.start, one.end))
    return {
        "path": shown(one.path),
        "code": one.finding.code,
        "severity": one.finding.severity,
        "message": one.finding.message,
        "range": {"start": start, "end": end},
    }


def _github(one: Placed) -> str:
    """A GitHub Actions annotation command."""
    (line, column), (end_line, end_column), finding = one.start, one.end, one.finding
    file = _escape(shown(one.path)).replace(":", "%3A").replace(",", "%2C")
    place = f"line={line + 1},col={column + 1},endLine={end_line + 1},endColumn={end_column + 1}"
    level = "notice" if finding.severity == "hint" else finding.severity
    return f"::{level} file={file},{place},title={finding.code}::{_escape(finding.message)}"


def _escape(text: str) -> str:
    return inert(text).replace("%", "%25").replace("\n", "%0A")
