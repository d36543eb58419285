"""Completion in `when` and `let`. Half an expression cannot be parsed, so it goes by the words before the cursor."""

import json
import re
from collections.abc import Iterator

from specflow_ls.ide.cursor import MARKER, Place
from specflow_ls.ide.offers import Offer, fields_of, parts_of, roots
from specflow_ls.ide.readings import Reading
from specflow_ls.ide.suggestion import Completion
from specflow_ls.ide.tracing import Tracer
from specflow_ls.ide.vocabulary import ABOUT_FILTERS, ABOUT_TESTS, signature
from specflow_ls.syntax.tree import Span
from specflow_ls.workflow.expressions import FILTERS, TESTS
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.value_types import ANY, ValueType

_LOOK_BACK = 300
_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_NAME = rf"(?<![\w.])[A-Za-z_]\w*(?:\.\w+|\[(?:-?\d+|{_TEXT})\])*"
_PIPE = rf"{_NAME}(?:\s*\|\s*\w+(?:\([^()]*\))?)*"
_VALUE = rf"(?:{_PIPE}|\({_PIPE}\)(?:\.\w+)*)"
_OPEN_TEXT = re.compile(rf"""(?s)((?:{_TEXT}|[^'"])*)(['"])(.*)""")
_COMPARED = re.compile(rf"({_VALUE})(?:\s*[=!]=|\s+(?:not\s+)?in\s*[\[(](?:[^][()]*,)?)\s*$")
_PICKING = rf"({_VALUE})\s*\|\s*(?:(?:select|reject)attr\(|(?:map|sum|sort|join)\((?:[^()]*,\s*)?attribute\s*=)\s*"
_ATTRIBUTE = re.compile(rf"{_PICKING}$")
_ATTRIBUTE_TEST = re.compile(rf"""{_PICKING}['"](\w+)['"]\s*,\s*(['"]\S+['"]\s*,\s*\[?(?:[^][()]*,)?\s*)?$""")
_SUBSCRIPT, _DOT = re.compile(rf"({_VALUE})\[\s*$"), re.compile(rf"({_NAME}|\({_PIPE}\)(?:\.\w+)*)\.$")
_AFTER_A_VALUE = re.compile(r"""(?:[])'"]|\b(?!(?:and|or|not|in|if|else)\b)\w+)\s+$""")
_HARMLESS = re.compile(r"[\w ./@+-]*")  # to YAML, in any style
_OPERATORS = ("and", "or", "==", "!=", "in", "not in", "is", "is not")


def complete_expression(text: str, offset: int, place: Place, graph: Graph, reading: Reading) -> Iterator[Completion]:
    head, _, tail = place.scalar.text.partition(MARKER)
    before, tracer = head + text[place.word.start : offset], Tracer(graph, reading.node)
    quote = _OPEN_TEXT.fullmatch(before) if re.search("['\"]", re.sub(_TEXT, "", before)) else None
    begun = quote[3] if quote else re.split(r"\W", before)[-1]
    before = (quote[1] if quote else before[: len(before) - len(begun)])[-_LOOK_BACK:]
    rest = re.split(r"[^\w-]" if quote else r"\W", text[offset : place.word.end])[0]
    span = Span(offset - len(begun), offset + len(rest))
    style = "" if place.scalar.plain else "".join(re.findall("['\"|>]", text[place.scalar.start : offset])[:1])
    mark = '"' if style == "'" else "'"

    def literal(value: object, detail: str = "", about: str = "") -> Iterator[Completion]:
        if not isinstance(value, str):
            yield from () if quote else [Completion(written := json.dumps(value), "value", span, written, detail)]
        elif _HARMLESS.fullmatch(value) and not quote:
            yield Completion(mark + value + mark, "value", span, mark + value + mark, detail, about)
        elif _HARMLESS.fullmatch(value) and quote and text.endswith(begun, 0, offset):
            escaped = {"''": "''", '""': '\\"'}.get(style + quote[2], quote[2])
            yield Completion(value, "value", span, value + escaped * (not tail.startswith(quote[2])), detail, about)

    def values(of: ValueType) -> Iterator[Completion]:
        known = of.enum or ([True, False] if "boolean" in of.kinds else [])
        return (one for value in known for one in literal(value, about=of.description))

    def keys(of: ValueType) -> Iterator[Completion]:
        return (one for name, part in of.fields.items() for one in literal(name, str(part), part.description))

    if found := _ATTRIBUTE_TEST.search(before):
        tests = (one for name in TESTS for one in literal(name, about=ABOUT_TESTS[name]))
        yield from values(tracer.trace(found[1]).item.part(found[2]) or ANY) if found[3] else tests
    elif found := _ATTRIBUTE.search(before):
        yield from keys(tracer.trace(found[1]).item)
    elif (found := _COMPARED.search(before)) and (known := [*values(tracer.trace(found[1]))]):
        yield from known
        yield from _names(graph, reading, span) if begun and not quote else ()
    elif quote:
        yield from keys(tracer.trace(found[1])) if (found := _SUBSCRIPT.search(before)) else ()
    elif before.endswith("."):
        for part in _parts(graph, reading, tracer, found[1]) if (found := _DOT.search(before)) else ():
            if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*|[0-9]+", part.name):
                yield Completion(part.name, "field", span, part.name, part.detail, part.about)
            elif _HARMLESS.fullmatch(part.name):  # which takes the dot's place
                at, written = span._replace(start=span.start - 1), f"[{mark}{part.name}{mark}]"
                yield Completion(part.name, "field", at, written, part.detail, part.about, matches=f".{part.name}")
    elif re.search(r"\|\s*$", before):
        yield from (
            Completion(name, "filter", span, name, signature(name), ABOUT_FILTERS[name]) for name in sorted(FILTERS)
        )
    elif re.search(r"\bis\s+(not\s+)?$", before):
        yield from (Completion(name, "filter", span, name, "test", ABOUT_TESTS[name]) for name in TESTS)
    elif _AFTER_A_VALUE.search(before):
        yield from (Completion(word, "keyword", span, word) for word in _OPERATORS)
    elif not begun[:1].isdigit():
        yield from _names(graph, reading, span)
        yield from (Completion(word, "keyword", span, word) for word in ("not", "true", "false", "null"))


def _names(graph: Graph, reading: Reading, span: Span) -> Iterator[Completion]:
    for _, root in roots(graph, reading):
        yield Completion(name := root.name.replace("-", "_"), "name", span, name, root.detail, root.about)


def _parts(graph: Graph, reading: Reading, tracer: Tracer, subject: str) -> Iterator[Offer]:
    return parts_of(graph, reading, [subject]) if subject.isidentifier() else fields_of(tracer.trace(subject))
