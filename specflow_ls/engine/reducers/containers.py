"""Calls, items and the merges of items: what begins inside a node, and what its end does to that."""

from collections import deque
from dataclasses import replace
from functools import cache

from specflow_ls.engine import events as ev
from specflow_ls.engine.activations import (
    CheckActivation,
    ResolvingActivation,
    StepActivation,
    new_activation,
)
from specflow_ls.engine.addresses import Address, SessionId, index_of, scope_of, split, within, without_numbers
from specflow_ls.engine.containers import Container, MergeProgress
from specflow_ls.engine.record import NodeRecord, NodeStatus, Record, SessionRecord
from specflow_ls.engine.usage import Usage
from specflow_ls.text import counted, listed, quoted


def admit(record: Record, event: ev.NodeStarted) -> None:
    """Before a node's start is counted. An item, or a step that resolves a conflict, exists only from here on."""
    name, around = event.node, record.around(event.node)
    if around:
        around.open.add(name)
    if around and (index := index_of(name)) is not None:
        session = SessionId(within(name, split(around.session)[1])) if around.session else None
        if name not in around.children:
            kind = "step" if around.merge else record.header.nodes[around.node].kind
            _add_node(record, around, name, ev.NodeInfo(kind=kind, session=session))
            if around.items is not None:
                around.pending.pop(-1 if around.pending[-1:] == [index] else around.pending.index(index))
        if session and around.session:  # each try at a conflict gets the agent that the session has by then
            origin = record.origins.get(around.session, around.session)
            model = record.models.get(around.session)
            _add_session(record, session, record.sessions[around.session].agent, origin, model)
    if record.is_container(name) or record.is_item(name):
        record.nodes[name].stem = stem = event.stem or record.usual_stem(name)
        record.stems[stem] = name


def open_container(record: Record, name: Address) -> Container:
    node = record.nodes[name]
    node.last_usage = Usage()
    node.inside = Container(scope_of(name, node.activations), name, node.stem, node.last_usage, record.usage.worked)
    record.containers[node.inside.id] = node.inside
    return node.inside


def _add_node(record: Record, around: Container, name: Address, info: ev.NodeInfo) -> None:
    info = info if info.session else _shared(info)
    record.header.nodes[name], record.nodes[name], around.children[name] = info, NodeRecord(), None


@cache
def _shared(info: ev.NodeInfo) -> ev.NodeInfo:
    """One object for the equal nodes of many calls."""
    return info


def _add_session(record: Record, name: SessionId, agent: str, origin: str, model: str | None) -> None:
    record.header.sessions[name], record.sessions[name], record.origins[name] = agent, SessionRecord(agent), origin
    if model:
        record.models[name] = model


def items_listed(record: Record, event: ev.ItemsListed) -> None:
    inside = record.inside(event.node)
    inside.items, inside.pending, inside.session = event.items, [*reversed(range(len(event.items)))], event.session


def agent_chosen(record: Record, event: ev.AgentChosen) -> None:
    record.activation(event.node, StepActivation).has_agent = True
    record.header.sessions[event.session] = record.sessions[event.session].agent = event.agent
    if event.model:
        record.models[event.session] = event.model


def call_opened(record: Record, event: ev.CallOpened) -> None:
    (inside := record.inside(event.node)).opened = True
    for name, info in event.nodes.items():
        _add_node(record, inside, name, info)
        if "~" in inside.stem:  # a rewind has left the one from its earlier tree
            record.evidence.baselines.pop(name, None)
    for session, agent in event.sessions.items():
        _add_session(record, session, agent, without_numbers(session), event.model)


def call_aborted(record: Record, event: ev.CallAborted) -> None:
    record.inside(event.node).aborted = event


def gathered(record: Record, event: ev.Gathered) -> list[Address]:
    node, inside = record.nodes[event.node], record.inside(event.node)
    inside.gathered, node.output, node.exit_code = event, event.output, event.exit_code
    return cancel_inside(record, inside)


def cancel_inside(record: Record, inside: Container) -> list[Address]:
    """What is still open in a node that has failed. None of it is at work."""
    cancelled = []
    _put_off(inside)
    for name in sorted(inside.open):
        record.cut_off(name)
        node, record.failed[name] = record.nodes[name], record.open.pop(name)
        node.before_failure = node.outcome
        cancelled += [name, *(cancel_inside(record, node.inside) if node.inside else ())]
    inside.closed |= inside.open
    inside.open.clear()
    return record.set_status(cancelled, "cancelled")


def failed_inside(around: Container, event: ev.NodeFailed) -> None:
    around.open.discard(event.node)
    around.closed.add(event.node)
    around.failures[event.node] = event
    around.fatal = around.fatal or (event if event.fatal else None)


