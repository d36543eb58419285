"""The Designer in Chromium, with real OpenCode and with real Vite."""

import json
import re
import shutil
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from tests.real.browser import needs_chromium, screenshot
from tests.real.designer_page import open_designer
from tests.real.model_server import Write, model_server
from tests.real.real_agents import AUTO_EDIT, OPENCODE, TOOLS
from tests.support.designs import (
    DESKTOP,
    MOBILE,
    SHOP,
    attached_to,
    design_folder,
    manifest,
    screen,
    start_design,
    write_design,
)
from tests.support.editing import FLOW
from tests.support.flows import rule
from tests.support.waiting import until

pytestmark = needs_chromium
PASTE = """async one => {
  const [canvas, clipboardData] = [new OffscreenCanvas(8, 8), new DataTransfer()];
  canvas.getContext("2d").fillRect(0, 0, 8, 8);
  clipboardData.items.add(new File([await canvas.convertToBlob()], "a.png", { type: "image/png" }));
  one.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
}"""


@pytest.mark.needs(OPENCODE.program)
def test_an_idea_becomes_frames_a_comment_changes_one_and_a_version_brings_it_back(project):
    project.use_git({"README": "A shop."})
    folder = design_folder(project)
    with model_server() as model:
        project.agents(opencode=OPENCODE.entry(project, model))
        model.on("a coffee shop", *(Write(folder / name, text) for name, text in SHOP.items()), "Two frames are drawn.")
        model.on("Be warmer", Write(folder / "desktop.html", screen("Treat yourself")), "It is warmer.")
        model.on("Still there", "I am.")
        with start_design(project) as design, open_designer(design.site.url) as page:
            expect(page.root.locator("#empty")).to_be_visible()
            screenshot(page.root, "design-first")
            page.click("New project")
            page.submit("Create", Name="shop")
            page.click("Show its modes and models")
            page.talk.get_by_label("Mode", exact=True).select_option(AUTO_EDIT)
            page.say("Draw a coffee shop.")
            page.hears("Two frames are drawn.")
            expect(page.frames.locator(".title")).to_have_text(["Shop1440 × 1024", "Shop on a phone390 × 844"])
            expect(page.talk).not_to_contain_text("manifest.json` ")
            page.click("Versions")
            page.submit("Save version", **{"Note for a new version": "First draft"})

            page.select("desktop", "shop.buy")
            page.comment("Be warmer")
            screenshot(page.root, "design-comment")
            page.click("Send")
            page.hears("It is warmer.")
            expect(page.part("desktop", "shop.buy")).to_have_text("Treat yourself")

            page.click("Versions")
            page.click("Go on from here")
            expect(page.part("desktop", "shop.buy")).to_have_text("Buy now")
            page.click("Versions")
            expect(page.dialog.locator("li b")).to_have_text([re.compile("Unsaved work.*Be warmer"), "First draft"])
            screenshot(page.root, "design-versions")
        with start_design(project) as design, open_designer(design.site.url) as page:
            page.hears("It is warmer.")
            page.say("Still there?")
            page.hears("I am.")
    assert "data-component-id" in model.asked("a coffee shop")[0].prompt
    assert "another version of the design, “First draft”" in model.asked("Still there")[0].prompt
    assert model.asked("Still there")[0].earlier_replies == ["Two frames are drawn.", "It is warmer."]
    [chip] = attached_to(model.asked("Be warmer")[0].prompt)
    element = chip["element"]
    assert (chip["comment"], chip["frame"]["file"]) == ("Be warmer", "desktop.html")
    assert (element["anchor"], element["text"], element["styles"]["font-size"]) == ("shop.buy", "Buy now", "24px")
    assert element["ancestors"][0]["anchor"] == "shop.offer" and element["box"]["x"] == 32


