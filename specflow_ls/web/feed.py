"""Tells one page what has changed in all that it looks at."""

from collections.abc import AsyncIterator
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from specflow_ls.checks.analysis import Analysis
from specflow_ls.designer.feed import DesignFeed
from specflow_ls.ide.graph_edits import editable
from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.sleeping import signs_of_new_runs
from specflow_ls.runs.texts import is_edited
from specflow_ls.service.documents import path_named
from specflow_ls.service.feed_sleeper import FeedSleeper
from specflow_ls.service.replies import news
from specflow_ls.syntax.tree import keys_at
from specflow_ls.web.aftermath import Aftermath
from specflow_ls.web.arguments import View
from specflow_ls.web.descriptions import describe_run
from specflow_ls.web.messages import Cursor, GraphFeed, Lists, RunState
from specflow_ls.web.pictures import describe_picture, describe_problems, part_at, version_of
from specflow_ls.web.requests import Panel
from specflow_ls.web.timeline import Timeline
from specflow_ls.web.undone_runs import UndoneRuns
from specflow_ls.workspace.canvas import Canvas
from specflow_ls.workspace.layout import Workspace, in_workflow_folder, stamp
from specflow_ls.workspace.surroundings import surroundings
from specflow_ls.workspace.workflow_files import files_read

_LIST_SECONDS = 0.4
_MOST_FRAMES = 4000  # in one message, so that a long run holds up neither the server nor the page


class Feed:
    def __init__(self, panel: Panel, view: View) -> None:
        self._panel = panel
        self._host = panel.host
        self._view = view
        self._path = path_named(view.path) if view.path else None
        self._is_live = view.run in ("latest", "none")
        self._source: Source | None = None
        self._followed: tuple[Run, Timeline, Aftermath] | None = None
        self._wanted = None if self._is_live else view.run
        self._drawn: Analysis | None = None  # of the run's revisions
        self._canvas = panel.editing.canvas(self._path) if self._path else None
        self._arranged: object = None  # the stamp of the positions that were drawn
        self._list_at = 0.0
        self._signs_of_lists: list[Path] = []
        self._undone_runs = UndoneRuns()
        self._sent: dict[str, object] = {}
        self._compared: tuple[object, bool] = None, False
        self._described: tuple[object, RunState] | None = None

    async def messages(self) -> AsyncIterator[GraphFeed]:
        """Without end. One may be empty, so that whoever carries them can stop when the host's listeners are told."""
        yield {"host": {"trusted": self._host.trusted, "hasEditor": self._host.has_editor}}
        with FeedSleeper(self._host.listeners) as sleeper:
            while True:
                for look in (self._text, self._lists, self._run):
                    yield news(await look(), self._sent)
                frames = self._sent.pop("frames", None)  # which are news even if they equal the last ones
                self._say_what_to_watch(sleeper)
                await sleeper.rest(is_at_work=isinstance(frames, list) and len(frames) == _MOST_FRAMES)

    def _say_what_to_watch(self, sleeper: FeedSleeper) -> None:
        paths, runs = [self._path] if self._path else [], self._panel.index.unfinished
        paths += files_read(self._source.facts) if self._source else []
        paths += [self._canvas.path] if self._canvas else []
        if self._followed:
            run, _, aftermath = self._followed
            paths, runs = [*paths, *aftermath.watched], [run, *aftermath.open_attempts, *runs]
        sleeper.follow(*runs)
        sleeper.watch(paths)
        sleeper.watch(self._signs_of_lists, "lists")

    async def _text(self) -> GraphFeed:
        if self._path is None:
            return {}
        try:
            source = self._host.source(self._path)
        except Refusal as refusal:
            self._source = None
            return {"broken": str(refusal), "problems": []} if self._is_live else {}
        changed, self._source = source is not self._source, source
        if not self._is_live:
            return {}
        changed |= self._has_moved()
        state: GraphFeed = await run_sync(_present, source, self._canvas, abandon_on_cancel=True) if changed else {}
        steps = [way for way in ("undo", "redo") if self._panel.editing.can(self._path, way, source.text)]
        return state | {"steps": steps, "cursor": _node_at(source.analysis, self._host.cursor(self._path))}

    async def _lists(self) -> GraphFeed:
        if anyio.current_time() < self._list_at:
            return {}
        lists = await self._panel.lists(is_routine="lists" in self._sent)
        self._list_at = anyio.current_time() + _LIST_SECONDS
        if self._view.run == "latest":
            self._wanted = lists["inFront"].get(str(self._path))
        workspaces = self._host.workspaces if self._host.trusted else ()  # it runs git
        undone = await run_sync(self._undone_runs.among, workspaces, lists["runs"])
        self._signs_of_lists = await run_sync(self._signs_of, lists, self._host.workspaces)
        return {"lists": lists, "undoneRuns": undone}

    def _signs_of(self, lists: Lists, workspaces: set[Workspace]) -> list[Path]:
        """What shows a change in them, or in what a check of the workflow depends on."""
        known = {row["id"] for row in lists["runs"]}
        shared = (path for one in workspaces for path in (*surroundings(one), *signs_of_new_runs(one.runs, known)))
        loose = (path for row in lists["workflows"] if not in_workflow_folder(path := Path(row["path"])))
        return [*shared, *loose, *self._undone_runs.watched]

    async def _run(self) -> GraphFeed:
        if self._wanted is None:
            self._followed = None
            return {"run": None}
        if self._followed is None or not self._followed[0].id.startswith(self._wanted):
            try:
                run = await self._panel.open(self._wanted)
                for part in (
                    "attempts",
                    "earlierAttempts",
                    "undone",
                    "edited",
                ):  # which a page forgets with the run before
                    self._sent.pop(part, None)
                self._followed = run, await run_sync(Timeline, run), await run_sync(Aftermath, run)
            except Refusal as refusal:
                self._followed = None
                return {"run": None} if self._is_live else {"run": None, "broken": str(refusal)}
        state = await run_sync(self._catch_up, *self._followed)
        timeline = self._followed[1]
        if not self._is_live and (self._has_moved() or self._drawn is not timeline.snapshot):
            self._drawn = timeline.snapshot
            state = await run_sync(_drawn, self._drawn, self._canvas, timeline.agents, abandon_on_cancel=True) | state
        return state

    def _has_moved(self) -> bool:
        before, self._arranged = self._arranged, self._canvas and stamp(self._canvas.path)
        return before != self._arranged

    def _catch_up(self, run: Run, timeline: Timeline, aftermath: Aftermath) -> GraphFeed:
        run.refresh(quietly=True)
        frames = timeline.read(_MOST_FRAMES)
        state: GraphFeed = {
            "run": self._state_of(run),
            "edited": self._is_edited(run),
            "attempts": aftermath.attempts(),
            "earlierAttempts": aftermath.earlier_attempts(),
            "undone": aftermath.undone() if self._host.trusted else [],  # it runs git
            "logged": stamp(run.folder.log),
            "chats": self._panel.chats.of(run.id),
        }
        return state | {"frames": frames} if frames else state

    def _state_of(self, run: Run) -> RunState:
        """The outputs of a run with many items take too long to be described at every look."""
        key = run, run.events_read, run.abandoned, run.error
        if self._described is None or self._described[0] != key:
            self._described = key, describe_run(run)
        return self._described[1]

    def _is_edited(self, run: Run) -> bool:
        if (source := self._source) is None:
            return False
        if self._compared[0] != (key := (source, run, run.record.revision)):
            files = source.analysis.files if run.header.files or run.first_header.files else {}
            self._compared = key, is_edited(run, source.text, files)
        return self._compared[1]


