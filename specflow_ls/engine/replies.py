"""The one reader of the JSON in a reply: verdicts, outputs, questions, reports and rulings all come through it."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from specflow_ls.syntax.builder import MAX_DEPTH
from specflow_ls.syntax.json_text import measure
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.validation import Validator

OBJECT = re.compile(r'\{\s*["}]')
ARRAY = re.compile(r'\[\s*(?:[-\d"{\[\]]|(?:true|false|null|NaN|Infinity)\b)')
_BRACKET = re.compile(r"[][{}]|```")
_LINE_END = re.compile(r"[ \t`*.\r]*(\n|\Z)")
_LEAD_IN = re.compile(r"([=(]|\n *([-*+]|\d+[.)])) *\Z")
_AT_LINE_START = re.compile(r"\n[{\[]")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"', re.DOTALL)
# A whole pair or any other escape, which stay; or else half a pair, which cannot be stored, or a control character.
_CHARACTER = re.compile(
    r"(\\ud[89ab]..\\ud[c-f]..|\\(?!ud[89a-f]).)|(\\ud...|[\ud800-\udfff])|[\x00-\x1f]", re.IGNORECASE
)
# Each failed attempt to decode costs a pass over the text, so only so many are made.
_MOST_FAULTY, _MOST_PIECES, _MOST_BRACKETS = 200, 20_000, 10_000
_NOT_JSON = "it ends with no valid JSON"
_TOO_DEEP = f"its JSON nests deeper than {MAX_DEPTH} levels"


@dataclass(frozen=True)
class Piece:
    """A stretch of a reply that begins like JSON. Without a `fault`, `text` is JSON that any program can read."""

    start: int
    end: int
    text: str = ""
    value: Any = None
    fault: str = ""


class Output(NamedTuple):
    text: str
    faults: list[str]


def pieces_of(reply: str, opening: re.Pattern[str]) -> list[Piece]:
    """Fenced or not. What lies inside a piece is no piece of its own, even if that one is faulty."""
    pieces, at, faulty = list[Piece](), 0, 0
    while start := opening.search(reply, at):
        if faulty >= _MOST_FAULTY or len(pieces) >= _MOST_PIECES:
            return [*pieces, Piece(start.start(), len(reply), fault="it holds too many pieces of JSON")]
        pieces.append(piece := _piece_at(reply, start.start()))
        at, faulty = piece.end, faulty + bool(piece.fault)
    return pieces


def read_output(reply: str, schema: dict[str, Any], gist: Callable[[Any], object] | None = None) -> Output:
    """The last JSON counts. No earlier one stands in for it, and no earlier answer may disagree with it.

    With `gist`, only that part must agree, and only what fits the schema is an answer.
    """
    whole = _piece_at(reply, len(reply) - len(reply.lstrip()))
    if not whole.fault and not reply[whole.end :].strip():
        pieces = [whole]  # which may be a bare text or number
    else:
        pieces = pieces_of(reply, ARRAY if schema.get("type") == "array" else OBJECT)
        pieces = [piece for piece in pieces if not _is_prose(reply, piece)]
    if not pieces or pieces[-1].fault:
        return Output("", [pieces[-1].fault if pieces else _NOT_JSON])
    validator, last = Validator(schema), pieces.pop()
    if faults := validator.violations(last.value):
        return Output(last.text, faults)
    part, required = gist or (lambda value: value), [] if gist else schema.get("required")
    for other in pieces:
        written = reply[other.start : other.end]
        if other.value and not validator.violations(other.value):
            disagrees = _disagree(part(other.value), part(last.value))
        else:  # a "no" that is written badly is still a "no"
            disagrees = _is_faulty_answer(other, written, required, last.value)
        if disagrees:
            both = f"{one_line(written, 100)} and {one_line(last.text, 100)}"
            return Output(last.text, [f"it holds two answers that disagree, {both}"])
    return Output(last.text, [validator.gave_up] if validator.gave_up else [])


def read_whole(text: str, schema: dict[str, Any]) -> Output:
    """For a program, which prints nothing but its JSON."""
    whole = _piece_at(text := text.strip(), 0)
    if whole.fault or whole.end < len(text):
        return Output("", ["it is not one JSON value" if whole.fault in ("", _NOT_JSON) else whole.fault])
    return Output(whole.text, Validator(schema).violations(whole.value))


def _is_prose(reply: str, piece: Piece) -> bool:
    """Empty brackets are an answer only at the end of a line, and not as a task's box or in an assignment."""
    if piece.fault or piece.value:
        return False
    return not _LINE_END.match(reply, piece.end) or bool(_LEAD_IN.search(reply[max(0, piece.start - 20) : piece.start]))


