"""The plan as an ordinary workflow. It calls `group.yaml` for each group, which calls `build.yaml` in a worktree."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from specflow_ls.recipes.openspec.plan import ApplyPlan
from specflow_ls.recipes.openspec.progress import LEAVE_OPEN, TICK_AGAIN
from specflow_ls.recipes.openspec.review import REPORT_SCHEMA, REVIEW_SCHEMA
from specflow_ls.recipes.openspec.tool import Change, OpenSpec
from specflow_ls.recipes.openspec.variables import CHANGE, GROUP, PLAN, variables_for
from specflow_ls.recipes.writing import as_yaml, edge, prompt
from specflow_ls.text import one_line
from specflow_ls.workspace.layout import Workspace

_FIX_ROUNDS = {"fail": {"maxTraversals": 2}}
_AGAIN = {"maxTraversals": 10}  # a person may always grant one more
_NUMBER = "<specflow_number>"
# A prompt file has no conditions, so the sentences that only a later round needs are computed.
_SENT_BACK = "'Your work was sent back. Deal with these findings, and report on all the tasks again. '"
_TAKEN_UP = "'An earlier worker has left this. Finish what is open, and report on all the tasks: '"


@dataclass(frozen=True)
class Cast:
    worker: str
    reviewer: str
    setup: str | list[str]


def workflow_for(
    plan: ApplyPlan, change: Change, cast: Cast, workspace: Workspace
) -> tuple[dict[str, Any], dict[str, str]]:
    """With the texts of the files that it needs, by their names."""
    protected = _protected(change, workspace)
    nodes: dict[str, Any] = {"start": {"kind": "start"}, "begin": _mechanical("Is the plan current?", "begin")}
    edges = [edge("start", "begin")]
    for group in plan.groups:
        title = one_line(group.scope, 80) or "Tasks"
        nodes[group.node] = _call(title, "group", number=group.number, group=f"<{GROUP}_{group.number}>")
        edges += [edge(f"group-{other}", group.node) for other in group.after] or [edge("begin", group.node)]
    awaited = {other for group in plan.groups for other in group.after}
    last = [group.node for group in plan.groups if group.number not in awaited] or ["begin"]
    gate_nodes, gate_edges = _final_check(plan, protected, workspace)
    workflow = {
        "version": 2,
        "name": f"Apply {plan.change}",
        **({"sessions": {"fixer": {"agentServerId": cast.worker}}} if plan.verify else {}),
        "nodes": nodes | gate_nodes,
        "edges": [*edges, *(edge(origin, "validate") for origin in last), *gate_edges],
        "outputs": {"result": "<specflow_finish.output>"},
        "variables": variables_for(plan, change, workspace),
    }
    prompts = ["work", "review"] * bool(plan.groups) + ["fix"] * bool(plan.verify)
    files = {f"{name}.md": prompt(__package__, name) for name in prompts}
    if plan.groups:
        files["group.yaml"] = as_yaml(_group(cast, has_git=plan.git))
        files["build.yaml"] = as_yaml(_build(cast, protected, has_git=plan.git))
    return workflow, files


def _group(cast: Cast, *, has_git: bool) -> dict[str, Any]:
    build = _call("Work and review", "build", number=_NUMBER, group=f"<{GROUP}>", left="<specflow_left>")
    build["let"] = {"left": f"{_TAKEN_UP} ~ tick.output if tick.output | default('') else ''"}
    nodes = {"start": {"kind": "start"}, "build": build}
    edges = [edge("start", "build"), edge("build", "merge" if has_git else "tick")]
    if has_git:
        advice = "Put the text that you want into both, or take one side's change back."
        build |= {"workspace": "worktree", **_setup(cast)}
        nodes["merge"] = {"kind": "merge", "items": "build"}
        nodes["conflict"] = _for_a_person("Conflict", advice, merge_again="I have fixed it")
        edges += [edge("merge", "tick"), edge("merge.conflict", "conflict"), edge("conflict.merge-again", "merge")]
    choices = {
        "work-on": "a new worker tries again",
        TICK_AGAIN: "I have ticked or fixed them",
        LEAVE_OPEN: "go on with the other groups",
    }
    nodes["tick"] = _mechanical("Tick the tasks", "tick", _NUMBER)
    nodes["unfinished"] = _for_a_person("Tasks are left", "Say how to go on.", **choices)
    nodes["done"] = {"kind": "end"}
    edges += [edge("tick", "done"), edge("tick.fail", "unfinished")]
    edges += [edge("unfinished.work-on", "build")]
    edges += [edge(f"unfinished.{answer}", "tick") for answer in (TICK_AGAIN, LEAVE_OPEN)]
    description = "Has one group of tasks built, merges the work, and ticks the tasks."
    return {"version": 2, "description": description, "variables": _inputs(), "nodes": nodes, "edges": edges}


def _build(cast: Cast, protected: list[str], *, has_git: bool) -> dict[str, Any]:
    # The reviewer's scratch tree is a copy of the tree that this file runs in, and so has the work.
    reviewer = {
        "agentServerId": cast.reviewer,
        "workspace": "scratch",
        "fresh": True,
        **(_setup(cast) if has_git else {}),
    }
    return {
        "version": 2,
        "description": "A worker carries out one group of tasks, until the audit and the review agree with its report.",
        "variables": _inputs() | {"specflow_left": {"description": "What an earlier worker left.", "required": False}},
        "sessions": {"worker": {"agentServerId": cast.worker}, "reviewer": reviewer},
        "nodes": {
            "start": {"kind": "start"},
            "own-code": _mechanical("Would the tasks' commands test this tree?", "own-code", _NUMBER),
            "work": _step("Work", "worker", "work", REPORT_SCHEMA)
            | {"let": {"again": f"{_SENT_BACK} if check.output | default('') else ''"}},
            "audit": {
                "kind": "audit",
                "tasks": [f"<{GROUP}.ids>"],
                "protect": protected,
                "mayRevert": [f"<{GROUP}.mayRevert>"],
                "allowNoChanges": True,  # such a task needs the reviewer's evidence
            },
            "hunks": _mechanical("Number the hunks", "hunks", _NUMBER),
            "review": _step("Review", "reviewer", "review", REVIEW_SCHEMA),
            "check": _mechanical("Check audit and review", "check", _NUMBER, branches=_FIX_ROUNDS),
            "done": {"kind": "end"},
        },
        "edges": [
            edge("start", "own-code"),
            edge("own-code", "work"),
            edge("work", "audit"),
            edge("audit", "hunks"),
            edge("audit.fail", "check"),
            edge("hunks", "review", "changes"),
            edge("review", "check"),
            edge("check.fail", "work", "findings"),
            edge("check", "done"),
        ],
    }


def _final_check(
    plan: ApplyPlan, protected: list[str], workspace: Workspace
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    checks = {f"verify-{number}": line for number, line in enumerate(plan.verify, 1)}
    validate = OpenSpec(workspace.root, plan.program, plan.store).validation(plan.change)
    advice = "Workers may not change openspec/, so this is yours to fix."
    nodes: dict[str, Any] = {
        "validate": {"kind": "command", "title": "Validate the change", "run": validate},
        "take-back-spec": _mechanical("Take the ticks back", "take-back"),
        "invalid": _for_a_person("The change is not valid", advice, validate_again="I have fixed it"),
        # With CI set, test runners do not wait for changes.
        **{name: {"kind": "command", "run": line, "env": {"CI": "true"}} for name, line in checks.items()},
    }
    chain = ["validate", *checks, "finish", "done"]
    edges = [*map(edge, chain, chain[1:]), edge("validate.fail", "take-back-spec")]
    edges += [edge("take-back-spec.fail", "invalid"), edge("invalid.validate-again", "validate")]
    if checks:
        branches = _FIX_ROUNDS | {"pass": {"label": "I have fixed it", **_AGAIN}}
        nodes["take-back"] = _mechanical("Take the ticks back", "take-back", branches=branches)
        nodes["fix"] = _step("Fix the whole", "fixer", "fix", REPORT_SCHEMA)
        nodes["audit-fix"] = {"kind": "audit", "protect": protected}
        edges += [edge(f"{name}.fail", "take-back") for name in (*checks, "audit-fix")]
        edges += [
            edge("take-back.fail", "fix", "findings"),
            edge("take-back", "validate"),  # it never passes, but a person may pick this
            edge("fix", "audit-fix"),
            edge("audit-fix", "validate"),
        ]
    return nodes | {"finish": _mechanical("Report", "finish"), "done": {"kind": "end"}}, edges


def _protected(change: Change, workspace: Workspace) -> list[str]:
    folders = {workspace.relative(path).partition("openspec/")[0] for path in change.context_files}
    inner = (f"{one}openspec" for one in folders if not Path(one).is_absolute() and one.endswith("/"))
    return sorted({"openspec", *inner})


def _inputs() -> dict[str, Any]:
    return {
        PLAN: {"description": "The plan, for apply-step."},
        CHANGE: {"description": "Its name, files, guidance and checks.", "schema": {"type": "object"}},
        "specflow_number": {"description": "The group's number in the plan.", "schema": {"type": "integer"}},
        GROUP: {"description": "Its tasks and role.", "schema": {"type": "object"}},
    }


def _setup(cast: Cast) -> dict[str, Any]:
    return {"setup": cast.setup} if cast.setup else {}


def _call(title: str, file: str, **given: object) -> dict[str, Any]:
    values = {"plan": f"<{PLAN}>", "change": f"<{CHANGE}>", **given}
    return {"kind": "call", "title": title, "workflow": f"./{file}.yaml", "with": values}


def _step(title: str, session: str, file: str, schema: dict[str, Any]) -> dict[str, Any]:
    step = {"kind": "step", "title": title, "session": session}
    return step | {"promptFile": f"{file}.md", "outputSchema": json.dumps(schema)}


def _mechanical(title: str, *arguments: str, **fields: Any) -> dict[str, Any]:
    run = ["specflow", "apply-step", *arguments]
    return {"kind": "command", "title": title, "run": run, "stdin": f"<{PLAN}>", **fields}


def _for_a_person(title: str, advice: str, **branches: str) -> dict[str, Any]:
    choices = {name.replace("_", "-"): {"label": label, **_AGAIN} for name, label in branches.items()}
    criteria = f"<specflow_input>\n{advice} If you stop the run, Continue takes it up again.\n"
    return {"kind": "gate", "title": title, "decidedBy": "human", "decisionCriteria": criteria, "branches": choices}
