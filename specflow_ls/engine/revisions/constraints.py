"""What an edit may do to a run. History is fixed, and the rest is free."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from specflow_ls.engine.addresses import Address, is_at_or_inside, without_numbers
from specflow_ls.engine.differences import frame_of
from specflow_ls.engine.revisions.applying import new_deliveries, open_in, resumption_on
from specflow_ls.engine.revisions.replay_position import Resumption
from specflow_ls.engine.state import State
from specflow_ls.syntax.tree import KeyPath
from specflow_ls.text import quoted
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Edge
from specflow_ls.workflow.nodes import Call, Merge, Node, branches_of, is_container, is_for_each
from specflow_ls.workflow.own_trees import needs_of_git
from specflow_ls.workflow.variables import value_faults


@dataclass(frozen=True)
class Breach:
    path: KeyPath  # in the new text
    message: str


class EditConstraints:
    """Where each node of a run stands."""

    def __init__(self, state: State) -> None:
        graph, record, schedule = state.graph, state.record, state.top.schedule
        self.current = {Address(name) for name in open_in(state.top, record)}
        taken = (*schedule.awaited, *(index for name in self.current for index in graph.outgoing[name]))
        self.ran = {name for name, node in record.nodes.items() if node.activations and name in graph.nodes}
        self.future = graph.downstream(
            *schedule.ready, *schedule.due_again, *(graph.edges[index].to for index in taken)
        )
        self.fixed = self.ran - self.current - self.future
        self.sessions = {
            str(name) for name, session in record.sessions.items() if session.used or session.acp_session_id
        }
        self.sessions |= record.evidence.trees.keys() | {graph.session(name) or "" for name in self.current}
        self.sessions |= {*record.origins.values()}
        self.sessions &= graph.workflow.sessions.keys()


def breaches(state: State, graph: Graph, *, in_new_run: bool = False) -> list[Breach]:
    """`graph` has no errors of its own. A new run may also have other agents, and other texts for what has run."""
    edit = _Edit(state, graph, in_new_run)
    # The later rules would only repeat in other words what the earlier ones have found.
    return [*edit.top(), *edit.sessions(), *([*edit.nodes()] or [*edit.edges()] or edit.position())]


class _Edit:
    def __init__(self, state: State, graph: Graph, in_new_run: bool) -> None:
        self._state, self._in_new_run = state, in_new_run
        self._old, self._new = state.graph, graph.with_scratch_trees(state.graph.has_scratch_trees)
        self._constraints = EditConstraints(state)

    def top(self) -> Iterator[Breach]:
        old, new, header = self._old.workflow, self._new.workflow, self._state.record.header
        if old.workspace != new.workspace or (old.setup != new.setup and not self._in_new_run):
            key = "workspace" if old.workspace != new.workspace else "setup"
            yield Breach((key,), f"The run has its place, so {quoted(key)} stays as it was.")
        for name, variable in new.variables.items():
            if name in old.variables and self._in_new_run:
                continue
            if name in old.variables and variable.schema_ != old.variables[name].schema_:
                yield Breach(
                    ("variables", name), f"{quoted(name)} got its value when the run began, so it keeps its schema."
                )
            elif name in old.variables and variable.default_value != old.variables[name].default_value:
                message = (
                    f"{quoted(name)} got its value when the run began. Change the prompts, or add another variable."
                )
                yield Breach(("variables", name, "defaultValue"), message)
            elif name not in header.variables and (fault := dict(value_faults(new, header.variables)).get(name)):
                yield Breach(("variables", name), fault)
            elif name not in header.variables and variable.required and not variable.default_value.strip():
                yield Breach(("variables", name), f'The new variable {quoted(name)} needs a "defaultValue".')

    def sessions(self) -> Iterator[Breach]:
        old, new, header = self._old.workflow.sessions, self._new.workflow.sessions, self._state.record.header
        for name in (name for name in old if name in self._constraints.sessions):
            if name not in new:
                yield Breach(("sessions",), f"Session {quoted(name)} has started, so it stays.")
            elif new[name].agent_server_id != old[name].agent_server_id and not self._in_new_run:
                message = (
                    f"Session {quoted(name)} has started, so it keeps its agent {quoted(old[name].agent_server_id)}."
                )
                yield Breach(("sessions", name, "agentServerId"), f"{message} Add another session.")
            elif new[name].workspace != old[name].workspace:
                yield Breach(
                    ("sessions", name, "workspace"), f"Session {quoted(name)} has started, so it keeps its workspace."
                )
        if not (header.git or header.rehearsal):
            for path, _ in needs_of_git(self._new):
                yield Breach(path, "A worktree needs git, and this run began without it.")

    def nodes(self) -> Iterator[Breach]:
        old, new, standing = self._old, self._new, self._constraints
        for name in (name for name in old.nodes if name in standing.ran):
            called, path = self._called(name), ("nodes", name)
            is_at = f"{called} {'is the current node' if name in standing.current else 'has run'}"
            if name not in new.nodes:
                way_round = " To leave it out of later passes, lead the edges round it." * (name in standing.future)
                yield Breach(("nodes",), f"{is_at}, so it cannot be removed or renamed.{way_round}")
            elif new.nodes[name].kind != old.nodes[name].kind:
                yield Breach((*path, "kind"), f"{is_at}, so it keeps its kind.")
            elif is_for_each(new.nodes[name]) != is_for_each(old.nodes[name]):
                yield Breach(path, f'{is_at}, so "forEach" cannot be added or removed.')
            elif name in standing.current and (why := _why_not_inside(self._state, name, new)):
                yield Breach(path, f"{is_at}, so {why}.")
            elif name in standing.fixed and new.nodes[name] != old.nodes[name] and not self._in_new_run:
                was, now = (graph.nodes[name] for graph in (old, new))
                fields = type(was).model_fields
                key = next(fields[key].alias or key for key in fields if getattr(was, key) != getattr(now, key))
                yield Breach((*path, key), f"{called} has run and cannot run again, so it cannot be changed.")
            elif name in standing.current and _bearings(old, name) != _bearings(new, name):
                yield Breach((*path, "session"), f"{is_at}, so it keeps its session and the node that it judges.")
            elif (branch := self._branch_of(name)) and branch not in branches_of(new.nodes[name]):
                yield Breach((*path, "branches"), f"{called} has picked {quoted(branch)}, so that branch stays.")

    def edges(self) -> Iterator[Breach]:
        """Those into a node that is over, or at work for the last time, are a part of its history."""
        old, new, standing = self._old, self._new, self._constraints
        closed = standing.ran - standing.future
        before, now = set(old.edges), {edge.key for edge in new.edges}
        conditions = {edge.key: edge.when for edge in old.edges}
        if self._in_new_run and conditions.keys() == now:
            return
        for edge in old.edges:
            if edge.to in closed and edge.key not in now and self._was_taken(edge):
                yield Breach(
                    ("edges",), f"The run went from {quoted(edge.from_)} to {quoted(edge.to)}, so that edge stays."
                )
        for index, edge in enumerate(new.edges):
            if edge.to in closed and edge not in before and index not in new.loops.closing:
                began = "has begun" if edge.to in standing.current else "has run"
                message = f"{self._called(edge.to)} {began}, so what leads to it cannot be changed."
                yield Breach(("edges", new.entry(index)), message)
            elif edge.from_ in standing.fixed and edge.when != conditions.get(edge.key, ""):
                message = (
                    f"{self._called(edge.from_)} has run and cannot run again, so its conditions stay as they were."
                )
                yield Breach(("edges", new.entry(index)), message)

    def position(self) -> list[Breach]:
        state, new, resumption = self._state, self._new, self._resumption
        found = [
            Breach(("nodes", name), f"{self._called(name)} has begun, but would now wait for a node that has not.")
            for name in sorted(resumption.stranded)
        ]
        if put_behind := resumption.behind & self._constraints.future - state.top.position.passed.keys():
            for name in sorted(put_behind - resumption_on(state.top, state.record, self._old).behind):
                message = f"{self._called(name)} has yet to run, but would now come before a node that has."
                found.append(Breach(("nodes", name), message))
        for index, text in new_deliveries(state.top, state.record, new, resumption):
            edge = new.edges[index]
            is_wanted_now = index in new.loops.closing or not (
                edge.to in resumption.behind or edge.to in state.top.position.passed
            )
            if text is None and is_wanted_now and edge.to not in state.record.open:
                message = f"{self._called(edge.from_)} has finished, so only its output can still be transmitted."
                found.append(Breach(("edges", new.entry(index)), message))
        return found

    @cached_property
    def _resumption(self) -> Resumption:
        return resumption_on(self._state.top, self._state.record, self._new)

    def _called(self, name: str) -> str:
        return self._state.called(Address(name))

    def _branch_of(self, name: str) -> str | None:
        if activation := self._state.record.open.get(Address(name)):
            if isinstance(self._old.nodes[name], Merge):  # whose answer may be no branch
                return activation.picked
            return activation.answers.get("spent-branch") or activation.picked or activation.answers.get("gate")
        return finish.branch if (finish := self._state.top.position.passed.get(name)) else None

    def _was_taken(self, edge: Edge) -> bool:
        record, origin = self._state.record, Address(edge.from_)
        if (finish := self._state.top.position.passed.get(origin)) and edge.key in finish.declined:
            return False
        return bool(record.traversals[origin, edge.branch] if edge.branch else record.nodes[origin].activations)


def _bearings(graph: Graph, name: str) -> object:
    node = graph.nodes[name]
    judged = graph.audited(name) if node.kind == "audit" else graph.source(name)
    return graph.session(name), graph.tree_owner(name), judged, node.session if isinstance(node, Merge) else None


def outdated_inputs(state: State, new: Graph) -> Iterator[tuple[Address, str]]:
    """The calls and for-each nodes that have begun with another `with` or `forEach` than `new` gives them."""
    for inside in state.unfinished():
        was, graph = state.node(inside.node).model, new
        *around, own = without_numbers(inside.node).split("/")
        for call in around:
            graph = graph.callee(call) or graph
        key, attribute = ("with", "with_") if inside.opened else ("forEach", "for_each")
        has_begun = inside.opened or inside.items is not None
        if has_begun and own in graph.nodes and getattr(was, attribute) != getattr(graph.nodes[own], attribute, None):
            yield inside.node, key


def _why_not_inside(state: State, name: str, new: Graph) -> str | None:
    """What is open inside a node has to find its nodes, sessions and trees again."""
    was, now = state.graph.nodes[name], new.nodes[name]
    if not (is_container(was) or isinstance(was, Merge)):
        return None
    if frame_of(was) != frame_of(now):
        return "it keeps its sessions, its workspace, and what it calls or merges"
    if outdated := next((one for one in outdated_inputs(state, new) if is_at_or_inside(one[0], name)), None):
        return f"{quoted(outdated[0])} keeps the {quoted(outdated[1])} that it began with"
    is_begun = any(is_at_or_inside(scope.id, name) for scope in state.unfinished_calls())
    return (
        "the workflow that it calls keeps its nodes, edges and sessions"
        if is_begun and _inner(was) != _inner(now)
        else None
    )


def _inner(node: Node) -> object:
    if not (isinstance(node, Call) and (callee := node.callee)):
        return None
    nodes = {name: (one.kind, frame_of(one), _inner(one)) for name, one in callee.nodes.items()}
    return nodes, [edge.key for edge in callee.edges], {name: one.workspace for name, one in callee.sessions.items()}
