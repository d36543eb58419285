"""Which of the listed runs have work that is undone. A run is read again only when its undo log has changed."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import open_run
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.journal import JournalReader
from specflow_ls.runs.trees import repository_of, store_name, trees_of
from specflow_ls.runs.undo_log import signs_of_undos, undo_stamp
from specflow_ls.runs.undone import how_undone, undone_work
from specflow_ls.web.messages import RunRow
from specflow_ls.workspace.git.repository import Repository
from specflow_ls.workspace.git.store import store_path
from specflow_ls.workspace.layout import Workspace

_NEWEST = 30  # as many as the page lists at first


class UndoneRuns:
    def __init__(self) -> None:
        self._homes: dict[Workspace, Repository] = {}
        self._stores: dict[RunFolder, Path | None] = {}
        self._known: dict[RunFolder, tuple[object, str]] = {}

    def among(self, workspaces: Iterable[Workspace], rows: list[RunRow]) -> dict[str, str]:
        folders = (RunFolder(workspace, row["id"]) for workspace in workspaces for row in rows[:_NEWEST])
        return {one.id: how for one in folders if one.journal.exists() and (how := self._how_undone(one))}

    @property
    def watched(self) -> list[Path]:
        return [folder for store in self._stores.values() if store for folder in signs_of_undos(store)]

    def _how_undone(self, folder: RunFolder) -> str:
        with suppress(Refusal, OSError):
            if (store := self._store_of(folder)) and (now := undo_stamp(store)):
                if folder not in self._known or self._known[folder][0] != now:
                    run = open_run(folder)
                    self._known[folder] = now, how_undone(run.record, undone_work(trees_of(run)))
                return self._known[folder][1]
        return ""

    def _store_of(self, folder: RunFolder) -> Path | None:
        if folder not in self._stores:
            self._stores[folder], workspace = None, folder.workspace  # if git fails, it is not asked again
            if (header := JournalReader(folder.journal).header).git:
                home = self._homes[workspace] = self._homes.get(workspace) or repository_of(workspace)
                self._stores[folder] = store_path(home, store_name(folder, header))
        return self._stores[folder]
