"""Building a workflow in the graph page alone, in Chromium."""

import json
import re

from playwright.sync_api import expect

from specflow_ls.ide.forms.parts import node_shape
from specflow_ls.workflow.nodes import NODE_KINDS
from tests.real.accessibility import check_accessibility
from tests.real.browser import needs_chromium, screenshot
from tests.real.graph_page import open_page
from tests.support.project import REPOSITORY
from tests.support.site import start_site
from tests.support.styles import load
from tests.support.waiting import until

pytestmark = needs_chromium
README = load(re.search(r"(?s)```yaml\n(.*?)```", (REPOSITORY / "README.md").read_text())[1])


def control(within, label):
    return within.get_by_label(label, exact=True)


def row(page, name):
    return page.dialog.get_by_role("group", name=name, exact=True)


def add(page, kind, button="Add node"):
    page.click(button)
    if kind != "step":
        control(page.dialog, "Kind").select_option(kind)
        expect(control(page.dialog, "Id")).to_have_attribute("placeholder", f"new-{kind}")


def finish(page, label, **fields):
    page.submit(label, **fields)
    expect(page.dialog).to_have_count(0)


def draw_edge(page, origin, target):
    page.node(origin).hover()
    page.node(origin).locator(".handle").drag_to(page.node(target))


def test_the_readmes_workflow_is_built_from_nothing_extended_and_rehearsed(project):
    with start_site(project, "serve") as site, open_page(site.url) as page:
        form = page.dialog
        page.click("New workflow")
        page.submit("Create", Name="fix", Template="empty")
        path = project.workspace.workflow_folders[0] / "fix.yaml"

        add(page, "step", "Add the first node")
        page.submit("Add", Id="Fix", Session="builder", Prompt="Make the tests pass.")
        expect(form).to_contain_text('"Fix" cannot name a node')
        expect(control(form, "Id")).to_be_focused()
        expect(control(form, "Id")).to_have_attribute("aria-invalid", "true")
        screenshot(page.root, "authoring-step")
        finish(page, "Add", Id="fix", **{"Agent of the new session": "opencode"})

        add(page, "command")
        finish(page, "Add", Id="test", Run="make test")
        draw_edge(page, "test", "fix")
        expect(control(form, "Branch")).to_have_attribute("placeholder", "fail")
        expect(control(form, "Tell the target why it runs again")).to_be_checked()
        control(form, "Output tag").fill("failures")
        expect(form).to_contain_text('<specflow_failures> is added to the prompt of "fix"')
        screenshot(page.root, "authoring-loop")
        finish(page, "Connect", **{"Max traversals": "3"})
        built = load(path.read_text())
        assert built | {"edges": []} == README | {"edges": []}
        assert sorted(built["edges"], key=str) == sorted(README["edges"], key=str)

        page.click("Workflow")
        page.click("Add to Variables")
        page.root.keyboard.type("files")
        variable = row(page, "Variables: specflow_files")
        control(variable, "Default value").fill('["a.py", "b.py"]')
        variable.get_by_text("More").click()
        control(variable, "Schema").fill("type: array")
        page.click("Add to Outputs")
        page.root.keyboard.type("summary")
        page.click("Choices for Value", row(page, "Outputs: summary"))
        form.get_by_role("button", name="<specflow_fix.output>").click()
        check_accessibility(page.root)
        screenshot(page.root, "authoring-workflow")
        finish(page, "Apply")

        page.edge("test>pass>done").locator(".label").click()
        add(page, "gate")
        control(row(page, "Branches: yes"), "When").fill("file | length > 0")
        expect(row(page, "Branches: yes")).to_contain_text('Did you mean "files"?')
        screenshot(page.root, "authoring-gate")
        control(row(page, "Branches: yes"), "When").fill("files | length > 0")
        finish(page, "Add", Id="any")
        page.canvas.press("c")  # which needs no pointer
        expect(control(form, "To")).to_be_focused()
        finish(page, "Connect", To="done")

        page.edge("any>yes>done").locator(".label").click()
        add(page, "step")
        form.get_by_text("More").click()
        finish(page, "Add", Title="Document", Prompt="Document <specflow_item>.", **{"For each": "files"})
        expect(page.node("document")).to_contain_text("for each files")
        assert load(path.read_text())["outputs"] == {"summary": "<specflow_fix.output>"}

        page.click("Rehearse")
        page.submit("Start")
        expect(page.header).to_contain_text(re.compile(r"Rehearsal \w+: success"))
        expect(page.edge("test>fail>fix").locator(".bound")).to_have_text("1 of 3")
        expect(page.node("document")).to_contain_text("2 done")
        screenshot(page.root, "authoring-rehearsed")