def _is_faulty_answer(piece: Piece, written: str, required: object, answer: Any) -> bool:
    """It has the required keys, and is no JSON or has another word for one. A number out of range is an example."""
    if not (isinstance(required, list) and required and isinstance(answer, dict)):
        return False
    keys = list(map(str, required))
    if piece.fault:
        return all(re.search(rf'"{re.escape(key)}"\s*:', written) for key in keys)
    has_keys = isinstance(piece.value, dict) and all(key in piece.value for key in keys)
    return has_keys and any(
        isinstance(piece.value[key], str | bool) and piece.value[key] != answer.get(key) for key in keys
    )


def _disagree(one: object, other: object) -> bool:
    """Under a loose schema any object fits, also one that is about something else."""
    if isinstance(one, dict) and isinstance(other, dict):
        return any(one[key] != other[key] for key in one.keys() & other.keys())
    return one != other


class _Unacceptable(Exception):
    """Python would read it, but it has no one meaning."""


def _number(kind: Callable[[str], float], text: str) -> float:
    if not math.isfinite(float(text)):
        raise _Unacceptable(f"{one_line(text, 20)} in its JSON is not a finite number")
    return kind(text)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    for key, value in pairs if len(found) < len(pairs) else ():
        if value != found[key]:
            raise _Unacceptable(f"its JSON gives {quoted(key)} two values")
    return found


_DECODER = json.JSONDecoder(
    strict=False,  # models put raw line breaks into texts
    parse_int=lambda text: _number(int, text),
    parse_float=lambda text: _number(float, text),
    parse_constant=lambda text: _number(float, text),
    object_pairs_hook=_object,
)


def _piece_at(reply: str, start: int) -> Piece:
    try:
        value, end = _DECODER.raw_decode(reply, start)
        if measure(value)[0] > MAX_DEPTH:
            return Piece(start, end, fault=_TOO_DEEP)
        written = reply[start:end]
        text = _STRING.sub(lambda string: _CHARACTER.sub(_strict, string[0]), written)
        return Piece(start, end, text, value if text == written else _DECODER.decode(text))
    except json.JSONDecodeError as error:
        return Piece(start, _end_of_faulty(reply, start, error.pos), fault=_NOT_JSON)
    except (_Unacceptable, RecursionError) as error:
        fault = _TOO_DEEP if isinstance(error, RecursionError) else str(error)
        return Piece(start, _end_of_faulty(reply, start, len(reply)), fault=fault)


def _strict(character: re.Match[str]) -> str:
    return character[1] or ("\ufffd" if character[2] else json.dumps(character[0])[1:-1])


def _end_of_faulty(reply: str, start: int, broken_at: int) -> int:
    """Where its brackets or its fence close. If they never do, it ends where JSON begins a later line."""
    depth, marks = 0, _BRACKET.finditer(reply, start)
    for mark in islice(marks, _MOST_BRACKETS):
        if (depth := depth + (1 if mark[0] in "[{" else -1)) <= 0 or mark[0] == "```":
            return mark.end()
    anew = None if next(marks, None) else _AT_LINE_START.search(reply, broken_at)
    return anew.start() if anew else len(reply)
