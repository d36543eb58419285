"""Hover on a call: what the workflow that it calls is for, takes and gives."""

from collections.abc import Iterator

from specflow_ls.ide.call_completion import described_input
from specflow_ls.ide.markdown import code, plain
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.inference import outputs_type
from specflow_ls.workflow.tokens import PREFIX

_MOST_ROWS = 20


def describe_callee(callee: Graph) -> Iterator[str]:
    yield plain(callee.workflow.description)
    inputs = [
        (name.removeprefix(PREFIX), described_input(one), one.description or one.title)
        for name, one in callee.workflow.variables.items()
    ]
    yield _rows("Inputs", inputs) if inputs else "It takes no inputs."
    yield _rows("Outputs", [(name, str(one), one.description) for name, one in outputs_type(callee).fields.items()])


def _rows(title: str, rows: list[tuple[str, str, str]]) -> str:
    lines = [f"- {code(name)}: {plain('. '.join(filter(None, said)))}" for name, *said in rows[:_MOST_ROWS]]
    return "\n".join([f"{title}:", *lines, *["- …"] * (len(rows) > _MOST_ROWS)])
