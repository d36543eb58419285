"""Try, Adopt, Run again and Undo on the graph page, in Chromium."""

import os

from playwright.sync_api import expect

from tests.real.browser import needs_chromium, screenshot
from tests.real.graph_page import open_page
from tests.real.graph_stories import MARKUP
from tests.support.flows import END, flow, gate, review_loop, rule, sh, step, verdict
from tests.support.going_back import LINES, set_up_three_steps, state_of, three_steps
from tests.support.site import start_site

pytestmark = needs_chromium


def shoot(page, name):
    """Also as narrow as an editor's panel."""
    for width in (700, 1280) if os.environ.get("SPECFLOW_TEST_SCREENSHOTS") else ():
        page.root.set_viewport_size({"width": width, "height": 860})
        screenshot(page.root, f"back-{name}-{width}")


def test_a_prompt_is_tried_compared_and_adopted(project):
    asking = {"permission": {"title": "Write better.txt"}, "quiet": True}
    better = sh("sed -i 's/line 10$/better/' code.txt; echo better > better.txt")
    agent = set_up_three_steps(
        project,
        rule(r"Better\.\s*$", "Thinking it over. ", asking, better, f"Built it better. {MARKUP}"),
        rule(r"Fail\.\s*$", {"stderr": "Out of bricks"}, {"exit": 1}, times=1),
        rule(r"Fail\.\s*$", {"wait": "never"}),
    )
    project.specflow("run", "flow")
    run, before = project.folder(), state_of(project.root)
    with start_site(project) as site, open_page(site.url) as page:
        page.node("build").click()
        page.click("Change…")
        page.submit("Apply", Prompt="Better.")
        expect(page.notices).to_contain_text("edited since")
        shoot(page, "node")
        page.side.get_by_role("button", name="Try", exact=True).dblclick()
        original, first = page.column("Original"), page.column("Attempt 1")
        expect(first.locator(".reply")).to_contain_text("Thinking it over.")
        expect(first.locator(".question")).to_contain_text("Write better.txt")
        shoot(page, "working")
        page.click("Yes", first)
        expect(first.locator(".output")).to_contain_text(f"Built it better. {MARKUP}")
        expect(first.locator(".patch .added")).to_have_text(["+better", "+better"])
        expect(original.locator(".patch .added")).to_have_text(["+messy", "+mess"])
        expect(page.root.locator(".column .written")).to_have_text(["Build.", "Better."])
        assert (len(run.attempts()), state_of(project.root)) == (1, before)
        shoot(page, "compared")

        project.workflow(three_steps("Fail."))
        page.click("Try again")
        expect(page.column("Attempt 2").locator(".notice.bad")).to_contain_text("Out of bricks")
        page.click("Try with…")
        page.dialog.get_by_label("fake").check()
        expect(page.dialog.locator(".programs")).to_contain_text("Agent fake")
        shoot(page, "options")
        page.submit("Start 1 attempt")
        agent.wait_until_at("never")
        page.click("Stop", page.column("Attempt 3"))
        expect(page.column("Attempt 3")).to_contain_text("stopped")
        shoot(page, "several")

        page.root.reload()
        page.node("build").click()
        page.side.get_by_role("button", name="Compare 3 attempts").press("Enter")
        page.root.keyboard.press("Escape")
        expect(page.canvas).to_be_focused()
        page.click("Compare 3 attempts")
        page.click("Adopt…", first)
        expect(page.dialog.get_by_label("Files")).to_contain_text("remove mess.txt")
        shoot(page, "adopt")
        page.submit("Adopt")
        expect(page.notices).to_contain_text("with attempt 1 adopted for build")
        page.expect_statuses(done="success")
        expect(page.side).to_contain_text("This is attempt 1, which was adopted.")
        shoot(page, "adopted")
    assert project.read("better.txt") == "better\n" and not (project.root / "mess.txt").exists()


