"""A workflow's outline."""

from dataclasses import dataclass, field, replace

from specflow_ls.syntax.tree import Mapping, Node, Span, child, keys_at, text_at
from specflow_ls.text import one_line


@dataclass(frozen=True)
class Entry:
    name: str
    kind: str  # section, variable, session, branch, output, or a node's kind
    detail: str
    span: Span
    name_span: Span
    children: list["Entry"] = field(default_factory=list)


def outline(root: Node | None) -> list[Entry]:
    sections = {
        "variables": lambda name: _entry(root, ("variables", name), "variable", "title"),
        "sessions": lambda name: _entry(root, ("sessions", name), "session", "agentServerId"),
        "nodes": lambda name: _node(root, name),
        "edges": None,
        "outputs": lambda name: _entry(root, ("outputs", name), "output", ""),
    }
    return [
        _entry(root, (section,), "section", "", [member(name) for name in keys_at(root, section) if member])
        for section in keys_at(root)
        if section in sections
        for member in [sections[section]]
    ]


def _node(root: Node | None, name: str) -> Entry:
    path = ("nodes", name, "branches")
    branches = [_entry(root, (*path, key), "branch", "label") for key in keys_at(root, *path)]
    entry = _entry(root, path[:2], text_at(root, "nodes", name, "kind") or "step", "title", branches)
    called, merged = (text_at(root, "nodes", name, key) for key in ("workflow", "items"))
    each = "for each" if child(root, "nodes", name, "forEach") else ""
    notes = [entry.detail, called and f"calls {called}", merged and f"items of {merged}", each]
    return replace(entry, detail=one_line(", ".join(filter(None, notes)), 120))


def _entry(
    root: Node | None, path: tuple[str, ...], kind: str, detail: str, children: list[Entry] | None = None
) -> Entry:
    holder = child(root, *path[:-1])
    assert isinstance(holder, Mapping)
    key, value = holder.keys[path[-1]], holder.values[path[-1]]
    span = Span(key.start, max(key.end, value.end))
    inside = [one for one in children or () if span.start <= one.span.start <= span.end]  # not those under an anchor
    about = one_line(text_at(value, detail) or "", 80)
    return Entry(one_line(key.text, 80) or '""', kind, about, span, Span(key.start, key.end), inside)
