"""Where in a workflow the cursor is, also in half-typed text.

The word at the cursor is replaced by a marker, and the line is finished in the likeliest ways until the
text parses. The marker's place in the tree is then the cursor's, whatever the YAML style.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

from specflow_ls.checks.memory import Memory
from specflow_ls.ide.called import ReadCalled, linked_graph
from specflow_ls.ide.error_recovery import mended_tree
from specflow_ls.syntax.lines import line_around
from specflow_ls.syntax.tree import KeyPath, Mapping, Node, Scalar, Sequence, Span
from specflow_ls.workflow.graph import Graph

MARKER = "zzCursorzz"
_WORD = re.compile(r"[\w.-]*")
_BEFORE_A_KEY = re.compile(r"\ufeff?[ ]*(-[ ]+)*")
_BRACKETS_AND_QUOTES = re.compile(r""""(?:[^"\\]|\\.)*"|(?<!\w)'[^']*'|(?<!\w)["']|[][{}]""")
_CLOSERS = {"{": "}", "[": "]", '"': '"', "'": "'"}


@dataclass(frozen=True)
class Place:
    root: Node
    path: KeyPath  # of the value at the cursor, or of the map in which a key is being typed
    is_key: bool
    scalar: Scalar  # holds the marker
    word: Span  # in the real text
    read_graph: Callable[[], Graph]  # which reads it once, for this place and those that are made from it

    @property
    def graph(self) -> Graph:
        return self.read_graph()

    def value_of(self, key: str) -> "Place":
        """Where the cursor will be once this key is accepted."""
        return replace(self, path=(*self.path, key), is_key=False)


def word_around(text: str, offset: int) -> Span:
    """With its dots and hyphens."""
    start, end = line_around(text, offset)
    return Span(offset - _word_length(text[start:offset][::-1]), offset + _word_length(text[offset:end]))


def locate(text: str, offset: int, read_called: ReadCalled | None = None, memory: Memory | None = None) -> Place | None:
    line_start, line_end = line_around(text, offset)
    word = word_around(text, offset)
    before, after = text[line_start : word.start], text[word.end : line_end]
    if text[word.start : word.end] == "-" and not before.strip():
        return None
    best, head = None, text[: word.start]
    for ending in _endings(before, after):
        tree = mended_tree(head + MARKER + ending + text[line_end:], word.start, memory)
        if tree.root and (found := _find_marker(tree.root, (), word.start if tree.separable else None)):
            place = Place(tree.root, *found, word, cache(partial(_graph, tree.root, read_called)))
            if tree.complete:
                return place
            best = best or place
        elif tree.complete:
            return None  # in a comment
    return best


def _graph(root: Node, read_called: ReadCalled | None) -> Graph:
    assert isinstance(root, Mapping), "the place is under a key"
    return linked_graph(root, read_called)


def _word_length(text: str) -> int:
    word = _WORD.match(text)
    return word.end() if word else 0


def _endings(before: str, after: str) -> Iterator[str]:
    """What the rest of the line may have to be."""
    if _BEFORE_A_KEY.fullmatch(before) and not after.lstrip().startswith(":"):
        yield ": "
    yield after
    if closers := _unclosed(before):
        yield closers
    if before.endswith(('"', "'")):
        yield f"{before[-1]}: 0,"  # a key in JSON, with more to follow
    yield ": 0,"


def _unclosed(line: str) -> str:
    closers: list[str] = []
    for mark in _BRACKETS_AND_QUOTES.findall(line):
        if closers and closers[-1] in "\"'":
            break
        if mark in _CLOSERS:
            closers.append(_CLOSERS[mark])
        elif closers and mark == closers[-1]:
            closers.pop()
    return "".join(reversed(closers))


def _find_marker(node: Node, path: KeyPath, offset: int | None) -> tuple[KeyPath, bool, Scalar] | None:
    """A value under an anchor is also found where it is used, so the uses in known places are tried first.

    Without anchors, only the entry at `offset` can hold it.
    """
    if isinstance(node, Scalar):
        return (path, False, node) if MARKER in node.text else None
    if isinstance(node, Sequence):
        children: list[tuple[str | int, Node]] = list(enumerate(node.items))
    else:
        if key := next((key for name, key in node.keys.items() if MARKER in name), None):
            return path, True, key
        children = _sections_first(node) if not path else list(node.values.items())
    near = (one for one in children if offset is None or one[1].start <= offset <= one[1].end)
    return next((found for name, value in near if (found := _find_marker(value, (*path, name), offset))), None)


def _sections_first(root: Mapping) -> list[tuple[str | int, Node]]:
    return sorted(root.values.items(), key=lambda entry: entry[0] not in ("variables", "sessions", "nodes", "edges"))
