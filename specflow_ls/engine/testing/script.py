"""Which of a case's entries is meant for a node of the run."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from specflow_ls.workflow.case_addresses import Pattern, pattern_of

_T = TypeVar("_T")


def exactness(pattern: Pattern) -> tuple[int, list[bool]]:
    """More numbers go first, and then those further inside."""
    given = [number is not None for number in reversed(pattern.numbers)]
    return sum(given), given


class Patterns:
    """A saved run has one for each of its items, so they are looked up and not tried one by one."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self._all = {*patterns}
        self._shapes: dict[tuple[str, ...], set[tuple[bool, ...]]] = {}
        for ids, numbers in self._all:
            self._shapes.setdefault(ids, set()).add(tuple(number is not None for number in numbers))

    def best_for(self, address: str) -> Pattern | None:
        ids, numbers = pattern_of(address, 1)
        blurred = (
            Pattern(ids, tuple(number if is_given else None for number, is_given in zip(numbers, shape, strict=True)))
            for shape in self._shapes.get(ids, ())
        )
        return max(self._all.intersection(blurred), key=exactness, default=None)


class Script(Generic[_T]):
    """Each list is used in turn, by all the nodes that its address stands for."""

    def __init__(self, written: Mapping[str, Sequence[_T]]) -> None:
        self._lists = {pattern_of(address): entries for address, entries in written.items() if entries}
        self._used = Counter[Pattern]()
        self.patterns = Patterns(self._lists)

    def take(self, address: str) -> _T | None:
        """The last entry repeats."""
        if (pattern := self.patterns.best_for(address)) is None:
            return None
        self._used[pattern] += 1
        return self._lists[pattern][min(self._used[pattern], len(self._lists[pattern])) - 1]

    def has_unused(self, address: str) -> bool:
        pattern = self.patterns.best_for(address)
        return pattern is not None and self._used[pattern] < len(self._lists[pattern])
