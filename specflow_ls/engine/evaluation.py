"""Computes an expression's value. Values are JSON's, a part is only ever looked up by key, and the work is bounded."""

import json
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from specflow_ls.syntax.builder import MAX_DEPTH
from specflow_ls.syntax.json_text import load_json, measure
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.expressions import COMPARISONS, Term, Unreadable, read_expression
from specflow_ls.workflow.value_types import as_text, kind_of

# An item of a list costs as much as this many characters. All of it takes well under a second.
_ITEM, _EFFORT = 100, 50_000_000
_LARGEST_NUMBER = 1e300


class EvaluationError(Exception):
    """The message is a sentence that names the expression or token, and the value."""

    is_about_absence = False


@dataclass(frozen=True)
class Absent:
    """Stands for a value that is not there. Only `default` and the tests for it can take one."""

    why: str


def shown(value: object) -> str:
    value = value[:1000] if isinstance(value, str) else value  # it may be a whole reply
    return "absent" if isinstance(value, Absent) else one_line(json.dumps(value, ensure_ascii=False), 120)


def part_of(whole: Any, key: Any, called: str) -> Any:
    """`called` names the whole."""
    if isinstance(whole, Absent):
        return whole
    if isinstance(whole, dict) and isinstance(key, str | int) and str(key) in whole:
        return whole[str(key)]
    place = int(key) if isinstance(key, str) and key.isascii() and key.isdigit() and len(key) < 10 else key
    if isinstance(whole, list) and type(place) is int and -len(whole) <= place < len(whole):
        return whole[place]
    return Absent(f"{called} has no {quoted(as_text(key))}")


def evaluate(text: str, look_up: Callable[[list[str | int]], Any], *, is_condition: bool = False) -> tuple[Any, str]:
    """Gives the value, and the names that were read, with their values."""
    evaluation = _Evaluation(look_up)
    try:
        if isinstance(term := read_expression(text), Unreadable):
            raise _Fault(term.message.rstrip("."))
        value = evaluation.present(term)
        if isinstance(value, list | dict) and measure(value)[0] > MAX_DEPTH:
            raise _Fault(f"its value nests deeper than {MAX_DEPTH} levels")
        if is_condition and not isinstance(value, bool):
            raise _Fault(f"it gives {shown(value)}, and a condition must be true or false")
    except _Fault as fault:
        known = f" Here {evaluation.readings}." if evaluation.readings else ""
        error = EvaluationError(f'The expression "{one_line(text, 300)}" failed: {fault}.{known}')
        error.is_about_absence = isinstance(fault, _Absence)
        raise error from fault
    return value, evaluation.readings


class _Fault(Exception):
    pass


class _Absence(_Fault):
    pass


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _equal(one: Any, other: Any) -> bool:
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def _is_in(item: Any, holder: Any) -> bool:
    return any(_equal(item, one) for one in holder) if isinstance(holder, list) else item in holder


