"""Checks the files that go with workflows: tests, specs, skills and design manifests."""

from contextlib import suppress
from pathlib import Path, PurePath

from specflow_ls.checks.finding import Finding
from specflow_ls.checks.skills import check_skill_file
from specflow_ls.checks.specs import check_spec
from specflow_ls.designer.projects import project_of_manifest
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.tree import Span
from specflow_ls.workspace.layout import Workspace, is_test_file
from specflow_ls.workspace.preferences import read_preferences
from specflow_ls.workspace.skill_folders import has_skill_name
from specflow_ls.workspace.skills import is_skill_file
from specflow_ls.workspace.suites import OpenSuite
from specflow_ls.workspace.workflow_files import Unreadable, read_workflow_text


def is_spec(workspace: Workspace, path: Path) -> bool:
    """By the end of its folder's path, since it may lie in a worktree."""
    if path.suffix == ".md" and path.stem.lower() not in ("readme", "index"):
        with suppress(Refusal):
            folder = PurePath(read_preferences(workspace).spec_folder).parts
            holder = path.parents[len(folder)] if path.parent.parts[-len(folder) :] == folder else None
            return holder is not None and (
                holder == workspace.root or ".worktrees" in holder.parts or (holder / ".git").is_file()
            )
    return False


def is_side_file(workspace: Workspace, path: Path) -> bool:
    return is_test_file(path) or is_skill_file(path) or bool(project_of_manifest(path)) or is_spec(workspace, path)


def check_side_file(workspace: Workspace, path: Path, buffers: dict[Path, str]) -> tuple[str, list[Finding]]:
    """Gives the text too. Markdown that is no skill is taken for a spec."""
    if is_test_file(path):
        suite = OpenSuite(workspace, path, buffers).suite
        return suite.text, suite.all_findings
    try:
        text = buffers[path] if path in buffers else read_workflow_text(path)
    except Unreadable as fault:
        return "", [Finding(fault.check, str(fault), Span(0, 0))]
    if project := project_of_manifest(path):
        return text, project.check(text).findings
    return text, check_skill_file(text, path.absolute().parent.name) if has_skill_name(path) else check_spec(text)
