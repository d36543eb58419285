"""A node in SVG: its size follows from its text, and its shape from its kind."""

from math import atan2, ceil, copysign, cos, sin

from specflow_ls.diagram.layout import Box, Point
from specflow_ls.diagram.markup import as_text, element, finding_badge, finding_lines, group, icon, tooltip
from specflow_ls.diagram.overlay import TALLIED, NodeMark, Tally
from specflow_ls.diagram.picture import Card
from specflow_ls.diagram.text_metrics import BOLD, shortened, width, wrapped
from specflow_ls.text import counted

_WIDTH, _LINE = 232, 17
_TITLE, _CAPTION = 13 * BOLD, 11  # font sizes, as in graph.css
_POINT = 16  # how far a gate's corners stick out
_ROUND = 16
_PILLS = ("start", "end", "failure", "wait")
_STACK_WIDTH, _SHEET = 304, 5  # a for-each node has two more sheets behind it, each so much further out
_TALLY_ROOM, _BAR = 34, 186
_PADDING = 20  # around the graph in an open call


class CardShape:
    def __init__(self, card: Card, inside: Point | None = None) -> None:
        """`inside` is the size of the graph in an open call, which lies under the card's own text."""
        self._card = card
        full = _STACK_WIDTH if card.is_for_each else _WIDTH
        full = max(full, ceil(inside[0]) + 2 * _PADDING) if inside else full
        room = full - (28 if card.kind in ("step", "command", "unknown") else 56 if card.kind == "call" else 52)
        self._lines = wrapped(f"{card.alias} {card.title}".strip(), _TITLE, room, 3)
        self._caption = shortened(card.caption, _CAPTION, room)
        used = max(width(self._caption, _CAPTION), *(width(line, _TITLE) for line in self._lines))
        self._notes = [line for note in card.notes for line in wrapped(note, _CAPTION, room, 2)]
        rows = len(self._lines) + bool(self._caption) + len(self._notes)
        self._tab_room = 18 * bool(card.tabs)
        is_pill = card.kind in _PILLS
        self._text_height = rows * _LINE + (16 if is_pill else 22) + self._tab_room
        self._head = self._text_height + _TALLY_ROOM * card.is_for_each
        self._depth = 2 * _SHEET * card.is_for_each
        self._inside = inside
        # In steps, so that typing a title seldom asks for a new layout.
        self._front = Box(
            ceil((used + 52) / 24) * 24 if is_pill else full,
            self._head + (ceil(inside[1]) + 2 * _PADDING + _LINE * card.is_for_each if inside else 0),
        )
        self.box = Box(self._front.width + self._depth, self._front.height + self._depth)

    def corner_inside(self, centre: Point) -> Point:
        """Where the graph in an open call begins."""
        w, h = self._inside or (0, 0)
        left, top = centre[0] - self.box.width / 2, centre[1] - self.box.height / 2
        return left + (self._front.width - w) / 2, top + self._front.height - _PADDING - h

    def svg(self, centre: Point, mark: NodeMark | None, prefix: str = "") -> str:
        card, (w, h) = self._card, self.box
        about = f"{card.kind if card.kind != 'failure' else 'end'} {card.id}"
        corner = {"gate": _POINT, "audit": 8}.get(card.kind, 4)
        return group(
            f"node {card.kind}{' open' * bool(self._inside)}"
            + ("" if card.colour is None else f" session-{card.colour}"),
            centre[0] - w / 2,
            centre[1] - h / 2,
            tooltip(
                f"{card.alias} {card.title}".strip(),
                about,
                card.caption,
                *card.notes,
                *card.details,
                *finding_lines(card.findings),
            ),
            element("rect", "halo", x=-5, y=-5, width=w + 10, height=h + 10, rx=21 if card.kind in _PILLS else 11),
            *self._sheets(),
            *self._outline(),
            *self._text(),
            *self._tabs(),
            _tally(mark.tally if mark else None, self._text_height - 2) if card.is_for_each else "",
            finding_badge(card.findings, corner, 2),
            _status(mark, self._front.width - corner, 2),
            data_node=prefix + card.id,
            data_status=mark.status if mark else None,
        )

    def touched(self, centre: Point, point: Point) -> Point:
        """Graphviz ends an edge at the box. At a corner the outline lies further in."""
        (w, h), x, y = self.box, point[0] - centre[0], point[1] - centre[1]
        if self._card.kind == "gate":
            x = copysign(min(abs(x), w / 2 - _POINT * min(1, abs(y) * 2 / h)), x)
        elif self._card.kind == "merge":
            x = copysign(min(abs(x), w / 2 - _POINT * (y / h + 0.5)), x)
        elif self._card.kind == "audit":
            x = copysign(min(abs(x), w / 2 + h / 2 - 12 - abs(y)), x)
        elif self._card.kind in _PILLS and abs(x) > w / 2 - _ROUND and abs(y) > h / 2 - _ROUND:
            angle = atan2(abs(y) - h / 2 + _ROUND, abs(x) - w / 2 + _ROUND)
            x, y = copysign(w / 2 + _ROUND * (cos(angle) - 1), x), copysign(h / 2 + _ROUND * (sin(angle) - 1), y)
        return round(centre[0] + x, 1), round(centre[1] + y, 1)

    def _sheets(self) -> list[str]:
        (w, h), radius = self._front, 0 if self._card.kind == "command" else 7
        offsets = range(self._depth, 0, -_SHEET)
        return [element("rect", "sheet", x=by, y=by, width=w, height=h, rx=radius) for by in offsets]

    def _frame(self) -> list[str]:
        """A call is a window on another workflow, with a knob that opens it."""
        (w, h), is_open = self._front, bool(self._inside)
        parts = [element("rect", "shape", width=w, height=h, rx=7)]
        if is_open:
            parts.append(element("rect", "well", x=4, y=self._head, width=w - 8, height=h - self._head - 4, rx=4))
            parts += [element("text", "shown-item", x=14, y=self._head + 17)] * self._card.is_for_each
        else:
            parts.append(element("rect", "rim", x=3.5, y=3.5, width=w - 7, height=h - 7, rx=4))
        if self._card.can_open:
            knob = element("rect", "", x=-9, y=-9, width=18, height=18, rx=4)
            about = tooltip("Collapse" if is_open else "Expand")
            parts.append(group("knob", w - 24, 24, about, knob, icon("skipped" if is_open else "plus")))
        return parts

    def _outline(self) -> list[str]:
        kind, (w, h) = self._card.kind, self._front
        if kind == "call":
            return self._frame()
        if kind == "gate":
            return [
                element("path", "shape", d=f"M{_POINT} 0H{w - _POINT}L{w} {h / 2} {w - _POINT} {h}H{_POINT}L0 {h / 2}Z")
            ]
        if kind == "audit":
            return [element("path", "shape", d=f"M12 0H{w - 12}l12 12V{h - 12}l-12 12H12L0 {h - 12}V12Z")]
        if kind == "merge":
            return [element("path", "shape", d=f"M0 0H{w}L{w - _POINT} {h}H{_POINT}Z")]
        if kind == "command":
            return [element("rect", "shape", width=w, height=h), element("path", "rim", d=f"M7 0V{h}M{w - 7} 0V{h}")]
        if kind not in _PILLS:
            stripe = element("rect", "stripe", x=6, y=8, width=4, height=h - 16, rx=2)
            return [element("rect", "shape", width=w, height=h, rx=7), stripe]
        rim = element("rect", "rim", x=3, y=3, width=w - 6, height=h - 6, rx=13) if kind in ("end", "failure") else ""
        return [element("rect", "shape", width=w, height=h, rx=_ROUND), rim, icon(kind, 19, h / 2)]

    def _text(self) -> list[str]:
        card, w, h = self._card, self._front.width, self._text_height
        x = w / 2 if card.kind in ("gate", "audit", "merge") else 33 if card.kind in _PILLS else 18
        first, *rest = self._lines
        alias = card.alias if first.startswith(card.alias) else ""
        rows = [("title", element("tspan", "alias", as_text(alias)) * bool(alias) + as_text(first[len(alias) :]))]
        rows += [("title", as_text(line)) for line in rest] + [("caption", as_text(self._caption))] * bool(
            self._caption
        )
        rows += [("caption", as_text(line)) for line in self._notes]
        top = (h - self._tab_room - len(rows) * _LINE) / 2 + 13
        return [element("text", kind, text, x=x, y=top + row * _LINE) for row, (kind, text) in enumerate(rows)]

    def _tabs(self) -> list[str]:
        left, tabs = (_WIDTH - 58) // 2 if self._card.kind == "gate" else 18, []
        for word in self._card.tabs:
            kind, inset = ("pause", 19) if word == "pauses" else ("place", 7)
            size = ceil(width(word, 10)) + inset + 6
            parts = element("rect", "", y=-8, width=size, height=16, rx=8), element("text", "", word, x=inset, y=3.5)
            tabs.append(group(kind, left, self._text_height - 17, *parts, icon("paused", 11) * (kind == "pause")))
            left += size + 4
        return tabs


def _tally(tally: Tally | None, y: float) -> str:
    """Like the status, it has all its parts without a run."""
    bars, spans, left = [element("rect", "track", width=_BAR, height=6)], [], 0.0
    words = tally.words if tally else {}
    for key in TALLIED:
        size = _BAR * tally.counts[key] / tally.total if tally and tally.total else 0
        bars.append(element("rect", key, x=left, width=size, height=6))
        spans.append(element("tspan", key, " · " * bool(left) + words[key] if key in words else ""))
        left += size
    total = element("text", "total", counted(tally.total, "item") if tally else "no items yet", x=_BAR + 8, y=6.5)
    return group("tally", 18, y, *bars, total, element("text", "counts", *spans, y=23))


def _status(mark: NodeMark | None, x: float, y: float) -> str:
    """Always there, so that a page has only to fill it in."""
    note = element("text", "note", as_text(mark.note if mark else ""), x=11, y=-3)
    return group("status", x, y, element("circle", "badge", r=9), icon(mark.status if mark else "pending"), note)
