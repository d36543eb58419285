"""For `resolveWith`: writes a merge's conflicts into the worktree, and judges what an agent has made of them.

Each of these sets the worktree to a tree that the journal names, between two snapshots. So it is safe to begin again,
and Undo and rewinds take it for a step's work.
"""

import os
from collections import Counter
from pathlib import Path

from anyio.to_thread import run_sync

from specflow_ls.engine import events as ev
from specflow_ls.engine.activations import ResolvingActivation
from specflow_ls.engine.addresses import Address, TreeId, split
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.runs.trees import RunTrees
from specflow_ls.text import listed
from specflow_ls.workspace.git.contents import holds, placeholders
from specflow_ls.workspace.git.merging import count_markers
from specflow_ls.workspace.git.repository import GITLINK, storable
from specflow_ls.workspace.git.writer import Change, Edit


async def mark(writer: RunWriter, trees: Trees, name: Address) -> ev.Event:
    git, at = trees.git, writer.state.node(name)
    await _settle(trees, at.tree)
    await trees.enter(name, writer.secrets)
    if (marks := writer.record.activation(name, ResolvingActivation).marks) is None:
        merge = writer.record.containers[split(name)[0]].node
        target, theirs = writer.state.node(merge).tree, writer.record.evidence.working[name].snapshot
        ours = await trees.snapshot(target)
        plan = await run_sync(lambda: git.plan_merge(git.repository(target), ours, at.tree, theirs))
        if plan.marked is None or theirs.exact is None:  # a person has saved a file since the merge was tried
            return ev.ResolutionJudged(node=name, tree=at.tree, reason="The conflict changed before its turn.")
        marks = ev.ConflictsMarked(
            node=name,
            tree=at.tree,
            before=theirs.exact,
            marked=plan.marked.result,
            base=ours.tree,
            exact=plan.marked.ours,
            paths=sorted(map(storable, plan.conflicts)),
        )
        writer.add(marks)
        writer.commit_or_refuse()
    await run_sync(_write, git, marks, marks.marked)
    return ev.MarkersWritten(node=name)


async def judge(writer: RunWriter, trees: Trees, name: Address) -> ev.ResolutionJudged:
    activation, tree = writer.record.activation(name, ResolvingActivation), writer.state.node(name).tree
    reason = activation.caught
    if marks := activation.marks:
        await _settle(trees, tree)
        await trees.enter(name, writer.secrets)
        now = writer.record.evidence.working[name].snapshot
        if reason := reason or await run_sync(_fault, trees.git, marks, now):
            writer.add(ev.FailureCaught(node=name, error=reason))  # or, after a kill, the old files would be judged
            writer.commit_or_refuse()
            await _take_back(trees, marks)
    return ev.ResolutionJudged(node=name, tree=tree, reason=reason)


async def settle_stale_marks(writer: RunWriter, trees: Trees, tree: TreeId, name: Address) -> None:
    """Before `name` uses a tree whose resolution a rewind has dropped. A person may have finished that meanwhile."""
    known = writer.record.evidence.trees.get(tree)
    if not (known and (marks := known.marks)) or getattr(writer.record.open.get(name), "marks", None):
        return
    await trees.provide(tree, name, writer.secrets)
    await _settle(trees, tree)
    if reason := await run_sync(_fault, trees.git, marks, await trees.snapshot(tree)):
        await _take_back(trees, marks)
    writer.record_now(ev.ResolutionJudged(node=marks.node, tree=tree, reason=reason, is_late=True))


async def _take_back(trees: Trees, marks: ev.ConflictsMarked) -> None:
    now = (await trees.snapshot(marks.tree)).exact
    kept = await run_sync(_write, trees.git, marks, marks.before)
    if now not in (marks.marked, marks.before) and kept.exists():
        trees.notice(f"The refused resolution of {marks.node} is kept in {trees.git.shown(kept)}.")


def _fault(git: RunTrees, marks: ev.ConflictsMarked, now: ev.Snapshot) -> str | None:
    store, conflicted = git.store, {*marks.paths}
    marked, files = store.files(marks.marked), store.files(now.exact or now.tree)
    differing = {path for path, _ in marked.items() ^ files.items()}
    # A file that the worktree's own rules ignore is in no snapshot of it, although it came with the main tree's side.
    differing -= {
        path for path in differing - files.keys() if holds(store, git.top_of(marks.tree) / path, marked[path])
    }
    if others := sorted(path for path in differing if storable(path) not in conflicted):
        return f"It changed files that were not in conflict: {listed(git.named(others))}."
    paths = [path for path in marked if storable(path) in conflicted]
    if deleted := [path for path in paths if path not in files]:
        return f"It deleted {listed(git.named(deleted))}."
    sides = (store.files(marks.exact), store.files(marks.before))

    def has_markers(path: str) -> bool:
        own = sum((count_markers(store.blob(side[path].oid)) for side in sides if path in side), Counter[bytes]())
        found = count_markers(store.blob(files[path].oid))
        return (
            path not in differing
            or bool(found - own)
            or found[b"<" * 7] >= count_markers(store.blob(marked[path].oid))[b"<" * 7]
        )

    left = [path for path in paths if has_markers(path)]
    return f"Conflict markers are left in {listed(git.named(left))}." if left else None


def _write(git: RunTrees, marks: ev.ConflictsMarked, exact: str) -> Path:
    """Gives the folder that keeps what it replaces, so nothing that a person has saved meanwhile is lost."""
    store, top = git.store, git.top_of(marks.tree)
    now, wanted = store.files(git.look(marks.tree)[0].exact or ""), store.files(exact)
    unseen = (one for one in store.files(marks.marked).items() if one[0] not in now)
    now |= {path: entry for path, entry in unseen if holds(store, top / path, entry)}
    paths = sorted({path for path, entry in now.items() ^ wanted.items() if entry.mode != GITLINK})
    models = {
        path: top / path if path in now and now[path].oid not in placeholders(store) else git.main.top / path
        for path in paths
    }
    store.write(store.note("resolving", git.name_of(marks.tree)), (name := f"resolve-{os.urandom(6).hex()}").encode())
    edits = [Edit(path, now.get(path), wanted.get(path), models[path]) for path in paths]
    (change := Change(git.repository(marks.tree), store, name)).apply(edits)
    return change.kept


async def _settle(trees: Trees, tree: TreeId) -> None:
    """After a kill in the middle of `_write`."""
    git = trees.git

    def settle() -> None:
        if (note := git.store.note("resolving", git.name_of(tree))).exists() and git.top_of(tree).exists():
            Change(git.repository(tree), git.store, note.read_text()).settle()

    await run_sync(settle)
