"""What the agents are told about the change. It is in variables, whose texts are never searched for tokens."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from specflow_ls.recipes.openspec.paths import named_paths
from specflow_ls.recipes.openspec.plan import ApplyPlan, Details, Group
from specflow_ls.recipes.openspec.tool import Change
from specflow_ls.recipes.writing import prompt
from specflow_ls.text import inert
from specflow_ls.workspace.git.repository import find_repository
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.reading import read_text

PLAN, CHANGE, GROUP = "specflow_plan", "specflow_change", "specflow_group"
_REMOVES = re.compile(r"\b(remov|delet|drop|revert)|删除|移除", re.IGNORECASE)


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def task_lines(tasks: dict[str, Details]) -> str:
    """Each under its headings, which may say what it is about."""
    lines, under = [], list[str]()
    for key, task in tasks.items():
        if task.under != under:
            lines.append(f"Under: {' / '.join(under := task.under) or 'no heading'}")
        lines.append(f"- taskId {key}: {task.text}")
    return inert("\n".join(lines))


def guidance_of(change: Change) -> str:
    parts = {"context": change.context, "guidance": bullets(change.guidance)}
    said = "\n".join(f"<{tag}>\n{text}\n</{tag}>" for tag, text in parts.items() if text)
    return said and prompt(__package__, "guidance", said=said)


def variables_for(plan: ApplyPlan, change: Change, workspace: Workspace) -> dict[str, Any]:
    about = {
        "name": plan.change,
        "files": bullets(_context_files(change, workspace)),
        "guidance": guidance_of(change),
        "checks": inert("; ".join(plan.verify)) or "the project's tests, if it has any",
    }
    written = json.dumps(plan.model_dump(exclude_defaults=True), indent=2, ensure_ascii=False)
    groups = {
        f"{GROUP}_{group.number}": _object(f"Group {group.number}", _about(group, workspace.root))
        for group in plan.groups
    }
    return {
        **({CHANGE: _object("The change", about)} if plan.groups or plan.verify else {}),
        **groups,
        PLAN: {"title": "The plan, for apply-step", "defaultValue": written + "\n"},
    }


def _object(title: str, value: dict[str, Any]) -> dict[str, Any]:
    return {"title": title, "schema": {"type": "object"}, "defaultValue": value}


def _about(group: Group, root: Path) -> dict[str, Any]:
    texts = group.texts.values()
    role = inert(read_text(Path(group.persona), errors="replace")) if group.persona else ""
    return {
        "tasks": task_lines(group.details),
        "ids": list(group.tasks),
        "mayRevert": [path for text in texts if _REMOVES.search(text) for path in named_paths(text, root)],
        "role": role and f"Take this role, as far as it fits the tasks:\n<role>\n{role}\n</role>\n",
    }


def _context_files(change: Change, workspace: Workspace) -> list[str]:
    """Relative, so that a worker reads its own tree's copy. But a worktree has no copy of an ignored file."""
    repository = find_repository(workspace.root)
    return [
        str(path) if repository and repository.ignores(path) else workspace.relative(path)
        for path in change.context_files
    ]
