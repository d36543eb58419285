"""A run's status, short enough for a model."""

from specflow_ls.engine.addresses import Address, index_of
from specflow_ls.engine.events import Asked
from specflow_ls.mcp.tools import Result, rows
from specflow_ls.runs.handled import other_notices
from specflow_ls.runs.items import item_value
from specflow_ls.runs.notifying import needs_person
from specflow_ls.runs.observe import Run
from specflow_ls.runs.outputs import final_outputs, own_exit_code
from specflow_ls.runs.questions import describe
from specflow_ls.runs.status import describe_options, describe_revisions, item_counts
from specflow_ls.runs.undone import undone_nodes
from specflow_ls.text import one_line
from specflow_ls.workflow.value_types import as_text

_OUTPUT_ROOM = 8000  # characters, for all the outputs in a status
_QUESTION_ROOM = 1000
_MOST_LISTED = 20


def _outputs(run: Run) -> Result:
    """Each keeps its type, unless it is too long."""
    outputs = final_outputs(run)
    room = _OUTPUT_ROOM // max(1, len(outputs))
    cut = {name: text[:room] + "…" for name, value in outputs.items() if len(text := as_text(value)) > room}
    return {"outputs": outputs | cut} | ({"cutOutputs": [*cut]} if cut else {})


def _node(run: Run, name: Address) -> Result:
    node = run.record.nodes[name]
    texts = {"branch": node.branch, "output": node.output, "error": node.error}
    texts |= {"item": item_value(run.record, name, 160)} if run.record.is_item(name) else {}
    return (
        {"id": run.shown(name), "status": run.node_status(name), "activations": node.activations}
        | {key: one_line(text, 160) for key, text in texts.items() if text}
        | ({"items": counts} if (counts := item_counts(run.record, name)) else {})
        | ({"childCount": len(node.inside.children)} if node.inside and node.inside.children else {})
    )


def _nodes(run: Run, key: str, names: list[Address], offset: int) -> Result:
    part = rows(key, names, offset, 60)
    return part | {key: [_node(run, name) for name in part[key]]}


def describe_children(run: Run, name: Address, offset: int) -> Result:
    """Those directly inside. Of items, the ones that have not succeeded come first."""
    nodes = run.record.nodes
    children = [*inside.children] if (inside := nodes[name].inside) else []
    if inside and inside.items:
        children.sort(key=lambda one: (nodes[one].status == "success", index_of(one)))
    return {"runId": run.id, **_node(run, name), **_nodes(run, "children", children, offset)}


def describe_status(run: Run, offset: int) -> Result:
    record = run.record
    used = [name for name, session in record.sessions.items() if session.used]
    inner = [name for name in used if "/" in name][:_MOST_LISTED]
    return {
        "runId": run.id,
        "workflowId": run.header.workflow_id,
        "status": run.status,
        "error": run.error and one_line(run.error, 2000),
        "exitCode": own_exit_code(run),
        **_outputs(run),
        "dir": str(run.folder.artifacts),
        "handledFailures": [
            {"nodeId": run.shown(one.node), "error": one_line(one.error, 300)} for one in record.handled[-_MOST_LISTED:]
        ],
        "handledFailureCount": len(record.handled),
        "notices": [one_line(text, 1000) for text in other_notices(record)[-10:]],
        "rehearsal": run.header.rehearsal,
        "undone": [*map(run.shown, undone_nodes(run)[:100])],
        "revision": record.revision,
        "revisions": describe_revisions(record)[-10:],
        "lastFinished": record.last_finished and run.shown(record.last_finished),
        "sessions": [*(name for name in used if "/" not in name), *map(run.shown, inner)],
        "waiting": describe_waiting(run),
        "waitingCount": len(run.waiting),
    } | _nodes(run, "nodes", [name for name in record.nodes if "/" not in name], offset)


def describe_waiting(run: Run) -> list[Result]:
    return [_question(run, one) for one in run.waiting[:_MOST_LISTED]]


def _question(run: Run, question: Asked) -> Result:
    brief = (view := describe(run, question)).brief(_QUESTION_ROOM // min(len(run.waiting), 5))
    options = [
        {"id": one.id, "title": one_line(one.title), "description": one_line(one.description)}
        for one in view.options[:_MOST_LISTED]
    ]
    is_whole = brief.is_whole and options == describe_options(question)
    return {
        "id": question.id,
        "kind": question.kind,
        "nodeId": run.shown(question.node),
        "text": one_line(question.text, 1000),
        "needsPerson": needs_person(run.header, question),
        "summary": brief.text,
        "isCut": not is_whole,
        "options": options,
        "show": question.show[:_MOST_LISTED],
    }


def whole_question(run: Run, question: Asked) -> str:
    view = describe(run, question)
    files = [f"Read {name}" for name in question.show]
    return "\n".join([view.text, *view.lines(), *files, *(f"{one.id}: {one.words}" for one in view.options)])
