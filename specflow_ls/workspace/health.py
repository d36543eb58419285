"""What `doctor` finds out about git and the workspace. It changes nothing, and starts no program but git."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from specflow_ls.checks.context import KnownAgents
from specflow_ls.refusal import Refusal
from specflow_ls.text import counted, listed, quoted
from specflow_ls.workflow.calls import calls_of
from specflow_ls.workflow.model import Workflow
from specflow_ls.workflow.placeholder import NEXT_STEP
from specflow_ls.workspace.agent_files import ignored_keys
from specflow_ls.workspace.git.command import GitError, GitMissing, fields, git, said, version
from specflow_ls.workspace.git.merging import can_merge
from specflow_ls.workspace.git.repository import Repository, find_repository
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.naming_agents import own_workflows
from specflow_ls.workspace.preferences import read_preferences
from specflow_ls.workspace.workflow_files import analyse_file
from specflow_ls.workspace.writing import check_writable

_WITHOUT_GIT = "so runs record no changes, and worktrees and audits cannot be used"


@dataclass(frozen=True)
class Diagnosis:
    """An `error` keeps runs from working. With a `warning` they work, though not in every way."""

    status: Literal["ok", "warning", "error"]
    subject: str
    message: str
    advice: str = ""


def check_git(workspace: Workspace) -> Iterator[Diagnosis]:
    try:
        number = ".".join(map(str, version(workspace.root)))
        repository = find_repository(workspace.root)
        if repository is None:
            message = f"This folder is in no git repository, or in one that ignores it, {_WITHOUT_GIT}."
            yield Diagnosis("warning", "git", message, 'Run "git init" here, and make a first commit.')
        else:
            found = [*_repository_faults(repository, number), *_ignore_faults(workspace, repository)]
            yield from found or [Diagnosis("ok", "git", f"git {number}, in the repository {repository.top}")]
    except GitMissing:
        yield Diagnosis("warning", "git", f"git is not on PATH, {_WITHOUT_GIT}.", "Install git 2.38 or newer.")
    except GitError as error:
        message, _, advice = str(error).partition("\n")
        if "dubious ownership" in message:
            advice = "The repository belongs to another user. Run as that user, or if you trust it, do as git says."
        yield Diagnosis("error", "git", message, advice or 'No run starts until "git status" works here.')


def _repository_faults(repository: Repository, number: str) -> Iterator[Diagnosis]:
    if not can_merge(repository):
        message = f'git {number} is too old for merges, and so for "specflow apply".'
        yield Diagnosis("warning", "git", message, "Install git 2.38 or newer.")
    if not said(repository.git("rev-parse", "--quiet", "--verify", "HEAD", codes=(0, 1))):
        message = "The branch has no commit yet, so a run cannot make a branch of its own."
        yield Diagnosis("warning", "git", message, "Make a first commit.")
    if operation := repository.unfinished_operation():
        message = f'A "git {operation}" is under way, and aborting it would take an agent\'s work with it.'
        yield Diagnosis("warning", "git", message, "Finish or abort it before a run.")
    elif fields(repository.git("ls-files", "-z", "--unmerged")):
        yield Diagnosis("warning", "git", "Some files have conflicts.", 'Resolve them: "git status" lists them.')


def _private_paths(workspace: Workspace) -> list[Path]:
    return [workspace.agent_files[1], workspace.folder / "settings.local.json", workspace.runs, workspace.run_logs]


def _ignore_faults(workspace: Workspace, repository: Repository) -> Iterator[Diagnosis]:
    present = [path for path in _private_paths(workspace) if os.path.lexists(path)]
    names = {path: workspace.relative(path) for path in present}
    tracked = [path for path in present if fields(git(workspace.root, "ls-files", "-z", "--", names[path]))]
    if tracked:
        message = f"git tracks {listed([names[path] for path in tracked])}, which may hold keys or transcripts."
        command = f"git rm -r --cached {' '.join(names[path] for path in tracked)}"
        yield Diagnosis("error", "git", message, f"Replace any key that was pushed, and run: {command}")
    if exposed := [names[path] for path in present if path not in tracked and not repository.ignores(path)]:
        message = f"git does not ignore {listed(exposed)}, which may hold keys or transcripts."
        yield Diagnosis("warning", "git", message, 'Run "specflow init", which adds the ignore rules.')
    if workspace.agent_files[0].exists() and repository.ignores(workspace.agent_files[0]):
        message = f"git ignores {workspace.relative(workspace.agent_files[0])}, so a clone or a CI job will lack it."
        yield Diagnosis("warning", "git", message, 'To share it, remove the rule that "git check-ignore -v" names.')


def check_workspace(workspace: Workspace, known: KnownAgents) -> Iterator[Diagnosis]:
    if not workspace.folder.is_dir():
        yield Diagnosis("error", "workspace", f"{workspace.root} has no workspace.", 'Run "specflow init".')
        return
    found = list(_file_faults(workspace, known))
    paths = own_workflows(workspace)
    for path in paths:
        found += _workflow_faults(workspace, path, known)
    if not paths:
        found.append(Diagnosis("warning", "workspace", "There is no workflow.", 'Run "specflow init" for a starter.'))
    yield from found or [Diagnosis("ok", "workspace", f"{counted(len(paths), 'workflow')} in {workspace.root}")]


def _file_faults(workspace: Workspace, known: KnownAgents) -> Iterator[Diagnosis]:
    for problem in filter(None, [known.problem, *known.broken.values()]):
        yield Diagnosis("error", "workspace", problem, "Correct that agent file.")
    for message in ignored_keys(workspace):
        yield Diagnosis("warning", "workspace", message, "Correct or remove that key.")
    try:
        read_preferences(workspace)
    except Refusal as refusal:
        yield Diagnosis("error", "workspace", str(refusal), "Correct the settings.")
    try:
        check_writable(workspace.root, workspace.runs)
    except Refusal as refusal:
        yield Diagnosis("error", "workspace", str(refusal), "No run can be stored until then.")
        return
    nearest = next(folder for folder in (workspace.runs, *workspace.runs.parents) if folder.is_dir())
    if not os.access(nearest, os.W_OK):
        message = f"Runs cannot be stored, since you may not write to {workspace.relative(nearest)}."
        yield Diagnosis("error", "workspace", message, "Make that folder yours, for example with chown.")


def _workflow_faults(workspace: Workspace, path: Path, known: KnownAgents) -> Iterator[Diagnosis]:
    name, analysis = workspace.relative(path), analyse_file(path, workspace.root, known)
    if errors := analysis.own_errors:
        message = f"{name} has {counted(len(errors), 'error')}. {errors[0].message}"
        yield Diagnosis("error", "workspace", message, 'Run "specflow validate" for the lines.')
    by_code = {finding.code: finding for finding in reversed(analysis.findings)}
    if "placeholder-agent" in by_code:
        yield Diagnosis("error", "workspace", f"{name} names a placeholder, so it can only be rehearsed.", NEXT_STEP)
    if unknown := by_code.get("unknown-agent"):
        advice = "Define that agent, or name another in the workflow."
        yield Diagnosis("error", "workspace", f"{name}: {unknown.message}", advice)
    undefined = _undefined_in_calls(analysis.graph.workflow, known, "") if analysis.graph and not known.problem else ()
    for session, agent in islice(undefined, 1):
        message = (
            f"{name}: The called session {quoted(session)} uses agent {quoted(agent)}, which no agent file defines."
        )
        yield Diagnosis("error", "workspace", message, 'Define that agent, or name another as the call\'s "agent".')


def _undefined_in_calls(workflow: Workflow, known: KnownAgents, prefix: str) -> Iterator[tuple[str, str]]:
    """A called file need not be one of the workspace's. A call's own `agent` holds for all that it calls."""
    for name, call in calls_of(workflow).items():
        if call.callee and not call.agent:
            for own, session in call.callee.sessions.items():
                if own not in call.sessions and session.agent_server_id not in (*known.entries, *known.broken):
                    yield f"{prefix}{name}/{own}", session.agent_server_id
            yield from _undefined_in_calls(call.callee, known, f"{prefix}{name}/")
