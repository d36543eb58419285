"""What a node's activations changed, as git stored it."""

import difflib

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.trees import trees_of
from specflow_ls.text import counted, quoted
from specflow_ls.workspace.git.command import GitError
from specflow_ls.workspace.git.repository import Repository

_LARGEST_TEXT = 2_000_000


def changes_of(run: Run, node: Address, activation: int | None) -> list[ev.FileChange]:
    """By default, of its last activation."""
    count = run.node_called(node).activations
    if not run.header.git:
        raise Refusal(
            f"Run {run.id} has no record of changes: it was a rehearsal, or not in a git repository.", "wrong-state"
        )
    if activation is not None and not 1 <= activation <= count:
        raise Refusal(f"{quoted(node)} has had {counted(count, 'activation')}.")
    return run.record.evidence.changes_of(node, activation or count)


def patch_of(run: Run, changes: list[ev.FileChange]) -> str:
    repository = trees_of(run).history
    return "".join(_patch(repository, change) for change in changes)


def text_of(repository: Repository, blob: str | None) -> str:
    if blob == ev.CLEAN:
        return "(A submodule with no uncommitted work)\n"
    try:
        data = repository.blob(blob) if blob else b""
    except GitError:
        return f"(No file that git has, such as the state of a submodule: {blob})\n"
    if b"\0" in data or len(data) > _LARGEST_TEXT:
        return f"(A binary or large file of {len(data):,} bytes, {str(blob)[:10]})\n"
    return data.decode(errors="replace")


def _patch(repository: Repository, change: ev.FileChange) -> str:
    old = f"a/{change.old_path or change.path}" if change.before else "/dev/null"
    new = f"b/{change.path}" if change.after else "/dev/null"
    before, after = (_lines(text_of(repository, blob)) for blob in (change.before, change.after))
    return "".join([f"--- {old}\n+++ {new}\n", *list(difflib.unified_diff(before, after))[2:]])


def _lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + [f"{rest}\n\\ No newline at end of file\n"] * bool(rest)
