"""The process behind `layout`: a line of JSON in, a line out. The answer is a layout, or a text that says why not."""

import json
import sys
from collections import Counter
from typing import Any

_POINTS_PER_INCH = 72
_LARGE = 120  # boxes. Past this, dot stops improving a layout sooner


def _columns(count: int, arrows: list[Any]) -> list[int]:
    """Nodes that follow each other with no fork or join stand in one column."""
    onward = [(origin, target) for origin, target, _, closing in arrows if not closing]
    leaving, entering = Counter(origin for origin, _ in onward), Counter(target for _, target in onward)
    below = {origin: target for origin, target in onward if leaving[origin] == entering[target] == 1}
    columns = list(range(count))
    for top in set(below) - set(below.values()):
        node = top
        while node in below:
            columns[node := below[node]] = top
    return columns


def _source(boxes: list[Any], arrows: list[Any]) -> str:
    """A label is a box on its edge, so that it covers nothing. A closing edge is turned round, to keep the order."""

    columns = _columns(len(boxes), arrows)

    def box(name: str, column: int | str, width: int, height: int) -> str:
        return f"{name} [group={column} width={width / _POINTS_PER_INCH:.3f} height={height / _POINTS_PER_INCH:.3f}]"

    effort = "nslimit=2 nslimit1=2 mclimit=0.3" if len(boxes) > _LARGE else ""
    lines = [f'graph [ranksep=0.25 nodesep=0.4 {effort}] node [shape=box fixedsize=true label=""] edge [dir=none]']
    lines += [box(f"n{place}", columns[place], *size) for place, size in enumerate(boxes)]
    for place, (origin, target, label, closing) in enumerate(arrows):
        upper, lower = (target, origin) if closing else (origin, target)
        is_straight = not closing and columns[origin] == columns[target]
        weight = f"weight={1 if closing else 30 if is_straight else 3}"
        if label is None:
            lines.append(f"n{upper} -> n{lower} [id=a{place} minlen=2 {weight}]")
            continue
        last = f"n{lower} -> l{place}" if upper == lower else f"l{place} -> n{lower}"
        lines += [
            box(f"l{place}", columns[upper] if is_straight else f"l{place}", *label),
            f"n{upper} -> l{place} [id=a{place} {weight}]",
            f"{last} [id=b{place} {weight}]",
        ]
    return "digraph {" + "\n".join(lines) + "}"


def _layout(boxes: list[Any], arrows: list[Any]) -> object:
    from pygraphviz import AGraph

    graph = AGraph(string=_source(boxes, arrows))
    graph.layout("dot")
    _, _, width, height = map(float, graph.graph_attr["bb"].split(","))

    def points(positions: str) -> list[tuple[float, float]]:
        pairs = (pair.split(",") for pair in positions.split())
        return [(round(float(x), 1), round(height - float(y), 1)) for x, y in pairs]

    centres = {str(node): points(node.attr["pos"])[0] for node in graph.nodes_iter()}
    curves = {edge.attr["id"]: points(edge.attr["pos"]) for edge in graph.edges_iter(keys=False)}
    graph.close()
    routes = []
    for place, (origin, target, label, closing) in enumerate(arrows):
        parts = [curves[f"a{place}"]]
        if label:
            parts.append(curves[f"b{place}"][:: -1 if origin == target else 1])
        routes.append(([part[::-1] for part in reversed(parts)] if closing else parts, centres.get(f"l{place}")))
    return (width, height), [centres[f"n{place}"] for place in range(len(boxes))], routes


def main() -> None:
    for line in sys.stdin:
        try:
            answer = _layout(*json.loads(line))
        except Exception as error:
            answer = f"{type(error).__name__}: {error}"
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
