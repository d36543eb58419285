"""Reads the files that a workflow's steps take their prompts from."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from specflow_ls.refusal import Refusal
from specflow_ls.text import quoted
from specflow_ls.workspace.layout import absolute, stamp
from specflow_ls.workspace.reading import MB, read_text


def prompt_path(workflow: Path, name: str) -> Path:
    return Path(os.path.normpath(workflow.absolute().parent / name.replace("\\", "/")))


class PromptFiles:
    """Reads them for one workflow, and can tell whether any has changed since. `buffers` may change meanwhile."""

    def __init__(self, workflow: Path, root: Path, buffers: Mapping[Path, str]) -> None:
        self._workflow = workflow
        self._root = root
        self._buffers = buffers
        self._seen: dict[Path, object] = {}

    def __call__(self, name: str) -> str:
        state = self._state(path := self.path_of(name))
        self._seen.setdefault(path, state)
        held = {prompt_path(self._workflow, name): state} if isinstance(state, str) else {}
        return read_prompt_file(self._workflow, self._root, held, name)

    def path_of(self, name: str) -> Path:
        """As an editor's documents are named."""
        path = prompt_path(self._workflow, name)
        with suppress(OSError, ValueError, RuntimeError):  # the last is for a loop of links
            return absolute(path)
        return path

    @property
    def paths(self) -> list[Path]:
        """Those that have been asked for."""
        return [*self._seen.copy()]

    def are_current(self) -> bool:
        return all(self._state(path) == seen for path, seen in self._seen.copy().items())

    def _state(self, path: Path) -> object:
        with suppress(ValueError):
            return stamp(path) if (text := self._buffers.get(path)) is None else text
        return None


def read_prompt_file(workflow: Path, root: Path, buffers: Mapping[Path, str], name: str) -> str:
    """`buffers` has the texts that an editor holds."""
    called, path = f"The prompt file {quoted(name)}", prompt_path(workflow, name)
    try:
        # A workflow may have come with a clone, and must not send an agent a file from elsewhere, such as a key.
        real, homes = Path(os.path.realpath(path)), (root, workflow.absolute().parent)
        ways = [real.relative_to(home) for home in map(os.path.realpath, homes) if real.is_relative_to(home)]
        if not ways:
            raise Refusal(f"{called} lies outside the workspace and the workflow's folder.", "untrusted")
        # They did not come with the clone, may hold a token, and name programs. A form can write what is read here.
        if all(".git" in map(str.lower, way.parts) for way in ways):
            raise Refusal(f"{called} lies among git's own files.", "untrusted")
        return buffers[path].replace("\r\n", "\n") if path in buffers else read_text(path, MB)
    except FileNotFoundError as error:
        raise Refusal(f"{called} does not exist. Its path starts at the workflow's folder.", "not-found") from error
    except OSError as error:
        raise Refusal(f"{called} cannot be read: {error.strerror}.", "storage") from error
    except ValueError as error:
        why = "is not UTF-8. Save it as UTF-8" if isinstance(error, UnicodeDecodeError) else "has no valid name"
        raise Refusal(f"{called} {why}.", "invalid-input") from error