def close(record: Record, inside: Container, *, has_passed: bool) -> None:
    """Its node has finished, so nothing in it is opened again."""
    for name in inside.closed:
        record.failed.pop(name, None)
        if deeper := record.nodes[name].inside:
            close(record, deeper, has_passed=False)
    if has_passed and inside.items and inside.failures:
        failed = sorted(inside.failures, key=lambda name: index_of(name) or 0)
        record.handled += [ev.FailureCaught(node=name, error=inside.failures[name].error) for name in failed]
        of = f"{len(failed):,} of {counted(len(inside.items), 'item')}"
        record.evidence.notices.append(f"{quoted(inside.node)} went on, although {of} failed: {listed(failed)}.")


def renew(record: Record, inside: Container, left_failed: set[Address]) -> None:
    """For Continue. What had failed in it is due again, and opens when it has its tree and a job."""
    inside.restarts |= bool(inside.gathered and inside.gathered.is_verdict)
    if inside.aborted and inside.aborted.by_budget:
        grant(record, inside)
    if inside.merge is None and (inside.closed or inside.gathered):
        record.open[inside.node] = new_activation(record.header.nodes[inside.node].kind)
    elif inside.merge and not inside.merge.left and not record.open[inside.node].has_result:
        inside.merge = None  # so the worktrees that are left are tried again
        inside.tries.clear()
    _put_off(inside)
    due = sorted(inside.closed - left_failed, key=lambda name: (index_of(name) or 0, name))
    inside.again = {name: inside.failures.pop(name, None) for name in due}
    inside.fatal = inside.aborted = inside.gathered = None


def _put_off(inside: Container) -> None:
    """What was due again stays as it had ended."""
    inside.failures |= {name: failure for name, failure in inside.again.items() if failure}
    inside.again = {}


def grant(record: Record, inside: Container) -> None:
    inside.granted = replace(inside.usage, worked=record.usage.worked - inside.began)


def waiting(record: Record, _: ev.Waiting) -> list[Address]:
    record.is_waiting = True
    return follow_questions(record)


def follow_questions(record: Record) -> list[Address]:
    """A node is paused for as long as what is inside it cannot go on without a person."""
    if record.halt or not record.containers:
        return []
    is_paused, held, changed = record.status == "paused", record.held, []
    for name in (name for name in record.unasked([*record.open]) if record.nodes[name].inside):
        status: NodeStatus = "paused" if is_paused or record.is_held(name, held) else "running"
        changed += record.set_status([name], status) if status != record.nodes[name].status else []
    return changed


def merge_listed(record: Record, event: ev.MergeListed) -> None:
    inside = record.nodes[event.node].inside or open_container(record, event.node)
    inside.merge, inside.session = MergeProgress(event, deque(event.sources)), event.session
    for tree in filter(None, (record.evidence.trees.get(source.tree) for source in event.sources)):
        tree.is_discarded = False
    inside.sources |= {source.index: source for source in event.sources}
    record.activation(event.node, CheckActivation).checked = None


def merge_tried(record: Record, event: ev.MergeTried) -> None:
    progress = merge_of(record, event.node)
    record.activation(event.node, CheckActivation).merging, progress.to_resolve = None, event.to_resolve
    if event.to_resolve is None:
        progress.done.append((progress.left.popleft(), event))


def unmerged(record: Record, event: ev.Unmerged) -> None:
    record.evidence.unmerged(event)
    for inside in filter(None, (record.nodes[name].inside for name in record.open)):
        if inside.merge and not (inside.open or inside.again or record.open[inside.node].has_result):
            inside.merge = None  # it lists its worktrees anew


def merge_of(record: Record, name: Address) -> MergeProgress:
    if (progress := record.inside(name).merge) is None:
        raise KeyError(name)
    return progress


def conflicts_marked(record: Record, event: ev.ConflictsMarked) -> None:
    record.evidence.trees[event.tree].marks = event
    if isinstance(activation := record.open.get(event.node), ResolvingActivation):  # or a rewind has dropped it
        activation.marks = event


def markers_written(record: Record, event: ev.MarkersWritten) -> None:
    record.activation(event.node, ResolvingActivation).is_marked = True


def resolution_judged(record: Record, event: ev.ResolutionJudged) -> None:
    record.evidence.judged(event)
    if not event.is_late and isinstance(activation := record.open.get(event.node), ResolvingActivation):
        around = record.containers[split(event.node)[0]]
        activation.is_judged, merge_of(record, around.node).to_resolve = True, None
        activation.caught = record.nodes[event.node].error = event.reason
        around.tries[event.tree] += 1
        around.refusals[event.tree] = event.reason or ""


def trees_discarded(record: Record, event: ev.TreesDiscarded) -> None:
    for tree in event.trees:
        record.evidence.trees[tree].is_discarded = True
    if event.node in record.open and (inside := record.nodes[event.node].inside) and inside.merge:
        inside.merge.has_discarded = True
