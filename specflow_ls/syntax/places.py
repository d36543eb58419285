"""Where things are in a YAML text: entries, dashes and whole lines."""

import re

from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.lines import line_around, line_start
from specflow_ls.syntax.style import Style, column
from specflow_ls.syntax.tree import KeyPath, Mapping, Node, Scalar, Sequence, Span, child

SHARED = "This part is shared through a YAML anchor, so it has to be changed by hand."

Collection = Mapping | Sequence


class Places:
    def __init__(self, text: str, root: Node) -> None:
        self._text = text
        self._root = root
        self._style = Style.of(text, root)

    def _own(self, path: KeyPath) -> Node | None:
        """The node at `path`, which must be written there and not be reached through an alias."""
        node: Node | None = self._root
        for part in path:
            holder, node = node, child(node, part)
            if node and isinstance(holder, Collection) and part not in self._entries(holder, part):
                raise Refusal(SHARED)
            if (
                isinstance(holder, Collection)
                and holder.aliases
                and part in holder.aliases
                and not isinstance(node, Scalar)
            ):
                raise Refusal(SHARED)
        return node

    def _map(self, path: KeyPath) -> Mapping:
        if not isinstance(holder := self._own(path), Mapping):
            raise Refusal("A map is expected here.")
        return holder

    def _entries(self, holder: Collection, only: str | int | None = None) -> dict[str | int, Span]:
        """From each key, or item, to the end of its value. Merged keys are not the map's own."""
        parts: list[str | int] = (
            [only]
            if only is not None
            else [*(holder.keys if isinstance(holder, Mapping) else range(len(holder.items)))]
        )
        spans = {}
        for part in parts:
            value = child(holder, part)
            assert value is not None
            start, end = (holder.aliases or {}).get(part) or (value.start, value.end)
            if isinstance(holder, Mapping):
                key = holder.keys[str(part)]
                start, end = key.start, max(key.end, end)
            if holder.start <= start <= holder.end:
                spans[part] = Span(start, self._content_end(start, end))
        return spans

    def _content_end(self, start: int, end: int) -> int:
        """A block of text ends after the blank lines that follow it, which are its own only with `|+`."""
        if re.search(r"[|>]\d?\+\d?\s", self._text[start:end]) and self._text[end - 1] in "\r\n":
            return end - (2 if self._text[end - 2 : end] == "\r\n" else 1)
        return start + len(self._text[start:end].rstrip())

    def _line_end(self, offset: int) -> int:
        return line_around(self._text, offset)[1]

    def _lines_after(self, offset: int, lines: list[str]) -> Edit:
        end = self._line_end(offset)
        return Edit(Span(end, end), "".join(self._style.newline + line for line in lines))

    def _is_spaced(self, spans: list[Span]) -> bool:
        return len(spans) > 1 and bool(re.search(r"\n[ \t\r]*\n", self._text[spans[-2].end : spans[-1].start]))

    def _end_of(self, holder: Collection) -> int:
        last = max((span.start for span in self._entries(holder).values()), default=holder.start)
        return self._content_end(last, holder.end)

    def _dash(self, item_start: int) -> int:
        """The dash of a list item, which may stand on an earlier line."""
        start, _ = line_around(self._text, item_start)
        while not (dash := re.compile(r" *(- +)*(-)(?=\s|$)").match(self._text, start, item_start)) and start:
            start, _ = line_around(self._text, start - 1)
        return dash.start(2) if dash else item_start

    def _starts_line(self, offset: int) -> bool:
        return not self._text[line_start(self._text, offset) : offset].strip(" \t")

    def _with_comments_above(self, offset: int) -> int:
        start, at = line_around(self._text, offset)[0], column(self._text, offset)
        while start:
            above = line_around(self._text, start - len(self._style.newline))[0]
            if not self._text.startswith(" " * at + "#", above):
                break
            start = above
        return line_start(self._text, start)

    def _with_comments(self, start: int, end: int) -> Span:
        """The lines of an entry, with the comments right above it, and those below that are indented under it."""
        below = re.compile(rf"((\r\n?|\n)\s*?^ {{{column(self._text, start) + 1},}}#[^\r\n]*)*", re.MULTILINE)
        found = below.match(self._text, self._line_end(end))
        assert found is not None
        return Span(self._with_comments_above(start), found.end())

    def _lines_before(self, offset: int, lines: list[str]) -> Edit:
        start = self._with_comments_above(offset)
        return Edit(Span(start, start), "".join(line + self._style.newline for line in lines))

    def _whole_lines(self, start: int, end: int) -> Span:
        """With their line break, and with one of two blank lines that would otherwise meet."""
        text = self._text
        start = line_around(text, start)[0]
        after = re.compile(r"(\r\n?|\n)?([ \t]*(\r\n?|\n))?").match(text, end)
        assert after is not None
        opens_or_blank = re.search(r"(\n[ \t]*\r?|:\r?)\n\Z", text[max(0, start - 80) : start])
        return Span(start, after.end() if opens_or_blank else max(end, after.end(1)))