def test_a_run_goes_back_to_the_activation_on_screen_and_is_undone(project):
    project.use_git({"log.txt": "", "old.txt": LINES, "run.sh": "true\n"})
    odd = sh(r"mv old.txt new.txt; chmod +x run.sh; printf '\0' > logo.png; echo well >> log.txt")
    agent = project.fake_agent(
        verdict("rework", times=1),
        verdict("ok"),
        rule("^Build well", odd, "Built well."),
        rule("^Build", sh("echo built >> log.txt"), "Built."),
    )
    project.workflow(review_loop())
    project.specflow("run", "flow")
    project.workflow(review_loop().replace("Build.", "Build well."))
    with start_site(project) as site, open_page(site.url) as page:
        page.node("build").click()
        page.side.get_by_text("Activation 1").click()
        page.click("Run again from here", page.side.locator(".activation").first)
        expect(page.dialog).to_contain_text("activation 1 of 2")
        expect(page.dialog.locator(".written")).to_contain_text("Build well.")
        expect(page.dialog.get_by_label("Files", exact=True)).to_have_text("change log.txt")
        shoot(page, "again")
        page.dialog.get_by_label("Restore the files").check()
        page.submit("Start")
        expect(page.notices).to_contain_text("from build. The files were restored.")
        page.expect_statuses(done="success")
        assert project.read("log.txt") == "well\n" and "Built." not in "".join(agent.prompts[-3:])

        page.click("Changes")
        summaries = ["log.txt +1", "added logo.png binary", "renamed old.txt → new.txt", "mode 644 → 755"]
        expect(page.side.locator(".changes summary")).to_contain_text(summaries)
        shoot(page, "changes")
        project.write({"log.txt": "mine\n"})
        before = state_of(project.root)
        page.click("Undo run…")
        expect(page.dialog.get_by_label("Conflicts")).to_contain_text("log.txt")
        page.submit("Undo")
        expect(page.dialog.get_by_role("alert")).to_contain_text("Nothing was changed")
        assert state_of(project.root) == before
        shoot(page, "conflict")
        page.dialog.get_by_label("Force").check()
        expect(page.dialog).to_contain_text("Force replaces changes")
        page.submit("Undo")
        expect(page.header).to_contain_text("↶ undone")
        expect(page.node("build")).to_contain_text("undone")
        expect(page.lists.get_by_text("success, undone")).to_have_count(2)
        assert project.read("old.txt") == LINES and project.read("log.txt") == ""
        page.node("build").click()
        shoot(page, "undone")
        page.click("Redo from here…")
        page.submit("Redo")
        expect(page.header).not_to_contain_text("undone")
        assert state_of(project.root) == before


def test_a_paused_run_is_stopped_only_after_a_warning_and_a_gate_can_be_tried(project):
    project.use_git({"a.txt": ""})
    project.fake_agent(verdict("ok", times=1), verdict("bad"))

    def write(criteria):
        nodes = {"work": step("Work."), "judge": gate(criteria, ok={}, bad={}), "done": END}
        nodes["sign"] = gate(fields={"decidedBy": "human"}, ship={})
        project.workflow(
            flow(nodes, ["start > work", "work > judge", "judge.ok > sign", "judge.bad > done", "sign.ship > done"])
        )

    write("Judge.")
    project.specflow("run", "flow", expect=3)
    run = project.folder().id
    write("Judge harshly.")
    with start_site(project) as site, open_page(site.url, color_scheme="dark") as page:
        page.node("judge").click()
        page.click("Try")
        expect(page.column("Original")).to_contain_text("Takes the branch ok")
        expect(page.column("Attempt 1")).to_contain_text("Takes the branch bad")
        shoot(page, "gate")
        page.click("Back to the graph")
        page.click("Run again from the first edit")
        expect(page.dialog).to_contain_text("is paused. It is stopped first")
        expect(page.dialog.locator(".written")).to_have_text("Judge harshly.")
        assert project.status()["status"] == "paused"
        shoot(page, "paused")
        page.submit("Stop the run and start")
        page.expect_statuses(done="success")
    assert (project.status(run)["status"], project.status()["nodes"]["judge"]["branch"]) == ("stopped", "bad")
