"""Other versions of the format, and what is left over from version 1."""

from specflow_ls.checks.finding import Finding
from specflow_ls.checks.subject import Subject
from specflow_ls.syntax.tree import KeyPath, Mapping, Scalar, Span


def other_version(root: Mapping) -> Finding | None:
    """Another version gets one finding, since the rules of version 2 would only add noise."""
    version = root.values.get("version")
    if not isinstance(version, Scalar) or not version.text.isdecimal() or version.text.lstrip("0") == "2":
        return None
    span = Span(version.start, version.end)
    if version.text == "1":
        message = (
            'This is a version 1 workflow, and only version 2 runs. Set "version: 2", add a start node, '
            'turn input nodes into "variables", and move "maxTraversals" from edges to branches.'
        )
        return Finding("version-1", message, span)
    return Finding("unknown-version", f"Version {version.text[:20]} is unknown. This release reads version 2.", span)


def old_form(subject: Subject, path: KeyPath) -> Finding | None:
    match path:
        case ("edges", int(), "loopback"):
            advice, span = '"loopback" is from version 1. Remove it: loops follow from the edges.', subject.key(*path)
        case ("edges", int(), "maxTraversals"):
            advice = '"maxTraversals" on an edge is from version 1. Move it to the branch of the gate.'
            span = subject.key(*path)
        case ("nodes", str()) if subject.written(*path, "kind") == "input":
            advice = 'Input nodes are from version 1. Declare the value under "variables", and remove this node.'
            span = subject.value(*path, "kind")
        case _:
            return None
    return Finding("version-1-form", advice, span)
