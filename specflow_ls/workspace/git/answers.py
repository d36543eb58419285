"""What git last said of a tree, with all that each answer followed from.

A run takes two snapshots for each node, and starting git costs more than most of its answers. Which files have changed
or are new, and what they hold, is never among these: git is asked that each time.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from specflow_ls.workspace.git.command import git, said
from specflow_ls.workspace.git.repository import Repository

_Answer = TypeVar("_Answer")


class Head(NamedTuple):
    folder: Path  # the tree's own git folder
    names: tuple[str, ...]  # the commit, and the branch or "HEAD". There are none before the first commit


class Answers:
    def __init__(self) -> None:
        self._known: dict[str, tuple[object, Any]] = {}
        self._head: tuple[object, Head] | None = None

    def to(
        self, question: str, grounds: object, ask: Callable[[], _Answer], holds: Callable[[_Answer], bool] | None = None
    ) -> _Answer:
        """The last answer, if it had the same grounds and still `holds`."""
        then, answer = self._known.get(question, (object(), None))
        if grounds != then or (holds and not holds(answer)):
            self._known[question] = grounds, (answer := ask())
        return cast(_Answer, answer)

    def head(self, repository: Repository) -> Head:
        link = _link_to_git_folder(repository.top)
        if (known := self._head) and known[0] == link and _is_written(known[1], repository.common):
            return known[1]
        asked = ("--absolute-git-dir", "HEAD", "--symbolic-full-name", "HEAD", "--")
        found = git(repository.top, "rev-parse", *asked, codes=(0, 128))
        if found.returncode:
            head = Head(repository.git_folder(), ())
            git(repository.top, "symbolic-ref", "HEAD")  # it must be a branch with no commit yet
        else:
            folder, *names = said(found).split("\n")
            head = Head(Path(folder), tuple(names[:2]))
        self._head = link, head
        return head


@lru_cache(maxsize=32)
def answers_about(top: Path, store: Path) -> Answers:
    return Answers()


def _link_to_git_folder(top: Path) -> object:
    """Something that is equal to nothing, if it cannot be read."""
    with suppress(OSError):
        status = os.stat(path := f"{top}/.git")
        return (status.st_dev, status.st_ino) if os.path.isdir(path) else _text(path)
    return object()


def _is_written(head: Head, common: Path) -> bool:
    """Whether git's files plainly say so. They do not for a packed branch, or in a reftable."""
    with suppress(OSError, ValueError):
        commit, branch = head.names
        if branch == "HEAD":
            return _text(f"{head.folder}/HEAD") == commit
        return _text(f"{head.folder}/HEAD") == f"ref: {branch}" and _text(f"{common}/{branch}") == commit
    return False


def _text(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return os.fsdecode(file.read(8192)).removesuffix("\n")
