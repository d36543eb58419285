"""Edges between boxes that a person has placed. Each takes the first of a few ways on which it covers nothing."""

from collections.abc import Iterator, Sequence
from itertools import chain
from math import dist

from specflow_ls.diagram.areas import Area, Areas
from specflow_ls.diagram.layout import Arrow, Box, Point, Route

_NO_LABEL = Box(14, 14)  # keeps two edges between the same nodes apart
_LANE = 60
_DOT = Box(2, 2)


def routed(boxes: Sequence[Area], arrows: Sequence[Arrow], wishes: Sequence[Route | None]) -> list[Route]:
    """A wish is granted unless something lies in its way."""
    cards, labels, lines = Areas(box.grown(-3) for box in boxes), Areas(), Areas()

    def middle(route: Route, arrow: Arrow) -> Area:
        return Area.around(route.label or (points := points_on(route))[len(points) // 2], arrow.label or _NO_LABEL)

    def cost(route: Route, arrow: Arrow) -> int:
        own, points = middle(route, arrow), points_on(route)
        covered = 8 * cards.meet(own.grown(8 * bool(arrow.label))) + 8 * labels.meet(own)
        crossed = 6 * sum(map(cards.hold, points)) + sum(map(labels.hold, points))
        return covered + crossed + (arrow.label is not None and lines.meet(own))

    def best(arrow: Arrow) -> Route:
        tried = []
        for route in _ways(boxes[arrow.origin], boxes[arrow.target], arrow):
            if not (price := cost(route, arrow)):
                return route
            tried.append((price, route))
        return min(tried, key=lambda one: one[0])[1]

    found: dict[int, Route] = {}
    for place in sorted(range(len(arrows)), key=lambda place: (not wishes[place], arrows[place].closing)):
        arrow, wish = arrows[place], wishes[place]
        is_clear = wish and not any(map(cards.hold, points_on(wish))) and not cards.meet(middle(wish, arrow))
        found[place] = route = wish if wish and is_clear else best(arrow)
        labels.add(middle(route, arrow))
        for point in points_on(route):
            lines.add(Area.around(point, _DOT))
    return [found[place] for place in range(len(arrows))]


def points_on(route: Route) -> list[Point]:
    """Close enough together that no card fits between two, unless the edge is very long."""
    points = []
    for curve in route.curves:
        for (ax, ay), (bx, by), (cx, cy), (dx, dy) in (curve[at : at + 4] for at in range(0, len(curve) - 3, 3)):
            steps = min(3 + int(dist((ax, ay), (dx, dy)) / 14), 48)
            for t in (step / steps for step in range(steps + 1)):
                a, b, c, d = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3
                points.append((a * ax + b * bx + c * cx + d * dx, a * ay + b * by + c * cy + d * dy))
    return points


def _ways(origin: Area, target: Area, arrow: Arrow) -> Iterator[Route]:
    """Those of the axis on which the boxes lie further apart come first."""
    label, turned = arrow.label or _NO_LABEL, (origin.turned(), target.turned())
    down = [way(origin, target, label.width) for way in (_across, _around)]
    sideways = [map(_turned, way(*turned, label.height)) for way in (_across, _around)]
    first, second = (down, sideways) if _gap(origin, target) * 2 >= _gap(*turned) else (sideways, down)
    if origin is target:
        return chain(down[1], sideways[1])
    return chain(first[arrow.closing], first[not arrow.closing], *second)


def _gap(one: Area, other: Area) -> float:
    return max(other.top - one.bottom, one.top - other.bottom)


def _across(origin: Area, target: Area, room: int) -> Iterator[Route]:
    """From the bottom of one to the top of the other, or the other way round."""
    if _gap(origin, target) < 12:
        return
    start, end = (origin.bottom, target.top) if origin.top < target.top else (origin.top, target.bottom)
    lean, reach = (target.centre[0] - origin.centre[0]) / 4, (end - start) / 4
    for aside in (0, room / 2 + 20, -room / 2 - 20):
        first, last = _along(origin, lean + aside / 2), _along(target, aside / 2 - lean)
        x, y, run = (first + last + aside) / 2, (start + end) / 2, (last - first) / 4
        there = [(first, start), (first, start + reach), (x - run, y - reach / 2), (x, y)]
        yield Route([there, [(x, y), (x + run, y + reach / 2), (last, end - reach), (last, end)]], (x, y))
    # With tight corners, to stay in the lane between two rows.
    first, last = _along(origin, lean), _along(target, -lean)
    for y in (start + 2 * reach, start + reach, end - reach):
        x = (first + last) / 2
        there = [(first, start), (first, y), (first, y), (x, y)]
        yield Route([there, [(x, y), (last, y), (last, y), (last, end)]], (x, y))


def _along(box: Area, offset: float) -> float:
    most = max(0, (box.right - box.left) / 2 - 24)
    return box.centre[0] + max(-most, min(most, offset))


def _around(origin: Area, target: Area, room: int) -> Iterator[Route]:
    """Out of one side, and into the same side of the other."""
    apart = (10 if origin is target else 4) * (1 if origin.centre[1] < target.centre[1] else -1)
    start, end = origin.centre[1] + apart, target.centre[1] - apart
    y = (start + end) / 2
    for lane in range(4):
        out = room / 2 + 28 + lane * _LANE
        right = origin.right, target.right, max(origin.right, target.right) + out
        left = origin.left, target.left, min(origin.left, target.left) - out
        for first, last, x in (right, left):
            there = [(first, start), (x, start), (x, start), (x, y)]
            yield Route([there, [(x, y), (x, end), (x, end), (last, end)]], (x, y))


def _turned(route: Route) -> Route:
    return Route([[point[::-1] for point in curve] for curve in route.curves], route.label and route.label[::-1])
