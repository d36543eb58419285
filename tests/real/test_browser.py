"""`specflow serve` in Chromium."""

import re

from playwright.sync_api import expect

from tests.real import graph_stories as stories
from tests.real.accessibility import check_accessibility
from tests.real.browser import needs_chromium, screenshot
from tests.real.graph_page import open_page
from tests.support import flows
from tests.support.flows import rule
from tests.support.site import start_site
from tests.support.styles import load
from tests.support.waiting import until

pytestmark = needs_chromium


def test_a_run_is_watched_answered_replayed_and_run_again(project):
    agent = stories.shed_agent(project)
    path = project.workflow(stories.FLOW)
    with start_site(project) as site, open_page(site.url, color_scheme="dark") as page:

        def shoot(name):
            screenshot(page.root, f"web-{name}")

        stories.run_with_a_rework_and_a_gate(page, agent, shoot)
        stories.replay(page, shoot)

        path.write_text(path.read_text().replace("Build it", "Raise it"))
        expect(page.notices).to_contain_text("edited since this run began")
        page.lists.get_by_role("list", name="Runs").get_by_role("link").click()
        expect(page.node("build")).to_contain_text("Build it")
        expect(page.tools.get_by_role("button", name="Add node")).to_have_count(0)

        page.node("review").click()
        page.click("Run again from here")
        page.submit("Start")
        expect(page.questions).to_contain_text("Shall it ship?")
        expect(page.lists.get_by_role("list", name="Runs").get_by_role("link")).to_have_count(2)
        expect(page.side.locator(".activation").last.locator(".reply")).to_have_text(["It is dry."])
        page.click("Stop")
        page.expect_statuses(approve="cancelled")

        site.process.terminate()
        expect(page.notices).to_contain_text(
            "The server does not answer. If it was started again, open its new address"
        )


def test_the_picture_follows_the_file_and_keeps_its_zoom(project):
    project.fake_agent()
    path = project.workflow(stories.FLOW)
    text = path.read_text()
    with start_site(project) as site, open_page(site.url) as page:
        expect(page.nodes).to_have_count(7)
        fitted = page.place("review")
        page.canvas.press("+")
        page.canvas.press("Shift+ArrowLeft")
        moved = page.place("review")
        assert round(moved["width"] / fitted["width"], 2) == 1.25

        path.write_text(text.replace("Build it", '"Build it'))
        expect(page.broken).to_contain_text("last good picture")
        expect(page.nodes).to_have_count(7)
        assert page.place("review") == moved
        screenshot(page.root, "web-broken")

        path.write_text(text.replace("Build it", "盖一间小屋").replace("session: reviewer", "session: reviwer"))
        expect(page.node("build")).to_contain_text("01 盖一间小屋")
        expect(page.node("review").locator(".finding.error")).to_be_visible()
        assert round(page.place("review")["width"]) == round(moved["width"])

        page.canvas.press("f")
        assert round(page.place("review")["x"]) == round(fitted["x"])
        for _ in range(3):
            page.canvas.press("ArrowDown")
        expect(page.node("review")).to_have_attribute("aria-selected", "true")
        expect(page.side).to_contain_text('Did you mean "reviewer"?')
        expect(page.side).to_contain_text("YAML, from line 17")
        screenshot(page.root, "web-finding")


def test_each_edit_from_the_graph_is_one_step_of_undo(project):
    project.fake_agent()
    path = project.workflow(stories.FLOW)
    texts = [path.read_text()]

    def edited():
        texts.append(until(lambda: (now := path.read_text()) != texts[-1] and now))
        return load(texts[-1])

    with start_site(project) as site, open_page(site.url) as page:
        page.node("start").click()
        page.canvas.press("a")
        screenshot(page.root, "web-add")
        page.submit("Add", Title="Draw a plan", Prompt="Draw.\nTo scale.")
        assert edited()["edges"][:2] == [{"from": "start", "to": "draw-a-plan"}, {"from": "draw-a-plan", "to": "build"}]
        expect(page.node("draw-a-plan")).to_have_attribute("aria-selected", "true")

        page.canvas.press("Escape")
        page.node("draw-a-plan").dblclick(delay=60)
        page.dialog.get_by_label("Prompt", exact=True).fill("Half a thought")
        page.dialog.get_by_label("Prompt", exact=True).press("Escape")
        expect(page.dialog).to_contain_text("Cancel discards")
        page.submit("Apply", Session="reviewer", Prompt=stories.MARKUP)
        assert edited()["nodes"]["draw-a-plan"].items() >= {"session": "reviewer", "prompt": stories.MARKUP}.items()
        expect(page.side).to_contain_text("session reviewer")

        page.node("approve").hover()
        page.node("approve").locator(".handle").drag_to(page.node("draw-a-plan"))
        page.submit("Connect", Branch="Re Plan")
        expect(page.dialog).to_contain_text('"Re Plan" cannot name a branch')
        screenshot(page.root, "web-connect")
        page.submit("Connect", Branch="replan")
        assert edited()["nodes"]["approve"]["branches"]["replan"] == {"maxTraversals": 2}

        page.edge("approve>replan>draw-a-plan").locator(".label").click()
        page.canvas.press("Delete")
        assert len(edited()["edges"]) == 8
        expect(page.edge("approve>replan>draw-a-plan")).to_have_count(0)
        page.node("draw-a-plan").click()
        page.click("Delete")
        assert "draw-a-plan" not in edited()["nodes"]

        for earlier in reversed(texts[:-1]):
            page.click("Undo")
            until(lambda earlier=earlier: path.read_text() == earlier)
        expect(page.tools.get_by_role("button", name="Undo")).to_be_disabled()
        page.canvas.press("Control+Shift+Z")
        until(lambda: path.read_text() == texts[1])


