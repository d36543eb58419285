"""`make screenshot`: the README's picture, of a sample that runs on a scripted agent in real VS Code."""

import json

from playwright.sync_api import expect

from tests.real.vscode import needs_vscode, start_vscode
from tests.support.flows import rule
from tests.support.project import REPOSITORY

SETTINGS = {
    "workbench.colorTheme": "Default Dark Modern",
    "breadcrumbs.enabled": False,
    "editor.wordWrap": "on",
    "window.title": "samples",
}


@needs_vscode
def test_take_the_screenshot(project):
    project.copy_samples()
    path = project.workspace.find_workflow("review-loop")
    for sample in project.workspace.workflows():
        sample.write_text(sample.read_text().replace("opencode", "scripted"))
    tool = {"sessionUpdate": "tool_call", "toolCallId": "t", "title": "Edit greeting.py", "status": "completed"}
    agent = project.fake_agent(
        rule("branchId", json.dumps({"branchId": "rework", "reason": "A defect remains."})),
        rule("", "I added the function and a test.", times=1),
        rule("", "An empty name raises IndexError.", times=1),
        rule("", {"update": tool}, "An empty name is handled now. Running the tests…", {"wait": "picture"}),
        name="scripted",
    )
    with start_vscode(project, path, size=(1520, 760), settings=SETTINGS) as code:
        code.click_lens("version: 2", "Graph")
        code.command("View: Toggle Primary Side Bar Visibility")
        expect(code.graph.nodes).to_have_count(5)
        sash = code.editor.bounding_box()
        code.page.mouse.move(sash["x"] + sash["width"], 400)
        code.page.mouse.down()
        code.page.mouse.move(680, 400, steps=3)
        code.page.mouse.up()
        code.graph.click("Run")
        code.graph.submit("Start")
        agent.wait_until_at("picture")
        code.graph.node("implement").click()
        expect(code.graph.side).to_contain_text("Running the tests")
        code.go_to_end_of("implement:")
        code.wait_for_lenses("implement:", "● running · 2 activations")
        code.page.screenshot(path=REPOSITORY / "docs/screenshot.png", animations="disabled")
