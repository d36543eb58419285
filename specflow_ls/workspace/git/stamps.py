"""Tells which of a tree's files were written since they were noted, at the speed of `git status`.

It is an index of our own over real bytes. No filter, flag or setting of the user's can hide a change from it.
"""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from specflow_ls.workspace.git.command import Output, fields, joined
from specflow_ls.workspace.git.store import Store

_TICK_SECONDS = 0.05  # a file's time comes from a coarser clock


@dataclass(frozen=True)
class Stamps:
    store: Store
    top: Path
    index: Path

    def changed(self) -> set[str]:
        """Also those that are gone, or were only touched."""
        return {*fields(self._git("diff-files", "--name-only", "-z"))}

    def note(self, paths: Collection[str]) -> None:
        """Raises GitError if one is no file or link that can be read."""
        self._update(paths, "--add", "--replace", "--info-only")

    def forget(self, paths: Collection[str]) -> None:
        self._update(paths, "--force-remove")

    def _update(self, paths: Collection[str], *options: str) -> None:
        if paths:
            began = time.time() - _TICK_SECONDS
            self._git("update-index", *options, "-z", "--stdin", input=joined(sorted(paths)))
            if self.index.exists():
                os.utime(self.index, (began, began))  # git reads again what is as new as its index

    def _git(self, *arguments: str, input: bytes = b"") -> Output:
        env = {"GIT_INDEX_FILE": str(self.index), "GIT_WORK_TREE": str(self.top)}
        return self.store.git("-c", f"core.fileMode={os.name == 'posix'}", *arguments, input=input, env=env)
