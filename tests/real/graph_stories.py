"""What a person does on the graph page, the same in a browser and in VS Code."""

import re

from playwright.sync_api import expect

from tests.support.flows import rule, verdict

FLOW = """
    version: 2
    name: Build a shed
    variables:
      specflow_task: {title: Task, defaultValue: a shed}
    sessions:
      builder: {agentServerId: fake}
      reviewer: {agentServerId: fake}
    nodes:
      start:
        kind: start
      build: # the work itself
        kind: step
        alias: "01"
        title: Build it
        session: builder
        prompt: Build <specflow_task>. <specflow_findings>
      review:
        kind: step
        session: reviewer
        prompt: Review <specflow_work>
      verdict:
        kind: gate
        decisionCriteria: Judge.
        branches:
          pass:
          rework: {maxTraversals: 3}
      approve:
        kind: gate
        decidedBy: human
        decisionCriteria: Shall it ship?
        branches:
          ship:
          drop:
      done:
        kind: end
      dropped:
        kind: end
        outcome: failure
    edges:
      - {from: start, to: build}
      - {from: build, to: review, transmit: true, outputTag: work}
      - {from: review, to: verdict}
      - {from: verdict, branch: rework, to: build, transmit: true, outputTag: findings}
      - {from: verdict, branch: pass, to: approve}
      - {from: approve, branch: ship, to: done}
      - {from: approve, branch: drop, to: dropped}
"""
WITH_EVIDENCE = """
    version: 2
    sessions:
      builder: {agentServerId: fake, workspace: worktree}
    nodes:
      start: {kind: start}
      work: {kind: step, session: builder, prompt: "Work. <specflow_said>"}
      audit: {kind: audit, tasks: [1]}
      test: {kind: command, session: builder, run: grep img a.py, branches: {fail: {maxTraversals: 2}}}
      merge: {kind: merge, session: builder}
      done: {kind: end}
    edges:
      - {from: start, to: work}
      - {from: work, to: audit}
      - {from: audit, to: test}
      - {from: test, branch: fail, to: work, transmit: true, outputTag: said}
      - {from: test, to: merge}
      - {from: merge, to: done}
"""
MARKUP = "<img src=x onerror=alert(1)>"


def shed_agent(project):
    tool = {"sessionUpdate": "tool_call", "toolCallId": "t", "title": "Edit roof.py", "status": "in_progress"}
    done = {"sessionUpdate": "tool_call_update", "toolCallId": "t", "status": "completed", "rawInput": {"path": "roof"}}
    plan = {"sessionUpdate": "plan", "entries": [{"content": "Mend the roof", "status": "in_progress"}]}
    cost = {"sessionUpdate": "usage_update", "cost": {"amount": 0.25, "currency": "USD"}}
    again = [{"update": plan}, {"update": tool}, f"Mending {MARKUP}\x1b[31m", {"wait": "roof"}, {"update": done}]
    return project.fake_agent(
        verdict("rework", times=1),
        verdict("pass"),
        rule("^Build.*leaks", *again, " is done.", {"update": cost}),
        rule("^Build", "Built."),
        rule("^Review.*Built", "The roof leaks."),
        rule("^Review", "It is dry."),
    )


def run_with_a_rework_and_a_gate(page, agent, shoot):
    page.click("Run", page.header)
    page.submit("Start", Task="a hut")
    agent.wait_until_at("roof")
    page.expect_statuses(build="running", verdict="success", approve=None)
    expect(page.edge("verdict>rework>build")).to_have_attribute("data-taken", "1")
    expect(page.edge("verdict>rework>build").locator(".bound")).to_have_text("1 of 3")
    expect(page.edge("verdict>pass>approve")).not_to_have_attribute("data-taken", re.compile(""))
    page.node("build").evaluate("node => node.isTheSame = true")

    page.node("build").click()
    first, second = (page.side.locator(".activation").nth(place) for place in (0, 1))
    expect(second.locator(".prompt pre")).to_have_text("Build a hut. <findings>The roof leaks.</findings>")
    expect(second.locator(".reply")).to_have_text(rf"Mending {MARKUP}\x1b[31m")
    expect(second.locator(".plan")).to_have_text("● Mend the roof")
    expect(second.locator(".tool summary")).to_have_text("Tool ● Edit roof.py")
    expect(page.header.get_by_role("button")).to_have_text(["Pause", "Interrupt", "Stop", "Rehearse", "Run"])
    shoot("running")
    agent.release("roof")
    expect(second.locator(".tool summary")).to_have_text("Tool ✓ Edit roof.py")
    expect(second.locator("summary").first).to_contain_text("$0.25")
    first.locator("summary").first.click()
    expect(first.locator(".reply")).to_have_text("Built.")

    expect(page.questions).to_contain_text("Shall it ship?")
    page.node("verdict").click()
    expect(page.side.locator(".reason").last).to_have_text("Reason: because pass")
    shoot("question")
    page.click("ship", page.questions)
    page.expect_statuses(approve="success", done="success", dropped="skipped")
    expect(page.header).to_contain_text("success")
    assert page.node("build").evaluate("node => node.isTheSame"), "the run drew the picture anew"


def replay(page, shoot):
    page.node("build").click()
    page.slider.press("Home")
    page.expect_statuses(start="success", build=None, done=None)
    expect(page.edge("verdict>rework>build").locator(".bound")).to_have_text("up to 3")
    page.slider.press("ArrowRight")
    expect(page.replay).to_contain_text("build: running")
    expect(page.side.locator(".reply")).to_have_text(["Built."])
    for _ in range(5):
        page.slider.press("ArrowRight")
    expect(page.replay).to_contain_text("verdict takes rework")
    expect(page.edge("verdict>rework>build").locator(".bound")).to_have_text("1 of 3")
    shoot("replay")
    page.slider.press("End")
    page.expect_statuses(done="success")
    expect(page.side.locator(".activation")).to_have_count(2)
