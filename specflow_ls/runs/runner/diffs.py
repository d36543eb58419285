"""Makes the text of an edge with `carry: diff`."""

from itertools import islice

from anyio.to_thread import run_sync

from specflow_ls.agents.turn import TurnFailed
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import MAIN_TREE, Address, TreeId, index_of
from specflow_ls.engine.record import Record
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.runner.sessions import Sessions
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.text import listed
from specflow_ls.workspace.file_times import files_changed_since
from specflow_ls.workspace.git.submodules import work_inside

_LONGEST_DIFF = 1_000_000
_MOST_NAMED = 200


async def carried_diff(writer: RunWriter, sessions: Sessions, trees: Trees, name: Address) -> str:
    record = writer.state.record
    if not record.header.git:
        since = files_changed_since(trees.root(MAIN_TREE), int(record.header.created_at * 1e9))
        written = await run_sync(list, islice(since, _MOST_NAMED))
        hint = ["Going by their times, these files were written during this run:", *written] if written else []
        return "\n".join(["There is no diff, because this is not a git repository.", *hint])
    at = writer.state.node(name)
    if at.has_items and at.scope.graph.own_tree(at.id):
        items = sorted(record.inside(name).children, key=lambda item: index_of(item) or 0)
        own = ((item, writer.state.node(item).tree) for item in items)
        diffs = [
            (item, await _diff(writer, sessions, trees, tree)) for item, tree in own if tree in record.evidence.trees
        ]
        patch = "".join(
            f"The changes of item {index_of(item)}{_if_failed(record, item)}:\n{diff or 'None.'}\n"
            for item, diff in diffs
        )
    elif at.tree in record.evidence.trees:
        patch = await _diff(writer, sessions, trees, at.tree)
    elif at.is_container:
        patch = ""  # nothing in it has worked there
    else:
        raise TurnFailed("Git gave no snapshot of the tree, so there is no diff.")
    more = len(patch) - _LONGEST_DIFF
    return patch if more <= 0 else f"{patch[:_LONGEST_DIFF]}\n[The diff is cut off: {more:,} more characters follow.]"


async def _diff(writer: RunWriter, sessions: Sessions, trees: Trees, where: TreeId) -> str:
    record, git = writer.record, trees.git
    now = (tree := record.evidence.trees[where]).last
    if tree.scratch:
        await trees.provide(where, None, sessions.secrets)
        now = (await run_sync(git.look, where))[0].tree
    without = [git.home.prefix + path for path in git.workflow_file(MAIN_TREE if tree.scratch else where)]
    patch = await run_sync(git.history.patch, tree.origin, now, without)
    touched = {path for interval in record.evidence.intervals if interval.tree == where for path in interval.paths}
    if where == MAIN_TREE:
        in_diff = await run_sync(git.changes, ev.Snapshot(tree=tree.origin, head=""), ev.Snapshot(tree=now, head=""))
        if others := sorted({one.path for one in in_diff} - touched - {*git.workflow_file(where)}):
            trees.notice(f"A diff for a later node also held changes that no node made: {listed(others)}.")
            patch = (
                f"These were changed by a person or another program, and not by an agent: {listed(others)}.\n{patch}"
            )
    inside = (
        await run_sync(work_inside, trees.top(where), trees.root(where), touched) if trees.top(where).exists() else ""
    )
    return sessions.secrets.mask(patch + inside)


def _if_failed(record: Record, item: Address) -> str:
    return "" if record.nodes[item].status == "success" else ", which has failed and cannot be merged"
