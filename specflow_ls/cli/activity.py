"""What is at work in a run right now, from its record and its log."""

import os
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from specflow_ls.engine.addresses import Address, split
from specflow_ls.engine.usage import Usage
from specflow_ls.refusal import Refusal
from specflow_ls.runs.items import with_item
from specflow_ls.runs.observe import Run
from specflow_ls.runs.status import ItemCounts, item_counts
from specflow_ls.runs.store.log import Entry, LogReader
from specflow_ls.text import dollars, duration, one_line
from specflow_ls.workflow.nodes import Wait

_LOOK_BACK_BYTES = 256_000  # of the log, for a run that was at work before it was followed
_TAIL_CHARACTERS = 4000
_WORRYING_SILENCE = 30  # seconds. An agent that retries its model may say nothing for a minute
_BRIEF_WAIT = 0.5  # seconds. Finding out how long one lasts takes a fold of the journal


@dataclass
class _Heard:
    """Of a node's present turn or command."""

    at: float = 0
    titles: dict[str, str] = field(default_factory=dict)  # of its tool calls, by id
    tool: str = ""
    tail: str = ""


@dataclass(frozen=True)
class Worker:
    name: str  # with its session
    time: str  # how long it has been at work
    note: str = ""
    tool: str = ""
    tail: str = ""


@dataclass(frozen=True)
class ItemList:
    """A for-each node that is under way."""

    node: Address
    counts: ItemCounts
    spent: str
    time: str


@dataclass(frozen=True)
class ToolCall:
    at: float
    node: Address
    title: str
    seconds: float  # for which the node had been at work


class Activity:
    def __init__(self, run: Run) -> None:
        self._run = run
        size = run.folder.log.stat().st_size if os.path.exists(run.folder.log) else 0
        self._log = LogReader(run.folder.log, offset=max(0, size - _LOOK_BACK_BYTES))
        self._heard = defaultdict[Address, _Heard](_Heard)
        self._waits: dict[tuple[Address, float], str] = {}

    def listen(self) -> list[ToolCall]:
        """Gives the tool calls that have begun, or have got a better title, since the last time."""
        calls, nodes = [call for entry in self._log.read() if (call := self._take(entry))], self._run.record.nodes
        for name in [name for name in self._heard if "/" in name and name in nodes]:
            if nodes[name].status in ("success", "error"):
                del self._heard[name]  # or ten thousand items would keep their last words
        return calls

    def lists(self) -> list[ItemList]:
        record, now = self._run.record, time.time()
        return [
            ItemList(
                name,
                counts,
                _cost(record.inside(name).usage),
                duration(max(0, now - self._run.at_work_since.get(name, now))),
            )
            for name in record.open
            if (counts := item_counts(record, name))
        ]

    def workers(self) -> list[Worker]:
        record, now, workers = self._run.record, time.time(), []
        for name, activation in record.open.items():
            if not activation.blocked and (inside := record.nodes[name].inside) and (inside.open or inside.items):
                continue  # what is inside it has the lines
            began, turn = self._run.at_work_since.get(name, now), activation.turn
            heard = self._heard[name] if self._heard[name].at >= began else _Heard()
            silence = now - max(heard.at, turn.at) if turn else 0
            note = f"silent for {duration(silence)}" if silence > _WORRYING_SILENCE else ""
            label = with_item(record, name)
            if turn and label == self._run.shown(name):
                label += f" ({split(turn.session)[1]}{'' if turn.purpose == 'step' else ', ' + turn.purpose})"
            note = f"waiting, because {activation.blocked}" if activation.blocked else note
            if asked := next((one for one in record.questions.values() if one.node == name), None):
                note = f"waits for an answer to {asked.id}"
            if record.header.nodes[name].kind == "wait" and now - began > _BRIEF_WAIT:
                note = self._waits.get((name, began)) or self._waits.setdefault((name, began), self._wait(name))
            workers.append(
                Worker(one_line(label), duration(max(0, now - began)), one_line(note), heard.tool, heard.tail)
            )
        return workers + [Worker("the supervisor", "")] * record.at_checkpoint

    def spent(self) -> str:
        """By the turns that have ended, which is when agents tell. Empty if none has."""
        return _cost(self._run.record.usage)

    def _wait(self, name: Address) -> str:
        from specflow_ls.engine.evaluation import EvaluationError
        from specflow_ls.engine.invocation import wait_seconds
        from specflow_ls.runs.store.snapshot import read_state

        with suppress(Refusal, EvaluationError, KeyError):
            if isinstance(node := (state := read_state(self._run.folder)).node(name).model, Wait):
                return f"waits for {duration(wait_seconds(state, name, node))}"
        return "waits"

    def _take(self, entry: Entry) -> ToolCall | None:
        if not (node := entry.get("node")):
            return None
        if entry["kind"] == "prompt":
            self._heard[node] = _Heard()
        heard = self._heard[node]
        heard.at = entry["at"]
        if entry["kind"] == "text":
            heard.tail = (heard.tail + entry["text"])[-_TAIL_CHARACTERS:]
        elif entry["kind"] == "tool" and heard.titles.get(entry["id"]) != entry["title"]:
            heard.titles[entry["id"]], heard.tool = entry["title"], one_line(entry["title"])
            heard.tail += "\n"
            seconds = max(0, heard.at - self._run.at_work_since.get(node, heard.at))
            return ToolCall(heard.at, node, heard.tool, seconds)
        return None


def _cost(usage: Usage) -> str:
    parts = [f"{usage.tokens:,} tokens" if usage.tokens else "", dollars(usage.cost_usd) if usage.cost_usd else ""]
    return f"{', '.join(filter(None, parts))} so far" if any(parts) else ""
