"""Shows each activation of a node as one text: its prompts, its replies and its changes."""

from collections.abc import Iterator

from anyio.to_thread import run_sync
from pydantic import StrictBool

from specflow_ls.engine.addresses import Address
from specflow_ls.lsp.changes import show_text
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.runs.activations import Exchange, PastActivation, activations_of
from specflow_ls.runs.changes import patch_of
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.origin import claim
from specflow_ls.service.arguments import OfRun
from specflow_ls.text import counted, inert, one_line, quoted

_LONGEST_PATCH = 500_000


class ShowActivations(OfRun):
    node: Address
    pick: StrictBool = False


async def show_activations(server: Server, run: Run, node: Address) -> dict[str, str]:
    await run_sync(claim, run.folder)  # before git is run on its word, or a file is written beside it
    text = await run_sync(_as_text, run, node)
    path = show_text(server, run, f"{node.replace('/', '.')}.activations.diff", text)
    return {"uri": server.uri_of(path)}


def _as_text(run: Run, node: Address) -> str:
    """The newest comes first. What agents wrote is indented, so it cannot pass for a heading or a change."""
    if not (activations := activations_of(run, node)[::-1]):
        raise Refusal(f"{quoted(run.shown(node))} has not begun in run {run.id}.", "wrong-state")
    lines = [f"# {run.shown(node)}, in {'rehearsal' if run.header.rehearsal else 'run'} {run.id}"]
    if len(activations) > 1:
        lines += [f"    {_summary(run, node, one)}" for one in activations]
    for one in activations:
        lines += ["", "", f"# {_summary(run, node, one)}", *_block("Error", one.error), *_block("Reason", one.reason)]
        for exchange in one.exchanges:
            lines += _exchange(exchange)
        if one.output and all(one.output.strip() not in "".join(each.reply) for each in one.exchanges):
            lines += _block("Output", one.output)  # as after a chat at its pause
        lines += _changes(run, node, one.number)
    return "\n".join([*lines, ""])


def _summary(run: Run, node: Address, one: PastActivation) -> str:
    changes = run.record.evidence.changes_of(node, one.number)
    facts = [
        one.status + (f" → {one_line(one.branch)}" if one.branch else ""),
        one.used,
        f"{counted(len(changes), 'file')} changed" if changes else "",
    ]
    return f"Activation {one.number}: {' · '.join(filter(None, facts))}"


def _exchange(one: Exchange) -> Iterator[str]:
    is_turn = one.purpose in ("step", "gate", "repair", "handoff", "chat")
    about = "" if one.purpose in ("step", "gate", "command") else f" ({one_line(one.purpose)})"
    yield from _block(f"{'Prompt' if is_turn else 'Command'}{about}", one.prompt)
    yield from _block("Tool calls", "\n".join(map(one_line, one.tools.values())))
    yield from _block("Notices", "\n".join(one.notices))
    yield from _block(("Reply" if is_turn else "Printed") + ", without its beginning" * one.is_cut, "".join(one.reply))


def _changes(run: Run, node: Address, number: int) -> list[str]:
    may_have = run.record.is_container(node) or run.record.evidence.changes_of(node, number)
    if not (may_have and run.header.git) or run.header.rehearsal:
        return []
    try:
        patch = patch_of(run, node, number).text
    except Refusal as refusal:
        return _block("Changes", str(refusal))
    rest = ["… The patch goes on. The node's lens for its changes has all of it."] * (len(patch) > _LONGEST_PATCH)
    return ["", "## Changes", inert(patch[:_LONGEST_PATCH]).rstrip("\n"), *rest] if patch else []


def _block(title: str, text: str | None) -> list[str]:
    lines = inert(text or "").strip("\n").splitlines()
    return ["", f"## {title}", *(f"    {line}".rstrip() for line in lines)] if text and text.strip() else []
