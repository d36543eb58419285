"""The few edits that a model may make to a run by itself. All else needs a person's consent, a new field included."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from specflow_ls.engine.addresses import without_numbers
from specflow_ls.engine.revisions.constraints import EditConstraints
from specflow_ls.engine.state import State
from specflow_ls.text import quoted
from specflow_ls.workflow.calls import calls_of, with_callees
from specflow_ls.workflow.fields import Model
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Budget, Edge, Session, Workflow
from specflow_ls.workflow.names import Site, names_at, sites
from specflow_ls.workflow.nodes import (
    ERROR,
    Branching,
    Call,
    Check,
    Command,
    End,
    Fallible,
    Gate,
    Merge,
    Node,
    Step,
    is_container,
)

_Rules = Mapping[str, Callable[[Any, Any], bool]]  # by field: whether it may go from this value to that


def _freely(before: object, after: object) -> bool:
    return True


def _lowered(before: float | None, after: float | None) -> bool:
    return (math.inf if after is None else after) <= (math.inf if before is None else before)


def _switched_on(before: bool, after: bool) -> bool:
    return after


_WORKFLOW: _Rules = {"name": _freely, "description": _freely}
_BUDGET: _Rules = {"turns": _lowered, "cost_usd": _lowered, "time": _lowered}
_VARIABLE: _Rules = {"title": _freely, "description": _freely}
_NODE: _Rules = {"title": _freely, "alias": _freely}
_STEP: _Rules = {
    **_NODE,
    "locked": _freely,
    "timeout": _lowered,
    "idle_timeout": _lowered,
    "retries": _lowered,
    "pause_after_run": _switched_on,
}
_WORKER: _Rules = {**_STEP, "prompt": _freely}  # a step that is no reviewer
_DELIVERY: _Rules = dict.fromkeys(("transmit", "output_tag", "carry", "handoff_prompt"), _freely)  # to a worker
_JUDGED_APART: _Rules = dict.fromkeys(("budget", "variables", "sessions", "nodes", "edges"), _freely)


def needing_consent(state: State, new: Graph) -> list[str]:
    """Each entry completes "It …"."""
    edit = _Edit(state, new)
    found = [*edit.top(), *edit.sessions(), *edit.nodes(), *edit.removals(), *edit.deliveries(), *edit.meanings()]
    found += _in_called_files(state.graph.workflow, new.workflow, "")
    return list(dict.fromkeys(found or edit.order()))


def judged_steps(graph: Graph) -> set[str]:
    """The steps whose output a gate, a command, a call, a list of items or an expression reads."""
    return {name for name in _read_nodes(graph) if isinstance(graph.nodes.get(name), Step)}


def is_judged(graph: Graph, address: str) -> bool:
    """The same for a node at any depth. A called file's outputs are judged if its call is."""
    *calls, name = without_numbers(address).split("/")
    is_passed_on = False
    for call in calls:
        is_passed_on = call in _read_nodes(graph) or (is_passed_on and _feeds_outputs(graph, call))
        if (callee := graph.callee(call)) is None:
            return True
        graph = callee
    return name in _read_nodes(graph) or (is_passed_on and _feeds_outputs(graph, name))


def _feeds_outputs(graph: Graph, node: str) -> bool:
    """Without declared outputs, any step may come to be the result."""
    named = (name for site in sites(graph) if site.node is None for name in names_at(graph, site))
    return not graph.workflow.outputs or any(one.kind == "node" and graph.source(one.root) == node for one in named)


def _decides_what_runs(graph: Graph, site: Site) -> bool:
    is_choice = site.path[2:3] in (("forEach",), ("agent",), ("model",))
    return is_choice or site.is_expression or isinstance(graph.nodes.get(site.node or ""), Gate | Command | Call)


