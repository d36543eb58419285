"""From a change on disk to the refreshed frame in Chromium, with 20 frames open: the median of 9."""

import statistics
import time
from functools import partial

from tests.benchmarks.workload import report
from tests.real.designer_page import open_designer
from tests.support.designs import STYLES, screen, start_design, write_design

FRAMES = 20
# Each frame says when it has drawn a new look. Playwright's own waits poll too seldom for this.
WITNESS = """<script>
let last;
setInterval(() => {
  const button = document.querySelector("button"), look = button.textContent + getComputedStyle(button).fontSize;
  if (look !== last) console.log(`${Date.now()} ${last = look}`);
}, 20);
</script>"""


def measure(project):
    pages = {f"screen-{number:02}.html": screen(more=WITNESS) for number in range(FRAMES)}
    folder = write_design(project, pages | {"styles.css": STYLES, "shared.js": ""})
    with start_design(project) as design, open_designer("about:blank") as page:
        heard = []
        page.root.on("console", lambda line: heard.append(line.text))

        def until_drawn(change, look, count):
            heard.clear()
            began = time.time() * 1000
            change()
            while len(times := [int(line.split()[0]) for line in heard if look in line]) < count:
                page.root.wait_for_timeout(100)
            page.root.wait_for_timeout(330)
            return max(times) - began

        until_drawn(lambda: page.root.goto(design.site.url), "24px", FRAMES)
        for what, name, content, look, count, target in (
            ("its own file", "screen-07.html", lambda size: screen(f"n{size}", WITNESS), "n{}", 1, 500),
            ("a stylesheet of all", "styles.css", "button {{ font-size: {}px }}".format, "{}px", FRAMES, 500),
            ("a script of all", "shared.js", str, "px", FRAMES, 500),
        ):
            times = [
                until_drawn(partial((folder / name).write_text, content(size)), look.format(size), count)
                for size in range(30, 39)
            ]
            report(f"change to refreshed frame, {FRAMES} frames, {what}", statistics.median(times), "ms", target)
