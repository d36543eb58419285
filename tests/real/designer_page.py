"""The Designer, in Chromium or in VS Code's panel."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.real.browser import new_page
from tests.real.graph_page import GraphPage, open_page


class DesignerPage(GraphPage):
    def __init__(self, root):
        super().__init__(root)
        self.talk = root.locator("#talk")
        self.message = root.get_by_label("Message", exact=True)
        self.chips = root.get_by_label("Attached").locator("li")
        self.frames = root.locator(".frame")

    def frame(self, name):
        return self.root.locator(f'[data-frame="{name}"]')

    def part(self, frame, anchor):
        return self.frame(frame).frame_locator("iframe").locator(f'[data-component-id="{anchor}"]')

    def inside(self, frame):
        return self.frame(frame).frame_locator("iframe")

    def errors(self, frame):
        return self.frame(frame).get_by_role("alert")

    def select(self, frame, anchor):
        self.point_at(frame, self.part(frame, anchor))
        expect(self.side.locator("h2")).to_contain_text(anchor)

    def point_at(self, frame, part):
        """By the mouse, since Playwright's own click leaves the canvas's zoom out of account."""
        across, down = part.evaluate(
            "one => (box => [(box.x + box.width / 2) / innerWidth, (box.y + box.height / 2) / innerHeight])"
            "(one.getBoundingClientRect())"
        )
        (iframe := self.frame(frame).locator("iframe")).hover()  # which waits until it lies still
        box = iframe.bounding_box()
        iframe.page.mouse.click(box["x"] + across * box["width"], box["y"] + down * box["height"])

    def comment(self, text):
        self.side.get_by_label("Comment").fill(text)
        self.click("Add comment")

    def say(self, text):
        self.message.fill(text)
        self.click("Send")

    def hears(self, text):
        expect(self.talk.locator(".chat")).to_contain_text(text)
        expect(self.talk.get_by_role("button", name="Send", exact=True)).to_be_visible()


@contextmanager
def open_designer(url, **options):
    with open_page(url, **options) as page:
        yield DesignerPage(page.root)


@contextmanager
def open_with_failing_frames(url):
    """Fails on an error of the page's own scripts only."""
    faults = []
    with new_page(1400, 860) as page:
        page.on("console", lambda line: line.text.startswith("FAULT") and faults.append(line.text))
        page.add_init_script("""for (const type of self === top ? ["error", "unhandledrejection"] : [])
            addEventListener(type, ({ error, reason }) => console.log("FAULT", (error ?? reason).stack))""")
        page.goto(url)
        try:
            yield DesignerPage(page)
        finally:
            assert faults == []
