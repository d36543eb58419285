"""How an edited workflow differs from the one that a run had."""

from collections.abc import Collection

from specflow_ls.workflow.calls import calls_of
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Call, Merge, Node, is_container, is_for_each, named_session
from specflow_ls.workflow.skills import CALL, callings

_FOR_PEOPLE = {"title", "alias", "locked", "prompt_file"}  # a file's text is in `prompt`


def changed_shape(before: Graph, after: Graph) -> list[str]:
    """The parts that events name. If none differs, a run's events mean the same under both."""

    def shape(graph: Graph) -> dict[str, object]:
        return {
            "nodes": {
                name: (node.kind, graph.session(name), graph.tree_owner(name), {*graph.ways(name)}, frame_of(node))
                for name, node in graph.nodes.items()
            },
            "called workflows": {
                name: shape(callee) for name in calls_of(graph.workflow) if (callee := graph.callee(name))
            },
            "edges": [(edge.from_, edge.branch, edge.to) for edge in graph.edges],
            "sessions": {
                name: (session.agent_server_id, session.workspace) for name, session in graph.workflow.sessions.items()
            },
            "workspace": graph.workflow.workspace,
            "variables": {*graph.workflow.variables},
        }

    now = shape(after.with_scratch_trees(before.has_scratch_trees))
    return [part for part, was in shape(before).items() if was != now[part]]


def frame_of(node: Node) -> object:
    """What the addresses, sessions and trees inside a node follow from."""
    keys = ("session", "sessions", "workspace", "workflow", "items", "resolve_with")
    return (
        [is_for_each(node), *(getattr(node, key, None) for key in keys)]
        if is_container(node) or isinstance(node, Merge)
        else None
    )


def changed_nodes(before: Graph, after: Graph, skills: Collection[str]) -> set[str]:
    """Those of `before` that would now do something else, or are gone. `skills` are those whose text has changed."""
    changed = {name for name in before.nodes if name not in after.nodes or _gist(before, name) != _gist(after, name)}
    for calling in (one for one in callings(before) if any(name in skills for name in CALL.findall(one.text))):
        place = calling.path[1]
        changed.add(before.edges[place].from_ if isinstance(place, int) else place)
    old, new = before.workflow, after.workflow
    if (old.let, old.outputs) != (new.let, new.outputs) or after.nodes.keys() - before.nodes.keys():
        changed |= {name for name, node in before.nodes.items() if node.kind == "end"}
    return changed


def _gist(graph: Graph, name: str) -> object:
    """An edge counts for its target, but its condition and the making of its text count for its source."""
    node = graph.nodes[name]
    arriving, leaving = ([graph.edges[index] for index in side[name]] for side in (graph.incoming, graph.outgoing))
    made = (edge for edge in leaving if edge.when or edge.restore or edge.handoff_prompt or edge.carry != "output")
    return (
        node.model_dump(exclude=_FOR_PEOPLE),
        node.callee if isinstance(node, Call) else None,
        graph.workflow.sessions.get(named_session(node)),
        {(edge.from_, edge.branch, edge.transmit, edge.output_tag) for edge in arriving},
        {(edge.key, edge.when, edge.restore, edge.carry, edge.handoff_prompt) for edge in made},
    )
