"""Inlay hints: a gate's loop count, and what a step's last activation took."""

from collections.abc import Iterator

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.record import Record
from specflow_ls.ide.source import Source
from specflow_ls.syntax.tree import keys_at
from specflow_ls.workflow.nodes import Branching, Gate


def inlays(source: Source, last_run: Record | None) -> Iterator[tuple[int, str]]:
    """Each with its offset, which is just after the colon of the node's key."""
    for name, key in keys_at(source.root, "nodes").items():
        node = source.graph.nodes.get(name) if source.graph else None
        ran = last_run.nodes.get(Address(name)) if last_run else None
        notes = []
        if isinstance(node, Branching):
            for branch, about in node.branches.items():
                if bound := about.max_traversals:
                    taken = f"{last_run.traversals[Address(name), branch]} of" if last_run and ran else "up to"
                    notes.append(f"{branch} {taken} {bound}")
        if not isinstance(node, Gate) and last_run and ran and not last_run.header.rehearsal and ran.last_usage.seconds:
            notes.append(str(ran.last_usage))
        if notes:
            yield key.end + source.text.startswith(":", key.end), ", ".join(notes)
