"""The rows of the lists of workflows and runs."""

from pathlib import Path

from specflow_ls.engine.events import PLAY
from specflow_ls.runs.status import Status
from specflow_ls.text import one_line
from specflow_ls.web.messages import RunRow, WorkflowRow
from specflow_ls.workspace.layout import Workspace, workflow_id


def workflow_row(path: Path, workspace: Workspace) -> WorkflowRow:
    return {"path": str(path), "id": one_line(workflow_id(path)), "root": str(workspace.root)}


def run_row(status: Status) -> RunRow:
    return {
        "id": status["id"],
        "path": status["path"],
        "workflowId": status["workflowId"],
        "status": status["status"],
        "rehearsal": status["rehearsal"],
        "createdAt": status["createdAt"],
        "isRevised": status["revision"] > 1,
        "handled": len(status["handledFailures"]),
        "sessions": {name: one["agentServerId"] for name, one in status["sessions"].items() if one["acpSessionId"]},
        "needsAnswer": any(question["choices"] != [PLAY] for question in status["waiting"]),
    }
