"""A key that is changed in a form is renamed as the editor would do it, with all its uses."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from specflow_ls.ide.forms.draft import Draft
from specflow_ls.ide.forms.shapes import Shape
from specflow_ls.ide.forms.values import Value, fitting
from specflow_ls.ide.rename import Party, renamable, rename_across
from specflow_ls.ide.symbols import Symbol
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import RenameKey
from specflow_ls.syntax.rewriting import apply_edits
from specflow_ls.syntax.tree import KeyPath, Node, keys_at
from specflow_ls.text import quoted


class Relatives(NamedTuple):
    """A workflow with its tests, and those that call it."""

    own: Party
    callers: Sequence[Party] = ()


class Renaming:
    def __init__(self, draft: Draft, find_relatives: Callable[[], Relatives]) -> None:
        self._draft = draft
        self._find_relatives = find_relatives
        self._relatives: Relatives | None = None

    def rows(self, shape: Shape, path: KeyPath, old: Value, new: Value, field: KeyPath = ()) -> None:
        """Afterwards each row has the same key in both values: its new one, unless that was refused."""
        if (form := fitting(shape, new)) is None or form is not fitting(shape, old):
            return
        for one in form.get("fields", ()):
            self.rows(one["shape"], (*path, key := one["key"]), old[key], new[key], (*field, key))
        before = {row["key"]: row for row in old["rows"]} if form["kind"] == "map" else {}
        for row in (row for row in new["rows"] if row["was"] in before) if before else ():
            typed, row["key"], twin = row["key"], row["was"], before[row["was"]]
            with self._draft.at(*field, typed):
                row["key"] = twin["key"] = self.key((*path, row["was"]), typed)
            self._draft.places[*field, typed] = (*path, row["key"])
            self.rows(form["item"], (*path, row["key"]), twin["value"], row["value"], (*field, typed))

    def key(self, path: KeyPath, name: str) -> str:
        """Gives the key as it is spelt then."""
        if name == path[-1]:
            return name
        keys = keys_at(self._draft.root, *path[:-1])
        if not name or name in keys:
            raise Refusal(f"The name {quoted(name)} is already in use." if name else "This needs a name.")
        if symbol := self.defined_by(keys[str(path[-1])]):
            self.symbol(symbol, name)
        else:
            self._draft.change(RenameKey(path, name))
        return [*keys_at(self._draft.root, *path[:-1])][[*keys].index(str(path[-1]))]

    def defined_by(self, word: Node) -> Symbol | None:
        found = renamable(self._draft.source.symbols, (word.start + word.end) // 2)
        return found.symbol if found and found.defines and not found.symbol.home else None

    def symbol(self, symbol: Symbol, name: str) -> None:
        draft, (own, callers) = self._draft, self._relatives or self._find_relatives()
        parties = [own._replace(source=draft.source), *callers]
        edits = rename_across(parties[0], symbol, name, callers)
        texts = {
            party.path: {
                key: apply_edits(text, edits.get(party.path, {}).get(key, ())) for key, text in party.texts.items()
            }
            for party in parties
        }
        renamed = []
        for party in parties:
            now, workflow = texts[party.path], "" if party is parties[0] else party.path
            for key in (key for key, text in party.texts.items() if text != now[key] and (key or workflow)):
                draft.change_file(workflow, key, party.texts[key], now[key])
            source = party.source.edited(now[""], {key: now[key] for key in party.source.files}, texts)
            renamed.append(Party(party.path, source, {key: now[key] for key in party.tests}))
        draft.source, self._relatives = renamed[0].source, Relatives(renamed[0], renamed[1:])
