"""How far a call or a for-each node is, in words."""

from specflow_ls.engine.addresses import Address, split
from specflow_ls.runs.observe import Run
from specflow_ls.runs.status import item_counts

_MOST_PLACES = 2


def progress_of(run: Run, node: Address) -> str:
    """Empty for any other node, and for a call that has ended well."""
    if counts := item_counts(run.record, node):
        others = {
            "failed": counts["failed"],
            "interrupted" if run.abandoned else "at work": counts["running"],
            "waiting": counts["waiting"],
        }
        said = [f"{number:,} {word}" for word, number in others.items() if number]
        return ", ".join([f"{counts['done']:,} of {counts['total']:,} done", *said]) if counts["total"] else "no items"
    if (inside := run.record.nodes[node].inside) is None or not inside.opened:
        return ""
    places = sorted(inside.open or inside.failures)
    said = [
        split(one)[1] + (f" ({deeper})" if (deeper := progress_of(run, one)) else "") for one in places[:_MOST_PLACES]
    ]
    more = f" and {len(places) - _MOST_PLACES} more" * (len(places) > _MOST_PLACES)
    return f"at {', '.join(said)}{more}" if places else ""
