"""How a followed run looks: plain lines in a pipe, and a live view on a terminal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.cells import cell_len
from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from specflow_ls.cli.activity import Activity, ItemList, ToolCall, Worker
from specflow_ls.cli.keyboard import without_echo
from specflow_ls.cli.narration import MARKS, Narrator
from specflow_ls.engine import events as ev
from specflow_ls.engine.record import NodeStatus
from specflow_ls.runs.items import SHORT_LIST, is_in_long_list, tally
from specflow_ls.runs.observe import Change, Run
from specflow_ls.text import duration, inert, one_line
from specflow_ls.workspace.layout import stamp

_QUIET_SECONDS = 30  # after which a log says what is at work. Some services end a job that prints nothing
_FRAME_SECONDS, _CALM_FRAME_SECONDS = 0.08, 1.0
_CALM_SECONDS = 3  # without news, after which the view moves only with its clocks
_TAIL_LINES = 6  # for all the nodes together
_MOST_WORKERS, _MOST_BARS = 8, 4
_BAR_CELLS = 20


class PlainProgress:
    def __init__(self, run: Run, since: float, *, with_usage: bool = False) -> None:
        """Tool calls from before `since` are no news."""
        self._run = run
        self._since = since
        self._activity = Activity(run)
        self._narrator = Narrator(run, with_usage=with_usage)
        self._spent = self._activity.spent()
        self._tenths: dict[str, int] = {}  # of each long list, as last told
        self._next_status = time.monotonic() + (0 if run.record.turns else _QUIET_SECONDS)

    @contextmanager
    def showing(self) -> Iterator[None]:
        yield

    def catch_up(self) -> None:
        changes = self._run.refresh()
        calls = [call for call in self._activity.listen() if call.at >= self._since]
        calls = [call for call in calls if not is_in_long_list(self._run.record, call.node)]
        for change in changes:
            while calls and calls[0].at <= change.event.at and not isinstance(change.event, ev.NodeStarted):
                self._tell_call(calls.pop(0))
            self._tell(change)
        for call in calls:
            self._tell_call(call)

    def update(self) -> None:
        spent, is_due = self._activity.spent(), time.monotonic() >= self._next_status
        lists = [one for one in self._activity.lists() if not is_in_long_list(self._run.record, one.node)]
        long = [one for one in lists if one.counts["total"] > SHORT_LIST]
        told, self._tenths = self._tenths, {one.node: _tenths(one) for one in long}
        for one in lists if is_due else (one for one in long if _tenths(one) != told.get(one.node, 0)):
            self._print(_status_line(self._run.shown(one.node), tally(one.counts), one.time, one.spent, tool=""))
        if is_due:
            for worker in self._activity.workers()[: _MOST_WORKERS if lists else None]:
                self._print(_status_line(worker.name, worker.time, worker.note, spent, tool=worker.tool))
        elif spent != self._spent and not long:
            self._print(f"  {spent}")
        self._spent = spent

    def seconds_to_update(self) -> float:
        """If the run has no news until then."""
        return max(self._next_status - time.monotonic(), _CALM_FRAME_SECONDS)

    def _tell(self, change: Change) -> None:
        for said in self._narrator.lines(change):
            self._say(*said)

    def _say(self, status: NodeStatus, line: str) -> None:
        self._print(line)

    def _tell_call(self, call: ToolCall) -> None:
        self._print(
            _status_line(one_line(self._run.shown(call.node)), duration(call.seconds), self._spent, tool=call.title)
        )

    def _print(self, line: str) -> None:
        print(line)
        self._next_status = time.monotonic() + _QUIET_SECONDS


def _tenths(one: ItemList) -> int:
    return (one.counts["done"] + one.counts["failed"]) * 10 // one.counts["total"]


def _status_line(name: str, *facts: str, tool: str) -> str:
    return f"  {name}: {', '.join(filter(None, [*facts, tool and f'tool: {tool}'])) or 'at work'}"


class LiveProgress(PlainProgress):
    """Finished nodes scroll by. Below them are those at work, each with its latest tool call and its last words."""

    def __init__(self, run: Run, since: float) -> None:
        super().__init__(run, since, with_usage=not run.header.rehearsal)
        self._console = Console(highlight=False)
        self._is_unicode = self._console.encoding.startswith("utf")
        self._live: Live
        self._spinner = Spinner("dots" if self._is_unicode else "line")
        self._drawn = 0.0
        self._frames = 0
        self._news: tuple[object, float] = None, 0.0  # with the time at which it came

    @contextmanager
    def showing(self) -> Iterator[None]:
        # A new one each time: a restarted view would erase as many lines as it last had.
        self._live = Live(console=self._console, transient=True, auto_refresh=False)
        with without_echo(), self._live:
            yield

    def update(self) -> None:
        if (news := (self._run.events_read, stamp(self._run.folder.log))) != self._news[0]:
            self._news = news, time.monotonic()
        if time.monotonic() - self._drawn < _FRAME_SECONDS:
            return
        self._drawn, self._frames = time.monotonic(), self._frames + 1
        lists, workers = self._activity.lists()[:_MOST_BARS], self._activity.workers()
        shown = workers[: _MOST_WORKERS if lists else None]
        lines = [line for worker in shown for line in self._lines(worker, _TAIL_LINES // len(workers) * (not lists))]
        lines += [Text(f"  and {len(workers) - len(shown)} more", style="dim")] * (shown != workers)
        bars = [line for one in lists for line in self._bar(one)]
        lines = [*lines[: max(0, self._console.height - len(bars) - 2)], *bars] if bars else lines
        if (spent := self._activity.spent()) and all(one.spent != spent for one in lists):
            lines.append(Text(spent, style="dim"))
        for line in lines:
            line.truncate(self._console.width, overflow="ellipsis" if self._is_unicode else "crop")
        self._live.update(Group(*lines), refresh=True)

    def seconds_to_update(self) -> float:
        is_calm = (now := time.monotonic()) - self._news[1] > _CALM_SECONDS
        return self._drawn + (_CALM_FRAME_SECONDS if is_calm else _FRAME_SECONDS) - now

    def _say(self, status: NodeStatus, line: str) -> None:
        if status != "running":
            mark, style = MARKS[status]
            self._console.print(Text.assemble((mark if self._is_unicode else "*", style), " ", line))

    def _tell_call(self, call: ToolCall) -> None:
        """The view has the latest one."""

    def _bar(self, one: ItemList) -> list[Text]:
        """On two lines if one is too narrow, since the cost must not be cut off."""
        counts, (full, empty) = one.counts, "━─" if self._is_unicode else "#-"
        failed = -(-counts["failed"] * _BAR_CELLS // max(1, counts["total"]))  # one among thousands still shows
        done = min(counts["done"] * _BAR_CELLS // max(1, counts["total"]), _BAR_CELLS - failed)
        cells = (full * done, "green"), (full * failed, "red"), (empty * (_BAR_CELLS - done - failed), "dim")
        bar = Text.assemble((self._run.shown(one.node), "bold"), " ", *cells, " ", tally(counts))
        cost = Text(", ".join(filter(None, [one.time, one.spent])), style="dim")
        is_wide = bar.cell_len + cost.cell_len + 2 <= self._console.width
        return [Text.assemble(bar, "  ", cost)] if is_wide else [bar, Text.assemble("  ", cost)]

    def _lines(self, worker: Worker, tail_lines: int) -> Iterator[Text]:
        frames, width = self._spinner.frames, self._console.width
        name = Text(worker.name)
        name.truncate(max(8, width - cell_len(worker.time) - 3), overflow="ellipsis" if self._is_unicode else "crop")
        frame = frames[self._frames % len(frames)]
        yield Text.assemble((frame, "cyan"), " ", name, " ", worker.time)
        if worker.note:
            yield Text(f"  {worker.note}", style="yellow")
        if worker.tool:
            yield Text(f"  tool: {worker.tool}")
        if tail_lines:
            wrapped = Text(inert(worker.tail)).wrap(self._console, max(10, width - 2))
            said = [line.plain.rstrip() for line in wrapped if line.plain.strip()]
            yield from (Text(f"  {line}", style="dim") for line in said[-tail_lines:])
