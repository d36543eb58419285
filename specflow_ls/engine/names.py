"""What each name stands for at one node of a run. Every token and every expression gets its values from here."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, Literal

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.evaluation import Absent, EvaluationError, evaluate, part_of
from specflow_ls.engine.record import Outcome
from specflow_ls.engine.scope import Scope
from specflow_ls.engine.secrets import shown_variables, with_kept_secrets
from specflow_ls.engine.state import State
from specflow_ls.text import quoted
from specflow_ls.workflow.calls import variable_of
from specflow_ls.workflow.names import NODE_FIELDS, Name, meaning, token_meaning
from specflow_ls.workflow.nodes import Call, Command, is_for_each, output_schema_of
from specflow_ls.workflow.secrets import MASK, shown_values
from specflow_ls.workflow.tokens import INPUT, PREFIX, TOKEN, delivered_tokens, fill, token_name
from specflow_ls.workflow.value_types import as_text
from specflow_ls.workflow.variables import variable_value

# A step's prompt gets each delivered text in its tags. A judge, which is a gate or a handoff, gets the output before
# it. A program gets bare texts, and it alone gets secrets: what is shown of it has masks.
Reader = Literal["step", "judge", "program", "shown"]


class Names:
    def __init__(self, state: State, node: Address | Scope, own: Outcome | None = None) -> None:
        """With a scope they are those of its outputs. `own` is the result of a node that has yet to finish."""
        self._state = state
        self._at = None if isinstance(node, Scope) else state.node(node)
        self._scope = node if isinstance(node, Scope) else state.node(node).scope
        self._address = self._at.address if self._at else None
        self._id = self._at.id if self._at else None
        self._own = own
        activation = state.record.open.get(self._address) if self._address else None
        self.lets: dict[str, Any] = dict(activation.lets or {}) if activation else {}
        item = self._at.item if self._at else None
        self.item: dict[str, Any] = {"item": item.value, "index": item.place} if item else {}

    def evaluate(self, expression: str, *, is_condition: bool = False) -> tuple[Any, str]:
        return evaluate(expression, self.look_up, is_condition=is_condition)

    def look_up(self, keys: list[str | int]) -> Any:
        name = meaning(self._scope.graph, self._id, keys)
        return self._bare(name) if name else Absent(f"there is no name {quoted(str(keys[0]))}")

    def _bare(self, name: Name) -> Any:
        """What a command has printed loses its last line ends, as with `$(…)`."""
        is_printed = name[::2] == ("node", "output") and not name.path and self._is_command(name.root)
        return value.rstrip("\r\n") if isinstance(value := self.value(name), str) and is_printed else value

    def value(self, name: Name) -> Any:
        called = ".".join(filter(None, [name.root.removeprefix(PREFIX), name.field]))
        value = self._whole(name, called)
        for key in name.path:
            value, called = part_of(value, key, called), f"{called}.{key}"
        return value

    def tokens(self, reader: Reader, texts: Iterable[str], *, as_arguments: bool = False) -> dict[str, str]:
        """The text for each token of `texts`. An absent value is empty, but in arguments it raises EvaluationError."""
        values, texts = self._delivered(reader, as_arguments), [*texts]
        for token, name in self._named(texts):
            if isinstance(value := self._bare(name) if as_arguments else self.value(name), Absent) and as_arguments:
                raise EvaluationError(f"<{token}> has no value: {value.why}.")
            values[token] = "" if isinstance(value, Absent) else as_text(value)
        used = {token_name(token) for text in texts for token in TOKEN.finditer(text)}
        for token in used & self._given.keys():
            values[token] = self._variable_text(token, self._real(token) if reader == "program" else self._shown(token))
        if reader == "program" and self._at and isinstance(command := self._at.model, Command):
            return with_kept_secrets(self._state, command, values, typed=() if self._scope.call else self._given)
        return values

    def written(self, value: object, reader: Reader = "shown") -> Any:
        """A value of `with` or a `forEach` list. A text that is exactly one token keeps its value's type."""
        if isinstance(value, dict):
            return {key: self.written(part, reader) for key, part in value.items()}
        if not isinstance(value, str):
            return [self.written(part, reader) for part in value] if isinstance(value, list) else value
        values, only = self.tokens(reader, [value], as_arguments=True), TOKEN.fullmatch(value.strip())
        name = token_meaning(self._scope.graph, self._id, token_name(only)) if only else None
        if name and name.kind == "variable" and not name.path:
            return variable_value(self._scope.graph.workflow.variables[name.root], values[name.root])
        return self._bare(name) if name else fill(value, values)

    def listed(self, texts: list[str]) -> list[str]:
        """A text that is exactly one token of a list gives that list's items."""
        values = (value if isinstance(value, list) else [value] for value in self.written(texts))
        return [as_text(item) for value in values for item in value]

    def arguments(self, reader: Reader = "shown") -> dict[str, str]:
        """Of a call, as the texts of the called workflow's variables."""
        call = self._at and self._at.model
        assert isinstance(call, Call) and call.callee
        values = {variable_of(key, call.callee): self.written(value, reader) for key, value in call.with_.items()}
        return {name: "" if value is None else as_text(value) for name, value in values.items()}

    def output_of(self, node: str, text: str) -> Any:
        """Of one activation or item of a node in this scope."""
        source = self._scope.graph.nodes[node]
        is_json = isinstance(source, Call) or output_schema_of(source) is not None
        return _parsed(text) if is_json else text

    def absent(self, texts: Iterable[str]) -> list[str]:
        """A sentence for each name in `texts` that has no value."""
        values = ((token, self.value(name)) for token, name in self._named(texts))
        return [f"<{token}> is empty, since {value.why}." for token, value in values if isinstance(value, Absent)]

    def typed(self, text: str) -> Any:
        """A text that is exactly one token keeps its value's type. With any absent value it is null."""
        if self.absent([text]):
            return None
        only = TOKEN.fullmatch(text.strip())
        name = token_meaning(self._scope.graph, self._id, token_name(only)) if only else None
        return self.value(name) if name else fill(text, self.tokens("shown", [text]))

    @cached_property
    def _given(self) -> dict[str, str]:
        return self._state.variables(self._scope)

    @cached_property
    def _hidden(self) -> dict[str, str]:
        scope = self._scope
        return shown_values(scope.graph.workflow, self._given) if scope.call else shown_variables(self._state)

    def _shown(self, variable: str) -> str:
        return self._state.mask(self._hidden.get(variable, ""))

    def _real(self, variable: str) -> str:
        """A call's arguments are stored with masks, so a secret is fetched from where its caller had it."""
        text, call = self._given[variable], self._scope.call
        if call and variable in self._scope.arguments and MASK.search(text):
            return Names(self._state, call.address).arguments("program").get(variable, text)
        return text

    def _variable_text(self, token: str, text: str) -> str:
        declared = self._scope.graph.workflow.variables.get(token)
        return as_text(variable_value(declared, text)) if declared and text.strip() else text

    def _named(self, texts: Iterable[str]) -> Iterator[tuple[str, Name]]:
        for token in dict.fromkeys(token_name(token) for text in texts for token in TOKEN.finditer(text)):
            if (self._scope.call or token not in self._state.literal_tokens) and (
                name := token_meaning(self._scope.graph, self._id, token)
            ):
                yield token, name

    def _delivered(self, reader: Reader, as_arguments: bool) -> dict[str, str]:
        if self._address is None or self._id is None:
            return {}
        if reader == "judge":
            return {INPUT: self._state.source_output(self._address)}
        graph, texts = self._scope.graph, self._scope.delivered.get(self._id, {})
        values, trims = {INPUT: ""}, as_arguments and self._state.record.header.reading > 1
        for token, index in delivered_tokens(graph, self._id).items():
            edge, values[token] = graph.edges[index], ""
            if trims and edge.output_tag in texts and edge.carry == "output" and self._is_command(edge.from_):
                texts = texts | {edge.output_tag: texts[edge.output_tag].rstrip("\r\n")}
        return values | {
            PREFIX + tag: f"<{tag}>{text}</{tag}>" if reader == "step" else text for tag, text in texts.items()
        }

    def _is_command(self, node: str) -> bool:
        return isinstance(self._scope.graph.nodes.get(self._scope.graph.source(node) or ""), Command)

    def _whole(self, name: Name, called: str) -> Any:
        unknown = Absent(f"there is no name {quoted(called)}")
        match name.kind:
            case "variable":
                return variable_value(self._scope.graph.workflow.variables[name.root], self._shown(name.root))
            case "item":
                return self.item.get(name.root, Absent(f"there is no {name.root} outside an item"))
            case "let":
                return self.lets.get(name.root, Absent(f"{name.root} has not been computed"))
            case "run":
                return {"id": self._state.record.header.id, "dir": self._state.run_dir_of(self._scope)}.get(
                    name.field, unknown
                )
            case "node":
                return self._of_node(name.root, name.field) if name.field in NODE_FIELDS else unknown

    def _of_node(self, node: str, field: str) -> Any:
        record, schedule = self._state.record.nodes[self._scope.address(node)], self._scope.schedule
        last = self._own if self._own and node == self._id else record.outcome
        if node in schedule.skipped or record.status == "skipped":
            last = Outcome("skipped", last.output)
        if field != "output":
            counts = {"activations": record.activations, "streak": schedule.streaks.get(node, 0)}
            return (counts | last._asdict() | {"exitCode": last.exit_code})[field]
        if last.output is None:
            why = {"skipped": "was skipped", "error": "has failed", "pending": "has not run"}
            return Absent(f"{quoted(node)} {why.get(last.status, 'has no output')}")
        source = self._scope.graph.source(node) or ""
        if is_for_each(self._scope.graph.nodes.get(source)):
            return _parsed(last.output)
        return self.output_of(source, last.output) if source else last.output


@lru_cache(maxsize=32)  # each of many items may read one long list. No value is ever changed
def _parsed(text: str) -> Any:
    with suppress(ValueError):  # a command that takes `fail` may have printed anything
        return json.loads(text)
    return text
