"""The rows of the lists of workflows and runs."""

from pathlib import Path
from typing import Any

from specflow_ls.engine.events import PLAY
from specflow_ls.runs.status import Status
from specflow_ls.text import one_line
from specflow_ls.workspace.layout import Workspace, workflow_id

Row = dict[str, Any]


def workflow_row(path: Path, workspace: Workspace) -> Row:
    return {"path": str(path), "id": one_line(workflow_id(path)), "root": str(workspace.root)}


def run_row(status: Status) -> Row:
    sessions = {name: one["agentServerId"] for name, one in status["sessions"].items() if one["acpSessionId"]}
    about = {key: status[key] for key in ("id", "path", "workflowId", "status", "rehearsal", "createdAt")}
    about["isRevised"] = status["revision"] > 1
    needs_answer = any(question["choices"] != [PLAY] for question in status["waiting"])
    return about | {"sessions": sessions, "needsAnswer": needs_answer}
