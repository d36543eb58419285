"""A run's whole state: the record, and where that leaves the workflow."""

from collections import defaultdict
from collections.abc import Iterable

from specflow_ls.engine import events as ev
from specflow_ls.engine.record import Record
from specflow_ls.engine.schedule import Schedule
from specflow_ls.wording import quoted
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Branching, Step
from specflow_ls.workflow.settings import Settings


class State:
    def __init__(self, graph: Graph, header: ev.Header) -> None:
        self.graph = graph
        self.record = Record(header)
        self.schedule = Schedule(graph)
        self.delivered: defaultdict[str, dict[str, str]] = defaultdict(dict)  # by node, then tag
        self.settings: defaultdict[str, Settings] = defaultdict(Settings)  # by session
        self.unsettled: dict[str, Settings] = {}  # by session: those of a step that has not replied

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.NodeStarted():
                self.schedule.begin(event.node)
            case ev.NodeFinished():
                self._finish(event)
            case ev.NodesSkipped():
                self.schedule.out_of_reach.clear()
            case ev.TurnStarted() if isinstance(step := self.graph.nodes[event.node], Step):
                self.unsettled[step.session] = Settings(step.mode_id, step.config_options)
            case ev.TurnEnded() if isinstance(step := self.graph.nodes[event.node], Step):
                self.settings[step.session] |= self.unsettled.pop(step.session)
        self.record.apply(event)

    def is_spent(self, gate: str, branch: str) -> bool:
        node = self.graph.nodes[gate]
        bound = node.branches[branch].max_traversals if isinstance(node, Branching) else None
        return bound is not None and self.record.traversals[gate, branch] >= bound

    def called(self, node: str) -> str:
        return f"{self.graph.nodes[node].kind.capitalize()} {quoted(node)}"

    def source_output(self, node: str) -> str:
        source = self.graph.source(node)
        return (self.record.nodes[source].output or "") if source else ""

    def _finish(self, event: ev.NodeFinished) -> None:
        activation = self.record.open.get(event.node)
        edges = self.graph.taken(event.node, event.branch)
        if activation is None:
            self.schedule.begin(event.node)
        else:
            for index in edges:
                if (edge := self.graph.edges[index]).transmit:
                    text = activation.handoffs.get(index, self.source_output(event.node))
                    self.delivered[edge.to][edge.output_tag] = activation.words if edge.carry == "answer" else text
        self.schedule.finish(event.node, edges)
        for edge in (self.graph.edges[index] for index in self.schedule.withdrawn):
            self.delivered[edge.to].pop(edge.output_tag, None)


def fold(graph: Graph, header: ev.Header, events: Iterable[ev.Event]) -> State:
    state = State(graph, header)
    for event in events:
        state.apply(event)
    return state


def describe_nodes(graph: Graph) -> dict[str, ev.NodeInfo]:
    return {name: ev.NodeInfo(kind=node.kind, session=graph.session(name)) for name, node in graph.nodes.items()}
