"""A looping, branching run whose replies follow from the prompts alone, so that any restart must agree."""

import json

from tests.support.flows import END, flow, gate, rule, step, tagged

LOOPING = flow(
    {
        "build": step("Build. <specflow_notes>"),
        "lint": step("Lint. <specflow_work>", "other"),
        "test": step("Test."),
        "review": step("Review. <specflow_lint>", "judge"),
        "verdict": gate(ok={}, rework={"maxTraversals": 1, "whenSpent": "ok"}, stop={}),
        "ship": step("Ship. <specflow_notes>", "other"),
        "abandon": step("Abandon."),
        "done": END,
    },
    [
        "start > build",
        tagged("build > lint", "work", handoffPrompt="Hand over. <specflow_input>"),
        "build > test",
        tagged("lint > review", "lint"),
        "test > review",
        "review > verdict",
        tagged("verdict.rework > build", "notes"),
        tagged("verdict.ok > ship", "notes"),
        "verdict.stop > abandon",
        "ship > done",
        "abandon > done",
    ],
    ["main", "other", "judge"],
)


def looping_agent(project, *first):
    """`first` is done before each reply. The gate always wants rework, so only the loop count ends the loop."""
    rework = rule("branchId", *first, json.dumps({"branchId": "rework"}))
    rounds = [
        rule(f"{word}.*{sign}", *first, f"{word} {mark}")
        for word in ("Build", "Hand", "Lint", "Test", "Review", "Ship")
        for sign, mark in (("#", "##"), ("", "#"))
    ]
    return project.fake_agent(rework, *rounds, capabilities={"sessionCapabilities": {"resume": {}}})


def result(status):
    nodes = {name: (node["status"], node["activations"], node["output"]) for name, node in status["nodes"].items()}
    return {"status": status["status"], "nodes": nodes}
