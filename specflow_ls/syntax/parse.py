"""Parses YAML 1.2 with ruamel's two parsers, and fixes where they depart from it."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import takewhile
from typing import Any

from _ruamel_yaml import CParser
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from specflow_ls.syntax.builder import Abandoned, Builder
from specflow_ls.syntax.errors import explain, forbidden_character, stopped_at
from specflow_ls.syntax.lines import line_around
from specflow_ls.syntax.shortening import from_last_entry
from specflow_ls.syntax.tree import Problem, Span, Tree
from specflow_ls.text import BOM, whole_characters

MAX_BYTES = 5 * 1024 * 1024
TOO_LARGE = Problem("too-large", "The file is larger than the limit of 5 MB. Split it.", Span(0, 0))

# Both parsers take these for line breaks. Stand-ins of the same length keep every offset.
_FALSE_BREAKS = "\u2028\u2029\x85"
_IDLE_TAB = re.compile(r"[ \t]*\t[ \t]*(?=#|\r|\n|\Z)")
_LEADING_IDLE_TAB = re.compile(r"^\t[ \t]*(?=#|\r|\n|\Z)", re.MULTILINE)
_DIRECTIVE = re.compile(r"(?:^|[\r\n\ufeff])%")
_MOST_TAB_REPAIRS = 50
# Characters that each parser may read over all attempts, which takes it a second or two.
_FAST_BUDGET, _SLOW_BUDGET = 1024 * 1024, 256 * 1024
_UNASKED = ' In a file of over 256 KB, text that has a ":" between brackets must be in quotes too.'
# Outside brackets the two parsers agree on these, so the slow one need not be asked.
_CERTAIN = ("mapping values are not allowed", "could not find expected ':'", "did not find expected key")


def parse(text: str, *, quick: bool = False) -> Tree:
    """`quick` skips the slow parser, which has the last word on a text that the fast one refuses."""
    if is_too_large(text):
        return Tree(None, [TOO_LARGE], complete=False)
    if problem := forbidden_character(text):
        return Tree(None, [problem], complete=False)
    shift = int(text.startswith(BOM))
    source, restore = _hide_false_breaks(text[shift:])
    slow_left = _SLOW_BUDGET
    for repairs in range(max(2, min(_MOST_TAB_REPAIRS, _FAST_BUDGET // (len(source) + 1)))):
        builder = Builder(text, shift, restore)
        error = _build(builder, _fast_events, source)
        if error is None and not repairs and _is_separable(builder, source):
            return Tree(builder.root, [], complete=True, separable=builder.values)
        is_doubtful = not quick and _doubtful(error, builder)
        if is_doubtful and (slow_left <= 0 or len(source) > _SLOW_BUDGET):
            if line_around(source, stopped_at(error))[0] != stopped_at(error):
                break  # a tab after spaces may be a block's text, which only the slow parser can tell
        elif is_doubtful and (repairs or not _stops_both(BOM * shift + source, builder, error)):
            second = Builder(text, shift, partial(_join_surrogates, restore))
            second_error = _build(second, _slow_events, source)
            slow_left -= stopped_at(second_error) if second_error else 0
            if (
                second_error is None
                or isinstance(second_error, Abandoned)
                or stopped_at(second_error) > stopped_at(error)
            ):
                builder, error = second, second_error
        if error is None or (repaired := _without_idle_tabs(source, stopped_at(error))) is None:
            break
        source = repaired
    if error is not None:
        problem = error.problem if isinstance(error, Abandoned) else explain(error, text, shift)
        if len(source) > _SLOW_BUDGET and "unexpected ':'" in str(getattr(error, "problem", "")):
            problem = Problem(problem.code, problem.message + _UNASKED, problem.span)
        builder.problems.append(problem)
    complete = error is None and all(problem.code != "syntax" for problem in builder.problems)
    return Tree(builder.root, builder.problems, complete, frozenset(builder.anchored))


def is_too_large(text: str) -> bool:
    return len(text) * 4 > MAX_BYTES and len(text.encode("utf-8", "surrogatepass")) > MAX_BYTES


def _is_separable(builder: Builder, source: str) -> bool:
    has_directive = _DIRECTIVE.search(source, 0, builder.root.start if builder.root else 0)
    return not (builder.problems or builder.anchored or builder.has_merge_key or has_directive)


def _fast_events(source: str) -> Iterable[Any]:
    return iter(CParser(source).get_event, None)


def _slow_events(source: str) -> Iterable[Any]:
    events: Iterable[Any] = YAML(typ="safe", pure=True).parse(source)
    return events


def _build(builder: Builder, events: Callable[[str], Iterable[Any]], source: str) -> Exception | None:
    try:
        builder.build(events(source))
    # The pure parser asserts on an unknown %YAML version, and overflows on a huge \U escape.
    except (YAMLError, Abandoned, AssertionError, ValueError, OverflowError) as error:
        return error
    return None


def _doubtful(error: Exception | None, builder: Builder) -> bool:
    """The fast scanner predates YAML 1.2, and refuses valid text such as `{url: http://x:80}`."""
    if not isinstance(error, YAMLError):
        return False
    return builder.in_flow or not str(getattr(error, "problem", "")).startswith(_CERTAIN)


def _stops_both(text: str, builder: Builder, error: Exception | None) -> bool:
    """Whether the slow parser is sure to get no further. Asking it about the last entry alone is much quicker."""
    if not _is_separable(builder, text) or (short := from_last_entry(text, builder.root)) is None:
        return False
    stop = stopped_at(error) - (len(text.removeprefix(BOM)) - len(short))

    def events(source: str) -> Iterable[Any]:
        return takewhile(lambda event: event.start_mark.index <= stop, _slow_events(source))

    second_error = _build(Builder(short, 0, None), events, short)
    return isinstance(second_error, YAMLError) and stopped_at(second_error) == stop


def _hide_false_breaks(source: str) -> tuple[str, Callable[[str], str] | None]:
    present = [character for character in _FALSE_BREAKS if character in source]
    if not present:
        return source, None
    used = set(source)
    unused = (chr(code) for code in range(0x10FFFD, 0xFFFF, -1) if chr(code) not in used)
    stand_ins = dict(zip(present, unused, strict=False))
    back = str.maketrans({stand_in: character for character, stand_in in stand_ins.items()})
    return source.translate(str.maketrans(stand_ins)), lambda value: value.translate(back)


def _join_surrogates(restore: Callable[[str], str] | None, value: str) -> str:
    value = whole_characters(value)
    return restore(value) if restore else value


def _without_idle_tabs(source: str, stopped: int) -> str | None:
    """A tab on a blank or comment line is valid, yet both parsers refuse it."""
    idle = _IDLE_TAB.match(source, line_around(source, stopped)[0])
    if idle is None or source[stopped : stopped + 1] != "\t":
        return None
    source = source[: idle.start()] + " " * len(idle[0]) + source[idle.end() :]
    return _LEADING_IDLE_TAB.sub(lambda tabs: " " * len(tabs[0]), source)
