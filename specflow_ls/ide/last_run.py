"""What the names and conditions of a workflow came to in its last run, which may have had another text."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.evaluation import Absent, EvaluationError
from specflow_ls.engine.names import Names
from specflow_ls.engine.state import State
from specflow_ls.workflow.model import Edge
from specflow_ls.workflow.names import Name
from specflow_ls.workflow.nodes import branches_of


class LastRun:
    def __init__(self, state: State, events: Callable[[], Iterable[ev.Event]]) -> None:
        """The state's variables are masked. `events` is called only for what a state does not keep."""
        self.state = state
        self.record = state.record
        self.called = f"the last {'rehearsal' if state.record.header.rehearsal else 'run'}"
        self._events = events

    def value(self, name: Name, reader: str | None) -> Any:
        """A name that the run does not have is `Absent` without a reason."""
        graph, names = self.state.graph, Names(self.state, self.state.top)
        known = graph.nodes.keys() if name.kind == "node" else graph.workflow.variables.keys()
        if name.kind == "item" or (name.kind in ("node", "variable") and name.root not in known):
            return Absent("")
        if name.kind == "let":
            names.lets = self._lets(reader) if reader else self._final_lets(name.root)
        return names.value(name)

    def of_branch(self, gate: str, branch: str, when: str) -> ev.Condition | None:
        """At the gate's last decision, if it got as far as this branch."""
        node = self.state.graph.nodes.get(gate)
        if node is None or branch not in (branches := branches_of(node)) or branches[branch].when != when:
            return None
        picks = [one for one in self._since_last_edit() if isinstance(one, ev.BranchPicked) and one.node == gate]
        return (picks[-1].conditions or {}).get(branch) if picks else None

    def of_edge(self, edge: Edge) -> ev.Condition | None:
        same = [at for at, one in enumerate(self.state.graph.edges) if (one.key, one.when) == (edge.key, edge.when)]
        ends = [one for one in self._since_last_edit() if isinstance(one, ev.NodeFinished) and one.node == edge.from_]
        return (ends[-1].conditions or {}).get(same[0]) if same and ends else None

    def _since_last_edit(self) -> list[ev.Event]:
        """An earlier result may be of another condition."""
        found: list[ev.Event] = []
        for event in self._events():
            if isinstance(event, ev.Revised):
                found.clear()
            elif isinstance(event, ev.BranchPicked | ev.NodeFinished):
                found.append(event)
        return found

    def _lets(self, node: str) -> dict[str, Any]:
        computed = [one for one in self._events() if isinstance(one, ev.Computed) and one.node == Address(node)]
        return computed[-1].values if computed else {}

    def _final_lets(self, wanted: str) -> dict[str, Any]:
        """The journal has only the outputs that were made of them."""
        names, lets = Names(self.state, self.state.top), self.state.graph.workflow.let
        for key, expression in lets.items() if self.record.ending and wanted in lets else ():
            with suppress(EvaluationError):
                names.lets[key] = names.evaluate(expression)[0]
            if key == wanted:
                break
        return names.lets
