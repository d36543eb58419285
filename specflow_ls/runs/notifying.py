"""When a run calls for a person, and with which command.

A run keeps the command that it began with. Its later runners do not read the settings, which its agents can write.
"""

import json
from contextlib import suppress
from dataclasses import asdict

from specflow_ls.engine import events as ev
from specflow_ls.engine.record import Record
from specflow_ls.refusal import Refusal
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.syntax.json_text import load_json
from specflow_ls.workspace.local_files import PRIVATE_FILE
from specflow_ls.workspace.notify_command import NotifyCommand
from specflow_ls.workspace.reading import read_text
from specflow_ls.workspace.writing import replace_file


def needs_person(header: ev.Header, question: ev.Asked) -> bool:
    """Only the stops of a dynamic run that an agent has started are that agent's."""
    return not (question.kind == "checkpoint" and header.steered_by_agent)


def is_in_debugger(record: Record, question: ev.Asked) -> bool:
    """Then the person is looking at it already."""
    return question.kind == "breakpoint" and record.breaks.has_debugger


def occasions(record: Record) -> set[int]:
    """The numbers of the events for which the run has ended, or now waits for a person."""
    if record.ending:
        return {record.ending.n}
    unseen = (question for question in record.questions.values() if not is_in_debugger(record, question))
    asked = {question.n for question in unseen if needs_person(record.header, question)}
    is_fault = isinstance(record.halt, ev.Interrupted) and record.halt.reason
    return asked | ({record.halt.n} if record.halt and (is_fault or not record.questions) else set())


def kept_command(folder: RunFolder) -> NotifyCommand | None:
    with suppress(OSError, ValueError, TypeError):
        return NotifyCommand(**load_json(read_text(folder.notify)))
    return None


def keep_command(folder: RunFolder, command: NotifyCommand | None) -> None:
    """Also undoes what was done to the file meanwhile, as by `git clean`."""
    with suppress(OSError, Refusal):
        if command is None:
            folder.notify.unlink(missing_ok=True)
        elif command != kept_command(folder) and folder.journal.exists():
            replace_file(folder.workspace.root, folder.notify, json.dumps(asdict(command)).encode(), mode=PRIVATE_FILE)
