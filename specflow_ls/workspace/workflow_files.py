"""Reads and checks a workflow file."""

import errno
import os
from collections.abc import Mapping
from pathlib import Path

from specflow_ls.checks.analysis import Analysis, analyse
from specflow_ls.checks.context import Facts, KnownAgents
from specflow_ls.checks.finding import Finding
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.parse import TOO_LARGE
from specflow_ls.syntax.tree import Span, Tree
from specflow_ls.workspace.bundled import fitted
from specflow_ls.workspace.called_files import CalledFiles
from specflow_ls.workspace.layout import Workspace, in_workflow_folder, is_workflow, workflow_id
from specflow_ls.workspace.prompt_files import PromptFiles
from specflow_ls.workspace.reading import read_source
from specflow_ls.workspace.skills import known_skills


def facts_for(path: Path, root: Path, agents: KnownAgents, buffers: Mapping[Path, str] | None = None) -> Facts:
    """A name must be an id only in the workflow folders, where workflows are called by it."""
    own_id = workflow_id(path) if in_workflow_folder(path) else None
    return Facts(
        agents,
        own_id,
        lambda name: os.path.isfile(root / name),
        known_skills(Workspace(root)),
        read_prompt=PromptFiles(path, root, {} if buffers is None else buffers),
        read_called=CalledFiles(path, root, {} if buffers is None else buffers),
    )


def are_current(facts: Facts, workspace: Workspace, agents: KnownAgents) -> bool:
    readers = (one for one in (facts.read_prompt, facts.read_called) if isinstance(one, PromptFiles | CalledFiles))
    has_same_files = all(reader.are_current() for reader in readers)
    return facts.agents is agents and facts.skills is known_skills(workspace) and has_same_files


def files_read(facts: Facts) -> list[Path]:
    """The prompt files and called workflows that a check has asked for."""
    own = facts.read_prompt.paths if isinstance(facts.read_prompt, PromptFiles) else []
    called = facts.read_called
    return [*own, *((*called.paths, *called.prompt_paths) if isinstance(called, CalledFiles) else ())]


class Unreadable(Refusal):
    def __init__(self, check: str, message: str, readable: str = "") -> None:
        super().__init__(message, "storage" if check == "unreadable" else "invalid-input")
        self.check = check  # the code of its finding
        self.readable = readable  # the text before the fault

    @property
    def analysis(self) -> Analysis:
        finding = Finding(self.check, str(self), Span(len(self.readable), len(self.readable)))
        return Analysis(self.readable, Tree(None, [], complete=False), [finding])


def read_workflow_text(path: Path, *, named: bool = False) -> str:
    try:
        return read_source(path, named=named)
    except OSError as error:
        if error.errno == errno.EFBIG:
            raise Unreadable(TOO_LARGE.code, TOO_LARGE.message) from error
        raise Unreadable("unreadable", f"The file cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        message = (
            f"The file is not UTF-8: byte 0x{error.object[error.start]:02X} does not belong here. Save it as UTF-8."
        )
        raise Unreadable("not-utf8", message, error.object[: error.start].decode()) from error


def analyse_file(path: Path, root: Path, agents: KnownAgents) -> Analysis:
    return analyse_saved(path, root, facts_for(path, root, agents))


def analyse_saved(path: Path, root: Path, facts: Facts) -> Analysis:
    try:
        # A file that no search would find is one that the user has named, such as /dev/stdin.
        return analyse(fitted(path, read_workflow_text(path, named=not is_workflow(path)), root), facts)
    except Unreadable as fault:
        return fault.analysis


def analyse_text(
    path: Path, root: Path, agents: KnownAgents, buffer: str | None, buffers: Mapping[Path, str] | None = None
) -> Analysis:
    """An editor's text, or else the file's. `buffers` has the editor's texts of prompt files and called workflows."""
    facts = facts_for(path, root, agents, buffers)
    return analyse_saved(path, root, facts) if buffer is None else analyse(buffer, facts)
