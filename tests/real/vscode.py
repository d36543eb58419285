"""Real VS Code (code-server, in Chromium) with the built extension installed."""

import json
import re
import shlex
from contextlib import contextmanager, suppress
from urllib.parse import quote, urlencode, urlsplit

import psutil
import pytest
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

from tests.real.browser import CHROMIUM, page_with_cache, screenshot
from tests.real.code_server import code_server
from tests.real.graph_page import GraphPage
from tests.support.forking import forked
from tests.support.node_tools import put_on_path
from tests.support.project import SPECFLOW_LS
from tests.support.waiting import until

SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "editor.scrollBeyondLastLine": False,  # or going to a line scrolls the first lenses out of view
    "editor.stickyScroll.enabled": False,
    "files.autoSave": "off",
    "git.enabled": False,
    "security.workspace.trust.startupPrompt": "never",
    "telemetry.telemetryLevel": "off",
    "terminal.integrated.gpuAcceleration": "off",  # or a terminal's text is not in the page
    "testing.automaticallyOpenTestResults": "neverOpen",  # or they open, but not in a window's first seconds
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
    # Drawing is done by the CPU, so whatever moves slows a test down.
    "editor.cursorBlinking": "solid",
    "workbench.reduceMotion": "on",
    # The pointer rests where it last clicked, and a tooltip there would cover the next target.
    "editor.hover.enabled": "off",
    "workbench.hover.delay": 1_000_000,
    "editor.lightbulb.enabled": "off",  # it would cover a line's start, or the lens above it
}
_MACHINE_SETTINGS = {"specflow.run.confirm": "never"}  # unless a test is about the list of programs
# A toast comes when it will, so a click goes through it, unless it is for one of its buttons. And no spinner turns.
_STYLE = """if (window === top) {
    document.adoptedStyleSheets.push(new CSSStyleSheet());
    document.adoptedStyleSheets.at(-1).replaceSync(`
        .notifications-toasts, .notifications-toasts * { pointer-events: none !important }
        .notifications-toasts .monaco-button { pointer-events: auto !important }
        .progress-bit, .codicon, .codicon::before { animation: none !important }
    `);
}"""
_LINE_NUMBER = """line => [...line.closest(".monaco-editor")?.querySelectorAll(".line-numbers") ?? []]
    .find(number => number.parentElement.style.top === line.style.top)?.textContent"""
# A lens is placed by its offset, and belongs to the first line below it.
_LENSES = """editor => {
    const top = element => element.getBoundingClientRect().top;
    const text = element => element.textContent.replaceAll("\\u00a0", " ").trim();
    const lines = [...editor.querySelectorAll(".view-line")].sort((a, b) => top(a) - top(b));
    return [...editor.querySelectorAll(".codelens-decoration")].filter(row => row.offsetHeight).map(row => ({
        id: row.getAttribute("widgetid"),
        line: text(lines.find(line => top(line) > top(row)) ?? row),
        titles: text(row).split(" | "),
    }));
}"""

needs_vscode = pytest.mark.needs("editors/bin/code-server", CHROMIUM)


