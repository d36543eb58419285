"""The course of a run: each activation in order, and what all of them together did to the files."""

from dataclasses import dataclass, field, replace
from functools import cache, partial

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import ATTEMPT_TREE, MAIN_TREE, Address, TreeId
from specflow_ls.engine.evidence import Evidence
from specflow_ls.engine.record import Record
from specflow_ls.engine.reducers import apply_event
from specflow_ls.runs.conditions import Evaluated, evaluated_anywhere, graph_at
from specflow_ls.runs.observe import Run


@dataclass(frozen=True)
class Visit:
    """An activation that has ended."""

    node: Address
    kind: str
    activation: int
    branch: str | None = None
    reason: str = ""
    output: str = ""  # of a command, audit or merge
    is_bad: bool = False  # it failed, or took a check's bad branch


@dataclass
class Course:
    visits: list[Visit] = field(default_factory=list)
    conditions: list[tuple[str, Evaluated]] = field(default_factory=list)  # of edges, with the node that they leave
    changes: list[ev.FileChange] = field(default_factory=list)  # in the main tree, from first to last state
    unmerged: dict[TreeId, list[ev.FileChange]] = field(default_factory=dict)


def course_of(run: Run) -> Course:
    """As far as `run` has been read. What a person or another run changed between two nodes is not in it."""
    course, record, totals = Course(), Record(run.first_header), Evidence()
    graph = cache(partial(graph_at, run))
    for event in run.events():
        if isinstance(event, ev.TreeAfter) and (before := record.evidence.working.get(event.node)):
            # As if all the work in a tree were one activation of one node, whose changes add up.
            totals.begin(before.model_copy(update={"node": before.tree}))
            totals.end(event.model_copy(update={"node": before.tree}), 1)
        elif isinstance(event, ev.Merged):
            totals.changes.pop(Address(event.tree), None)
        is_answered = isinstance(event, ev.NodeFinished) and _is_a_persons_choice(record, event)
        apply_event(record, event)
        if isinstance(event, ev.NodeFinished | ev.NodeFailed):
            course.visits.append(_visit(record, event, is_answered))
        if isinstance(event, ev.NodeFinished) and event.conditions:
            course.conditions += [(event.node, one) for one in evaluated_anywhere(graph(record.revision), event)]
    if run.header.attempt:
        return replace(course, changes=_by_path(totals.changes_of(Address(ATTEMPT_TREE), 1)))
    course.changes = _by_path(totals.changes_of(Address(MAIN_TREE), 1))
    for name, tree in record.evidence.trees.items():
        if tree.made and not tree.is_settled and (changes := totals.changes_of(Address(name), 1)):
            course.unmerged[name] = _by_path(changes)
    return course


def _is_a_persons_choice(record: Record, event: ev.NodeFinished) -> bool:
    activation = record.open.get(event.node)
    return activation is not None and not {"gate", "spent-branch"}.isdisjoint(activation.answers)


def _visit(record: Record, event: ev.NodeFinished | ev.NodeFailed, is_answered: bool) -> Visit:
    node, kind = record.nodes[event.node], record.header.nodes[event.node].kind
    if isinstance(event, ev.NodeFailed):
        return Visit(event.node, kind, node.activations, reason=event.error, is_bad=True)
    if node.status == "error":
        return Visit(event.node, kind, node.activations, event.branch, node.error or "", is_bad=True)
    reason = node.reason or ""
    if is_answered:
        reason = "A person chose this." + (f" The run had found: {reason}" if reason else "")
    output = (node.output or "") if kind not in ("step", "gate") else ""
    return Visit(event.node, kind, node.activations, event.branch, reason, output, record.turned_down(event.node))


def _by_path(changes: list[ev.FileChange]) -> list[ev.FileChange]:
    return sorted(changes, key=lambda change: change.path)


def change_name(change: ev.FileChange) -> str:
    return " → ".join(change.paths)
