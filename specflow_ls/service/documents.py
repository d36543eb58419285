"""Where a page's workflows lie: in an editor's buffers, or only on disk."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Protocol

import anyio
from anyio.to_thread import run_sync

from specflow_ls.checks.context import KnownAgents
from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.rewriting import Rewritten
from specflow_ls.syntax.tree import Span
from specflow_ls.text import quoted
from specflow_ls.workspace.agent_files import AgentsCache
from specflow_ls.workspace.layout import Workspace, absolute, find_workspace, is_workflow, search_for_workflows, stamp
from specflow_ls.workspace.reading import read_source
from specflow_ls.workspace.workflow_files import are_current, facts_for, read_workflow_text
from specflow_ls.workspace.writing import replace_text

CHANGED_MEANWHILE = "The workflow has changed meanwhile, so nothing was edited. Look at the graph, and try again."
_SEARCH_SECONDS = 10


class TextChange(NamedTuple):
    path: Path
    before: str
    result: Rewritten


class DocumentHost(Protocol):
    has_editor: bool
    listeners: set[Callable[[], None]]  # the feeds, which are told of each change that shows in no file

    @property
    def trusted(self) -> bool: ...
    @property
    def workspaces(self) -> set[Workspace]: ...
    def workspace_of(self, path: Path) -> Workspace: ...
    async def workflows(self, *, is_routine: bool = False) -> list[Path]:
        """`is_routine`: nobody has asked, so a large folder may have been searched long ago."""

    def source(self, path: Path) -> Source:
        """The same object for as long as nothing has changed. Refuses a path that is not this host's."""

    def buffer(self, path: Path) -> str | None: ...
    async def apply(self, *changes: TextChange) -> None:
        """None of them, if a text is not as it was."""

    async def reveal(self, path: Path, source: Source, span: Span, *, focus: bool) -> None: ...
    def cursor(self, path: Path) -> int | None: ...


def text_of(host: DocumentHost, path: Path) -> str:
    """With its own line ends."""
    try:
        return read_source(path) if (text := host.buffer(path)) is None else text
    except UnicodeDecodeError as error:
        raise Refusal(f"{quoted(path.name)} is not UTF-8. Save it as UTF-8.", "invalid-input") from error


def check_unchanged(host: DocumentHost, changes: Iterable[TextChange]) -> None:
    if any(text_of(host, path) != before for path, before, _ in changes):
        raise Refusal(CHANGED_MEANWHILE, "outdated")


def check_trust(host: DocumentHost) -> None:
    if not host.trusted:
        raise Refusal("Nothing runs in a folder that is not trusted. Trust it in the editor first.", "untrusted")


def path_named(text: str) -> Path:
    if "\0" in text:
        raise Refusal(f"{quoted(text)} is not a path.", "invalid-input")
    return absolute(Path(text))


def workspace_at(host: DocumentHost, folder: str | None) -> Workspace:
    """By default, the host's first."""
    roots = sorted(workspace.root for workspace in host.workspaces)
    root = path_named(folder).resolve() if folder else roots[0] if roots else None
    if root is None or (workspace := find_workspace(root, root)) not in host.workspaces:
        raise Refusal("Open the folder that this is for.", "not-found")
    return workspace


class SavedSources:
    def __init__(self, buffers: Mapping[Path, str] | None = None) -> None:
        """`buffers` has an editor's texts of prompt files, as they are at any time."""
        self._buffers = buffers
        self._read: dict[Path, tuple[object, Source]] = {}

    def source(self, path: Path, workspace: Workspace, agents: KnownAgents) -> Source:
        now, (then, source) = stamp(path), self._read.get(path, (None, None))
        if source is None or then != now or not are_current(source.facts, workspace, agents):
            source = Source(read_workflow_text(path), facts_for(path, workspace.root, agents, self._buffers))
            self._read[path] = now, source
        return source

    def forget(self, path: Path) -> None:
        self._read.pop(path, None)


class DiskHost:
    has_editor = False
    trusted = True

    def __init__(self, workspace: Workspace) -> None:
        self.workspaces = {workspace}
        self.listeners: set[Callable[[], None]] = set()
        self._workspace = workspace
        self._agents = AgentsCache()
        self._files = SavedSources()
        self._found: list[Path] = []
        self._searched_at, self._routine_pause = float("-inf"), 0.0

    def workspace_of(self, path: Path) -> Workspace:
        self.workspaces = self.workspaces | {workspace := find_workspace(path.parent, self._workspace.root)}
        return workspace

    async def workflows(self, *, is_routine: bool = False) -> list[Path]:
        if anyio.current_time() > self._searched_at + max(_SEARCH_SECONDS, self._routine_pause * is_routine):
            self._searched_at, root = anyio.current_time(), self._workspace.root
            self._found, self._routine_pause = await run_sync(search_for_workflows, root, abandon_on_cancel=True)
        return sorted(filter(Path.is_file, {*self._found, *self._workspace.named_workflows()}))

    def source(self, path: Path) -> Source:
        if not (is_workflow(path) and path.is_relative_to(self._workspace.root)):
            raise Refusal(f"{quoted(path.name)} is not a workflow of {self._workspace.root}.", "not-found")
        workspace = self.workspace_of(path)
        return self._files.source(path, workspace, self._agents.of(workspace))

    async def apply(self, *changes: TextChange) -> None:
        check_unchanged(self, changes)
        with ExitStack() as taking_back:  # half a rename would break the workflow
            for path, before, result in changes:
                replace_text(self._workspace.root, path, result.text)
                taking_back.callback(replace_text, self._workspace.root, path, before)
                self._files.forget(path)  # a stamp may be too coarse to tell
            taking_back.pop_all()

    async def reveal(self, path: Path, source: Source, span: Span, *, focus: bool) -> None:
        """There is no editor, so the page itself shows the YAML."""

    def buffer(self, path: Path) -> str | None:
        return None

    def cursor(self, path: Path) -> int | None:
        return None
