"""Renames a name wherever it is written: in the workflow, its prompt files and its tests, and in its callers."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from specflow_ls.ide.rename_limits import check_renamable
from specflow_ls.ide.source import Source
from specflow_ls.ide.symbols import Occurrence, Symbol, Symbols, file_key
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
_FIX_FIRST = "Fix the file's first error before renaming, or some uses would be missed."
_SHARED = "{} is written once for several workflows, such as under an anchor. Write it out for each first."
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


Edits = dict[str, list[Edit]]  # by file, with "" for the workflow
NO_NAME = "There is no name here that this workflow defines."


class Party(NamedTuple):
    """A workflow that a rename may change. `tests` has its test files' texts."""

    path: str
    source: Source
    tests: Mapping[str, str]

    @property
    def texts(self) -> dict[str, str]:
        return {"": self.source.text, **self.source.files, **self.tests}


def renamable(symbols: Symbols, offset: int, file: str = "") -> Occurrence | None:
    found = (one for one in symbols.all_at(offset, file) if one.symbol.kind in _SPELLING)
    return next((one for one in found if one.symbol.home or symbols.definitions(one.symbol)), None)


def rename(source: Source, offset: int, name: str, file: str = "", tests: Mapping[str, str] | None = None) -> Edits:
    """In one workflow that nothing calls. `offset` is in `file`."""
    if (found := renamable(source.symbols_with(tests or {}), offset, file)) is None or found.symbol.home:
        raise Refusal(NO_NAME)
    return rename_across(Party("", source, tests or {}), found.symbol, name, [])[""]


def rename_across(owner: Party, symbol: Symbol, name: str, callers: Sequence[Party]) -> dict[str, Edits]:
    """By the path of each workflow. `owner` defines the symbol, and `callers` call it, at any depth."""
    source, symbols = owner.source, owner.source.symbols_with(owner.tests)
    if not symbols.definitions(symbol):
        raise Refusal(f"The called workflow does not define {quoted(symbol.name)}.")
    if source.analysis.graph is None:
        raise Refusal(_FIX_FIRST)
    word = name.strip().strip("<>{}")
    word = word if symbol.kind in ("output", "field") else word.removeprefix(PREFIX)
    if _new_name(symbol, word) == symbol.name:
        return {owner.path: {}}
    group = {one: _new_name(one, word) for one in _tied_to(symbols, symbol)}
    for one, new in group.items():
        if one.home:
            raise Refusal(_SHARED.format(quoted(one.name)))
        check_renamable(source, one)
        pattern, advice = _SPELLING[one.kind]
        if not re.fullmatch(pattern, new):
            raise Refusal(f"{quoted(new)} is not a valid name for this {one.kind}. {advice}")
        if _is_taken(source, one._replace(name=new)):
            raise Refusal(f"The name {quoted(new)} is already in use.", "invalid-input")
    _check_all_is_read(source)
    _check_tests_are_read(owner.tests)
    edits = {owner.path: _edits(owner, symbols, group)}
    foreign = {one._replace(home=owner.path): new for one, new in group.items()}
    for caller in callers:
        with _naming(caller):
            edits[caller.path] = _in_caller(caller, foreign)
    changed = {
        party.path: {key: apply_edits(text, edits[party.path].get(key, ())) for key, text in party.texts.items()}
        for party in (owner, *callers)
    }
    for party in (owner, *callers):
        with nullcontext() if party is owner else _naming(party):
            texts = changed[party.path]
            files = {key: texts[key] for key in party.source.files}
            _check_same_meaning(party.source, party.source.edited(texts[""], files, changed))
    return edits


def _in_caller(caller: Party, group: Mapping[Symbol, str]) -> Edits:
    if any(symbol.kind not in ("node", "branch") for symbol in group):  # which only its tests can name
        if caller.source.analysis.graph is None:
            raise Refusal(_FIX_FIRST)
        _check_all_is_read(caller.source)
    _check_tests_are_read(caller.tests)
    symbols = caller.source.symbols_with(caller.tests)
    for symbol in group:
        if any(one not in group and symbols.is_known(one) for one in _tied_to(symbols, symbol)):
            raise Refusal(_SHARED.format(quoted(symbol.name)))
        if symbol.kind in ("field", "output"):
            check_renamable(caller.source, symbol)
    return _edits(caller, symbols, group)


@contextmanager
def _naming(caller: Party) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"In the caller {quoted(posixpath.basename(file_key(caller.path)))}: {refusal}") from refusal


def _edits(party: Party, symbols: Symbols, group: Mapping[Symbol, str]) -> Edits:
    edits, texts = defaultdict[str, dict[Edit, None]](dict), party.texts
    for use in (use for use in symbols.all if use.symbol in group):
        edits[use.file][Edit(use.span, _spelt(use, texts[use.file][slice(*use.span)], group[use.symbol]))] = None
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
        if use.symbol.kind in ("variable", "tag", "let") and not use.symbol.home
    )


def _check_tests_are_read(tests: Mapping[str, str]) -> None:
    if not all(parse(text).complete for text in tests.values()):
        raise Refusal("Fix the syntax of the workflow's tests before renaming, or some uses would be missed.")


def _check_all_is_read(source: Source) -> None:
    unread = [f"the prompt file {quoted(file)}" for file in source.readers if file not in source.files]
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
