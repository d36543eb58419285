"""Finds the names in a workflow and in its prompt files."""

import re
from collections import abc
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from specflow_ls.checks.names import token_keys
from specflow_ls.ide.readings import Reading, scalars_at, texts_with_names
from specflow_ls.ide.schema_fields import SchemaFields
from specflow_ls.ide.symbols import Kind, Occurrence, Symbol, file_key
from specflow_ls.ide.tracing import Tracer
from specflow_ls.ide.written import as_written, content, locator
from specflow_ls.syntax.tree import Mapping, Node, Scalar, Span, child, items_at, keys_at
from specflow_ls.workflow.calls import variable_of
from specflow_ls.workflow.expressions import Key, Term, read_expression
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.names import NODE_FIELDS, RUN_FIELDS, Name, meaning, token_meaning
from specflow_ls.workflow.tokens import INPUT, PREFIX, TOKEN, token_name
from specflow_ls.workflow.variables import variable_type

_REFERENCES: dict[str, Kind] = {"session": "session", "resolveWith": "session", "baseline": "node", "items": "node"}


def _entries(node: Node | None) -> dict[str, Node]:
    return node.values if isinstance(node, Mapping) else {}


class Finder:
    def __init__(
        self, text: str, root: Node | None, graph: Graph, fields: SchemaFields, homes: abc.Mapping[str, str]
    ) -> None:
        """`homes` has the path of the file that each call names."""
        self._homes = homes
        self._text, self._root, self._graph, self._fields = text, root, graph, fields
        self._tracer: Callable[[str | None], Tracer] = cache(lambda node: Tracer(graph, node))

    def find(self, files: abc.Mapping[str, str]) -> Iterator[Occurrence]:
        """`files` are the prompt files, by `file_key`."""
        text, root = self._text, self._root
        yield from self._ids()
        for call, home in self._homes.items():
            yield from self._of_callee(call, home)
        yield from self._fields.in_schemas(text, root)
        for name, variable in self._graph.workflow.variables.items():
            if variable.schema_:
                default = child(root, "variables", name, "defaultValue")
                yield from self._fields.in_value(text, default, variable_type(variable))
        for scalar, reading in texts_with_names(root):
            if reading.use == "expression":
                yield from self._expression(scalar, reading.node)
            elif PREFIX in scalar.text:
                for token in TOKEN.finditer(text, (written := as_written(scalar)).start, written.end):
                    yield from self._token(token, reading)
        for node in keys_at(root, "nodes") if files else ():
            for file in (file_key(one.text) for one in scalars_at(root, "nodes", node, "promptFile")):
                for token in TOKEN.finditer(files.get(file, "")):
                    yield from (one._replace(file=file) for one in self._token(token, Reading("work", node)))

    def _ids(self) -> Iterator[Occurrence]:
        root = self._root
        yield from self._keys(root, "variables", "variable")
        yield from self._keys(root, "sessions", "session")
        yield from self._keys(root, "nodes", "node")
        yield from self._keys(root, "let", "let")
        yield from self._keys(root, "outputs", "output")
        for session in (child(root, "sessions", name) for name in keys_at(root, "sessions")):
            yield from self._words([*scalars_at(session, "agentServerId"), *scalars_at(session, "fallback")], "agent")
        for name, node in _entries(child(root, "nodes")).items():
            for key, value in _entries(node).items():
                if key in _REFERENCES:
                    yield from self._words([value], _REFERENCES[key])
                elif key == "sessions":
                    yield from self._words([*_entries(value).values()], "session")
                elif key == "agent" and isinstance(value, Scalar) and PREFIX not in value.text:
                    yield from self._words([value], "agent")
                elif key == "let":
                    yield from self._keys(node, key, "let", name)
                elif key == "branches":
                    yield from self._keys(node, key, "branch", name)
                    yield from self._words(
                        [child(one, "whenSpent") for one in _entries(value).values()], "branch", name
                    )
        for edge in map(_entries, items_at(root, "edges")):
            origins, targets = scalars_at(edge.get("from")), scalars_at(edge.get("to"))
            yield from self._words([*origins, *targets], "node")
            for origin in origins if "branch" in edge else ():
                yield from self._words([edge["branch"]], "branch", origin.text)
            for target in targets if "outputTag" in edge else ():
                yield from self._words([edge["outputTag"]], "tag", target.text, defines=True)

    def _of_callee(self, name: str, home: str) -> Iterator[Occurrence]:
        call, callee = child(self._root, "nodes", name), self._graph.callee(name)
        for one in self._words([child(call, "workflow")], "workflow"):
            yield one._replace(symbol=Symbol("workflow", "", home=home), reader=name)
        for one in self._words([*keys_at(call, "sessions").values()], "session"):
            yield one._replace(symbol=one.symbol._replace(home=home))
        if callee is None:
            return
        for one in self._words([*keys_at(call, "with").values()], "variable"):
            full = variable_of(one.symbol.name, callee.workflow)
            yield one._replace(symbol=Symbol("variable", full, home=home))
            if (variable := callee.workflow.variables.get(full)) and variable.schema_:
                given = child(call, "with", one.symbol.name)
                yield from self._fields.in_value(self._text, given, variable_type(variable))

    def _keys(self, holder: Node | None, key: str, kind: Kind, owner: str = "") -> Iterator[Occurrence]:
        return self._words([*keys_at(holder, key).values()], kind, owner, defines=True)

    def _words(
        self, words: Sequence[Node | None], kind: Kind, owner: str = "", *, defines: bool = False
    ) -> Iterator[Occurrence]:
        for word in words:
            if isinstance(word, Scalar) and (span := content(self._text, word)):
                yield Occurrence(span, span, Symbol(kind, word.text, owner), defines)

    def _token(self, token: re.Match[str], reading: Reading) -> Iterator[Occurrence]:
        written, node = token_name(token), reading.node
        span, whole = Span(*token.span(token.lastindex or 0)), Span(*token.span())
        name = token_meaning(self._graph, node, written)
        if name and name.kind == "variable" and not name.path:
            yield Occurrence(span, whole, Symbol("variable", written))
        elif name and len(keys := token_keys(token)) == written.count(".") + 1:
            if name.path:
                self._tracer(node).trace_token(keys)
            for one in self._name(name, keys, node):
                is_first, is_last = len(one.keys) == 1, len(one.keys) == len(keys)
                start = span.start if one.symbol.kind == "variable" else one.span.start
                around = Span(whole.start if is_first else start, whole.end if is_last else one.span.end)
                yield one._replace(span=Span(start, one.span.end), whole=around)
        elif reading.use == "work":
            tag = Symbol("tag", written.removeprefix(PREFIX), node or "")
            yield Occurrence(Span(span.start + len(PREFIX), span.end), whole, tag)
        else:
            is_input = written == INPUT and reading.use == "judgement"
            yield Occurrence(
                span, whole, Symbol("input", written, node or "") if is_input else Symbol("variable", written)
            )

    def _name(self, name: Name, keys: Sequence[Key], node: str | None) -> Iterator[Occurrence]:
        """It has just been traced, if it has a path."""
        values = tuple(key.value for key in keys)
        root = Symbol(name.kind, name.root, (node or "") if name.kind in ("let", "item") else "")
        yield Occurrence(keys[0].span, keys[0].span, root, reader=node, keys=values[:1])
        if name.field in (RUN_FIELDS if name.kind == "run" else NODE_FIELDS):
            fact = Symbol("fact", name.field, name.root if name.kind == "node" else "")
            yield Occurrence(keys[1].span, keys[1].span, fact, reader=node, keys=values[:2])
        for place in range(len(keys) - len(name.path), len(keys)):
            if keys[place] in self._tracer(node).parts:
                yield self._part(keys[place], node)._replace(keys=values[: place + 1])

    def _part(self, key: Key, node: str | None) -> Occurrence:
        whole, part = self._tracer(node).parts[key]
        symbol = self._fields.symbol(whole, key.value) or Symbol("part", str(key.value))
        return Occurrence(key.span, key.span, symbol, reader=node, value_type=part)

    def _expression(self, scalar: Scalar, node: str | None) -> Iterator[Occurrence]:
        if not scalar.text or not isinstance(term := read_expression(scalar.text), Term):
            return
        graph, tracer, locate = self._graph, self._tracer(node), locator(self._text, scalar)
        tracer.trace(scalar.text)
        found = [self._part(key, node) for key in tracer.parts]  # those of names come again, with their keys
        for keys in (one.keys for one in term.walk() if one.keys):
            if name := meaning(graph, node, [key.value for key in keys]):
                found += self._name(name, keys, node)
        for named, text in tracer.compared:
            if (name := meaning(graph, node, [key.value for key in named.keys])) and name[::2] == ("node", "branch"):
                found.append(Occurrence(text.span, text.span, Symbol("branch", text.value, name.root)))
        for one in found:
            mark = scalar.text[one.span.start] in "'\""
            if span := locate(Span(one.span.start + mark, one.span.end - mark)):
                yield one._replace(span=span, whole=span, in_expression=True)
