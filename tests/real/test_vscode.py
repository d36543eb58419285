"""The extension in real VS Code."""

import re

from playwright.sync_api import expect

from tests.real.vscode import needs_vscode, start_vscode
from tests.support.flows import rule
from tests.support.project import SPECFLOW_LS
from tests.support.styles import load
from tests.support.waiting import until

pytestmark = needs_vscode

TOP = "version: 2"
FLOW = """
    version: 2
    variables:
      specflow_task: {title: Task, description: "What to do. [Link](command:x) $(bug)", defaultValue: Tidy up.}
      specflow_rules: {title: Rules, defaultValue: "Be brief.\\nBe kind.\\n"}
    sessions:
      builder: {agentServerId: fake}
      reviewer: {agentServerId: fake}
    nodes:
      start: {kind: start}
      build:
        kind: step
        session: builder
        prompt: Build <specflow_task> <specflow_rules> Go.
      review:
        kind: step
        session: reviewer
        prompt: Review
      done: {kind: end}
    edges:
      - {from: start, to: build}
      - {from: build, to: review, transmit: true, outputTag: work}
      - {from: review, to: done}
"""
NODES = ("start: {kind: start}", "build:", "review:", "done: {kind: end}")


def expect_nodes(code, *rows):
    for line, titles in zip(NODES, rows, strict=True):
        code.wait_for_lenses(line, *titles.split(" | "))


def test_a_workflow_is_mended_completed_run_and_resumed(project):
    agent = project.fake_agent(
        rule("^Build", "Building", {"wait": "build"}, " is done."),
        rule("^Review", "Reviewing", {"wait": "review"}, " found nothing."),
        rule("^Why", "Because it was asked for."),
    )
    with start_vscode(project, project.workflow(FLOW)) as code:
        code.wait_for_lenses(TOP, "Run", "Rehearse", "Graph")

        code.go_to_end_of("session: reviewer")
        code.type("z")
        expect(code.errors).to_have_count(1)
        code.command("Show or Focus Hover")
        expect(code.hover).to_contain_text('uses session "reviewerz", which is not defined. Did you mean "reviewer"?')
        code.screenshot("1-squiggle")
        code.press("Escape")
        code.show_fixes("Change to reviewer")
        code.screenshot("1-quick-fix")
        code.press("Enter")
        expect(code.errors).to_have_count(0)

        code.go_to_end_of("prompt: Review")
        code.type(" <specflow_w")
        expect(code.suggestions.first).to_contain_text("<specflow_work>")
        code.screenshot("2-completion")
        code.press("Enter")
        expect(code.editor).to_contain_text("prompt: Review <specflow_work>")

        code.click_lens(TOP, "Run")
        expect(code.input).to_have_value("Tidy up.")
        expect(code.question).to_contain_text(re.compile(r"What to do\. \[Link\]\W\(command:x\) \$\W\(bug\)"))
        code.screenshot("3-variable")
        code.answer("Task (1/2)", " ")
        expect(code.question).to_contain_text("The run needs a value.")
        code.answer("Task (1/2)", "a shed.")
        code.answer("Rules (2/2)")

        expect_nodes(code, "✓ success", "● running", "○ pending", "○ pending")
        run = f"Run {project.status()['id'][:6]} of flow"
        expect(code.status).to_have_text(f"{run}: running (build)")
        code.wait_for_output(f"── build · {run}\nBuilding")
        expect(code.editor).to_contain_class("focused")
        code.screenshot("4-first-step")

        agent.release("build")
        expect_nodes(code, "✓ success", "✓ success | Resume", "● running", "○ pending")
        expect(code.status).to_have_text(f"{run}: running (review)")
        code.wait_for_output(f"Building is done.\n\n── review · {run}\nReviewing")
        code.screenshot("5-second-step")

        agent.release("review")
        expect_nodes(code, "✓ success", *["✓ success | Resume | Run again from here"] * 2, "✓ success")
        expect(code.status).to_have_text(f"{run}: success")
        code.wait_for_output(f"Reviewing found nothing.\n\n══ {run}: success")
        code.screenshot("6-success")
        assert agent.prompts == ["Build a shed. Be brief.\nBe kind.\n Go.", "Review <work>Building is done.</work>"]

        code.click_lens("build:", "Resume")
        code.chat("Why a shed?")
        expect(code.terminal).to_contain_text("Because it was asked for.")
        code.screenshot("7-resume")
        build, _, chat = agent.calls("session/prompt")
        assert chat["sessionId"] == build["sessionId"]

        code.status.click()
        expect(code.output).to_be_visible()
        (chatting,) = code.programs("resume")
        code.click_lens("build:", "Resume")
        code.chat("And a roof?")
        expect(code.terminal).to_contain_text("did: And a roof?")
        assert code.programs("resume") == {chatting}

        code.command("Specflow: Run Workflow")
        expect(code.input).to_have_value("a shed.")


def test_a_sample_rehearses_without_its_agent_and_a_run_says_what_is_missing(project):
    project.copy_samples()
    with start_vscode(project, project.workspace.find_workflow("review-loop")) as code:
        code.click_lens(TOP, "Run")
        expect(code.messages).to_have_count(1)
        expect(code.messages).to_contain_text('The program "opencode" of agent "opencode" was not found on PATH.')
        expect(code.messages).not_to_contain_text("Request")
        code.screenshot("8-missing-agent")

        code.click_lens(TOP, "Rehearse")
        code.answer("Task")
        expect(code.status).to_have_text(re.compile(r"Rehearsal \w{6} of review-loop: success"))
        code.wait_for_lenses("implement:", "✓ success · 2 activations · rehearsal", "Resume", "Run again from here")
        code.wait_for_output(f"→ pass\n\n══ Rehearsal {project.status()['id'][:6]} of review-loop: success")
        code.screenshot("9-rehearsal")


