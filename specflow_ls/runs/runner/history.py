"""The earlier prompts and replies of a session, for an agent that does not have its conversation."""

import re

from specflow_ls.agents.masking import Secrets
from specflow_ls.engine.addresses import SessionId
from specflow_ls.engine.history import step_exchanges
from specflow_ls.engine.prompts import with_history, with_note_on_masks
from specflow_ls.engine.record import SessionRecord
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.journal import JournalReader
from specflow_ls.runs.store.log import exchanges
from specflow_ls.runs.store.snapshot import read_snapshot

_UNKNOWN_PROMPT = "(A message from the user, which was not kept.)"


def history_for(
    folder: RunFolder, name: SessionId, session: SessionRecord, *, is_headless: bool
) -> list[tuple[str, str]]:
    """What goes before the session's next prompt."""
    if session.left and (session.owed_history or is_headless):  # the steps count on a session that remembers
        return finished_history(folder, name)
    return lost_history(folder, name) if session.owed_history and not is_headless else []


def as_sent(prompt: str, history: list[tuple[str, str]], secrets: Secrets) -> str:
    text = secrets.mask(with_history(prompt, history))
    return with_note_on_masks(text, secrets.names_in(text))


def lost_history(folder: RunFolder, name: SessionId) -> list[tuple[str, str]]:
    """The log also has chats and cut-off turns, but only the journal is sure to be whole."""
    recorded = [(prompt, reply) for prompt, reply in _recorded(folder, name) if prompt is not None]
    logged = _with_own_run_dir(folder, exchanges(folder.log, name))
    return logged if {reply for _, reply in recorded} <= {reply for _, reply in logged} else recorded


def finished_history(folder: RunFolder, name: SessionId) -> list[tuple[str, str]]:
    """For an agent that took the session over. In the log, what a failed turn said would pass for a reply."""
    chats, found = _with_own_run_dir(folder, exchanges(folder.log, name, only="chat")), []
    for prompt, reply in reversed(_recorded(folder, name)):
        if prompt is None:  # only the log has what a person said
            place = max((place for place, (_, said) in enumerate(chats) if said == reply), default=None)
            prompt, chats = (_UNKNOWN_PROMPT, chats) if place is None else (chats[place][0], chats[:place])
        found.append((prompt, reply))
    return found[::-1]


def _with_own_run_dir(folder: RunFolder, history: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """That of an earlier run would show the agent later work, and let an attempt change that run's files."""
    earlier = re.compile(re.escape(str(folder.workspace.runs)) + r"[/\\]\w+(?:[/\\]attempts[/\\]\d+)?[/\\]artifacts")

    def moved(text: str) -> str:
        return earlier.sub(lambda _: str(folder.artifacts), text)

    return [(moved(prompt), moved(reply)) for prompt, reply in history]


def _recorded(folder: RunFolder, name: SessionId) -> list[tuple[str | None, str]]:
    journal = JournalReader(folder.journal)
    graph = read_snapshot(folder, journal.header)
    return step_exchanges(graph, journal.header, journal.read(), name, str(folder.artifacts))
