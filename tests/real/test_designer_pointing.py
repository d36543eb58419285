"""In Chromium: nothing that is typed or pointed at is lost, and a frame says where it is and what went wrong."""

import base64
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.real.accessibility import check_accessibility
from tests.real.browser import needs_chromium, screenshot
from tests.real.designer_page import open_designer, open_with_failing_frames
from tests.real.real_agents import TOOLS
from tests.support.designs import (
    DESKTOP,
    SHOP,
    attached_to,
    manifest,
    screen,
    start_design,
    write_design,
)
from tests.support.flows import rule

pytestmark = needs_chromium
ONE_FRAME = SHOP | {"manifest.json": manifest(DESKTOP)}


def test_a_draft_outlasts_selections_a_reload_a_restart_and_a_failed_turn(project):
    form = {"mode": "form", "message": "Which?", "requestedSchema": {"properties": {"tone": {"type": "string"}}}}
    agent = project.fake_agent(
        rule("Like this", {"exit": 9}, times=1),
        rule("Like this", {"request": "elicitation/create", "params": form}),
        capabilities={"promptCapabilities": {"image": True}},
    )
    write_design(project, ONE_FRAME)
    with open_designer("about:blank") as page:
        comment, unanswered = page.side.get_by_label("Comment"), page.root.get_by_label("Unanswered message")
        with start_design(project) as design:
            page.root.goto(design.site.url)
            page.select("desktop", "shop.buy")
            comment.fill("Rounder")
            page.select("desktop", "shop.header")
            expect(comment).to_have_value("")
            comment.fill("Darker")
            page.select("desktop", "shop.buy")
            expect(comment).to_have_value("Rounder")
            picture = page.root.screenshot()
            with page.root.expect_file_chooser() as choosing:
                page.click("Image…")
            files = {"broken.png": b"no picture", "mood.png": picture}
            choosing.value.set_files([{"name": n, "mimeType": "image/png", "buffer": b} for n, b in files.items()])
            expect(page.alert).to_contain_text("broken.png is damaged")
            expect(page.chips.get_by_alt_text("mood.png")).to_have_js_property("naturalWidth", 128)

            page.root.route("**/design.keep", lambda request: request.abort())
            page.message.fill("Like this.")
            expect(page.talk).to_contain_text("only in this tab")
            page.root.once("dialog", lambda dialog: dialog.accept())
            page.root.reload()
            expect(page.message).to_have_value("Like this.")
            page.message.fill("Like this one.")
            expect(page.talk).to_contain_text("only in this tab")
            page.root.unroute("**/design.keep")  # and it tries again by itself
            expect(page.talk).not_to_contain_text("only in this tab")
            assert design.until(bool)["draft"]["message"]["text"] == "Like this one."
        with start_design(project) as design:
            page.root.goto(design.site.url)
            expect(page.message).to_have_value("Like this one.")
            expect(comment).to_have_value("Rounder")
            expect(page.chips).to_have_count(3)
            page.click("Send")
            expect(unanswered.locator("li")).to_have_count(3)
            expect(comment).to_have_value("")
            screenshot(page.root, "design-unanswered")
            check_accessibility(page.root)
            page.click("Edit")
            expect(page.chips).to_have_count(3)
            expect(page.message).to_have_value("Like this one.")
            page.click("Send")
            (tone := page.talk.get_by_label("tone")).fill("warm")
            page.message.fill("Next thought")
            page.root.reload()
            expect(tone).to_have_value("warm")
            page.click("New")
            expect(page.talk).to_contain_text("In “")
            expect(tone).to_have_value("warm")
            page.click("Cancel the turn")
            agent.script(rules=[rule("", "Done.")], capabilities={"promptCapabilities": {"image": True}})
            unanswered.get_by_role("button", name="Retry here").dblclick()
            page.hears("Done.")
            expect(unanswered).to_have_count(0)
            expect(page.message).to_have_value("Next thought")
    said = [[(one["element"]["anchor"], one["comment"]) for one in attached_to(text)] for text in agent.prompts]
    assert said == [[("shop.buy", "Rounder"), ("shop.header", "Darker")]] * 3
    assert all(base64.b64encode(picture).decode() in str(call) for call in agent.calls("session/prompt"))


def cards(*names):
    """Nothing in them has an anchor, and their buttons are all alike."""
    style = "<style>li button { text-transform: uppercase; transition: font-size 9s }</style>"
    items = "".join(f"<li>{name} <button>Add <i hidden>not</i>it</button></li>" for name in names)
    return screen(more=f"{style}<ul>{items}</ul>")


