"""What runs is what the person expects, and they can read what has run, in real VS Code."""

import re

from playwright.sync_api import expect

from specflow_ls.runs.store.folder import run_ids
from tests.real.vscode import needs_vscode, start_vscode
from tests.support.flows import rule, sh, verdict
from tests.support.waiting import until

pytestmark = needs_vscode

TOP = "version: 2"
FLOW = """
    version: 2
    sessions:
      main: {agentServerId: fake}
    nodes:
      start: {kind: start}
      build:
        kind: step
        session: main
        pauseAfterRun: true
        prompt: Build it
      verdict: {kind: gate, decisionCriteria: Judge., branches: {ok: {}, rework: {maxTraversals: 1}}}
      ship:
        kind: step
        session: main
        prompt: Ship it
    edges:
      - {from: start, to: build}
      - {from: build, to: verdict}
      - {from: verdict, branch: rework, to: build}
      - {from: verdict, branch: ok, to: ship}
"""
SETTINGS = {"editor.quickSuggestions": False, "files.autoSave": "afterDelay", "files.autoSaveDelay": 100}


def test_one_run_takes_the_edits_that_were_made_and_can_be_read_after_a_restart(project):
    project.use_git({"a.txt": "old\n"})
    agent = project.fake_agent(
        rule("^Build", sh("echo new > a.txt; echo b > b.txt"), "Built two files.", times=1),
        rule("^Build", "Nothing is left."),
        verdict("rework", times=1),
        rule("^Ship", {"error": {"code": -32603, "message": "The harbour is closed. " * 20}}),
    )
    with start_vscode(project, path := project.workflow(FLOW), settings=SETTINGS, confirms=True) as code:

        def answer(text, button, name):
            expect(code.dialog).to_contain_text(text)
            code.screenshot(f"surprise-{name}")
            code.dialog.get_by_role("button", name=button, exact=True).click()
            expect(code.dialog).to_have_count(0)

        def pauses(count):
            until(lambda: project.status()["nodes"]["build"]["activations"] == count and project.status()["waiting"])

        code.wait_for_lenses(TOP, "Run", "Rehearse", "Graph")
        code.editor.get_by_role("button", name="Run", exact=True).dblclick()
        answer("Agent fake, for main", "Run", "programs")
        until(lambda: run_ids(project.workspace))
        pauses(1)
        code.click_lens(TOP, "Run")
        expect(code.dialog).not_to_contain_text("Agent fake")
        answer("and is still paused", "Cancel", "second-run")

        code.go_to_end_of("prompt: Build it")
        code.type(" better")
        code.click_lens(TOP, "Play")
        answer(re.compile(r"\+\s+prompt: Build it better"), "Apply and go on", "file-edit")
        pauses(2)
        assert agent.prompts[-1] == "Build it better"

        code.click_lens(TOP, "Edit run")
        expect(code.editor).to_contain_text("revision 2.")
        draft = project.folder().path / "flow.run.specflow.yaml"
        code.go_to_end_of("prompt: Ship it")
        code.type(" tod")
        until(lambda: "Ship it tod" in draft.read_text(), "the automatic save")
        code.command("Specflow: Run Workflow")
        expect(code.messages.filter(has_text="so it starts no new run")).to_be_visible()
        assert project.status()["revision"] == 2
        code.screenshot("surprise-draft")
        code.focus_editor()
        code.type("ay")
        code.press("Control+s")
        until(lambda: project.status()["revision"] == 3)
        code.type(" by sea")
        until(lambda: "by sea" in draft.read_text(), "the automatic save")

        (first,) = code.programs("--stdio")
        code.command("Specflow: Restart Server")
        until(lambda: (now := code.programs("--stdio")) and first not in now, "another server")
        code.open(path)
        # Only the history goes from one activation to the next without the run's pause.
        code.wait_for_output("[paused]\n\n── verdict")
        code.screenshot("surprise-restarted")
        assert code.output_text().count("Nothing is left.") == 1
        code.click_lens(TOP, "Play")
        answer(re.compile(r"\+\s+prompt: Ship it today by sea"), "Apply and go on", "draft-edit")
        until(lambda: all("harbour" in "".join(code.lenses(line)) for line in (TOP, "ship:")), "the error")
        assert agent.prompts[-1] == "Ship it today by sea" and len(run_ids(project.workspace)) == 1

        code.screenshot("surprise-error")
        for line, title in ((TOP, "Continue"), ("ship:", "Resume")):
            assert title in code.lenses(line) and "harbour" in code.lenses(line)[-1]
            expect(code.editor.get_by_role("button", name=title, exact=True).last).to_be_in_viewport(ratio=1)
        assert "2 files changed in all" in code.lenses("build:")
        code.click_lens("build:", "✓ success · 2 activations")
        for text in ("Build it better", "Nothing is left.", "Built two files.", "+new"):
            expect(code.editor).to_contain_text(text)
        code.screenshot("surprise-activations")
