"""Answers a page's requests. None depends on an earlier one, so a page can reload at any time."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Literal

from anyio import CapacityLimiter
from anyio.to_thread import run_sync

from specflow_ls.designer.requests import Designer
from specflow_ls.refusal import Refusal
from specflow_ls.runs.changes import patch_of
from specflow_ls.runs.confirmation import agent_lines, program_lines
from specflow_ls.runs.index import RunIndex
from specflow_ls.runs.observe import Run, find_among, open_run
from specflow_ls.runs.questions import read_shown_file
from specflow_ls.runs.runnable import runnable
from specflow_ls.runs.secrets import check_unmasked
from specflow_ls.runs.store.origin import claim
from specflow_ls.runs.unfinished import tell_unfinished, unfinished_runs
from specflow_ls.service import control
from specflow_ls.service.arguments import (
    Answer,
    Argument,
    InvalidArgument,
    OfActivation,
    OfRun,
    OfSession,
    read_argument,
)
from specflow_ls.service.confirmed import remember_plan
from specflow_ls.service.documents import DocumentHost, check_trust, path_named, workspace_at
from specflow_ls.service.logs import LogPart, LogPortion, read_log
from specflow_ls.service.markdown import Rendered, render_growing
from specflow_ls.service.options import Continue
from specflow_ls.service.start import plan_run, start_run
from specflow_ls.syntax.tree import Span, keys_at
from specflow_ls.system.sleeping import tell_all
from specflow_ls.text import quoted
from specflow_ls.web import arguments as a
from specflow_ls.web.authoring import Authoring
from specflow_ls.web.chats import Chats
from specflow_ls.web.editing import Editing
from specflow_ls.web.going_back import GoingBack
from specflow_ls.web.list_rows import in_front, run_row, workflow_row
from specflow_ls.web.messages import Diff, Lists, Picture
from specflow_ls.web.patches import describe_patch
from specflow_ls.web.pictures import describe_picture, describe_run_picture
from specflow_ls.web.unapplied import EditOffers
from specflow_ls.workflow.calls import CalledName
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.called_files import CalledFiles, workflows_from_elsewhere
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.library import unused_id, why_unusable
from specflow_ls.workspace.offered_models import offered_models
from specflow_ls.workspace.starters import create_workflow, templates

_Handlers = dict[str, tuple[type[Argument], Callable[[Any], Awaitable[Any]]]]


class Panel:
    """One for all the pages of a process."""

    def __init__(self, host: DocumentHost) -> None:
        self.host = host
        self.index = RunIndex(run_row)
        self.chats = Chats(lambda: tell_all(host.listeners))
        self.editing = Editing(host)
        self.designer = Designer(host)
        back, edits = GoingBack(host, self.open), EditOffers(host, self.open)
        authoring = Authoring(host, self.editing)
        self.harmless: _Handlers = {
            "lists": (Argument, self.lists),
            "templates": (Argument, self._templates),
            "agents": (a.OfWorkflow, self._agents),
            "create": (a.Create, self._create),
            "checkName": (a.NewName, self._check_name),
            "unusedName": (a.NewName, self._unused_name),
            "log": (LogPart, self._log),
            "markdown": (a.Texts, self._markdown),
            "compare": (OfActivation, back.compare),
            "reveal": (a.Reveal, self._reveal),
            "openCalls": (a.OpenCalls, self._open_calls),
            "findCalled": (a.OfCalled, self._find_called),
            **authoring.harmless,
            "go": (a.Go, lambda go: self.editing.go(path_named(go.path), go.direction)),
        }
        self.running: _Handlers = {
            "programs": (a.Programs, self._programs),  # which may download an agent
            "agentPrograms": (a.OfAgents, self._agent_programs),
            "unfinished": (a.OfWorkflow, self._unfinished),
            "run": (a.Start, self._run),
            "unapplied": (a.GoingOn, edits.offers),
            "settleEdit": (a.SettleEdit, edits.settle),
            "continue": (Continue, back.continue_run),
            "try": (a.Try, back.try_node),
            "undo": (a.Undo, back.undo),
            "play": (a.Play, self._play),
            "answer": (Answer, edits.answer),
            "readShown": (a.OfShownFile, self._read_shown),
            "chat": (a.ChatTurn, self._chat),
            "answerChat": (a.ChatAnswer, self._answer_chat),
            # Git runs programs that a repository's settings name.
            "diff": (a.OfChanges, self._diff),
            "previewContinue": (Continue, back.preview_continue),
            "previewUndo": (a.Undo, back.preview_undo),
            "cancelChat": (OfSession, self._cancel_chat),
            **authoring.running,
            **{f"design.{name}": handler for name, handler in self.designer.handlers.items()},
        }
        for action in (control.pause, control.interrupt, control.stop):
            self.running[action.__name__] = OfRun, partial(self._steer, action)

    async def answer(self, request: str, given: object) -> Any:
        if request in self.running:
            check_trust(self.host)
        elif request not in self.harmless:
            raise InvalidArgument(f"There is no request {quoted(request)}.")
        model, handler = (self.harmless | self.running)[request]
        try:
            return await handler(read_argument(model, given, request))
        except OSError as error:
            raise Refusal(f"{error.filename or 'A file'} cannot be used: {error.strerror}.", "storage") from error
        finally:
            tell_all(self.host.listeners)  # it may have changed what a page shows

    async def lists(self, _: Argument | None = None, *, is_routine: bool = False) -> Lists:
        paths = await self.host.workflows(is_routine=is_routine)
        around = {folder: self.host.workspace_of(one) for folder, one in {path.parent: path for path in paths}.items()}
        workflows = [workflow_row(path, around[path.parent]) for path in paths]
        runs = await run_sync(self.index.rows, self.host.workspaces)
        return {"workflows": workflows, "runs": runs, "inFront": in_front(runs)}

    async def open(self, run_id: str) -> Run:
        return await run_sync(open_run, await run_sync(find_among, self.host.workspaces, run_id))

    async def _templates(self, _: Argument) -> dict[str, str]:
        return await run_sync(templates)

    async def _agents(self, of: a.OfWorkflow) -> dict[str, list[str]]:
        """Each with the models that it is known to offer."""
        return offered_models(await run_sync(read_agents, self._workspace_of(of)))

    async def _agent_programs(self, of: a.OfAgents) -> list[str]:
        workspace = self._workspace_of(of)
        return await run_sync(lambda: agent_lines(workspace, read_agents(workspace), dict.fromkeys(of.agents)))

    def _workspace_of(self, of: a.OfWorkflow) -> Workspace:
        """One of the host's. The file need not be there any more, since a run outlasts it."""
        path = path_named(of.path)
        if not any(path.is_relative_to(one.root) for one in self.host.workspaces):
            for workspace in sorted(self.host.workspaces, key=lambda one: one.root):
                if path in workflows_from_elsewhere(workspace):  # bundled, or in the home folder
                    return workspace
            self.host.source(path)  # which refuses a path that is not the host's
        return self.host.workspace_of(path)

    async def _create(self, new: a.Create) -> dict[Literal["path"], str]:
        return {"path": str(create_workflow(workspace_at(self.host, new.root), new.id, new.template))}

    async def _check_name(self, new: a.NewName) -> str | None:
        return await run_sync(why_unusable, workspace_at(self.host, new.root), new.id)

    async def _unused_name(self, new: a.NewName) -> str:
        return await run_sync(unused_id, workspace_at(self.host, new.root), new.id)

    async def _log(self, part: LogPart) -> LogPortion:
        return await run_sync(read_log, (await run_sync(find_among, self.host.workspaces, part.run_id)).log, part)

    async def _markdown(self, of: a.Texts) -> list[Rendered]:
        return await run_sync(lambda: [*map(render_growing, of.texts)], abandon_on_cancel=True)

    async def _diff(self, of: a.OfChanges) -> Diff:
        run = await self.open(of.run_id)
        return await run_sync(lambda: describe_patch(patch_of(run, of.node, of.activation, "patch", of.path)))

    async def _reveal(self, what: a.Reveal) -> None:
        source = self.host.source(path := path_named(what.path))
        span = Span(*[min(what.offset, len(source.text))] * 2)
        if what.node is not None:
            if (key := keys_at(await run_sync(lambda: source.root), "nodes").get(what.node)) is None:
                return  # of an earlier run
            span = Span(key.start, key.end)
        await self.host.reveal(path, source, span, focus=what.focus)

    async def _open_calls(self, of: a.OpenCalls) -> Picture:
        canvas = self.editing.canvas(path := path_named(of.path))
        if of.run_id is not None:
            run = await self.open(of.run_id)
            return await run_sync(describe_run_picture, run, of.calls, canvas, abandon_on_cancel=True)
        source = self.host.source(path)
        return await run_sync(
            lambda: describe_picture(source.analysis, None, of.calls, source.facts, canvas), abandon_on_cancel=True
        )

    async def _find_called(self, of: a.OfCalled) -> dict[Literal["path"], str]:
        files = CalledFiles(path_named(of.path), self._workspace_of(of).root, {})
        found = await run_sync(files.path_of, CalledName(of.file.id, of.file.path))
        try:
            self.host.source(found)
        except Refusal as refusal:
            raise Refusal(f"{refusal} Open {found} in your editor.", refusal.code) from refusal
        return {"path": str(found)}

    async def _programs(self, of: a.Programs) -> list[str]:
        source, workspace = self.host.source(path := path_named(of.path)), self.host.workspace_of(path)
        return await run_sync(
            lambda: program_lines(
                workspace, runnable(source.analysis).workflow, of.variables, of.supervisor, of.agents, of.models
            )
        )

    async def _unfinished(self, of: a.OfWorkflow) -> dict[Literal["ids", "lines"], list[str]]:
        runs = await run_sync(unfinished_runs, self._workspace_of(of), path_named(of.path))
        return {"ids": [run.id for run in runs], "lines": tell_unfinished(runs)}

    async def _run(self, start: a.Start) -> dict[Literal["runId"], str]:
        source, workspace = self.host.source(path := path_named(start.path)), self.host.workspace_of(path)

        def begin() -> str:
            plan = plan_run(workspace, path, start, source.analysis)
            check_unmasked(workspace, plan.graph.workflow, values := plan.named(start.variables))
            folder = start_run(plan, values, beside=start.beside)
            if not start.rehearse:
                remember_plan(plan, values)  # the form has listed the programs
            return folder.id

        return {"runId": await run_sync(begin)}

    async def _steer(self, action: Callable[[Run], None], of: OfRun) -> None:
        await run_sync(action, await self.open(of.run_id))

    async def _play(self, play: a.Play) -> None:
        await run_sync(control.play, await self.open(play.run_id), play.seen)

    async def _read_shown(self, of: a.OfShownFile) -> str:
        run = await self.open(of.run_id)
        await run_sync(claim, run.folder)  # a clone's journal could name any file
        return await run_sync(read_shown_file, run, control.find_question(run, of.id), of.file)

    async def _chat(self, turn: a.ChatTurn) -> None:
        run = await self.open(turn.run_id)
        # A turn may take an hour, so it has a thread of its own and holds up no exit.
        await run_sync(
            self.chats.turn, run, turn.session, turn.text, abandon_on_cancel=True, limiter=CapacityLimiter(1)
        )

    async def _answer_chat(self, answer: a.ChatAnswer) -> None:
        self.chats.answer(answer.run_id, answer.session, answer.id, answer.choice, answer.values)

    async def _cancel_chat(self, of: OfSession) -> None:
        self.chats.cancel(of.run_id, of.session)
