"""Has the person pick an item or a node inside a call or a for-each node, one level at a time."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from anyio.to_thread import run_sync

from specflow_ls.engine.addresses import Address, holders, index_of
from specflow_ls.engine.naming import shown_address
from specflow_ls.ide.insides import can_be_tried, is_resumable, questions_inside
from specflow_ls.ide.lens import MARKS
from specflow_ls.lsp.dialogs import pick
from specflow_ls.lsp.questions import put_to_person, show_whole
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.runs.changes import changes_of
from specflow_ls.runs.observe import Run
from specflow_ls.runs.questions import shown_file
from specflow_ls.runs.store.origin import claim
from specflow_ls.service.arguments import OfRun
from specflow_ls.service.control import find_question
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.value_types import item_name


class Purpose(NamedTuple):
    words: str  # go on "Choose what"
    fits: Callable[[Run, Address], bool]
    # Whether a call or a for-each node can be taken as a whole. It may run git.
    fits_whole: Callable[[Run, Address], bool] = lambda run, node: False


def _can_go_back_to(run: Run, node: Address) -> bool:
    around = run.record.around(node)
    return run.header.nodes[node].kind not in ("start", "end") and not (around and around.merge)


def _has_changes(run: Run, node: Address) -> bool:
    return bool(run.record.evidence.total_of(node))


PURPOSES = {
    "continue": Purpose("to run again", _can_go_back_to, lambda run, node: "/" in node),
    "try": Purpose("to try", lambda run, node: can_be_tried(run.record, node)),
    "showActivations": Purpose(
        "to read", lambda run, node: run.header.nodes[node].kind not in ("start", "end"), lambda run, node: True
    ),
    "resumeSession": Purpose("to resume", is_resumable),
    "showChanges": Purpose("to show the changes of", _has_changes, lambda run, node: bool(changes_of(run, node, None))),
}


async def pick_inside(server: Server, run: Run, node: Address, purpose: Purpose) -> Address | None:
    """None if the person cancels. A node that holds nothing is its own answer."""

    @cache
    def choices(around: Address) -> list[Address]:
        inside = run.record.nodes[around].inside
        begun = (one for one in (inside.children if inside else ()) if run.record.nodes[one].activations)
        return [one for one in begun if purpose.fits(run, one) or choices(one)]

    run.node_called(node)
    if not choices(node) and not purpose.fits(run, node):
        raise Refusal(f"There is nothing {purpose.words} in {quoted(shown_address(run.record, node))}.", "not-found")
    troubled = {name for one in run.record.handled for name in (one.node, *holders(one.node))}
    while found := sorted(choices(node), key=partial(_rank, run, troubled)):
        rows = {shown_address(run.record, one): one for one in found}
        if await run_sync(purpose.fits_whole, run, node):
            rows = {f"All of {shown_address(run.record, node)}": node} | rows
        about = {label: _described(run, one, troubled) for label, one in rows.items()}
        label = next(iter(rows)) if len(rows) == 1 else await pick(server, f"Choose what {purpose.words}", about)
        if label is None or rows[label] == node:
            return None if label is None else node
        node = rows[label]
    return node


class ShowQuestion(OfRun):
    """A question by its `id`, or one `file` that it shows. Or else a `node`, to pick one of the questions inside."""

    node: Address | None = None
    id: str | None = None
    file: int | None = None


async def show_question(server: Server, run: Run, argument: ShowQuestion) -> None:
    if argument.node is not None and (argument.id, argument.file) != (None, None):
        raise Refusal('"node" goes with neither "id" nor "file".', "invalid-input")
    if argument.node is not None:
        await _pick_question(server, run, argument.node)
    elif argument.file is None:
        server.spawn(show_whole(server, run, find_question(run, argument.id)))
    else:
        await run_sync(claim, run.folder)  # a clone's journal could name any file
        file = await run_sync(shown_file, run, find_question(run, argument.id), argument.file)
        server.spawn(server.show_file(file.path))


async def _pick_question(server: Server, run: Run, node: Address) -> None:
    """Puts it to the person again."""
    if not (
        questions := {f"{shown_address(run.record, one.node)} ({one.id})": one for one in questions_inside(run, node)}
    ):
        raise Refusal(f"Nothing inside {quoted(node)} waits for an answer.", "wrong-state")
    rows = {
        label: " · ".join(filter(None, [_item(run, one.node), one_line(one.text, 100)]))
        for label, one in questions.items()
    }
    if label := await pick(server, "Choose the question to answer", rows):
        server.spawn(put_to_person(server, run, questions[label]))


def _has_failed(run: Run, node: Address) -> bool:
    return run.node_status(node) == "error" or run.record.turned_down(node)


def _rank(run: Run, troubled: set[Address], node: Address) -> tuple[bool, bool, int]:
    return not (_has_failed(run, node) or node in troubled), run.node_status(node) != "paused", index_of(node) or 0


def _described(run: Run, node: Address, troubled: set[Address]) -> str:
    status, known = "error" if _has_failed(run, node) else run.node_status(node), run.record.nodes[node]
    trouble = known.error or (known.reason if status == "error" else "has a failure inside" * (node in troubled))
    return " · ".join(filter(None, [f"{MARKS[status]} {status}", _item(run, node), one_line(trouble or "", 100)]))


def _item(run: Run, node: Address) -> str:
    """The value of the item that it is, or is inside."""
    for name in (node, *holders(node)):
        if (around := run.record.around(name)) and around.items:
            return one_line(item_name(around.items[index_of(name) or 0]), 80)
    return ""
