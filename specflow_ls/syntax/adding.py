"""The edits that add or replace a value."""

import json
import re

from specflow_ls.refusal import Refusal
from specflow_ls.syntax import changes
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.comments import is_block_text
from specflow_ls.syntax.lines import line_around
from specflow_ls.syntax.places import SHARED, Collection, Places
from specflow_ls.syntax.style import column, is_plain
from specflow_ls.syntax.tree import KeyPath, Mapping, Node, Scalar, Sequence, Span, child, to_data

_PROPERTIES = re.compile(r"([&!]\S*\s+)*")
_FITS_A_BLOCK = re.compile(r"(?=\S)[^\x00-\x08\x0b-\x1f\x7f-\x9f]*\S\n?")


class Adding(Places):
    def _put(self, put: changes.Put) -> list[Edit]:
        path, value = put.path, put.value
        if isinstance(path[-1], int) and isinstance(items := self._own(path[:-1]), Sequence):
            return [self._put_item(items, path[-1], value)]
        while not isinstance(child(self._root, *path[:-1]), Collection):
            path, value = path[:-1], {path[-1]: value}
        holder, key = self._map(path[:-1]), str(path[-1])
        present = holder.values.get(key)
        if present is None or not (span := self._entries(holder, key).get(key)):
            return [self._add_entry(holder, key, value, put.after, put.before)]
        if isinstance(present, Scalar) and present.text and isinstance(value, str):
            return [self._replace(present, value, holder.flow)]
        after_key = Span(holder.keys[key].end, span.end)
        if holder.flow:
            return [Edit(after_key, f": {self._style.flow(value)}")]
        first, *rest = self._style.entry("k", value, column(self._text, span.start))
        keeps_comment_above = present.start == present.end or (rest and span.end <= self._line_end(span.start))
        trailing = self._text[span.end : self._line_end(span.end)].lstrip(" :") if keeps_comment_above else ""
        end = self._line_end(span.end) if keeps_comment_above else span.end
        head = first.lstrip()[1:] + (f" {trailing}" if trailing else "")
        return [Edit(Span(after_key.start, end), self._style.newline.join([head, *rest]))]

    def _put_item(self, holder: Sequence, index: int, value: object) -> Edit:
        if isinstance(present := holder.items[index], Scalar) and present.text and isinstance(value, str):
            return self._replace(present, value, holder.flow)
        span = self._entries(holder, index)[index]
        return Edit(span, " " * (span.start == span.end) + self._style.flow(value))

    def _add_entry(self, holder: Mapping, key: str, value: object, after: str | None, before: str | None) -> Edit:
        style, entries = self._style, self._entries(holder)
        spans = sorted(entries.values())
        if holder.flow:
            written = f"{style.flow(key)}: {style.flow(value)}"
            return self._add_in_brackets(holder, written, entries.get(after or ""), entries.get(before or ""))
        at = column(self._text, spans[0].start) if spans else column(self._text, self._text.index("<<", holder.start))
        in_brackets = isinstance(value, dict) and value and spans and _all_flow(list(holder.values.values()))
        lines = [f"{' ' * at}{key}: {style.flow(value)}"] if in_brackets else style.entry(key, value, at)
        gap = [""] if self._is_spaced(spans) and isinstance(value, dict | list) else []
        if before in entries and self._starts_line(entries[before].start):
            return self._lines_before(entries[before].start, [*lines, *gap])
        last = (
            entries[after]
            if after in entries
            else Span(spans[-1].start if spans else holder.start, self._end_of(holder))
        )
        return self._lines_after(self._with_comments(*last).end, [*gap, *lines])

    def _add_item(self, holder: Sequence, value: object, after: int | None) -> Edit:
        spans = list(self._entries(holder).values())
        if holder.flow:
            beside = spans[max(after, 0)] if spans and after is not None else None
            return self._add_in_brackets(holder, self._style.flow(value), beside, beside if after == -1 else None)
        dash = column(self._text, self._dash(spans[0].start))
        at = max(dash + 2, column(self._text, spans[0].start))
        if _all_flow(holder.items):
            lines = [f"{' ' * dash}-{' ' * (at - dash - 1)}{self._style.flow(value)}"]
        else:
            lines = self._style.item(value, dash, at)
        if after == -1:
            if not self._starts_line(self._dash(spans[0].start)):
                raise Refusal("This list starts on the line of another, so it has to be changed by hand.")
            return self._lines_before(self._dash(spans[0].start), lines + [""] * self._is_spaced(spans))
        last = spans[-1 if after is None else after]
        end = self._with_comments(self._dash(last.start), last.end).end
        return self._lines_after(end, [""] * self._is_spaced(spans) + lines)

    def _add_in_brackets(self, holder: Collection, written: str, after: Span | None, before: Span | None) -> Edit:
        spans = sorted(self._entries(holder).values())
        if not spans:
            opening = re.compile(r"[\[{]").search(self._text, holder.start, holder.end)
            at = opening.end() if opening else holder.start
            return Edit(Span(at, at), written + (", " if self._text[at : holder.end - 1].strip() else ""))
        beside = before or after or spans[-1]
        indent = self._text[line_around(self._text, beside.start)[0] : beside.start]
        separator = f",{self._style.newline}{indent}" if self._starts_line(beside.start) else ", "
        if before:
            return Edit(Span(before.start, before.start), written + separator)
        padding = " " if self._text[beside.end - 1] == ":" else ""  # `a:,` is valid, but only to the slow parser
        return Edit(Span(beside.end, beside.end), padding + separator + written)

    def _add_text(self, path: KeyPath, words: str) -> list[Edit]:
        scalar, text = self._own(path), self._text
        if not isinstance(scalar, Scalar) or not scalar.text.strip() or to_data(scalar) is None:
            return self._put(changes.Put(path, words))
        if text[scalar.start] == "*":
            raise Refusal(SHARED)
        if is_block_text(text, scalar):
            body = self._line_end(scalar.start)
            first = scalar.end - len(text[body : scalar.end].lstrip())
            return [
                self._lines_after(
                    scalar.start + len(text[scalar.start : scalar.end].rstrip()), [" " * column(text, first) + words]
                )
            ]
        at = scalar.end - (text[scalar.end - 1] in "\"'" and not scalar.plain)
        return [Edit(Span(at, at), f" {words}")]

    def _put_block(self, path: KeyPath, value: str) -> list[Edit]:
        holder, scalar, text = self._map(path[:-1]), self._own(path), self._text
        if holder.flow or not isinstance(scalar, Scalar) or not scalar.text or not _FITS_A_BLOCK.fullmatch(value):
            return self._put(changes.Put(path, value))
        start, end = self._value_span(scalar)
        was_block, line_end = is_block_text(text, scalar), self._line_end(start if is_block_text(text, scalar) else end)
        comment = self._header_comment(start) if was_block else text[end:line_end]
        indent = column(text, holder.keys[str(path[-1])].start) + self._style.indent
        if was_block and scalar.text.strip():
            indent = column(text, end - len(text[line_end:end].lstrip()))
        header = ("|" if value.endswith("\n") else "|-") + comment
        lines = (line and " " * indent + line for line in value.removesuffix("\n").split("\n"))
        ending = self._style.newline * (max(end, line_end) == len(text) and value.endswith("\n"))
        return [Edit(Span(start, max(end, line_end)), self._style.newline.join([header, *lines]) + ending)]

    def _header_comment(self, start: int) -> str:
        return self._text[start : self._line_end(start)].lstrip("|>+-0123456789")

    def _value_span(self, scalar: Scalar) -> Span:
        """Without its anchor and tag."""
        properties = _PROPERTIES.match(self._text, scalar.start, scalar.end)
        start = properties.end() if properties else scalar.start
        return Span(start, self._content_end(start, scalar.end))

    def _replace(self, scalar: Scalar, value: str, in_brackets: bool) -> Edit:
        start, end = self._value_span(scalar)
        if self._text[start] == "'" and value.isprintable():
            return Edit(Span(start, end), "'" + value.replace("'", "''") + "'")
        bare = self._text[start] != '"' and is_plain(value, in_brackets=in_brackets)
        comment = self._header_comment(start) if is_block_text(self._text, scalar) else ""
        return Edit(Span(start, end), (value if bare else json.dumps(value, ensure_ascii=False)) + comment)


def _all_flow(values: list[Node]) -> bool:
    return bool(values) and all(isinstance(value, Mapping) and value.flow and value.keys for value in values)