def test_a_chat_at_a_pause_asks_for_permission_and_becomes_the_output(project):
    call = {"toolCallId": "t", "title": "Delete the shed"}
    agent = project.fake_agent(
        rule("^Shorter", {"permission": call}, "A short one."), rule("^Slowly", "Half a", {"wait": "never"})
    )
    project.workflow(flows.two_steps(pauseAfterRun=True))
    project.start()
    with start_site(project) as site, open_page(site.url) as page:
        expect(page.questions).to_contain_text("did: First.")
        page.click("Chat with main")
        message = page.side.get_by_label("Message")
        message.fill("Slowly.")
        message.press("Enter")
        agent.wait_until_at("never")
        page.click("Play", page.questions)
        expect(page.alert).to_contain_text("is replying in a chat. Wait for it, or cancel that turn.")
        composer = page.side.locator(".composer").bounding_box()
        assert composer["y"] + composer["height"] <= page.alert.bounding_box()["y"]
        page.click("Cancel the turn")
        expect(message).to_have_value("Slowly.")
        expect(message).to_be_focused()
        expect(page.side.locator(".unfinished")).to_have_text("Half a")
        expect(page.side.locator(".reply")).to_have_text(["did: First."])
        expect(page.side).to_contain_text("This turn was cancelled. The step's output stays as it was.")
        expect(page.alert).to_be_hidden()

        message.fill("Shorter, please.")
        message.press("Enter")
        expect(page.side).to_contain_text("Delete the shed")
        screenshot(page.root, "web-chat")
        check_accessibility(page.root)
        page.side.get_by_role("button", name="Yes").click()
        expect(page.questions).to_contain_text("A short one.")
        page.click("Play", page.questions)
        page.expect_statuses(done="success")
    assert re.fullmatch(r"Second\. <got>.*A short one\.</got>", agent.prompts[-1], re.S)


def test_an_empty_folder_gets_its_first_workflow_and_rehearsal(project):
    with start_site(project, "serve") as site, open_page(site.url) as page:
        expect(page.notices).to_contain_text("There is no workflow here yet")
        page.click("New workflow")
        page.submit("Create", Name="first", Template="approved-plan")
        page.click("Rehearse")
        page.submit("Start", Task="Paint it.")
        expect(page.header).to_contain_text(re.compile(r"Rehearsal \w+: success"))
        expect(page.edge("approval>replan>plan").locator(".bound")).to_have_text("1 of 3")


def test_what_allows_a_long_edit_comes_after_its_last_line(project):
    lines = "\n".join(f"line {number}" for number in range(300))
    edit = {"title": "Edit", "content": [{"type": "diff", "path": name, "newText": lines} for name in "ab"]}
    project.fake_agent(rule("", {"permission": edit}, {"permission": edit | {"title": "Again"}}))
    project.workflow(flows.one_step())
    project.start()
    with start_site(project) as site, open_page(site.url) as page:
        for title in ("Edit", "Again"):
            expect(page.questions.get_by_text(f"asks for permission: {title}")).to_be_in_viewport()
            expect(page.questions.get_by_role("button", name="Yes")).not_to_be_in_viewport()
            hidden = "all => all.map(one => one.scrollHeight - one.clientHeight)"
            assert page.questions.locator("pre").evaluate_all(hidden) == [0, 0]
            page.click("Yes")
        page.expect_statuses(done="success")


def test_a_double_click_answers_one_question_and_a_rehearsal_hides_none(project):
    agent = project.fake_agent(rule("", *({"permission": {"title": title}} for title in ("Read", "Delete all"))))
    project.workflow(flows.one_step())
    project.start()
    with start_site(project) as site, open_page(site.url) as page:
        box = page.questions.get_by_role("button", name="Yes").bounding_box()
        page.root.mouse.move(box["x"] + 9, box["y"] + 9)
        for count in (1, 2):
            page.root.mouse.down(click_count=count)
            page.root.mouse.up(click_count=count)
            expect(page.questions).to_contain_text("Delete all")
        page.click("Rehearse")
        expect(page.notices).to_contain_text(re.compile(r"Rehearsal \w+ of this workflow has ended: success"))
        expect(page.questions).to_contain_text("Delete all")
        page.click("Show it")
        expect(page.header).to_contain_text(re.compile(r"Rehearsal \w+: success"))
    assert len(agent.prompts) == 1


