"""Calls of other workflows."""

from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding
from specflow_ls.workflow.calls import calls_of


def check(context: CheckContext) -> Iterator[Finding]:
    for name, call in calls_of(context.workflow).items():
        if (callee := context.callees.get(call.workflow)) and callee.fault:
            yield Finding(callee.code, callee.fault, context.value("nodes", name, "workflow"))
