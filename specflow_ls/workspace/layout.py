"""Where things are in a workspace."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, TypeVar

from specflow_ls.refusal import Refusal
from specflow_ls.text import quoted, suggestion

FOLDER = Path(".aflow", ".specflow")
DRAFT_ENDING = ".run.specflow.yaml"  # of a run's workflow, while it is being edited
_WORKFLOW_FOLDERS = ("agentflows", "agentflows-local")
_AGENT_FILES = ("agent-servers.json", "agent-servers.local.json")
_T = TypeVar("_T")
# A list, which is emptied at the end, since a task that was started meanwhile keeps its copy of the variable.
_look: ContextVar[list[dict[object, Any]] | None] = ContextVar("look", default=None)


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def folder(self) -> Path:
        return self.root / FOLDER

    @property
    def agent_files(self) -> tuple[Path, Path]:
        return self.folder / _AGENT_FILES[0], self.folder / _AGENT_FILES[1]

    @property
    def settings(self) -> Path:
        return self.folder / "settings.json"

    @property
    def local_settings(self) -> Path:
        return self.folder / "settings.local.json"

    @property
    def workflow_folders(self) -> list[Path]:
        return [self.folder / "agentflow" / name for name in _WORKFLOW_FOLDERS]

    @property
    def test_folders(self) -> tuple[Path, Path]:
        """The shared one, and one that git ignores."""
        return self.folder / "agentflow" / "tests", self.workflow_folders[1] / "tests"

    @cached_property
    def runs(self) -> Path:
        return self.folder / "agentflow" / "runs"

    @property
    def run_logs(self) -> Path:
        return self.folder / "agentflow" / "run-logs"

    @property
    def canvases(self) -> Path:
        return self.folder / "agentflow" / "canvas"

    def relative(self, path: Path) -> str:
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def workflows(self) -> list[Path]:
        return workflows_under(self.root)

    def named_workflows(self, pattern: str = "*") -> list[Path]:
        """Those in the two workflow folders, the shared one first."""
        return [path for folder in self.workflow_folders for path in sorted(folder.glob(pattern)) if is_workflow(path)]

    def test_files(self) -> list[Path]:
        return [path for folder in self.test_folders for path in sorted(folder.glob("*")) if is_test_file(path)]

    def tests_of(self, flow_id: str) -> list[Path]:
        return [path for path in self.test_files() if workflow_id(path) == flow_id]

    def find_workflow(self, flow: str) -> Path:
        """`flow` is a path or a workflow id."""
        if Path(flow).exists() and not Path(flow).is_dir():
            return absolute(Path(flow))
        if "/" in flow or "." in flow:
            raise Refusal(f"There is no workflow file {quoted(flow)}.")
        return self.workflow_called(flow)

    def workflow_called(self, flow: str) -> Path:
        listed = self.named_workflows()
        if not any(workflow_id(path) == flow for path in listed):
            listed = self.workflows()
        found = [path for path in listed if workflow_id(path) == flow]
        if len(found) > 1:
            paths = " and ".join(self.relative(path) for path in found)
            raise Refusal(f"Several workflows have the id {quoted(flow)}: {paths}. Give the path of one.")
        if not found:
            ids = sorted({workflow_id(path) for path in listed})
            advice = suggestion(flow, ids, "" if ids else 'This folder has none: "specflow init" creates one.')
            raise Refusal(f"There is no workflow {quoted(flow)}. {advice}")
        return found[0]


def absolute(path: Path) -> Path:
    """Resolves the folder only, so that a linked workflow keeps its own name and workspace."""
    return path.parent.resolve() / path.name


def find_workspace(folder: Path, fallback: Path) -> Workspace:
    """The nearest workspace at or above `folder`, or else `fallback` as one."""
    for candidate in (folder, *folder.parents):
        workspace = Workspace(candidate)
        if workspace.folder.is_dir() and not _is_only_a_cache(workspace) and not _is_only_home(workspace):
            return workspace
    return Workspace(fallback)


def _is_only_a_cache(workspace: Workspace) -> bool:
    # Agents are cached under ~/.aflow/.specflow/, which must not make home the root of every project.
    return (workspace.folder / "cache").is_dir() and not any(
        path.exists() for path in (workspace.folder / "agentflow", *workspace.agent_files)
    )


def _is_only_home(workspace: Workspace) -> bool:
    # Nor must the settings and agents that are kept there for all projects.
    return not any((workspace.folder / name).exists() for name in ("agentflow", "design")) and is_home(workspace)


def home_workspace() -> Workspace:
    """Its files serve all of the user's projects."""
    return Workspace(Path.home())


