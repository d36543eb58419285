"""Notices when workflows, or the files that go with them, change on disk. It polls, which works with every client."""

from pathlib import Path

import anyio

from specflow_ls.lsp.diagnostics import Diagnostics
from specflow_ls.lsp.server import Server
from specflow_ls.workspace.agent_files import user_agent_file
from specflow_ls.workspace.layout import (
    Workspace,
    is_agent_file,
    is_run_draft,
    is_test_file,
    is_workflow,
    stamp,
    workflow_id,
    workflows_under,
)
from specflow_ls.workspace.skills import known_skills
from specflow_ls.workspace.workflow_files import are_current

_POLL_SECONDS = 0.5
_SEARCH_SECONDS = 30  # between searches of whole folders for `*.specflow.yaml`


class Disk:
    def __init__(self, server: Server, diagnostics: Diagnostics) -> None:
        self._server = server
        self._diagnostics = diagnostics
        self._found: set[Path] = set()
        self._checked: dict[Path, object] = {}  # what each file, and its agents, were like when it was checked
        self._searched_at: dict[Path, float] = {}

    async def watch(self) -> None:
        while True:
            await anyio.sleep(_POLL_SECONDS)  # first, so that the open file goes first
            paths = {*await self.workflows(), *self._checked, *(one.path for one in self._server.documents.values())}
            paths.update(file for workspace in self._server.workspaces for file in workspace.agent_files)
            paths.update(file for workspace in self._server.workspaces for file in workspace.test_files())
            for path in sorted(
                path for path in paths if is_workflow(path) or is_agent_file(path) or is_test_file(path)
            ):
                await self._check_if_changed(path)
            if self._checked.get(users := user_agent_file()) != (now := stamp(users)):
                self._checked[users] = now
                await self._diagnostics.check_closed(users)
            for manifest in (path for path in paths if path.name == "manifest.json" and self._server.document_at(path)):
                if self._checked.get(manifest) != (files := stamp(manifest.parent)):  # a frame's file may have come
                    self._checked[manifest] = files
                    self._diagnostics.refresh(manifest)

    async def workflows(self) -> set[Path]:
        for folder in self._server.folders:
            if anyio.current_time() > self._searched_at.get(folder, -_SEARCH_SECONDS) + _SEARCH_SECONDS:
                self._found.update(await anyio.to_thread.run_sync(workflows_under, folder, abandon_on_cancel=True))
                self._searched_at[folder] = anyio.current_time()
        self._found.update(path for workspace in self._server.workspaces for path in workspace.named_workflows())
        self._found = {path for path in self._found if path.is_file()}
        return self._found

    def note(self, path: Path) -> None:
        """A file that the client says has changed."""
        if is_workflow(path) and not is_run_draft(path):
            self._found.add(path)

    def forget_checks(self) -> None:
        self._checked = dict.fromkeys(self._checked)

    async def _check_if_changed(self, path: Path) -> None:
        workspace: Workspace = self._server.workspace_of(path)
        document, agents = self._server.document_at(path), self._server.agents_of(workspace)
        if not (self._server.prompts.is_current(path) and self._server.calls.is_current(path)):
            self._diagnostics.refresh(path)  # and so its tests
        elif (
            document
            and is_run_draft(path)
            and self._checked.get(path) != (run := stamp(path.with_name("journal.jsonl")))
        ):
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


def _tested(workspace: Workspace, path: Path) -> object:
    """For a test file, what its workflow is like."""
    folders = workspace.workflow_folders if is_test_file(path) else []
    return [stamp(folder / f"{workflow_id(path)}{ending}") for folder in folders for ending in (".yaml", ".yml")]
