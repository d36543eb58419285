"""Writes into the spec, which a person may have open and save at any moment."""

import codecs
import datetime
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import PurePosixPath

from specflow_ls.recipes.compose.progress import Progress
from specflow_ls.recipes.compose.spec_editing import stamped, with_report
from specflow_ls.refusal import Refusal
from specflow_ls.workspace.git.contents import LINK, real_files
from specflow_ls.workspace.git.repository import Repository
from specflow_ls.workspace.git.store import Entry, Store
from specflow_ls.workspace.git.writer import Change, Edit, Outdated
from specflow_ls.workspace.workflow_files import Unreadable, read_workflow_text

_TRIES = 5


def write_spec(progress: Progress, status: str, commits: str = "", report: str | None = None) -> str:
    """Gives its new text. Raises Unreadable."""
    values = {"feature": PurePosixPath(progress.spec_name).stem, "status": status}
    values |= {"updated": datetime.date.today().isoformat(), "branch": progress.branch, "commits": commits}
    return rewrite(
        progress.repository,
        progress.store,
        progress.spec_file.relative_to(progress.repository.top).as_posix(),
        lambda text: stamped(text if report is None else with_report(text, report), values),
    )


def rewrite(repository: Repository, store: Store, path: str, edited: Callable[[str], str]) -> str:
    """If the file is saved meanwhile, the edit is made again, on what was saved."""
    for _ in range(_TRIES):
        change = next_change(repository, store)
        old = real_files(store, repository.top, [path], {}).get(path)
        text = edited(present := read_workflow_text(repository.top / path))
        if old is None or old.mode == LINK:
            raise Unreadable("unreadable", "It is a link, or lies behind one. Put a file in its place.")
        if text == present:
            return text
        has_bom = store.blob(old.oid).startswith(codecs.BOM_UTF8)
        new = Entry(old.mode, store.put(text.encode("utf-8-sig" if has_bom else "utf-8", "replace")))
        with suppress(Outdated):
            change.apply([Edit(path, old, new)])
            return text
    raise Refusal(f"{path} keeps changing, so Specflow cannot write into it. Let it rest, and then Continue.")


def next_change(repository: Repository, store: Store) -> Change:
    """It first settles any that a kill has cut off, which may have left the spec aside."""
    for change in (Change(repository, store, f"spec-{number}") for number in count(1)):
        if change.has_leftovers:
            change.settle()
        if not change.has_happened:
            return change
    raise AssertionError("the numbers have no end")
