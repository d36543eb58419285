"""What a debugger shows of a run: the values at one node, and expressions about them. Secrets are masked."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from specflow_ls.engine import events as ev
from specflow_ls.engine import prompts
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.evaluation import Absent, EvaluationError
from specflow_ls.engine.invocation import invocation, wait_seconds
from specflow_ls.engine.names import Names
from specflow_ls.engine.nodes import computed_lets
from specflow_ls.engine.nodes.common import started
from specflow_ls.engine.nodes.items import listed_items
from specflow_ls.engine.nodes.step import agent_of_item
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.runner.history import as_sent, history_for
from specflow_ls.runs.secrets import secrets_of_run
from specflow_ls.runs.store.snapshot import read_state
from specflow_ls.workflow.agent_file import HeadlessAgent
from specflow_ls.workflow.names import NODE_FIELDS, RUN_FIELDS, Name, meaning
from specflow_ls.workflow.nodes import Call, Command, End, Gate, Start, Step, Wait
from specflow_ls.workflow.tokens import PREFIX, TOKEN, fill, token_name
from specflow_ls.workspace.agent_files import read_agents

Values = dict[str, Any]


class Inspection:
    """Of the run as it stands. Its state is a copy, in which the node that is looked at may have been opened."""

    def __init__(self, run: Run) -> None:
        self._folder = run.folder
        self.state = read_state(run.folder)
        if run.abandoned:  # as the next runner will, so that a turn that was cut off is asked for as such
            self.state.apply(ev.Interrupted())
        self._secrets = secrets_of_run(run.folder.workspace, self.state)
        self.state.mask = self._secrets.mask

    def own(self, name: Address) -> Values:
        """What the node is about to do, with what only it can name."""
        names, values = self._names(name), Values()
        for key, compute in self._work(name, names):
            try:
                values[key] = compute()
            except EvaluationError as error:
                values[key] = Absent(str(error))
        if (known := self.state.record.nodes.get(name)) and known.error:
            values = {"error": known.error, **values}
        return self._masked({key: one for key, one in values.items() if one} | names.item | names.lets)

    def variables(self, name: Address | None) -> Values:
        declared = (self.state.node(name).scope if name else self.state.top).graph.workflow.variables
        names = self._names(name)
        values = {one.removeprefix(PREFIX): names.value(Name("variable", one, "", ())) for one in declared}
        return self._masked(values | {"run": {key: names.value(Name("run", "run", key, ())) for key in RUN_FIELDS}})

    def nodes(self, name: Address | None) -> Values:
        """Of the file that the node is in, by their names in an expression."""
        graph, names = (self.state.node(name).scope if name else self.state.top).graph, self._names(name)
        working = (key for key, node in graph.nodes.items() if not isinstance(node, Start | End))
        return self._masked({key.replace("-", "_"): _fields(names, key) for key in working})

    def evaluate(self, name: Address | None, expression: str) -> Any:
        """Also takes a token, a node's bare name, and what `own` shows, such as `prompt`."""
        text, names = expression.strip(), self._names(name)
        at = self.state.node(name) if name else None
        scope = at.scope if at else self.state.top
        if token := TOKEN.fullmatch(text):
            if at and (tag := token_name(token).removeprefix(PREFIX)) in at.delivered:
                return self._secrets.mask(at.delivered[tag])
            text = token_name(token).removeprefix(PREFIX).replace("-", "_")
        meant = meaning(scope.graph, at.id if at else None, [text])
        if meant and meant.kind in ("node", "run"):
            return self._masked(_fields(names, meant.root)) if meant.kind == "node" else self.variables(name)["run"]
        if name and not meant and text.isidentifier() and text in (own := self.own(name)):
            return own[text]
        try:
            return self._secrets.mask_all(names.evaluate(text)[0])
        except EvaluationError as error:
            raise Refusal(self._secrets.mask(str(error)), "invalid-input") from error

    def _names(self, name: Address | None) -> Names:
        state, record = self.state, self.state.record
        if name is None:
            return Names(state, state.top)
        if name in record.failed:
            record.open.setdefault(name, record.failed[name])
        elif state.is_next(name) and name not in record.open and not isinstance(state.node(name).model, Start | End):
            state.apply(started(state, name))
        with suppress(EvaluationError):
            if name in record.open and (lets := computed_lets(state, name)):
                state.apply(lets)
        return Names(state, name)

    def _work(self, name: Address, names: Names) -> Iterator[tuple[str, Callable[[], Any]]]:
        state, at = self.state, self.state.node(name)
        if name not in state.record.open and not isinstance(at.model, End):
            return
        match node := at.model:
            case Step() | Call() | Command() if at.has_items:
                yield "items", lambda: state.record.inside(name).items or listed_items(state, name, node)
            case Step():
                cut_off = state.record.open[name].cut_off
                yield from self._turn(name, lambda: prompts.step(state, name, node, cut_off))
                yield "files", lambda: [*node.paths, *(image.path for image in node.images)]
            case Gate() if node.decider == "agent":
                yield from self._turn(name, lambda: prompts.gate(state, name, node))
            case Gate():
                yield "input", lambda: state.source_output(name)
                yield "when", lambda: {key: one.when for key, one in node.branches.items() if one.when}
            case Command():
                yield "command", lambda: invocation(state, name, node, is_shown=True).run
                yield "stdin", lambda: invocation(state, name, node, is_shown=True).stdin
                yield "env", lambda: invocation(state, name, node, is_shown=True).env
            case Call():
                yield "workflow", lambda: node.workflow
                yield "with", lambda: {key: names.written(value) for key, value in node.with_.items()}
            case Wait():
                yield "seconds", lambda: wait_seconds(state, name, node)
            case End():
                yield "message", lambda: fill(node.message, names.tokens("shown", [node.message]))

    def _turn(self, name: Address, prompt: Callable[[], str]) -> Iterator[tuple[str, Callable[[], Any]]]:
        if (session := self.state.node(name).session) is None:
            return
        known = self.state.record.sessions[session]
        agent, model = self._agent_and_model(name, known.agent)
        is_headless = isinstance(read_agents(self._folder.workspace).entries.get(agent), HeadlessAgent)
        history = history_for(self._folder, session, known, is_headless=is_headless)
        yield "prompt", lambda: as_sent(prompt(), history, self._secrets)
        yield "session", lambda: session
        yield "agent", lambda: agent
        yield "model", lambda: model

    def _agent_and_model(self, name: Address, usual: str) -> tuple[str, Any]:
        """An item's own are read only as it begins to work."""
        at, chosen = self.state.node(name), None
        with suppress(EvaluationError):
            chosen = agent_of_item(self.state, name, at.model) if at.item and isinstance(at.model, Step) else None
        if chosen:
            self.state.apply(chosen)
        return chosen.agent if chosen else usual, self.state.settings_for(name).options.get("model")

    def _masked(self, values: Values) -> Values:
        return {key: one if isinstance(one, Absent) else self._secrets.mask_all(one) for key, one in values.items()}


def _fields(names: Names, node: str) -> Values:
    """The status comes first, and what has no value is left out."""
    values = {field: names.value(Name("node", node, field, ())) for field in ("status", *NODE_FIELDS)}
    return {field: one for field, one in values.items() if one is not None and not isinstance(one, Absent)}
