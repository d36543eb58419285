"""What has happened in a run. It needs no workflow, so observers fold it without reading the snapshot.

Only `reducers` changes a record, one event at a time, so the same journal always gives the same record. A node is in
`open` from its start until it finishes or fails, and has at most one turn at a time.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal, NamedTuple, TypeVar

from specflow_ls.engine import events as ev
from specflow_ls.engine.activations import Activation
from specflow_ls.engine.addresses import (
    Address,
    ScopeId,
    SessionId,
    holders,
    is_at_or_inside,
    scope_of,
    split,
    within,
)
from specflow_ls.engine.containers import Container, Result
from specflow_ls.engine.evidence import Evidence
from specflow_ls.engine.usage import Usage
from specflow_ls.workflow.nodes import NODE_KINDS, Check

RunStatus = Literal["running", "paused", "interrupted", "success", "error", "stopped"]
NodeStatus = Literal["pending", "running", "paused", "interrupted", "success", "error", "skipped", "cancelled"]
Control = Literal["play", "pause", "interrupt", "stop", "continue"]

FINISHED = ("success", "error", "stopped")

_A = TypeVar("_A", bound=Activation)


class Outcome(NamedTuple):
    """What a finished activation leaves for the names of other nodes."""

    status: NodeStatus = "pending"
    output: str | None = None
    branch: str | None = None
    error: str | None = None
    exit_code: int | None = None


@dataclass(slots=True)
class NodeRecord:
    status: NodeStatus = "pending"
    activations: int = 0
    output: str | None = None
    branch: str | None = None
    reason: str | None = None
    error: str | None = None
    exit_code: int | None = None
    before_failure: Outcome | None = None  # for Continue, which opens the activation again
    outcome: Outcome = field(default_factory=Outcome)  # the fields above are of an open activation, if there is one
    usage: Usage = field(default_factory=Usage)
    last_usage: Usage = field(default_factory=Usage)  # of its last activation
    decisions: list[ev.Decided] = field(default_factory=list)
    inside: Container | None = None  # of its last activation
    stem: str = ""  # of the ids of the trees that are made for a call or an item


@dataclass(slots=True)
class SessionRecord:
    agent: str
    acp_session_id: str | None = None
    used: bool = False
    has_replied: bool = False
    cost_usd: float = 0  # the total that the agent last reported for this conversation
    owed_history: bool = False  # a new conversation has yet to be told about the lost one
    lost: str | None = None  # why it needs a new conversation, until that is opened
    left: tuple[str, ...] = ()  # the agents that it had before
    failed: tuple[str, ...] = ()  # those of them that have failed since the run began or was continued


class Record:
    def __init__(self, header: ev.Header) -> None:
        # Calls and items add to these two as they begin.
        self.header = header.model_copy(update={"nodes": dict(header.nodes), "sessions": dict(header.sessions)})
        self.nodes = {name: NodeRecord() for name in header.nodes}
        self.sessions = {name: SessionRecord(agent) for name, agent in header.sessions.items()}
        self.open: dict[Address, Activation] = {}
        self.containers: dict[ScopeId, Container] = {}
        self.stems: dict[str, Address] = {}
        self.origins: dict[SessionId, str] = {}  # of the sessions inside, what `--agent` and `--model` call them
        self.models: dict[SessionId, str] = {}  # that a node's `model` has chosen
        self.questions: dict[str, ev.Asked] = {}
        self.is_waiting = False  # for answers to items, with nothing else to do
        self.asked = 0
        self.traversals: Counter[tuple[Address, str]] = Counter()
        self.failure: ev.NodeFailed | None = None
        self.handled: list[ev.FailureCaught] = []  # the failures that an error edge or `continueOnError` has taken
        self.result: Result | None = None
        self.spent: ev.BudgetSpent | None = None
        self.seen_at = 0.0  # the time of the last event
        self.halt: ev.Interrupted | ev.Paused | None = None
        self.pause_requested = False
        self.breaks = ev.BreakpointsSet()
        self.let_pass: set[Address] = set()  # from their breakpoints: a start or an end that is due, or a failed node
        self.usage = Usage()
        self.usage_at_grant = Usage()  # when a person last let the run pass its budget
        self.counting_models: defaultdict[str, set[str | None]] = defaultdict(set)  # by agent: it has counted tokens
        self.failed: dict[Address, Activation] = {}  # kept for a continued run
        self.ending: ev.RunEnded | None = None
        self.evidence = Evidence()
        self.revisions: list[ev.Revised] = []
        self.repeating: set[Address] = set()  # steps that will find their own earlier work in the files
        self.last_finished: Address | None = None  # of the nodes that work
        self.at_checkpoint = False  # a dynamic run has yet to show that one to its person or supervisor

    @property
    def revision(self) -> int:
        return len(self.revisions) + 1

    @property
    def status(self) -> RunStatus:
        if self.ending:
            return self.ending.status
        if isinstance(self.halt, ev.Interrupted):
            return "interrupted"
        is_asking = self.questions and (self.is_waiting or None in self.held)
        return "paused" if self.halt or is_asking else "running"

    @property
    def held(self) -> set[Address | None]:
        """The items that wait for a person. None stands for the whole run."""
        return {self.held_by(question) for question in self.questions.values()}

    def held_by(self, question: ev.Asked) -> Address | None:
        is_for_run = question.kind == "budget" and not self.is_open_call(question.node)
        if is_for_run or question.kind in ("checkpoint", "consent", "breakpoint") or self.header.attempt:
            return None
        return next(filter(self.is_item, (question.node, *holders(question.node))), None)

    def is_held(self, name: Address, held: set[Address | None]) -> bool:
        return any(item is None or is_at_or_inside(name, item) for item in held)

    def is_item(self, name: Address) -> bool:
        return (around := self.around(name)) is not None and around.items is not None

    def is_open_call(self, name: Address) -> bool:
        return name in self.open and (inside := self.nodes[name].inside) is not None and inside.opened

    def is_container(self, name: Address) -> bool:
        """Whether it is a call or has `forEach`."""
        return (info := self.header.nodes[name]).kind == "call" or bool(info.each)

    def around(self, name: str) -> Container | None:
        return self.containers.get(split(name)[0])

    def inside(self, name: Address) -> Container:
        """Raises KeyError if the node holds nothing."""
        if (found := self.nodes[name].inside) is None:
            raise KeyError(name)
        return found

    def usual_stem(self, name: Address) -> str:
        """For its next activation."""
        around, known = self.around(name), self.nodes.get(name)
        own = split(scope_of(name, known.activations + 1 if known else 1))[1]
        return within(around.stem if around else "", own)

    def free_stem(self, name: Address) -> str:
        """What runs again after a rewind gets new trees, since its item may be another one."""
        usual = self.usual_stem(name)
        stems = (usual if number == 1 else f"{usual}~{number}" for number in count(1))
        return next(stem for stem in stems if stem not in self.evidence.stems)

    def agent_chosen_for(self, session: SessionId) -> str | None:
        """By the person, at the start or at Continue."""
        return self._chosen(self.header.agents, session)

    def model_for(self, session: SessionId) -> str | None:
        """The person's choice wins over a node's `model`."""
        return self._chosen(self.header.models, session) or self.models.get(session)

    def _chosen(self, choices: dict[str, str], session: SessionId) -> str | None:
        keys = (session, self.origins.get(session, session), "") if session != ev.SUPERVISOR else ()
        return next((choices[key] for key in keys if key in choices), None)

    @property
    def outputs(self) -> dict[str, Any]:
        """Those that the workflow declares are null until the end. Without any, there is the last step's."""
        if self.header.outputs:
            return dict.fromkeys(self.header.outputs) | ((self.ending and self.ending.outputs) or {})
        return {"result": self.result.text if self.result else None}

    @property
    def turns(self) -> list[ev.TurnStarted]:
        return [activation.turn for activation in self.open.values() if activation.turn]

    @property
    def needs_runner(self) -> bool:
        return self.status == "running" or bool(self.turns)

    @property
    def can_play(self) -> bool:
        """A question that is no pause needs its answer instead."""
        held = self.halt or self.pause_requested or any(asked.ends_with_play for asked in self.questions.values())
        return bool(held) and self.ending is None

    @property
    def can_continue(self) -> bool:
        """Whether the run ended with something left to do. Any finished run can be rewound to a node."""
        return self.status == "stopped" or (
            self.status == "error" and bool(self.failure or self.spent or (self.ending and self.ending.lacks_outputs))
        )

    def controls(self, *, abandoned: bool) -> list[Control]:
        """Those that apply now. `abandoned`: the run needs a runner, and has none."""
        applies: dict[Control, bool] = {
            "play": abandoned or self.can_play,
            "pause": self.status == "running" and not abandoned and not self.pause_requested,
            "interrupt": self.needs_runner and not abandoned,
            "stop": self.status not in FINISHED,
            "continue": self.can_continue,
        }
        return [control for control in applies if applies[control]]

    @property
    def next_question_id(self) -> str:
        return f"q{self.asked + 1}"

    def turned_down(self, name: Address) -> bool:
        """Whether a command, audit or merge has last taken another branch than its good one."""
        kind = NODE_KINDS.get(self.header.nodes[name].kind)
        return kind is not None and issubclass(kind, Check) and self.nodes[name].branch not in (None, kind.GOOD)

    def outcome(self, name: Address, branch: str | None, source: Address | None) -> Outcome:
        """If the node finishes now. `source` is the node whose output a gate passes on."""
        node, activation = self.nodes[name], self.open.get(name)
        if activation and activation.caught is not None:
            gathered = node.inside.gathered if node.inside else None
            return Outcome("error", gathered.output if gathered else None, branch, activation.caught, node.exit_code)
        is_gate = self.header.nodes[name].kind == "gate"
        output = self.nodes[source].outcome.output if source else None if is_gate else node.output
        return Outcome("success", output, branch, None, node.exit_code)

    def activation(self, name: Address, family: type[_A]) -> _A:
        """Raises KeyError if the node is not open, or is of another kind."""
        if not isinstance(activation := self.open[name], family):
            raise KeyError(name)
        return activation

    def cut_off(self, name: Address) -> None:
        activation = self.open[name]
        activation.cut_off |= activation.turn is not None
        activation.turn = activation.blocked = None
        self.drop_questions(name)

    def drop_questions(self, name: Address) -> bool:
        before = len(self.questions)
        self.questions = {key: question for key, question in self.questions.items() if question.node != name}
        return len(self.questions) < before

    def unasked(self, nodes: list[Address]) -> list[Address]:
        asked = {question.node for question in self.questions.values() if question.kind != "consent"}
        return [node for node in nodes if node not in asked]

    def set_status(self, nodes: list[Address], status: NodeStatus) -> list[Address]:
        for name in nodes:
            self.nodes[name].status = status
        return nodes
