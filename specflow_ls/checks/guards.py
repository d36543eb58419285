"""An unknown key that was meant as a guard is an error: without the guard, a run does what its author ruled out."""

from collections.abc import Iterator
from functools import cache

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Remove, RenameKey
from specflow_ls.syntax.tree import KeyPath, keys_at
from specflow_ls.text import quoted
from specflow_ls.workflow.fields import Model
from specflow_ls.workflow.model import Budget, Edge, Session, Workflow
from specflow_ls.workflow.nodes import NODE_KINDS, Branch

_MOST_EDITS = 2
_PLACES: dict[str, type[Model]] = {
    "the workflow": Workflow,
    '"budget"': Budget,
    "a session": Session,
    "an edge": Edge,
    "a gate's branch": Branch,
    **{f"{'an' if kind[0] in 'aeiou' else 'a'} {kind}": model for kind, model in NODE_KINDS.items()},
}


def lost_guard(context: CheckContext, path: KeyPath, model: type[Model]) -> Finding | None:
    """For the unknown key at `path`, in a map of `model`."""
    key, holder = str(path[-1]), path[:-1]
    unknown = f"{context.name(path)} has the unknown key {quoted(key)}"
    for _, guard in sorted(_near(key, model)):
        is_written = guard in keys_at(context.root, *holder)
        if not is_written or context.is_absent(*holder, guard):
            fix = Fix(f"Change to {guard}", *[Remove((*holder, guard))] * is_written, RenameKey(path, guard))
            message = f"{unknown}, so it would run without {quoted(guard)}. Did you mean that?"
            return Finding("lost-guard", message, context.key(*path), [fix])
    if places := _places_of_guards().get(key):
        message = f"{unknown}, which guards nothing there. It belongs to {' or '.join(places)}."
        return Finding("lost-guard", message, context.key(*path), [Fix(f"Remove {key}", Remove(path))])
    return None


@cache
def _places_of_guards() -> dict[str, list[str]]:
    guards = {guard for model in _PLACES.values() for guard in model.guard_keys()}
    return {guard: [place for place, model in _PLACES.items() if guard in model.guard_keys()] for guard in guards}


def _near(key: str, model: type[Model]) -> Iterator[tuple[int, str]]:
    for guard in model.guard_keys():
        most = _MOST_EDITS if len(guard) > 4 else 1  # or `env` would pass for `deny`
        if abs(len(key) - len(guard)) <= most and (edits := _edits(key.lower(), guard.lower())) <= most:
            yield edits, guard


def _edits(one: str, other: str) -> int:
    """An edit adds, drops or replaces a letter, or swaps two neighbours."""
    rows = [list(range(len(other) + 1))]
    for i, letter in enumerate(one, 1):
        row = [i]
        for j, wanted in enumerate(other, 1):
            row.append(min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (letter != wanted)))
            if i > 1 and j > 1 and (one[i - 2], letter) == (wanted, other[j - 2]):
                row[-1] = min(row[-1], rows[-2][j - 2] + 1)
        rows.append(row)
    return rows[-1][-1]
