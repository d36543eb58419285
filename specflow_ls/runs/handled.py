"""The failures that error edges took, for a summary that lists them apart from its notices."""

from specflow_ls.engine.record import Record
from specflow_ls.text import counted, quoted


def other_notices(record: Record) -> list[str]:
    """Each handled failure is a notice too, and must not be shown twice."""
    told = tuple({f"Step {quoted(one.node)} failed, and its error edge was taken" for one in record.handled})
    return [notice for notice in record.evidence.notices if not notice.startswith(told)]


def with_handled(count: int) -> str:
    """Goes after a run's status, since a bare "success" would hide them."""
    return f", with {counted(count, 'handled failure')}" if count else ""
