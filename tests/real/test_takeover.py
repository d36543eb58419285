"""Claude Code takes a session over from Codex. Both are held to `deny`, and may write to `run.dir` from a worktree."""

from itertools import pairwise
from pathlib import Path

import pytest

from tests.real.model_replies import InRunDir
from tests.real.model_server import Refusal, Shell, Write, model_server
from tests.real.real_agents import CLAUDE, CODEX
from tests.support.flows import END, flow, step


@pytest.mark.needs(CLAUDE.program, CODEX.program)
def test_a_usage_limit_hands_the_session_to_the_next_agent(project):
    project.use_git({"README.md": "Greetings.\n"})
    project.provide("bash")
    steps = {
        "plan": step("Plan it in <specflow_run.dir>.", modeId="read-only"),  # a mode of Codex alone
        "review": step("Review it."),
        "asking": step("Mend it.", modeId="default"),
        "unasked": step("Try it.", modeId="auto"),
    }
    edges = [f"{origin} > {target}" for origin, target in pairwise(["start", *steps, "done"])]
    session = {"agentServerId": "codex", "fallback": "claude", "workspace": "worktree", "deny": ["edit", "execute"]}
    project.workflow(flow(steps | {"done": END}, edges, {"main": session}))
    plan, review, mended = (Write(InRunDir(project, name), "Noted.\n") for name in ("plan", "review", "mended"))
    with model_server() as first, model_server() as second:
        first.on("Plan it", plan, "The plan is made.")
        first.on("Review it.", Refusal(429, "You have hit your usage limit.", "usage_limit_reached"))  # not retried
        second.on("Review it.", review, "It is reviewed.")
        second.on("Mend it.", mended, Write(Path("refused.txt"), "Refused.\n"), "I was not allowed to.")
        second.on("Try it.", Shell("echo tried"), "It is tried.")
        project.agents(codex=CODEX.entry(project, first), claude=CLAUDE.entry(project, second))
        output = project.specflow("run", "flow", expect=1).output

    told = "\n".join(second.requests[0].texts("user"))
    assert "</prompt>\n<reply>\nThe plan is made.\n</reply>" in told and told.count("<prompt>") == 1
    assert "part of it may already be done" in told and "usage limit" not in told
    assert 'Agent "claude" took session "main" over from "codex"' in output and 'has no mode "read-only"' in output
    assert sorted(path.name for path in project.folder().artifacts.iterdir()) == ["mended", "plan", "review"]
    nodes = project.status()["nodes"]
    assert nodes["asking"]["output"] == "I was not allowed to." and not [*project.base.rglob("refused.txt")]
    assert 'ran "echo tried" without asking, and its session has "execute" in "deny"' in nodes["unasked"]["error"]
