"""Which edges touch which nodes. Edges are named by their index in the workflow's list."""

import copy
from collections.abc import Mapping
from functools import cached_property

from specflow_ls.text import quoted
from specflow_ls.workflow.loops import Loops, find_loops
from specflow_ls.workflow.model import Workflow, free_name
from specflow_ls.workflow.nodes import (
    ERROR,
    Call,
    Check,
    Command,
    End,
    Gate,
    Repeatable,
    Start,
    Step,
    bound_variable,
    branches_of,
    is_container,
    is_for_each,
    named_session,
)
from specflow_ls.workflow.variables import variable_value


class Graph:
    """Works on invalid workflows too: an edge with an undefined end, into a start or out of an end is left out."""

    def __init__(self, workflow: Workflow) -> None:
        self.workflow = workflow
        self.nodes = workflow.nodes
        good = {name: node.GOOD for name, node in self.nodes.items() if isinstance(node, Check)}
        self.edges = [
            edge.model_copy(update={"branch": good[edge.from_]}) if edge.from_ in good and not edge.branch else edge
            for edge in workflow.edges
        ]
        self.starts = [name for name, node in self.nodes.items() if isinstance(node, Start)]
        self.incoming: dict[str, list[int]] = {name: [] for name in self.nodes}
        self.outgoing: dict[str, list[int]] = {name: [] for name in self.nodes}
        self.places = workflow.edge_places
        origins = {name for name, node in self.nodes.items() if type(node) is not End}
        targets = self.nodes.keys() - self.starts
        for index in sorted(range(len(self.edges)), key=self.entry) if self.places else range(len(self.edges)):
            edge = self.edges[index]
            if (origin := edge.from_) in origins and (target := edge.to) in targets:
                self.outgoing[origin].append(index)
                self.incoming[target].append(index)
        self.has_scratch_trees = True
        self._sources: dict[str, str | None] = {}
        self._callees: dict[tuple[int, bool], Graph] = {}  # by the workflow's identity, and `has_scratch_trees`

    def callee(self, name: str) -> "Graph | None":
        """Of a call whose file was read."""
        if not (isinstance(call := self.nodes.get(name), Call) and call.callee):
            return None
        if (key := (id(call.callee), self.has_scratch_trees)) not in self._callees:
            graph = self._callees[key] = Graph(call.callee)
            graph._callees, graph.has_scratch_trees = self._callees, self.has_scratch_trees
        return self._callees[key]

    def with_callees(self) -> list["Graph"]:
        """It, and each graph that it can come to call, once."""
        found = {id(self.workflow): self}
        for caller in (todo := [self]):
            for callee in (caller.callee(name) for name, node in caller.nodes.items() if type(node) is Call):
                if callee and id(callee.workflow) not in found:
                    found[id(callee.workflow)] = callee
                    todo.append(callee)
        return [*found.values()]

    def entry(self, index: int) -> int:
        """The place in the file's `edges` at which an edge is written."""
        return self.places[index].entry if index in self.places else index

    def with_scratch_trees(self, available: bool) -> "Graph":
        """In a run that cannot have them, a `scratch` session acts as `read-only`."""
        if available == self.has_scratch_trees:
            return self
        other = copy.copy(self)
        other.has_scratch_trees = available
        return other

    @cached_property
    def loops(self) -> Loops:
        loops = find_loops(self.starts, self.edges, self.outgoing, self.incoming)
        for successors in loops.successors.values() if self.places else ():
            successors.sort(key=lambda successor: self.entry(successor[0]))
        return loops

    def share_loops(self, other: "Graph") -> None:
        """Takes those of `other`, if its edges join the same nodes."""
        if all(getattr(self, part) == getattr(other, part) for part in ("outgoing", "incoming", "starts", "places")):
            self.loops = other.loops

    @cached_property
    def without_conditions(self) -> "Graph":
        """As a rehearsal sees it, which takes every edge."""
        edges = [edge.model_copy(update={"when": ""}) if edge.when else edge for edge in self.workflow.edges]
        return Graph(self.workflow.model_copy(update={"edges": edges}))

    def source(self, name: str) -> str | None:
        """The node that made the text leaving `name`: itself, or what lies behind a run of gates."""
        gates: dict[str, None] = {}
        found: str | None = name
        while found is not None and isinstance(self.nodes.get(found), Gate):
            if found in self._sources:
                found = self._sources[found]
            elif found in gates or len(self.incoming[found]) != 1:
                found = None
            else:
                gates[found] = None
                found = self.edges[self.incoming[found][0]].from_
        self._sources.update(dict.fromkeys(gates, found))
        return found

    def session(self, name: str) -> str | None:
        """The session whose agent answers for a step, or for the gates after it. Items have their own."""
        source = self.nodes.get(self.source(name) or "")
        return source.session if isinstance(source, Step) and not is_for_each(source) else None

    def audited(self, name: str) -> str | None:
        """The step before an audit, looking back through gates and commands."""
        for _ in self.nodes:
            if len(self.incoming[name]) != 1:
                break
            name = self.edges[self.incoming[name][0]].from_
            if not isinstance(self.nodes[name], Gate | Command):
                return name if isinstance(step := self.nodes[name], Step) and not is_for_each(step) else None
        return None

    def holds_tree(self, name: str) -> bool:
        node = self.nodes[name]
        return bool(node.TRAITS.tree) and not (isinstance(node, Command) and node.workspace == "none")

    def place(self, name: str) -> str:
        """The `workspace` of the session that a step or command works in."""
        node = self.nodes[name]
        return self.place_of(named_session(node)) if node.TRAITS.tree == "session" else "shared"

    def own_tree(self, name: str) -> str | None:
        """`worktree` or `scratch`, if a call, or each item of a node, works in a tree that is made for it."""
        node = self.nodes[name]
        if not (isinstance(node, Repeatable) and is_container(node)):
            return None
        written: str = getattr(node, "workspace")  # noqa: B009
        if written in ("worktree", "scratch"):
            return written
        return "scratch" if self.place(name) == "scratch" and written != "none" else None

    def writes_in_place(self, name: str) -> bool:
        """Whether a node, or any that it calls, may change a tree that is not made for it."""
        if self.own_tree(name) or not (callee := self.callee(name)):
            is_writer = self.holds_tree(name) and self.nodes[name].TRAITS.tree != "audited"
            return is_writer and not self.own_tree(name) and self.place(name) == "shared"
        return callee._writes

    @cached_property
    def _writes(self) -> bool:
        return any(map(self.writes_in_place, self.loops.order))

    @cached_property
    def users(self) -> dict[str, list[str]]:
        """By session, the nodes that may give its conversation a turn, the last one first."""
        found: dict[str, list[str]] = {name: [] for name in self.workflow.sessions}
        for name in reversed(self.loops.order):
            node = self.nodes[name]
            for session in node.sessions.values() if isinstance(node, Call) else filter(None, [self.session(name)]):
                found.setdefault(session, []).append(name)
        return found

    def place_of(self, session: str) -> str:
        place = self.workflow.sessions[session].workspace if session in self.workflow.sessions else "shared"
        return "read-only" if place == "scratch" and not self.has_scratch_trees else place

    def tree_owner(self, name: str) -> str | None:
        """The session in whose own tree a node works, if any. A gate or audit looks at its step's."""
        name = self.source(name) or name
        name = self.audited(name) or name if self.nodes[name].TRAITS.tree == "audited" else name
        return named_session(self.nodes[name]) if self.place(name) in ("worktree", "scratch") else None

    def downstream(self, *names: str) -> set[str]:
        """These nodes, and all that edges lead to from them."""
        found, todo = set(names), list(names)
        while todo:
            for index in self.outgoing[todo.pop()]:
                if (target := self.edges[index].to) not in found:
                    found.add(target)
                    todo.append(target)
        return found

    def leads_back(self, name: str, branch: str | None) -> bool:
        """Whether another pass of a loop is certain once a node has finished with `branch`."""
        return self._leads_back(name, branch, self._turning_back)

    def _leads_back(self, name: str, branch: str | None, turning_back: set[str]) -> bool:
        edges = (index for index in self.taken(name, branch) if not self.edges[index].when)
        return any(index in self.loops.closing or self.edges[index].to in turning_back for index in edges)

    @cached_property
    def _turning_back(self) -> set[str]:
        found: set[str] = set()
        for name in reversed(self.loops.order):
            if all(self._leads_back(name, way, found) for way in self.ways(name)):
                found.add(name)
        return found

    def ways(self, name: str) -> list[str | None]:
        """A node's branches, or None for its only way on. A bad branch with no edge is no way, but an error."""
        node = self.nodes[name]
        if isinstance(node, Check):
            return [key for key in node.branches if key == node.GOOD or self.taken(name, key)]
        return [*node.branches] if isinstance(node, Gate) else [None, ERROR] if self.taken(name, ERROR) else [None]

    def bound(self, name: str, key: str, values: Mapping[str, str] | None = None) -> int | None:
        """A branch's `maxTraversals`. Without `values` a variable has its default, or else counts as 1."""
        branch = branches_of(self.nodes[name]).get(key)
        if branch is None or (variable := bound_variable(branch)) is None:
            return branch.max_traversals if branch and isinstance(branch.max_traversals, int) else None
        declared = self.workflow.variables.get(variable)
        value = declared and variable_value(declared, (values or {}).get(variable, declared.default_value))
        return value if isinstance(value, int) else 1

    def free_tag(self, target: str, wanted: str) -> str:
        """A tag that neither another edge into `target` nor a variable has."""
        taken = {self.edges[index].output_tag for index in self.incoming.get(target, ())}
        return free_name(wanted, taken | {name.partition("_")[2] for name in self.workflow.variables}, "_")

    def why_no_transmission(self, origin: str, target: str, branch: str = "") -> str | None:
        match self.nodes.get(origin), self.nodes.get(target):
            case Start(), _:
                return f"The start {quoted(origin)} has no output to transmit."
            case _, Gate(decider="conditions"):
                return f"Gate {quoted(target)} reads outputs by name, as in {origin.replace('-', '_')[:80]}.output."
            case _, Gate():
                return f"Gate {quoted(target)} always gets the output of the step before it."
            case _, node if node and not (node.TRAITS.texts or isinstance(node, Start)):
                return f"The {node.kind} {quoted(target)} reads no text."
            case Step(), Step() if (first := self.session(origin)) and first == self.session(target):
                if branch != ERROR and not (first in self.workflow.sessions and self.workflow.sessions[first].fresh):
                    return f"Both steps are in session {quoted(first)}, so the agent already has this text."
        return None

    def taken(self, name: str, branch: str | None) -> list[int]:
        """The edges that a node takes when it finishes with `branch`, if their conditions hold."""
        return [index for index in self.outgoing[name] if self.edges[index].branch == (branch or "")]
