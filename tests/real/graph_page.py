"""The graph page, in Chromium or in VS Code's panel."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.real.browser import new_page


class GraphPage:
    """The attributes are Playwright locators."""

    def __init__(self, root):
        self.root = root
        self.canvas = root.locator("#canvas")
        self.nodes = self.canvas.locator(".node")
        for name in ("header", "side", "questions", "notices", "broken", "replay", "lists", "alert", "tools"):
            setattr(self, name, root.locator(f"#{name}"))
        self.dialog = root.locator("dialog")
        self.slider = self.replay.get_by_role("slider")

    def node(self, name):
        return self.canvas.locator(f'[data-node="{name}"]')

    def edge(self, key):
        return self.canvas.locator(f'[data-edge="{key}"]')

    def column(self, title):
        return self.root.get_by_role("article", name=title, exact=True)

    def click(self, label, within=None):
        (within or self.root).get_by_role("button", name=label, exact=True).click()

    def submit(self, label, **fields):
        for name, value in fields.items():
            control = self.dialog.get_by_label(name, exact=True)
            (control.select_option if control.evaluate("one => one.tagName") == "SELECT" else control.fill)(value)
        self.click(label, self.dialog)

    def expect_statuses(self, **statuses):
        for name, status in statuses.items():
            if status:
                expect(self.node(name)).to_have_attribute("data-status", status)
            else:
                expect(self.canvas.locator(f'[data-node="{name}"]:not([data-status])')).to_be_attached()

    def place(self, name):
        return self.node(name).locator(".shape").bounding_box()


@contextmanager
def open_page(url, **options):
    """Fails on a script's error, and on anything that the CSP had to block."""
    faults = []
    with new_page(1280, 860, **options) as page:
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(url)
        try:
            yield GraphPage(page)
        finally:
            assert faults == []
