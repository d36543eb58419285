"""What a run does, as the debug console's text."""

from collections import deque
from itertools import islice

from specflow_ls.dap.connection import Connection
from specflow_ls.engine import events as ev
from specflow_ls.engine.question_view import view_of
from specflow_ls.runs.log_lines import side_lines
from specflow_ls.runs.observe import Change, Run, tell_revision
from specflow_ls.runs.outputs import declared_outputs, output_text
from specflow_ls.runs.store.log import Entry, LogReader
from specflow_ls.text import counted, inert, listed, one_line, tail

_MOST_ENTRIES_AT_ONCE = 500  # so that a flood of output delays no request


class Console:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._log: LogReader | None = None
        self._speaker: str | None = None
        self._in_line = False
        self._tools = dict[str, tuple[str, str]]()

    def say(self, text: str, category: str = "console") -> None:
        self._write("\n" * self._in_line, "stdout")  # in the reply's own category, or VS Code shows an empty line
        self._write(inert(text) + "\n", category)
        self._speaker = None

    def follow(self, run: Run, *, from_end: bool) -> None:
        self._log = LogReader(run.folder.log, from_end=from_end)

    def tell(self, run: Run, changes: list[Change]) -> bool:
        """Whether the log has more."""
        read = [*islice(self._log.read(), _MOST_ENTRIES_AT_ONCE)] if self._log else []
        entries = deque(one for one in read if one["at"] >= run.header.created_at and one.get("purpose") != "chat")
        for change in changes:
            while entries and entries[0]["at"] <= change.event.at:
                self._show(run, entries.popleft())
            if line := _line(run, change):
                self.say(line)
        for entry in entries:
            self._show(run, entry)
        return len(read) == _MOST_ENTRIES_AT_ONCE

    def tell_ending(self, run: Run) -> None:
        what = "Rehearsal" if run.header.rehearsal else "Run"
        handled = f", with {counted(len(run.record.handled), 'handled failure')}" * bool(run.record.handled)
        self.say(f"{what} {run.id}: {run.status}{handled}.")
        if run.error:
            self.say(run.error, "stderr")
        for name, value in declared_outputs(run).items():
            self.say(f"  {name}: {tail(output_text(value))}")

    def _show(self, run: Run, entry: Entry) -> None:
        node = entry.get("node")
        lines = side_lines(entry, self._tools)
        if node and node != self._speaker and (lines or entry["kind"] == "text"):
            self.say(f"── {run.shown(node)}")
            self._speaker = node
        if entry["kind"] == "text":
            self._write(inert(entry["text"]), "stdout")
        elif entry["kind"] == "prompt":
            self._tools.clear()
        elif lines:
            self._write("\n" * self._in_line + "\n".join(lines) + "\n", "stdout")

    def _write(self, text: str, category: str) -> None:
        if text:
            self._connection.event("output", category=category, output=text)
            self._in_line = not text.endswith("\n")


def _line(run: Run, change: Change) -> str | None:
    match event := change.event:
        case ev.NodeFinished() if (info := run.header.nodes.get(event.node)) and info.kind not in ("start", "end"):
            return f"{run.shown(event.node)}: {event.branch or change.nodes[0].status}"
        case ev.NodeFailed() | ev.FailureCaught() | ev.AttemptFailed():
            return f"{run.shown(event.node)} has failed: {one_line(event.error, 600)}"
        case ev.Asked(kind="breakpoint"):
            return None if event.node in run.record.failed else event.detail or None  # a failure has been told
        case ev.Asked() if not event.ends_with_play:
            command = f"specflow answer {run.id} CHOICE --to {event.id}"
            whole = [(view := view_of(event)).text, *view.lines()]
            return "\n".join([*whole, f"Answer it in the editor, or with {command} ({listed(event.choices)})."])
        case ev.Asked() | ev.Noticed():
            return event.text
        case ev.Revised():
            return f"The run is at {tell_revision(change.revision, event)}."
    return None
