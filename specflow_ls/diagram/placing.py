"""A layout in which a person has placed nodes. Any other node goes near its neighbours, where there is room."""

from functools import lru_cache
from itertools import count

from specflow_ls.diagram.areas import Area, Areas
from specflow_ls.diagram.layout import Arrow, Box, Layout, Point, Route, lay_out
from specflow_ls.diagram.routing import points_on, routed

Given = tuple[Point | None, ...]  # the top left corner of each box that has one
_GAP = 16
_EDGE_ROOM = 56, 96  # for an edge with a short label, downwards and sideways


def placed(boxes: tuple[Box, ...], arrows: tuple[Arrow, ...], given: Given) -> list[Point]:
    """The top left corner of every box."""
    automatic = lay_out(boxes, arrows).centres
    if not any(given):
        return [Area.around(centre, box)[:2] for centre, box in zip(automatic, boxes, strict=True)]
    areas = {place: Area.at(corner, boxes[place]) for place, corner in enumerate(given) if corner}
    taken = Areas(areas.values())
    before, after = ([list[int]() for _ in boxes] for _ in range(2))
    for arrow in arrows:
        before[arrow.target].append(arrow.origin)
        after[arrow.origin].append(arrow.target)
    for place in sorted(set(range(len(boxes))) - areas.keys(), key=lambda place: automatic[place][::-1]):
        ends = [next((one for one in side[place] if one in areas), None) for side in (before, after)]
        near = [one for one in ends if one is not None] or [next(iter(areas))]
        # From each neighbour, it lies as it does in the automatic layout.
        x, y = (
            sum(areas[one].centre[axis] + automatic[place][axis] - automatic[one][axis] for one in near) / len(near)
            for axis in (0, 1)
        )
        areas[place] = _free(taken, (x, y), boxes[place])
        taken.add(areas[place])
    return [areas[place][:2] for place in range(len(boxes))]


def _free(taken: Areas, wanted: Point, box: Box) -> Area:
    tries = (
        Area.around((wanted[0] + x * far, wanted[1] + y * far), box)
        for far in count(0, 2 * _GAP)
        for x, y in ((1, 0), (-1, 0), (0, 0.5))
    )
    return next(area for area in tries if not taken.meet(area.grown(_GAP)))


def with_room_for(areas: dict[str, Area], new: str, origin: str, target: str) -> dict[str, Area]:
    """Puts a new node between two others, and pushes on all that lies beyond the first. Unchanged if that fails."""
    upper, lower = areas[origin], areas[target]
    is_sideways = lower.left - upper.right > 2 * max(0, lower.top - upper.bottom)
    seen = {name: area.turned() if is_sideways else area for name, area in areas.items()}
    upper, lower, (left, top, right, bottom) = seen[origin], seen[target], seen.pop(new)
    if lower.top < upper.bottom:
        return areas
    push = max(0, bottom - top + 2 * _EDGE_ROOM[is_sideways] - (lower.top - upper.bottom))
    seen = {name: area.lowered(push) if area.top >= upper.bottom else area for name, area in seen.items()}
    centre = (upper.centre[0] + lower.centre[0]) / 2, (upper.bottom + lower.top + push) / 2
    own = Area.around(centre, Box(round(right - left), round(bottom - top)))
    if Areas(seen.values()).meet(own):
        return areas
    return {name: area.turned() if is_sideways else area for name, area in (seen | {new: own}).items()}


@lru_cache(maxsize=8)
def arranged(closed: tuple[Box, ...], boxes: tuple[Box, ...], arrows: tuple[Arrow, ...], given: Given) -> Layout:
    """Positions are those of the `closed` boxes. An open call pushes away what lies to its right and below it."""
    corners, automatic = placed(closed, arrows, given), lay_out(closed, arrows)
    grown = [(Area.at(at, old), new) for at, old, new in zip(corners, closed, boxes, strict=True) if old != new]
    areas = []
    for (x, y), box in zip(corners, boxes, strict=True):
        right = sum(new.width - (old.right - old.left) for old, new in grown if x >= old.right)
        down = sum(new.height - (old.bottom - old.top) for old, new in grown if y >= old.bottom)
        areas.append(Area.at((x + right, y + down), box))

    def kept(arrow: Arrow, route: Route) -> Route | None:
        """Graphviz's route, if the two ends lie to each other as it has put them."""
        ends = arrow.origin, arrow.target
        (x, y), (other_x, other_y) = (_minus(areas[end].centre, automatic.centres[end]) for end in ends)
        fits = abs(x - other_x) + abs(y - other_y) < 3 and all(closed[end] == boxes[end] for end in ends)
        return _shifted(route, (-x, -y)) if fits else None

    routes = routed(areas, arrows, [*map(kept, arrows, automatic.routes)])
    labels = [
        Area.around(one.label, arrow.label)
        for arrow, one in zip(arrows, routes, strict=True)
        if one.label and arrow.label
    ]
    points = [point for area in (*areas, *labels) for point in (area[:2], area[2:])]
    xs, ys = zip(*points, *(point for route in routes for point in points_on(route)), strict=True)
    origin = min(xs), min(ys)
    centres = [_minus(area.centre, origin) for area in areas]
    return Layout(_minus((max(xs), max(ys)), origin), centres, [_shifted(route, origin) for route in routes])


def _minus(point: Point, other: Point) -> Point:
    return round(point[0] - other[0], 1), round(point[1] - other[1], 1)


def _shifted(route: Route, origin: Point) -> Route:
    curves = [[_minus(point, origin) for point in curve] for curve in route.curves]
    return Route(curves, route.label and _minus(route.label, origin))
