"""Applies changes to a text as small edits, so that comments, quoting, indentation and line ends survive.

The text is parsed again after each change, so changes never have to know of each other.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Change, Edit
from specflow_ls.syntax.editor import Editor
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import Span, Tree


@dataclass(frozen=True)
class Rewritten:
    text: str
    edits: list[Edit]  # in order, apart from each other, and with offsets into the first text


def rewrite(text: str, changes: Iterable[Change], tree: Tree | None = None) -> Rewritten:
    """`tree` is that of `text`, if it is at hand. Refuses a change that the text's form does not allow."""
    edits: list[Edit] = []
    for change in changes:
        if isinstance(change, Edit):
            steps = [change]
        else:
            tree = tree or parse(text)
            if not tree.complete or tree.root is None:
                raise Refusal("The text cannot be changed safely while it has a syntax error.")
            steps = Editor(text, tree.root).edits(change)
        for edit in sorted(steps, key=lambda edit: edit.span, reverse=True):
            edits = _folded_in(edits, edit, text)
            text, tree = text[: edit.span.start] + edit.text + text[edit.span.end :], None
    return Rewritten(text, edits)


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    pieces, at = [], 0
    for edit in sorted(edits, key=lambda edit: edit.span):
        pieces += [text[at : edit.span.start], edit.text]
        at = edit.span.end
    return "".join([*pieces, text[at:]])


def _folded_in(edits: list[Edit], new: Edit, text: str) -> list[Edit]:
    """`new` has offsets into `text`, which `edits` made. It absorbs those that it touches."""
    before, after = [], []
    start, end = new.span
    shift = shift_before = shift_within = 0
    for edit in edits:
        now = Span(edit.span.start + shift, edit.span.start + shift + len(edit.text))
        growth = len(edit.text) - (edit.span.end - edit.span.start)
        if now.end < new.span.start:
            before.append(edit)
            shift_before += growth
        elif now.start > new.span.end:
            after.append(edit)
        else:
            start, end = min(start, now.start), max(end, now.end)
            shift_within += growth
        shift += growth
    content = text[start : new.span.start] + new.text + text[new.span.end : end]
    return [*before, Edit(Span(start - shift_before, end - shift_before - shift_within), content), *after]