def _read_nodes(graph: Graph) -> set[str]:
    read = {graph.source(name) for name, node in graph.nodes.items() if isinstance(node, Gate)}
    for edge in (edge for edge in graph.edges if _acts_on_text(graph.nodes.get(edge.to))):
        source = graph.nodes.get(graph.source(edge.from_) or "")
        # A command can also take a verdict from the run's status, without any delivery.
        if (edge.transmit and edge.carry == "output") or (
            isinstance(source, Step) and source.output_schema is not None
        ):
            read.add(graph.source(edge.from_))
    for name, node in graph.nodes.items():
        if isinstance(node, Step) and (node.save_as or (node.output_schema is not None and ERROR in graph.ways(name))):
            read.add(name)  # a command may read that file, and a reply that does not fit takes the error edge
        if isinstance(node, Merge) and node.where:
            read.add(node.items)
    for site in sites(graph):
        if _decides_what_runs(graph, site):
            read.update(graph.source(name.root) for name in names_at(graph, site) if name[::2] == ("node", "output"))
    return {name for name in graph.nodes if name in read}


def _acts_on_text(node: Node | None) -> bool:
    return isinstance(node, Command) or (node is not None and is_container(node))


def _is_check(node: Node | None) -> bool:
    """A call is one if it holds one, or a pause or a decision of the person's."""
    if isinstance(node, Call) and node.callee:
        inner = (one for flow in with_callees(node.callee) for one in flow.nodes.values())
        return any(
            isinstance(one, Branching) or (isinstance(one, Step) and (one.pause_after_run or one.max_questions > 0))
            for one in inner
        )
    return isinstance(node, Branching)


def _reviewers(graph: Graph) -> set[str]:
    """Also the steps that speak to such a step's agent before it, unless one session does all the work."""
    found = judged_steps(graph)
    sessions = {name: node.session for name, node in graph.nodes.items() if isinstance(node, Step)}
    remembering = {sessions[name] for name in found if not graph.workflow.sessions[sessions[name]].fresh}
    for call, node in calls_of(graph.workflow).items():
        if _is_check(node) or call in _read_nodes(graph):
            found |= {
                name for name in sessions if sessions[name] in node.sessions.values() and call in graph.downstream(name)
            }
    if len(set(sessions.values())) == 1:
        return found
    return found | {
        name
        for name, session in sessions.items()
        if session in remembering and any(sessions[later] == session for later in graph.downstream(name) & found)
    }


def _changed(old: Model, new: Model, rules: _Rules) -> str:
    """The keys that differ in a way that no rule allows. `repr` also tells apart the orders of a map."""
    values = ((name, field, getattr(old, name), getattr(new, name)) for name, field in type(new).model_fields.items())
    return ", ".join(
        quoted(field.alias or name)
        for name, field, before, after in values
        if repr(before) != repr(after) and not (name in rules and rules[name](before, after))
    )


def _bare(step: Step) -> Step:
    return Step(kind="step", session=step.session)


def _called(name: str, node: Node) -> str:
    return f"the {node.kind} {quoted(name)}"


def _in_called_files(old: Workflow, new: Workflow, prefix: str) -> Iterator[str]:
    """No edit is free there, since the same file may serve a step of one call and the reviewer of another."""
    for name, call in calls_of(new).items():
        was, now, path = calls_of(old).get(name), call.callee, prefix + name
        before = (was.callee if was else None) or Workflow(version=2)
        if now is None:
            continue
        if was and (keys := _changed(before, now, {**_WORKFLOW, "nodes": _freely})):
            yield f"alters {keys} of the workflow that {quoted(path)} calls"
        for own, node in now.nodes.items():
            called, earlier = _called(f"{path}/{own}", node), before.nodes.get(own)
            if earlier is None or earlier.kind != node.kind:
                yield from [f"adds {called}"] * bool(was or node.TRAITS.programs)
            elif keys := _changed(earlier, node, _NODE):
                yield f"alters {keys} of {called}"
        yield from (
            f"removes {_called(f'{path}/{own}', node)}" for own, node in before.nodes.items() if own not in now.nodes
        )
        yield from _in_called_files(before, now, f"{path}/")