def _ordered(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def test(one: Any, other: Any) -> bool:
        if not (_is_number(one) and _is_number(other)) and not (isinstance(one, str) and isinstance(other, str)):
            raise TypeError
        return compare(one, other)

    return test


def _number(value: Any) -> Any:
    if not _is_number(value):
        raise TypeError
    return value


def _items(value: Any) -> list[Any]:
    if not isinstance(value, list | dict):
        raise TypeError
    return list(value)


def _folded(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _unique(items: list[Any]) -> list[Any]:
    first: dict[str, Any] = {}
    for item in items:
        first.setdefault(json.dumps(_folded(item), sort_keys=True), item)
    return [*first.values()]


def _slices(items: list[Any], count: int) -> list[list[Any]]:
    """Of nearly equal length, with the longer ones first."""
    size, longer = divmod(len(items), count)
    return [items[start:end] for start, end in pairwise(one * size + min(one, longer) for one in range(count + 1))]


TEST_FUNCTIONS: dict[str, Callable[..., bool]] = {
    "defined": lambda value: not isinstance(value, Absent),
    "undefined": lambda value: isinstance(value, Absent),
    "none": lambda value: value is None,
    "true": lambda value: value is True,
    "false": lambda value: value is False,
    "even": lambda value: _number(value) % 2 == 0,
    "odd": lambda value: _number(value) % 2 == 1,
    "number": _is_number,
    "boolean": lambda value: kind_of(value) == "boolean",
    "integer": lambda value: kind_of(value) == "integer",
    "string": lambda value: kind_of(value) == "string",
    "mapping": lambda value: kind_of(value) == "object",
    "sequence": lambda value: kind_of(value) == "array",
    "startingwith": str.startswith,
    "endingwith": str.endswith,
    "eq": _equal,
    "ne": lambda one, other: not _equal(one, other),
    "in": _is_in,
    **{name: _ordered(getattr(operator, name)) for name in ("lt", "le", "gt", "ge")},
}
# The filters that need nothing but their values. `_Evaluation._filter` has the others.
_FILTERS: dict[str, Callable[..., Any]] = {
    "abs": lambda value: abs(_number(value)),
    "count": len,
    "length": len,
    "first": lambda value: next(iter(value), Absent("an empty list has no first item")),
    "last": lambda value: next(reversed(value), Absent("an empty list has no last item")),
    "float": float,
    "int": lambda value: int(value if str(value).strip().lstrip("+-").isdigit() else float(value)),
    "from_json": lambda value: json.loads(json.dumps(load_json(value), allow_nan=False)),
    "list": list,
    "lower": str.lower,
    "upper": str.upper,
    "trim": str.strip,
    "max": lambda value: max(_items(value), key=_folded, default=Absent("an empty list has no largest item")),
    "min": lambda value: min(_items(value), key=_folded, default=Absent("an empty list has no smallest item")),
    "reverse": lambda value: value[::-1],
    "round": lambda value, precision: round(float(_number(value)), precision or 0),
    "split": str.split,
    "string": as_text,
    "tojson": lambda value: json.dumps(value, ensure_ascii=False),
    "unique": lambda value: _unique(_items(value)),
}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_ARITHMETIC |= {"//": operator.floordiv, "%": operator.mod}


class _Evaluation:
    def __init__(self, look_up: Callable[[list[str | int]], Any]) -> None:
        self._look_up = look_up
        self._read: dict[str, Any] = {}
        self._left = _EFFORT
        self._sizes: dict[int, tuple[int, object]] = {}  # with the value, so that its id is not used again

    @property
    def readings(self) -> str:
        return ", ".join(f"{name} is {shown(value)}" for name, value in [*self._read.items()][:6])

    def present(self, term: Term | None) -> Any:
        return None if term is None else self._needed(self._value(term))

    def _needed(self, value: Any) -> Any:
        if isinstance(value, Absent):
            raise _Absence(value.why)
        return value

    def _truth(self, value: Any) -> bool:
        if isinstance(value, str) and len(value) < 10 and value.strip().lower() == "false":
            raise _Fault(f"the text {shown(value)} would count as true. Compare it, or give it a boolean schema")
        return bool(value)

    def _size(self, value: Any) -> int:
        """A list may hold one large value many times, so this counts what writing it out would take."""
        if not isinstance(value, list | dict):
            return len(value) if isinstance(value, str) else 1
        if id(value) not in self._sizes:
            inner = value.values() if isinstance(value, dict) else value
            self._sizes[id(value)] = sum(_ITEM + self._size(one) for one in inner), value
        return self._sizes[id(value)][0]

    def _spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise _Fault("it passes the limit on the work that an expression may take")

    def _value(self, term: Term) -> Any:
        first, *rest = term.args or (None,)
        match term.op:
            case "const":
                return self._checked(term.value)
            case "name":
                keys = [key.value for key in term.keys]
                value = self._read[".".join(map(str, keys))] = self._look_up(keys)
                return value
            case "get" if first:
                return part_of(self._value(first), self.present(rest[0]), "a value in it")
            case "not":
                return not self._truth(self.present(first))
            case "and":
                return self.present(rest[0]) if self._truth(value := self.present(first)) else value
            case "or":
                return value if self._truth(value := self.present(first)) else self.present(rest[0])
            case "if" if rest[0] and rest[1]:
                return self._value(rest[0] if self._truth(self.present(first)) else rest[1])
            case "filter" | "test" if first:
                return self._apply(term, self._value(first))
        values = [self.present(one) for one in term.args]
        self._spend(self._size(values))
        if term.op == "list":
            return values
        if term.op == "dict":
            return dict(zip(map(as_text, values[::2]), values[1::2], strict=True))
        return "".join(map(as_text, values)) if term.op == "~" else self._arithmetic(term.op, *values)

    def _checked(self, value: Any) -> Any:
        if _is_number(value) and not (abs(value) < _LARGEST_NUMBER and math.isfinite(value)):
            raise _Fault("a number in it is too large")
        return value

    def _arithmetic(self, sign: str, one: Any, other: Any) -> Any:
        joins = sign == "+" and isinstance(one, str | list) and type(one) is type(other)
        if not (joins or (_is_number(one) and _is_number(other))) or (sign in ("/", "//", "%") and other == 0):
            raise _Fault(f"{shown(one)} {sign} {shown(other)} cannot be computed")
        try:
            return self._checked(_ARITHMETIC[sign](one, other))
        except OverflowError as error:
            raise _Fault("a number in it is too large") from error

    def _apply(self, term: Term, subject: Any) -> Any:
        if term.value == "default":
            is_lacking = isinstance(subject, Absent) or (not subject and self.present(term.args[2]))
            return self._value(term.args[1]) if is_lacking and term.args[1] else subject
        if term.value not in ("defined", "undefined"):
            self._needed(subject)
        args = [self.present(one) for one in term.args[1:]]
        is_instant = term.value in ("defined", "undefined", "length", "count", "first", "last")
        self._spend(_ITEM + (0 if is_instant else self._size(subject) + sum(map(self._size, args))))
        try:
            if term.op == "test":
                return TEST_FUNCTIONS[term.value](subject, *args)
            return self._checked(self._filter(term, subject, args))
        except (TypeError, ValueError, KeyError, OverflowError) as error:
            what = " and ".join(map(shown, [subject, *(one for one in args if one is not None or term.op == "test")]))
            raise _Fault(f"{quoted(COMPARISONS.get(term.value, term.value))} cannot take {what}") from error

    def _filter(self, term: Term, subject: Any, args: list[Any]) -> Any:
        match term.value, args:
            case "join", [between, attribute]:
                texts = [as_text(self._needed(one)) for one in self._parts(subject, attribute)]
                self._spend(len(texts) * len(between := as_text(between or "")))
                return between.join(texts)
            case "replace", [old, new]:
                self._spend(str.count(subject, old) * len(new))
                return subject.replace(old, new)
            case "slice", [count]:
                if not isinstance(subject, list) or type(count) is not int or count < 1:
                    raise ValueError
                self._spend(_ITEM * count)
                return _slices(subject, count)
            case "sum", [attribute]:
                return sum(_number(self._needed(one)) for one in self._parts(subject, attribute))
            case "sort", [reverse, case_sensitive, attribute]:
                keys = [
                    self._needed(one if case_sensitive else _folded(one)) for one in self._parts(subject, attribute)
                ]
                items, order = _items(subject), sorted(range(len(keys)), key=keys.__getitem__, reverse=bool(reverse))
                return [items[place] for place in order]
            case "map", [attribute]:
                parts = self._parts(subject, attribute)
                return [self._needed(self._apply(term.inner, one) if term.inner else one) for one in parts]
            case "select" | "reject" | "selectattr" | "rejectattr", _:
                parts = self._parts(subject, args[0] if args else None)
                verdicts = (self._apply(term.inner, one) if term.inner else bool(self._needed(one)) for one in parts)
                wanted = term.value.startswith("select")
                return [item for item, verdict in zip(_items(subject), verdicts, strict=True) if verdict == wanted]
        if term.value in ("list", "split") and isinstance(subject, str):
            self._spend(_ITEM * (len(subject) if term.value == "list" else subject.count(args[0] or " ")))
        return _FILTERS[term.value](subject, *args)

    def _parts(self, subject: Any, attribute: Any) -> list[Any]:
        parts = _items(subject)
        for key in () if attribute is None else as_text(attribute).split("."):
            self._spend(_ITEM * len(parts))
            parts = [part_of(one, key, "an item") for one in parts]
        return parts
