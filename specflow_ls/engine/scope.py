"""One running copy of a workflow file, and its nodes as the run sees them.

A `Graph` speaks of a file, by ids. This is the one place that turns its answers into addresses, sessions and trees.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from specflow_ls.engine.addresses import ATTEMPT_TREE, Address, ScopeId, SessionId, TreeId, within
from specflow_ls.engine.revisions.replay_position import Finish, ReplayPosition
from specflow_ls.engine.schedule import Schedule
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Edge
from specflow_ls.workflow.nodes import ERROR, Node


class Scope:
    def __init__(self, scope_id: ScopeId, graph: Graph, tree: TreeId) -> None:
        self.id = scope_id
        self.graph = graph
        self.tree = tree  # where its shared sessions work, and the parent of its worktrees
        self.schedule = Schedule(graph)
        self.position = ReplayPosition()
        self.delivered: defaultdict[str, dict[str, str]] = defaultdict(dict)  # by node id, then tag

    def address(self, node: str) -> Address:
        return Address(within(self.id, node))

    def session(self, name: str) -> SessionId:
        return SessionId(within(self.id, name))

    def finish(self, node: str, branch: str | None, declined: list[int], text_for: Callable[[int, Edge], str]) -> None:
        """`declined` are the edges whose condition does not hold."""
        graph = self.graph
        edges = [index for index in graph.taken(node, branch) if index not in declined]
        finish = Finish(
            branch, {}, *(frozenset(graph.edges[index].key for index in some) for some in (edges, declined))
        )
        self.position.passed[node] = finish
        recovered = graph.taken(node, ERROR) if branch is None else []
        for edge in (graph.edges[index] for index in (*finish.given_up(graph, node), *recovered)):
            sharing = (graph.edges[index] for index in graph.incoming[edge.to])
            if all(one.from_ == node for one in sharing if one.output_tag == edge.output_tag):
                self.delivered[edge.to].pop(edge.output_tag, None)  # it is from an earlier pass
        for index in (index for index in edges if graph.edges[index].transmit):
            text = text_for(index, edge := graph.edges[index])
            self.delivered[edge.to][edge.output_tag] = finish.carried[edge.carry, edge.handoff_prompt] = text
        self.schedule.finish(node, edges, finish.given_up(graph, node))
        for edge in (self.graph.edges[index] for index in self.schedule.withdrawn):
            if not any(
                graph.edges[one].to == edge.to and graph.edges[one].output_tag == edge.output_tag for one in edges
            ):
                self.delivered[edge.to].pop(edge.output_tag, None)

    def tree_of(self, session: str | None) -> TreeId:
        has_own = session and self.graph.place_of(session) in ("worktree", "scratch") and self.tree != ATTEMPT_TREE
        return TreeId(within(self.id, session or "")) if has_own else self.tree


class RunNode(NamedTuple):
    scope: Scope
    id: str

    @property
    def model(self) -> Node:
        return self.scope.graph.nodes[self.id]

    @property
    def source(self) -> Address | None:
        source = self.scope.graph.source(self.id)
        return None if source is None else self.scope.address(source)

    @property
    def session(self) -> SessionId | None:
        session = self.scope.graph.session(self.id)
        return None if session is None else self.scope.session(session)

    @property
    def audited(self) -> Address | None:
        step = self.scope.graph.audited(self.id)
        return None if step is None else self.scope.address(step)

    @property
    def place(self) -> str:
        return self.scope.graph.place(self.id)

    @property
    def tree(self) -> TreeId:
        return self.scope.tree_of(self.scope.graph.tree_owner(self.id))

    @property
    def delivered(self) -> dict[str, str]:
        return self.scope.delivered.get(self.id, {})

    def taken(self, branch: str | None) -> dict[int, Edge]:
        return {index: self.scope.graph.edges[index] for index in self.scope.graph.taken(self.id, branch)}
