"""What a run has inside a call, a for-each node or a merge, for which one row of lenses has to stand."""

from collections.abc import Iterator, Sequence

from specflow_ls.engine.addresses import Address, outermost
from specflow_ls.engine.events import Asked, FailureCaught
from specflow_ls.engine.naming import lasting_address, shown_address
from specflow_ls.engine.record import Record
from specflow_ls.ide.lens import SHOW_CHANGES, SHOW_QUESTION, Lens, RunView, answers, is_at_rest, question_text
from specflow_ls.syntax.tree import Span
from specflow_ls.text import counted


def failed_items(record: Record, node: Address | None = None) -> list[FailureCaught]:
    """Those after which the run went on. With a node, only in its last activation."""
    found = [one for one in record.handled if record.is_item(one.node)]
    if node is None:
        return found
    inside = record.nodes[node].inside if node in record.nodes else None
    return [one for one in found if inside and one.node.startswith(f"{inside.id}/")]


def is_resumable(run: RunView, node: Address) -> bool:
    name = run.header.nodes[node].session
    session = run.record.sessions.get(name) if name else None
    if session is None or not (session.acp_session_id or session.lost):
        return False
    return run.abandoned or all(turn.session != name for turn in run.record.turns)


def can_be_tried(record: Record, node: Address) -> bool:
    """Of a node that has begun. What resolves a conflict cannot be tried alone."""
    info, around = record.header.nodes[node], record.around(node)
    has_agent = info.kind == "step" or (info.kind == "gate" and record.nodes[node].usage.turns > 0)
    return has_agent and not info.each and not (around and around.merge)


def questions_inside(run: RunView, node: Address) -> list[Asked]:
    return [question for question in run.waiting if question.node != node and outermost(question.node) == node]


def question_lenses(span: Span, run: RunView, node: Address) -> Iterator[Lens]:
    """A row has room for one question's buttons."""
    for first in (questions := questions_inside(run, node))[:1]:
        address = shown_address(run.record, first.node)
        yield from answers(span, run, first, f" for {address}")
        if questions[1:]:
            argument = {"runId": run.id, "node": node}
            yield Lens(span, f"All {counted(len(questions), 'question')}…", SHOW_QUESTION, argument)
        yield from question_text(span, first, f"{address}: ")


def questions_of_others(span: Span, runs: Sequence[RunView], node: Address) -> Iterator[Lens]:
    """Of runs that are not in front. Their answers are a click further, so that none is taken for the front run's."""
    for run in runs:
        for first in [one for one in run.waiting if outermost(one.node) == node and not one.ends_with_play][:1]:
            yield Lens(span, f"Run {run.id[:6]} waits here…", SHOW_QUESTION, {"runId": run.id, "id": first.id})


def picking_lenses(span: Span, run: RunView, node: Address) -> Iterator[Lens]:
    record, argument = run.record, {"runId": run.id, "node": node, "pick": True}
    if (inside := record.nodes[node].inside) is None:
        return
    within = f"{inside.id}/"
    if any(name.startswith(within) and any(each.values()) for name, each in record.evidence.changes.items()):
        yield Lens(span, "Changes…", SHOW_CHANGES, argument)
    if any(name.startswith(within) and is_resumable(run, name) for name in record.nodes):
        yield Lens(span, "Resume…", "specflow.resumeSession", argument)


def again_lenses(span: Span, run: RunView, node: Address) -> Iterator[Lens]:
    inside = run.record.nodes[node].inside
    if inside is None or inside.merge or not inside.children or not is_at_rest(run):
        return
    how = {"runId": run.id, "withEdits": True, "stop": True, "confirm": True}
    if inside.items and len(inside.failures) == 1:
        item = next(iter(inside.failures))
        title = f"Run item {shown_address(run.record, item)} again"
        yield Lens(span, title, "specflow.continue", how | {"from": lasting_address(item)})
    title = "Run an item again…" if inside.items else "Run again from inside…"
    yield Lens(span, title, "specflow.continue", how | {"from": node, "pick": True})
