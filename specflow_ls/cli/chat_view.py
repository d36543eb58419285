"""A conversation on a terminal, with replies rendered as Markdown while they stream."""

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import Segment
from rich.text import Text

from specflow_ls.cli.transcript import PlainTranscript
from specflow_ls.runs.log_lines import side_lines
from specflow_ls.runs.store.log import Entry
from specflow_ls.text import inert

_REDRAW_SECONDS = 0.06
_PREVIEWED_CHARACTERS = 20_000


class _Reply(Markdown):
    """Markdown in which everything stays text: tags are shown, and links are spelt out."""

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False, code_theme="ansi_dark")
        # No `entity` rule either: `&#27;` would become an escape character.
        parser = (
            MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable(["entity", "image"])
        )
        self.parsed = parser.parse(inert(text))
        for token in (child for block in self.parsed for child in block.children or ()):
            if token.type == "softbreak":
                token.type = "hardbreak"  # agents mean their line breaks


class _Tail:
    """The end of a reply that is still growing. A live view cannot redraw what has scrolled away."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = console.render_lines(_Reply(self._text[-_PREVIEWED_CHARACTERS:]), options, pad=False)
        for line in lines[-max(3, console.height - 3) :]:
            yield from line
            yield Segment.line()


class RichTranscript(PlainTranscript):
    def __init__(self) -> None:
        super().__init__(with_prompts=True)
        self._console = Console(highlight=False)
        self._live: Live | None = None
        self._pieces: list[str] = []
        self.streaming = False

    def show(self, entry: Entry) -> None:
        if entry["kind"] == "text":
            self._pieces.append(entry["text"])
            if self.streaming:
                self._preview()
        elif entry["kind"] == "prompt":
            self.end_turn()
            self._tools.clear()
            who = "you" if entry["purpose"] == "chat" else str(entry.get("node"))
            self._console.print(Text.assemble("\n", (f"{who}> ", "bold cyan"), (inert(entry["text"]).strip(), "dim")))
        elif lines := side_lines(entry, self._tools):
            self.end_turn()
            self._console.print(Text("\n".join(lines), style="yellow" if entry["kind"] == "notice" else "magenta"))

    def end_turn(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None
        text, self._pieces = "".join(self._pieces), []
        if text.strip():
            self._console.print(_Reply(text))

    def _preview(self) -> None:
        if self._live is None:
            # Redrawn on a timer, so that the last piece before a silence is shown too.
            self._live = Live(
                console=self._console,
                transient=True,
                refresh_per_second=1 / _REDRAW_SECONDS,
                get_renderable=lambda: _Tail("".join(self._pieces)),
            )
            self._live.start()
