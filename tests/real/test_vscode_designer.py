"""The Designer in a tab of real VS Code."""

from playwright.sync_api import expect

from tests.real.designer_page import DesignerPage
from tests.real.vscode import needs_vscode, start_vscode
from tests.support.designs import screen, write_design
from tests.support.editing import FLOW
from tests.support.flows import rule

pytestmark = needs_vscode


def test_the_workbench_opens_in_a_tab_and_a_comment_reaches_the_agent(project):
    agent = project.fake_agent(rule("Rounder", "It is rounder."))
    folder = write_design(project)
    with start_vscode(project, project.workflow(FLOW), size=(1700, 1000)) as code:
        code.command("Specflow: Open Designer")
        page = DesignerPage(code.graph.root)
        page.select("desktop", "shop.buy")
        page.comment("Rounder")
        code.screenshot("design-vscode")
        page.click("Send")
        page.hears("It is rounder.")
        (folder / "mobile.html").write_text(screen("Order"))
        expect(page.part("mobile", "shop.buy")).to_have_text("Order")
    assert '"anchor": "shop.buy"' in agent.prompts[0]