def test_a_tried_change_stays_with_its_element_when_the_file_changes(project):
    agent = project.fake_agent(rule("", "Heard."))
    file = write_design(project, ONE_FRAME | {"desktop.html": cards("Kenya", "Peru")}) / "desktop.html"
    with start_design(project) as design, open_designer(design.site.url) as page:

        def button(name):
            return page.inside("desktop").locator("li", has_text=name).locator("button")

        page.point_at("desktop", button("Peru"))
        (size := page.side.get_by_label("Font size")).fill("40")
        expect(button("Peru")).to_have_css("font-size", "40px")
        file.write_text(cards("Java", "Kenya", "Peru"))
        expect(page.side).to_contain_text("li:nth-of-type(3)")
        design.until(lambda state: "li:nth-of-type(3)" in str(state["draft"]["message"]["chips"]))
        expect(button("Peru")).to_have_css("font-size", "40px")
        expect(button("Kenya")).to_have_css("font-size", "24px")
        expect(size).to_be_focused()
        expect(size).to_have_value("40")

        file.write_text(cards("Cuba"))
        expect(page.chips).to_contain_text("not shown now")
        expect(button("Cuba")).to_have_css("font-size", "24px")
        screenshot(page.root, "design-missing")
        check_accessibility(page.root)
        file.write_text(cards("Peru", "Cuba"))
        expect(page.side).to_contain_text("li:nth-of-type(1)")
        expect(button("Peru")).to_have_css("font-size", "40px")
        page.message.press_sequentially("So.\nTyped as it goes")
        page.hears("Heard.")
        expect(page.message).to_have_value("Typed as it goes")
        expect(size).to_have_value("24px")

        page.point_at("desktop", heading := page.inside("desktop").locator("h1"))
        (comment := page.side.get_by_label("Comment")).fill("Shorter")
        for number, grab in enumerate(("field.focus()", "box.showModal()")):
            grabbing = f"<input id=field><dialog id=box><input></dialog><script>{grab}</script>"
            file.write_text(cards().replace("Fresh", f"Roast {number}") + grabbing)
            expect(heading).to_contain_text(f"Roast {number}")
            expect(page.side.get_by_label("Text")).to_have_value(f"Roast {number} beans, every week")
            expect(comment).to_be_focused()
            page.root.keyboard.type("!")
        expect(comment).to_have_value("Shorter!!")
    [chip] = attached_to(agent.prompts[0])
    assert chip["changes"] == {"font-size": {"from": "24px", "to": "40px"}} and "missing" not in chip["element"]
    assert chip["element"]["text"] == "Add it" and "li:nth-of-type(1)" in chip["element"]["selector"]


def test_a_frame_shows_its_errors_keeps_its_place_and_is_led_back_by_its_title(project):
    agent = project.fake_agent(rule("", "Fixed."))
    scripts = '\n<script>let = = 1</script><script src="app.js"></script><script src="gone.js"></script>'
    reading = "fetch('notes.txt').then((reply) => reply.json())"
    files = {"desktop.html": screen(more=scripts), "app.js": f"{reading}\n\nnull.price", "notes.txt": "Notes"}
    folder = write_design(project, ONE_FRAME | files)
    with start_design(project) as design, open_with_failing_frames(design.site.url) as page:
        errors, body = page.errors("desktop"), page.inside("desktop").locator("body")
        title, button = page.frame("desktop").locator(".title"), page.part("desktop", "shop.buy")

        def place():
            return button.evaluate("() => location.pathname + location.search + location.hash")

        def come_back():
            expect(title).to_contain_text("back to its page")
            title.click()
            expect(title).not_to_contain_text("back to its page")
            assert place() == "/desktop.html"

        for told in ("desktop.html:9SyntaxError", "app.js:1Syntax", "app.js:3TypeError", "/gone.js does not exist"):
            expect(errors).to_contain_text(told)
        page.message.fill("My own words")
        screenshot(page.root, "design-errors")
        check_accessibility(page.root)
        page.click("Send to the agent")
        page.hears("Fixed.")
        expect(page.message).to_have_value("My own words")
        [chip] = attached_to(agent.prompts[0])
        assert chip["frame"]["file"] == "desktop.html" and "My own words" not in agent.prompts[0]
        assert [{"file": "app.js", "line": 3}] in [error.get("stack") for error in chip["errors"]]
        (folder / "desktop.html").write_text(screen("Mended"))
        expect(button).to_have_text("Mended")
        expect(errors).to_have_count(0)

        page.click("Try out")
        body.evaluate("() => history.pushState(null, '', '?q=a%20b#/cart')")
        expect(title).to_contain_text("back to its page")
        (folder / "desktop.html").write_text(screen("Later"))
        expect(button).to_have_text("Later")
        assert place() == "/desktop.html?q=a%20b#/cart"
        page.root.reload()
        assert place() == "/desktop.html?q=a%20b#/cart"
        page.click("Wireframe")
        assert place() == "/desktop.html?q=a%20b&view=wireframe#/cart"
        page.click("High fidelity")
        come_back()

        page.click("Try out")
        body.evaluate("() => { location.href = 'cart.html' }")
        expect(errors).to_contain_text("There is no page at /cart.html")
        come_back()
        body.evaluate("() => { location.href = 'notes.txt' }")
        come_back()


