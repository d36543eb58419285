"""Renames a name wherever it is written: in the workflow, its prompt files and its tests."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from specflow_ls.ide.rename_limits import check_renamable
from specflow_ls.ide.source import Source
from specflow_ls.ide.symbols import Occurrence, Symbol, Symbols
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.rewriting import apply_edits
from specflow_ls.text import quoted
from specflow_ls.workflow.fields import ID_PATTERN, LET_PATTERN, TAG_PATTERN, VARIABLE_PATTERN
from specflow_ls.workflow.names import names_at, sites
from specflow_ls.workflow.nodes import branches_of
from specflow_ls.workflow.tokens import INPUT, PREFIX

_ID = ID_PATTERN, 'Start with a letter, and use only a-z, 0-9 and "-".'
_WORD = LET_PATTERN, 'Start with a letter or "_", and use letters, digits and "_".'
_TAG = TAG_PATTERN, 'Start with a letter or "_", and use letters, digits, "_", "." and "-".'
_SPELLING = {
    "node": _ID,
    "session": _ID,
    "branch": _ID,
    "variable": (VARIABLE_PATTERN, 'Use letters, digits and "_".'),
    "tag": _TAG,
    "output": _TAG,
    "let": _WORD,
    "field": _WORD,
}


def renamable(symbols: Symbols, offset: int, file: str = "") -> Occurrence | None:
    found = symbols.all_at(offset, file)
    return next((one for one in found if one.symbol.kind in _SPELLING and symbols.definitions(one.symbol)), None)


def rename(
    source: Source, offset: int, name: str, file: str = "", tests: Mapping[str, str] | None = None
) -> dict[str, list[Edit]]:
    """The edits by file, with "" for the workflow. `offset` is in `file`, and `tests` has the test files' texts."""
    symbols = source.symbols_with(tests := tests or {})
    if (found := renamable(symbols, offset, file)) is None:
        raise Refusal("There is no name here that this workflow defines.")
    if source.analysis.graph is None:
        raise Refusal("Fix the file's first error before renaming, or some uses would be missed.")
    word = name.strip().strip("<>{}")
    word = word if found.symbol.kind in ("output", "field") else word.removeprefix(PREFIX)
    if _new_name(found.symbol, word) == found.symbol.name:
        return {}
    group = {symbol: _new_name(symbol, word) for symbol in _tied_to(symbols, found.symbol)}
    for symbol, new in group.items():
        check_renamable(source, symbol)
        pattern, advice = _SPELLING[symbol.kind]
        if not re.fullmatch(pattern, new):
            raise Refusal(f"{quoted(new)} is not a valid name for this {symbol.kind}. {advice}")
        if _is_taken(source, symbol._replace(name=new)):
            raise Refusal(f"The name {quoted(new)} is already in use.", "invalid-input")
    _check_all_is_read(source, tests)
    texts = {"": source.text, **source.files, **tests}
    edits: defaultdict[str, dict[Edit, None]] = defaultdict(dict)
    for use in (use for use in symbols.all if use.symbol in group):
        edits[use.file][Edit(use.span, _spelt(use, texts[use.file][slice(*use.span)], group[use.symbol]))] = None
    changed = {key: apply_edits(texts[key], edits.get(key, ())) for key in texts}
    _check_same_meaning(source, source.edited(changed[""], {key: changed[key] for key in source.files}))
    return {key: [*each] for key, each in edits.items()}


def _new_name(symbol: Symbol, word: str) -> str:
    return PREFIX + word if symbol.kind == "variable" else word.replace("_", "-") if symbol.kind == "node" else word


def _spelt(use: Occurrence, written: str, name: str) -> str:
    """An expression has a node with "_" and a variable without its prefix. Other places keep their habit."""
    if written == use.symbol.name and not use.in_expression:
        return name
    return {"node": name.replace("-", "_"), "variable": name.removeprefix(PREFIX)}.get(use.symbol.kind, name)


def _tied_to(symbols: Symbols, symbol: Symbol) -> list[Symbol]:
    """Under an anchor, in a list's edge or in a shared prompt file, one written name is that of several nodes."""
    group, size = {symbol: None}, 0
    while size < len(group):
        size, places = len(group), {(use.file, use.span.end) for one in group for use in symbols.of(one)}
        group |= {use.symbol: None for use in symbols.all if (use.file, use.span.end) in places}
    return [*group]


def _is_taken(source: Source, symbol: Symbol) -> bool:
    if symbol.kind == "branch" and source.graph and (node := source.graph.nodes.get(symbol.owner)):
        return symbol.name in branches_of(node) or bool(source.symbols.of(symbol))
    if symbol.kind not in ("variable", "tag", "let"):
        return bool(source.symbols.of(symbol))
    # A variable hides every tag and `let` of its name.
    token = PREFIX + symbol.name.removeprefix(PREFIX)
    return token == INPUT or any(
        PREFIX + use.symbol.name.removeprefix(PREFIX) == token
        and (use.symbol.owner == symbol.owner or "variable" in (symbol.kind, use.symbol.kind))
        for use in source.symbols.all
        if use.symbol.kind in ("variable", "tag", "let")
    )


def _check_all_is_read(source: Source, tests: Mapping[str, str]) -> None:
    unread = [f"the prompt file {quoted(file)}" for file in source.readers if file not in source.files]
    unread += ["the syntax of the workflow's tests" for text in tests.values() if not parse(text).complete]
    unread += ["the expression that cannot be read" for one in source.analysis.errors if one.code == "bad-expression"]
    for what in unread:
        raise Refusal(f"Fix {what} before renaming, or some uses would be missed.")


def _check_same_meaning(before: Source, after: Source) -> None:
    known, found = Counter(one.code for one in before.analysis.findings), after.analysis.findings
    for code in Counter(finding.code for finding in found) - known:
        message = next(finding.message for finding in found if finding.code == code)
        raise Refusal(f"This rename would break the workflow. {message}")
    if _bindings(before) != _bindings(after):
        raise Refusal("With this name, a token or an expression would mean something else than it does now.")


def _bindings(source: Source) -> object:
    """Which uses mean the same thing, whatever that is called. The sites also have the uses that were not located."""
    numbers: dict[Symbol, int] = {}
    uses = [(use.symbol.kind, numbers.setdefault(use.symbol, len(numbers))) for use in source.symbols.all]
    graph = source.graph
    return uses, graph and [[name.kind for name in names_at(graph, site)] for site in sites(graph)]
