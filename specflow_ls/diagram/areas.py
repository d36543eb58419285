"""Rectangles, and a quick way to ask whether any of them lies in a place."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from specflow_ls.diagram.layout import Box, Point

_CELL = 200


class Area(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def at(cls, corner: Point, box: Box) -> "Area":
        return cls(*corner, corner[0] + box.width, corner[1] + box.height)

    @classmethod
    def around(cls, centre: Point, box: Box) -> "Area":
        return cls.at((centre[0] - box.width / 2, centre[1] - box.height / 2), box)

    @property
    def centre(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def grown(self, by: float) -> "Area":
        return Area(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def lowered(self, by: float) -> "Area":
        return Area(self.left, self.top + by, self.right, self.bottom + by)

    def turned(self) -> "Area":
        """With x and y swapped."""
        return Area(self.top, self.left, self.bottom, self.right)


class Areas:
    def __init__(self, areas: Iterable[Area] = ()) -> None:
        self._cells: defaultdict[tuple[int, int], list[Area]] = defaultdict(list)
        for area in areas:
            self.add(area)

    def add(self, area: Area) -> None:
        for cell in _cells(area):
            self._cells[cell].append(area)

    def meet(self, area: Area) -> bool:
        return any(
            one.left < area.right and area.left < one.right and one.top < area.bottom and area.top < one.bottom
            for cell in _cells(area)
            for one in self._cells.get(cell, ())
        )

    def hold(self, point: Point) -> bool:
        x, y = point
        near = self._cells.get((int(x // _CELL), int(y // _CELL)), ())
        return any(left < x < right and top < y < bottom for left, top, right, bottom in near)


def _cells(area: Area) -> Iterator[tuple[int, int]]:
    left, top, right, bottom = (int(side // _CELL) for side in area)
    return product(range(left, right + 1), range(top, bottom + 1))
