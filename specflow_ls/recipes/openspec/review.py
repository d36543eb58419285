"""What workers and reviewers reply, and how their replies are held against the real diff."""

import json
import re
from collections.abc import Iterator
from typing import Any

from specflow_ls.recipes.openspec.plan import Group
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.secrets import could_be

_TASK = {"taskId": {"type": ["string", "integer"]}, "task": {"type": "string"}}
_TEXT = {"type": "string", "pattern": r"\S"}
_RANGE = re.compile(r"H(\d{1,6}) *[-\u2013] *H?(\d{1,6})")
_NO_FIX = "That is the review's error and needs no change: report again."


def _list_of(fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": {"type": "object", "required": list(fields), "properties": fields}}


# It requires all that the audit and the check will ask for, so that a gap costs a repair and not a round.
REPORT_SCHEMA: dict[str, Any] = {
    "type": "object",
    "required": ["completed", "filesChanged"],
    "properties": {
        "completed": _list_of(_TASK),
        "incomplete": _list_of(_TASK | {"reason": _TEXT}),
        "filesChanged": _list_of({"path": {"type": "string"}}),
        "issues": _list_of({"detail": _TEXT}),
    },
}
REVIEW_SCHEMA: dict[str, Any] = {
    "type": "object",
    "required": ["tasks"],
    "properties": {
        "tasks": {
            "type": "array",
            "items": {
                "type": "object",
                "required": ["taskId", "hunks", "evidence", "done"],
                "properties": {
                    "taskId": {"type": ["string", "integer"]},
                    "hunks": {"type": "array", "items": {"type": "string"}},
                    "evidence": _TEXT,
                    "done": {"type": "boolean"},
                    "comment": {"type": "string"},
                },
            },
        }
    },
}


def hunks_in(patch: str) -> dict[str, str]:
    """By an id, each under its file's header. A binary file or a plain rename is one hunk."""
    found = []
    for section in filter(None, re.split(r"(?m)^(?=diff --git )", patch)):
        header, *hunks = re.split(r"(?m)^(?=@@ )", section)
        header = re.sub(r"(?m)^(index|---|\+\+\+) .*\n", "", header)
        found += [header + hunk for hunk in hunks or [""]]
    return {f"H{number}": text for number, text in enumerate(found, 1)}


def verdicts_in(review: str) -> dict[str, dict[str, Any]]:
    """Of two verdicts on one task, one that finds it not done counts."""
    verdicts = sorted(json.loads(review or "{}").get("tasks", ()), key=lambda verdict: not verdict["done"])
    return {str(verdict["taskId"]).strip(): verdict for verdict in verdicts}


def _named_hunks(names: list[str], count: int) -> Iterator[str]:
    """A range that does not lie within the diff stays as it is, and so names no hunk."""
    for name in (name.strip().upper() for name in names):
        if (ends := _RANGE.fullmatch(name)) and 0 < int(ends[1]) <= int(ends[2]) <= count:
            yield from (f"H{number}" for number in range(int(ends[1]), int(ends[2]) + 1))
        else:
            yield name


def _is_about(said: str, first_line: str, text: str) -> bool:
    said, first_line, text = (" ".join(one.split()) for one in (said, first_line, text))
    # A report has its secrets masked.
    return could_be(said, first_line) or could_be(said, text) or (text != first_line and said.startswith(first_line))


def review_problems(group: Group, finding: dict[str, Any], review: str, hunks: dict[str, str] | None) -> Iterator[str]:
    """`finding` is the audit's. Without git there are no hunks to ask for."""
    verdicts = verdicts_in(review)
    for task in (*finding["completed"], *finding["incomplete"]):
        said, listed = str(task.get("task", "")), group.tasks[task["taskId"]]
        if not _is_about(said, listed, group.texts[task["taskId"]]):
            yield f"Task {group.name(task['taskId'])} is reported as {quoted(said)}, but its first line is: {listed}"
    for task_id in (task["taskId"] for task in finding["completed"]):
        name = group.name(task_id)
        if (verdict := verdicts.get(task_id)) is None:
            yield f"The review says nothing about task {name}. {_NO_FIX}"
        elif not verdict["done"]:
            why = " Evidence: ".join(filter(None, (verdict.get(key) for key in ("comment", "evidence"))))
            yield f"The reviewer finds task {name} not done: {one_line(why, 4000)}"
        elif hunks is not None and not verdict["hunks"] and not verdict.get("evidence", "").strip():
            yield f"The reviewer points to no hunk for task {name}, and to no other evidence."
    if hunks is not None:
        named = [name for task_id in group.tasks for name in verdicts.get(task_id, {}).get("hunks", ())]
        owned = set(_named_hunks(named, len(hunks)))
        yield from (
            f"The reviewer points to {quoted(name)}, which is no hunk of the diff. {_NO_FIX}"
            for name in sorted(owned - hunks.keys())
        )
        yield from (
            f'No task owns this change. Take it back, or say under "issues" which task needs it: {one_line(text, 300)}'
            for name, text in hunks.items()
            if name not in owned
        )
