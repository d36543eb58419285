"""Notices when workflows, or the files that go with them, change on disk."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import anyio
from anyio.to_thread import run_sync
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from specflow_ls.checks.context import Facts, KnownAgents
from specflow_ls.lsp.diagnostics import Diagnostics
from specflow_ls.lsp.server import Server
from specflow_ls.workspace.agent_files import user_agent_file
from specflow_ls.workspace.layout import (
    FOLDER,
    Workspace,
    is_agent_file,
    is_run_draft,
    is_searched,
    is_test_file,
    is_workflow,
    listing_once,
    search_for_workflows,
    stamp,
    workflow_id,
)
from specflow_ls.workspace.skills import known_skills
from specflow_ls.workspace.workflow_files import are_current, files_read

_FIRST_LOOK_SECONDS = 0.5  # so that the open file goes first
_PAUSE_SECONDS = 0.1  # between looks, while files keep changing
_SEARCH_SECONDS = 30  # between searches of whole folders for `*.specflow.yaml`
# Only the client can afford to watch a whole project. It may also hear of what we cannot, as on a remote disk.
_CLIENT_PATTERNS = (
    "**/*.specflow.yaml",
    f"**/{FOLDER.as_posix()}/*.json",
    f"**/{FOLDER.as_posix()}/agentflow/{{agentflows,agentflows-local,tests}}/**",
    "**/.agents/skills/**",
)


class Disk:
    def __init__(self, server: Server, diagnostics: Diagnostics) -> None:
        self._server = server
        self._diagnostics = diagnostics
        self._found: set[Path] = set()
        self._checked: dict[Path, object] = {}  # what each file, and its agents, were like when it was checked
        self._read: dict[Path, set[Path]] = {}  # the prompt files and called workflows of each workflow
        self._searched_at: dict[Path, float] = {}
        self._search_pauses: dict[Path, float] = {}
        self._wake: Callable[[], None] = lambda: None
        diagnostics.after_check = self._note_read

    async def watch(self) -> None:
        await anyio.sleep(_FIRST_LOOK_SECONDS)
        from specflow_ls.system.sleeping import Sleeper
        from specflow_ls.workspace.surroundings import surroundings

        self._server.spawn(self._ask_client_to_watch())
        with Sleeper(self._server.workspace_listeners) as sleeper:
            self._wake = sleeper.wake
            while True:
                with listing_once():
                    paths = await self._look()
                    workspaces = self._server.workspaces
                    shared = [path for one in workspaces for path in (*surroundings(one), *one.test_folders)]
                sleeper.watch([user_agent_file(), *shared], "shared")
                sleeper.watch(paths)
                await anyio.sleep(_PAUSE_SECONDS)
                while not await sleeper.wait(_SEARCH_SECONDS):
                    await self._search(is_routine=True)
                    if self._server.workspaces != workspaces:  # one has been made above a folder
                        self._server.notify_workspaces()

    async def workflows(self, *, is_routine: bool = False) -> set[Path]:
        """`is_routine`: nobody has asked, so a large folder may have been searched long ago."""
        await self._search(is_routine=is_routine)
        self._add({path for workspace in self._server.workspaces for path in workspace.named_workflows()})
        self._found = {path for path in self._found if path.is_file()}
        return self._found

    def note(self, path: Path) -> None:
        """A file that the client has closed."""
        if is_workflow(path) and not is_run_draft(path):
            self._add({path})
        self._wake()

    def note_changed(self, paths: Iterable[Path]) -> None:
        """As the client says. Its patterns also match the copies in a run's worktrees and in dependencies."""
        tops = self._server.folders
        self._add({path for path in paths if is_workflow(path) and any(is_searched(top, path) for top in tops)})
        self._wake()

    def note_opened(self, path: Path) -> None:
        if _is_checked(path) or path.name == "manifest.json":
            self._wake()

    def forget_checks(self) -> None:
        self._checked = dict.fromkeys(self._checked)
        self._wake()

    def _add(self, paths: set[Path]) -> None:
        if not paths <= self._found:
            self._found = self._found | paths
            self._wake()
            self._server.notify_changed()

    def _note_read(self, workflow: Path, facts: Facts) -> None:
        if (read := {*files_read(facts)}) != self._read.get(workflow, set()):
            self._read[workflow] = read
            self._wake()

    async def _ask_client_to_watch(self) -> None:
        if self._server.client_can("workspace", "did_change_watched_files", "dynamic_registration"):
            options = {"watchers": [{"globPattern": pattern} for pattern in _CLIENT_PATTERNS]}
            wish = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            with suppress(JsonRpcException):
                await self._server.client_register_capability_async(types.RegistrationParams([wish]))

    async def _search(self, *, is_routine: bool) -> None:
        for folder in self._server.folders:
            pause = max(_SEARCH_SECONDS, self._search_pauses.get(folder, 0) if is_routine else 0)
            if folder not in self._searched_at or anyio.current_time() >= self._searched_at[folder] + pause:
                found, self._search_pauses[folder] = await run_sync(
                    search_for_workflows, folder, abandon_on_cancel=True
                )
                self._searched_at[folder] = anyio.current_time()
                self._add({*found})

    async def _look(self) -> set[Path]:
        """Checks what has changed, and gives the files to watch."""
        server = self._server
        paths = {
            *await self.workflows(is_routine=True),
            *self._checked,
            *(one.path for one in server.documents.values()),
        }
        paths.update(file for workspace in server.workspaces for file in workspace.agent_files)
        paths.update(file for workspace in server.workspaces for file in workspace.test_files())
        watched = {path for path in paths if _is_checked(path)}
        around: dict[Path, tuple[Workspace, KnownAgents]] = {}  # by folder
        for path in sorted(watched):
            if path.parent not in around:
                around[path.parent] = (workspace := server.workspace_of(path)), server.agents_of(workspace)
            await self._check_if_changed(path, *around[path.parent])
            await anyio.lowlevel.checkpoint()  # a keystroke does not wait for all of them
        if self._checked.get(users := user_agent_file()) != (now := stamp(users)):
            self._checked[users] = now
            await self._diagnostics.check_closed(users)
        for manifest in (path for path in paths if path.name == "manifest.json" and server.document_at(path)):
            watched.add(manifest.parent)
            if self._checked.get(manifest) != (files := stamp(manifest.parent)):  # a frame's file may have come
                self._checked[manifest] = files
                self._diagnostics.refresh(manifest)
        journals = [_journal(path) for path in watched if is_run_draft(path) and server.document_at(path)]
        return watched.union(journals, *self._read.values())

    async def _check_if_changed(self, path: Path, workspace: Workspace, agents: KnownAgents) -> None:
        document = self._server.document_at(path)
        if not (self._server.prompts.is_current(path) and self._server.calls.is_current(path)):
            self._diagnostics.refresh(path)  # and so its tests
        elif document and is_run_draft(path) and self._checked.get(path) != (run := stamp(_journal(path))):
            self._checked[path] = run
            self._diagnostics.refresh(path)
        elif document and is_workflow(path):
            if (facts := self._diagnostics.last_facts.get(path)) and not are_current(facts, workspace, agents):
                self._diagnostics.refresh(path)
        elif self._checked.get(path) != (
            now := (stamp(path), agents, known_skills(workspace), _tested(workspace, path))
        ):
            self._checked[path] = now
            await self._diagnostics.check_closed(path)


def _is_checked(path: Path) -> bool:
    return is_workflow(path) or is_agent_file(path) or is_test_file(path)


def _journal(draft: Path) -> Path:
    return draft.with_name("journal.jsonl")


def _tested(workspace: Workspace, path: Path) -> object:
    """For a test file, what its workflow is like."""
    folders = workspace.workflow_folders if is_test_file(path) else []
    return [stamp(folder / f"{workflow_id(path)}{ending}") for folder in folders for ending in (".yaml", ".yml")]