def test_the_canvas_tries_changes_moves_frames_and_hands_them_over(project):
    agent = project.fake_agent(
        rule("Like this", {"permission": {"title": "Write desktop.html"}}, "Done so."),
        capabilities={"promptCapabilities": {"image": True}},
    )
    project.workflow(FLOW)
    project.write({"other/App.jsx": "app"})
    sketched = MOBILE | {"wireframePath": "sketch.html"}
    folder = write_design(project, SHOP | {"sketch.html": screen("Box"), "manifest.json": manifest(DESKTOP, sketched)})
    with start_design(project) as design, open_designer(design.site.url, color_scheme="dark") as page:
        page.frame("desktop").locator(".title").click()
        expect(page.side.locator("strong")).to_have_text("offer")
        expect(page.side).to_contain_text("<img src=x>")
        page.click("Wireframe")
        expect(page.part("mobile", "shop.buy")).to_have_text("Box")
        expect(page.part("desktop", "shop.buy")).to_have_css("color", "rgb(68, 68, 68)")
        screenshot(page.root, "design-wireframe")
        page.click("High fidelity")
        expect(page.part("mobile", "shop.buy")).to_have_text("Buy now")

        page.select("mobile", "shop.buy")
        page.side.get_by_label("Text", exact=True).fill("Order")
        page.side.get_by_label("Font size").fill("30")
        expect(page.part("mobile", "shop.buy")).to_have_text("Order")
        expect(page.part("mobile", "shop.buy")).to_have_css("font-size", "30px")
        page.message.evaluate(PASTE)
        page.click("Reference…")
        page.submit("Attach", **{"Git URL or folder": "other"})
        expect(page.chips).to_have_count(3)
        screenshot(page.root, "design-chips")
        page.say("Like this.")
        expect(page.talk.locator(".composer")).to_contain_text("Write desktop.html")
        screenshot(page.root, "design-permission")
        page.talk.get_by_role("button", name="Yes", exact=True).first.click()
        page.hears("Done so.")
        expect(page.part("mobile", "shop.buy")).to_have_text("Buy now")
        change, reference = attached_to(agent.prompts[0])
        assert change["changes"] == {
            "text": {"from": "Buy now", "to": "Order"},
            "font-size": {"from": "24px", "to": "30px"},
        }
        assert Path(reference["folder"], "App.jsx").read_text() == "app"

        (folder / "styles.css").write_text("button { font-size: 50px }")
        expect(page.part("desktop", "shop.buy")).to_have_css("font-size", "50px")
        page.frame("mobile").locator(".title").drag_to(page.canvas, target_position={"x": 100, "y": 600})
        until(lambda: json.loads((folder / "manifest.json").read_text())["frames"][1].get("y", 0) > 0, "the move")

        page.click("Implement this design")
        expect(page.dialog).to_contain_text("fake_agent.py")
        expect(page.dialog).to_contain_text("desktop.html, shop.md, mobile.html, styles.css")
        screenshot(page.root, "design-implement")
        page.submit("Start")
        expect(page.notices).to_contain_text("has a copy of this design")
        project.wait_for("success")
    first, lay, _ = (json.dumps(one) for one in agent.calls("session/prompt"))
    assert '"type": "image"' in first and all(f"shop/{name}" in lay for name in ("mobile.html", "shop.md"))


def test_a_draft_stays_with_its_project_a_frame_keeps_its_scroll_and_a_link_is_followed(project):
    agent = project.fake_agent(rule("", "Heard."))
    tall = '<a data-component-id="link" href="my cart.html">Cart</a><div style="height: 5000px"></div>'
    pages = {"desktop.html": screen(more=tall), "my cart.html": screen("Pay")}
    frames = manifest(DESKTOP, MOBILE | {"designPath": "my cart.html"})
    folder = write_design(project, SHOP | pages | {"manifest.json": frames})
    write_design(project, name="zoo")
    with start_design(project) as design, open_designer(design.site.url) as page:
        button = page.part("desktop", "shop.buy")
        expect(page.frame("desktop")).to_be_visible()
        # The frame's word of its scroll has to reach the page before the frame is replaced.
        page.root.evaluate(
            "addEventListener('message', ({ data }) => data.type === 'scrolled' && (window.told = data.y))"
        )
        button.evaluate("() => scrollTo(0, 200)")
        until(lambda: page.root.evaluate("window.told") == 200, "the page to hear of the scroll")
        (folder / "desktop.html").write_text(screen("Later", tall))
        expect(button).to_have_text("Later")
        until(lambda: button.evaluate("() => scrollY") == 200, "the frame to scroll back")

        button.press("Enter")
        page.side.get_by_label("Text", exact=True).fill("Order")
        expect(button).to_have_text("Order")
        page.click("Try out")
        page.part("desktop", "link").evaluate("link => link.click()")
        expect(title := page.frame("desktop").locator(".title")).to_contain_text("back to its page")
        page.click("Point")
        (folder / "my cart.html").write_text(screen("Pay now"))
        expect(button).to_have_text("Pay now")
        page.select("desktop", "shop.buy")
        page.root.keyboard.press("Enter")
        page.side.get_by_label("Font size").fill("40")
        expect(button).to_have_css("font-size", "40px")
        expect(button).to_have_text("Pay now")
        screenshot(page.root, "design-away")
        page.side.get_by_label("Comment").fill("Half a comment")
        title.click()
        expect(button).to_have_text("Order")
        page.message.fill("Half a thought")
        page.root.get_by_label("Project").select_option("zoo")
        expect(page.message).to_have_value("")
        expect(page.chips).to_have_count(0)
        page.select("desktop", "shop.buy")
        expect(page.side.get_by_label("Comment")).to_have_value("")
        page.root.get_by_label("Project").select_option("shop")
        page.root.reload()
        expect(page.message).to_have_value("Half a thought")
        held = []
        page.root.route("**/design.send", lambda request: held.append(request))
        page.click("Send")
        page.root.get_by_label("Project").select_option("zoo")
        with page.root.expect_response("**/design.send"):
            until(lambda: page.frames.count() and held)[0].continue_()
        page.root.get_by_label("Project").select_option("shop")
        page.hears("Heard.")
        expect(page.message).to_have_value("")
    changes = [(chip["frame"]["file"], *chip.get("changes", ())) for chip in attached_to(agent.prompts[0])]
    assert changes == [("desktop.html", "text"), ("my cart.html", "font-size"), ("my cart.html",)]


