"""Tells the client what happens in one run."""

from collections import deque
from itertools import groupby, islice
from typing import Any

from lsprotocol import types

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, holders
from specflow_ls.engine.naming import shown_address
from specflow_ls.engine.record import FINISHED, RunStatus
from specflow_ls.ide.insides import failed_items
from specflow_ls.lsp.draft_bases import note_revision
from specflow_ls.lsp.drafts import offer_to_save
from specflow_ls.lsp.inner_progress import progress_of
from specflow_ls.lsp.messages import tell
from specflow_ls.lsp.progress import Progress, title_of
from specflow_ls.lsp.questions import put_to_person, withdraw
from specflow_ls.lsp.server import Server
from specflow_ls.runs.notifying import is_in_debugger
from specflow_ls.runs.observe import NodeChange, Run, lost_session, tell_revision
from specflow_ls.runs.status import ItemCounts, item_counts
from specflow_ls.runs.store.log import Entry, LogReader
from specflow_ls.runs.work_branches import where_work_is
from specflow_ls.text import counted, listed, one_line, quoted

_MOST_ENTRIES_AT_ONCE = 500  # so that a flood of output delays no request
_MOST_FAILURES = 3
_MOST_INNER_WARNINGS = 3  # of a run, since each of a thousand items may have the same trouble


