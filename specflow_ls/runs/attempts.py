"""A run's attempts, each beside the activation that it repeats. `AttemptSummary` is the shape of `try --json`."""

from contextlib import suppress
from typing import TypedDict

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.record import Record, RunStatus
from specflow_ls.engine.reducers import apply_event
from specflow_ls.engine.rewinding import find_moment
from specflow_ls.engine.usage import Usage
from specflow_ls.runs.changes import changes_of
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.status import ChangedFile, NodeQuestion, Used, describe_change, describe_question, describe_usage
from specflow_ls.runs.store.journal import JournalError


class AttemptSummary(TypedDict):
    attempt: int  # 0 is the original
    runId: str  # by which it is read, answered and stopped
    nodeId: Address
    activation: int
    agent: str | None  # a gate with conditions has none
    model: str | None  # as the agent named it, or as it was chosen
    status: RunStatus
    output: str | None  # of a gate, the reason for its branch
    branch: str | None
    error: str | None
    changes: list[ChangedFile]
    usage: Used
    waiting: list[NodeQuestion]


def attempts_of(run: Run) -> list[Run]:
    found = []
    for folder in run.folder.attempts():
        with suppress(JournalError):
            found.append(open_run(folder))
    return found


def comparison(run: Run, node: Address, activation: int | None = None) -> list[AttemptSummary]:
    """The original, and then each attempt at it. By default, of the node's last activation."""
    number = find_moment(run.header, run.events(), node, activation).activation
    attempts = (
        one for one in attempts_of(run) if (of := one.header.attempt) and (of.node, of.activation) == (node, number)
    )
    return [_summary(run, node, number), *map(attempt_summary, attempts)]


def attempt_summary(attempt: Run) -> AttemptSummary:
    of = attempt.header.attempt
    assert of, "the folder of an attempt has no other journal"
    summary = _summary(attempt, of.node, of.activation)
    summary["attempt"], summary["status"] = of.number, attempt.status
    summary["error"] = summary["error"] or attempt.error
    summary["waiting"] = [describe_question(question) for question in attempt.waiting]
    return summary


def _summary(run: Run, name: Address, number: int) -> AttemptSummary:
    record, usage, model, agent = Record(run.first_header), Usage(), None, None
    status, output, branch, error = run.status if not run.finished else "stopped", None, None, None
    for event in run.events():
        apply_event(record, event)
        if getattr(event, "node", None) != name or record.nodes[name].activations != number:
            continue
        match event:
            case ev.TurnStarted():
                usage.turns, agent = usage.turns + 1, record.sessions[event.session].agent
            case ev.Used():
                usage.add(event)
                model = event.model or model
            case ev.TurnEnded() | ev.OutputValidated() | ev.Chatted() if record.header.nodes[name].kind == "step":
                output = record.nodes[name].output
            case ev.BranchPicked():
                output, branch = event.reason, event.branch
            case ev.NodeFailed():
                status, error = "error", event.error
            case ev.NodeFinished():
                error = record.nodes[name].outcome.error
                status = "error" if error else "success"
                break
    if session := record.header.nodes[name].session:
        agent = agent or (record.sessions[session].agent if status not in ("success", "error") else None)
        model = model or record.model_for(session)
    return {
        "attempt": 0,
        "runId": run.id,
        "nodeId": name,
        "activation": number,
        "agent": agent,
        "model": model,
        "status": status,
        "output": output,
        "branch": branch,
        "error": error,
        "changes": [*map(describe_change, changes_of(run, name, number))],
        "usage": describe_usage(usage),
        "waiting": [],
    }
