"""Compose as an ordinary workflow, with its tests. It does not depend on the goal, so one copy serves for all."""

import json
from collections.abc import Container
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from specflow_ls.recipes.writing import edge, prompt

GOAL, SPEC = "specflow_goal", "specflow_spec"
UNCHANGED = "unchanged"  # the node that sends a file which was saved during the review to be verified
APPROVAL = "approval"
VERDICTS = {"specCompliance": "spec compliance", "correctness": "correctness", "consistency": "consistency"}
_VERDICT = {
    "type": "object",
    "required": ["pass", "findings"],
    "properties": {"pass": {"type": "boolean"}, "findings": {"type": "array", "items": {"type": "string"}}},
}
_REVIEW = {"type": "object", "required": [*VERDICTS], "properties": dict.fromkeys(VERDICTS, _VERDICT)}
_AGAIN = {"maxTraversals": 10}  # a person may always grant one more
_RECENT_SUBJECTS = ["git", "log", "-12", "--reverse", "--no-merges", "--no-show-signature", "--format=%s"]
_SKILLS = {
    "grill": ["ask-decisions"],
    "spec": ["write-spec", "plan-tasks"],
    "implement": ["test-first", "verify-work", "list-skills"],
    "debug": ["debug-cause"],
    "review": ["review-change"],
    "report": ["report-work"],
}


@dataclass(frozen=True)
class Shape:
    agent: str
    reviewer: str
    verify: list[str]
    setup: str | list[str]
    has_spec: bool
    has_worktree: bool


def prompts_for(shape: Shape, skills: Container[str]) -> dict[str, str]:
    """The texts of the prompt files, by their names."""
    kind = "with-spec" if shape.has_spec else "without-spec"
    task = "the approved spec in <specflow_spec>" if shape.has_spec else "the goal"
    place = "at the end of the spec" if shape.has_spec else "into the commit message"

    def text(name: str) -> str:
        calls = [f"/{skill}\n" for skill in _SKILLS.get(name, ()) if skill in skills or skill == "list-skills"]
        own = f"{name}-{kind}" if name in ("implement", "message") else name
        return "\n".join([prompt(__package__, own, task=task, place=place), *calls])

    steps = (name for name, node in workflow_for(shape)["nodes"].items() if node["kind"] == "step")
    return {f"{name}.md": text(name) for name in steps}


def workflow_for(shape: Shape) -> dict[str, Any]:
    def commands(prefix: str, title: str) -> dict[str, Any]:
        # With CI set, test runners do not wait for changes.
        about = {"kind": "command", "title": title, "env": {"CI": "true"}, "timeout": "30m"}
        return {f"{prefix}-{number}": about | {"run": line} for number, line in enumerate(shape.verify, 1)}

    base, verify = commands("base", "On the base commit"), commands("verify", "Verify")
    first_check = next(iter(verify), "compare")
    worded = {"outputSchema": json.dumps(_message_schema(shape.has_spec))}
    nodes = {
        "start": {"kind": "start"},
        "begin": _mechanical("Check the workspace", "begin"),
        "grill": _step("Grill", "grill", "analyst", maxQuestions=8),
        **base,
        **(_baseline_nodes() if base else {}),
        "brief": _mechanical("Gather the decisions", "brief"),
        **(_spec_nodes() if shape.has_spec else {}),
        "implement": _step("Implement", "implement"),
        **verify,
        "compare": _mechanical("Any new failure?", "compare", branches={"fail": {"maxTraversals": 3}}),
        "debug": _step("Fix the failures", "debug"),
        "evidence": _mechanical("Goal, spec, diff and results", "evidence"),
        "review": _step("Review", "review", "reviewer", outputSchema=json.dumps(_REVIEW)),
        "judge": _mechanical("Do all verdicts pass?", "judge"),
        "another-round": _mechanical(
            "At most two rounds", "findings", branches={"pass": {"maxTraversals": 2, "whenSpent": "fail"}}
        ),
        "rework": _step("Rework", "rework"),
        "impasse": _mechanical("Impasse, until a person fixes it", "impasse", branches={"pass": dict(_AGAIN)}),
        UNCHANGED: _mechanical("Still what was reviewed?", "judge", branches={"fail": {"maxTraversals": 3}}),
        "subjects": {"kind": "command", "title": "Recent commits", "run": _RECENT_SUBJECTS},
        "message": _step("Write the commit message", "message", **worded),
        "check-message": _mechanical("Check the message", "check-message", branches={"fail": {"maxTraversals": 2}}),
        "reword": _step("Repair the message", "reword", **worded),
        "report": _step("Report", "report"),  # the last step, so that it is the run's result
        "finalize": _mechanical("Commit", "finalize"),
        "delivered": {"kind": "end"},
        **({"undelivered": {"kind": "end", "outcome": "failure"}} if base or shape.has_spec else {}),
    }
    edges = [*_chain("start", "begin", "grill"), *_whatever_comes(["grill", *base, "baseline" if base else "brief"])]
    if base:
        edges += [edge("baseline", "brief"), edge("baseline.fail", "blind")]
        edges += [edge("blind.go-on", "brief"), edge("blind.abandon", "undelivered")]
    edges += _spec_edges() if shape.has_spec else [edge("brief", "implement")]
    edges += [
        edge(["implement", "debug", "rework", "impasse"], first_check),
        *_whatever_comes(["implement", *verify, "compare"])[1:],
        edge("compare.fail", "debug"),
        *_chain("compare", "evidence", "review", "judge", UNCHANGED),
        *_chain("judge.fail", "another-round", "rework"),
        edge("another-round.fail", "impasse"),
        edge(f"{UNCHANGED}.fail", first_check),
        *_chain(UNCHANGED, "subjects", "message"),
        edge(["message", "reword"], "check-message"),
        edge("check-message.fail", "reword"),
        *_chain("check-message", "report", "finalize", "delivered"),
    ]
    variables = {GOAL: {"title": "Goal", "description": "What is to be built."}}
    if shape.has_spec:
        variables[SPEC] = {"title": "Spec", "description": "A new Markdown file, such as docs/compose/spec/login.md."}
    isolation = (
        {"workspace": "worktree", **({"setup": shape.setup} if shape.setup else {})} if shape.has_worktree else {}
    )
    return {
        "version": 2,
        "name": "Compose",
        **isolation,
        "variables": variables,
        "sessions": {
            "analyst": {"agentServerId": shape.agent, "workspace": "read-only"},
            "builder": {"agentServerId": shape.agent, "skills": {"ask-decisions": "deny", "review-change": "deny"}},
            "reviewer": {"agentServerId": shape.reviewer, "workspace": "scratch", "fresh": True},
        },
        "nodes": nodes,
        "edges": edges,
    }