class VSCode:
    """The attributes are Playwright locators. Only the lines that are in view are in the page."""

    def __init__(self, page, process, settings_file):
        self.page = page
        self._process = process
        self._settings_file = settings_file
        self.editor = page.locator(".editor-instance .monaco-editor[role=code]")
        self.errors = self.editor.locator(".squiggly-error")
        self.hover = page.locator(".monaco-hover:visible")
        self.suggestions = page.locator(".suggest-widget.visible .monaco-list-row")
        self.question = page.locator(".quick-input-widget")
        self.input = self.question.locator(".quick-input-box input")
        self.dialog = page.locator(".monaco-dialog-box")
        self.diffs = page.locator(".multiDiffEditor")
        self.messages = page.locator(".notification-toast")
        self.status = page.locator('.statusbar-item[id$="specflow.status"]')
        self.output = page.locator(".output-view .view-lines")
        self.graph = GraphPage(page.frame_locator("iframe.webview.ready").frame_locator("#active-frame"))
        self.rows = page.locator(".sidebar .monaco-list-row")
        self.gutter_marks = self.editor.locator(".view-line [class*=TextEditorDecorationType]")
        self.terminal = page.locator(".terminal-wrapper.active .xterm-rows")

    def command(self, title):
        self._pick(f">{title}", has=self.page.get_by_text(title, exact=True))

    def open(self, file):
        self._pick(str(file), has_text=file.name)
        expect(self.page.locator(f'.editor-instance .monaco-editor.focused[data-uri$="/{file.name}"]')).to_be_visible()

    def choose(self, text):
        self._choose(has_text=text)

    def _choose(self, timeout=None, **row):
        """One event, since a list that is redrawn between a press and a release drops the click."""
        rows = self.question.locator(".monaco-list-row:visible")
        rows.filter(**row).first.dispatch_event("click", timeout=timeout)

    def insist(self, action, effect):
        """VS Code drops a click on a row that it is redrawing."""

        def worked():
            with suppress(PlaywrightTimeout):
                action()
                effect.wait_for(timeout=8000)
                return True
            return False

        until(worked, f"{effect}")

    def _pick(self, typed, **row):
        """The palette closes when something takes the focus, and lacks commands that came after it opened."""

        def picked():
            with suppress(PlaywrightTimeout):
                self.press("F1")
                self.input.fill(typed, timeout=4000)
                self._choose(timeout=4000, **row)
                return True
            self.press("Escape")
            return False

        until(picked, f"{typed} in the palette")

    def show_fixes(self, title):
        """New diagnostics cancel the request, and VS Code then says that there are none."""
        offered = self.page.locator(".action-widget").first.get_by_text(title)
        self.insist(lambda: offered.is_visible() or self.press("Control+."), offered)

    def configure(self, settings):
        self._settings_file.write_text(json.dumps(_MACHINE_SETTINGS | settings))

    def reload(self):
        self.page.reload()
        self.wait_until_ready()

    def wait_until_ready(self):
        """The editor appears before the extensions, which bring both the palette's commands and the language."""
        expect(self.page.locator(".editor-instance[data-mode-id=yaml]")).to_be_visible()

    def go_to_end_of(self, text):
        """Puts the cursor at the end of the line that holds the text. By keys, which no widget can be in the way of."""
        line = self.editor.locator(".view-line", has_text=text)

        def arrived():
            if number := line.evaluate(_LINE_NUMBER):
                with suppress(PlaywrightTimeout):
                    self.focus_editor()
                    self.press("Control+g")
                    self.input.fill(f":{number}", timeout=4000)
                    self._choose(timeout=4000, has_text=re.compile(rf"line {number}\b"))
                    focused = self.editor.and_(self.page.locator(".focused"))
                    focused.locator(".active-line-number").get_by_text(number, exact=True).wait_for(timeout=4000)
                    return True
                self.press("Escape")
            return False

        until(arrived, f"the cursor to reach {text!r}")
        self.press("End")

    def focus_editor(self):
        self.editor.locator(".native-edit-context, textarea.inputarea").focus()

    def type(self, text):
        self.page.keyboard.type(text)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def answer(self, title, text=None):
        """Without a text, accepts what the input box offers."""
        expect(self.question.locator(".quick-input-title")).to_have_text(title)
        if text is not None:
            self.input.fill(text)
        self.input.press("Enter")

    def lenses(self, line):
        """The titles above the line that has this text."""
        return self._lens_row(line).get("titles", [])

    def wait_for_lenses(self, line, *titles):
        try:
            until(lambda: self.lenses(line) == list(titles))
        except AssertionError:
            raise AssertionError(f"above {line!r} stands {self.lenses(line)}, not {list(titles)}") from None

    def click_lens(self, line, title):
        def clicked():
            row = self.editor.locator(f'[widgetid="{self._lens_row(line).get("id")}"]')
            button = row.get_by_role("button", name=title, exact=True)
            with suppress(PlaywrightTimeout):  # a refresh may replace the row
                button.wait_for(timeout=500)
                button.click(timeout=5000)
                return True
            return False

        until(clicked, f"the lens {title} above {line}")

    def wait_for_output(self, text):
        until(lambda: text in self.output_text(), f"the output {text!r}")

    def output_text(self):
        lines = self.output.locator(".view-line").evaluate_all(
            "lines => lines.map(line => [line.offsetTop, line.textContent])"
        )
        return "\n".join(text for _, text in sorted(lines)).replace("\xa0", " ")

    def chat(self, prompt):
        expect(self.terminal).to_contain_text(re.compile(r"you>\s*$"))
        self.type_in_terminal(f"{prompt}\n")

    def type_in_terminal(self, text):
        self.page.locator(".terminal-wrapper.active .xterm-helper-textarea").press_sequentially(text)

    def programs(self, word):
        """The ids of VS Code's processes that have this argument."""
        found = set()
        for process in self._process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if word in process.cmdline():
                    found.add(process.pid)
        return found

    def screenshot(self, name):
        screenshot(self.page, name)

    def _lens_row(self, line):
        """An inlay hint may follow the line's text."""
        return next((row for row in self.editor.evaluate(_LENSES) if row["line"].startswith(line)), {})


@contextmanager
def start_vscode(
    project, file, *, folder=None, server_on_path=True, settings=None, trusted=True, size=(1280, 1100), confirms=False
):
    """Opens the YAML `file` in a window on `folder`, by default the project's root. That may be a .code-workspace."""
    if server_on_path:
        put_on_path(project, "specflow-ls", f'exec {shlex.join(forked(SPECFLOW_LS))} "$@"')
    folder = folder or project.root
    with code_server(project, trusted=trusted) as server, page_with_cache(server.url, *size) as page:
        # The remote settings, because those of machine scope are read only from there.
        settings_file = server.data / "Machine" / "settings.json"
        user, machine = SETTINGS | (settings or {}), {} if confirms else _MACHINE_SETTINGS
        for path, values in ((server.data / "User/settings.json", user), (settings_file, machine)):
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps(values))
        code = VSCode(page, server.process, settings_file)
        payload = json.dumps([["openFile", f"vscode-remote://{urlsplit(server.url).netloc}{quote(str(file))}"]])
        query = {"folder" if folder.is_dir() else "workspace": folder, "payload": payload}
        page.add_init_script(_STYLE)
        page.goto(f"{server.url}/?{urlencode(query, quote_via=quote)}")
        code.wait_until_ready()
        try:
            yield code
        except Exception:
            code.screenshot("failure")
            raise
