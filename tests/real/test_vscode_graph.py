"""The graph panel, the Specflow view and the extension's set-up, in real VS Code."""

import json
import re
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.real import graph_stories as stories
from tests.real.conftest import TOOLS
from tests.real.openspec import TASKS_FILE, needs_openspec, with_change
from tests.real.vscode import needs_vscode, start_vscode
from tests.support.flows import report, rule, sh
from tests.support.waiting import until

pytestmark = needs_vscode

TOP = "version: 2"
DARK = {"workbench.colorTheme": "Default Dark Modern"}


def test_the_panel_follows_the_text_edits_it_and_shows_a_run(project):
    agent = stories.shed_agent(project)
    path = project.workflow(stories.FLOW)
    with start_vscode(project, path, size=(1600, 1100), settings=DARK) as code:
        page = code.graph
        code.click_lens(TOP, "Graph")
        expect(page.nodes).to_have_count(7)

        code.go_to_end_of("title: Build it")
        expect(page.node("build")).to_contain_class("at-cursor")
        code.type(" well")
        expect(page.node("build")).to_contain_text("Build it well")
        code.type(": x")
        expect(page.broken).to_contain_text("Line 14")
        code.screenshot("graph-broken")
        code.press(*["Backspace"] * 3)
        expect(page.broken).to_be_hidden()

        page.node("review").click()
        expect(code.editor.locator(".active-line-number")).to_have_text("17")
        page.click("Add node")
        page.submit("Add", Title="Sweep up", Prompt="Sweep.")
        expect(page.node("sweep-up")).to_be_visible()
        expect(code.editor).to_contain_text("{from: sweep-up, to: verdict}")
        code.screenshot("graph-edit")
        code.go_to_end_of("title: Build it well")
        code.press("Control+z")
        expect(page.nodes).to_have_count(7)
        expect(code.editor).not_to_contain_text("sweep-up")
        expect(code.editor).to_contain_text("Build it well")

        def shoot(name):
            code.screenshot(f"graph-{name}")

        stories.run_with_a_rework_and_a_gate(page, agent, shoot)
        expect(code.messages.filter(has_text="Run of Build a shed: success")).to_be_visible()
        expect(code.gutter_marks).to_have_count(7)
        code.command("Notifications: Clear All Notifications")
        stories.replay(page, shoot)
        page.click("Resume", page.side)
        expect(code.terminal).to_contain_text("you>")

        code.command("Specflow: Restart Server")
        code.go_to_end_of("title: Build it well")
        code.type("!")
        expect(page.node("build")).to_contain_text("Build it well!")
        code.command("File: Save")
        until(lambda: "Build it well!" in path.read_text(), "the file to be saved")
        code.page.goto(code.page.url.partition("&payload")[0])  # with a file to open, no editor is restored
        page.expect_statuses(done="success")


def test_the_view_has_the_workflows_runs_and_sessions_of_each_folder(project):
    agent = stories.shed_agent(project)
    path = project.workflow(stories.FLOW)
    (other := project.base / "other").mkdir()
    window = project.base / "both.code-workspace"
    window.write_text(json.dumps({"folders": [{"path": str(project.root)}, {"path": str(other)}]}))
    with start_vscode(project, path, folder=window) as code:

        def act(row, action, effect):
            def click():
                (found := code.rows.filter(has_text=row)).hover(timeout=4000)
                found.get_by_role("button", name=action).click(timeout=4000)

            code.insist(lambda: effect.is_visible() or click(), effect)

        def expand(row, child):
            twistie, shown = (
                code.rows.filter(has_text=row).locator(".monaco-tl-twistie"),
                code.rows.filter(has_text=child),
            )
            code.insist(lambda: shown.is_visible() or twistie.click(), shown)

        code.command("Specflow: New Workflow…")
        for choice in ("other", "one-step"):
            code.choose(choice)
        expect(code.input).to_have_value("one-step")
        code.answer("New Workflow", "fresh")
        expect(code.graph.node("work")).to_be_visible()
        assert (other / ".aflow/.specflow/agentflow/agentflows/fresh.yaml").exists()
        code.command("View: Close Editors in Other Groups")

        code.page.get_by_role("tab", name="Specflow").click()
        expect(code.rows).to_have_text(["my 项目", "flow", "other", "fresh"])
        act("flow", "Run Workflow", code.input)
        code.answer("Task")
        agent.wait_until_at("roof")
        expand("flow", re.compile("^Run "))
        act(re.compile(r"^Run \w{6}running"), "Stop Run", code.messages.filter(has_text="Run of Build a shed: stopped"))
        stopped = re.compile(r"^Run \w{6}stopped")
        code.insist(code.rows.filter(has_text=stopped).click, code.page.get_by_role("tab", name="Graph of flow.yaml"))
        code.graph.expect_statuses(build="cancelled")
        expand(stopped, "reviewer")
        act("reviewer", "Resume Session", code.terminal)
        expect(code.terminal).to_contain_text("The roof leaks.")
        code.screenshot("view")

        code.open(project.workspace.agent_files[0])
        expect(code.page.locator(".editor-instance[data-mode-id=jsonc]")).to_be_visible()

        def complete():
            code.focus_editor()
            code.press("Control+a", "Delete")
            code.type("{")
            code.press("Control+Space")

        code.insist(complete, code.suggestions.filter(has_text="agent_servers"))  # until the JSON server is up
        code.press("Escape")

        code.command("Welcome: Open Walkthrough...")
        code.choose("Get started with Specflow")
        expect(code.page.locator(".gettingStartedDetailsContent")).to_contain_text("Rehearse it")
        code.screenshot("walkthrough")


