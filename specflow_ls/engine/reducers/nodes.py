"""A node's start, its progress and its end."""

from specflow_ls.engine import events as ev
from specflow_ls.engine.activations import CheckActivation, ResolvingActivation, StepActivation, new_activation
from specflow_ls.engine.addresses import Address, holders
from specflow_ls.engine.containers import Result
from specflow_ls.engine.record import Outcome, Record, SessionRecord
from specflow_ls.engine.reducers import containers
from specflow_ls.engine.usage import Usage
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.nodes import Audit, Check


def started(record: Record, event: ev.NodeStarted) -> list[Address]:
    containers.admit(record, event)
    node, info, around = record.nodes[event.node], record.header.nodes[event.node], record.around(event.node)
    node.activations += 1
    node.branch = node.reason = node.error = node.exit_code = node.inside = None
    node.last_usage = Usage(turns=1)
    record.open[event.node] = activation = (
        ResolvingActivation() if around and around.merge else new_activation(info.kind)
    )
    if record.is_container(event.node):
        containers.open_container(record, event.node)
    if isinstance(activation, StepActivation):
        activation.repeats = event.node in record.repeating
        record.repeating.discard(event.node)
    if event.fresh and info.session:
        before = record.sessions[info.session]
        record.sessions[info.session] = SessionRecord(before.agent, left=before.left, failed=before.failed)
    return record.set_status([event.node], "running")


def take_progress(record: Record, event: ev.Event) -> None:
    match event.type:
        case "branch-picked":
            record.open[event.node].picked, record.nodes[event.node].reason = event.branch, event.reason
        case "computed":
            record.open[event.node].lets = event.values
        case "output-saved":
            record.activation(event.node, StepActivation).saved = True
        case "restored":
            step = record.activation(event.node, StepActivation)
            step.restored, step.awaits, step.has_scratch = True, None, False
        case "adopted":
            record.activation(event.node, StepActivation).adopted = event
        case "adoption-applied":
            record.activation(event.node, StepActivation).adopted = None
        case "blocked":
            record.open[event.node].blocked = event.reason
        case "postponed":
            record.activation(event.node, CheckActivation).postponed = event.reason
        case "merge-planned":
            record.activation(event.node, CheckActivation).merging = event
        case "output-validated":
            record.activation(event.node, StepActivation).validated = True
            record.nodes[event.node].output = event.text
        case "carried":
            record.open[event.node].handoffs[event.edge] = event.text
        case "checked":
            _checked(record, event)


def _checked(record: Record, event: ev.Checked) -> None:
    activation, node = record.open[event.node], record.nodes[event.node]
    if isinstance(activation, CheckActivation):  # or it is a gate in a rehearsal
        activation.checked, activation.merging = event, None
    activation.picked = event.branch
    activation.answers.pop("spent-branch", None)  # which was about an earlier result
    node.output = node.output if node.inside and node.inside.gathered else event.output
    node.reason, node.exit_code = event.reason, event.exit_code
    timed = (node, *(record.nodes[name] for name in holders(event.node)))
    for usage in (usage for one in timed for usage in (one.usage, one.last_usage)):
        usage.seconds = round(usage.seconds + event.seconds, 3)


def finished(record: Record, event: ev.NodeFinished) -> list[Address]:
    node, kind, around = record.nodes[event.node], record.header.nodes[event.node].kind, record.around(event.node)
    if around:
        around.open.discard(event.node)
    node.outcome = record.outcome(event.node, event.branch, event.source)
    if (activation := record.open.pop(event.node, None)) is None:
        node.activations += 1  # a start or an end takes no time
        record.let_pass.discard(event.node)
    else:
        checked = activation.checked if isinstance(activation, CheckActivation) else None
        if checked and checked.step and event.branch == Audit.GOOD:
            record.evidence.approved.add(checked.step)
        if node.inside:
            has_passed = activation.caught is None and event.branch in (None, Check.GOOD)
            containers.close(record, node.inside, has_passed=has_passed)
        if activation.caught is not None and not isinstance(activation, ResolvingActivation):
            record.handled.append(ev.FailureCaught(node=event.node, error=activation.caught))
            called, said = f"{kind.capitalize()} {quoted(event.node)}", one_line(activation.caught, 600)
            record.evidence.notices.append(f"{called} failed, and its error edge was taken: {said}")
        elif (
            checked
            and checked.branch == Check.BAD
            and event.branch == Check.GOOD
            and "spent-branch" not in activation.answers
        ):
            record.evidence.notices.append(
                f'{quoted(event.node)} still fails, and went on as passed by its "whenSpent".'
            )
        has_just_paused = "pause" in activation.answers and ev.SUPERVISOR not in record.sessions
        if around is None:
            record.last_finished, record.at_checkpoint = event.node, record.header.dynamic and not has_just_paused
    if kind in ("step", "call") and node.outcome.status == "success":
        (around or record).result = (node.inside and node.inside.opened and node.inside.result) or Result(
            event.node, node.output or ""
        )
    if event.branch:
        node.branch = event.branch
        record.traversals[event.node, event.branch] += 1
    if event.source:
        node.output = node.outcome.output
    return record.set_status([event.node], node.outcome.status)


def caught(record: Record, event: ev.FailureCaught) -> list[Address]:
    record.cut_off(event.node)
    record.open[event.node].caught = record.nodes[event.node].error = event.error
    record.open[event.node].cut_off = False  # a handoff is a new request
    if isinstance(activation := record.open[event.node], StepActivation):
        activation.restored = False
    return record.set_status([event.node], "running")


def attempt_failed(record: Record, event: ev.AttemptFailed) -> list[Address]:
    record.open[event.node].failures += 1
    record.activation(event.node, StepActivation).awaits = "retry"
    record.cut_off(event.node)
    return record.set_status([event.node], "running")


def failed(record: Record, event: ev.NodeFailed) -> list[Address]:
    if not record.open[event.node].prompted:
        record.open[event.node].turn = None  # as for a missing login: no work can have been done
    record.cut_off(event.node)
    record.failed[event.node] = record.open.pop(event.node)
    node = record.nodes[event.node]
    record.failed[event.node].keeps_result, node.before_failure = bool(event.in_expression), node.outcome
    node.error, node.outcome = event.error, Outcome("error", error=event.error, exit_code=node.exit_code)
    attempt, around = record.header.attempt, record.around(event.node)
    if around:
        containers.failed_inside(around, event)
    if around is None or (attempt and attempt.node == event.node):
        record.failure = record.failure or event
    cancelled = containers.cancel_inside(record, node.inside) if node.inside else []
    return [*cancelled, *record.set_status([event.node], "error")]


def skipped(record: Record, event: ev.NodesSkipped) -> list[Address]:
    return record.set_status(event.nodes, "skipped")
