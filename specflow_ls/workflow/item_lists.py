"""What a `forEach` may give."""

from specflow_ls.text import one_line
from specflow_ls.workflow.nodes import MOST_ITEMS
from specflow_ls.workflow.value_types import ValueType, as_text, kind_of


def why_no_list(value: object) -> str | None:
    """Goes on a sentence that begins with the key."""
    if isinstance(value, list):
        return f"gives {len(value):,} items, and {MOST_ITEMS:,} are the most." if len(value) > MOST_ITEMS else None
    found = "null" if value is None else f"{ValueType.of({'type': kind_of(value)})}: {one_line(as_text(value), 80)}"
    advice = ' For the lines of a text, add "| split(\'\\n\')". For JSON, add "| from_json".' * isinstance(value, str)
    return f"must give a list, but it gives {found}.{advice}"
