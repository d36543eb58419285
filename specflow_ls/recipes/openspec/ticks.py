"""Sets and takes back the ticks of a plan's tasks, while a person may be saving their file."""

from collections.abc import Iterable
from pathlib import Path

from specflow_ls.recipes.openspec.plan import ApplyPlan
from specflow_ls.recipes.openspec.tasks_file import Entry, TaskFiles
from specflow_ls.refusal import Refusal
from specflow_ls.text import listed
from specflow_ls.workspace.git.writer import settle_rewrites

_TRIES = 5


class Ticks:
    """It takes and gives ids as the plan has them. `kept` is the folder for the files that it replaces."""

    def __init__(self, plan: ApplyPlan, paths: list[Path], root: Path, kept: Path) -> None:
        self._plan, self._paths, self._root, self._kept = plan, paths, root, kept
        for folder in {path.parent for path in paths}:
            settle_rewrites(folder)

    def read(self) -> TaskFiles:
        try:
            return TaskFiles(self._paths)
        except OSError as error:
            raise Refusal(f"The tasks in {error.filename} cannot be read: {error.strerror}.") from error

    def find(self, files: TaskFiles, key: str) -> Entry | None:
        return files.find(key, self._plan.tasks[key], self._plan.details(key))

    def mark(self, keys: Iterable[str], *, done: bool) -> list[str]:
        """With their nested boxes. Gives those that were not marked so before."""
        keys, marked = list(keys), dict[str, None]()
        for _ in range(_TRIES):
            files, changing = self.read(), list[Entry]()
            for key, task in ((key, task) for key in keys if (task := self.find(files, key))):
                if boxes := [one for one in files.with_parts(task, self._plan.details(key)) if one.box.done != done]:
                    changing += boxes
                    marked[key] = None
            if files.mark(changing, self._root, self._kept, done=done):
                return list(marked)
        raise Refusal(f"{listed([path.name for path in self._paths])} keeps changing, so its ticks cannot be set.")
