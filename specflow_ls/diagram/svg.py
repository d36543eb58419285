"""A picture as SVG. The pages and `specflow graph` show the same markup, under the same graph.css."""

import re
from collections.abc import Mapping
from importlib.resources import files

from specflow_ls.diagram.areas import Area
from specflow_ls.diagram.cards import CardShape
from specflow_ls.diagram.layout import Arrow, Box, Point, lay_out
from specflow_ls.diagram.links import LinkShape
from specflow_ls.diagram.markup import ICONS, element, group
from specflow_ls.diagram.overlay import Overlay
from specflow_ls.diagram.picture import Picture
from specflow_ls.diagram.placing import arranged, placed

_MARGIN = 32
_TWO_COLOURS = re.compile(r"light-dark\((#\w+), (#\w+)\)")


def to_svg(
    picture: Picture, overlay: Overlay, *, styled: bool = True, positions: Mapping[str, Point] | None = None
) -> str:
    """Without `styled`, it is for a page that has graph.css, and whose CSP forbids inline styles.

    `positions` has the top left corners that a person has given to some of the nodes.
    """
    size, parts = _drawn(picture, overlay, positions)
    width, height = (round(side + 2 * _MARGIN) for side in size)
    return element(
        "svg",
        "specflow",
        _style() + element("rect", "paper", width="100%", height="100%") if styled else "",
        ICONS,
        group("", _MARGIN, _MARGIN, *parts),
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        aria_label=picture.name or "Workflow",
    )


def areas_of(picture: Picture, positions: Mapping[str, Point]) -> dict[str, Area]:
    """Where each node is drawn with these positions."""
    boxes, arrows = _closed(picture), _arrows(picture, [LinkShape(link) for link in picture.links])
    corners = placed(boxes, arrows, tuple(positions.get(card.id) for card in picture.cards))
    return {card.id: Area.at(corner, box) for card, corner, box in zip(picture.cards, corners, boxes, strict=True)}


def _closed(picture: Picture) -> tuple[Box, ...]:
    return tuple(CardShape(card).box for card in picture.cards)


def _arrows(picture: Picture, links: list[LinkShape]) -> tuple[Arrow, ...]:
    places = {card.id: place for place, card in enumerate(picture.cards)}
    return tuple(
        Arrow(places[link.origin], places[link.target], shape.box, link.closing)
        for link, shape in zip(picture.links, links, strict=True)
    )


def _drawn(picture: Picture, overlay: Overlay, positions: Mapping[str, Point] | None = None) -> tuple[Point, list[str]]:
    """An open call is laid out first, and is one large box to the graph around it."""
    inner = [_drawn(card.inside, Overlay()) if card.inside else None for card in picture.cards]
    cards = [CardShape(card, one[0] if one else None) for card, one in zip(picture.cards, inner, strict=True)]
    links = [LinkShape(link) for link in picture.links]
    boxes, arrows = tuple(card.box for card in cards), _arrows(picture, links)
    given = tuple((positions or {}).get(card.id) for card in picture.cards)
    layout = arranged(_closed(picture), boxes, arrows, given) if any(given) else lay_out(boxes, arrows)
    parts = []
    for link, line, arrow, route in zip(picture.links, links, arrows, layout.routes, strict=True):
        curves = [list(curve) for curve in route.curves]
        for end, place in ((0, arrow.origin), (-1, arrow.target)):
            curves[end][end] = cards[place].touched(layout.centres[place], curves[end][end])
        parts.append(line.svg(route._replace(curves=curves), overlay.edges.get(link.key), picture.prefix))
    for card, shape, centre, one in zip(picture.cards, cards, layout.centres, inner, strict=True):
        parts.append(shape.svg(centre, overlay.nodes.get(card.id), picture.prefix))
        if one:  # beside the call's own element, whose colours and status must not reach it
            parts.append(group("", *shape.corner_inside(centre), *one[1]))
    return layout.size, parts


def _style() -> str:
    """With plain colours, since image viewers do not know `light-dark()`."""
    css = " ".join(
        re.sub(r"(?s)/\*.*?\*/", "", (files("specflow_ls.diagram") / "graph.css").read_text("utf-8")).split()
    )
    light, dark = _TWO_COLOURS.sub(r"\1", css), _TWO_COLOURS.sub(r"\2", css)
    return f"<style>{light} @media (prefers-color-scheme: dark) {{ {dark} }}</style>"