APP = """import { memo, useSyncExternalStore } from "react";
import { createRoot } from "react-dom/client";
import { Pay } from "./Pay.tsx";

const follow = (changed) => addEventListener("hashchange", changed);
const Cart = memo(function Cart() {
  return <Pay />;
});

function App() {
  const route = useSyncExternalStore(follow, () => location.hash);
  if (route !== "#/cart") return <main><h1>Home</h1></main>;
  return (
    <main>
      <h1 data-component-id="cart.title">Your cart</h1>
      <Cart />
    </main>
  );
}
createRoot(document.getElementById("app")).render(<App />);
"""
PAY = """interface Price {
  cents: number;
}

export function Pay({ price }: { price?: Price }) {
  const label = "Pay now";
  return <button data-component-id="pay" style={{ textTransform: "uppercase" }}>{label}</button>;
}
"""


@pytest.mark.needs("react/node_modules")
def test_a_react_element_and_a_render_error_name_their_component_file_and_line(project):
    agent = project.fake_agent(rule("TypeError", "Fixed."), rule("", "Heard."))
    project.env["PATH"] += f":{Path(shutil.which('node')).parent}"
    project.specflow("design", "new", "shop", "--react")
    files = {"src/main.jsx": APP, "src/Pay.tsx": PAY, "manifest.json": manifest({"id": "app", "route": "/"})}
    folder = write_design(project, files)
    shutil.copytree(TOOLS / "react/node_modules", folder / "node_modules", symlinks=True, copy_function=shutil.copy)
    with start_design(project) as design, open_with_failing_frames(design.site.url) as page:
        page.click("Start preview")
        page.click("Try out")
        page.inside("app").get_by_text("Home").evaluate("() => { location.hash = '/cart' }")
        expect(page.frame("app").locator(".title")).to_contain_text("back to its page")
        page.click("Point")
        page.select("app", "cart.title")  # whose node React made for the other heading
        expect(page.side).to_contain_text("App src/main.jsx:15")
        page.select("app", "pay")
        expect(page.side).to_contain_text("Pay src/Pay.tsx:7")
        page.side.get_by_label("Comment").fill("Larger")
        (folder / "src/Pay.tsx").write_text(f"// Two more\n// lines.\n{PAY}")
        expect(page.side).to_contain_text("Pay src/Pay.tsx:9")
        expect(page.errors("app")).to_have_count(0)
        screenshot(page.root, "design-react-source")
        page.click("Send")
        page.hears("Heard.")

        (folder / "src/Pay.tsx").write_text(PAY.replace('"Pay now"', "price.cents"))
        expect(page.errors("app")).to_contain_text("src/Pay.tsx:6TypeError")
        screenshot(page.root, "design-react-error")
        page.click("Send to the agent")
        page.hears("Fixed.")
        (folder / "src/Pay.tsx").write_text(f'\nimport "./gone.js";\n{PAY}')
        expect(page.errors("app")).to_contain_text('src/Pay.tsx:2Failed to resolve import "./gone.js"')
        (folder / "src/Pay.tsx").write_text(PAY)
        expect(page.part("app", "pay")).to_be_visible()
        expect(page.errors("app")).to_have_count(0)
    [comment], [failure] = map(attached_to, agent.prompts)
    element = comment["element"]
    assert (comment["frame"]["route"], failure["frame"]["route"], element["text"]) == ("/#/cart", "/#/cart", "Pay now")
    assert [element["source"], *element["usedIn"]] == [
        {"component": "Pay", "file": "src/Pay.tsx", "line": 9},
        {"component": "Cart", "file": "src/main.jsx", "line": 7},
        {"component": "App", "file": "src/main.jsx", "line": 16},
        {"file": "src/main.jsx", "line": 20},
    ]
    assert failure["errors"][0]["stack"] == [{"file": "src/Pay.tsx", "line": 6}]
