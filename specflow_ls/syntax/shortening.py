"""Leaves out the entries that were read before a syntax error, so that the slow parser need not read them again."""

import re

from specflow_ls.syntax.lines import line_start
from specflow_ls.syntax.tree import Mapping, Node, Sequence

_BEFORE_A_KEY, _BEFORE_AN_ITEM = re.compile(r"( *)"), re.compile(r"( *)- *")


def from_last_entry(text: str, root: Node | None) -> str | None:
    """The last section's key, and the text from that section's last entry on. None if the layout is unusual."""
    if not isinstance(root, Mapping) or root.flow or not root.keys:
        return None
    key = next(reversed(root.keys.values()))
    if indent_of(text, root, key.start) != "":
        return None
    start, section = line_start(text, key.start), root.values[key.text]
    if isinstance(section, Mapping | Sequence) and not section.flow:
        entries = [*section.keys.values()] if isinstance(section, Mapping) else section.items
        ends = [one.start for one in (*entries[:1], *entries[-1:])]
        if len(indents := {indent_of(text, section, one) for one in ends}) == 1 and None not in indents:
            return text[start : line_start(text, ends[0])] + text[line_start(text, ends[1]) :]
    return text[start:]


def indent_of(text: str, block: Mapping | Sequence, entry: int) -> str | None:
    """Of the key or item that starts at `entry`. None unless it begins its line."""
    before = _BEFORE_A_KEY if isinstance(block, Mapping) else _BEFORE_AN_ITEM
    found = before.fullmatch(text, line_start(text, entry), entry)
    return found[1] if found else None
