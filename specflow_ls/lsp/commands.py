"""The `specflow.*` commands. Each takes one object, so that a lens works in any editor."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

from anyio.to_thread import run_sync
from pydantic import StrictBool
from pygls.exceptions import JsonRpcInvalidParams

from specflow_ls.agents.program import Terminal, own_terminal
from specflow_ls.engine.addresses import Address, SessionId
from specflow_ls.lsp import authoring, debugging, drafts, setup, testing
from specflow_ls.lsp.activations import ShowActivations, show_activations
from specflow_ls.lsp.adding_agents import AddAgent, add_agent
from specflow_ls.lsp.authoring import OfUri
from specflow_ls.lsp.changes import FileVersion, ShowChanges, file_version, show_changes
from specflow_ls.lsp.choosing import choose_agents
from specflow_ls.lsp.continuing import AskedContinue, continue_
from specflow_ls.lsp.disk import Disk
from specflow_ls.lsp.documents import file_of
from specflow_ls.lsp.double_clicks import DoubleClicks
from specflow_ls.lsp.messages import tell
from specflow_ls.lsp.pages import Pages
from specflow_ls.lsp.picking import PURPOSES, ShowQuestion, pick_inside, show_question
from specflow_ls.lsp.playing import Play, settle_edits
from specflow_ls.lsp.questions import ask_variables, give_answer, open_terminal
from specflow_ls.lsp.server import Server
from specflow_ls.lsp.starting import PlanAgain, start_confirmed
from specflow_ls.lsp.trying import OfAttempt, OfNode, Try, Trying
from specflow_ls.lsp.undoing import Undo, undo
from specflow_ls.lsp.watcher import Watcher
from specflow_ls.refusal import Refusal
from specflow_ls.runs.chat import resume_command
from specflow_ls.runs.choices import session_agents, speakers
from specflow_ls.runs.confirmation import unknown_items_notice
from specflow_ls.runs.index import statuses
from specflow_ls.runs.observe import Run
from specflow_ls.runs.restore_report import RestoreReport
from specflow_ls.runs.runnable import runnable
from specflow_ls.runs.status import Status
from specflow_ls.service import control
from specflow_ls.service.arguments import (
    Answer,
    Argument,
    InvalidArgument,
    OfActivation,
    OfRun,
    read_argument,
)
from specflow_ls.service.documents import check_trust
from specflow_ls.service.options import RunOptions
from specflow_ls.service.start import Plan, check_is_no_draft, plan_run, start_run
from specflow_ls.service.undoing import Direction
from specflow_ls.text import listed, quoted
from specflow_ls.web.diagrams import draw_run, draw_workflow
from specflow_ls.workflow.tokens import PREFIX
from specflow_ls.workspace.layout import is_run_draft, is_tasks_file, workflow_id

_HARMLESS = ("runs", "graph", "showGraph", "tests", "test", "agents")
_ASKING = ("play", "answer", "continue", "undo", "redo", "try", "compare", "adopt", "showQuestion", "showActivations")
_CANCELLED: dict[str, object] = {"continue": {"runId": None}, "try": {"runIds": []}}


class _Start(RunOptions):
    uri: str
    variables: dict[str, str] | None = None
    choose: StrictBool = False
    confirm: StrictBool = False


class _Resume(OfRun):
    """A node stands for its session."""

    session: SessionId | None = None
    node: Address | None = None
    pick: StrictBool = False
    native: StrictBool | None = None


class _Runs(Argument):
    uri: str | None = None


class _SaveRun(OfRun):
    id: str | None = None


class _ShowGraph(Argument):
    uri: str
    run_id: str | None = None


class _Graph(_ShowGraph):
    format: Literal["svg", "mermaid", "dot"] | None = None


class Commands:
    def __init__(self, server: Server, disk: Disk) -> None:
        self.pages = Pages(server, disk)
        self.watcher = Watcher(server)
        self._server = server
        self._clicks = DoubleClicks()
        self._last_answer: Answer | None = None
        trying = Trying(server, self.watcher, self.pages.panel.open)
        self._handlers: dict[str, tuple[type[Argument], Callable[[Any], Awaitable[Any]]]] = {
            "init": (setup.Init, partial(setup.init, server, self.pages.panel.host)),
            "doctor": (OfUri, partial(setup.doctor, server)),
            "addAgent": (AddAgent, partial(add_agent, server)),
            "run": (_Start, self._run),
            "play": (Play, self._play),
            "continue": (AskedContinue, self._continue),
            "undo": (Undo, partial(self._undo, "undo")),
            "redo": (Undo, partial(self._undo, "redo")),
            "try": (Try, trying.try_),
            "attempts": (OfActivation, trying.attempts),
            "compare": (OfAttempt, trying.compare),
            "adopt": (OfAttempt, trying.adopt),
            "stopAttempts": (OfNode, trying.stop),
            "answer": (Answer, self._answer),
            "showQuestion": (ShowQuestion, self._show_question),
            "runs": (_Runs, self._runs),
            "resumeSession": (_Resume, self._resume),
            "graph": (_Graph, self._graph),
            "showChanges": (ShowChanges, self._show_changes),
            "showActivations": (ShowActivations, self._show_activations),
            "fileVersion": (FileVersion, self._file_version),
            "apply": (OfUri, self._apply),
            "compose": (authoring.Compose, self._compose),
            "agents": (OfUri, partial(authoring.list_agents, server)),
            "chat": (authoring.OpenChat, partial(authoring.open_chat, server)),
            "mcpServer": (OfUri, partial(authoring.mcp_server, server)),
            "debugAdapter": (Argument, debugging.debug_adapter),
            "prepareLaunch": (debugging.PrepareLaunch, partial(debugging.prepare_launch, server)),
            "showDesigner": (Argument, self._show_designer),
            "editRun": (OfRun, self._edit_run),
            "applyEdit": (OfUri, self._apply_edit),
            "saveRun": (_SaveRun, self._save_run),
            "tests": (Argument, partial(testing.list_tests, server)),
            "test": (testing.RunTests, partial(testing.run_tests, server)),
            "saveTest": (testing.SaveTest, self._save_test),
            "showGraph": (_ShowGraph, self._show_graph),
        }
        for action in (control.pause, control.interrupt, control.stop):
            self._handlers[action.__name__] = OfRun, partial(self._steer, action)

    async def execute(self, name: str, given: object) -> Any:
        model, handler = self._handlers[name]
        if name not in _HARMLESS:
            check_trust(self.pages.panel.host)
        try:
            argument = read_argument(model, given, f"specflow.{name}")
        except InvalidArgument as invalid:
            raise JsonRpcInvalidParams(str(invalid)) from invalid

        async def handle() -> Any:
            addressed = await self._addressed(name, argument) if isinstance(argument, OfRun) else argument
            return await handler(addressed) if addressed else _CANCELLED.get(name)

        if (starts := isinstance(argument, _Start) and argument.confirm) or name in _ASKING:
            return await self._clicks.once(f"{name} {argument.model_dump_json()}", handle, is_quick=starts)
        return await handle()

    async def _addressed(self, command: str, argument: OfRun) -> OfRun | None:
        """With the stored address of what it names, or of what the person picks in that. None if they cancel."""
        written = {key: value for key in ("node", "session") if (value := getattr(argument, key, None))}
        if (picks := getattr(argument, "pick", False)) and "node" not in written:
            raise Refusal('"pick" needs the node to pick in.', "invalid-input")
        if not picks and not any("/" in value for value in written.values()):
            return argument
        run = await self._open(argument)
        stored: dict[str, Address | None] = {key: run.address(value) for key, value in written.items()}
        if picks:
            stored["node"] = await pick_inside(self._server, run, run.address(written["node"]), PURPOSES[command])
        return argument.model_copy(update=stored) if all(stored.values()) else None

    async def _run(self, argument: _Start) -> dict[str, str | None]:
        check_is_no_draft(path := file_of(argument.uri))
        workspace = self._server.workspace_of(path)
        analysis = await self._server.analysis_of(workspace, path)
        if argument.choose:
            present = session_agents(workflow := runnable(analysis).workflow, argument.agents)
            present |= {one.name: one.agent or "" for one in speakers(workflow, argument.agents) if "/" in one.name}
            if (
                chosen := await choose_agents(self._server, argument.uri, present, self._server.agents_of(workspace))
            ) is None:
                return {"runId": None}
            argument = argument.model_copy(update={"agents": chosen[0], "models": chosen[1] or argument.models})
        plan = await run_sync(plan_run, workspace, path, argument, analysis)
        values = plan.named(argument.variables or {})
        wanted = plan.graph.workflow.variables if argument.variables is None else plan.missing(values)
        if wanted and self._server.client_can("experimental", "specflow", "ask"):
            if (typed := await ask_variables(self._server, argument.uri, wanted)) is None:
                return {"runId": None}
            values |= plan.named(typed)
        elif missing := plan.missing(values):
            flags = " ".join(f"-D{name.removeprefix(PREFIX)}=…" for name in missing)
            raise Refusal(
                f'The run needs a value for {listed(missing)}. Add a "defaultValue", or run this in a terminal: '
                f"specflow run {workflow_id(path)} {flags}{' --rehearse' if argument.rehearse else ''}"
            )

        async def plan_again() -> Plan:
            return await run_sync(plan_run, workspace, path, argument, await self._server.analysis_of(workspace, path))

        return {"runId": await self._start(plan, values, argument.confirm, plan_again)}

    async def _start(
        self, plan: Plan, values: dict[str, str], confirm: bool, plan_again: PlanAgain | None = None
    ) -> str | None:
        await self.watcher.tracker(plan.workspace)  # from now on, a new run is reported from its first event
        if not confirm:
            folder = await run_sync(start_run, plan, values)
        elif started := await start_confirmed(self._server, plan, values, plan_again):
            folder = started
        else:
            return None
        if not plan.options.rehearse and (notice := await run_sync(unknown_items_notice, plan.graph, values)):
            tell(self._server, notice)
        self.watcher.look()
        return folder.id

    async def _steer(self, action: Callable[[Run], None], argument: OfRun) -> Status:
        run = await self._open(argument)
        await run_sync(action, run)
        return self._status(run)

    async def _play(self, argument: Play) -> Status:
        run = await self._open(argument)
        if not argument.is_late_for(run) and await settle_edits(self._server, run, apply=argument.with_edits):
            await run_sync(control.play, run)
        return self._status(run)

    def _status(self, run: Run) -> Status:
        run.refresh()
        self.watcher.look()
        return run.summary()

    async def _answer(self, argument: Answer) -> Status:
        run = await self._open(argument)
        if argument.id is None or argument != self._last_answer:  # or it is a double click's second half
            question = control.find_question(run, argument.id)
            if await give_answer(self._server, run, question, argument.choice, argument.values):
                self._last_answer = argument
        return self._status(run)

    async def _show_question(self, argument: ShowQuestion) -> None:
        await show_question(self._server, await self._open(argument), argument)

    async def _continue(self, argument: AskedContinue) -> dict[str, str | None]:
        async with self.watcher.following(run := await self._open(argument)):
            return {"runId": await continue_(self._server, run, argument)}

    async def _undo(self, direction: Direction, argument: Undo) -> RestoreReport | None:
        report = await undo(self._server, await self._open(argument), argument, direction)
        await self.watcher.look_for_undos()
        return report

    async def _runs(self, argument: _Runs) -> list[Status]:
        path = file_of(argument.uri) if argument.uri else None
        workspaces = [self._server.workspace_of(path)] if path else self._server.workspaces
        found, _ = await run_sync(statuses, *workspaces)
        return [status for status in found if path in (None, Path(status["path"]))]

    async def _resume(self, argument: _Resume) -> Terminal:
        run, session = await self._open(argument), argument.session
        if argument.node and not session:
            run.node_called(argument.node)
            session = run.header.nodes[argument.node].session
        if session is None or (argument.node and argument.session):
            raise Refusal('Give either "session", or a "node" that has one.', "invalid-input")
        terminal = resume_command(run, session, native=bool(argument.native))
        self._server.spawn(open_terminal(self._server, terminal))
        return terminal

    async def _graph(self, argument: _Graph) -> dict[str, str]:
        path, form = file_of(argument.uri), argument.format or "svg"
        if argument.run_id:
            content = await run_sync(draw_run, await self.pages.panel.open(argument.run_id), path, form)
        else:
            analysis = await self._server.analysis_of(self._server.workspace_of(path), path)
            content = await run_sync(draw_workflow, analysis, form)
        return {"format": form, "content": content}

    async def _show_graph(self, argument: _ShowGraph) -> dict[str, str]:
        return {"url": self.pages.show_in_browser(file_of(argument.uri), argument.run_id)}

    async def _show_designer(self, _: Argument) -> dict[str, str]:
        return {"url": self.pages.show_designer()}

    async def _show_changes(self, argument: ShowChanges) -> dict[str, Any]:
        return await show_changes(self._server, await self._open(argument), argument)

    async def _show_activations(self, argument: ShowActivations) -> dict[str, str]:
        return await show_activations(self._server, await self._open(argument), argument.node)

    async def _file_version(self, argument: FileVersion) -> str:
        return await file_version(await self._open(argument), argument)

    async def _apply(self, argument: OfUri) -> Terminal:
        """In a terminal, where the plan is shown and confirmed."""
        if not is_tasks_file(path := file_of(argument.uri)):
            raise Refusal(f"{quoted(path.name)} is not the tasks.md of an OpenSpec change.")
        terminal = own_terminal(f"apply {path.parent.name}", path.parents[3], "apply", "--", path.parent.name)
        self._server.spawn(open_terminal(self._server, terminal | {"hold": True}))
        return terminal

    async def _compose(self, argument: authoring.Compose) -> dict[str, str] | None:
        if (prepared := await authoring.prepare_compose(self._server, argument)) is None:
            return None
        run_id = await self._start(prepared.plan, prepared.values, argument.confirm)
        return {"runId": run_id, "uri": self._server.uri_of(prepared.plan.path)} if run_id else None

    async def _edit_run(self, argument: OfRun) -> dict[str, str]:
        return await drafts.edit_run(self._server, await self._open(argument))

    async def _apply_edit(self, argument: OfUri) -> Status:
        if (document := self._server.documents.get(argument.uri)) is None or not is_run_draft(document.path):
            raise Refusal("Only the open text that specflow.editRun gave can be applied.")
        status = await drafts.apply_draft(self._server, document)
        self.watcher.look()
        return status

    async def _save_run(self, argument: _SaveRun) -> dict[str, str] | None:
        return await drafts.save_run(self._server, await self._open(argument), argument.id)

    async def _save_test(self, argument: testing.SaveTest) -> dict[str, str]:
        return await testing.save_test(self._server, await self._open(argument), argument.name)

    async def _open(self, argument: OfRun) -> Run:
        return await self.pages.panel.open(argument.run_id)
