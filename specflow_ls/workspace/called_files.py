"""Finds and reads the workflows that a workflow calls."""

import errno
import os
from collections.abc import Mapping
from pathlib import Path

from specflow_ls.checks.context import CalledFile, UnknownWorkflow
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.parse import TOO_LARGE
from specflow_ls.text import quoted, suggestion
from specflow_ls.workflow.calls import CalledName
from specflow_ls.workspace.bundled import bundled_workflows, fitted
from specflow_ls.workspace.layout import Workspace, absolute, home_workspace, shared_listing, stamp, workflow_id
from specflow_ls.workspace.prompt_files import PromptFiles, prompt_path
from specflow_ls.workspace.reading import read_source


@shared_listing
def callable_workflows(workspace: Workspace) -> dict[str, Path]:
    """By id. The workspace's go before those of the home folder, and these before the bundled ones."""
    found: dict[str, Path] = {}
    for path in (*workspace.named_workflows(), *home_workspace().named_workflows(), *bundled_workflows().values()):
        found.setdefault(workflow_id(path), path)
    return found


def workflows_from_elsewhere(workspace: Workspace) -> list[Path]:
    own = {*workspace.named_workflows()}
    return [path for path in callable_workflows(workspace).values() if path not in own]


def workflow_with_id(workspace: Workspace, name: str) -> Path:
    """The workspace's own, or else one of the home folder or the package."""
    others = {workflow_id(path): path for path in workflows_from_elsewhere(workspace)}
    is_other = name in others and name not in map(workflow_id, workspace.workflows())
    return others[name] if is_other else workspace.workflow_called(name)


class CalledFiles:
    """Reads them for one workflow, and can tell whether any has changed since. `buffers` may change meanwhile."""

    def __init__(self, workflow: Path, root: Path, buffers: Mapping[Path, str]) -> None:
        self._workflow = workflow
        self._root = root
        self._buffers = buffers
        self._found: dict[str, Path | None] = {}  # by id
        self._seen: dict[Path, object] = {}
        self._prompts: dict[Path, PromptFiles] = {}

    def __call__(self, name: CalledName) -> CalledFile:
        path = self.path_of(name)
        called = f"The workflow {quoted(name.path or name.id)}"
        self._seen.setdefault(path, self._state(path))
        try:
            text = fitted(path, self._buffers[path] if path in self._buffers else read_source(path), self._root)
        except FileNotFoundError as error:
            raise Refusal(f"{called} does not exist. Its path starts at this file's folder.", "not-found") from error
        except OSError as error:
            why = TOO_LARGE.message if error.errno == errno.EFBIG else f"{error.strerror}."
            raise Refusal(f"{called} cannot be read: {why}", "storage") from error
        except UnicodeDecodeError as error:
            raise Refusal(f"{called} is not UTF-8. Save it as UTF-8.", "invalid-input") from error
        prompts = self._prompts.setdefault(path, PromptFiles(path, self._root, self._buffers))
        return CalledFile(str(path), text, prompts, os.path.realpath(path) == os.path.realpath(self._workflow))

    def path_of(self, name: CalledName) -> Path:
        """As an editor's documents are named. Raises Refusal."""
        start = self._with_id(name.id) if name.id else self._workflow.absolute()
        try:
            path = absolute(prompt_path(start, name.path) if name.path else start)
            # A workflow may have come with a clone, and must not show or run a file from elsewhere.
            homes = (Path(os.path.realpath(home)) for home in (self._root, start.parent))
            is_inside = any(map(Path(os.path.realpath(path)).is_relative_to, homes))
        except (ValueError, RuntimeError, OSError) as error:
            raise Refusal(f"{quoted(name.path)} is no valid path.", "invalid-input") from error
        if name.path and not is_inside:
            raise Refusal(f"{quoted(name.path)} lies outside the workspace and the workflow's folder.", "untrusted")
        if name.path and path.suffix not in (".yaml", ".yml"):
            raise Refusal(f'{quoted(name.path)} is no workflow, whose name ends in ".yaml".', "invalid-input")
        return path

    @property
    def paths(self) -> list[Path]:
        """The workflows that have been asked for."""
        return [*self._seen]

    @property
    def prompt_paths(self) -> list[Path]:
        """The prompt files of those workflows."""
        return [path for prompts in self._prompts.copy().values() for path in prompts.paths]

    def are_current(self) -> bool:
        known = callable_workflows(Workspace(self._root)) if self._found else {}
        return (
            all(known.get(name) == path for name, path in self._found.copy().items())
            and all(self._state(path) == seen for path, seen in self._seen.copy().items())
            and all(prompts.are_current() for prompts in self._prompts.copy().values())
        )

    def _with_id(self, name: str) -> Path:
        if not (path := self._found.get(name)):
            path = self._found[name] = (known := callable_workflows(Workspace(self._root))).get(name)
            if path is None:
                is_file = "/" in name or "." in name
                advice = 'A path starts with "./" or "../".' if is_file else suggestion(name, known)
                raise UnknownWorkflow(f"There is no workflow {quoted(name)}. {advice}".strip(), known)
        return path

    def _state(self, path: Path) -> object:
        return stamp(path) if (text := self._buffers.get(path)) is None else text
