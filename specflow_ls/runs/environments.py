"""The environment of a run's setups, commands and agents in its worktrees."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from specflow_ls.refusal import Refusal
from specflow_ls.runs.trees import RunTrees
from specflow_ls.workspace.environments.copies import redirect_copies
from specflow_ls.workspace.environments.node import link_own_packages
from specflow_ls.workspace.environments.places import Places, places_of
from specflow_ls.workspace.environments.variables import lend_active_python, variables_in
from specflow_ls.workspace.git.attachments import git_variables
from specflow_ls.workspace.git.command import GitError

Line = str | list[str]


def places_in(trees: RunTrees, top: Path) -> Places:
    return places_of(trees.home, top, trees.store.note("environments", top.name))


class Environments:
    """Each call may run programs. It gives the variables that differ from the runner's."""

    def __init__(self, trees: RunTrees) -> None:
        self._trees = trees
        self._known: dict[Path, dict[str, str]] = {}
        self._lock = threading.Lock()

    def for_setup(self, top: Path, line: Line) -> dict[str, str]:
        self._known.setdefault(top, {})  # so that nothing settles it meanwhile
        if _is_ours(line):
            return {}
        lend_active_python(places := places_in(self._trees, top), os.environ, installs=True)
        return variables_in(places, os.environ)

    def settle(self, top: Path, *, is_new: bool = True) -> None:
        """After the setup."""
        places = places_in(self._trees, top)
        try:
            lend_active_python(places, os.environ, installs=False)
            link_own_packages(places, is_new=is_new)
            if is_new:
                redirect_copies(places)
        except OSError as error:
            raise Refusal(f"The worktree {top} could not be given the project's packages: {error}") from error
        self._known[top] = variables_in(places, os.environ) | git_variables(self._trees.store, top, os.environ)

    def of(self, top: Path, line: Line = "") -> dict[str, str]:
        """Settles a worktree that this runner did not make."""
        if not top.exists():
            return {}
        # After a move of the project, git knows it again only once a node has entered it, which comes before any start.
        with self._lock, suppress(GitError):
            if top not in self._known:
                self.settle(top, is_new=False)
        return {} if _is_ours(line) else self._known.get(top, {})


def _is_ours(line: Line) -> bool:
    """A recipe's own step is no program of the project, and must not load the code that it judges."""
    return line[:2] in [["specflow", step] for step in ("compose-step", "apply-step", "bundled-step", "worktree-setup")]
