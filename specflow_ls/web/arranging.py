"""What a move and a new node do to the stored positions. All nodes get the places that they are drawn at."""

from collections.abc import Collection

from specflow_ls.diagram.areas import Area
from specflow_ls.diagram.picture import picture_of
from specflow_ls.diagram.placing import with_room_for
from specflow_ls.diagram.svg import areas_of
from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from specflow_ls.text import quoted
from specflow_ls.workspace.canvas import Canvas


def move(source: Source, node: str, x: float, y: float, canvas: Canvas) -> None:
    picture = picture_of(source.analysis)
    areas = areas_of(picture, canvas.positions({card.id for card in picture.cards}))
    if node not in areas:
        raise Refusal(f"The workflow has no node {quoted(node)}.", "not-found")
    left, top, right, bottom = areas[node]
    _store(canvas, areas | {node: Area(left + x, top + y, right + x, bottom + y)})


def make_room(source: Source, old_nodes: Collection[str], canvas: Canvas) -> None:
    """For each node that is new on an edge, unless the layout is automatic."""
    if not (positions := canvas.positions(old_nodes)):
        return
    picture = picture_of(source.analysis)
    areas, onward = areas_of(picture, positions), [link for link in picture.links if not link.closing]
    for name in areas.keys() - old_nodes:
        origin = next((link.origin for link in onward if link.target == name), None)
        target = next((link.target for link in onward if link.origin == name), None)
        if origin and target:
            areas = with_room_for(areas, name, origin, target)
    _store(canvas, areas)


def _store(canvas: Canvas, areas: dict[str, Area]) -> None:
    canvas.place({name: (left, top, round(right - left)) for name, (left, top, right, _) in areas.items()})
