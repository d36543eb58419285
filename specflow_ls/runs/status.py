"""The public shape of `status --json`, which the language server, notifications and the run index share.

Keys are only added. A new one also raises `index._SHAPE`, since a finished run's status is kept in a file.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, NotRequired, TypedDict, cast

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, SessionId, TreeId, index_of, is_at_or_inside
from specflow_ls.engine.containers import Container
from specflow_ls.engine.naming import shown_address
from specflow_ls.engine.question_view import view_of
from specflow_ls.engine.record import NodeStatus, Record, RunStatus
from specflow_ls.engine.usage import Usage
from specflow_ls.runs.work_branches import work_branches
from specflow_ls.workflow.forms import FormField
from specflow_ls.workflow.question_parts import as_detail

if TYPE_CHECKING:
    from specflow_ls.runs.observe import Run


_IN_ITEM = re.compile("/[0-9]")


class Used(TypedDict):
    turns: int
    seconds: float
    tokens: int | None
    costUsd: float | None


class ChangedFile(TypedDict):
    status: str
    path: str
    before: str | None
    after: str | None
    oldPath: str | None


class NodeChangedFile(ChangedFile):
    activation: int


class StepDecision(TypedDict):
    question: str
    answer: str
    why: str | None


class ItemCounts(TypedDict):
    total: int
    done: int
    failed: int
    running: int
    waiting: int  # for a person
    pending: int  # have not begun, or were cancelled


class ChildSummary(TypedDict):
    status: NodeStatus
    activations: int
    output: str | None
    branch: str | None
    reason: str | None
    error: str | None
    exitCode: int | None
    usage: Used
    changes: list[NodeChangedFile]
    decisions: list[StepDecision]
    blocked: str | None
    items: NotRequired[ItemCounts]  # of a for-each node, once it has its list
    item: NotRequired[Any]  # of an item


class NodeSummary(ChildSummary):
    children: NotRequired[dict[Address, ChildSummary]]  # of a call or for-each node: all that is inside, at any depth


class HandledFailure(TypedDict):
    nodeId: Address
    error: str


class SessionSummary(TypedDict):
    agentServerId: str
    acpSessionId: str | None


class Revision(TypedDict):
    revision: int
    by: ev.Author
    reason: str
    at: float


class CheckoutSummary(TypedDict):
    path: str
    branch: str
    base: str


class WorktreeSummary(TypedDict):
    path: str
    merged: bool


class QuestionOption(TypedDict):
    id: str
    title: str
    description: str


class NodeQuestion(TypedDict):
    id: str
    kind: ev.QuestionKind
    text: str
    choices: list[str]
    labels: dict[str, str]
    detail: str
    fields: list[Annotated[dict[str, Any], FormField]]  # the dump of that model
    options: list[QuestionOption]
    nodeId: Address
    tradeOffs: dict[str, str]
    default: str | None
    formChoices: list[str]
    paths: list[str]
    show: list[str]


class Status(TypedDict):
    id: str
    workflowId: str
    name: str
    path: str
    status: RunStatus
    error: str | None
    rehearsal: bool
    createdAt: float
    endedAt: float | None
    pid: int | None
    continuedFrom: str | None
    pauseRequested: bool
    usage: Used
    outputs: dict[str, Any]
    exitCode: int | None
    dir: str
    handledFailures: list[HandledFailure]
    nodes: dict[Address, NodeSummary]
    sessions: dict[SessionId, SessionSummary]
    dynamic: bool
    revision: int
    revisions: list[Revision]
    git: bool
    workspace: str
    notices: list[str]
    checkout: CheckoutSummary | None
    workBranches: list[str]
    worktrees: dict[TreeId, WorktreeSummary]
    waiting: list[NodeQuestion]


def status_of(run: "Run", *, for_list: bool = False) -> Status:
    """`for_list` leaves out what a run has for each of its items, but for unmerged work."""
    header, record, root = run.header, run.record, run.folder.workspace.root
    own = header.checkout
    return {
        "id": run.id,
        "workflowId": header.workflow_id,
        "name": header.name,
        "path": str(run.path),
        "status": run.status,
        "error": run.error,
        "rehearsal": header.rehearsal,
        "createdAt": header.created_at,
        "endedAt": record.ending.at if record.ending else None,
        "pid": run.pid,
        "continuedFrom": header.continued_from,
        "pauseRequested": record.pause_requested and run.status == "running",
        "usage": describe_usage(record.usage),
        "outputs": record.outputs,
        "exitCode": record.ending.exit_code if record.ending else None,
        "dir": str(run.folder.artifacts),
        "handledFailures": [{"nodeId": _shown(record, one.node), "error": one.error} for one in record.handled],
        "nodes": {
            name: cast(NodeSummary, describe_node(run, name)) if for_list else with_children(run, name)
            for name in record.nodes
            if "/" not in name
        },
        "sessions": {
            SessionId(shown_address(record, name)): {
                "agentServerId": session.agent,
                "acpSessionId": session.acp_session_id,
            }
            for name, session in record.sessions.items()
            if not (for_list and _IN_ITEM.search(name))
        },
        "dynamic": header.dynamic,
        "revision": record.revision,
        "revisions": describe_revisions(record),
        "git": header.git,
        "workspace": str(root),
        "notices": record.evidence.notices,
        "checkout": {"path": str(run.checkout), "branch": own.branch, "base": own.base} if own else None,
        "workBranches": work_branches(record, run.checkout),
        "worktrees": {
            name: {"path": str(root / tree.made.path), "merged": tree.is_merged}
            for name, tree in record.evidence.trees.items()
            if tree.made and not (tree.made.is_copy or tree.is_discarded)
            if not (for_list and tree.is_merged and _IN_ITEM.search(name))
        },
        "waiting": [describe_question(one) | {"nodeId": _shown(record, one.node)} for one in run.waiting],
    }


def _shown(record: Record, name: Address) -> Address:
    return Address(shown_address(record, name))


def with_children(run: "Run", name: Address) -> NodeSummary:
    summary, record = cast(NodeSummary, describe_node(run, name)), run.record
    if record.is_container(name) or any(descendants(record, name)):
        summary["children"] = {_shown(record, one): describe_node(run, one) for one in descendants(record, name)}
    return summary


def descendants(record: Record, name: Address) -> Iterator[Address]:
    """In the latest activations. Items come in their order, and only those that have begun."""
    inside = record.nodes[name].inside
    for child in sorted(inside.children, key=lambda one: index_of(one) or 0) if inside else ():
        yield child
        yield from descendants(record, child)


def item_counts(record: Record, name: Address) -> ItemCounts | None:
    """It looks only at the items that are open, so it can be asked after every event."""
    return counts_in(record, record.nodes[name].inside)


def counts_in(record: Record, inside: Container | None) -> ItemCounts | None:
    if inside is None or inside.items is None:
        return None
    held, still_open = [item for item in record.held if item], [item for item in inside.open if item in record.open]
    waiting = sum(any(is_at_or_inside(one, item) for one in held) for item in still_open)
    done, failed = len(inside.children) - len(inside.open) - len(inside.closed), len(inside.failures)
    return {
        "total": len(inside.items),
        "done": done,
        "failed": failed,
        "running": len(still_open) - waiting,
        "waiting": waiting,
        "pending": len(inside.items) - done - failed - len(still_open),
    }


def describe_node(run: "Run", name: Address) -> ChildSummary:
    record, node = run.record, run.record.nodes[name]
    summary: ChildSummary = {
        "status": run.node_status(name),
        "activations": node.activations,
        "output": node.output,
        "branch": node.branch,
        "reason": node.reason,
        "error": node.error,
        "exitCode": node.exit_code,
        "usage": describe_usage(node.usage),
        "changes": [
            {**describe_change(change), "activation": activation}
            for activation, changes in record.evidence.changes.get(name, {}).items()
            for change in changes.values()
        ],
        "decisions": [{"question": made.question, "answer": made.answer, "why": made.why} for made in node.decisions],
        "blocked": record.open[name].blocked if name in record.open else None,
    }
    if counts := item_counts(record, name):
        summary["items"] = counts
    if (around := record.around(name)) and around.items:
        summary["item"] = around.items[index_of(name) or 0]
    return summary


def describe_usage(usage: Usage) -> Used:
    return {"turns": usage.turns, "seconds": usage.seconds, "tokens": usage.tokens, "costUsd": usage.cost_usd}


def describe_change(change: ev.FileChange) -> ChangedFile:
    return cast(ChangedFile, {"status": change.status} | change.model_dump())


def describe_revisions(record: Record) -> list[Revision]:
    return [
        {"revision": number, "by": revised.by, "reason": revised.reason, "at": revised.at}
        for number, revised in enumerate(record.revisions, 2)
    ]


def describe_question(question: ev.Asked) -> NodeQuestion:
    inner = {"n", "at", "type", "node", "proposal", "is_step", "parts", "titles", "descriptions"}
    about = question.model_dump(exclude=inner)
    about |= {"detail": question.detail or as_detail(question.parts), "options": describe_options(question)}
    return cast(NodeQuestion, {"nodeId": question.node} | about)


def describe_options(question: ev.Asked) -> list[QuestionOption]:
    return [{"id": one.id, "title": one.title, "description": one.description} for one in view_of(question).options]
