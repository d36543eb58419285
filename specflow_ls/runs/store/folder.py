"""Where a run's files are."""

import os
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.local_files import PRIVATE_FOLDER, make_local_folder
from specflow_ls.workspace.writing import check_entries_writable

_ATTEMPT = re.compile(r"([0-9a-f]{10})-([0-9]{1,6})")


@dataclass(frozen=True)
class RunFolder:
    workspace: Workspace
    id: str

    @cached_property
    def path(self) -> Path:
        found = _ATTEMPT.fullmatch(self.id)
        return self.workspace.runs / found[1] / "attempts" / found[2] if found else self.workspace.runs / self.id

    @property
    def owner(self) -> "RunFolder":
        """Itself, or for an attempt the run that it is stored with."""
        return RunFolder(self.workspace, found[1]) if (found := _ATTEMPT.fullmatch(self.id)) else self

    def attempt(self, number: int) -> "RunFolder":
        return RunFolder(self.workspace, f"{self.id}-{number}")

    def attempts(self) -> list["RunFolder"]:
        numbers = (path.parent.name for path in self.path.glob("attempts/*/journal.jsonl"))
        return [
            self.attempt(number) for number in sorted(int(name) for name in numbers if re.fullmatch("[0-9]{1,6}", name))
        ]

    @cached_property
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
    def declined_edits(self) -> Path:
        return self.path / "declined-edits.txt"

    @property
    def lock(self) -> Path:
        return self.path / "runner.lock"

    @property
    def endpoint(self) -> Path:
        return self.path / "runner.json"

    @property
    def runner_stderr(self) -> Path:
        return self.path / "runner.log"

    @cached_property
    def artifacts(self) -> Path:
        """What workflows call `run.dir`."""
        return self.path / "artifacts"

    @property
    def rehearsal_sessions(self) -> Path:
        return self.path / "rehearsal"

    @cached_property
    def log(self) -> Path:
        return self.workspace.run_logs / f"{self.id}.jsonl" if self.owner == self else self.path / "log.jsonl"


def new_run_folder(workspace: Workspace) -> RunFolder:
    """Ids are random, not dated, so that a few letters are a unique prefix."""
    prepare_folder(folder := RunFolder(workspace, secrets.token_hex(5)))
    return folder


def new_attempt_folder(owner: RunFolder) -> RunFolder:
    check_entries_writable(owner.workspace.root, owner.path / "attempts")
    for number in count(1):
        with suppress(FileExistsError):
            (folder := owner.attempt(number)).path.mkdir(PRIVATE_FOLDER, parents=True)
            break
    prepare_folder(folder)
    return folder


def prepare_folder(folder: RunFolder) -> None:
    """Call before writing any of a run's files. They are then ignored and private, and no link leads them astray."""
    workspace = folder.workspace
    shared = workspace.runs.glob(".*")  # the locks and queues of all runs
    for path in (folder.path, folder.log, *shared):
        check_entries_writable(workspace.root, path)
    workspace.run_logs.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    make_local_folder(workspace, workspace.runs)
    folder.path.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    folder.artifacts.mkdir(PRIVATE_FOLDER, exist_ok=True)


def run_ids(workspace: Workspace) -> list[str]:
    """The original Specflow keeps `<id>.json` files in the same place, which are not ours to read."""
    try:
        with os.scandir(workspace.runs) as entries:
            return [entry.name for entry in entries if os.path.exists(os.path.join(entry.path, "journal.jsonl"))]
    except (FileNotFoundError, NotADirectoryError):
        return []
