"""Finding one's way in the graph page, also with the keyboard alone."""

import re

from playwright.sync_api import expect

from tests.real.accessibility import check_accessibility
from tests.real.browser import needs_chromium, screenshot
from tests.real.graph_page import open_page
from tests.support import flows
from tests.support.flows import END, call, chain, failure, flow, gate, rule, step
from tests.support.site import start_site
from tests.support.waiting import until

pytestmark = needs_chromium
TITLE = "Crème brûlée"

REDRAWN_FORM = """async () => {
  const { el, field, show } = await import(document.querySelector("script").src.replace("main.js", "dom.js"));
  const holder = document.body.appendChild(el("div", ""));
  const draw = (key) => show(holder, key, () => ["A", "B"].map((name) => field(name, el("input", { value: "text" }))));
  draw(1);
  holder.querySelectorAll("input")[1].focus();
  document.activeElement.setSelectionRange(1, 2);
  draw(2);
  const { ariaLabel, selectionStart, selectionEnd } = document.activeElement;
  holder.remove();
  return [ariaLabel, selectionStart, selectionEnd];
}"""


def press(page, *keys):
    for key in keys:
        page.root.keyboard.press(key)


def expect_in_the_middle(page, name):
    def is_there():
        card, canvas = page.place(name), page.canvas.bounding_box()
        sides = (("x", "width"), ("y", "height"))
        return all(abs(card[at] + card[size] / 2 - canvas[at] - canvas[size] / 2) < 8 for at, size in sides)

    expect(page.node(name)).to_have_attribute("aria-selected", "true")
    until(is_there, f"{name} to be in the middle")
    assert page.place(name)["height"] > 30


def test_one_node_among_300_is_reached_by_search_minimap_and_problem(project):
    project.fake_agent()
    nodes = {f"s{number}": step(f"Do part {number}.") for number in range(298)}
    nodes["s240"] = step("Look closely at it, and then count the zebras in the yard.", title=TITLE)
    nodes["s24"] = step("Go on with s240.")
    nodes["s150"] = step("Wait.", "nobody")
    project.workflow(chain(nodes, more=[("s280 > s282", {"when": "1 +"})]))
    with start_site(project) as site, open_page(site.url) as page:
        expect(page.nodes).to_have_count(300)
        found, minimap = page.root.locator("#found").get_by_role("option"), page.root.locator("#minimap")
        press(page, "/", "z", "e", "b")
        expect(found).to_have_text([re.compile(f"{TITLE} step s240….*count the zebras")])
        expect(minimap.locator(".found")).to_have_count(1)
        screenshot(page.root, "web-search")
        press(page, "Enter")
        expect_in_the_middle(page, "s240")
        expect(page.canvas).to_be_focused()

        search = page.root.get_by_role("combobox", name="Find a node")
        press(page, "/")
        for query, names in (("creme BRU", [TITLE]), ("s240", [TITLE, "s24"]), ("okapi", [])):
            search.fill(query)
            expect(found.locator("b")).to_have_text(names)
        expect(page.root.get_by_role("search")).to_contain_text("No node has this.")
        search.fill("s240")
        press(page, "ArrowDown", "Enter")
        expect_in_the_middle(page, "s24")

        page.click("Fit")
        expect(minimap).to_be_hidden()
        press(page, "z")
        expect_in_the_middle(page, "s24")
        box = minimap.locator("svg").bounding_box()
        page.root.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] - 1)
        expect(page.node("s297")).to_be_in_viewport()
        before = minimap.locator(".selected").get_attribute("x")
        page.node("s24").evaluate("node => node.setAttribute('transform', 'translate(900 0)')")
        expect(minimap.locator(".selected")).not_to_have_attribute("x", before)
        press(page, "m")
        expect(minimap).to_be_hidden()

        page.click("2 errors")
        screenshot(page.root, "web-problems")
        page.click("s150", page.side)
        expect_in_the_middle(page, "s150")
        press(page, "p", "p")
        expect(page.side.locator("h2")).to_contain_text("s280 → s282")
        expect(page.node("s280")).to_be_in_viewport()


