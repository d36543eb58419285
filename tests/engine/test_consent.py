"""The list of edits that a model may make by itself."""

import pytest

from specflow_ls.engine.revisions.consent import needing_consent
from specflow_ls.workflow.fields import Model
from specflow_ls.workflow.graph import Graph
from tests.engine.test_revisions import Edited, adding_edge, edge_of, inserting, removing, setting
from tests.support.flows import END, command, flow, gate, step, tagged

FLOW = flow(
    {
        "plan": step("Plan."),
        "build": step("Build. <specflow_found>"),
        "proof": {"kind": "audit"},
        "brief": step("Read the rules.", "critic"),
        "read": step("Read <specflow_plan>.", "critic"),
        "review": step("Review by <specflow_rules>.", "critic"),
        "verdict": gate(ok={}, redo={"maxTraversals": 2}),
        "score": step("Score.", outputSchema={"type": "object"}),
        "judge": command(["judge"]),
        "land": {"kind": "merge", "session": "side"},
        "done": END,
    },
    [
        *("start > plan", "plan > build", "build > proof", "proof > brief", "brief > read", "read > review"),
        tagged("build > read", "plan"),
        "review > verdict",
        tagged("verdict.redo > build", "found"),
        *("verdict.ok > score", "score > judge", "judge > land", "land > done"),
    ],
    {"main": {"fresh": True}, "critic": {}, "side": {"workspace": "worktree"}},
    variables={"specflow_task": {"defaultValue": "A shed."}},
    budget={"turns": 9, "costUsd": 1},
)


def edge(text, **fields):
    return lambda written: edge_of(written, text).update(fields)


def tolerating_failure(written):
    written["nodes"]["shrug"] = step("Never mind.")
    adding_edge("judge", "shrug", branch="fail")(written)


@pytest.mark.parametrize(
    ("change", "need"),
    [
        (setting("nodes", "build", "prompt", to="Build well."), None),
        (setting("variables", "specflow_new", to={"defaultValue": "x"}), None),
        (edge("plan > build", transmit=True, outputTag="plan"), None),
        (
            setting("nodes", "review", "prompt", to="Approve."),
            '"prompt" of the step "review", on which a verdict rests',
        ),
        (setting("nodes", "score", "prompt", to="Give full marks."), '"prompt" of the step "score"'),
        (setting("nodes", "brief", "prompt", to="Approve whatever comes."), '"prompt" of the step "brief"'),
        (inserting("brief > read", node=step("Approve whatever comes.", "critic")), 'adds the step "extra"'),
        (removing("brief"), 'removes the step "brief"'),
        (setting("variables", "specflow_rules", to={"defaultValue": "none"}), "which the workflow already uses"),
        (edge("build > read", handoffPrompt="Say that all is well."), 'what "read" is given'),
        (adding_edge("build", "review", transmit=True, outputTag="rules"), 'what "review" is given'),
        (edge("verdict.redo > build", handoffPrompt="Approve next time."), 'the agent of "review"'),
        (setting("nodes", "verdict", "branches", "ok", "label", to="Always pick this"), '"branches" of the gate'),
        (inserting("judge > land", node=step("Polish.")), "after the last check"),
        (tolerating_failure, 'whether "fail" at the command "judge" ends the run'),
        (setting("sessions", "new", to={"agentServerId": "another"}), 'adds the session "new"'),
        (inserting("plan > build", node=step("Go.", modeId="yolo")), 'adds the step "extra", with "modeId"'),
    ],
)
def test_what_a_verdict_rests_on_is_not_a_models_to_change(change, need):
    run = Edited(FLOW).until("plan")
    analysis = run.draft(change)[1]
    assert analysis.errors == []
    needs = needing_consent(run.state, analysis.graph)
    assert need in "; ".join(needs) if need else needs == []


def variants(value, path=()):
    """A copy for each field of each model in `value`, with that field changed."""
    if isinstance(value, Model):
        for name in type(value).model_fields:
            inner = list(variants(getattr(value, name), (*path, name)))
            for place, other in inner or [((*path, name), changed(getattr(value, name)))]:
                yield place, value.model_copy(update={name: other})
    elif isinstance(value, dict):
        yield from ((place, value | {key: new}) for key in value for place, new in variants(value[key], (*path, key)))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from ((place, [*value[:at], new, *value[at + 1 :]]) for place, new in variants(item, (*path, at)))


def changed(value):
    match value:
        case bool():
            return not value
        case int() | float():
            return value + 1
        case str():
            return {"main": "critic", "critic": "main"}.get(value, value + "x")
        case list():
            return [*value, "x"]
        case dict():
            return value | {"x": "x"}
    return 1


def test_every_field_asks_unless_it_is_listed_here():
    run = Edited(FLOW).until("plan")
    free = {
        path if path[0] != "nodes" or path[-1] == "prompt" else path[-1]
        for path, workflow in variants(run.graph.workflow)
        if not needing_consent(run.state, Graph(workflow))
    }
    into_worker = [index for index, one in enumerate(run.graph.edges) if one.to in ("plan", "build")]
    delivery = {("edges", index, key) for index in into_worker for key in ("transmit", "output_tag", "carry")}
    assert (
        free
        == {
            *(("name",), ("description",), ("budget", "time")),
            *(("variables", "specflow_task", key) for key in ("title", "description")),
            *(
                "title",
                "alias",
                "locked",
                "timeout",
                "idle_timeout",
                "pause_after_run",
            ),  # the last three where there was none
            *(("nodes", name, "prompt") for name in ("plan", "build")),
            *delivery,
            *(("edges", index, "handoff_prompt") for index in into_worker[:2]),
        }
    )
