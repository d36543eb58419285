"""Sees to it that a step's `paths` and `images` are there: they are brought into its worktree, or the step fails."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from anyio.to_thread import run_sync

from specflow_ls.agents.turn import Prompt, TurnFailed
from specflow_ls.engine.addresses import MAIN_TREE, Address, TreeId
from specflow_ls.engine.claims import writes
from specflow_ls.engine.state import State
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.trees import RunTrees
from specflow_ls.text import listed, quoted
from specflow_ls.workspace.git.attachments import Attachments
from specflow_ls.workspace.git.command import fields, git
from specflow_ls.workspace.git.ignored import walk
from specflow_ls.workspace.git.repository import GITLINK
from specflow_ls.workspace.git.store import Files
from specflow_ls.workspace.layout import FOLDER
from specflow_ls.workspace.reading import read_text
from specflow_ls.workspace.writing import replace_file


async def with_attachments(prompt: Prompt, state: State, trees: Trees, node: Address) -> Prompt:
    """Call it once the node has entered its tree."""
    names = [*prompt.paths, *(image.path for image in prompt.images)]
    await check_attachments(state, trees, node)
    if not names or state.record.header.rehearsal:
        return prompt
    moved = dict[str, str]()
    if own := await run_sync(_attachments, trees, tree := state.node(node).tree):
        bringer = _Bringer(trees.git, tree, own)
        try:
            moved = await run_sync(bringer.provide, names)
        except OSError as error:
            raise TurnFailed(f"An attached file could not be brought along: {error}.", lasting=True) from error
        if bringer.sources:
            trees.notice(f"Attached, and so brought into the worktree: {listed(trees.git.named(bringer.sources))}.")
        if bringer.outdated:
            trees.notice(f"Attached without your uncommitted changes: {listed(trees.git.named(bringer.outdated))}.")
    present = [name for name in prompt.paths if os.path.exists(prompt.root / moved.get(name, name))]
    earlier = _found_earlier(trees.git.folder, present)
    for name in (name for name in prompt.paths if name not in present):
        missing = f"The attached path {quoted(name)} does not exist"
        if name in earlier or _was_changed(state, tree, name):
            trees.notice(f"{missing} any more: it was moved or removed during the run.")
        elif name.endswith("/") or "." not in Path(name).name:
            trees.notice(f"{missing} yet.")  # a folder may be where the work is to go
        else:
            raise TurnFailed(f"{missing} in {prompt.root}.", lasting=True)
    images = [image.model_copy(update={"path": moved.get(image.path, image.path)}) for image in prompt.images]
    return replace(prompt, paths=[moved.get(name, name) for name in prompt.paths], images=images)


def _found_earlier(folder: RunFolder, present: list[str]) -> set[str]:
    """Notes those that are there now. Snapshots would not tell of an ignored file, and there may be no git."""
    note, found = folder.path / "attached.json", set[str]()
    with suppress(OSError, ValueError, TypeError):
        found = set(json.loads(read_text(note)))
    if not found.issuperset(present):
        with suppress(OSError):
            replace_file(folder.workspace.root, note, json.dumps(sorted({*found, *present})).encode(), mode=0o600)
    return found


def _was_changed(state: State, tree: TreeId, name: str) -> bool:
    """Whether a node of the run has changed that path, or a file in it."""
    intervals = (spell for spell in state.record.evidence.intervals if spell.tree == tree)
    return any(Path(path).is_relative_to(os.path.normpath(name)) for spell in intervals for path in spell.paths)


async def take_attachments_back(state: State, trees: Trees, node: Address) -> None:
    """Before a command, which would else test with them, or commit them."""
    await check_attachments(state, trees, node)
    if writes(state, node) and (own := await _brought(state, trees, node)):
        await run_sync(own.take_back)


async def check_attachments(state: State, trees: Trees, node: Address) -> None:
    """Nothing goes on from a branch that holds a private one. A session's commits never leave its worktree."""
    if (own := await _brought(state, trees, node)) is None:
        return
    if state.node(node).tree == MAIN_TREE and (committed := await run_sync(own.committed)):
        raise TurnFailed(
            f"Your checkout ignores {listed(trees.git.named(committed))}, which was only attached, but is now in a "
            f"commit. In {own.repository.top}, run: git reset {next(iter(committed.values()))[:12]}",
            lasting=True,
        )
    if writes(state, node):
        await run_sync(own.keep_from_git)