def _step(title: str, name: str, session: str = "builder", **fields: Any) -> dict[str, Any]:
    return {"kind": "step", "title": title, "session": session, "promptFile": f"{name}.md", **fields}


def _message_schema(has_spec: bool) -> dict[str, Any]:
    keys = ["subject", "body", *["specSubject"] * has_spec]
    return {"type": "object", "required": keys, "properties": {key: {"type": "string"} for key in keys}}


def _chain(*names: str) -> list[dict[str, Any]]:
    return [edge(name, following) for name, following in pairwise(names)]


def _mechanical(title: str, step: str, **fields: Any) -> dict[str, Any]:
    return {"kind": "command", "title": title, "run": ["specflow", "compose-step", step], **fields}


def _whatever_comes(chain: list[str]) -> list[dict[str, Any]]:
    """A failing command does not end the chain, since only the comparison can tell what it means."""
    edges = [edge(chain[0], chain[1])]
    for name, following in pairwise(chain[1:]):
        edges += [edge(name, following), edge(f"{name}.fail", following)]
    return edges


def _baseline_nodes() -> dict[str, Any]:
    advice = (
        'Unless the work fixes this failure, the tests behind it never run, and the report says "not verified". '
        "--verify adds a command that reaches them. A worktree lacks ignored files and submodules: see --setup."
    )
    return {
        "baseline": _mechanical("Do the commands work?", "baseline"),
        "blind": {
            "kind": "gate",
            "title": "Go on without evidence?",
            "decidedBy": "human",
            "decisionCriteria": f"<specflow_input>\n{advice}\n",
            "branches": {"go-on": {"label": "build it anyway"}, "abandon": {"label": "end the run"}},
        },
    }


def _spec_nodes() -> dict[str, Any]:
    return {
        "spec": _step("Write the spec", "spec"),
        "check-spec": _mechanical("Check the spec", "check-spec", branches={"fail": {"maxTraversals": 3}}),
        "mend-spec": _step("Mend the spec", "mend-spec"),
        APPROVAL: {
            "kind": "gate",
            "title": "Approve the spec",
            "decidedBy": "human",
            "decisionCriteria": "<specflow_input>\nYou may edit the spec before you approve it.\n",
            "show": [f"<{SPEC}>"],
            "branches": {
                "approve": {"label": "build this"},
                "revise": {"label": "say what to change", **_AGAIN},
                "abandon": {"label": "end the run"},
            },
        },
        "revise": _step("Revise the spec", "revise"),
        "open": _mechanical("Mark it in progress", "open", branches={"fail": dict(_AGAIN)}),
    }


def _spec_edges() -> list[dict[str, Any]]:
    return [
        edge("brief", "spec"),
        edge(["spec", "mend-spec", "revise"], "check-spec"),
        edge("check-spec.fail", "mend-spec"),
        edge("check-spec", APPROVAL),
        edge(f"{APPROVAL}.revise", "revise", "wishes") | {"carry": "answer"},
        edge(f"{APPROVAL}.abandon", "undelivered"),
        *_chain(f"{APPROVAL}.approve", "open", "implement"),
        edge("open.fail", "check-spec"),
    ]
