"""What is done to a run as a whole: Pause, Interrupt, Play, Continue, an edit, and its end."""

from dataclasses import replace

from specflow_ls.engine import events as ev
from specflow_ls.engine.activations import CheckActivation
from specflow_ls.engine.addresses import Address, split
from specflow_ls.engine.record import NodeRecord, Record, SessionRecord
from specflow_ls.engine.reducers import containers
from specflow_ls.text import quoted


def count_time(record: Record, event: ev.Event) -> None:
    """An interruption may be recorded long after a runner died, so the time before one does not count."""
    if record.seen_at and record.status == "running" and event.type not in ("interrupted", "continued"):
        record.usage.worked += (passed := max(0, event.at - record.seen_at))
        held = record.held if record.questions else set()
        for name in (
            (name for name in record.open if record.is_open_call(name) and record.is_held(name, held)) if held else ()
        ):
            record.inside(name).began += passed  # its item waits for a person, while others work
    record.seen_at = event.at


def budget_spent(record: Record, event: ev.BudgetSpent) -> None:
    record.spent = event


def pause_requested(record: Record, _: ev.PauseRequested) -> None:
    record.pause_requested = True


def halted(record: Record, event: ev.Interrupted | ev.Paused) -> list[Address]:
    record.halt = event
    for turn in record.turns:
        record.cut_off(turn.node)
    return record.set_status(record.unasked(list(record.open)), event.type)


def played(record: Record, _: ev.Played) -> list[Address]:
    record.halt, record.pause_requested = None, False
    return record.set_status(record.unasked(list(record.open)), "running")


def continued(record: Record, event: ev.Continued) -> list[Address]:
    for name in [name for name in record.failed if "/" not in name]:
        _open_again(record, name)
    # Other questions arise again by themselves. A supervisor's call for a person would be lost.
    calls = {key: question for key, question in record.questions.items() if question.kind == "checkpoint"}
    record.questions = calls if ev.SUPERVISOR in record.sessions else {}
    record.usage_at_grant = replace(record.usage) if record.spent else record.usage_at_grant
    record.failure = record.halt = record.spent = None
    for session in record.sessions.values():
        session.failed = ()
    record.pause_requested = False
    record.let_pass.clear()
    for name in [*record.open]:
        _renew(record, name, {*(event.left_failed or ())})
    record.set_status(list(record.open), "running")
    return [name for name, node in record.nodes.items() if node.status != "pending"]


def reopened(record: Record, event: ev.Reopened) -> list[Address]:
    name, around = event.node, record.containers[split(event.node)[0]]
    if name not in record.open:  # or a rewind has dropped the failure for which it was cancelled
        _open_again(record, name)
        _renew(record, name, set())
        around.again.pop(name, None)
        around.failures.pop(name, None)
        around.closed.remove(name)
        around.open.add(name)
    return record.set_status([name], "running")


def _open_again(record: Record, name: Address) -> None:
    # A check that failed is made again, since its cause may have been fixed, unless only its snapshot failed.
    activation, node = record.failed.pop(name), record.nodes[name]
    stands = activation.keeps_result or name in record.evidence.working
    node.outcome = node.before_failure or node.outcome
    if isinstance(activation, CheckActivation) and activation.checked and not stands:
        activation = CheckActivation(changed=activation.changed, beside=activation.beside)
    record.open[name] = activation


def _renew(record: Record, name: Address, left_failed: set[Address]) -> None:
    if inside := record.nodes[name].inside:
        containers.renew(record, inside, left_failed)
    record.cut_off(name)
    activation = record.open[name]
    activation.failures, record.nodes[name].error = 0, None
    activation.continued, activation.has_scratch = True, False
    activation.answers.pop("own-changes", None)
    activation.answers.pop("decision", None)
    activation.caught = None
    activation.lets = None  # its expressions may have been fixed
    activation.reopen()
    activation.has_begun = activation.has_result or inside is not None


def rewound(record: Record, event: ev.Rewound) -> None:
    record.repeating.update(event.repeating)
    for name in event.sessions:
        if (before := record.sessions.get(name)) and before.used:
            why = f"Session {quoted(name)} was rewound, and has a new conversation."
            record.sessions[name] = SessionRecord(
                before.agent, used=True, owed_history=True, lost=why, left=before.left
            )


def revised(record: Record, event: ev.Revised) -> list[Address]:
    record.revisions.append(event)
    record.at_checkpoint &= event.by != "supervisor"
    nodes = event.nodes | {name: info for name, info in record.header.nodes.items() if "/" in name}
    sessions = event.sessions | {name: agent for name, agent in record.header.sessions.items() if "/" in name}
    others = {key: getattr(event, key) for key in ("variables", "skills", "files", "outputs")}
    record.header = record.header.model_copy(update={"nodes": nodes, "sessions": sessions, **others})
    before, record.nodes = record.nodes, {name: record.nodes.get(name) or NodeRecord() for name in nodes}
    record.sessions = {
        name: known if (known := record.sessions.get(name)) and known.agent == agent else SessionRecord(agent)
        for name, agent in sessions.items()
    }
    record.questions = {key: question for key, question in record.questions.items() if key not in event.withdrawn}
    skipped = {name for name in event.nodes if record.nodes[name].status == "skipped"}.difference(event.skipped)
    return record.set_status([name for name in record.nodes if name in skipped or name not in before], "pending")


def ended(record: Record, event: ev.RunEnded) -> list[Address]:
    record.ending = event
    unfinished, record.open, record.questions = list(record.open), {}, {}
    return record.set_status(unfinished, "cancelled")