class _Edit:
    def __init__(self, state: State, new: Graph) -> None:
        self._state, self._old, self._new = state, state.graph, new
        self._reviewers = _reviewers(self._old) | _reviewers(new)
        self._reachable = set(new.loops.order)
        # A mode outlasts the step that sets it, and so may anything else that a step sets.
        steps = (node for node in self._old.nodes.values() if isinstance(node, Step))
        self._limited = {step.session for step in steps if step.mode_id or step.config_options}
        self._limited |= {name for name, session in self._old.workflow.sessions.items() if _beyond_agent(session)}
        self._limited |= {name for call in calls_of(self._old.workflow).values() for name in call.sessions.values()}

    def top(self) -> Iterator[str]:
        old, new = self._old.workflow, self._new.workflow
        if keys := _changed(old, new, {**_WORKFLOW, **_JUDGED_APART}):
            yield f"alters the workflow's {keys}"
        if _changed(old.budget or Budget(), new.budget or Budget(), _BUDGET):
            yield "raises the budget"
        for name, variable in old.variables.items():
            if name not in new.variables or _changed(variable, new.variables[name], _VARIABLE):
                yield f"alters the variable {quoted(name)}"
        for name in (name for name in new.variables if name not in old.variables and name in repr(old)):
            yield f"gives a value to {quoted(name)}, which the workflow already uses"

    def sessions(self) -> Iterator[str]:
        """A new one may only be a further conversation with an agent that already works without limits."""
        old, graph = self._old.workflow.sessions, self._old
        working = {graph.session(name) for name in graph.loops.order} - self._limited
        agents = {session.agent_server_id for name, session in old.items() if name in working}
        for name, session in self._new.workflow.sessions.items():
            if name not in old and (_beyond_agent(session) or session.agent_server_id not in agents):
                yield f"adds the session {quoted(name)}"
            elif name in old and (keys := _changed(old[name], session, {})):
                yield f"alters {keys} of the session {quoted(name)}"

    def nodes(self) -> Iterator[str]:
        for name, node in self._new.nodes.items():
            was, called = self._old.nodes.get(name), _called(name, node)
            rules = _NODE if not isinstance(node, Step) else _STEP if name in self._reviewers else _WORKER
            if isinstance(node, Step) and ERROR in self._new.ways(name):  # to make it fail is then to leave it out
                rules = {key: rule for key, rule in rules.items() if rule is not _lowered}
            why = ", on which a verdict rests" * (name in self._reviewers)
            if was is not None and was.kind == node.kind:
                if keys := _changed(was, node, rules):
                    yield f"alters {keys} of {called}{why}"
                if _judged(self._old, name) != _judged(self._new, name):
                    yield f"alters what {called} judges"
                if isinstance(node, Check) and self._old.ways(name) != self._new.ways(name):
                    yield f"alters whether {quoted(node.BAD)} at {called} ends the run"
                elif isinstance(node, Fallible) and self._old.ways(name) != self._new.ways(name):
                    yield f"alters whether a failure of {called} ends the run"
            elif not isinstance(node, Step) or name in self._reviewers or ERROR in self._new.ways(name):
                yield f"adds {called}{why}"
            elif keys := _changed(_bare(node), node, _WORKER):
                yield f"adds {called}, with {keys}"
            elif _follows_the_last_check(self._new, name):
                yield f"adds {called} after the last check, so that nothing checks its work"

    def removals(self) -> Iterator[str]:
        """To lead the edges round a node is to remove it. A step could shed its limits under another id."""
        old, new = self._old, self._new
        reachable = set(old.loops.order)
        for name, node in old.nodes.items():
            is_kept = name in new.nodes and new.nodes[name].kind == node.kind
            if is_kept and (name in self._reachable or name not in reachable):
                if name in self._reachable and name not in reachable:
                    yield f"leads to {_called(name, node)}, which no edge reached"
            elif not isinstance(node, Step) or name in self._reviewers or _changed(node, _bare(node), _WORKER):
                yield f"removes {_called(name, node)}"
            elif node.session in self._limited:
                yield f"removes {_called(name, node)}, and with it a mode or a limit"

    def deliveries(self) -> Iterator[str]:
        """All that an edge says besides where it leads."""
        old, new = set(self._old.edges), set(self._new.edges)
        for graph, others in ((self._new, old), (self._old, new)):
            for edge in (edge for edge in graph.edges if edge not in others):
                plain = Edge.model_validate({"from": edge.from_, "to": edge.to, "branch": edge.branch})
                target = graph.nodes.get(edge.to)
                is_free = isinstance(target, Step) and not is_container(target) and edge.to not in self._reviewers
                if edge.when:
                    yield f"alters when {quoted(edge.from_)} leads to {quoted(edge.to)}"
                elif _changed(plain, edge, _DELIVERY if is_free else {}):
                    yield f"alters what {quoted(edge.to)} is given"
                elif edge.handoff_prompt and graph.source(edge.from_) in self._reviewers:
                    yield f"alters what the agent of {quoted(graph.source(edge.from_) or '')} is asked"

    def meanings(self) -> Iterator[str]:
        """A new variable, step or tag may take a name over."""
        for site in (site for site in sites(self._new) if site.node is None or site.node in self._old.nodes):
            now = names_at(self._new, site)
            for name in (name for name in names_at(self._old, site) if name not in now):
                yield f"gives the name {quoted(name.root)} another meaning"

    def order(self) -> Iterator[str]:
        """Steps may come and go. Any other change to the order could lead round a check, or overturn its verdict."""
        old, standing = self._old, EditConstraints(self._state)
        kept = self._reachable.intersection(old.loops.order)
        if _order(old, kept) == _order(self._new, kept):
            return
        ahead = standing.future | standing.current
        choosing = {edge.from_ for edge in old.edges if edge.when or edge.branch}
        guards = [
            name for name, node in old.nodes.items() if name in ahead and (name in choosing or self._is_guard(node))
        ]
        decided = [
            name for name in self._state.top.position.passed if name in choosing or _is_check(old.nodes.get(name))
        ]
        if guards:
            yield f"changes the order while {_called(guards[0], old.nodes[guards[0]])} lies ahead"
        elif decided:
            yield f"changes the order after {quoted(decided[-1])} has decided"

    def _is_guard(self, node: Node) -> bool:
        if isinstance(node, Step):
            return bool(
                _changed(
                    node, _bare(node), {**_WORKER, "timeout": _freely, "idle_timeout": _freely, "retries": _freely}
                )
            )
        return node.outcome != "success" if isinstance(node, End) else node.kind != "start"


