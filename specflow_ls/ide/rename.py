"""Renames a node, session, branch, variable or output tag, in keys, edges and prompts."""

import re
from collections import Counter

from specflow_ls.checks.analysis import analyse
from specflow_ls.ide.source import Source
from specflow_ls.ide.symbols import Occurrence, Symbol
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.rewriting import apply_edits
from specflow_ls.text import quoted
from specflow_ls.workflow.fields import ID_PATTERN, TAG_PATTERN, VARIABLE_PATTERN
from specflow_ls.workflow.tokens import INPUT, PREFIX

_ID = ID_PATTERN, 'Start with a letter, and use only a-z, 0-9 and "-".'
_SPELLING = {
    "node": _ID,
    "session": _ID,
    "branch": _ID,
    "variable": (VARIABLE_PATTERN, 'Use letters, digits and "_".'),
    "tag": (TAG_PATTERN, 'Start with a letter or "_", and use letters, digits, "_", "." and "-".'),
}


def renamable(source: Source, offset: int) -> Occurrence | None:
    found = source.symbols.at(offset)
    return found if found and found.symbol.kind in _SPELLING and source.symbols.definitions(found.symbol) else None


def rename(source: Source, offset: int, name: str) -> list[Edit]:
    if (found := renamable(source, offset)) is None:
        raise Refusal("There is no name here that this workflow defines.")
    if source.analysis.graph is None:
        raise Refusal("Fix the file's first error before renaming, or some uses would be missed.")
    symbol, name = found.symbol, name.strip().strip("<>{}")
    if symbol.kind in ("variable", "tag"):
        name = (PREFIX if symbol.kind == "variable" else "") + name.removeprefix(PREFIX)
    pattern, advice = _SPELLING[symbol.kind]
    if not re.fullmatch(pattern, name):
        raise Refusal(f"{quoted(name)} is not a valid name for a {symbol.kind}. {advice}")
    if name == symbol.name:
        return []
    group = _tied_to(source, symbol)
    if any(_is_taken(source, one._replace(name=name)) for one in group):
        raise Refusal(f"The name {quoted(name)} is already in use.", "invalid-input")
    edits = [Edit(span, name) for span in sorted({use.span for one in group for use in source.symbols.of(one)})]
    before = Counter(finding.code for finding in source.analysis.findings)
    after = analyse(apply_edits(source.text, edits), source.facts).findings
    for code in Counter(finding.code for finding in after) - before:
        message = next(finding.message for finding in after if finding.code == code)
        raise Refusal(f"This rename would break the workflow. {message}")
    return edits


def _tied_to(source: Source, symbol: Symbol) -> set[Symbol]:
    """Under an anchor, one written name may be a branch of several gates, or a tag of several steps."""
    group, size = {symbol}, 0
    while size < len(group):
        size, spans = len(group), {use.span for one in group for use in source.symbols.of(one)}
        group |= {use.symbol for use in source.symbols.all if use.span in spans}
    return group


def _is_taken(source: Source, symbol: Symbol) -> bool:
    if symbol.kind not in ("variable", "tag"):
        return bool(source.symbols.of(symbol))
    # A variable hides every tag of its name.
    token = PREFIX + symbol.name.removeprefix(PREFIX)
    return token == INPUT or any(
        PREFIX + use.symbol.name.removeprefix(PREFIX) == token
        and (use.symbol == symbol or "variable" in (symbol.kind, use.symbol.kind))
        for use in source.symbols.all
        if use.symbol.kind in ("variable", "tag")
    )
