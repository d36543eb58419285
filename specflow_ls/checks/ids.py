"""The spelling of ids, variable names and output tags."""

import re
from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import RenameKey
from specflow_ls.text import quoted
from specflow_ls.workflow.fields import ID_PATTERN, TAG_PATTERN, VARIABLE_PATTERN
from specflow_ls.workflow.nodes import Branching
from specflow_ls.workflow.tokens import PREFIX

_ID = re.compile(ID_PATTERN)
_VARIABLE = re.compile(VARIABLE_PATTERN)
_TAG = re.compile(TAG_PATTERN)


def check(context: CheckContext) -> Iterator[Finding]:
    workflow, workflow_id = context.workflow, context.facts.workflow_id
    if workflow_id is not None and not _ID.fullmatch(workflow_id):
        message = (
            f"The file name gives the workflow the id {quoted(workflow_id)}. Rename the file. {_advice(workflow_id)}"
        )
        yield Finding("bad-id", message, context.key("version"))
    places: list[tuple[str, ...]] = [("sessions", name) for name in workflow.sessions]
    for name, node in context.to_check.nodes:
        places.append(("nodes", name))
        if isinstance(node, Branching):
            places.extend(("nodes", name, "branches", branch) for branch in node.branches)
    for path in places:
        if not _ID.fullmatch(path[-1]):
            yield Finding("bad-id", f"{quoted(path[-1])} is not a valid id. {_advice(path[-1])}", context.key(*path))
    for name in workflow.variables:
        if not _VARIABLE.fullmatch(name):
            # Tokens can only name it if it has the prefix, and then the editor's rename reaches them too.
            fixed = valid_variable(name)
            fixes = (
                [] if name.startswith(PREFIX) else [Fix(f"Rename to {fixed}", RenameKey(("variables", name), fixed))]
            )
            message = (
                f'{quoted(name)} is not a valid variable name. Start with "{PREFIX}" and use letters, digits '
                f'and "_", as in {quoted(valid_variable(name))}.'
            )
            yield Finding("bad-id", message, context.key("variables", name), fixes)
    for index, edge in context.to_check.edges:
        if edge.output_tag and not _TAG.fullmatch(edge.output_tag):
            message = (
                f'{quoted(edge.output_tag)} is not a valid output tag. Start with a letter or "_", '
                'and use letters, digits, "_", "." and "-".'
            )
            yield Finding("bad-id", message, context.value("edges", index, "outputTag"))


def valid_id(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name).lower()).strip("-")


def valid_variable(name: str) -> str:
    return PREFIX + (re.sub(r"[^A-Za-z0-9_]+", "_", name.removeprefix(PREFIX)).strip("_") or "task")


def _advice(name: str) -> str:
    fixed = valid_id(name)
    example = f", as in {quoted(fixed)}" if _ID.fullmatch(fixed) else ""
    return f'Start with a letter, and use only a-z, 0-9 and "-"{example}.'
