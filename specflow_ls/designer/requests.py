"""Answers the Designer page's requests."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any

from anyio.to_thread import run_sync
from pydantic import Field, StrictBool

from specflow_ls.conversations.store import SESSION, find_conversation
from specflow_ls.designer import messages
from specflow_ls.designer.contents import read_contents
from specflow_ls.designer.conversations import Talk
from specflow_ls.designer.creating import create_project
from specflow_ls.designer.drafts import Draft, Drafts
from specflow_ls.designer.frames import design_files, move_frame, read_frames
from specflow_ls.designer.handover import copy_design, start_with
from specflow_ls.designer.masking import known_secrets, masked
from specflow_ls.designer.projects import DesignProject, conversations_of, find_project
from specflow_ls.designer.references import import_reference, list_references, refresh_reference, remove_reference
from specflow_ls.designer.replies import Handover, Reference, StartableWorkflow, StoredDraft
from specflow_ls.designer.saving import go_on_from, tell_of_checkouts
from specflow_ls.designer.skipping import by_reason
from specflow_ls.designer.versions import History, Version
from specflow_ls.designer.workbench import OpenProject, Workbench
from specflow_ls.refusal import Refusal
from specflow_ls.runs.runnable import runnable
from specflow_ls.runs.secrets import check_unmasked
from specflow_ls.service.arguments import Argument
from specflow_ls.service.documents import DocumentHost, path_named, workspace_at
from specflow_ls.service.logs import LogPart, LogPortion, read_log
from specflow_ls.service.markdown import Piece, markdown_tree
from specflow_ls.service.options import RunOptions
from specflow_ls.service.start import Plan, check_values, plan_run, start_variables
from specflow_ls.workspace.layout import workflow_id
from specflow_ls.workspace.workflow_files import read_workflow_text


class _InFolder(Argument):
    root: str | None = None


class _OfProject(_InFolder):
    project: str


class _New(_OfProject):
    react: StrictBool = False


class _OfFrame(_OfProject):
    frame: str


class _Move(_OfFrame):
    x: int = Field(ge=-1_000_000, le=1_000_000)
    y: int = Field(ge=-1_000_000, le=1_000_000)


class _StartPreview(_OfProject):
    commands: list[str]


class _Connect(_OfProject):
    talk: str | None = None
    agent: str = ""


class _Send(_Connect):
    message: messages.Message = Field(default_factory=messages.Message)
    retry_of: str | None = None  # an unanswered message, which goes in its place
    mode: str = ""
    options: dict[str, str | bool] = Field({})


class _Retyped(Argument):
    id: str = ""
    was: str
    now: str


class _Keep(_OfProject):
    """What has changed in the draft."""

    text: _Retyped | None = None
    chips: dict[str, messages.Chip | None] = Field({})
    moved: dict[str, messages.Place] = Field({})  # where a chip's element is now
    removed_images: list[str] = Field([])
    selected: messages.Place | None = None


class _Attach(_OfProject):
    name: str = Field(max_length=200)
    mime_type: str
    data: str
    thumbnail: messages.Thumbnail


class _OfSent(_OfProject):
    id: str


class _Answer(_OfProject):
    id: str
    choice: str
    values: dict[str, Any] = Field({})


class _Log(_OfProject):
    talk: str
    offset: int = Field(0, ge=0)


class _Save(_OfProject):
    note: str = ""


class _GoOn(_Save):
    version: str


class _Import(_InFolder):
    source: str
    name: str = ""


class _OfReference(_InFolder):
    name: str


class _Refresh(_OfReference):
    source: str


class _Implement(_OfProject, RunOptions):
    path: str
    variables: dict[str, str] = Field({})


def _description(project: DesignProject, frame: str) -> list[Piece]:
    path = read_frames(project).named(frame).entry.description_path
    return markdown_tree(read_workflow_text(project.file(path))) if path and not project.file_fault(path) else []


def _keep(drafts: Drafts, keep: _Keep) -> Draft:
    keep = masked(keep, known_secrets(drafts.workspace), "text", "chips", "moved", "selected")
    with drafts.changing() as draft:
        if keep.text:
            draft.retype(keep.text.id, keep.text.was, keep.text.now)
        draft.put_chips(keep.chips)
        draft.move_chips(keep.moved)
        draft.images = [image for image in draft.images if image.file not in keep.removed_images]
        draft.selected = keep.selected if "selected" in keep.model_fields_set else draft.selected
    return draft


def _attach(drafts: Drafts, image: _Attach) -> Draft:
    return drafts.attach(image.name, image.mime_type, image.data, image.thumbnail)


class Designer:
    def __init__(self, host: DocumentHost) -> None:
        self.host = host
        self.workbench = Workbench()
        self.handlers: dict[str, tuple[type[Argument], Callable[[Any], Awaitable[Any]]]] = {
            "create": (_New, self._create),
            "move": (_Move, lambda to: run_sync(move_frame, self._open(to).project, to.frame, to.x, to.y)),
            "description": (_OfFrame, self._description),
            "startPreview": (_StartPreview, self._start_preview),
            "stopPreview": (_OfProject, lambda of: self._open(of).preview.stop()),
            "connect": (_Connect, self._connect),
            "send": (_Send, self._send),
            "keep": (_Keep, partial(self._change_draft, _keep)),
            "attach": (_Attach, partial(self._change_draft, _attach)),
            "takeBack": (_OfSent, partial(self._change_draft, lambda drafts, of: drafts.take_back(of.id))),
            "discard": (_OfSent, partial(self._change_draft, lambda drafts, of: drafts.discard(of.id))),
            "answer": (_Answer, self._answer),
            "cancel": (_OfProject, self._cancel),
            "log": (_Log, self._log),
            "versions": (_OfProject, self._versions),
            "saveVersion": (_Save, self._save_version),
            "goOnFrom": (_GoOn, self._go_on_from),
            "import": (_Import, self._import),
            "references": (_InFolder, self._references),
            "refreshReference": (_Refresh, self._refresh_reference),
            "removeReference": (_OfReference, self._remove_reference),
            "workflows": (_OfProject, self._workflows),
            "implement": (_Implement, self._implement),
        }

    def _open(self, of: _OfProject) -> OpenProject:
        return self.workbench.open(find_project(workspace_at(self.host, of.root), of.project))

    async def _create(self, new: _New) -> None:
        await self.workbench.close_deleted()
        await run_sync(partial(create_project, workspace_at(self.host, new.root), new.project, react=new.react))

    async def _import(self, new: _Import) -> str:
        return await run_sync(import_reference, workspace_at(self.host, new.root), new.source, new.name)

    async def _description(self, of: _OfFrame) -> list[Piece]:
        return await run_sync(
            lambda: _description(find_project(workspace_at(self.host, of.root), of.project), of.frame)
        )

    async def _start_preview(self, start: _StartPreview) -> None:
        if not (opened := self._open(start)).project.is_react:
            raise Refusal("An HTML project needs no preview server.")
        opened.preview.start(start.commands)

    async def _connect(self, to: _Connect) -> str:
        async with (opened := self._open(to)).changing:
            await (talk := await opened.talk_called(to.talk, to.agent)).connect()
        return talk.stored.id

    async def _send(self, send: _Send) -> str:
        async with (opened := self._open(send)).changing:
            opened.check_quiet()
            drafts = Drafts(opened.project)
            message = await run_sync(drafts.unanswered, send.retry_of) if send.retry_of else send.message
            message = masked(message, await run_sync(known_secrets, drafts.workspace), "text", "chips")
            said = messages.as_said(message)
            await run_sync(tell_of_checkouts, opened.project)
            talk = await opened.talk_called(send.talk, send.agent)
            prompt = await run_sync(messages.as_prompt, opened.project, message, drafts.folder, talk.stored.folder)
            talk.stored.about.mode, talk.stored.about.options = send.mode, send.options
            await talk.send(said, prompt, message, send.retry_of)
        return talk.stored.id

    async def _change_draft(self, change: Callable[[Drafts, Any], Draft], of: _OfProject) -> StoredDraft:
        drafts = Drafts(self._open(of).project)
        return await run_sync(lambda: change(drafts, of).described())

    def _talk(self, of: _OfProject) -> Talk:
        if (talk := self._open(of).talk) is None:
            raise Refusal("The agent is not at work.")
        return talk

    async def _answer(self, answer: _Answer) -> None:
        self._talk(answer).answer(answer.id, answer.choice, answer.values)

    async def _cancel(self, of: _OfProject) -> None:
        self._talk(of).cancel()

    async def _log(self, part: _Log) -> LogPortion:
        talk, home = (opened := self._open(part)).talk, conversations_of(opened.project)
        stored = talk.stored if talk and talk.stored.id == part.talk else find_conversation(home, part.talk)
        return await run_sync(
            read_log, stored.log, LogPart.model_validate({"runId": "", "session": SESSION, "offset": part.offset})
        )

    async def _references(self, of: _InFolder) -> list[Reference]:
        return await run_sync(list_references, workspace_at(self.host, of.root))

    async def _refresh_reference(self, of: _Refresh) -> None:
        await run_sync(refresh_reference, workspace_at(self.host, of.root), of.name, of.source)

    async def _remove_reference(self, of: _OfReference) -> None:
        await run_sync(remove_reference, workspace_at(self.host, of.root), of.name)

    async def _versions(self, of: _OfProject) -> list[Annotated[dict[str, Any], Version]]:
        return list(map(asdict, await run_sync(History(self._open(of).project).versions)))

    async def _save_version(self, save: _Save) -> None:
        async with (opened := self._open(save)).changing:
            if not await run_sync(History(opened.project).save, save.note):
                raise Refusal("Nothing has changed since the last version.")

    async def _go_on_from(self, to: _GoOn) -> None:
        async with (opened := self._open(to)).at_rest():
            await run_sync(go_on_from, opened.project, to.version, to.note)

    async def _workflows(self, of: _OfProject) -> Handover:
        project, rows = self._open(of).project, list[StartableWorkflow]()
        files = [path.name for path in await run_sync(design_files, project)]
        contents = await run_sync(read_contents, project)
        for path in (path for path in await self.host.workflows() if self.host.workspace_of(path) == project.workspace):
            try:
                workflow = (await run_sync(runnable, self.host.source(path).analysis)).workflow
            except Refusal:
                continue
            rows.append({"path": str(path), "id": workflow_id(path), "variables": start_variables(workflow)})
        return {"workflows": rows, "files": files, "count": len(contents.files), "skipped": by_reason(contents.skipped)}

    async def _implement(self, start: _Implement) -> str:
        project, source = (opened := self._open(start)).project, self.host.source(path := path_named(start.path))

        def checked() -> tuple[Plan, dict[str, str]]:
            plan = plan_run(project.workspace, path, start, source.analysis)
            check_unmasked(project.workspace, plan.graph.workflow, values := plan.named(start.variables))
            check_values(plan, values)
            return plan, values

        plan, values = await run_sync(checked)
        async with opened.at_rest():
            paths = await run_sync(partial(copy_design, project, saves=not start.rehearse))
        return await run_sync(start_with, plan, values, paths)
