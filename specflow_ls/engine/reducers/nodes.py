"""A node's start, its progress and its end."""

from specflow_ls.engine import events as ev
from specflow_ls.engine.activations import CheckActivation, StepActivation, new_activation
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.record import Record, SessionRecord, Usage
from specflow_ls.workflow.nodes import Audit


def started(record: Record, event: ev.NodeStarted) -> list[Address]:
    node, info = record.nodes[event.node], record.header.nodes[event.node]
    node.activations += 1
    node.branch = node.reason = node.error = None
    node.last_usage = Usage(turns=1)
    record.open[event.node] = new_activation(info.kind)
    if event.fresh and info.session:
        record.sessions[info.session] = SessionRecord(record.sessions[info.session].agent)
    return record.set_status([event.node], "running")


def take_progress(record: Record, event: ev.Event) -> None:
    match event.type:
        case "branch-picked":
            record.open[event.node].picked, record.nodes[event.node].reason = event.branch, event.reason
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
    if isinstance(activation, CheckActivation):  # or it is a person's gate in a rehearsal
        activation.checked, activation.merging = event, None
    activation.picked = event.branch
    activation.answers.pop("spent-branch", None)  # which was about an earlier result
    node.output, node.reason = event.output, event.reason
    for usage in (node.usage, node.last_usage):
        usage.seconds = round(usage.seconds + event.seconds, 3)


def finished(record: Record, event: ev.NodeFinished) -> list[Address]:
    node = record.nodes[event.node]
    if (activation := record.open.pop(event.node, None)) is None:
        node.activations += 1  # a start or an end takes no time
    else:
        checked = activation.checked if isinstance(activation, CheckActivation) else None
        if checked and checked.step and event.branch == Audit.GOOD:
            record.evidence.approved.add(checked.step)
        has_just_paused = "pause" in activation.answers and ev.SUPERVISOR not in record.sessions
        record.last_finished, record.at_checkpoint = event.node, record.header.dynamic and not has_just_paused
    if event.branch:
        node.branch = event.branch
        record.traversals[event.node, event.branch] += 1
    if event.source:
        node.output = record.nodes[event.source].output
    return record.set_status([event.node], "success")


def attempt_failed(record: Record, event: ev.AttemptFailed) -> list[Address]:
    record.open[event.node].failures += 1
    record.cut_off(event.node)
    return record.set_status([event.node], "running")


def failed(record: Record, event: ev.NodeFailed) -> list[Address]:
    if not record.open[event.node].prompted:
        record.open[event.node].turn = None  # as for a missing login: no work can have been done
    record.cut_off(event.node)
    record.failed[event.node] = record.open.pop(event.node)
    record.nodes[event.node].error = event.error
    record.failure = record.failure or event
    return record.set_status([event.node], "error")


def skipped(record: Record, event: ev.NodesSkipped) -> list[Address]:
    return record.set_status(event.nodes, "skipped")
