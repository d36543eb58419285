"""Applies an edit to a paused or interrupted run, through its runner or in its place."""

import time
from contextlib import closing

from filelock import FileLock, Timeout

from specflow_ls.engine import events as ev
from specflow_ls.refusal import Refusal
from specflow_ls.runs.notifying import kept_command
from specflow_ls.runs.observe import RUNNER_DIED
from specflow_ls.runs.revising import checked_edit, holding_still, why_not_editable
from specflow_ls.runs.secrets import secrets_of_run
from specflow_ls.runs.store import liveness
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.journal import JournalReader, JournalWriter
from specflow_ls.runs.store.origin import claim
from specflow_ls.runs.store.snapshot import fold_journal

_PATIENCE_SECONDS = 60


def apply_edit(folder: RunFolder, text: str, base: int, by: ev.Author = "person", reason: str = "") -> None:
    propose(folder, ev.Proposal(text=text, base=base, by=by, reason=reason))


def propose(folder: RunFolder, proposal: ev.Proposal) -> None:
    """Returns once the journal has the revision, or the question for consent."""
    try:
        "".join([proposal.text, proposal.reason, proposal.file_text or "", *(proposal.files or {}).values()]).encode()
    except UnicodeEncodeError as error:
        raise Refusal("The edit holds half of a character, which cannot be stored.", "invalid-input") from error
    claim(folder)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    if proposal.by != "person" and kept_command(folder):  # it may ask for consent, and only a runner notifies
        return _send(folder, proposal)
    while time.monotonic() < deadline:
        try:
            # Whoever holds the lock is the run's one writer. Starting a runner for this would take half a second.
            with FileLock(folder.lock, timeout=0.05, poll_interval=0.01):
                return _write(folder, proposal)
        except Timeout:
            if (endpoint := liveness.announced(folder)) and liveness.is_alive(folder, endpoint):
                return _send(folder, proposal)
    raise Refusal(f"The runner of run {folder.id} does not answer. See {folder.runner_stderr}.", "unavailable")


def _send(folder: RunFolder, proposal: ev.Proposal) -> None:
    from specflow_ls.runs.channel import ask_runner  # most edits find no runner

    ask_runner(folder, {"op": "edit", "proposal": proposal.model_dump()}).close()


def _write(folder: RunFolder, proposal: ev.Proposal) -> None:
    state = fold_journal(folder, reader := JournalReader(folder.journal))
    if why := why_not_editable(state.record, abandoned=True):
        raise Refusal(why, "wrong-state")
    events: list[ev.Event] = [ev.Interrupted(reason=RUNNER_DIED)] if state.record.needs_runner else []
    for event in events:
        state.apply(event)
    if (change := checked_edit(folder, state, proposal)) is None:
        return
    state.apply(change)
    try:
        with closing(JournalWriter(reader)) as journal:
            # A question may repeat a variable. The runner's writer would mask it.
            secrets = secrets_of_run(folder.workspace, state)
            held = (
                one.model_copy(update={"detail": secrets.mask(one.detail)}) if isinstance(one, ev.Asked) else one
                for one in holding_still(state)
            )
            for event in (*events, change, *held):
                journal.add(event)
            journal.commit()
    except OSError as error:
        raise Refusal(f"The journal cannot be written: {error.strerror}.", "storage") from error
