"""A workflow that was pasted with its Markdown code fence, as from a chat."""

import re
from collections.abc import Iterator
from itertools import islice

from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.lines import line_around
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.rewriting import apply_edits
from specflow_ls.syntax.tree import Mapping, Node, Scalar, Sequence, Span
from specflow_ls.workflow.model import Workflow

_FENCE = re.compile(r"(?m)(?:^|(?<=\A\ufeff))(?P<indent> *)(?P<marks>`{3,}|~{3,})(?P<info>[^`\r\n]*)(?:\r?\n|\Z)")
_SECTION = re.compile(r"""(?m)^\ufeff?[ {]*["']?(?:version|sessions|nodes)["']? *:""")
_PROSE = re.compile(r"(?m)(?:^(?!\ufeff)|(?<=\A\ufeff))(?![ \t]*(?:#|\r?$))")
_LINE = re.compile(r"(?m)^\ufeff?(?P<indent> *)(?P<words>[^\s#\ufeff].*)")
_ENTRY = re.compile(r"(?P<key>[\w-]+):(?!\S)|- ")
_KEYS = {field.alias or name for name, field in Workflow.model_fields.items()}
_MOST_FENCES, _MOST_PROSE = 200, 500
_MESSAGE = "This is a Markdown code fence, which is not YAML. Remove it."

_Fence = re.Match[str]


def pasted_fence(text: str, stopped: int) -> Finding | None:
    """For a text that the parser gave up on at `stopped`. The fences inside its prompts stay."""
    fences = list(islice(_FENCE.finditer(text), _MOST_FENCES))
    for opening, closing in _blocks(fences):
        if _SECTION.search(text, 0, opening.start()):
            break
        if _SECTION.search(text, opening.end(), closing.start() if closing else len(text)):
            return _finding(opening, _around_the_whole(text, fences, opening, closing))
    line = line_around(text, stopped)[0]
    for place, fence in enumerate(fences):
        if fence.start() == line and fence["info"].strip().lower() in ("", "yaml", "yml"):
            # Around some nodes, or only the closing one. If that is not all, it may be a prompt's, badly indented.
            edits = _removals(fence, _closing(fence, fences[place + 1 :]))
            tree = parse(mended := apply_edits(text, edits))
            if tree.complete and not _is_of_a_prompt(mended, tree.root, fence.start()):
                return _finding(fence, Fix("Remove the Markdown fence", *reversed(edits)))
    return None


def _is_of_a_prompt(text: str, root: Node | None, at: int) -> bool:
    """Whether a fence that was at this place stood in the middle of a value, or closed a fence of that value."""
    node = root
    while isinstance(node, Mapping | Sequence):
        inner = node.values.values() if isinstance(node, Mapping) else node.items
        later = (one for one in inner if node.start <= one.start < at and one is not node)
        node = max(later, key=lambda one: one.start, default=None)
    if not isinstance(node, Scalar):
        return False
    return bool(text[at : node.end].strip()) or len(_FENCE.findall(text, node.start, at)) % 2 == 1


def _blocks(fences: list[_Fence]) -> Iterator[tuple[_Fence, _Fence | None]]:
    while fences:
        yield fences[0], (closing := _closing(fences[0], fences[1:]))
        fences = fences[fences.index(closing) + 1 :] if closing else []


def _closing(opening: _Fence, later: list[_Fence]) -> _Fence | None:
    """A prompt's own fences are further in. Pasting at an indented cursor moves only the opening one."""
    first = _LINE.search(opening.string, opening.end())
    indent = min(len(one["indent"]) for one in (opening, first) if one)
    bare = (one for one in later if not one["info"].strip() and one["marks"].startswith(opening["marks"]))
    return next((one for one in bare if len(one["indent"]) <= indent), None)


def _removals(*fences: _Fence | None) -> list[Edit]:
    return [Edit(Span(*fence.span()), "") for fence in fences if fence]


def _around_the_whole(text: str, fences: list[_Fence], opening: _Fence, closing: _Fence | None) -> Fix:
    """What stands before and after it stays as it is if it is more of the workflow, and else becomes comments."""
    lines = [*_LINE.finditer(text, opening.end(), closing.start() if closing else len(text))]
    indent = len(lines[0]["indent"]) if lines else 0
    keys = {line["words"].partition(":")[0] for line in lines if len(line["indent"]) == indent}
    edits, starts = _removals(opening, closing), list[int]()
    for whole, inside, own in _pieces(text, fences):
        if opening in own:
            continue
        added = _added_keys(text, inside, indent, may_go_on=closing is not None and inside.start == closing.end())
        if added is not None and added <= _KEYS - keys:
            keys |= added
            edits += _removals(*own)
        else:
            starts += [one.start() for one in _PROSE.finditer(text, *whole)]
    edits += [Edit(Span(at, at), "# ") for at in starts[:_MOST_PROSE]]
    title = "Remove the Markdown fence" + ", and make comments of the text around it" * bool(starts)
    return Fix(title, *sorted(edits, key=lambda edit: edit.span, reverse=True))


def _pieces(text: str, fences: list[_Fence]) -> Iterator[tuple[Span, Span, list[_Fence | None]]]:
    """The blocks and the texts between them: each with its fences, without them, and the fences."""
    at = 0
    for opening, closing in _blocks(fences):
        yield (gap := Span(at, opening.start())), gap, []
        end, at = closing.span() if closing else (len(text), len(text))
        yield Span(opening.start(), at), Span(opening.end(), end), [opening, closing]
    yield (gap := Span(at, len(text))), gap, []


def _added_keys(text: str, piece: Span, indent: int, *, may_go_on: bool) -> set[str] | None:
    """Its top-level keys, or None if it is prose. `may_go_on`: it may begin with more entries of the last section."""
    keys = set[str]()
    for place, line in enumerate(_LINE.finditer(text, *piece)):
        entry, depth = _ENTRY.match(line["words"]), len(line["indent"]) - indent
        if depth == 0 and entry and entry["key"]:
            keys.add(entry["key"])
        elif depth > 0 and (place or (entry and may_go_on)):
            continue
        elif not (depth == 0 and entry and keys):  # a list need not be indented
            return None
    return keys


def _finding(fence: _Fence, fix: Fix) -> Finding:
    return Finding("syntax", _MESSAGE, Span(fence.start("marks"), fence.end("info")), [fix])
