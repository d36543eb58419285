"""Reads an expression. The syntax is Jinja's, and so is the parser, which only a file with an expression imports.

Only what is listed here becomes a `Term`, so an expression can call nothing and reach nothing but its names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from typing import Any, NamedTuple

from specflow_ls.syntax.tree import Span
from specflow_ls.text import closest, quoted, suggestion

LONGEST, _DEEPEST = 4_000, 40

# Each filter's parameters. One without "?" is required, and "*" takes a test or filter with its arguments.
FILTERS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("abs", "count", "first", "float", "from_json", "int", "last", "length", "list"), ()),
    **dict.fromkeys(("lower", "max", "min", "reverse", "string", "tojson", "trim", "unique", "upper"), ()),
    "default": ("default_value", "boolean?"),
    "join": ("d?", "attribute?"),
    "map": ("attribute?", "*"),
    "reject": ("*",),
    "rejectattr": ("attribute", "*"),
    "replace": ("old", "new"),
    "round": ("precision?",),
    "select": ("*",),
    "selectattr": ("attribute", "*"),
    "slice": ("slices",),
    "sort": ("reverse?", "case_sensitive?", "attribute?"),
    "split": ("sep?",),
    "sum": ("attribute?",),
}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "in": "in"}
# How many arguments each test takes.
TESTS = {
    **dict.fromkeys(("defined", "undefined", "none", "true", "false", "even", "odd"), 0),
    **dict.fromkeys(("boolean", "integer", "number", "string", "mapping", "sequence"), 0),
    **dict.fromkeys((*COMPARISONS, "startingwith", "endingwith"), 1),
}
_ALIASES = {"d": "default", "null": "none", "equalto": "eq", "lteq": "le", "gteq": "ge"}
_ALIASES |= {"lessthan": "lt", "greaterthan": "gt"} | {sign: name for name, sign in COMPARISONS.items()}
_OPERATORS = ("and", "or", "+", "-", "*", "/", "//", "%")

_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_FOREIGN = re.compile(_TEXT + r"|(<specflow_[\w.-]+>|\$?\{\{|\}\}\s*\Z|&&|\|\||[=!]==|!(?!=)|(?<![=!<>])=(?!=))")
_MEANT = {"&&": "and", "||": "or", "!": "not", "===": "==", "!==": "!=", "=": "=="}


class Key(NamedTuple):
    """One part of a name, such as `output` or the 0 of a list."""

    value: str | int
    span: Span


@dataclass(frozen=True, slots=True)
class Term:
    """`op` is const, name, get, list, dict, not, if, ~, filter, test, or one of the operators."""

    op: str
    span: Span  # of the word or sign that makes it, in the expression
    args: tuple["Term | None", ...] = ()  # a filter has None for a parameter that is left out
    value: Any = None  # a constant, or the name of a filter or test
    keys: tuple[Key, ...] = ()  # of a name
    inner: "Term | None" = None  # the test or filter that `select` and its kin apply to each item

    def walk(self) -> Iterator["Term"]:
        yield self
        for part in filter(None, (*self.args, self.inner)):
            yield from part.walk()


@dataclass(frozen=True)
class Unreadable(Exception):
    message: str
    span: Span
    edits: tuple[tuple[Span, str], ...] = ()  # that would fix it


@lru_cache(maxsize=8192)  # an editor reads every expression at every keystroke
def read_expression(text: str) -> Term | Unreadable:
    from jinja2 import TemplateSyntaxError

    whole = Span(0, len(text))
    if len(text) > LONGEST:
        return Unreadable(f"It passes the limit of {LONGEST:,} characters.", whole)
    try:
        return _Reader(text).term()
    except Unreadable as fault:
        return fault
    except RecursionError:
        return Unreadable("It nests too deeply.", whole)
    except (TemplateSyntaxError, ValueError) as error:
        said = str(getattr(error, "message", error)).replace("end of template", "end").replace("'end'", "end")
        said = re.sub(r" at \d+$", "", said).rstrip(".")
        return _foreign_syntax(text) or Unreadable(f"{said[:1].upper()}{said[1:]}.", whole)


def outside_texts(pattern: str, text: str) -> Iterator[re.Match[str]]:
    """The matches of `pattern` that lie in no quoted text."""
    return (found for found in re.finditer(f"{_TEXT}|({pattern})", text) if found[1])


def _foreign_syntax(text: str) -> Unreadable | None:
    """What people bring from other languages."""
    edits = []
    for found in (found for found in _FOREIGN.finditer(text) if found[1]):
        mark, before, after = found[1], text[: found.start()], text[found.end() :]
        if mark == "=" and re.search(r"[(,]\s*\w+\s*$", before):
            continue  # a filter's named argument
        word = _MEANT.get(mark) or (mark[len("<specflow_") : -1].replace("-", "_") if mark[0] == "<" else "")
        if mark in ("&&", "||", "!"):
            word = " " * (before[-1:] not in ("", " ", "(")) + word + " " * (after[:1] != " ")
        edits.append((Span(*found.span()), word))
    if not edits:
        return None
    written, word = text[slice(*edits[0][0])], edits[0][1].strip()
    advice = f"Write {quoted(word)} in place of {quoted(written)}." if word else "Write it without the braces."
    return Unreadable(advice, edits[0][0], tuple(edits))


@cache
def _jinja() -> Any:
    from jinja2 import Environment

    return Environment()


class _Reader:
    """Jinja's nodes keep only a line number, so each token is given its place in the list of tokens as its line."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._spans: list[Span] = []

    def term(self) -> Term:
        from jinja2.lexer import TokenStream
        from jinja2.parser import Parser

        parser = Parser(_jinja(), "")
        parser.stream = TokenStream(_jinja().lexer.wrap(self._tokens()), None, None)
        node = parser.parse_expression()
        if not parser.stream.eos:
            span = self._spans[parser.stream.current.lineno]
            unexpected = Unreadable(f"{quoted(self._text[slice(*span)])} is not expected here.", span)
            raise _foreign_syntax(self._text) or unexpected
        term = self._term(node, 0)
        if next(islice(term.walk(), LONGEST, None), None):  # the middle of `a < b < c` counts twice
            raise Unreadable("It nests too deeply.", Span(0, len(self._text)))
        return term

    def _tokens(self) -> Iterator[tuple[int, str, str]]:
        at = 0
        for _, kind, written in _jinja().lexer.tokeniter(self._text, None, None, "variable"):
            if kind != "whitespace":
                start = max(at, self._text.find(written, at))
                self._spans.append(Span(start, at := start + len(written)))
                yield len(self._spans) - 1, kind, written

    def _term(self, node: Any, depth: int) -> Term:
        span, kind = self._spans[node.lineno], type(node).__name__

        def terms(*nodes: Any) -> tuple[Term, ...]:
            return tuple(self._term(one, depth + 1) for one in nodes)

        if depth + len(getattr(node, "ops", ())) > _DEEPEST:
            raise Unreadable("It nests too deeply.", span)
        match kind:
            case "Const":
                return Term("const", span, value=node.value)
            case "Name" if node.name == "null":
                return Term("const", span)
            case "Name":
                return Term("name", span, keys=(Key(node.name, span),))
            case "Getattr":
                return _part(terms(node.node)[0], Term("const", self._spans[node.lineno + 1], value=node.attr))
            case "Getitem":
                return _part(*terms(node.node, node.arg))
            case "List" | "Tuple":
                return Term("list", span, terms(*node.items))
            case "Dict":
                return Term("dict", span, terms(*(part for pair in node.items for part in (pair.key, pair.value))))
            case "Not":
                return Term("not", span, terms(node.node))
            case "Neg":
                (inner,) = terms(node.node)
                if inner.op == "const" and type(inner.value) in (int, float):
                    return Term("const", Span(span.start, inner.span.end), value=-inner.value)
                return Term("-", span, (Term("const", span, value=0), inner))
            case "CondExpr" if node.expr2:
                return Term("if", span, terms(node.test, node.expr1, node.expr2))
            case "Concat":
                return Term("~", span, terms(*node.nodes))
            case "Compare":
                return _compared(terms(node.expr, *(one.expr for one in node.ops)), [one.op for one in node.ops])
            case "Filter" | "Test" if not (node.dyn_args or node.dyn_kwargs):
                if kind == "Test":  # whose line is that of "is"
                    is_negated = self._text[slice(*self._spans[node.lineno + 1])] == "not"
                    span = self._spans[node.lineno + 1 + is_negated]
                named = {one.key: terms(one.value)[0] for one in node.kwargs}
                return _applied(kind.lower(), node.name, span, terms(node.node)[0], [*terms(*node.args)], named)
        if getattr(node, "operator", "") in _OPERATORS and hasattr(node, "left"):
            return Term(node.operator, span, terms(node.left, node.right))
        why = {
            "Call": "An expression calls nothing. Use a filter or a test, as in: x | trim, x is startingwith('a').",
            "CondExpr": 'An "if" needs its "else".',
        }
        raise Unreadable(why.get(kind, "Powers, slices and unpacking are not allowed."), Span(0, len(self._text)))


