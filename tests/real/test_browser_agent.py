"""What agents say and ask in the pages: a real one in the graph, and Markdown in the Designer."""

import pytest
from playwright.sync_api import expect

from tests.real.accessibility import check_accessibility
from tests.real.browser import needs_chromium, screenshot
from tests.real.designer_page import open_designer
from tests.real.graph_page import open_page
from tests.real.model_server import Halting, Write, model_server
from tests.real.real_agents import OPENCODE, steps_in_one_session
from tests.support.designs import start_design, write_design
from tests.support.flows import rule, step
from tests.support.site import start_site

pytestmark = needs_chromium
REPLY = """## The notes

I wrote **one** file, `notes.txt`. See [the guide](https://example.test/guide).

| file | lines |
|---|--:|
| notes.txt | 1 |

1. Read it.
2. Run this:

```sh
cat notes.txt
  wc -l *.txt
```

![chart](https://example.test/chart.png) <img src=x> [open](command:quit)

{"verdict": "re_work_it", "why": "a \\"*star*\\""}
"""


@pytest.mark.needs(OPENCODE.program)
def test_a_real_agent_asks_for_permission_streams_its_reply_and_chats(project):
    notes, reply = project.root / "notes.txt", Halting(REPLY)
    with model_server() as model:
        model.on("Take notes.", Write(notes, "Noted.\n"), reply)
        model.on("Shorter, please.", "It is *one* file.")
        steps_in_one_session(project, OPENCODE, model, work=step("Take notes.", pauseAfterRun=True))
        project.start()
        with start_site(project) as site, open_page(site.url) as page:
            loaded = []
            page.root.on("request", lambda request: loaded.append(request.url))
            expect(page.questions).to_contain_text("+Noted.")
            assert not notes.exists()
            page.root.keyboard.press("w")
            page.click("Allow once")

            said = page.side.locator(".reply")
            expect(said.locator("td")).to_have_text(["notes.txt", "1"])
            expect(said.locator("pre")).to_have_count(0)
            assert notes.read_text() == "Noted.\n"
            said.locator(".heading").evaluate("one => one.isTheSame = true")
            reply.release()
            expect(said.locator("pre")).to_have_text(["cat notes.txt wc -l *.txt", REPLY.splitlines()[-1]])
            assert said.locator(".heading").evaluate("one => one.isTheSame"), "all of it was built again"
            expect(said.get_by_role("link")).to_have_attribute("href", "https://example.test/guide")
            expect(said).to_contain_text("[image: chart (https://example.test/chart.png)] <img src=x> open (command")

            page.click("Chat with main")
            page.side.get_by_label("Message").fill("Shorter, please.")
            page.click("Send")
            expect(said.last.locator("em")).to_have_text("one")
            expect(page.questions.locator("em")).to_have_text("one")
            screenshot(page.root, "web-markdown")
            page.click("Show it as written", said.first)
            expect(said.first.locator("pre")).to_have_text(REPLY)
            page.click("Play", page.questions)
            page.expect_statuses(done="success")
            assert all(url.startswith(f"http://{site.host}/") for url in loaded)
        assert model.asked("Shorter, please.")[0].earlier_replies[-1].strip() == REPLY.strip()


def test_the_designer_shows_markdown_and_passes_axe(project):
    project.fake_agent(rule("", REPLY, {"permission": {"title": "Edit the shop"}}))
    write_design(project)
    with start_design(project) as design, open_designer(design.site.url) as page:
        page.say("Take notes.")
        expect(page.talk.locator(".reply th")).to_have_text(["file", "lines"])
        expect(page.talk).to_contain_text("Edit the shop")
        page.select("desktop", "shop.buy")
        screenshot(page.root, "design-markdown")
        check_accessibility(page.root)
        page.click("Yes")
        page.click("Versions")
        expect(page.dialog).to_be_visible()
        check_accessibility(page.root)
