"""Joins what a person has changed in a form with what has changed in the file since the form began."""

from specflow_ls.ide.forms.shapes import Shape
from specflow_ls.ide.forms.values import Value, fitting, parts_of
from specflow_ls.syntax.tree import KeyPath


class Merge:
    def __init__(self, *, prefers_mine: bool) -> None:
        self._prefers_mine = prefers_mine
        self.conflicts: dict[KeyPath, Value] = {}  # what the file has there, or None if it is gone

    def of(self, shape: Shape, base: Value, mine: Value, theirs: Value, path: KeyPath = ()) -> Value:
        """Each row's `was` is then a key that the file has now."""
        if mine == base:
            return theirs
        if theirs in (base, mine):
            return mine
        if (form := fitting(shape, mine)) and form is fitting(shape, base) is fitting(shape, theirs):
            if form["kind"] == "map":
                return {"rows": self._rows(form["item"], base["rows"], mine["rows"], theirs["rows"], path)}
            if form["kind"] == "group":
                return {
                    key: self.of(one, old, own, new, (*path, key))
                    for key, one in parts_of(form, base, mine, theirs).items()
                    for old, own, new in [[side.get(key, one["blank"]) for side in (base, mine, theirs)]]
                }
        self.conflicts[path] = theirs
        return mine if self._prefers_mine else theirs

    def _rows(
        self, shape: Shape, base: list[Value], mine: list[Value], theirs: list[Value], path: KeyPath
    ) -> list[Value]:
        old, new = ({row["key"]: row for row in side} for side in (base, theirs))
        rows = []
        for row in mine:
            is_old = row["was"] in old
            key, at = row["was"] if is_old else row["key"], (*path, row["key"])
            if key in new and (is_old or key not in old):
                before = old[key]["value"] if is_old else shape["blank"]
                rows.append(row | {"was": key, "value": self.of(shape, before, row["value"], new[key]["value"], at)})
            elif not is_old:
                rows.append(row | {"was": None})
            elif row != old[key]:
                self.conflicts[at] = None
                rows += [row | {"was": None}] * self._prefers_mine
        kept = [row["was"] for row in rows if row["was"] is not None]
        if [key for key in kept if key in old] == [key for key in old if key in kept]:  # so the file's order holds
            in_order = iter(
                sorted((row for row in rows if row["was"] in new), key=lambda row: [*new].index(row["was"]))
            )
            rows = [next(in_order) if row["was"] in new else row for row in rows]
        for place, row in enumerate(theirs):
            if row["key"] not in kept and row != old.get(row["key"]):
                if row["key"] in old:
                    self.conflicts[*path, row["key"]] = {row["key"]: row["value"]}
                if row["key"] not in old or not self._prefers_mine:
                    rows.insert(place, row)
        return rows
