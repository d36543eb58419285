"""A run's values as the page shows them."""

from collections.abc import Mapping

from specflow_ls.runs.outputs import output_text
from specflow_ls.web.messages import NamedValue

_LONGEST = 10_000


def named_values(values: Mapping[str, object]) -> list[NamedValue]:
    texts = ((name, output_text(value)) for name, value in values.items())
    return [{"name": name, "text": text[:_LONGEST] + "…" * (len(text) > _LONGEST)} for name, text in texts]