class Reporter:
    def __init__(self, server: Server, run: Run, *, joins_late: bool, log_offset: int | None = None) -> None:
        """`joins_late`: the run is already read, so the client gets its present state and not its history."""
        self._server = server
        self._run = run
        self._log = LogReader(run.folder.log, from_end=joins_late and log_offset is None, offset=log_offset or 0)
        self._progress = Progress(server, run)
        self._status: RunStatus | None = run.status if joins_late and run.finished else None
        self._abandoned = run.abandoned if joins_late else False
        self._asked = {question.id for question in run.waiting if not question.in_turn}
        self._waiting = {question.id for question in run.waiting}
        self._counts: dict[Address, ItemCounts] = {}  # as last sent, while their node is open
        self._inner_warnings = 0
        self.is_behind = False  # the log has more than the last report took
        if joins_late and not run.finished:
            self._run_status(run.status, quietly=True)
            begun = (name for name, node in run.record.nodes.items() if node.status != "pending")
            self._present_nodes([name for name in begun if "/" not in name or name in run.record.open])
            self._items()

    def report(self) -> bool:
        """Whether the run has changed."""
        run, before = self._run, self._status
        changes = run.refresh()
        output, count = deque[Entry](), 0
        for entry in islice(self._log.read(), _MOST_ENTRIES_AT_ONCE):
            count += 1
            if entry["kind"] == "text" and entry["at"] >= run.header.created_at:
                output.append(entry)
        self.is_behind = count == _MOST_ENTRIES_AT_ONCE
        for change in changes:
            self._output(output, change.event.at)
            if change.status == "running":
                self._run_status("running")
            for node in change.nodes:
                self._node_status(node)
            self._run_status(change.status)
            if isinstance(change.event, ev.SessionOpened) and change.event.lost and not change.event.planned:
                self._warn(change.event.session, lost_session(self._shown(change.event.session), change.event.lost))
            elif isinstance(change.event, ev.Noticed):
                tell(self._server, change.event.text, types.MessageType.Warning)
            elif isinstance(change.event, ev.Revised) and change.event.at > run.header.created_at:
                note_revision(self._server, run)
                tell(self._server, f"{run.header.name} is at {tell_revision(change.revision, change.event)}")
            elif isinstance(change.event, ev.RunEnded) and change.status == "success" and run.was_edited:
                self._server.spawn(offer_to_save(self._server, run))
            elif isinstance(change.event, ev.AttemptFailed):
                self._warn(change.event.node, f"{change.event.error} It will be tried again.")
        self._output(output, float("inf"))
        if changes:
            self._items()
        if run.abandoned != self._abandoned:
            self._abandoned = run.abandoned
            self._present_nodes(list(run.record.open))
        self._run_status(run.status)
        waited, self._waiting = self._waiting, {question.id for question in run.waiting}
        for question_id in waited - self._waiting:
            withdraw(self._server, run, question_id)
        for question in run.waiting:
            if question.id not in self._asked and self._server.trusted and not is_in_debugger(run.record, question):
                self._asked.add(question.id)
                self._server.spawn(put_to_person(self._server, run, question))
        return bool(changes) or self._status != before

    def _warn(self, about: str, text: str) -> None:
        self._inner_warnings += "/" in about
        if "/" not in about or self._inner_warnings < _MOST_INNER_WARNINGS:
            tell(self._server, text, types.MessageType.Warning)
        elif self._inner_warnings == _MOST_INNER_WARNINGS:
            tell(
                self._server,
                f"{text} Further warnings from calls and items are only in the log.",
                types.MessageType.Warning,
            )

    def _items(self) -> None:
        """Once for all the events that were read together."""
        record = self._run.record
        for node in () if record.header.attempt else dict.fromkeys([*self._counts, *record.open]):
            if node in record.nodes and (counts := item_counts(record, node)):
                if counts != self._counts.get(node):
                    self._notify("items", nodeId=self._shown(node), **counts)
                    self._progress.report(f"{self._shown(node)}: {progress_of(self._run, node)}")
                self._counts[node] = counts
        self._counts = {node: counts for node, counts in self._counts.items() if node in record.open}

    def _shown(self, address: str) -> str:
        return shown_address(self._run.record, address)

    def _run_status(self, status: RunStatus, *, quietly: bool = False) -> None:
        if status == self._status:
            return
        self._status, run = status, self._run
        error = run.error if status in ("error", "interrupted") else None
        details: dict[str, Any] = {
            "workflowId": run.header.workflow_id,
            "name": run.header.name,
            "rehearsal": run.header.rehearsal,
        }
        if attempt := run.header.attempt:
            details["attempt"] = {"of": attempt.of, "number": attempt.number, "nodeId": self._shown(attempt.node)}
        if failed := [] if attempt else failed_items(run.record):
            details["failedItems"] = len(failed)
        self._notify("runStatus", status=status, **details, **({"error": error} if error else {}))
        self._progress.set_running(status == "running")
        quietly |= status == "stopped" and not error and run.record.breaks.has_debugger  # as by Step Back
        if attempt and error and not quietly:
            tell(self._server, f"{title_of(run)}: {status}. {error}", types.MessageType.Error)
        elif not (quietly or attempt) and (error or (status in FINISHED and (failed or self._server.tells_endings))):
            what = f"{title_of(run)}: {status}."
            what += (
                f" Its work is on the branch {where_work_is(run.record, run.checkout)}, in {run.checkout}."
                if run.header.checkout
                else ""
            )
            what += f" {error}" if error else ""
            if failed:
                what += f" {counted(len(failed), 'item')} failed: {listed([self._shown(one.node) for one in failed])}."
                what += f" {one_line(failed[0].error, 120)}"
            handled = [one for one in run.record.handled if not run.record.is_item(one.node)]
            for failure in handled[:_MOST_FAILURES]:
                kind = info.kind if (info := run.header.nodes.get(failure.node)) else "step"
                called = f"{kind.capitalize()} {quoted(self._shown(failure.node))}"
                what += f" {called} failed, and took its error edge: {one_line(failure.error, 120)}"
            if (more := len(handled) - _MOST_FAILURES) > 0:
                what += f" And {counted(more, 'more handled failure')}."
            level = types.MessageType.Warning if handled or failed else types.MessageType.Info
            tell(self._server, what, types.MessageType.Error if error else level)

    def _present_nodes(self, names: list[Address]) -> None:
        for name in names:
            node = self._run.record.nodes[name]
            self._node_status(NodeChange(name, self._run.node_status(name), node.activations, node.branch))

    def _node_status(self, node: NodeChange) -> None:
        if (attempt := self._run.header.attempt) and node.node != attempt.node:  # the others are only its history
            return
        branch = {"branch": node.branch} if node.branch else {}
        self._notify(
            "nodeStatus", nodeId=self._shown(node.node), status=node.status, activation=node.activation, **branch
        )
        if node.status == "running" and not any(map(self._run.record.is_item, (node.node, *holders(node.node)))):
            self._progress.report(self._shown(node.node))

    def _output(self, entries: deque[Entry], until: float) -> None:
        due = []
        while entries and entries[0]["at"] <= until:
            due.append(entries.popleft())
        for (node, session), pieces in groupby(due, lambda entry: (entry["node"], entry["session"])):
            if node:
                params = {
                    "runId": self._run.id,
                    "nodeId": self._shown(node),
                    "session": session and self._shown(session),
                }
                self._server.protocol.notify("specflow/output", params | {"text": "".join(p["text"] for p in pieces)})

    def _notify(self, name: str, /, **params: Any) -> None:
        about = {"runId": self._run.id, "uri": self._server.uri_of(self._run.path)}
        self._server.protocol.notify(f"specflow/{name}", about | params)
