"""Versions, references and the hand-over in Chromium: what is shown, and that nothing typed is lost."""

import re

from playwright.sync_api import expect

from tests.real.browser import needs_chromium, screenshot
from tests.real.designer_page import open_designer
from tests.support.designs import SHOP, screen, start_design, write_design
from tests.support.editing import FLOW
from tests.support.flows import rule

pytestmark = needs_chromium
WITH_TASK = FLOW.replace("Lay the floor.", "<specflow_task>") + "variables:\n  specflow_task: {title: Task}\n"


def test_work_is_kept_through_versions_references_and_a_hand_over(project):
    project.use_git()
    project.fake_agent(rule("Warmer", {"sh": "sed -i s/Buy/Order/ desktop.html"}, "It is warmer."))
    project.workflow(WITH_TASK)
    project.workflow(WITH_TASK, "other")
    project.write({f"app/{name}": "/dist" for name in (".gitignore", "src/build/a.js", "dist/a.js")})
    folder = write_design(project, SHOP | {".env": "KEY"})
    with start_design(project) as design, open_designer(design.site.url) as page:
        saved, note = page.root.locator("#saved"), page.dialog.get_by_label("Note for a new version")
        expect(saved).to_contain_text("Unsaved work in 5 files")
        design.ask("saveVersion", note="First")
        expect(saved).to_contain_text("Saved as “First”")
        page.say("Warmer.")
        page.hears("It is warmer.")
        expect(saved).to_contain_text("Unsaved work in 1 file")
        page.click("Versions")
        expect(page.dialog).to_contain_text("Unsaved work in desktop.html.")
        note.fill("The warm one")
        note.press("Escape")
        page.click("Versions")
        page.click("Go on from here")
        page.hears("What was there is kept as “The warm one”")
        expect(saved).to_contain_text("Saved as “First”")

        page.click("Reference…")
        page.submit("Attach", **{"Git URL or folder": "app"})
        expect(page.root.locator("#imported")).to_contain_text(re.compile("1 file.*Ignored by git: dist/"))
        screenshot(page.root, "design-imported")
        project.write({"app/src/new.js": ""})
        page.click("Reference…")
        page.submit("Attach", **{"Git URL or folder": "gone"})
        expect(page.dialog).to_contain_text("is not a copy of that source")
        page.submit("Refresh")
        expect(page.dialog).to_contain_text(re.compile("1 file.*neither a folder"))
        page.submit("Refresh", **{"Git URL or folder": "app"})
        expect(page.dialog).to_contain_text(re.compile("2 files.*Refreshed"))
        screenshot(page.root, "design-references")
        page.click("Remove", page.dialog)
        page.click("Delete the copy")
        expect(page.dialog).to_contain_text("Removed “app”")
        assert design.site.ask("design.references") == []
        page.click("Cancel")

        write_design(project, {"mobile.html": screen("Later"), ".git/index.lock": ""})
        page.click("Implement this design")
        expect(page.dialog).to_contain_text(re.compile("5 files.*may hold keys: .env"))
        page.dialog.locator("textarea").fill("Build it in Svelte.")
        page.dialog.get_by_label("Workflow").select_option(label="other")
        expect(page.dialog).to_contain_text("fake_agent.py")
        page.submit("Start")
        expect(page.dialog).to_contain_text("could not be saved as a version, so no run was started")
        expect(page.dialog.locator("textarea")).to_have_value("Build it in Svelte.")
        screenshot(page.root, "design-save-failed")
        (folder / ".git/index.lock").unlink()
        page.submit("Start")
        expect(page.notices).to_contain_text("has a copy of this design")
        page.click("Versions")
        expect(note).to_have_value("")
        expect(page.dialog.locator("li").first).to_contain_text("work in mobile.htmlautomatic before a hand-over")
        screenshot(page.root, "design-automatic")
        assert "Build it in Svelte." in project.wait_for("success")["nodes"]["first"]["output"]
