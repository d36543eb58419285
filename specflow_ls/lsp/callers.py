"""The workflows that call one, open or closed. All of this runs in a request's thread."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from anyio import from_thread
from lsprotocol import types

from specflow_ls.ide.symbols import Occurrence, Symbol
from specflow_ls.lsp.disk import Disk
from specflow_ls.lsp.server import Server
from specflow_ls.lsp.views import View
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Put
from specflow_ls.syntax.rewriting import rewrite
from specflow_ls.syntax.tree import text_at
from specflow_ls.workflow.calls import is_path
from specflow_ls.workspace.layout import in_workflow_folder, is_run_draft, is_workflow, workflow_id

SEEN_BY_CALLERS = ("workflow", "variable", "output", "session", "field", "node", "branch")  # the last two in tests


def callers_of(server: Server, disk: Disk, path: Path) -> list[View]:
    """At any depth, and also through a link."""
    real = os.path.realpath(path)
    return [
        view
        for view in ([] if is_run_draft(path) else _calling(server, disk))
        if view.workflow.path != path and any(os.path.realpath(one.file.path) == real for one in view.source.called)
    ]


def uses_of(server: Server, disk: Disk, view: View, symbol: Symbol) -> Iterator[tuple[View, list[Occurrence]]]:
    """In the workflow that defines it, and in each that calls that one."""
    if (owner := view.callee(symbol.home) if symbol.home else view) is None:
        yield view, view.all_symbols.of(symbol)
        return
    yield owner, owner.all_symbols.of(symbol._replace(home=""))
    for caller in callers_of(server, disk, owner.workflow.path) if symbol.kind in SEEN_BY_CALLERS else ():
        yield caller, caller.all_symbols.of(symbol._replace(home=str(owner.workflow.path)))


def following_moves(server: Server, disk: Disk, moves: Mapping[Path, Path]) -> dict[str, list[types.TextEdit]]:
    """The edits after which each call finds the same file, once the files have moved."""
    found = {}
    for view in (view for view in _calling(server, disk) if not view.is_outside):
        own, source, changes = view.workflow.path, view.source, list[Put]()
        for call, home in source.homes.items():
            written = text_at(source.root, "nodes", call, "workflow") or ""
            if Path(home) in moves or (own in moves and is_path(written)):
                new = _reference(moves.get(own, own), moves.get(Path(home), Path(home)), by_id=not is_path(written))
                changes += [Put(("nodes", call, "workflow"), new)] * (new != written)
        with suppress(Refusal):  # the call's error then names the file that is gone
            if changes:
                found[view.workflow.uri] = view.workflow.text_edits(rewrite(source.text, changes).edits)
    return found


def _reference(caller: Path, callee: Path, *, by_id: bool) -> str:
    if by_id and in_workflow_folder(callee):
        return workflow_id(callee)
    path = Path(os.path.relpath(callee, caller.parent)).as_posix()
    return path if is_path(path) else f"./{path}"


def _calling(server: Server, disk: Disk) -> list[View]:
    """Each that may have a call. A called file counts too, since its name need not be that of a workflow."""
    opened = (one.path for one in [*server.documents.values()] if is_workflow(one.path) and not is_run_draft(one.path))
    views: dict[Path, View] = {}
    for path in sorted({*from_thread.run(disk.workflows), *opened}):
        with suppress(Refusal):
            if "call" in (view := View(server, *server.workflow_at(path))).source.text:
                views[path] = view
    for view in [*views.values()]:
        for file in (one.file for one in view.source.called if "call" in one.file.text):
            with suppress(Refusal):
                if Path(file.path) not in views and (callee := view.callee(file.path)):
                    views[Path(file.path)] = callee
    return [*views.values()]