def test_commands_audits_and_merges_show_their_evidence(project):
    project.use_git({"a.py": "a = 1\n"})
    project.fake_agent(*(rules := [rule("", flows.sh(f"echo '{stories.MARKUP}' >> a.py"), flows.report(["a.py"]))]))
    project.workflow(stories.WITH_EVIDENCE)
    with start_site(project) as site, open_page(site.url) as page:
        page.click("Run")
        expect(page.dialog).to_contain_text("$ grep img a.py")
        project.fake_agent(*rules, entry={"env": {"NODE_OPTIONS": stories.MARKUP}})
        page.dialog.get_by_role("button", name="Start").click()
        expect(page.dialog).to_contain_text("What will run has changed")
        expect(page.dialog).to_contain_text(f"env NODE_OPTIONS={stories.MARKUP}")
        screenshot(page.root, "web-confirmation")
        page.submit("Start")
        page.expect_statuses(done="success")
        page.node("test").click()
        expect(page.side.locator(".transcript")).to_contain_text(stories.MARKUP)
        page.node("work").click()
        page.side.locator(".changes summary", has_text="modified a.py").click()
        expect(page.side.locator(".patch .added")).to_have_text(f"+{stories.MARKUP}")
        screenshot(page.root, "web-evidence")
        check_accessibility(page.root)


def test_a_run_takes_typed_values_and_options_and_shows_conditions_failures_and_outputs(project):
    path = flows.set_up_verdicts(project)
    with start_site(project) as site, open_page(site.url) as page:
        page.node("fix").dblclick(delay=60)
        expect(page.dialog.get_by_label("Text of prompts/fix.md", exact=True)).to_be_focused()
        page.click("Cancel")
        page.click("Run", page.header)
        expect(page.dialog.get_by_label("specflow_rounds")).to_have_attribute("type", "number")
        page.dialog.get_by_text("Agents and models").click()
        page.dialog.get_by_label("Agent for main").select_option("spare")
        expect(page.dialog).to_contain_text("Agent spare, for main")
        page.submit("Start", specflow_mode="strict", **{"specflow_skip (optional)": "a, b"})
        expect(page.dialog.get_by_role("alert")).to_contain_text("must be list, written as JSON")
        screenshot(page.root, "web-typed-start")
        check_accessibility(page.root)
        page.submit("Start", **{"specflow_skip (optional)": '["a"]'})
        expect(page.header).to_contain_text("error (exit code 12), with 1 handled failure")
        assert project.status()["sessions"]["main"]["agentServerId"] == "spare"
        expect(page.notices.get_by_text("its error edge was taken")).to_have_count(1)
        page.expect_statuses(fix="error", rest="success", docs="skipped", blocked="error")
        expect(page.edge("fix>error>rest")).to_have_attribute("data-taken", "1")
        expect(page.side).to_contain_text('Agent "spare" took over')
        expect(page.side.locator(".outcome .values")).to_have_text("firsta_test")
        screenshot(page.root, "web-handled")

        page.edge("triage>>docs").locator(".label").click()
        expect(page.side.locator(".evaluation")).to_contain_text(re.compile("false.*length > 5.*a_test"))
        screenshot(page.root, "web-condition")
        page.slider.fill("1")
        expect(page.side.locator(".evaluation")).to_have_count(0)
        page.click("Outputs")
        expect(page.side).to_contain_text("severityhigh")
        screenshot(page.root, "web-outputs")

        (path.parent / "prompts/fix.md").write_text("Fix it.")
        expect(page.notices).to_contain_text("edited since this run began")
        page.node("fix").click()
        page.slider.press("End")
        page.click("Run again from here")
        expect(page.dialog.locator(".written")).to_have_text("Fix it.")
        page.dialog.get_by_label("Use the workflow's file").uncheck()
        expect(page.dialog).to_contain_text("as this run had it")
        page.dialog.get_by_text("Agents and models").click()
        page.dialog.get_by_label("Agent for all sessions").select_option("fake")
        expect(page.dialog.locator(".programs")).to_contain_text("Agent fake")
        screenshot(page.root, "web-again")
        page.submit("Start")
        until(lambda: project.status()["continuedFrom"] and project.status()["status"] == "error")
        assert project.status()["sessions"]["main"]["agentServerId"] == "fake"

        page.click("Show the present one")
        page.click("Run", page.header)
        page.dialog.get_by_text("More options").click()
        page.dialog.get_by_label("Supervisor", exact=True).fill("fake")
        expect(page.dialog).to_contain_text("Agent fake, for main, fixer, the supervisor")
        screenshot(page.root, "web-options")
        page.dialog.get_by_label("Supervisor", exact=True).fill("")
        expect(page.dialog).not_to_contain_text("fixer, the supervisor")
        page.dialog.get_by_label("Pause after each node").check()
        page.submit("Start")
        expect(page.questions).to_contain_text("The run can be edited now")
        assert project.status()["dynamic"]
