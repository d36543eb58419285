"""Makes a run's worktrees, runs their `setup`, and brings them back."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from anyio.to_thread import run_sync
from filelock import FileLock

from specflow_ls.agents.masking import Secrets
from specflow_ls.agents.turn import TurnFailed
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import MAIN_TREE, Address, TreeId
from specflow_ls.runs.environments import Environments
from specflow_ls.runs.runner.programs import run_program
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.trees import RunTrees
from specflow_ls.runs.undo_log import UndoEntry, UndoLog
from specflow_ls.text import listed, quoted, tail
from specflow_ls.workspace.git import branches
from specflow_ls.workspace.git.checkouts import make_checkout, reconnect, staging_of
from specflow_ls.workspace.git.command import DiskFull, GitError
from specflow_ls.workspace.git.contents import LARGE_BYTES
from specflow_ls.workspace.git.scratch import ScratchTree
from specflow_ls.workspace.git.versions import Version, read_manifest
from specflow_ls.workspace.git.worktrees import Worktree

_W = TypeVar("_W", bound=Worktree)


def program_env(folder: RunFolder) -> dict[str, str]:
    return {
        "SPECFLOW_RUN_ID": folder.id,
        "SPECFLOW_WORKSPACE": str(folder.workspace.root),
        "SPECFLOW_RUN_DIR": str(folder.artifacts),
    }


class Provisioner:
    def __init__(self, writer: RunWriter, git: RunTrees) -> None:
        self.environments = Environments(git)
        self._writer = writer
        self._git = git
        self._evidence = writer.record.evidence
        self._connected = set[str]()  # the trees that are known to find their git folder
        self._in_use: dict[str, FileLock] = {}  # the scratch trees, by session

    async def copy(self, session: TreeId, main: ev.Snapshot) -> str:
        """Gives the commit that the worktree begins on. `main` is of its parent."""
        worktree = await self.of_its_parent(session, self._git.worktree(session))
        return await run_sync(worktree.make, main.tree, main.head.partition(" ")[0] or None)

    async def of_its_parent(self, name: TreeId, tree: _W) -> _W:
        """For filling it. A tree inside a call's worktree is a copy of that."""
        if (parent := self._writer.state.parent_of(name)) == MAIN_TREE:
            return tree
        return replace(tree, main=await run_sync(self._git.repository, parent))

    async def copy_as_it_was(self, attempt: ev.Attempt) -> str:
        def make() -> str:
            store, files = self._git.store, attempt.files
            exact = {path: Version(*entry) for path, entry in store.files(files.exact).items()} if files.exact else {}
            return self._git.attempt_tree.make_as(files.tree, exact | read_manifest(store, files.real), attempt.commit)

        return await run_sync(make)

    async def finish(
        self, session: TreeId, commit: str, main: ev.Snapshot, node: Address | None, secrets: Secrets
    ) -> None:
        worktree = self._git.worktree(session)
        await self._set_up(session, worktree.path, node, secrets)
        base, _ = await run_sync(self._git.look, session, main.tree)
        await run_sync(worktree.note_setup, base.exact or base.tree)
        path = self._writer.folder.workspace.relative(worktree.path)
        parent = head if (head := main.head.partition(" ")[0]) not in ("", commit) else None
        is_copy = (known := self._writer.state.tree(session)) is not None and known.kind == "copy"
        made = ev.WorktreeMade(tree=session, path=path, commit=commit, parent=parent, base=base.tree, exact=base.exact)
        self._writer.record_now(made.model_copy(update={"is_copy": is_copy or None}))

    async def bring_back(self, session: TreeId, node: Address | None, secrets: Secrets) -> None:
        tree, worktree = self._evidence.trees[session], self._git.worktree(session)
        assert tree.made
        if not worktree.path.exists():
            await run_sync(self._note_reset, session)
            await run_sync(worktree.restore, tree.made.commit, (await run_sync(self._git.last_of, tree)).exact)
        elif session not in self._connected:
            await run_sync(worktree.connect)
        self._connected.add(session)
        if (note := self._git.store.note("restoring", worktree.name)).exists():
            await self._set_up(session, worktree.path, node, secrets)
            base, last = [(await run_sync(side, tree)).exact for side in (self._git.base_of, self._git.last_of)]
            await run_sync(worktree.note_setup, last)
            unmerged = await run_sync(partial(self._git.history.differences, base, last, renames=False))
            self._tell_of_losses(note, lambda path: any(one.path == path for one in unmerged))

    def _note_reset(self, session: TreeId) -> None:
        """Whatever a rewind had done to the worktree, it now gets this run's work."""
        with (log := UndoLog(self._git.store)).lock:
            log.refresh()
            work = [one.began.key for one in self._evidence.intervals if one.tree == session]
            log.add(UndoEntry("reset", self._git.name_of(session), redone=work))

    async def use_scratch(self, session: TreeId) -> ScratchTree:
        tree = self._git.scratch(session)
        if session not in self._in_use:
            self._in_use[session] = await run_sync(tree.use)
        return tree

    async def set_up_scratch(self, session: TreeId, main: ev.Snapshot, node: Address | None, secrets: Secrets) -> None:
        tree = self._git.scratch(session)
        await self._set_up(session, tree.path, node, secrets)
        await run_sync(tree.note_setup, main.tree)

    async def remove_scratch(self, session: TreeId) -> None:
        if lock := self._in_use.pop(session, None):
            lock.release()
        await run_sync(self._git.scratch(session).discard)

    async def provide_checkout(self, checkout: ev.Checkout, node: Address | None, secrets: Secrets) -> None:
        if not (top := self._git.main.top).exists():
            await run_sync(self._check_out, checkout)
        elif MAIN_TREE not in self._connected:
            await run_sync(reconnect, self._git.home, top)
        self._connected.add(MAIN_TREE)
        note = await run_sync(lambda: self._git.store.note("restoring", top.name))
        if note.exists() or (checkout.is_new and not self._evidence.checkout_is_ready):
            await self._set_up(MAIN_TREE, top, node, secrets)
            if not self._writer.record.ending:
                self._writer.record_now(ev.CheckoutReady())
        if note.exists():
            self._tell_of_losses(note, lambda path: not (top / path).exists())

    def _check_out(self, checkout: ev.Checkout) -> None:
        """With the work that the run last saw, unless the branch has moved on since."""
        home, top, branch = self._git.home, self._git.main.top, checkout.branch
        is_untouched = checkout.is_branch_new and not self._evidence.checkout_is_ready
        if (tip := branches.commit_of(home, f"refs/heads/{branch}")) is None:
            if not is_untouched:
                raise GitError(f"The run's worktree {top} is gone, and so is its branch {quoted(branch)}.")
            branches.create_branch(home, branch, tip := checkout.base)
        for other in branches.worktrees_of(home):
            if other.branch == branch and other.path.exists() and other.path != staging_of(top):
                raise GitError(f"The run's worktree is gone, and its branch {quoted(branch)} is now in {other.path}.")
        seen = self._evidence.trees.get(MAIN_TREE)
        try:
            make_checkout(home, self._git.store, top, branch, seen.last if seen and seen.head.startswith(tip) else tip)
        except GitError as error:
            if is_untouched:
                branches.delete_branch(home, branch, checkout.base)
            if isinstance(error, DiskFull):
                raise
            raise GitError(f"The worktree {top} could not be made, and nothing of it is left. {error}") from error

    def _tell_of_losses(self, note: Path, matters: Callable[[str], bool]) -> None:
        paths = list(filter(matters, json.loads(note.read_bytes())))
        note.unlink()
        if paths:
            raise TurnFailed(
                f"The worktree was deleted, and is back without the run's work on {listed(self._git.named(paths))}: no "
                f"copy is kept of files over {LARGE_BYTES // 1_000_000} MB. Continue goes on without that.",
                lasting=True,
            )

    async def _set_up(self, tree: TreeId, top: Path, node: Address | None, secrets: Secrets) -> None:
        (root := top / self._git.home.prefix).mkdir(parents=True, exist_ok=True)
        header, workflow = self._writer.record.header, self._writer.state.graph.workflow
        known = self._writer.state.tree(header.attempt.tree if header.attempt else tree)
        for line in filter(None, known.setups if known else [workflow.setup] * bool(header.checkout)):
            report = partial(self._writer.log.write, node=node, session=None, purpose="setup")
            env = program_env(self._writer.folder) | await run_sync(self.environments.for_setup, top, line)
            outcome = await run_program(line, root, env, secrets, report)
            if outcome.fault:
                whose = known.owner if known else "the workflow"
                message = f'The "setup" of {whose} failed. {outcome.fault}\n{tail(outcome.output, 12)}'
                raise TurnFailed(message.strip(), lasting=True)
        await run_sync(self.environments.settle, top)
