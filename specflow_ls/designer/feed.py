"""Tells the Designer page what has changed, in the shapes of `replies`."""

import shlex
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote

import anyio
from anyio.to_thread import run_sync

from specflow_ls.conversations.store import Stored, conversations_in
from specflow_ls.designer.drafts import Draft, Drafts
from specflow_ls.designer.frames import Frame, Frames, read_frames
from specflow_ls.designer.preview import preview_commands
from specflow_ls.designer.projects import DesignProject, conversations_of, design_folder, find_project, folders_in
from specflow_ls.designer.replies import (
    AgentRow,
    CanvasFrame,
    DesignerFeed,
    LiveTalk,
    Page,
    PreviewState,
    Project,
    StoredDraft,
    TalkRow,
)
from specflow_ls.designer.requests import Designer
from specflow_ls.designer.saving import saved_state, signs_of_history
from specflow_ls.designer.watching import Stamps, read_stamps
from specflow_ls.designer.workbench import OpenProject
from specflow_ls.refusal import Refusal
from specflow_ls.service.documents import check_trust, workspace_at
from specflow_ls.service.feed_sleeper import FeedSleeper
from specflow_ls.service.replies import describe_request, news
from specflow_ls.system.sleeping import tell_all
from specflow_ls.workspace.agent_files import AgentsCache, agent_sources
from specflow_ls.workspace.layout import Workspace, stamp

_LIST_SECONDS = 0.4


class DesignFeed:
    def __init__(self, designer: Designer, root: str | None, name: str) -> None:
        self._designer = designer
        self._root = root
        self._name = name
        self._agents = AgentsCache()
        self._stamps: Stamps | None = None
        self._frames: Frames | None = None
        self._list_at = 0.0
        self._saved_at: object = None
        self._signs_of_lists: list[Path] = []

    async def messages(self) -> AsyncIterator[DesignerFeed]:
        sent: dict[str, object] = {}
        yield {"host": {"hasEditor": self._designer.host.has_editor}}
        with FeedSleeper(self._designer.host.listeners) as sleeper:
            while True:
                state: DesignerFeed = {"fault": None}
                try:
                    await self._look(state)
                except (Refusal, OSError) as refusal:
                    state |= {"fault": str(refusal), "project": None, "draft": None}
                    self._stamps = None
                yield news(state, sent)
                sleeper.watch([*self._stamps.folders, *self._stamps.files] if self._stamps else [])
                sleeper.watch(self._signs_of_lists, "lists")
                await sleeper.rest(is_at_work=_is_at_work(state))

    async def _look(self, state: DesignerFeed) -> None:
        check_trust(self._designer.host)
        workspace = workspace_at(self._designer.host, self._root)
        if is_due := anyio.current_time() > self._list_at:
            self._list_at = anyio.current_time() + _LIST_SECONDS
            await self._designer.workbench.close_deleted()
            self._signs_of_lists = await run_sync(_signs_of_lists, workspace, self._name)
            state |= await run_sync(self._lists, workspace)
        if not self._name:
            state["project"] = None
            return
        opened = self._designer.workbench.open(project := find_project(workspace, self._name))
        opened.preview.on_failure = partial(tell_all, self._designer.host.listeners)
        if (stamps := await run_sync(read_stamps, project)) != self._stamps:
            self._stamps, state["project"] = stamps, await run_sync(self._project, opened, stamps)
        if is_due and (saved_at := (stamps, *map(stamp, signs_of_history(project)))) != self._saved_at:
            self._saved_at, state["saved"] = saved_at, await run_sync(saved_state, project)
        if is_due:
            state["talks"] = list(map(_describe_talk, await run_sync(conversations_in, conversations_of(project))))
            state["draft"] = await run_sync(_describe_draft, project)
        state |= {"preview": _describe_preview(opened), "live": _describe_live(opened)}

    def _lists(self, workspace: Workspace) -> DesignerFeed:
        known = self._agents.of(workspace)
        agents: list[AgentRow] = [
            {"id": name, "offer": offer.model_dump() if (offer := known.offers.get(name)) else None}
            for name, entry in known.entries.items()
            if entry.type != "headless"
        ]
        projects, references = (folders_in(design_folder(workspace, what)) for what in ("projects", "references"))
        return {"projects": projects, "references": references, "agents": agents, "agentFault": known.problem}

    def _project(self, opened: OpenProject, stamps: Stamps) -> Project:
        project, frames = opened.project, read_frames(opened.project)
        # A manifest is broken for a moment at every edit, and the canvas should not empty meanwhile.
        self._frames = self._frames if frames.is_broken and self._frames else frames
        is_react, shown = project.is_react, self._frames.frames
        names = (name for frame in shown for name in (frame.entry.design_path, frame.entry.wireframe_path))
        pages = {path for name in names if (path := _file(project, name))}
        shared = stamps.shared(set() if is_react else pages, with_styles=is_react)
        origin = self._designer.workbench.origin(opened)
        return {
            "name": project.name,
            "isReact": is_react,
            "origin": origin,
            "problems": frames.problems[:20],
            "styles": "" if is_react else stamps.styles,
            "frames": [_describe_frame(project, frame, stamps, shared, is_react) for frame in shown],
        }


