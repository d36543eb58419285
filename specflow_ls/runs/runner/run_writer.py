"""A run's state and its journal, kept in step.

Only the holder of the run's lock has one. `add` applies an event to the state at once, as `RunSecrets` has made it fit
to store, so the state is always the fold of the journal and of the events that await `commit`. A failed commit loses
none of those: it sets `trouble`, which observers read from the endpoint, and a later commit writes them.
"""

from collections.abc import Callable
from dataclasses import replace

from filelock import FileLock

from specflow_ls.engine import events as ev
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import RUNNER_DIED
from specflow_ls.runs.runner.secrets import RunSecrets
from specflow_ls.runs.store import liveness
from specflow_ls.runs.store.folder import RunFolder, prepare_folder
from specflow_ls.runs.store.journal import JournalReader, JournalWriter
from specflow_ls.runs.store.log import LogWriter
from specflow_ls.runs.store.snapshot import first_text, fold_journal
from specflow_ls.workspace.local_files import write_private


class RunWriter:
    def __init__(self, folder: RunFolder, endpoint: liveness.Endpoint, lock: FileLock, *, is_new: bool) -> None:
        reader = JournalReader(folder.journal)
        self.folder = folder
        self.state = fold_journal(folder, reader)
        self.record = self.state.record
        self.secrets = RunSecrets(self.state)
        self.log = LogWriter(folder.log)
        self.trouble: str | None = None
        self.holds_work = False  # a reply that exists only in this process
        self.after_commit: Callable[[], None] = lambda: None
        self._journal = JournalWriter(reader)
        self._endpoint = endpoint
        self._lock = lock
        self._snapshot = first_text(folder).encode()
        if not is_new and self.record.needs_runner:
            self.add(ev.Interrupted(reason=RUNNER_DIED))
            self.commit()

    def add(self, event: ev.Event) -> None:
        """Nothing may act on the event, or announce it, until `commit` has succeeded."""
        for stored in self.secrets.for_journal(event):
            self.state.apply(self._journal.add(stored))
        self.holds_work |= isinstance(event, ev.TurnEnded | ev.Chatted | ev.Checked)

    def record_now(self, event: ev.Event) -> None:
        self.add(event)
        self.commit()

    def commit(self) -> bool:
        trouble = None
        try:
            self._restore_deleted_files()
            self._journal.commit()
            self.holds_work = False
        except OSError as error:
            trouble = f"The journal cannot be written: {error.strerror}. Make room, then Play. Nothing is lost."
        except Refusal as refusal:
            trouble = f"The journal cannot be written. {refusal}"
        if trouble != self.trouble:
            self.trouble = trouble
            liveness.amend(self.folder, replace(self._endpoint, trouble=trouble))
        self.after_commit()
        return trouble is None

    def commit_or_refuse(self) -> None:
        self.commit()
        if self.trouble:
            raise Refusal(self.trouble, "storage")

    def _restore_deleted_files(self) -> None:
        """A run's files are ignored by git, so `git clean -fdx` removes them. Only ignored files are put back."""
        folder = self.folder
        if self.record.ending or not folder.workspace.root.exists():
            return
        if not (folder.log.exists() and folder.journal.exists()):
            prepare_folder(folder)
        if not folder.log.exists():
            self.log.restore(folder.log)
        if not folder.journal.exists():
            self._lock.release(force=True)
            self._lock.acquire(timeout=1)
            liveness.announce(folder, self._endpoint)
            write_private(folder.snapshot, self._snapshot)
            self._journal.restore(folder.journal)
