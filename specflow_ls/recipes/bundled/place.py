"""Where a step stands: its run, its tree, and what has been done there."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path, PurePosixPath

from specflow_ls.agents.masking import Secrets
from specflow_ls.engine.addresses import MAIN_TREE, Address, split, within
from specflow_ls.refusal import Refusal
from specflow_ls.runs.deltas import from_top
from specflow_ls.runs.environments import places_in
from specflow_ls.runs.observe import Run
from specflow_ls.runs.secrets import secrets_of_run
from specflow_ls.runs.store.snapshot import read_state
from specflow_ls.runs.trees import trees_of
from specflow_ls.system.programs import shell, startable
from specflow_ls.text import quoted, tail
from specflow_ls.workspace.environments.leaks import find_leaks
from specflow_ls.workspace.environments.variables import variables_in
from specflow_ls.workspace.git.command import fields, git, joined
from specflow_ls.workspace.git.ignored import is_in_disposable_folder
from specflow_ls.workspace.git.repository import Difference
from specflow_ls.workspace.testing.completeness import result_of
from specflow_ls.workspace.testing.detection import text_of
from specflow_ls.workspace.testing.failures import Result, uncoloured

_LONGEST_DIFF = 150_000
# With CI set, test runners do not wait for changes.
_FOR_TESTS = {"CI": "true", "PYTHONDONTWRITEBYTECODE": "1"}


def failure(problem: str, output: str) -> Refusal:
    """A message shows the beginning of what a step prints, and a node's line shows its end."""
    return Refusal(f"{problem}\n{printed}\n{problem}" if (printed := tail(output, 150)) else problem)


class Place:
    """Paths are from the top of the repository."""

    def __init__(self, run: Run, node: Address) -> None:
        if not run.header.git:
            raise Refusal("This workflow needs a git repository, to see what the agents change.")
        if node not in run.record.evidence.working:
            raise Refusal('This step works in a tree, so its node cannot have "workspace: none".')
        self.run, self.trees, self._node = run, trees_of(run), node
        self._began = run.record.evidence.working[node]
        self.top = self.trees.top_of(self._began.tree)
        self.is_main = self._began.tree == MAIN_TREE
        self.root = self.top / self.trees.home.prefix

    @cached_property
    def secrets(self) -> Secrets:
        return secrets_of_run(self.run.folder.workspace, read_state(self.run.folder))

    @property
    def is_scratch(self) -> bool:
        made = self.run.record.evidence.trees[self._began.tree].made
        return bool(made and made.is_copy)

    def execute(self, line: str, variables: dict[str, str] | None = None) -> Result:
        """A line for the shell. What it leaves in a worktree is removed, or it would be merged as work."""
        if not line.strip():
            raise Refusal("The command is empty.")
        env = self._environment(line) | (variables or {})
        if self.is_main:
            return self._execute(line, env)
        before, result = self._new_files(), self._execute(line, env)
        for path in self._new_files():
            if not path.endswith("/") and (path not in before or "__pycache__" in PurePosixPath(path).parts):
                (self.top / path).unlink(missing_ok=True)
        if rewritten := self._by_products() & {*fields(git(self.top, "diff", "--name-only", "-z", "HEAD", "--"))}:
            from_input = ("--pathspec-from-file=-", "--pathspec-file-nul")
            git(self.top, "--literal-pathspecs", "restore", "--source=HEAD", *from_input, input=joined(rewritten))
        return result

    def changes_since(self, node: str) -> list[Difference]:
        """Those that agents and merges have made here since that node of this workflow first began."""
        before, others = self._since(node)
        found = self.trees.history.differences(before, self._began.snapshot.tree, renames=False)
        return [one for one in found if one.path not in others]

    def diff_since(self, node: str) -> str:
        before, others = self._since(node)
        patch = self.trees.history.patch(before, self._began.snapshot.tree, others)
        return self.shortened(patch, [one.path for one in self.changes_since(node)])

    def shortened(self, patch: str, files: list[str]) -> str:
        if len(patch := self.secrets.mask(patch)) <= _LONGEST_DIFF:  # masked first, since half a secret is not found
            return patch.rstrip()
        return "\n".join(
            [patch[:_LONGEST_DIFF], "[The diff is cut off here. These are all the changed files:]", *files]
        )

    def _since(self, node: str) -> tuple[str, set[str]]:
        """The tree of that moment, and the paths that differ from it although they are nobody's work."""
        intervals = [one for one in self.run.record.evidence.intervals if one.tree == self._began.tree]
        address = within(split(self._node)[0], node)
        if (first := next((place for place, one in enumerate(intervals) if one.node == address), None)) is None:
            raise Refusal(f"This step rests on the node {quoted(node)}, which has not worked in this tree.")
        work = (one for one in intervals[first:] if not self._is_command(one.node))
        touched = {from_top(self.trees, path) for one in work for path in one.paths}
        before = intervals[first].began.snapshot.tree
        if not self.is_main:
            touched -= self._by_products()
        return before, {
            one.path
            for one in self.trees.history.differences(before, self._began.snapshot.tree, renames=False)
            if one.path not in touched or (not one.before and is_in_disposable_folder(self.top, one.path))
        }

    def _environment(self, line: str) -> dict[str, str]:
        if self.top == self.trees.home.top:
            return os.environ | _FOR_TESTS
        places = places_in(self.trees, self.top)
        env = os.environ | variables_in(places, os.environ) | _FOR_TESTS
        if leaks := find_leaks(places, env, [line]):
            raise Refusal("\n".join([*leaks, "The command would test the code in your checkout, not the worktree's."]))
        return env

    def _execute(self, line: str, env: Mapping[str, str]) -> Result:
        with tempfile.TemporaryFile() as file:  # a pipe would stay open for a server that the tests leave running
            command = startable(shell(line), self.root, env)
            code = subprocess.run(command, cwd=self.root, env=env, input=b"", stdout=file, stderr=file).returncode
            file.seek(0)
            output = self.secrets.mask(uncoloured(file.read().decode(errors="replace")))
        return result_of(line, code, output, lambda name: text_of(Path(self.root, name)))

    def _by_products(self) -> set[str]:
        """The untracked files that commands, and nothing else, have written in the main tree. A worktree has copies."""
        written = {True: set[str](), False: set[str]()}
        for one in (one for one in self.run.record.evidence.intervals if one.tree == MAIN_TREE):
            written[self._is_command(one.node)].update(from_top(self.trees, path) for path in one.paths)
        paths = written[True] - written[False]
        return paths and paths.difference(fields(self.trees.main.git("ls-files", "-z")))

    def _is_command(self, node: Address) -> bool:
        return self.run.header.nodes[node].kind == "command"

    def _new_files(self) -> set[str]:
        return set(fields(git(self.top, "ls-files", "-z", "--others", "--exclude-standard")))