def _signs_of_lists(workspace: Workspace, name: str) -> list[Path]:
    paths = [*agent_sources(workspace), *(design_folder(workspace, what) for what in ("projects", "references"))]
    if name in folders_in(design_folder(workspace, "projects")):
        home = conversations_of(project := DesignProject(workspace, name))
        talks = (home / talk / file for talk in folders_in(home) for file in ("", "conversation.json", "log.jsonl"))
        paths += [home, *talks, project.folder / "node_modules", *signs_of_history(project)]
    return paths


def _is_at_work(state: DesignerFeed) -> bool:
    talk, preview = state.get("live"), state.get("preview")
    is_starting = preview is not None and preview["status"] in ("installing", "starting")
    return is_starting or bool(talk and talk["isBusy"] and not talk["question"])


def _file(project: DesignProject, name: str | None) -> Path | None:
    return project.file(name) if name and project.file_fault(name) is None else None


def _describe_frame(project: DesignProject, frame: Frame, stamps: Stamps, shared: str, is_react: bool) -> CanvasFrame:
    def page(name: str) -> Page:
        if (path := _file(project, name)) is None:
            return {"fault": project.file_fault(name)}
        return {"path": f"/{quote(path.relative_to(project.file('')).as_posix())}", "stamp": shared + stamps.of(path)}

    entry, described = frame.entry, _file(project, frame.entry.description_path)
    route = "/" + entry.route.strip().lstrip("/\\") if entry.route and is_react else None
    return {
        "id": frame.id,
        "title": frame.title,
        "kind": frame.kind,
        "width": frame.width,
        "height": frame.height,
        "x": frame.x,
        "y": frame.y,
        "design": {"path": route, "stamp": shared} if route else page(entry.design_path or entry.wireframe_path or ""),
        "wireframe": page(entry.wireframe_path) if entry.wireframe_path else None,
        "described": stamps.of(described) if described else None,
    }


def _describe_preview(opened: OpenProject) -> PreviewState:
    commands: list[str] = []
    with suppress(Refusal):  # which is among the project's problems
        commands = list(map(shlex.join, preview_commands(opened.project))) if opened.project.is_react else []
    return {"status": opened.preview.status, "fault": opened.preview.fault, "commands": commands}


def _describe_draft(project: DesignProject) -> StoredDraft:
    with suppress(Refusal, OSError):  # which the page hears of when it has something to keep
        return Drafts(project).read().described()
    return Draft().described()


def _describe_talk(stored: Stored) -> TalkRow:
    about = stored.about
    return {
        "id": stored.id,
        "logged": stamp(stored.log),
        "agent": about.agent,
        "title": about.title,
        "mode": about.mode,
        "options": dict(about.options),
    }


def _describe_live(opened: OpenProject) -> LiveTalk | None:
    if (talk := opened.talk) is None:
        return None
    question = describe_request(*talk.asked) if talk.asked else None
    return {"id": talk.stored.id, "isBusy": talk.is_busy, "question": question, "logged": stamp(talk.stored.log)}
