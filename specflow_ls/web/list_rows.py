"""The rows of the lists of workflows and runs."""

from collections import defaultdict
from pathlib import Path

from specflow_ls.engine.events import PLAY
from specflow_ls.runs.front import Standing, place_in_front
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
        "waits": bool(status["waiting"]),
        "endedAt": status["endedAt"],
    }


def in_front(rows: list[RunRow]) -> dict[str, str]:
    by_path = defaultdict[str, list[RunRow]](list)
    for row in rows:
        by_path[row["path"]].append(row)
    return {path: own[place_in_front([*map(_standing, own)])]["id"] for path, own in by_path.items()}


def _standing(row: RunRow) -> Standing:
    return Standing(row["status"], row["rehearsal"], row["waits"], row["createdAt"], row["endedAt"])
