"""A change's tasks, as its files have them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from specflow_ls.recipes.openspec.boxes import Box, boxes_in, with_marks
from specflow_ls.recipes.openspec.plan import Details
from specflow_ls.recipes.openspec.tool import Change
from specflow_ls.refusal import Refusal
from specflow_ls.text import listed, quoted
from specflow_ls.workspace.git.writer import rewrite
from specflow_ls.workspace.reading import read_bytes
from specflow_ls.workspace.writing import check_writable


@dataclass(frozen=True)
class Entry:
    id: str  # OpenSpec's, which is its position and not its "1.2" label
    path: Path
    box: Box

    @property
    def under(self) -> list[str]:
        return [*self.box.headings, *self.box.within]

    def holds(self, other: "Entry") -> bool:
        return other.path == self.path and other.box.lines.start in self.box.lines[1:]


class TaskFiles:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._data = {path: read_bytes(path) for path in paths}
        self.entries: list[Entry] = []
        number = 0
        for path, data in self._data.items():
            for box in boxes_in(data):
                number += box.is_listed
                self.entries.append(Entry(str(number) if box.is_listed else f"x{len(self.entries)}", path, box))

    @property
    def paths(self) -> list[Path]:
        return list(self._data)

    @property
    def open_boxes(self) -> list[Entry]:
        return [one for one in self.entries if not (one.box.done or one.box.is_example)]

    @property
    def open_tasks(self) -> list[Entry]:
        """A box that is nested in an open one is a part of that task."""
        boxes = self.open_boxes
        return [one for one in boxes if not (one.box.within and any(other.holds(one) for other in boxes))]

    @property
    def open_examples(self) -> list[Entry]:
        return [one for one in self.entries if one.box.is_example and not one.box.done]

    def details(self, task: Entry) -> Details:
        parts = [one.box.description for one in self.open_boxes if task.holds(one)]
        return Details(text=task.box.text, under=task.under, parts=parts)

    def find(self, task_id: str, description: str, details: Details) -> Entry | None:
        """A task of the plan. If lines were added above it, only a text that no other task there has will do."""
        same = self._alike(description, details)
        return next((one for one in same if one.id == task_id), same[0] if len(same) == 1 else None)

    def has_open_twin(self, task: Entry, details: Details) -> bool:
        return any(one != task and not one.box.done for one in self._alike(task.box.description, details))

    def with_parts(self, task: Entry, details: Details) -> list[Entry]:
        nested = (one for one in self.entries if task.holds(one) and not one.box.is_example)
        return [task, *(one for one in nested if one.box.description in details.parts)]

    def mark(self, entries: list[Entry], root: Path, kept: Path, *, done: bool) -> bool:
        """False if a file has been saved since it was read, and then that file stays as it is."""
        for path, data in self._data.items():
            if boxes := [one.box for one in entries if one.path == path]:
                check_writable(root, path, anywhere=True)  # a store lies outside the workspace
                if not rewrite(path.resolve(), data, with_marks(data, boxes, "x" if done else " "), kept):
                    return False
        return True

    def _alike(self, description: str, details: Details) -> list[Entry]:
        same = [one for one in self.entries if one.box.description == description]
        same = [one for one in same if not one.box.is_example] or same
        return [one for one in same if one.under == details.under] or same


def task_files(change: Change) -> TaskFiles:
    """OpenSpec does not say which files it has read, so they are those whose boxes are the tasks that it lists."""
    if not change.tasks:
        raise Refusal(f'The schema of {quoted(change.name)} tracks no tasks. Name their file under "apply.tracks".')
    wanted = [task.description for task in change.tasks]
    for paths in _candidates(change):
        if found := _listing(wanted, [(path, texts) for path in paths if (texts := _descriptions(path))]):
            return TaskFiles(found)
    raise Refusal(
        f"The files of {quoted(change.name)} do not have the tasks that OpenSpec has just listed: {listed(wanted)}. "
        "If they were being saved, try again."
    )


def _candidates(change: Change) -> Iterator[list[Path]]:
    """The likeliest first, since a proposal may repeat the tasks."""
    names = sorted(change.artifacts, key=lambda name: "task" in name)[::-1]
    yield from (change.artifacts[name] for name in names)
    yield sorted({*change.context_files, *(path.resolve() for path in change.folder.rglob("*"))}, key=str)


def _descriptions(path: Path) -> list[str]:
    with suppress(OSError):
        return [box.description for box in boxes_in(read_bytes(path)) if box.is_listed]
    return []


def _listing(wanted: list[str], files: list[tuple[Path, list[str]]]) -> list[Path] | None:
    """Those of the files that give these descriptions, one after another."""
    if not wanted:
        return []
    for place, (path, texts) in enumerate(files):
        if wanted[: len(texts)] == texts and (rest := _listing(wanted[len(texts) :], files[place + 1 :])) is not None:
            return [path, *rest]
    return None
