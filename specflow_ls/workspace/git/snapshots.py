"""A working tree's content as a git tree, taken through an index of our own."""

import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path

from specflow_ls.workspace.git.repository import fields, git, said


class Camera:
    """`index` is a file for this object alone."""

    def __init__(self, top: Path, index: Path) -> None:
        self._top = top
        self._index = index
        self._env = {"GIT_INDEX_FILE": str(index)}
        self._lock = threading.Lock()
        self._is_seeded = False

    def tree(self) -> str:
        with self._lock:
            if not (self._is_seeded and self._index.exists()):
                self._seed()
            # 1: it passed over something that git cannot store, such as a nested repository with no commit.
            git(self._top, "add", "--all", "--ignore-errors", env=self._env, codes=(0, 1))
            return said(git(self._top, "write-tree", env=self._env))

    def head(self) -> str:
        """The commit and the branch. It is empty before the first commit."""
        found = git(self._top, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--", codes=(0, 128))
        return "" if found.returncode else " ".join(found.stdout.decode(errors="replace").split()[:2])

    def _seed(self) -> None:
        """From the user's index, which knows the tracked files that are ignored, and spares reading the unchanged."""
        self._index.parent.mkdir(parents=True, exist_ok=True)
        for left in (self._index, self._index.with_name(f"{self._index.name}.lock")):
            left.unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            # With its time, by which git tells the entries that it must not trust.
            shutil.copy2(self._top / said(git(self._top, "rev-parse", "--git-path", "index")), self._index)
        hidden = [
            entry[2:] for entry in fields(git(self._top, "ls-files", "-v", "-z", env=self._env)) if entry[0] in "hsS"
        ]
        if present := b"".join(os.fsencode(path) + b"\0" for path in hidden if os.path.lexists(self._top / path)):
            for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
                git(self._top, "update-index", flag, "-z", "--stdin", input=present, env=self._env)
        self._is_seeded = True
