"""The edits that remove an entry, and keep its comments or take them along."""

import re

from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.comments import comments
from specflow_ls.syntax.places import SHARED, Collection, Places
from specflow_ls.syntax.style import column
from specflow_ls.syntax.tree import KeyPath, Sequence, Span

_COMMA_AFTER = re.compile(r"(?:\s|#[^\r\n]*)*(,[ \t]*)")
_REST_OF_LINE = re.compile(r"[ \t]*(,)?[ \t]*(#[^\r\n]*)?(?=[\r\n])")


class Removing(Places):
    def _remove(self, path: KeyPath, *, with_comments: bool = False) -> list[Edit]:
        holder, text = self._own(path[:-1]), self._text
        assert isinstance(holder, Collection)
        if (span := self._entries(holder, path[-1]).get(path[-1])) is None:
            raise Refusal(SHARED)
        if holder.flow:
            whole = self._remove_lines_in_brackets(holder, span) if with_comments else []
            return whole or self._remove_in_brackets(holder, span, with_comments=with_comments)
        start = self._dash(span.start) if isinstance(holder, Sequence) else span.start
        end = self._line_end(span.end)
        if with_comments and self._starts_line(start):
            return [Edit(self._whole_lines(*self._with_comments(start, end)), "")]
        kept = [text[slice(*comment)] for comment in comments(text, holder, Span(start, end))]
        newline, indent = self._style.newline, " " * column(text, start)
        if not self._starts_line(start):  # the first key of a list item: the next one moves up to the dash
            following = min((other.start for other in self._entries(holder).values() if other.start > end), default=end)
            following = self._dash(following) if isinstance(holder, Sequence) and following > end else following
            kept = [text[slice(*comment)] for comment in comments(text, holder, Span(start, following))]
            return [Edit(Span(start, following), "".join(f"{comment}{newline}{indent}" for comment in kept))]
        if kept:
            return [Edit(Span(start, end), f"{newline}{indent}".join(kept))]
        return [Edit(self._whole_lines(start, end), "")]

    def _remove_lines_in_brackets(self, holder: Collection, span: Span) -> list[Edit]:
        """Nothing, unless the entry has its lines to itself."""
        rest, others = _REST_OF_LINE.match(self._text, span.end), sorted(self._entries(holder).values())
        if not (rest and self._starts_line(span.start) and (rest[1] or span == others[-1])):
            return []
        comma = None if rest[1] or len(others) == 1 else _COMMA_AFTER.match(self._text, others[-2].end)
        lines = Edit(self._whole_lines(self._with_comments_above(span.start), rest.end()), "")
        return [lines, Edit(Span(comma.start(1), comma.start(1) + 1), "")] if comma else [lines]

    def _remove_in_brackets(self, holder: Collection, span: Span, *, with_comments: bool) -> list[Edit]:
        """The comma after the entry goes with it, or else the one before."""
        text = self._text
        earlier = [other.end for other in self._entries(holder).values() if other.end <= span.start]
        comma = _COMMA_AFTER.match(text, span.end, holder.end) or (
            _COMMA_AFTER.match(text, max(earlier)) if earlier else None
        )
        whole = Span(min(span.start, comma.start(1)), max(span.end, comma.end())) if comma else span
        found = comments(text, holder, whole)
        if kept := [text[slice(*one)] for one in found if not (with_comments and span.start < one.start < span.end)]:
            line_break = self._style.newline + " " * column(text, span.start)
            return [Edit(whole, "".join(f" {comment}{line_break}" for comment in kept))]
        alone = self._starts_line(whole.start) and self._line_end(whole.end) == whole.end
        return [Edit(self._whole_lines(*whole) if alone else whole, "")]
