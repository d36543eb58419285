"""A run's values as the page shows them."""

from collections.abc import Mapping

from specflow_ls.runs.outputs import output_text
from specflow_ls.text import one_line
from specflow_ls.web.messages import NamedValue
from specflow_ls.workflow.value_types import item_name

_LONGEST, _LONGEST_LABEL = 10_000, 200


def item_label(item: object) -> str:
    return one_line(item_name(item), _LONGEST_LABEL) or '""'


def named_values(values: Mapping[str, object], longest: int = _LONGEST) -> list[NamedValue]:
    texts = ((name, output_text(value)) for name, value in values.items())
    return [{"name": name, "text": text[:longest] + "…" * (len(text) > longest)} for name, text in texts]
