"""What has happened in a run. Needs no workflow, so observers fold it without reading the snapshot."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from specflow_ls.engine import events as ev

RunStatus = Literal["running", "paused", "interrupted", "success", "error", "stopped"]
NodeStatus = Literal["pending", "running", "paused", "interrupted", "success", "error", "skipped", "cancelled"]

FINISHED = ("success", "error", "stopped")


@dataclass(slots=True)
class NodeRecord:
    status: NodeStatus = "pending"
    activations: int = 0
    output: str | None = None
    branch: str | None = None
    reason: str | None = None
    error: str | None = None


@dataclass(slots=True)
class SessionRecord:
    agent: str
    acp_session_id: str | None = None
    used: bool = False
    owed_history: bool = False  # a new conversation has yet to be told about the lost one


@dataclass(slots=True)
class Activation:
    """A node that has started and not yet finished."""

    turn: ev.TurnStarted | None = None
    cut_off: bool = False
    blocked: str | None = None
    replies: list[str] = field(default_factory=list)
    handoffs: dict[int, str] = field(default_factory=dict)
    picked: str | None = None
    answers: dict[str, str] = field(default_factory=dict)  # by the question's kind


class Record:
    def __init__(self, header: ev.Header) -> None:
        self.header = header
        self.nodes = {name: NodeRecord() for name in header.nodes}
        self.sessions = {name: SessionRecord(agent) for name, agent in header.sessions.items()}
        self.open: dict[str, Activation] = {}
        self.questions: dict[str, ev.Asked] = {}
        self.asked = 0
        self.traversals: Counter[tuple[str, str]] = Counter()
        self.failure: ev.NodeFailed | None = None
        self.halt: ev.Interrupted | None = None
        self.ending: ev.RunEnded | None = None

    @property
    def status(self) -> RunStatus:
        if self.ending:
            return self.ending.status
        if self.halt:
            return "interrupted"
        return "paused" if self.questions else "running"

    @property
    def turns(self) -> list[ev.TurnStarted]:
        return [activation.turn for activation in self.open.values() if activation.turn]

    @property
    def needs_runner(self) -> bool:
        return self.status == "running" or bool(self.turns)

    @property
    def next_question_id(self) -> str:
        return f"q{self.asked + 1}"

    def apply(self, event: ev.Event) -> list[str]:
        """Gives the nodes whose status the event sets. Raises KeyError on an event that does not fit."""
        match event:
            case ev.TurnStarted():
                self.open[event.node].turn = event
                self.sessions[event.session].used = True
            case ev.TurnEnded():
                return self._end_turn(event)
            case ev.NodeStarted():
                node = self.nodes[event.node]
                node.activations += 1
                node.branch = node.reason = node.error = None
                self.open[event.node] = Activation()
                return self._set([event.node], "running")
            case ev.NodeFinished():
                return self._finish(event)
            case ev.NodeFailed():
                del self.open[event.node]
                self._drop_questions(event.node)
                self.nodes[event.node].error = event.error
                self.failure = self.failure or event
                return self._set([event.node], "error")
            case ev.NodesSkipped():
                return self._set(event.nodes, "skipped")
            case ev.SessionOpened():
                session = self.sessions[event.session]
                session.acp_session_id, session.owed_history = event.acp_session_id, event.lost is not None
            case ev.Chatted():
                self.sessions[event.session].owed_history = False
                if event.node:
                    self.nodes[event.node].output = event.text
            case ev.BranchPicked():
                self.open[event.node].picked = event.branch
                self.nodes[event.node].reason = event.reason
            case ev.Asked():
                self.asked += 1
                self.questions[event.id] = event
                return self._set([event.node], "paused")
            case ev.Answered():
                question = self.questions.pop(event.id)
                self.open[question.node].answers[question.kind] = event.choice
                return self._set(self._unasked([question.node]), "running")
            case ev.Blocked():
                self.open[event.node].blocked = event.reason
            case ev.Interrupted():
                return self._interrupt(event)
            case ev.Played():
                self.halt = None
                return self._set(self._unasked(list(self.open)), "running")
            case ev.RunEnded():
                self.ending = event
                unfinished, self.open, self.questions = list(self.open), {}, {}
                return self._set(unfinished, "cancelled")
        return []

    def _end_turn(self, event: ev.TurnEnded) -> list[str]:
        activation = self.open[event.node]
        if (turn := activation.turn) is None:
            raise KeyError(event.node)
        activation.turn, activation.cut_off = None, False
        self.sessions[turn.session].owed_history = False
        if turn.edge is not None:
            activation.handoffs[turn.edge] = event.text
        else:
            activation.replies.append(event.text)
        if turn.purpose == "step":
            self.nodes[event.node].output = event.text
        return self._set([event.node], "running") if self._drop_questions(event.node) else []

    def _finish(self, event: ev.NodeFinished) -> list[str]:
        node = self.nodes[event.node]
        if self.open.pop(event.node, None) is None:
            node.activations += 1  # a start or an end takes no time
        if event.branch:
            node.branch = event.branch
            self.traversals[event.node, event.branch] += 1
        if event.source:
            node.output = self.nodes[event.source].output
        return self._set([event.node], "success")

    def _interrupt(self, event: ev.Interrupted) -> list[str]:
        self.halt = event
        for name, activation in self.open.items():
            if activation.turn:
                activation.turn, activation.cut_off, activation.blocked = None, True, None
                self._drop_questions(name)
        return self._set(self._unasked(list(self.open)), "interrupted")

    def _drop_questions(self, node: str) -> bool:
        before = len(self.questions)
        self.questions = {key: question for key, question in self.questions.items() if question.node != node}
        return len(self.questions) < before

    def _unasked(self, nodes: list[str]) -> list[str]:
        asked = {question.node for question in self.questions.values()}
        return [node for node in nodes if node not in asked]

    def _set(self, nodes: list[str], status: NodeStatus) -> list[str]:
        for name in nodes:
            self.nodes[name].status = status
        return nodes
