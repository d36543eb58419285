"""An edge in SVG, with its label."""

from math import atan2, ceil, degrees

from specflow_ls.diagram.layout import Box, Point, Route
from specflow_ls.diagram.markup import as_text, element, finding_badge, finding_lines, group, tooltip
from specflow_ls.diagram.overlay import EdgeMark
from specflow_ls.diagram.picture import Link
from specflow_ls.diagram.text_metrics import BOLD, shortened, width, wrapped

_SIZE, _LINE, _ROOM = 11, 14, 170
_MONOSPACED = 0.62  # ems
_CONDITION_ROOM = 210


class LinkShape:
    def __init__(self, link: Link) -> None:
        self._link = link
        rows = {
            "branch": shortened(link.branch, _SIZE * BOLD, _ROOM),
            "bound": link.bound,
            "tag": link.tag if len(link.tag) <= 28 else link.tag[:27] + "…",
        }
        conditions = [line for one in link.conditions for line in wrapped(one, _SIZE, _CONDITION_ROOM, 2)]
        first, *rest = rows.items()
        self._rows = [row for row in (first, *(("when", line) for line in conditions), *rest) if row[1]]
        digits = len(link.bound) - 7 if link.bound[-1:].isdigit() else 2
        widths = [
            width(rows["branch"], _SIZE * BOLD),
            width(link.bound, _SIZE * BOLD) + digits * _SIZE * _MONOSPACED,  # "10 of 10" must fit too
            max(len(rows["tag"]) * _SIZE * _MONOSPACED, width(rows["tag"], _SIZE * 0.9)),
            *(width(line, _SIZE) for line in conditions),
        ]
        self.box = Box(ceil((max(widths) + 14) / 16) * 16, len(self._rows) * _LINE + 6) if self._rows else None
        if link.origin == link.target:
            self.box = self.box or Box(16, 1)  # something to turn round

    def svg(self, route: Route, mark: EdgeMark | None, prefix: str = "") -> str:
        link, last = self._link, route.curves[-1]
        path = "M" + "L".join(f"{_pair(first)}C{' '.join(map(_pair, rest))}" for first, *rest in route.curves)
        (x, y), before = last[-1], next((point for point in last[::-1] if _distance(point, last[-1]) > 4), last[0])
        turn = degrees(atan2(y - before[1], x - before[0]))
        about = f"{link.origin} → {link.target}{', another pass' if link.closing else ''}"
        badge_x, badge_y = route.label or last[len(last) // 2]
        return element(
            "g",
            "edge" + " closing" * link.closing + " on-error" * link.on_error,
            tooltip(about, link.branch, *link.conditions, link.bound, link.tag, *finding_lines(link.findings)),
            element("path", "halo", d=path),
            element("path", "line", d=path),
            element("path", "head", d="M1 0-8-4.5v9Z", transform=f"translate({x} {y}) rotate({turn:.0f})"),
            self._label(route.label, mark),
            finding_badge(link.findings, badge_x - (self.box.width / 2 + 6 if self.box else 0), badge_y),
            data_edge=prefix + link.key,
            data_taken=str(mark.taken) if mark and mark.taken else None,
            data_declined="true" if mark and mark.declined else None,
        )

    def _label(self, centre: Point | None, mark: EdgeMark | None) -> str:
        if not (centre and self.box and self._rows):
            return ""
        w, h = self.box
        rows = [(kind, mark.count if kind == "bound" and mark and mark.count else text) for kind, text in self._rows]
        lines = (
            element("text", kind, as_text(text), y=14 - h / 2 + row * _LINE) for row, (kind, text) in enumerate(rows)
        )
        return group("label", *centre, element("rect", "", x=-w / 2, y=-h / 2, width=w, height=h, rx=6), *lines)


def _pair(point: Point) -> str:
    return f"{point[0]} {point[1]}"


def _distance(one: Point, other: Point) -> float:
    return abs(one[0] - other[0]) + abs(one[1] - other[1])
