"""Where a run's files are."""

import os
import secrets
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.local_files import PRIVATE_FOLDER, make_local_folder
from specflow_ls.workspace.writing import check_entries_writable


@dataclass(frozen=True)
class RunFolder:
    workspace: Workspace
    id: str

    @cached_property
    def path(self) -> Path:
        return self.workspace.runs / self.id

    @property
    def journal(self) -> Path:
        return self.path / "journal.jsonl"

    @property
    def snapshot(self) -> Path:
        return self.path / "workflow.1.yaml"

    @property
    def kept_status(self) -> Path:
        return self.path / "status.json"

    @property
    def notify(self) -> Path:
        return self.path / "notify.json"

    @property
    def lock(self) -> Path:
        return self.path / "runner.lock"

    @property
    def endpoint(self) -> Path:
        return self.path / "runner.json"

    @property
    def runner_stderr(self) -> Path:
        return self.path / "runner.log"

    @property
    def artifacts(self) -> Path:
        """What workflows call `run.dir`."""
        return self.path / "artifacts"

    @property
    def rehearsal_sessions(self) -> Path:
        return self.path / "rehearsal"

    @property
    def log(self) -> Path:
        return self.workspace.run_logs / f"{self.id}.jsonl"


def new_run_folder(workspace: Workspace) -> RunFolder:
    """Ids are random, not dated, so that a few letters are a unique prefix."""
    prepare_folder(folder := RunFolder(workspace, secrets.token_hex(5)))
    return folder


def prepare_folder(folder: RunFolder) -> None:
    """Call before writing any of a run's files. They are then ignored and private, and no link leads them astray."""
    workspace = folder.workspace
    shared = workspace.runs.glob(".*")  # the locks and queues of all runs
    for path in (folder.path, folder.log, *shared):
        check_entries_writable(workspace.root, path)
    workspace.run_logs.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    make_local_folder(workspace, workspace.runs)
    folder.path.mkdir(PRIVATE_FOLDER, exist_ok=True)
    folder.artifacts.mkdir(PRIVATE_FOLDER, exist_ok=True)


def run_ids(workspace: Workspace) -> list[str]:
    """The original Specflow keeps `<id>.json` files in the same place, which are not ours to read."""
    try:
        with os.scandir(workspace.runs) as entries:
            return [entry.name for entry in entries if os.path.exists(os.path.join(entry.path, "journal.jsonl"))]
    except (FileNotFoundError, NotADirectoryError):
        return []