@pytest.mark.needs("wheels")
def test_restricted_mode_installs_the_carried_server_draws_and_runs_nothing(project):
    project.fake_agent()
    path = project.workflow(stories.FLOW.replace("session: reviewer", "session: reviwer"))
    (project.root / "bin").mkdir()
    for name in ("specflow-ls", "python3"):
        (planted := project.root / "bin" / name).write_text(f"#!/bin/sh\n: > '{project.base}/was-run'\n")
        planted.chmod(0o755)
    (project.base / "bin" / "python3").symlink_to(Path(sys.executable).resolve())
    project.env |= {"PATH": f"{project.root}/bin:{project.env['PATH']}"}
    project.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(TOOLS / "wheels"), "PIP_COMPILE": "0"}
    contrast = {"workbench.colorTheme": "Default High Contrast"}
    with start_vscode(project, path, server_on_path=False, trusted=False, settings=contrast) as code:
        code.messages.get_by_role("button", name="Install", exact=True).click()
        expect(code.errors).to_have_count(1, timeout=300_000)
        code.wait_for_lenses(TOP, "Graph")
        code.click_lens(TOP, "Graph")
        expect(code.graph.node("review").locator(".finding.error")).to_be_visible()
        expect(code.graph.notices).to_contain_text("Nothing runs")
        expect(code.graph.header.get_by_role("button")).to_have_text(["1 error"])
        code.screenshot("restricted")
        assert not (project.base / "was-run").exists()

        (project.root / "bin" / "specflow-ls").unlink()
        code.command("Workspaces: Manage Workspace Trust")
        code.page.get_by_role("button", name="Trust", exact=False).filter(has_text=re.compile("^Trust")).first.click()
        until(lambda: code.graph.header.get_by_role("button", name="Rehearse").count(), "the Rehearse button")


@needs_openspec
def test_a_steps_changes_open_as_a_diff_and_a_change_is_applied_from_its_lens(project):
    with_change(project)
    project.write({"a.py": "a = 1\n"})
    project.fake_agent(rule("^Work", sh("echo img >> a.py"), report(["a.py"])))
    path = project.workflow(stories.WITH_EVIDENCE)
    project.specflow("run", "flow")
    with start_vscode(project, path, settings={"git.enabled": False}) as code:
        code.click_lens("work:", "1 file changed")
        expect(code.page.locator(".multiDiffEditor .editor.modified .view-lines")).to_contain_text("img")
        expect(code.page.locator(".multiDiffEditor .line-insert").first).to_be_attached()
        code.screenshot("diff")
        code.open(project.root / TASKS_FILE)
        code.click_lens("## 1. Api", "Apply with Specflow")
        expect(code.terminal).to_contain_text("No build or test command was found")
        code.type_in_terminal("true\n")
        expect(code.terminal).to_contain_text("Start?")
        code.screenshot("apply")
