"""Reads as much as possible of a text that is being typed."""

import re
from functools import partial

from specflow_ls.checks.memory import Memory
from specflow_ls.syntax.lines import line_around
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import Tree

_MOST_BLANKED_LINES = 12
# Valid between brackets, but only to the slow parser: `{pass:, fail:}` and `{url: http://x:80}`.
_COLON_IN_FLOW = re.compile(r":(?=[,}])|(?<=\w):(?=[\w/])")


def mended_tree(text: str, keep: int | None = None, memory: Memory | None = None) -> Tree:
    """Blanks the lines that break the syntax, other than the one at offset `keep`. Offsets stay as they are."""
    read = memory.parser.try_out if memory else partial(parse, quick=True)
    tree = read(text)
    if not tree.complete and (eased := _COLON_IN_FLOW.sub(" ", text)) != text:
        text, tree = eased, read(eased)
    for _ in range(_MOST_BLANKED_LINES):
        if tree.complete:
            break
        start, end = line_around(text, tree.problems[-1].span.start)
        if (keep is not None and start <= keep <= end) or not text[start:end].strip(" "):
            break
        text = text[:start] + " " * (end - start) + text[end:]
        tree = read(text)
    return tree