async def _brought(state: State, trees: Trees, node: Address) -> Attachments | None:
    has_any = state.record.header.git and (trees.git.store.path / "attachments").exists()
    return await run_sync(_attachments, trees, state.node(node).tree) if has_any else None


def _attachments(trees: Trees, tree: TreeId) -> Attachments | None:
    header = trees.git.record.header
    if not header.git or (tree == MAIN_TREE and not header.checkout):
        return None
    if tree == MAIN_TREE:
        return Attachments(trees.git.main, trees.git.store, tree)
    return Attachments((worktree := trees.git.worktree(tree)).repository, trees.git.store, worktree.name)


class _Bringer:
    """Paths are from the top, and names as the workflow has them."""

    def __init__(self, trees: RunTrees, tree: TreeId, attachments: Attachments) -> None:
        self.sources: dict[str, Path] = {}
        self.outdated: list[str] = []
        self._trees = trees
        self._attachments = attachments
        self._top = attachments.repository.top
        self._tree = trees.record.evidence.trees[tree]
        self._lenders = [top for top in dict.fromkeys([trees.main.top, trees.home.top]) if top != self._top]

    def provide(self, names: list[str]) -> dict[str, str]:
        """Gives the full path of each that has no place in the worktree."""
        moved, home = {}, self._trees.home
        for name in (name for name in names if not os.path.isabs(name)):
            path = Path(os.path.normpath(Path(home.prefix, name))).as_posix()
            if self._has_place(path):
                self._plan(path)
            elif path.startswith("..") or not os.path.exists(self._top / path):
                moved[name] = os.path.normpath(home.top / path)
        if self.sources:
            new = [path for path in self.sources if path not in self._last]
            private = {path for top in self._lenders for path in replace(home, top=top).ignored_among(new)}
            self._attachments.bring(self.sources, self._last, private)
        return moved

    def _plan(self, path: str) -> None:
        target = self._top / path
        lender = next((top for top in self._lenders if os.path.exists(top / path)), None)
        if not os.path.lexists(target):
            if lender and (lender / path).is_dir():
                self._add(lender, (one for one in walk(lender, f"{path}/") if ".git" not in one.split("/")))
            elif lender:
                self._add(lender, iter([path]))
        elif self._trees.record.header.checkout and self._trees.home.top in self._lenders:
            home = self._trees.home.top
            new = fields(git(home, "--literal-pathspecs", "ls-files", "-z", "-co", "--exclude-standard", "--", path))
            self._add(
                home, (one for one in new if not one.startswith(f"{self._trees.home.prefix}{FOLDER.as_posix()}/"))
            )
            for one in self._uncommitted(path):
                if one == path and self._is_as_committed(path):
                    self.sources[path] = home / path
                else:
                    self.outdated.append(one)

    def _add(self, lender: Path, paths: Iterator[str]) -> None:
        """Not one that the tree once had: a step has removed it."""
        for path in paths:
            is_lacking = path not in self._origin and not os.path.lexists(self._top / path)
            if is_lacking and os.path.isfile(lender / path) and self._has_place(path):
                self.sources[path] = lender / path

    def _uncommitted(self, path: str) -> list[str]:
        listing = ("--no-optional-locks", "--literal-pathspecs", "status", "--porcelain", "-z", "-uno", "--no-renames")
        entries = fields(git(self._trees.home.top, *listing, "--", path))
        return [entry[3:] for entry in entries if "M" in entry[:2] and entry[3:] in self._origin]

    def _is_as_committed(self, path: str) -> bool:
        """So that the user's version replaces no work."""
        committed = git(self._trees.home.top, "rev-parse", "-q", "--verify", f"HEAD:{path}", codes=(0, 1)).stdout
        entry = self._last.get(path)
        return bool(entry and entry.mode.startswith("100") and entry.oid == committed.decode().strip())

    def _has_place(self, path: str) -> bool:
        """Not outside the repository, beyond a link, or in a submodule."""
        folders = (path, *(folder.as_posix() for folder in Path(path).parents))
        in_submodule = any(one in self._last and self._last[one].mode == GITLINK for one in folders)
        parent = (self._top / path).parent
        return not in_submodule and ".." not in Path(path).parts and Path(os.path.realpath(parent)) == parent

    @cached_property
    def _origin(self) -> Files:
        return self._trees.store.files(self._tree.origin)

    @cached_property
    def _last(self) -> Files:
        return self._trees.store.files(self._tree.last)
