"""From a change and its groups to a plan, and that plan in words."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from specflow_ls.engine.addresses import Address
from specflow_ls.recipes.openspec.grouping import LARGEST, Proposed
from specflow_ls.recipes.openspec.personas import persona_for
from specflow_ls.recipes.openspec.plan import ApplyPlan, Group
from specflow_ls.recipes.openspec.tasks_file import TaskFiles
from specflow_ls.recipes.openspec.tool import Change, OpenSpec
from specflow_ls.recipes.openspec.variables import PLAN, bullets, guidance_of, task_lines
from specflow_ls.recipes.writing import edge, prompt
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run, list_runs
from specflow_ls.text import counted, listed, one_line, quoted
from specflow_ls.workspace.layout import Workspace

_PROPOSAL = {
    "type": "object",
    "required": ["groups"],
    "properties": {
        "groups": {
            "type": "array",
            "items": {
                "type": "object",
                "required": ["scope", "tasks"],
                "properties": {
                    "scope": {"type": "string"},
                    "tasks": {"type": "array", "items": {"type": ["string", "integer"]}},
                    "after": {"type": "array", "items": {"type": "integer"}},
                },
            },
        }
    },
}


def check_not_under_way(workspace: Workspace, change: str) -> None:
    for run in (run for run in list_runs(workspace) if not run.finished and not run.header.rehearsal):
        with suppress(ValidationError):
            if ApplyPlan.model_validate_json(run.header.variables.get(PLAN, "")).change == change:
                raise Refusal(
                    f"Run {run.id} is applying {quoted(change)}, and is {run.status}. Finish or stop it first."
                )


def make_plan(
    tool: OpenSpec,
    change: Change,
    files: TaskFiles,
    groups: list[Group],
    verify: list[str],
    catalog: Path | None,
    *,
    has_git: bool,
) -> ApplyPlan:
    for group in groups:
        group.persona = str(persona_for(group, catalog)) if catalog else None
    paths = [Workspace(tool.root).relative(path) for path in files.paths]
    return ApplyPlan(
        change=change.name,
        program=tool.program,
        store=tool.store,
        git=has_git,
        verify=verify,
        files=paths,
        groups=groups,
    )


def plan_lines(plan: ApplyPlan, files: TaskFiles, catalog: Path | None) -> list[str]:
    lines = [f"Change {plan.change}: {counted(len(plan.tasks), 'open task')} in {counted(len(plan.groups), 'group')}."]
    for group in plan.groups:
        order = f"after group {', '.join(map(str, group.after))}" if group.after else "starts at once"
        lines += [f"Group {group.number}{group.scope and f': {one_line(group.scope, 80)}'} ({order})"]
        lines += [f"  [{task_id}] {one_line(text, 100)}" for task_id, text in group.texts.items()]
        lines += [f"  Paths: {', '.join(group.write_set)}"] if group.write_set else []
        lines += [f"  Role: {group.persona}"] if group.persona else []
    if examples := [one.box.description for one in files.open_examples]:
        lines += [f"In a code fence or a comment, and so no task: {listed(examples)}."]
    lines += [] if catalog or not plan.groups else ["The workers get no role, since there is no folder of --personas."]
    lines += (
        []
        if plan.git
        else ["This is not a git repository: groups run one by one, and there is no evidence of changes."]
    )
    lines += ["Final check: " + "; ".join([f"{plan.program} validate --strict", *plan.verify])]
    return lines + (
        [] if plan.verify else ["There is no build or test command, so there will be no evidence that it works."]
    )


def planner_workflow(change: Change, files: TaskFiles, agent: str, workspace: Workspace) -> dict[str, Any]:
    values = {
        "change": change.name,
        "context": bullets(map(workspace.relative, change.context_files)),
        "tasks": task_lines({task.id: files.details(task) for task in files.open_tasks}),
        "guidance": guidance_of(change),
        "largest": str(LARGEST),
    }
    step = {
        "kind": "step",
        "session": "planner",
        "prompt": "<specflow_request>",
        "outputSchema": _PROPOSAL,
    }
    return {
        "version": 2,
        "name": f"Plan {change.name}",
        # A variable's text is never searched for tokens.
        "variables": {"specflow_request": {"defaultValue": prompt(__package__, "plan", **values)}},
        "sessions": {"planner": {"agentServerId": agent, "workspace": "read-only"}},
        "nodes": {"start": {"kind": "start"}, "plan": step},
        "edges": [edge("start", "plan")],
    }


def read_proposal(run: Run) -> list[Proposed]:
    groups = json.loads(run.record.nodes[Address("plan")].output or "")["groups"]
    return [
        Proposed(one_line(one["scope"], 80), list(map(str, one["tasks"])), list(map(int, one.get("after", []))))
        for one in groups
    ]
