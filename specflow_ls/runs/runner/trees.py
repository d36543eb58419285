"""The runner's trees: their locks, and the snapshots around each node.

Before a node works, its tree exists, and in a git repository a snapshot of it is in the journal. The snapshot after
the work stays owed until it is recorded, also across a crash. A scratch tree has neither. Only the main tree is locked,
against other runs too: by one writer or many readers, and for reading while it is copied. One task at a time makes a
worktree or brings it back.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path

import anyio
from anyio.to_thread import run_sync
from filelock import FileLock, Timeout

from specflow_ls.agents.masking import Secrets
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import ATTEMPT_TREE, MAIN_TREE, Address, TreeId, tree_owner
from specflow_ls.engine.claims import writes
from specflow_ls.runs.cleanup import kept_files, remove_if_merged, sessions_with_worktrees
from specflow_ls.runs.neighbours import note_changes
from specflow_ls.runs.restore_report import unnamed_notes
from specflow_ls.runs.runner.provisioning import Provisioner, program_env
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.tree_lock import TreeLock, pauses, queue_of, runners_above
from specflow_ls.runs.trees import RunTrees
from specflow_ls.runs.undone import has_undo_log
from specflow_ls.text import listed
from specflow_ls.workspace.git.branches import commit_of
from specflow_ls.workspace.git.command import GitError
from specflow_ls.workspace.git.repository import Repository
from specflow_ls.workspace.local_files import PRIVATE_FOLDER


class Trees:
    def __init__(self, writer: RunWriter) -> None:
        self.git = RunTrees(writer.folder, writer.record)
        self.env = program_env(writer.folder)
        self._writer = writer
        self._evidence = writer.record.evidence
        self._checkout = writer.record.header.checkout
        self._provisioner = Provisioner(writer, self.git)
        self._locks: dict[Address, TreeLock] = {}
        self._making: defaultdict[str, anyio.Lock] = defaultdict(anyio.Lock)
        self._named = set[str]()  # the paths that a notice has told of
        self._has_named_kept = False
        self._slot: FileLock | None = None
        runners_above()

    @property
    def home(self) -> Repository:
        return self.git.home

    def is_scratch(self, tree: TreeId) -> bool:
        """What happens there is no change of the run's, so no snapshot is taken around its nodes."""
        return self._writer.record.header.git and self._writer.state.is_scratch(tree)

    def top(self, tree: TreeId) -> Path:
        return self.git.top_of(tree)

    def root(self, tree: TreeId) -> Path:
        """The workspace's folder in that tree."""
        is_main = (tree == MAIN_TREE and not self._checkout) or not self._writer.record.header.git
        return self._writer.folder.workspace.root if is_main else self.top(tree) / self.git.home.prefix

    def variables(self, tree: TreeId, line: str | list[str] = "") -> dict[str, str]:
        """Those that keep a program in a worktree from loading the checkout's code."""
        is_main = (tree == MAIN_TREE and not self._checkout) or not self._writer.record.header.git
        return {} if is_main else self._provisioner.environments.of(self.top(tree), line)

    async def hold(self, node: Address) -> None:
        """A worktree needs no lock, since only one run at a time has it."""
        state = self._writer.state
        if state.node(node).tree == MAIN_TREE and not state.record.header.rehearsal:
            if node not in self._locks:
                self._locks[node] = TreeLock(self._queue, alone=writes(state, node))
            await self._acquire(node, self._locks[node])

    def release(self, node: Address) -> None:
        if lock := self._locks.pop(node, None):
            lock.release()

    def release_all_but(self, nodes: set[Address]) -> None:
        for node in self._locks.keys() - nodes:
            self.release(node)

    @contextmanager
    def blocked(self, node: Address, reason: str) -> Iterator[None]:
        self._writer.record_now(ev.Blocked(node=node, reason=reason))
        yield
        self._writer.record_now(ev.Blocked(node=node))

    async def enter(self, node: Address, secrets: Secrets) -> None:
        """Before a node works: its tree is there, is locked, and has been seen."""
        await self._say_if_scratch_is_lacking(node)
        if not self._has_named_kept:
            await self.name_kept_files()
        tree = (at := self._writer.state.node(node)).tree
        await self.provide(tree, node, secrets)
        self._writer.folder.artifacts.mkdir(PRIVATE_FOLDER, exist_ok=True)  # a run of format 1 has none
        if own := self._writer.state.own_folder(at.scope):
            (self._writer.folder.artifacts / own).mkdir(PRIVATE_FOLDER, exist_ok=True)
        if not at.holds_tree:
            return
        await self.hold(node)
        if self._writer.record.header.git and not self.is_scratch(tree):
            self._writer.record_now(ev.TreeBefore(node=node, tree=tree, snapshot=await self.snapshot(tree)))

    async def note_for_gate(self, node: Address) -> None:
        """So that Try can give the gate the same files."""
        seen = self._evidence.trees.get(tree := self._writer.state.node(node).tree)
        if seen and not seen.scratch and self.top(tree).exists():
            with suppress(GitError, OSError):  # the gate needs no snapshot
                if (now := (await run_sync(self.git.look, tree))[0]) != seen.seen:
                    self._writer.add(ev.TreeSeen(node=node, tree=tree, snapshot=now))

    async def leave(self, node: Address) -> ev.TreeAfter:
        before = self._evidence.working[node]
        if not self.top(before.tree).exists():
            if (activation := self._writer.record.open.get(node)) and activation.has_result:
                again = f"specflow continue {self._writer.folder.id} --from {node}"
                raise GitError(f"{self.top(before.tree)} was deleted, with this node's work. To do it again: {again}")
            return ev.TreeAfter(node=node, snapshot=before.snapshot)  # it is brought back so, and the node begins anew
        if (now := await self.snapshot(before.tree)) == before.snapshot:
            return ev.TreeAfter(node=node, snapshot=now)
        excused = self.git.workflow_file(before.tree)
        changes = await run_sync(self.git.changes, before.snapshot, now)
        if before.tree == MAIN_TREE:
            await run_sync(note_changes, self.git, changes)
        return ev.TreeAfter(node=node, snapshot=now, changes=[one for one in changes if one.path not in excused])

    async def snapshot(self, tree: TreeId) -> ev.Snapshot:
        snapshot, view = await run_sync(self.git.look, tree)
        if tree != MAIN_TREE:
            await run_sync(self.git.worktree(tree).note_private, self._evidence.trees[tree].origin, snapshot.tree)
        self._name_once("Cannot be read, so changes there are not seen", snapshot.unreadable or [])
        self._name_once(
            "Ignored when the run began, so left out of diffs, merges and commits", self.git.named(view.withheld)
        )
        return snapshot

    def notice(self, text: str) -> None:
        if text not in self._evidence.notices:
            self._writer.add(ev.Noticed(text=text))
            self._writer.log.write("notice", text=self._writer.secrets.mask(text))

    async def name_kept_files(self) -> None:
        self._has_named_kept = True
        if not self._writer.record.header.attempt and await run_sync(has_undo_log, self.git):
            for note in await run_sync(unnamed_notes, self.git):
                self.notice(note)

    async def provide(self, tree: TreeId, node: Address | None, secrets: Secrets) -> None:
        """Makes a worktree when it is first needed, and brings back one that is gone, as it was last seen."""
        if attempt := self._writer.record.header.attempt:
            await self._wait_for_slot(node)
        elif self._checkout:
            async with self._making[MAIN_TREE]:
                await self._provisioner.provide_checkout(self._checkout, node, secrets)
        if tree == MAIN_TREE or not self._writer.record.header.git:
            return
        async with self._making[tree]:
            if self.is_scratch(tree):
                await self._provide_scratch(tree, node, secrets)
                return
            if (known := self._evidence.trees.get(tree)) and known.made:
                await self._provisioner.bring_back(tree, node, secrets)
                return
            if attempt:
                commit, main = await self._provisioner.copy_as_it_was(attempt), attempt.files
            else:
                async with self._reading_parent(tree, node, secrets) as main:
                    commit = await self._provisioner.copy(tree, main)
            await self._provisioner.finish(tree, commit, main, node, secrets)

    async def remove_scratch(self, session: TreeId) -> None:
        """A failure is no fault of the run's work, and prune tries again."""
        try:
            await self._provisioner.remove_scratch(session)
        except (GitError, OSError) as error:
            if not self._writer.record.ending:
                self.notice(f"The scratch tree of session {session} could not be removed: {error}")

    async def remove_copy(self, tree: TreeId) -> None:
        """Of a call or an item that has finished. If this fails, the clean-up or prune tries again."""
        with suppress(GitError, OSError):
            async with self._making[tree]:
                await run_sync(self.git.worktree(tree).discard)

    async def remove_attempt_tree(self) -> None:
        """Its snapshots have all that can be adopted."""
        tree, seen = self.git.attempt_tree, self._evidence.trees.get(ATTEMPT_TREE)
        with suppress(GitError, OSError):  # prune tries again
            exact = seen.exact_last if seen and tree.path.exists() and not self._writer.record.ending else None
            if exact and (ignored := await run_sync(tree.leftovers, exact)):
                self.notice(
                    f"Git ignores these, so they are no part of the attempt: {listed(self.git.named(ignored))}."
                )
            await run_sync(tree.discard)

    async def clean_up(self) -> None:
        """After a success."""
        with suppress(GitError, OSError):  # it is no part of the work
            await self._say_what_is_unreviewed()
        for session in sessions_with_worktrees(self.git):
            why, worktree = await run_sync(remove_if_merged, self.git, session), self.git.worktree(session)
            if why and self._evidence.trees[session].is_settled:
                self.notice(f"The worktree {self.git.shown(worktree.path)} stays, since {why}.")
            if kept := await run_sync(kept_files, self.git, session):
                where, whose = self.git.shown(worktree.kept), tree_owner(session)
                self.notice(f"Ignored files of {whose} are kept in {where}: {listed(self.git.named(kept))}.")

    async def _wait_for_slot(self, node: Address | None) -> None:
        """Each attempt has a runner of its own, so locks hold them to `--jobs` together."""
        folder, header = self._writer.folder, self._writer.record.header
        slots = [FileLock(folder.path.with_name(f"slot-{place}.lock"), timeout=0) for place in range(header.jobs)]

        def takes_one() -> bool:
            for slot in slots:
                with suppress(Timeout):
                    slot.acquire()
                    self._slot = slot
                    return True
            return False

        if not (self._slot or self._writer.record.ending or takes_one()):
            with self.blocked(node, "other attempts are at work") if node else nullcontext():
                pause = pauses()
                while not takes_one():
                    await anyio.sleep(next(pause))

    async def _say_what_is_unreviewed(self) -> None:
        """If the run ended with a look at a scratch tree, a person may have saved files since it was copied."""
        name, last = max(self._evidence.trees.items(), key=lambda one: (one[1].seen_at, one[0]), default=("", None))
        if last and last.scratch and self._writer.state.parent_of(TreeId(name)) == MAIN_TREE:
            now = (await run_sync(self.git.look, MAIN_TREE))[0]
            changes = await run_sync(self.git.changes, ev.Snapshot(tree=last.last, head="", nested=now.nested), now)
            if paths := [one.path for one in changes if one.path not in self.git.workflow_file(MAIN_TREE)]:
                self.notice(f"These changed after session {name} got its copy, so it never saw that: {listed(paths)}.")

    async def _provide_scratch(self, session: TreeId, node: Address | None, secrets: Secrets) -> None:
        """A node gets the main tree's content once in an activation. Gates and chats find the tree as it was left."""
        tree = await self._provisioner.use_scratch(session)
        is_due = node is not None and not self._writer.record.open[node].has_scratch
        if tree.is_set_up and not is_due:
            await run_sync(tree.connect)
            return
        async with self._reading_parent(session, node, secrets) as main:
            filled = await self._provisioner.of_its_parent(session, tree)
            await run_sync(filled.set_to, main.tree, main.head.partition(" ")[0] or None)
        if node and is_due:
            path = self._writer.folder.workspace.relative(tree.path)
            parent = self._writer.state.parent_of(session) or None
            self._writer.record_now(ev.ScratchSet(node=node, tree=session, path=path, snapshot=main, parent=parent))
        if not tree.is_set_up:
            await self._provisioner.set_up_scratch(session, main, node, secrets)

    async def _say_if_scratch_is_lacking(self, node: Address) -> None:
        """The first scratch node decides for the whole run, since a conversation cannot move to another folder."""
        header, at = self._writer.record.header, self._writer.state.node(node)
        graph, name = at.scope.graph, at.id
        if header.rehearsal or at.own_place or graph.with_scratch_trees(True).place(name) != "scratch":
            return
        if graph.has_scratch_trees:
            is_decided = any(tree.scratch for tree in self._evidence.trees.values())
            if is_decided or header.checkout:
                return
            if await run_sync(lambda: commit_of(self.git.home, "HEAD")):
                return
            self._writer.add(ev.ScratchDeclined())
        session = graph.with_scratch_trees(True).tree_owner(name)
        why = "the repository has no commit yet" if header.git else "this is no git repository"
        unchecked = "" if header.git else " Nothing checks that it changes no file."
        self.notice(f"Session {session} has no scratch tree, since {why}. It is read-only in the main tree.{unchecked}")

    @asynccontextmanager
    async def _reading_parent(self, tree: TreeId, node: Address | None, secrets: Secrets) -> AsyncIterator[ev.Snapshot]:
        """For a copy of it. In the main tree, another run's merge must not show in halves."""
        if (parent := self._writer.state.parent_of(tree)) != MAIN_TREE:
            await self.provide(parent, node, secrets)
            yield await self.snapshot(parent)
            return
        lock = TreeLock(self._queue, alone=False)
        try:
            await self._acquire(node, lock)
            yield await self.snapshot(MAIN_TREE)
        finally:
            lock.release()

    @cached_property
    def _queue(self) -> Path:
        return queue_of(self.git)

    async def _acquire(self, node: Address | None, lock: TreeLock) -> None:
        if not lock.try_acquire():
            with self.blocked(node, "another run is using the working tree") if node else nullcontext():
                pause = pauses()
                while not lock.try_acquire():
                    await anyio.sleep(next(pause))

    def _name_once(self, what: str, paths: list[str]) -> None:
        if new := [path for path in paths if path not in self._named]:
            self._named.update(new)
            self.notice(f"{what}: {listed(new)}.")