def feed_for(panel: Panel, view: View) -> Feed | DesignFeed:
    return Feed(panel, view) if view.design is None else DesignFeed(panel.designer, view.path, view.design)


def _present(source: Source, canvas: Canvas | None) -> GraphFeed:
    """Of the text as the first edit would leave it. The problems are those of the text as it is."""
    try:
        analysis = editable(source).analysis
    except Refusal as refusal:
        broken = f"This version 1 workflow cannot be converted. {refusal}"
        return {"problems": describe_problems(source.analysis), "broken": broken, "unready": None}
    if analysis.graph and not keys_at(analysis.tree.root, "nodes"):
        return {"problems": [], "broken": None, "unready": "empty"}
    state = _drawn(analysis, canvas)
    if analysis is source.analysis:
        return state | {"unready": None}
    if "picture" in state:
        state["picture"]["version"] = version_of(source.text)
    return state | {"problems": describe_problems(source.analysis), "unready": "version 1"}


def _drawn(analysis: Analysis, canvas: Canvas | None, agents: dict[str, str] | None = None) -> GraphFeed:
    """With no `picture`, the page keeps its last one."""
    state: GraphFeed = {"problems": describe_problems(analysis), "broken": None}
    try:
        return state | {"picture": describe_picture(analysis, agents, canvas=canvas)}
    except Refusal as refusal:
        return state | {"broken": str(refusal)}


def _node_at(analysis: Analysis, offset: int | None) -> Cursor | None:
    if offset is None:
        return None
    # In a line's indentation, the cursor counts as at its first word.
    ahead = analysis.text[offset : offset + 80]
    return part_at(analysis, offset + len(ahead) - len(ahead.lstrip(" -")))