def is_home(workspace: Workspace) -> bool:
    return os.path.realpath(workspace.root) == os.path.realpath(os.path.expanduser("~"))


def workflow_id(path: Path) -> str:
    return path.name.partition(".")[0]


def in_workflow_folder(path: Path) -> bool:
    return path.parent.name in _WORKFLOW_FOLDERS and path.parts[-5:-2] == (*FOLDER.parts, "agentflow")


def is_workflow(path: Path) -> bool:
    if path.name.startswith("."):
        return False  # an editor's lock file, or the resource fork of a copy from macOS
    return (path.name.endswith(".specflow.yaml") and not is_test_file(path)) or (
        path.suffix in (".yaml", ".yml") and in_workflow_folder(path)
    )


def is_run_draft(path: Path) -> bool:
    return path.name.endswith(DRAFT_ENDING) and path.parts[-6:-2] == (*FOLDER.parts, "agentflow", "runs")


def question_file_name(question_id: str) -> str:
    return f"question-{question_id}.diff"


def is_question_file(path: Path) -> bool:
    """Of a run or of an attempt."""
    return path.match(question_file_name("q*")) and f"/{FOLDER.as_posix()}/agentflow/runs/" in path.as_posix()


def is_test_file(path: Path) -> bool:
    holder = path.parent.parent.parent if path.parts[-3:-1] == (_WORKFLOW_FOLDERS[1], "tests") else path.parent.parent
    is_placed = path.parent.name == "tests" and holder.parts[-3:] == (*FOLDER.parts, "agentflow")
    return is_placed and path.suffix in (".yaml", ".yml") and not path.name.startswith(".")


def workflows_under(top: Path) -> list[Path]:
    """Skips hidden folders and dependencies."""
    found = []
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = _searched(Path(folder), subfolders)
        found += [
            path for name in names if name.endswith((".yaml", ".yml")) and is_workflow(path := Path(folder, name))
        ]
    return sorted(found)


def is_searched(top: Path, path: Path) -> bool:
    """Whether `workflows_under` comes to its folder."""
    below = (folder for folder in path.parents if top in folder.parents)
    return top in path.parents and all(_searched(folder.parent, [folder.name]) for folder in below)


def _searched(folder: Path, subfolders: list[str]) -> list[str]:
    if folder.parts[-3:] == (*FOLDER.parts, "agentflow"):
        return [name for name in subfolders if name in _WORKFLOW_FOLDERS]
    return [name for name in subfolders if name in FOLDER.parts or not (name.startswith(".") or name == "node_modules")]


@contextmanager
def listing_once() -> Iterator[None]:
    """For a look at many workflows, which has to be repeated if the folders change meanwhile."""
    look: list[dict[object, Any]] = [{}]
    token = _look.set(look)
    try:
        yield
    finally:
        look.clear()
        _look.reset(token)


def shared_listing(list_: Callable[[Workspace], _T]) -> Callable[[Workspace], _T]:
    """Marks a listing that all of a workspace's workflows need, so that `listing_once` makes it once."""

    @wraps(list_)
    def listed(workspace: Workspace) -> _T:
        known: dict[object, _T] = next(iter(_look.get() or ()), {})
        if (list_, workspace) not in known:
            known[list_, workspace] = list_(workspace)
        return known[list_, workspace]

    return listed


def search_for_workflows(top: Path) -> tuple[list[Path], float]:
    """With the seconds to leave until the next search, so that repeating it takes a thousandth of a core."""
    began = time.thread_time()
    return workflows_under(top), (time.thread_time() - began) * 1000


def is_agent_file(path: Path) -> bool:
    return path.parts[-3:-1] == FOLDER.parts and path.name in _AGENT_FILES


def stamp(path: Path) -> tuple[int, int] | None:
    """Changes when the file does."""
    with suppress(OSError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size
    return None


def is_tasks_file(path: Path) -> bool:
    """Of an OpenSpec change that is not archived."""
    return path.name == "tasks.md" and path.parts[-4:-2] == ("openspec", "changes")
