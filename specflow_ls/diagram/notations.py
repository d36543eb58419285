"""A picture in Mermaid and in DOT, for tools that lay it out themselves."""

import re
from collections.abc import Iterable

from specflow_ls.diagram.overlay import Overlay
from specflow_ls.diagram.picture import Card, Link, Picture
from specflow_ls.text import counted, one_line

_COLOURS = ("#0b63ce", "#b4500b", "#0a7b6c", "#8a3ffc", "#c2257f", "#5d7300", "#00749b", "#7d5a44")
_RED = "#c4202c"
_LONGEST_CONDITION = 60
_MERMAID_SHAPES = {
    "start": ("([", "])"),
    "end": ("(((", ")))"),
    "failure": ("(((", ")))"),
    "wait": ("([", "])"),
    "gate": ("{{", "}}"),
    "command": ("[[", "]]"),
    "audit": ("[/", "/]"),
    "merge": ("[\\", "/]"),
    "call": (">", "]"),
}
_DOT_SHAPES = {
    "start": "shape=oval",
    "end": "shape=oval peripheries=2",
    "failure": "shape=octagon peripheries=2",
    "wait": "shape=oval style=dashed",
    "gate": "shape=hexagon",
    "command": "shape=box style=solid",
    "audit": "shape=octagon",
    "merge": "shape=invtrapezium",
    "call": "shape=tab style=solid",
}
_DOT_STACK = "shape=box3d style=solid"
# Mermaid reads Markdown, HTML, icons and formulas in a label, so all that could start one becomes an entity.
_MERMAID_MARKUP = re.compile(r"[!-+./:->@\[-`{-~]|(?<!\w)-|-(?!\w)")


def to_mermaid(picture: Picture, overlay: Overlay) -> str:
    def label(lines: list[str]) -> str:
        return '"' + "<br/>".join(_MERMAID_MARKUP.sub(lambda mark: f"#{ord(mark[0])};", line) for line in lines) + '"'

    names, lines = _names(picture), []
    for card in picture.cards:
        opening, closing = _MERMAID_SHAPES.get(card.kind, ("(", ")"))
        colour = "" if card.colour is None else f":::session{card.colour}"
        lines.append(f"{names[card.id]}{opening}{label(_card_lines(card, overlay))}{closing}{colour}")
    for link in picture.links:
        arrow = "-.->" if link.closing else "==>" if _is_taken(link, overlay) else "-->"
        arrow = arrow.replace(">", "x") if link.on_error else arrow
        words = _link_lines(link, overlay)
        lines.append(f"{names[link.origin]} {arrow}{f'|{label(words)}|' if words else ''} {names[link.target]}")
    if on_error := [str(place) for place, link in enumerate(picture.links) if link.on_error]:
        lines.append(f"linkStyle {','.join(on_error)} stroke:{_RED}")
    used = sorted({card.colour for card in picture.cards if card.colour is not None})
    lines += [f"classDef session{colour} stroke:{_COLOURS[colour]},stroke-width:2px" for colour in used]
    lines += [f"style {names[card.id]} stroke-width:5px" for card in picture.cards if card.is_for_each]
    return "\n  ".join(["flowchart TD", *lines])


def to_dot(picture: Picture, overlay: Overlay) -> str:
    def label(lines: Iterable[str], key: str = "label") -> str:
        return f'{key}="' + "\\n".join(re.sub(r'["\\]', r"\\\g<0>", line).replace("&", "&amp;") for line in lines) + '"'

    names = _names(picture)
    lines = ['node [shape=box style=rounded fontname="Helvetica"]', 'edge [fontname="Helvetica" fontsize=11]']
    for card in picture.cards:
        colour = "" if card.colour is None else f'color="{_COLOURS[card.colour]}" penwidth=2'
        shape = _DOT_STACK if card.is_for_each else _DOT_SHAPES.get(card.kind)
        looks = filter(None, [label(_card_lines(card, overlay)), shape, colour])
        lines.append(f"{names[card.id]} [{' '.join(looks)}]")
    for link in picture.links:
        stroke = " style=dashed" * link.closing + " penwidth=2.5" * _is_taken(link, overlay)
        stroke += f' color="{_RED}" arrowhead=empty' * link.on_error
        stroke += f" {label(link.conditions, 'labeltooltip')}" * bool(link.conditions)
        lines.append(f"{names[link.origin]} -> {names[link.target]} [{label(_link_lines(link, overlay))}{stroke}]")
    return "\n  ".join(["digraph workflow {", *lines]) + "\n}"


def _names(picture: Picture) -> dict[str, str]:
    """Numbered, since an id may be a keyword such as `end` or `graph`."""
    return {
        card.id: f"n{place}_{re.sub('[^a-z0-9]', '_', card.id[:40])}" for place, card in enumerate(picture.cards, 1)
    }


def _card_lines(card: Card, overlay: Overlay) -> list[str]:
    mark, codes = overlay.nodes.get(card.id), dict.fromkeys(f"{one.severity} {one.code}" for one in card.findings)
    notes = (one_line(note, _LONGEST_CONDITION) for note in card.notes)
    lines = [f"{card.alias} {card.title}".strip(), card.caption, *notes, *card.tabs, *codes]
    if mark and mark.tally:
        lines.append(", ".join([counted(mark.tally.total, "item"), *mark.tally.words.values()]))
    return list(filter(None, [*lines, f"{mark.status} {mark.note}".strip() if mark else ""]))


def _link_lines(link: Link, overlay: Overlay) -> list[str]:
    mark = overlay.edges.get(link.key)
    conditions = [one_line(one, _LONGEST_CONDITION) for one in link.conditions]
    return list(filter(None, [link.branch, *conditions, (mark and mark.count) or link.bound, link.tag]))


def _is_taken(link: Link, overlay: Overlay) -> bool:
    return link.key in overlay.edges and overlay.edges[link.key].taken > 0
