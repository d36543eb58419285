"""The graph page names a run that has not ended, and offers the edit that it lacks."""

import pytest
from playwright.sync_api import expect

from tests.real.browser import CHROMIUM, screenshot
from tests.real.graph_page import open_page
from tests.support.editing import FLOW
from tests.support.site import start_site


@pytest.mark.needs(CHROMIUM)
def test_run_names_the_paused_run_and_play_offers_the_files_edit(project):
    agent, path = project.fake_agent(), project.workflow(FLOW)
    project.specflow("run", "flow", "--dynamic", expect=3)
    path.write_text(FLOW.replace("walls", "tent"))
    with start_site(project) as site, open_page(site.url) as page:
        page.click("Run")
        expect(page.dialog).to_contain_text("and is still paused")
        expect(page.dialog.get_by_role("button", name="Start another")).to_be_visible()
        screenshot(page.root, "web-second-run")
        page.click("Cancel")
        page.click("Play", page.questions)
        expect(page.dialog.locator(".added")).to_contain_text("Raise the tent.")
        screenshot(page.root, "web-unapplied")
        page.submit("Apply and go on")
        page.expect_statuses(second="success")
    assert agent.prompts[1:] == ["Raise the tent."]
