"""Other versions of the format, and what is left over from version 1."""

import re

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Put, Remove
from specflow_ls.syntax.tree import KeyPath, Mapping, Scalar, Span


def other_version(root: Mapping) -> Finding | None:
    """Another version gets one finding, since the rules of version 2 would only add noise."""
    version = root.values.get("version")
    if not isinstance(version, Scalar) or not version.text.isdecimal() or version.text.lstrip("0") == "2":
        return None
    span = Span(version.start, version.end)
    if version.text == "1":
        fault = "This is a version 1 workflow, and only version 2 runs."
        message = f'{fault} Convert it with "specflow migrate --write".'
        return Finding("version-1", message, span, in_editor=f"{fault} Its quick fix converts it.")
    return Finding("unknown-version", f"Version {version.text[:20]} is unknown. This release reads version 2.", span)


def old_form(context: CheckContext, path: KeyPath) -> Finding | None:
    fixes = []
    match path:
        case ("edges", int(), "loopback"):
            fixes = [Fix("Remove loopback", Remove(path))]
            advice, span = '"loopback" is from version 1. Remove it: loops follow from the edges.', context.key(*path)
        case ("edges", int(index), "maxTraversals"):
            edge, bound = context.workflow.edges[index], context.written(*path) or ""
            if edge.branch and re.fullmatch("[0-9]{1,9}", bound):
                moved = Put(("nodes", edge.from_, "branches", edge.branch, "maxTraversals"), int(bound))
                fixes = [Fix(f"Move it to the branch {edge.branch}", moved, Remove(path))]
            advice = '"maxTraversals" on an edge is from version 1. Move it to the branch of the gate.'
            span = context.key(*path)
        case ("nodes", str()) if context.written(*path, "kind") == "input":
            advice = 'Input nodes are from version 1. Declare the value under "variables", and remove this node.'
            span = context.value(*path, "kind")
        case _:
            return None
    return Finding("version-1-form", advice, span, fixes)
