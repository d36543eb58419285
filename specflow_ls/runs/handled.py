"""The failures that a run went on after, for a summary that lists them apart from its notices."""

from collections.abc import Collection

from specflow_ls.engine.addresses import index_of
from specflow_ls.engine.record import Record
from specflow_ls.text import counted, quoted


def other_notices(record: Record) -> list[str]:
    """Each handled failure is a notice too, and must not be shown twice."""
    names = {one.node for one in record.handled if not record.is_item(one.node)}
    told = tuple(
        f"{kind} {quoted(name)} failed, and its error edge was taken" for name in names for kind in ("Step", "Call")
    )
    return [notice for notice in record.evidence.notices if not notice.startswith(told)]


def with_handled(count: int) -> str:
    """Goes after a run's status, since a bare "success" would hide them."""
    return f", with {counted(count, 'handled failure')}" if count else ""


def with_failures(nodes: Collection[str]) -> str:
    """The same from their addresses, which tell the items apart."""
    items = sum(index_of(name) is not None for name in nodes)
    parts = ((items, "failed item"), (len(nodes) - items, "handled failure"))
    return f", with {' and '.join(counted(*part) for part in parts if part[0])}" if nodes else ""
