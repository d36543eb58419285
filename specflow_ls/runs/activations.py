"""What a node was sent and has answered each time that it ran, put together from the journal and the log."""

from bisect import bisect_right
from dataclasses import dataclass, field
from math import inf

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.record import NodeStatus, Record
from specflow_ls.engine.reducers import apply_event
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.log import Entry, LogReader, take_back

_LONGEST_REPLY = 200_000  # characters. A command may print without end


@dataclass
class Exchange:
    """A turn, or a program's run."""

    purpose: str
    prompt: str
    reply: list[str] = field(default_factory=list)
    size: int = 0
    is_cut: bool = False  # the reply lacks its beginning
    tools: dict[str, str] = field(default_factory=dict)  # titles, by id
    notices: list[str] = field(default_factory=list)

    def add(self, entry: Entry) -> None:
        take_back(self.reply, entry)
        if entry["kind"] == "text":
            self.reply.append(entry["text"])
            self.size += len(entry["text"])
            if self.size > 2 * _LONGEST_REPLY:
                self.reply, self.size, self.is_cut = ["".join(self.reply)[-_LONGEST_REPLY:]], _LONGEST_REPLY, True
        elif entry["kind"] == "tool":
            self.tools[entry["id"]] = entry["title"] + " (failed)" * (entry["status"] == "failed")
        elif entry["kind"] == "notice":
            self.notices.append(entry["text"])


@dataclass
class PastActivation:
    number: int
    began_at: float
    ended_at: float = inf
    status: NodeStatus = "running"
    branch: str | None = None
    reason: str | None = None
    error: str | None = None
    output: str | None = None
    used: str = ""
    exchanges: list[Exchange] = field(default_factory=list)


def activations_of(run: Run, name: Address) -> list[PastActivation]:
    """From the first on."""
    run.node_called(name)
    found = _in_journal(run, name)
    starts = [one.began_at for one in found]
    for entry in (one for one in LogReader(run.folder.log).read() if one.get("node") == name):
        place = bisect_right(starts, entry["at"]) - 1
        if place > 0 and entry["kind"] != "prompt" and entry["at"] <= found[place - 1].ended_at:
            place -= not found[place].exchanges  # the next one began in the same millisecond
        # A run that went back has the log of activations that it has dropped.
        if place < 0 or entry["at"] > (activation := found[place]).ended_at:
            continue
        if entry["kind"] == "prompt":
            activation.exchanges.append(Exchange(entry.get("purpose", ""), entry["text"]))
        elif activation.exchanges:
            activation.exchanges[-1].add(entry)
    return found


def _in_journal(run: Run, name: Address) -> list[PastActivation]:
    record, found = Record(run.first_header), list[PastActivation]()
    for event in run.events():
        apply_event(record, event)
        if isinstance(event, ev.NodeStarted) and event.node == name:
            found.append(PastActivation(len(found) + 1, event.at))
        if found and (last := found[-1]).ended_at == inf:
            node = record.nodes[name]
            last.status, last.branch, last.reason, last.error = node.status, node.branch, node.reason, node.error
            if isinstance(event, ev.NodeFinished) and event.node == name:
                last.ended_at, last.output = event.at, node.output
                last.used = str(node.last_usage) if node.last_usage.seconds and not run.header.rehearsal else ""
    if found and found[-1].ended_at == inf:
        found[-1].status = run.node_status(name)
        found[-1].output = record.nodes[name].output if found[-1].status == "paused" else None
    return found