FLOW = """\
version: 2
sessions:
  main: {agentServerId: fake}
nodes:
  start: {kind: start}
  build: {kind: step, session: main, prompt: Build.}
  review: {kind: step, session: main, prompt: Review.}
  done: {kind: end}
edges:
  - {from: start, to: build}
  - {from: build, to: review}
  - {from: review, to: done}
"""


def test_a_form_keeps_what_is_typed_a_loop_gets_its_gate_and_nodes_stay_where_they_are_put(project):
    project.fake_agent()
    path = project.workflow(FLOW)
    with start_site(project) as site, open_page(site.url) as page:
        form = page.dialog
        page.node("build").dblclick(delay=60)
        control(form, "Prompt").fill("Mine.")
        for kind in (*NODE_KINDS, "step"):
            control(form, "Kind").select_option(kind)
            labels = sorted(one["label"] for one in node_shape(kind)["fields"])
            until(lambda labels=labels: sorted(form.locator(".title").all_text_contents()) == labels)
        expect(control(form, "Prompt")).to_have_value("Mine.")
        path.write_text(FLOW + "[")
        expect(form).to_contain_text("Fix the workflow's text first")
        path.write_text(newer := FLOW.replace("prompt: Build.", "title: Newer, prompt: Theirs."))
        expect(form).to_contain_text("It now reads: Theirs.")
        control(form, "Id").press("Enter")
        expect(form).to_contain_text("Nothing was changed")
        expect(control(form, "Prompt")).to_be_focused()
        check_accessibility(page.root)
        screenshot(page.root, "authoring-conflict")
        assert path.read_text() == newer
        page.click("Keep mine")
        expect(control(form, "Title")).to_have_value("Newer")
        page.submit("Apply", Prompt="Mine. <specflow_review.output>")
        page.click("Apply anyway")
        expect(page.node("build").locator(".finding.error")).to_be_visible()
        expect(page.canvas).to_be_focused()
        page.canvas.press("e")
        finish(page, "Apply", Prompt="Mine.")
        assert path.read_text() == newer.replace("Theirs", "Mine")

        draw_edge(page, "review", "build")
        expect(form).to_contain_text("This edge closes a loop")
        screenshot(page.root, "authoring-new-gate")
        finish(page, "Connect", **{"New gate": "good"})
        page.click("Its branch and bound…")
        control(row(page, "Branches: rework"), "Max traversals").fill("5")
        finish(page, "Apply")
        expect(page.edge("good>rework>build")).to_contain_text("up to 5")

        page.canvas.press("Escape")
        expect(page.side).to_be_hidden()
        page.node("review").hover()
        before, still, line = page.place("review"), page.place("build"), page.edge("build>>review").locator(".line")
        mouse, x, y = page.root.mouse, before["x"] + 60, before["y"] + 20
        mouse.move(x, y)
        mouse.down()
        mouse.move(x - 260, y + 10, steps=3)
        assert line.bounding_box()["x"] < still["x"]  # the edge follows at once
        mouse.up()
        tidy = page.tools.get_by_role("button", name="Tidy")
        expect(tidy).to_be_enabled()
        assert abs(page.place("review")["x"] - (before["x"] - 260)) < 2
        assert abs(page.place("build")["x"] - still["x"]) < 2
        screenshot(page.root, "authoring-dragged")

        def stored():
            return json.loads((project.workspace.canvases / "flow.json").read_text())["nodes"][2]

        place = stored()
        page.node("review").click()
        page.canvas.press("Alt+ArrowDown")
        until(lambda: stored() == place | {"y": place["y"] + 20})
        page.root.reload()
        expect(tidy).to_be_enabled()
        assert page.place("review")["x"] < page.place("build")["x"] - 100
        tidy.click()
        expect(tidy).to_be_disabled()
        assert abs(page.place("review")["x"] - page.place("build")["x"]) < 100

        row_of_nodes = [
            {"nodeId": name, "x": 700 * at, "y": 0} for at, name in enumerate(load(path.read_text())["nodes"])
        ]
        (project.workspace.canvases / "flow.json").write_text(json.dumps({"nodes": row_of_nodes}))
        expect(tidy).to_be_enabled()  # the original lays a workflow out from left to right
        expect(page.node("start")).to_be_in_viewport()