def test_a_frame_gets_neither_the_token_nor_the_api_and_its_words_stay_text(project):
    folder = write_design(project, SHOP | {"mobile.html": screen().replace("shop.buy", "<img src=x>")})
    with start_design(project) as design, open_designer(design.site.url) as page:
        button = page.part("desktop", "shop.buy")
        seen = button.evaluate("() => JSON.stringify([location, document.referrer, [...location.ancestorOrigins]])")
        assert design.site.token not in seen
        assert button.evaluate("() => { try { return parent.location.href } catch ({ name }) { return name } }") == (
            "SecurityError"
        )
        create = "url => fetch(url, { method: 'POST', mode: 'no-cors', body: '{\"project\": \"made\"}' }).catch(String)"
        button.evaluate(create, f"http://{design.site.host}/{design.site.token}/ask/design.create")
        assert not design_folder(project, "made").exists()

        unasked = {"specflow": True, "type": "select", "element": {"tag": "a", "selector": "a", "anchor": "unasked"}}
        for message in (unasked, None, "x", {"specflow": True, "type": "hover", "element": {"tag": [], "box": 3}}):
            button.evaluate("(_, message) => parent.postMessage(message, '*')", message)
            page.root.evaluate("message => postMessage(message, '*')", message)
        (folder / "desktop.html").unlink()
        expect(page.frame("desktop")).to_contain_text('"desktop.html" does not exist')
        expect(page.side).to_be_hidden()
        (folder / "manifest.json").write_text('{"frames": [')
        expect(page.notices).to_contain_text("not valid JSON")
        page.select("mobile", "<img src=x>")
        expect(page.root.locator("img")).to_have_count(0)
        screenshot(page.root, "design-faults")


@pytest.mark.needs("react/node_modules")
def test_a_react_project_starts_when_asked_is_pointed_at_and_outlives_its_dev_server(project):
    agent = project.fake_agent(rule("Louder", "It is loud."))
    project.env["PATH"] += f":{Path(shutil.which('node')).parent}"
    project.specflow("design", "new", "shop", "--react")
    folder = design_folder(project)
    shutil.copytree(TOOLS / "react/node_modules", folder / "node_modules", symlinks=True, copy_function=shutil.copy)
    with start_design(project) as design, open_designer(design.site.url) as page:
        server = psutil.Process(design.site.pid)

        def vite():
            return [one for one in server.children(recursive=True) if ".bin/vite" in " ".join(one.cmdline())]

        expect(page.notices).to_contain_text("npm run dev")
        assert server.children() == []
        screenshot(page.root, "design-react-idle")
        page.click("Start preview")
        page.select("home-desktop", "home.start")
        page.comment("Louder")
        page.click("Send")
        page.hears("It is loud.")
        [chip] = attached_to(agent.prompts[0])
        assert (chip["frame"]["route"], chip["element"]["text"]) == ("/", "Get started")
        (home := folder / "src/Home.jsx").write_text(home.read_text().replace("Get started", "GO"))
        expect(page.part("home-mobile", "home.start")).to_have_text("GO")
        screenshot(page.root, "design-react")
        assert design.fetch(f"/@fs{project.base}/serve.log")[0] == 404

        source = home.read_text()
        home.write_text(f"{source}\n<<<")
        expect(page.errors("home-mobile")).to_contain_text(re.compile("src/Home.jsx:13.*Unexpected token", re.DOTALL))
        home.write_text(source)

        vite()[0].kill()
        expect(page.notices).to_contain_text("The dev server has ended")
        page.click("Start preview")
        expect(page.part("home-mobile", "home.start")).to_have_text("GO")
        [running] = vite()
        design.site.process.kill()
        until(lambda: not running.is_running() or running.status() == "zombie", "Vite to end with the Designer")
