"""The Designer, in Chromium or in VS Code's panel."""

from contextlib import contextmanager

from playwright.sync_api import expect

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

    def select(self, frame, anchor):
        """By the mouse, since Playwright's own click leaves the canvas's zoom out of account."""
        part = self.part(frame, anchor)
        across, down = part.evaluate(
            "one => (box => [(box.x + box.width / 2) / innerWidth, (box.y + box.height / 2) / innerHeight])"
            "(one.getBoundingClientRect())"
        )
        (iframe := self.frame(frame).locator("iframe")).hover()  # which waits until it lies still
        box = iframe.bounding_box()
        iframe.page.mouse.click(box["x"] + across * box["width"], box["y"] + down * box["height"])
        expect(self.side.locator("h2")).to_contain_text(anchor)

    def comment(self, text):
        self.side.get_by_label("Comment").fill(text)
        self.click("Add comment")

    def say(self, text):
        self.message.fill(text)
        self.click("Send")

    def hears(self, text):
        expect(self.talk.locator(".chat")).to_contain_text(text)
        expect(self.talk.get_by_role("button", name="Send")).to_be_visible()


@contextmanager
def open_designer(url, **options):
    with open_page(url, **options) as page:
        yield DesignerPage(page.root)