def _part(whole: Term, key: Term) -> Term:
    if whole.op == "name" and key.op == "const" and type(key.value) in (str, int):
        return Term("name", Span(whole.span.start, key.span.end), keys=(*whole.keys, Key(key.value, key.span)))
    return Term("get", key.span, (whole, key))


def _compared(sides: tuple[Term, ...], signs: list[str]) -> Term:
    name = _ALIASES.get(signs[0], signs[0])
    first = Term("test", sides[1].span, sides[:2], name.removeprefix("not"))
    first = Term("not", first.span, (first,)) if name == "notin" else first
    return Term("and", first.span, (first, _compared(sides[1:], signs[1:]))) if signs[1:] else first


def _applied(op: str, name: str, span: Span, subject: Term | None, given: list[Term], named: dict[str, Term]) -> Term:
    known: Any = FILTERS if op == "filter" else TESTS
    if (name := _ALIASES.get(name, name)) not in known:
        meant = closest(name, known)
        edits = ((span, meant),) if meant and subject else ()
        raise Unreadable(f"There is no {op} {quoted(name)}. {suggestion(name, known)}", span, edits)
    parameters = FILTERS[name] if op == "filter" else ("value",) * TESTS[name]
    args, inner = [subject], None
    for parameter in parameters:
        if parameter == "*" and given and given[0].op == "const" and isinstance(given[0].value, str):
            kind = "filter" if name == "map" else "test"
            inner, given = _applied(kind, given[0].value, given[0].span, None, given[1:], {}), []
        elif parameter != "*":
            args.append(given.pop(0) if given and name != "map" else named.pop(parameter.rstrip("?"), None))
            if args[-1] is None and not parameter.endswith("?"):
                raise Unreadable(f"The {op} {quoted(name)} needs its {quoted(parameter)}.", span)
    if given or named or (name == "map" and (inner is None) == (args[1] is None)):
        takes = ", ".join(one.rstrip("?").replace("*", "the name of a test or filter") for one in parameters)
        raise Unreadable(f"The {op} {quoted(name)} takes {takes or 'no argument'}.", span)
    return Term(op, span, tuple(args), name, inner=inner)