def test_the_keyboard_keeps_its_place_and_reaches_the_work_and_the_question(project):
    worded = [("ask.drop > why", {"transmit": True, "outputTag": "words", "carry": "answer"}), "why > dropped"]
    nodes = {"ask": gate("Ship?", {"decidedBy": "human"}, ship={}, drop={}), "why": step("Why: <specflow_words>")}
    ends = {"done": END, "dropped": failure()}
    edges = ["start > fix", "fix > ask", "ask.ship > done", *worded]
    agent = project.fake_agent(rule("^Mend", {"wait": "mended"}))
    project.workflow(chain({"mend": step("Mend.")}), "inner")
    path = project.workflow(flow({"fix": call("inner"), **nodes, **ends}, edges))
    text = path.read_text()
    with start_site(project) as site, open_page(site.url) as page:
        assert page.root.evaluate(REDRAWN_FORM) == ["B", 1, 2]
        page.node("done").click()
        page.click("Delete")
        expect(page.node("done")).to_have_count(0)
        page.click("Undo")  # which is then disabled
        expect(page.node("done")).to_have_count(1)
        press(page, "Control+Shift+Z")
        expect(page.node("done")).to_have_count(0)
        page.click("Fit")
        press(page, "Control+Z")
        until(lambda: path.read_text() == text)

        for _ in range(2):
            site.ask("run", path=path, rehearse=True)
        project.start()
        agent.wait_until_at("mended")
        page.expect_statuses(fix="running")
        runs = page.lists.get_by_role("list", name="Runs").get_by_role("link")
        expect(runs).to_have_count(3)
        expect(page.header).to_contain_text(re.compile(r"Run \w+: running"))
        press(page, "w")
        expect_in_the_middle(page, "fix/mend")

        agent.release("mended")
        expect(page.questions).to_contain_text("Ship?")
        runs.first.focus()
        press(page, "ArrowDown", "Enter")
        expect(runs.nth(1)).to_have_attribute("aria-current", "page")
        expect(runs.nth(1)).to_be_focused()
        press(page, "Home", "Enter")
        expect(page.questions).to_contain_text("Ship?")
        press(page, "Tab")
        expect(page.header.get_by_role("button").first).to_be_focused()
        page.root.get_by_role("button", name="Workflows and runs").focus()
        press(page, "Shift+Tab", "Enter")
        expect(page.questions.locator("fieldset")).to_be_focused()
        press(page, "/", "a")
        check_accessibility(page.root)

        page.root.set_viewport_size({"width": 700, "height": 800})
        expect(runs.first).to_be_hidden()
        assert page.questions.bounding_box()["width"] == 700
        page.click("Workflows and runs")
        page.lists.get_by_role("link", name="flow", exact=True).click()
        expect(runs.first).to_be_hidden()
        expect(page.header).to_contain_text(re.compile(r"Run \w+: paused"))

        page.questions.get_by_label("Your message").fill("The roof leaks.")
        page.click("drop", page.questions)
        page.expect_statuses(dropped="error")
        expect(page.node("dropped").locator(".status use")).to_have_attribute("href", "#icon-error")
        press(page, "w")
        expect_in_the_middle(page, "dropped")
        page.click("Fit")
        page.node("ask").click()
        expect(page.side.locator(".words")).to_have_text("Sent with the answer: The roof leaks.")


def test_an_edit_during_a_permission_is_told_of_and_undo_lists_every_file(project):
    project.use_git({"a.py": "a = 1\n"})
    many = flows.sh("n=0; while [ $n -lt 230 ]; do n=$((n+1)); echo > f$n; done")
    agent = project.fake_agent(rule("^First", {"permission": {"title": "Write"}}, many, {"wait": "written"}))
    path = project.workflow(flows.two_steps({"budget": {"turns": 1}}))
    project.start()
    with start_site(project) as site, open_page(site.url) as page:
        expect(page.questions).to_contain_text("Write")
        path.write_text(path.read_text().replace("Second.", "Later."))
        page.click("Yes")
        expect(page.notices).to_contain_text("lacks an edit that was made in flow.yaml. It cannot take one while")
        agent.release("written")
        page.expect_statuses(second="paused")
        page.click("Play", page.header)
        page.click("Go on without it")
        page.expect_statuses(done="success")
        page.click("Undo run…")
        files = page.dialog.get_by_role("list", name="Files").get_by_role("listitem")
        expect(files).to_have_count(200)
        page.click("List all 230 files")
        expect(files).to_have_count(230)
