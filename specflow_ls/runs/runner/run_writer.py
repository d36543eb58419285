"""A run's state and its journal, kept in step.

Only the holder of the run's lock has one. `add` applies an event to the state at once, as `RunSecrets` has made it fit
to store, so the state is always the fold of the journal and of the events that await `commit`. A failed commit loses
none of those: it sets `trouble`, which observers read from the endpoint, and a later commit writes them.
"""

import os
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
        self.followers: set[Callable[[], None]] = set()  # who are told when the run's files have news
        self.log = LogWriter(folder.log, self._tell_followers)
        self.added = self._told = 0  # counts of events
        self.trouble: str | None = None
        self.holds_work = False  # a reply that exists only in this process
        self.after_commit: Callable[[], None] = lambda: None
        self._journal = JournalWriter(reader)
        self._endpoint = endpoint
        self._lock = lock
        self._files = str(folder.log), str(folder.journal)
        self._snapshot = first_text(folder).encode()
        if not is_new and self.record.needs_runner:
            self.add(ev.Interrupted(reason=RUNNER_DIED))
            self.commit()

    def add(self, event: ev.Event) -> None:
        """Nothing may act on the event, or announce it, until `commit` has succeeded."""
        for stored in self.secrets.for_journal(event):
            self.state.apply(self._journal.add(stored))
            self.added += 1
        self.holds_work |= isinstance(event, ev.TurnEnded | ev.Chatted | ev.Checked)

    def record_now(self, event: ev.Event) -> None:
        self.add(event)
        self.commit()

    def commit(self) -> bool:
        trouble, lacked_files = None, False
        try:
            if lacked_files := self.lacks_files:
                self._restore_deleted_files()
            self._journal.commit()
            self.holds_work = False
        except OSError as error:
            trouble = f"The journal cannot be written: {error.strerror}. Make room, then Play. Nothing is lost."
        except Refusal as refusal:
            trouble = f"The journal cannot be written. {refusal}"
        has_news, self._told = lacked_files or trouble != self.trouble or self.added != self._told, self.added
        if trouble != self.trouble:
            self.trouble = trouble
            liveness.amend(self.folder, replace(self._endpoint, trouble=trouble))
        if has_news:
            self._tell_followers()
        self.after_commit()
        return trouble is None

    def commit_or_refuse(self) -> None:
        self.commit()
        if self.trouble:
            raise Refusal(self.trouble, "storage")

    @property
    def lacks_files(self) -> bool:
        return not (self.record.ending or all(map(os.path.exists, self._files)))

    def _tell_followers(self) -> None:
        for follower in self.followers:
            follower()

    def _restore_deleted_files(self) -> None:
        """A run's files are ignored by git, so `git clean -fdx` removes them. Only ignored files are put back."""
        folder = self.folder
        if not folder.workspace.root.exists():
            return
        prepare_folder(folder)
        if not folder.log.exists():
            self.log.restore(folder.log)
        if not folder.journal.exists():
            self._lock.release(force=True)
            self._lock.acquire(timeout=1)
            liveness.announce(folder, self._endpoint)
            write_private(folder.snapshot, self._snapshot)
            self._journal.restore(folder.journal)
