"""One running copy of a workflow file, and its nodes as the run sees them.

A `Graph` speaks of a file, by ids. This is the one place that turns its answers into addresses, sessions and trees.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any, Literal, NamedTuple

from specflow_ls.engine.addresses import ATTEMPT_TREE, MAIN_TREE, Address, ScopeId, SessionId, TreeId, within
from specflow_ls.engine.events import MergeSource, NodeInfo
from specflow_ls.engine.revisions.replay_position import Finish, ReplayPosition
from specflow_ls.engine.schedule import Schedule
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Edge, Workflow
from specflow_ls.workflow.nodes import ERROR, Call, Node, Step, is_for_each


class Scope:
    def __init__(
        self, scope_id: ScopeId, graph: Graph, call: "RunNode | None" = None, *, is_attempt: bool = False
    ) -> None:
        self.id = scope_id
        self.graph = graph
        self.call = call  # None for the file that was started
        self.is_attempt: bool = call.scope.is_attempt if call else is_attempt
        self.can_copy: bool = call.scope.can_copy if call else graph.has_scratch_trees  # also without a commit
        self.stem: str = call.stem if call else ""
        self.parent: TreeId = (call.own_tree or call.scope.parent) if call else MAIN_TREE  # of its worktrees
        self.tree = ATTEMPT_TREE if self.is_attempt else self.parent  # where its shared sessions work
        self.arguments: dict[str, str] = {}  # of its call
        self.schedule = Schedule(graph)
        self.position = ReplayPosition()
        self.delivered: defaultdict[str, dict[str, str]] = defaultdict(dict)  # by node id, then tag

    def close(self) -> None:
        """Once its call has finished, only its sessions and trees are asked for. A run may have 10,000 such scopes."""
        self.schedule, self.position, self.delivered = _ended()

    def address(self, node: str) -> Address:
        return Address(within(self.id, node))

    def home_of(self, session: str) -> tuple["Scope", str]:
        """The scope that a session belongs to, and its id there, since a call may share one of its caller's."""
        if self.call and isinstance(call := self.call.model, Call) and session in call.sessions:
            return self.call.scope.home_of(call.sessions[session])
        return self, session

    def session(self, name: str) -> SessionId:
        scope, own = self.home_of(name)
        return SessionId(within(scope.id, own))

    def is_done_with(self, session: str) -> bool:
        return all(name in self.schedule.settled for name in self.graph.users.get(session, ()))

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
        scope, own = self.home_of(session or "")
        has_own = scope.graph.place_of(own) in ("worktree", "scratch") and not self.is_attempt
        return TreeId(within(scope.stem, own)) if has_own else self.tree


@cache
def _ended() -> tuple[Schedule, ReplayPosition, defaultdict[str, dict[str, str]]]:
    return Schedule(Graph(Workflow(version=2))), ReplayPosition(), defaultdict(dict)


class Item(NamedTuple):
    place: int
    value: Any


class Resolving(NamedTuple):
    """Makes a node the step that resolves a conflict for the merge with its id."""

    step: Step
    source: MergeSource


class RunNode(NamedTuple):
    """An item has the id of its for-each node, but none of that node's edges."""

    scope: Scope
    id: str
    address: Address
    stem: str = ""
    item: Item | None = None
    resolving: Resolving | None = None

    @property
    def model(self) -> Node:
        return self.resolving.step if self.resolving else self.scope.graph.nodes[self.id]

    @property
    def is_part(self) -> bool:
        """Whether it is only a part of the node with its id."""
        return self.item is not None or self.resolving is not None

    @property
    def has_items(self) -> bool:
        return not self.is_part and is_for_each(self.model)

    @property
    def is_container(self) -> bool:
        return self.has_items or type(self.model) is Call

    @property
    def source(self) -> Address | None:
        source = self.scope.graph.source(self.id)
        return self.address if self.is_part else None if source is None else self.scope.address(source)

    @property
    def session(self) -> SessionId | None:
        if self.is_part:
            own = self.scope.home_of(step.session)[1] if isinstance(step := self.model, Step) else None
            return None if own is None else SessionId(within(self.address, own))
        session = self.scope.graph.session(self.id)
        return None if session is None else self.scope.session(session)

    @property
    def audited(self) -> Address | None:
        step = self.scope.graph.audited(self.id)
        return None if step is None else self.scope.address(step)

    @property
    def own_place(self) -> str | None:
        """`worktree` or `scratch`, if a tree is made for it alone."""
        if not self.stem or self.has_items:
            return None
        return self.scope.graph.with_scratch_trees(self.scope.can_copy).own_tree(self.id)

    @property
    def own_tree(self) -> TreeId | None:
        """A call's ends in a slash, since a session may have the call's id."""
        return TreeId(self.stem if self.item else f"{self.stem}/") if self.own_place else None

    @property
    def place(self) -> str:
        return "worktree" if self.resolving else self.own_place or self.scope.graph.place(self.id)

    @property
    def holds_tree(self) -> bool:
        return not self.has_items and self.scope.graph.holds_tree(self.id)

    @property
    def tree(self) -> TreeId:
        if self.scope.is_attempt:
            return ATTEMPT_TREE
        if self.resolving:
            return self.resolving.source.tree
        return self.own_tree or self.scope.tree_of(self.scope.graph.tree_owner(self.id))

    @property
    def delivered(self) -> dict[str, str]:
        return self.scope.delivered.get(self.id, {})

    def taken(self, branch: str | None) -> dict[int, Edge]:
        graph = self.scope.graph
        return {} if self.is_part else {index: graph.edges[index] for index in graph.taken(self.id, branch)}


class RunTree(NamedTuple):
    """Any but the main tree. A `copy` is the worktree of a call or an item with `workspace: scratch`."""

    kind: Literal["worktree", "scratch", "copy"]
    parent: TreeId  # of which it is a copy
    setups: list[str | list[str]]
    owner: str  # in words


def describe_nodes_of(scope: Scope) -> dict[Address, NodeInfo]:
    nodes = (RunNode(scope, name, scope.address(name)) for name in scope.graph.nodes)
    return {
        one.address: NodeInfo(kind=one.model.kind, session=one.session, each=one.has_items or None) for one in nodes
    }
