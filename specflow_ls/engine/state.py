"""A run's whole state: the record, and where that leaves each workflow file.

It is the fold of the journal and nothing else, so two processes that read the same events agree on it. Only `apply`
changes it. An event that does not follow from those before it raises KeyError or ValueError.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import ATTEMPT_TREE, MAIN_TREE, TOP, Address, SessionId, TreeId, split
from specflow_ls.engine.record import NodeRecord, Outcome, Record
from specflow_ls.engine.reducers import apply_event
from specflow_ls.engine.revisions.applying import revise
from specflow_ls.engine.scope import RunNode, Scope
from specflow_ls.text import quoted
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Edge, Session
from specflow_ls.workflow.names import sites
from specflow_ls.workflow.nodes import Gate, Step
from specflow_ls.workflow.settings import Settings
from specflow_ls.workflow.tokens import TOKEN, token_name

_MOST_TRAVERSALS = 100_000  # also of `unlimited`, since a pass that fails at once uses up no budget


class State:
    def __init__(self, graph: Graph, header: ev.Header, run_dir: str = "") -> None:
        self.record = Record(header)
        tree = ATTEMPT_TREE if header.attempt else MAIN_TREE
        self.top = Scope(TOP, graph.with_scratch_trees(header.git or header.rehearsal), tree)
        self.run_dir = run_dir
        self.mask: Callable[[str], str] = str  # for variables, by whoever knows the secrets of the environment
        # A run of journal format 1 goes on sending as typed what was no name when it began.
        texts = (site.text for site in sites(graph) if header.reading == 1)
        self.literal_tokens = {token_name(token) for text in texts for token in TOKEN.finditer(text)}
        self.scopes = {TOP: self.top}
        self.settings: defaultdict[SessionId, Settings] = defaultdict(Settings)
        self.unsettled: dict[SessionId, Settings] = {}  # those of a step that has not replied
        self.own_settings: defaultdict[SessionId, Settings] = defaultdict(Settings)  # what its agent chose since
        self.workflows = [graph.workflow]  # each revision
        self.masked: set[str] = set()  # the names of the secrets whose masks are in the journal
        self.kept: dict[str, str] = {}  # delivered texts that are secrets, by the name in their mask

    @property
    def graph(self) -> Graph:
        """Of the file that was started, which has the run's budget and place."""
        return self.top.graph

    def node(self, address: Address) -> RunNode:
        scope, name = split(address)
        return RunNode(self.scopes[scope], name)

    def session(self, name: SessionId | TreeId) -> Session | None:
        """As it is written. The supervisor and the main tree have none."""
        scope, own = split(name)
        return self.scopes[scope].graph.workflow.sessions.get(own)

    def tree_of(self, session: SessionId) -> TreeId:
        scope, own = split(session)
        return self.scopes[scope].tree_of(own)

    def is_scratch(self, tree: TreeId) -> bool:
        scope, own = split(tree)
        return self.scopes[scope].graph.place_of(own) == "scratch"

    def ready(self) -> Iterator[Address]:
        return (scope.address(name) for scope in self.scopes.values() for name in scope.schedule.ready)

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.NodeStarted():
                scope, name = node = self.node(event.node)
                scope.position.begin(scope.graph, scope.schedule, name)
                scope.schedule.begin(name)
                if event.fresh and node.session:
                    self.own_settings.pop(node.session, None)
            case ev.Revised():
                revise(self.top, self.record, event)
                self.workflows.append(self.graph.workflow)
            case ev.NodeFinished():
                self._finish(event)
            case ev.ScratchDeclined():
                self.top.graph = self.graph.with_scratch_trees(False)
            case ev.SecretMasked():
                self.masked.add(event.name)
            case ev.SecretKept():
                self.kept[event.name] = event.text
            case ev.NodesSkipped():
                self.node(event.nodes[0]).scope.schedule.out_of_reach.clear()
            case ev.TurnStarted(purpose="step"):
                self.unsettled[event.session] = wanted = self.settings_for(event.node)
                self.own_settings[event.session] = self.own_settings[event.session].without(wanted)
            case ev.HandedOver():
                self.own_settings.pop(event.session, None)
            case ev.SettingsChanged():
                self.own_settings[event.session] |= Settings(event.mode, event.options)
            case ev.TurnEnded() if isinstance((node := self.node(event.node)).model, Step) and node.session:
                self.settings[node.session] |= self.unsettled.pop(node.session, Settings())
        apply_event(self.record, event)

    def is_spent(self, gate: Address, branch: str) -> bool:
        scope, name = self.node(gate)
        bound = scope.graph.bound(name, branch, self.record.header.variables)
        return self.record.traversals[gate, branch] >= (_MOST_TRAVERSALS if bound is None else bound)

    def settings_for(self, name: Address) -> Settings:
        """Of a step's or a gate's turn. The model that the person chose wins over the workflow's."""
        node = self.node(name)
        mode = node.model.mode_id if isinstance(node.model, Step) else ""
        written = Settings(mode, node.model.config_options if isinstance(node.model, Step | Gate) else {})
        model = self.record.header.model_for(node.session) if node.session else None
        return written | Settings(options={"model": model} if model else {})

    def outcome(self, name: Address, branch: str | None) -> Outcome:
        node = self.node(name)
        return self.record.outcome(name, branch, node.source if isinstance(node.model, Gate) else None)

    def called(self, node: Address) -> str:
        return f"{self.node(node).model.kind.capitalize()} {quoted(node)}"

    def source_output(self, node: Address) -> str:
        """A gate that follows an error edge judges that error."""
        record = self.record.nodes[source] if (source := self.node(node).source) else NodeRecord()
        return (record.error if record.status == "error" else record.output) or ""

    def _finish(self, event: ev.NodeFinished) -> None:
        (scope, name), activation = self.node(event.node), self.record.open.get(event.node)
        if activation is None:
            scope.schedule.begin(name)

        def text_for(index: int, edge: Edge) -> str:
            assert activation, "a start transmits nothing"
            output = self.source_output(event.node) if activation.caught is None else activation.caught
            return activation.words if edge.carry == "answer" else activation.handoffs.get(index, output)

        declined = [index for index, condition in (event.conditions or {}).items() if not condition.holds]
        scope.finish(name, event.branch, declined, text_for)


def fold(graph: Graph, header: ev.Header, events: Iterable[ev.Event]) -> State:
    state = State(graph, header)
    for event in events:
        state.apply(event)
    return state


def describe_nodes(graph: Graph) -> dict[Address, ev.NodeInfo]:
    top = Scope(TOP, graph, MAIN_TREE)
    return {
        top.address(name): ev.NodeInfo(kind=node.kind, session=RunNode(top, name).session)
        for name, node in graph.nodes.items()
    }
