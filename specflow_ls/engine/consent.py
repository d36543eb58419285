"""What a model's edit may do only with a person's consent. In doubt, it needs it."""

import math
from collections.abc import Collection, Iterator

from specflow_ls.engine.editable import Standing
from specflow_ls.engine.state import State
from specflow_ls.wording import quoted
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Budget, Session
from specflow_ls.workflow.nodes import Branching, Command, End, Node, Step
from specflow_ls.workflow.tokens import texts_of

_LABELS = {"title", "alias"}


def needing_consent(state: State, new: Graph) -> list[str]:
    """Each entry completes "It …"."""
    standing, old = Standing(state), state.graph
    ahead = standing.future | standing.current
    guards = [name for name, node in old.nodes.items() if name in ahead and _is_guard(node)]
    decided = [name for name in state.trail.passed if isinstance(old.nodes.get(name), Branching)]
    found = [*_commands(old, new), *_rights(old, new), *_moves(old, new, ahead), *_bounds(old, new)]
    found += _guards(old, new, guards)
    return list(dict.fromkeys(found or _ways_round(old, new, guards, decided)))


def _is_guard(node: Node) -> bool:
    if isinstance(node, Step):
        return node.pause_after_run or bool(node.max_questions) or node.output_schema is not None
    return isinstance(node, Branching)


def _same(old: Node | None, new: Node | None, but: Collection[str] = ()) -> bool:
    left_out = {*_LABELS, *but}
    return bool(old and new and old.model_dump(exclude=left_out) == new.model_dump(exclude=left_out))


def _commands(old: Graph, new: Graph) -> Iterator[str]:
    def inputs(graph: Graph, name: str) -> set[object]:
        edges = (graph.edges[index] for index in graph.incoming[name])
        tokens = "".join(texts_of(graph.nodes[name]).values())
        return {*(edge for edge in edges if edge.transmit), *(key for key in graph.workflow.variables if key in tokens)}

    for name, node in new.nodes.items():
        if isinstance(node, Command) and name not in old.nodes:
            yield f"adds the command {quoted(name)}"
        elif isinstance(node, Command) and not (
            _same(old.nodes[name], node) and inputs(old, name) == inputs(new, name)
        ):
            yield f"alters the command {quoted(name)}"
    for name, session in new.workflow.sessions.items():
        was = old.workflow.sessions.get(name) or Session(agentServerId="")
        if (session.setup, session.mcp_servers) != (was.setup, was.mcp_servers) or (session.setup and session != was):
            yield f"alters the programs that session {quoted(name)} starts"


def _rights(old: Graph, new: Graph) -> Iterator[str]:
    """A mode or an option may be the one that lets an agent do without permissions."""
    for name, node in new.nodes.items():
        if isinstance(node, Step):
            was = old.nodes.get(name)
            had = (was.session, was.mode_id, was.config_options) if isinstance(was, Step) else None
            if (node.mode_id or node.config_options or (had and any(had[1:]))) and had != (
                node.session,
                node.mode_id,
                node.config_options,
            ):
                yield f"alters the mode or options of {quoted(name)}"
            if isinstance(was, Step) and old.place(name) not in ("shared", new.place(name)):
                yield f"takes {quoted(name)} out of its {old.place(name)} workspace"
    for name, session in old.workflow.sessions.items():
        now = new.workflow.sessions.get(name, session)
        if [*now.skills.items()] != [*session.skills.items()]:
            yield f"alters the skill rules of session {quoted(name)}"
        if now.agent_server_id != session.agent_server_id:
            yield f"gives session {quoted(name)} to another agent"


def _moves(old: Graph, new: Graph, ahead: set[str]) -> Iterator[str]:
    """A step sheds its limits in another session or under another id. A mode outlasts the step that sets it."""
    steps = {name: node for name, node in old.nodes.items() if isinstance(node, Step)}
    setters = {name for name, step in steps.items() if step.mode_id or step.config_options}
    limited = {steps[name].session for name in setters}
    limited |= {name for name, one in old.workflow.sessions.items() if one.skills or one.workspace != "shared"}
    for name, step in ((name, step) for name, step in steps.items() if name in ahead):
        if name in new.loops.order and isinstance(new.nodes[name], Step):
            if step.session in limited and new.session(name) != step.session:
                yield f"takes {quoted(name)} out of the limits of session {quoted(step.session)}"
        elif step.session in limited or step.timeout:
            yield f"removes {quoted(name)}, and with it a mode or a limit"


def _bounds(old: Graph, new: Graph) -> Iterator[str]:
    def is_raised(before: float | None, after: float | None) -> bool:
        return (math.inf if after is None else after) > (math.inf if before is None else before)

    before, after = (graph.workflow.budget or Budget() for graph in (old, new))
    if is_raised(before.turns, after.turns) or is_raised(before.cost_usd, after.cost_usd):
        yield "raises the budget"
    for name, node in new.nodes.items():
        was = old.nodes.get(name)
        if isinstance(node, Step):
            retries, timeout = (was.retries, was.timeout) if isinstance(was, Step) else (0, None)
            if node.retries > retries or is_raised(timeout, node.timeout):
                yield f"raises the retries or the timeout of {quoted(name)}"
        for key, branch in node.branches.items() if isinstance(node, Branching) else ():
            earlier = was.branches.get(key) if isinstance(was, Branching) else None
            if is_raised(earlier.max_traversals, branch.max_traversals) if earlier else branch.max_traversals:
                yield f"{'raises the bound of' if earlier else 'adds rounds by'} {quoted(f'{name}.{key}')}"


def _guards(old: Graph, new: Graph, guards: list[str]) -> Iterator[str]:
    reachable = set(new.loops.order)
    for name in guards:
        node = old.nodes[name]
        free = ("prompt", "paths", "images", "timeout", "retries") if isinstance(node, Step) else ()
        judged = (graph.audited(name) if node.kind == "audit" else graph.source(name) for graph in (old, new))
        if name not in reachable:
            yield f"removes the check or checkpoint {quoted(name)}"
        elif not _same(node, new.nodes[name], free) or next(judged) != next(judged):
            yield f"alters the check or checkpoint {quoted(name)}"
    ends = (
        {name: node.outcome for name in graph.loops.order if isinstance(node := graph.nodes[name], End)}
        for graph in (old, new)
    )
    if next(ends) != next(ends):
        yield "alters how the run can end"


def _ways_round(old: Graph, new: Graph, guards: list[str], decided: list[str]) -> Iterator[str]:
    """Steps may come and go. Any other change to the order could lead round a check, or overturn its verdict."""
    kept = {name for name in old.loops.order if name in new.nodes and new.nodes[name].kind == old.nodes[name].kind}
    kept &= set(new.loops.order)
    added = (name for name, node in new.nodes.items() if name not in kept and isinstance(node, Branching))
    reordered = _order(old, kept) != _order(new, kept)
    if guards and (reordered or not new.downstream(*added).isdisjoint(guards)):
        yield f"changes the order while the check or checkpoint {quoted(guards[0])} lies ahead"
    elif decided and reordered:
        yield f"changes the order after {quoted(decided[-1])} has decided"


def _order(graph: Graph, kept: set[str]) -> set[tuple[str, str, str]]:
    """The edges between these nodes, looking through all others."""
    found = set()
    for first in (graph.edges[index] for name in kept for index in graph.outgoing[name]):
        seen, todo = set(), [first.to]
        while todo:
            if (name := todo.pop()) in kept:
                found.add((first.from_, first.branch, name))
            elif name not in seen:
                seen.add(name)
                todo += [graph.edges[index].to for index in graph.outgoing[name]]
    return found