def _follows_the_last_check(graph: Graph, step: str) -> bool:
    """Whether a gate or check comes before the step, and a way leads from it to a merge or an end without another."""
    checks = {name for name, node in graph.nodes.items() if _is_check(node) and node.kind != "merge"}
    seen, todo = set(), [step] if step in graph.downstream(*checks) else []
    while todo:
        if (name := todo.pop()) not in seen and name not in checks:
            if graph.nodes[name].kind == "merge" or not graph.outgoing[name]:
                return True
            seen.add(name)
            todo += [graph.edges[index].to for index in graph.outgoing[name]]
    return False


def _beyond_agent(session: Session) -> bool:
    return bool(_changed(Session(agentServerId=session.agent_server_id), session, {"fresh": _freely}))


def _judged(graph: Graph, name: str) -> str | None:
    return graph.audited(name) if graph.nodes[name].kind == "audit" else graph.source(name)


def _order(graph: Graph, kept: set[str]) -> set[tuple[str, str, str, str]]:
    """The edges between these nodes, looking through all others."""
    found = set()
    for first in (graph.edges[index] for name in kept for index in graph.outgoing[name]):
        seen, todo = set(), [first.to]
        while todo:
            if (name := todo.pop()) in kept:
                found.add((first.from_, first.branch, first.when, name))
            elif name not in seen:
                seen.add(name)
                todo += [graph.edges[index].to for index in graph.outgoing[name]]
    return found
