"""How a followed run looks: plain lines in a pipe, and a live view on a terminal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from specflow_ls.cli.keyboard import without_echo
from specflow_ls.cli.narration import MARKS
from specflow_ls.engine.record import NodeStatus
from specflow_ls.runs.log import Entry, LogReader
from specflow_ls.runs.observe import Run
from specflow_ls.wording import duration, inert, one_line

_WORRYING_SILENCE = 30  # seconds. An agent that retries its model may say nothing for a minute
_TAIL_LINES = 6
_TAIL_CHARACTERS = 4000


class PlainProgress:
    @contextmanager
    def showing(self) -> Iterator[None]:
        yield

    def say(self, status: NodeStatus, line: str) -> None:
        print(line)

    def update(self) -> None:
        """Nothing moves."""


class LiveProgress(PlainProgress):
    """Finished nodes scroll by, above the running one and the last lines from its agent."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._console = Console(highlight=False)
        self._live: Live
        self._log = LogReader(run.folder.log, from_end=True)
        self._spinner = Spinner("dots", style="cyan")
        self._tail = ""
        self._tool = ""
        self._speaker: str | None = None
        self._drawn = 0.0
        self._heard = 0.0

    @contextmanager
    def showing(self) -> Iterator[None]:
        # A new one each time: a restarted view would erase as many lines as it last had.
        self._live = Live(console=self._console, transient=True, auto_refresh=False)
        with without_echo(), self._live:
            yield

    def say(self, status: NodeStatus, line: str) -> None:
        if status != "running":
            mark, style = MARKS[status]
            self._console.print(Text.assemble((mark, style), " ", line))

    def update(self) -> None:
        if time.monotonic() - self._drawn < 0.08:
            return
        self._drawn = time.monotonic()
        for entry in self._log.read():
            self._heard = entry["at"]
            self._take(entry)
        self._live.update(self._view(), refresh=True)

    def _take(self, entry: Entry) -> None:
        if entry.get("node") != self._speaker and entry["kind"] in ("text", "tool"):
            self._speaker, self._tail = entry.get("node"), ""  # nodes work side by side
        if entry["kind"] == "prompt":
            self._tail = ""
        elif entry["kind"] == "text":
            self._tail = (self._tail + entry["text"])[-_TAIL_CHARACTERS:]
        elif entry["kind"] == "tool" and entry["id"] != self._tool:
            self._tool = entry["id"]
            self._tail = f"{self._tail[-_TAIL_CHARACTERS:]}\n⚙ {one_line(entry['title'])}\n"

    def _view(self) -> RenderableType:
        turns = [
            f"{turn.node} ({turn.session}{'' if turn.purpose == 'step' else ', ' + turn.purpose}) "
            + duration(max(0, time.time() - turn.at))
            for turn in self._run.record.turns
        ]
        talking = {turn.node for turn in self._run.record.turns}
        turns += [name for name in self._run.record.open if name not in talking]
        turns += ["the supervisor"] * self._run.record.at_checkpoint
        silence = time.time() - max([self._heard, *(turn.at for turn in self._run.record.turns)])
        quiet = f", silent for {duration(silence)}" if talking and silence > _WORRYING_SILENCE else ""
        self._spinner.update(text=Text(", ".join(turns) + quiet))
        lines = Text(inert(self._tail), style="dim").wrap(self._console, max(10, self._console.width - 2))
        return Group(self._spinner, *[Text("  ") + line for line in lines if line.plain.strip()][-_TAIL_LINES:])