def test_the_server_is_found_by_the_setting_and_runs_outlive_a_restart_and_a_reload(project):
    project.fake_agent(rule("^Build", {"wait": "build"}))
    with start_vscode(project, project.workflow(FLOW), server_on_path=False) as code:
        expect(code.messages).to_contain_text(["specflow-ls is not on PATH. The extension can install"])
        expect(code.messages.get_by_role("button", name="Open Setting")).to_be_visible()
        code.screenshot("10-missing-server")

        project.start()
        code.configure({"specflow.server.path": SPECFLOW_LS})
        expect(code.status).to_contain_text("of flow: running (build)")

        (first,) = code.programs("--stdio")
        code.command("Specflow: Restart Server")
        until(lambda: (now := code.programs("--stdio")) and first not in now, "another server")
        code.command("Specflow: Run Workflow")
        code.answer("Task (1/2)")
        code.answer("Rules (2/2)")
        code.dialog.get_by_role("button", name="Run another").click()
        expect(code.status).to_have_text("Specflow: 2 runs")
        code.reload()
        expect(code.status).to_have_text("Specflow: 2 runs")
        code.wait_for_lenses("start: {kind: start}", "✓ success")
        code.screenshot("11-two-runs")


def test_a_checkout_lends_its_server_to_its_samples_once_a_workflow_is_opened(project):
    checkout = project.base / "in ${pathSeparator} here"
    for name in ("samples/other.yaml", "specflow_ls/__init__.py", ".venv/bin/activate"):
        (checkout / name).parent.mkdir(parents=True)
        (checkout / name).touch()
    (checkout / ".venv/bin/specflow-ls").symlink_to(SPECFLOW_LS)
    samples = checkout / "samples"
    with start_vscode(project, samples / "other.yaml", folder=samples, server_on_path=False) as code:
        code.command("Specflow: Rehearse Workflow")
        expect(code.messages).to_contain_text("Open a workflow first")
        assert code.programs("--stdio") == set()

        code.open(project.workflow(FLOW).rename(samples / "loose.specflow.yaml"))
        code.wait_for_lenses(TOP, "Run", "Rehearse", "Graph")
        code.command("Specflow: Rehearse Workflow")
        code.answer("Task (1/2)")
        code.answer("Rules (2/2)")
        code.wait_for_lenses("done: {kind: end}", "✓ success · rehearsal")

        # VS Code would open a terminal in another folder, since this one's name looks like a variable.
        code.click_lens("build:", "Resume")
        expect(code.messages.filter(has_text=f"Run this in a terminal: cd '{samples}'")).to_be_visible()


def test_a_run_outlives_a_reload_and_a_chat_at_its_pause_counts(project):
    agent = project.fake_agent(rule("^Build", "Building", {"wait": "build"}), rule("^Shorter", "A **short** one."))
    text = FLOW.replace("prompt: Review", "prompt: Review <specflow_work>")
    text = text.replace("session: builder", "session: builder\n        pauseAfterRun: true")
    with start_vscode(project, project.workflow(text)) as code:
        code.click_lens(TOP, "Run")
        code.answer("Task (1/2)")
        code.answer("Rules (2/2)")
        code.wait_for_lenses("build:", "● running")
        agent.wait_until_at("build")

        code.reload()
        code.wait_for_lenses("build:", "● running")
        code.status.click()
        code.wait_for_output("Building")
        assert code.lenses(TOP)[4:] == ["Pause", "Interrupt", "Stop"]
        agent.release("build")
        code.wait_for_lenses("build:", "‖ paused", "Play", "Resume", "Run again from here")
        expect(code.status).to_contain_text("paused")

        code.click_lens("build:", "Resume")
        code.chat("Shorter, please.")
        expect(code.terminal).to_contain_text(re.compile(r"A short one\.\s*you>"))
        code.screenshot("12-chat-at-a-pause")
        code.click_lens("build:", "Play")
        expect(code.status).to_contain_text("success")
    assert agent.prompts[1:] == ["Shorter, please.", "Review <work>A **short** one.</work>"]


def test_a_review_loop_snippet_lands_at_its_depth_with_its_edges(project):
    project.fake_agent()
    path = project.workflow(FLOW)
    with start_vscode(project, path) as code:
        code.wait_for_lenses("nodes:", "2 agent turns")
        code.go_to_end_of("done: {kind: end}")
        code.type("\nreview")
        code.command("Trigger Suggest")
        expect(code.suggestions.first).to_contain_text("review loop")
        code.press("Enter")
        expect(code.editor).to_contain_text("implement-verdict")
        code.type("Paint it.")
        code.screenshot("13-snippet")
        code.command("File: Save")
        until(lambda: "Paint it." in path.read_text(), "the file to be saved")
    workflow = load(path.read_text())
    assert workflow["nodes"]["implement"]["prompt"] == "Paint it.\n<specflow_findings>\n"
    assert [edge["to"] for edge in workflow["edges"][-3:]] == ["review-implement", "implement-verdict", "implement"]
