"""Calls and items in `specflow serve`, in Chromium."""

from playwright.sync_api import expect

from tests.real.browser import needs_chromium, screenshot
from tests.real.graph_page import open_page
from tests.support.flows import call, chain, command, rule, step, variables
from tests.support.site import start_site

pytestmark = needs_chromium


def test_a_call_opens_in_place_and_its_items_are_answered_picked_and_run_again(project):
    agent = project.fake_agent(
        rule("Fix bad", {"error": {"code": -32603, "message": "Broken."}}, times=1),
        rule("Fix shy", {"permission": {"title": "May I?"}, "quiet": True}, "Fixed shy."),
        rule("Fix slow", {"wait": "slow"}),
        rule("Fix bad", "Mended."),
    )
    work = {"work": step("Fix <specflow_name>.")}
    project.workflow(chain(work, {"main": {"workspace": "read-only"}}, variables=variables(name=None)), "one")
    fix = call("one", {"name": "<specflow_item>"}, forEach=["shy", "bad", "slow"], continueOnError=True)
    path = project.workflow(chain({"fix": fix}, {}))
    project.use_git()
    with start_site(project) as site, open_page(f"{site.url}#path={path}") as page:
        page.node("fix").click()
        page.canvas.press("x")
        page.node("fix/work").click()
        expect(page.tools.get_by_role("button", name="Delete")).to_be_disabled()

        project.start()
        expect(page.node("fix")).to_contain_text("1 failed · 1 at work · 1 waiting")
        expect(page.questions).to_contain_text("fix/0/work shy")
        screenshot(page.root, "web-items")
        page.click("Yes")
        expect(page.side.locator(".reply")).to_have_text("Fixed shy.")
        agent.release("slow")

        expect(page.notices).to_contain_text("fix/1 (bad) failed, and the run went on without it")
        page.click("fix/1", page.notices)
        page.expect_statuses(**{"fix": "success", "fix/work": "error"})
        page.click("Run this item again")
        page.submit("Start")
        expect(page.node("fix")).to_contain_text("3 done")
        page.node("fix/work").click()
        expect(page.side.locator(".reply").last).to_have_text("Mended.")

        page.click("Open its file")
        expect(page.node("work")).to_have_attribute("aria-selected", "true")


def test_a_long_list_has_only_a_window_of_rows_and_follows_the_keys_and_the_replay(project):
    names = [f"name {number}" for number in range(100)]
    project.workflow(chain({"fix": command(["echo", "<specflow_item>"], forEach=names)}, {}))
    project.specflow("run", "flow", "--rehearse")
    with start_site(project) as site, open_page(site.url) as page:
        page.node("fix").click()
        rows, picked = page.side.get_by_role("option"), page.side.get_by_role("option", selected=True)
        page.side.get_by_role("listbox").press("End")
        expect(picked).to_contain_text("name 99")
        expect(picked).to_be_in_viewport()
        assert rows.count() < 20
        page.side.get_by_label("Filter the items").fill("ME 7")
        expect(rows).to_have_count(11)
        page.slider.fill("3")
        expect(page.node("fix")).to_have_attribute("aria-description", "running, 100 items, 1 at work")
        page.click("1 at work")
        expect(page.side).to_contain_text("None of the 100 items fits.")
