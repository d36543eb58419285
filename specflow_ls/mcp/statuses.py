"""A run's status, short enough for a model."""

from specflow_ls.mcp.tools import Result, rows
from specflow_ls.runs.handled import other_notices
from specflow_ls.runs.notifying import needs_person
from specflow_ls.runs.observe import Run
from specflow_ls.runs.outputs import final_outputs, own_exit_code
from specflow_ls.runs.status import describe_revisions
from specflow_ls.runs.undone import undone_nodes
from specflow_ls.text import one_line
from specflow_ls.workflow.value_types import as_text

_OUTPUT_ROOM = 8000  # characters, for all the outputs in a status


def _outputs(run: Run) -> Result:
    """Each keeps its type, unless it is too long."""
    outputs = final_outputs(run)
    room = _OUTPUT_ROOM // max(1, len(outputs))
    cut = {name: text[:room] + "…" for name, value in outputs.items() if len(text := as_text(value)) > room}
    return {"outputs": outputs | cut} | ({"cutOutputs": [*cut]} if cut else {})


def describe_status(run: Run, offset: int) -> Result:
    record = run.record
    nodes = [
        {"id": name, "status": run.node_status(name), "activations": node.activations}
        | {
            key: one_line(text, 160)
            for key, text in (("branch", node.branch), ("output", node.output), ("error", node.error))
            if text
        }
        for name, node in record.nodes.items()
    ]
    return {
        "runId": run.id,
        "workflowId": run.header.workflow_id,
        "status": run.status,
        "error": run.error and one_line(run.error, 2000),
        "exitCode": own_exit_code(run),
        **_outputs(run),
        "dir": str(run.folder.artifacts),
        "handledFailures": [{"nodeId": one.node, "error": one_line(one.error, 300)} for one in record.handled[-20:]],
        "notices": [one_line(text, 1000) for text in other_notices(record)[-10:]],
        "rehearsal": run.header.rehearsal,
        "undone": undone_nodes(run),
        "revision": record.revision,
        "revisions": describe_revisions(record)[-10:],
        "lastFinished": record.last_finished,
        "sessions": [name for name, session in record.sessions.items() if session.used],
        "waiting": describe_waiting(run),
    } | rows("nodes", nodes, offset, 60)


def describe_waiting(run: Run) -> list[Result]:
    return [
        {
            "kind": one.kind,
            "nodeId": one.node,
            "text": one_line(one.text, 1000),
            "needsPerson": needs_person(run.header, one),
        }
        for one in run.waiting
    ]
