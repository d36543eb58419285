"""A run's whole state: the record, and where that leaves each workflow file.

It is the fold of the journal and nothing else, so two processes that read the same events agree on it. Only `apply`
changes it. An event that does not follow from those before it raises KeyError or ValueError.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import MAIN_TREE, TOP, Address, SessionId, TreeId, holders, index_of, split
from specflow_ls.engine.containers import Container
from specflow_ls.engine.record import NodeRecord, Outcome, Record
from specflow_ls.engine.reducers import apply_event
from specflow_ls.engine.revisions.applying import follow_caller, revise
from specflow_ls.engine.scope import Item, Resolving, RunNode, RunTree, Scope, describe_nodes_of
from specflow_ls.text import quoted
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Edge, Session
from specflow_ls.workflow.names import sites
from specflow_ls.workflow.nodes import Gate, Merge, Step, named_session
from specflow_ls.workflow.settings import NO_SETTINGS, Settings
from specflow_ls.workflow.tokens import TOKEN, token_name

_MOST_TRAVERSALS = 100_000  # also of `unlimited`, since a pass that fails at once uses up no budget


class State:
    def __init__(self, graph: Graph, header: ev.Header, run_dir: str = "") -> None:
        self.record = Record(header)
        self.top = Scope(TOP, graph.with_scratch_trees(header.git or header.rehearsal), is_attempt=bool(header.attempt))
        self.run_dir = run_dir
        self.mask: Callable[[str], str] = str  # for variables, by whoever knows the secrets of the environment
        # A run of journal format 1 goes on sending as typed what was no name when it began.
        texts = (site.text for site in sites(graph) if header.reading == 1)
        self.literal_tokens = {token_name(token) for text in texts for token in TOKEN.finditer(text)}
        self.scopes = {TOP: self.top}
        self._by_stem = {"": self.top}
        self.settings: defaultdict[SessionId, Settings] = defaultdict(lambda: NO_SETTINGS)
        self.unsettled: dict[SessionId, Settings] = {}  # those of a step that has not replied
        self.own_settings: defaultdict[SessionId, Settings] = defaultdict(
            lambda: NO_SETTINGS
        )  # what its agent chose since
        self.workflows = [graph.workflow]  # each revision
        self.masked: set[str] = set()  # the names of the secrets whose masks are in the journal
        self.kept: dict[str, str] = {}  # delivered texts that are secrets, by the name in their mask

    @property
    def graph(self) -> Graph:
        """Of the file that was started, which has the run's budget and place."""
        return self.top.graph

    def node(self, address: Address) -> RunNode:
        """Also an item that has yet to begin."""
        record, (scope, name) = self.record, split(address)
        known = record.nodes.get(address)
        if scope in self.scopes:
            return RunNode(self.scopes[scope], name, address, known.stem if known else "")
        around, index = record.containers[scope], int(name)
        whole = self.node(around.node)
        if isinstance(merge := whole.model, Merge):
            resolving = Resolving(Step(kind="step", session=merge.resolve_with), around.sources[index])
            return RunNode(whole.scope, whole.id, address, resolving=resolving)
        stem = known.stem if known else record.free_stem(address)
        return RunNode(whole.scope, whole.id, address, stem, Item(index, (around.items or [])[index]))

    def variables(self, scope: Scope) -> dict[str, str]:
        """Those of a called workflow have masks for secrets."""
        if scope.call is None:
            return self.record.header.variables
        return {name: one.default_value for name, one in scope.graph.workflow.variables.items()} | scope.arguments

    def own_folder(self, scope: Scope) -> str:
        """Within the run's `run.dir`. Each item of a call has one, or the items would overwrite one another's files."""
        while scope.call and not scope.call.item:
            scope = scope.call.scope
        return scope.id.replace("/", "-")

    def run_dir_of(self, scope: Scope) -> str:
        return f"{self.run_dir}/{own}" if (own := self.own_folder(scope)) else self.run_dir

    def session(self, name: SessionId) -> Session | None:
        """As it is written. The supervisor has none."""
        scope, own = split(name)
        if scope in self.scopes:
            return self.scopes[scope].graph.workflow.sessions.get(own)
        node = self.node(Address(scope))
        home, own = node.scope.home_of(named_session(node.model))
        return home.graph.workflow.sessions.get(own)

    def tree_of(self, session: SessionId) -> TreeId:
        scope, own = split(session)
        return self.scopes[scope].tree_of(own) if scope in self.scopes else self.node(Address(scope)).tree

    def tree(self, tree: TreeId) -> RunTree | None:
        """None for the main tree, an attempt's, and one whose call or item a rewind has dropped."""
        stem, own = split(tree)
        if stem and (not own or own[0].isdigit()):
            if (name := self.record.stems.get(tree.rstrip("/"))) is None:
                return None
            node = self.node(name)
            session = node.scope.graph.workflow.sessions.get(named_session(node.model))
            setup = getattr(node.model, "setup", "") or (session.setup if session else "")
            callee = node.scope.graph.callee(node.id)
            kind: Literal["copy", "worktree"] = "copy" if node.own_place == "scratch" else "worktree"
            return RunTree(kind, node.scope.parent, [setup, callee.workflow.setup if callee else ""], quoted(name))
        if (scope := self._by_stem.get(stem)) is None or (session := scope.graph.workflow.sessions.get(own)) is None:
            return None
        is_scratch = scope.graph.place_of(own) == "scratch"
        setup = session.setup or (scope.graph.workflow.setup if scope.call else "")
        owner = f"session {quoted(scope.session(own))}"
        return RunTree("scratch" if is_scratch else "worktree", scope.parent, [setup], owner)

    def is_scratch(self, tree: TreeId) -> bool:
        return (known := self.tree(tree)) is not None and known.kind == "scratch"

    def parent_of(self, tree: TreeId) -> TreeId:
        return known.parent if (known := self.tree(tree)) else MAIN_TREE

    def is_done_with(self, session: SessionId) -> bool:
        """Whether no node can give it another turn, unless the run is edited or continued."""
        scope, own = split(session)
        if scope not in self.scopes:
            return Address(scope) not in self.record.open
        if (call := self.scopes[scope].call) is None and (self.record.header.dynamic or session == ev.SUPERVISOR):
            return False
        has_ended = call and (call.address not in self.record.open or self.record.inside(call.address).id != scope)
        return bool(has_ended) or self.scopes[scope].is_done_with(own)

    def item_around(self, name: str) -> Address | None:
        """The innermost item that a node or session is inside."""
        return next(filter(self.record.is_item, holders(name)), None)

    def open_scopes(self) -> Iterator[Scope]:
        yield self.top
        if len(self.scopes) > 1:
            calls = (self.record.nodes[name].inside for name in self.record.open)
            yield from (self.scopes[one.id] for one in calls if one and one.opened and not one.gathered)

    def unfinished(self) -> Iterator[Container]:
        """Also what has failed, and will go on after Continue. The outermost come first."""
        insides = (self.record.nodes[name].inside for name in sorted({*self.record.open, *self.record.failed}, key=len))
        return (one for one in insides if one and not (one.restarts or (one.gathered and one.gathered.is_verdict)))

    def unfinished_calls(self) -> Iterator[Scope]:
        return (self.scopes[inside.id] for inside in self.unfinished() if inside.opened)

    def ready(self) -> Iterator[Address]:
        """Of the files' nodes. `engine.items` says which item is next."""
        return (scope.address(name) for scope in self.open_scopes() for name in scope.schedule.ready)

    def is_next(self, name: Address) -> bool:
        """Whether it could begin now, as far as edges and lists have a say."""
        around = self.record.around(name)
        return index_of(name) in around.pending if around and around.items else name in self.ready()

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.NodeStarted():
                node = self.node(event.node)
                if not node.is_part and event.node not in self.record.open:  # or Continue begins a call anew
                    node.scope.position.begin(node.scope.graph, node.scope.schedule, node.id)
                    node.scope.schedule.begin(node.id)
                if event.fresh and node.session:
                    self.own_settings.pop(node.session, None)
            case ev.CallOpened():
                scope = self.scope_for(event.node)
                scope.arguments, self.scopes[scope.id], self._by_stem[scope.stem] = event.arguments, scope, scope
            case ev.Revised():
                revise(self.top, self.record, event)
                for scope in self.unfinished_calls():
                    follow_caller(scope, self.record)
                self.workflows.append(self.graph.workflow)
            case ev.NodeFinished():
                if not self.node(event.node).is_part:
                    self._finish(event)
                if (inside := self.record.nodes[event.node].inside) and inside.opened:
                    self.scopes[inside.id].close()
            case ev.ScratchDeclined():
                for scope in self.open_scopes():
                    scope.graph = scope.graph.with_scratch_trees(False)
            case ev.SecretMasked():
                self.masked.add(event.name)
            case ev.SecretKept():
                self.kept[event.name] = event.text
            case ev.NodesSkipped():
                self.node(event.nodes[0]).scope.schedule.out_of_reach.clear()
            case ev.TurnStarted(purpose="step"):
                self.unsettled[event.session] = wanted = self.settings_for(event.node)
                if event.session in self.own_settings:
                    self.own_settings[event.session] = self.own_settings[event.session].without(wanted)
            case ev.HandedOver():
                self.own_settings.pop(event.session, None)
            case ev.SettingsChanged():
                self.own_settings[event.session] |= Settings(event.mode, event.options)
            case ev.TurnEnded() if isinstance((node := self.node(event.node)).model, Step) and node.session:
                self.settings[node.session] |= self.unsettled.pop(node.session, Settings())
        apply_event(self.record, event)

    def scope_for(self, call: Address) -> Scope:
        """A new one, for the workflow that an open call names."""
        node = self.node(call)
        if (callee := node.scope.graph.callee(node.id)) is None:
            raise KeyError(call)
        return Scope(self.record.inside(call).id, callee, node)

    def is_spent(self, gate: Address, branch: str) -> bool:
        if (node := self.node(gate)).is_part:
            return False
        bound = node.scope.graph.bound(node.id, branch, self.variables(node.scope))
        return self.record.traversals[gate, branch] >= (_MOST_TRAVERSALS if bound is None else bound)

    def settings_for(self, name: Address) -> Settings:
        """Of a step's or a gate's turn. The model that the person chose wins over the workflow's."""
        node = self.node(name)
        mode = node.model.mode_id if isinstance(node.model, Step) else ""
        written = Settings(mode, node.model.config_options if isinstance(node.model, Step | Gate) else {})
        model = self.record.model_for(node.session) if node.session else None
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
        node, activation = self.node(event.node), self.record.open.get(event.node)
        scope, name = node.scope, node.id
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
    return describe_nodes_of(Scope(TOP, graph))


def header_without_run(graph: Graph, values: Mapping[str, str]) -> ev.Header:
    """For a state that no runner has, as in a workflow test."""
    workflow = graph.workflow
    return ev.Header(
        id="test",
        workflow_id="",
        name="",
        path="",
        created_at=0,
        rehearsal=False,
        permissions="deny",
        variables={name: values.get(name, one.default_value) for name, one in workflow.variables.items()},
        sessions={name: session.agent_server_id for name, session in workflow.sessions.items()},
        nodes=describe_nodes(graph),
        outputs=[*workflow.outputs],
    )
