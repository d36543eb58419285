"""Takes turns in a stored conversation, with an agent that is started when it is first needed."""

import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import anyio
from filelock import FileLock, Timeout

from specflow_ls.agents.acp.errors import Rejected
from specflow_ls.agents.acp.session import AcpSession
from specflow_ls.agents.masking import Secrets
from specflow_ls.agents.pool import AgentPool
from specflow_ls.agents.program import Program, find_program
from specflow_ls.agents.turn import Consumption, EmptyTurn, Prompt, Report, Request, Response
from specflow_ls.conversations.news import HEARD, history_with_news, may_be_command, owed_news, with_news
from specflow_ls.conversations.store import SESSION, Stored, claim_conversation
from specflow_ls.engine.prompts import with_history, with_note_on_masks
from specflow_ls.refusal import Refusal
from specflow_ls.runs.store.log import LogReader, LogWriter
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.mcp_servers import McpServer
from specflow_ls.workflow.secrets import server_secrets
from specflow_ls.workflow.settings import Settings
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.file_times import changed_since
from specflow_ls.workspace.layout import Workspace


@dataclass(frozen=True)
class Setting:
    """Where the agent works, and what it is given."""

    briefing: str  # goes before the first prompt, and is not shown
    servers: Sequence[McpServer] = ()
    cwd: Path | None = None
    folders: tuple[Path, ...] = ()  # further ones that it may read


@dataclass(frozen=True)
class Front:
    """The person's side of a turn."""

    show: Report
    ask: Callable[[Request], Awaitable[Response]]


def talking_program(workspace: Workspace, agent: str) -> Program:
    if (program := find_program(agent, read_agents(workspace), workspace.root)).headless:
        raise Refusal(f"The headless agent {quoted(agent)} keeps no conversation. Choose an ACP agent.")
    return program


@asynccontextmanager
async def open_conversation(workspace: Workspace, stored: Stored, setting: Setting) -> AsyncIterator["Conversation"]:
    await anyio.to_thread.run_sync(claim_conversation, workspace, stored)
    program = await anyio.to_thread.run_sync(talking_program, workspace, stored.about.agent)
    folders = (*program.additional_directories, *filter(Path.is_dir, setting.folders))
    program = replace(program, cwd=setting.cwd or program.cwd, additional_directories=folders)
    (secrets := Secrets([program.env], os.environ)).add(server_secrets(setting.servers))
    try:
        (lock := FileLock(stored.folder / "lock", timeout=0, thread_local=False)).acquire()
    except Timeout as error:
        raise Refusal(
            f"Conversation {stored.id} is open in another window. Go on there, or begin a new one."
        ) from error
    try:
        async with anyio.create_task_group() as tasks:
            pool = AgentPool(tasks, (log := LogWriter(stored.log)).write)
            try:
                yield Conversation(stored, program, setting, pool, log, secrets)
            finally:
                await pool.close()
                tasks.cancel_scope.cancel()
    finally:
        lock.release()


@dataclass
class Conversation:
    stored: Stored
    _program: Program
    _setting: Setting
    _pool: AgentPool
    _log: LogWriter
    _secrets: Secrets
    _session: AcpSession | None = None

    async def turn(self, said: str, prompt: Prompt, front: Front) -> str:
        """`said` is what the person sees of their message. Raises TurnFailed."""
        about, listener = self.stored.about, _Listener(self.stored, self._log, front)
        history, news = history_with_news(self.stored), owed_news(self.stored)
        prompt = replace(prompt, text=with_news(prompt.text, news))
        while history[-1:] == [(self._secrets.mask(said), "")]:  # a failed try of this message, which is to go once
            history.pop()
        about.title = about.title or one_line(self._secrets.mask(said), 80)
        self.stored.save()
        listener.report("prompt", text=self._secrets.mask(said))  # first, so that no failure loses it
        session = await self.session(listener.report)
        if not about.is_briefed:
            prompt = replace(prompt, text=f"{self._setting.briefing}\n\n{with_history(prompt.text, history)}")
        text = self._secrets.mask(prompt.text)
        prompt = replace(prompt, text=with_note_on_masks(text, self._secrets.names_in(text)))
        try:
            reply = await self._reply(session, replace(prompt, settings=Settings(about.mode, about.options)), listener)
            about.is_briefed = True
            if news and not may_be_command(prompt.text):  # after a turn that fails, the agent is told again
                self._log.write(HEARD)
            return reply
        except anyio.get_cancelled_exc_class():
            about.is_briefed |= listener.was_heard
            raise
        finally:
            self.stored.save()

    async def _reply(self, session: AcpSession, prompt: Prompt, listener: "_Listener") -> str:
        entries, began = LogReader(self.stored.log).read(), time.time_ns()
        counting = {entry.get("model") for entry in entries if entry["kind"] == "used" and entry.get("tokens")}
        try:
            return await session.turn(replace(prompt, counting_models=counting), listener)
        except EmptyTurn as empty:
            if not await anyio.to_thread.run_sync(changed_since, self._program.cwd, began):
                raise
            return empty.reply

    def note(self, text: str) -> None:
        self._log.write("notice", session=SESSION, purpose="chat", text=self._secrets.mask(text))

    async def session(self, report: Report) -> AcpSession:
        if self._session is None or not self._session.agent.alive:
            self._session = await self._load_or_begin(report)
        return self._session

    async def _load_or_begin(self, report: Report) -> AcpSession:
        agent, about = await self._pool.connect(self._program, self._secrets), self.stored.about
        servers = list(self._setting.servers)
        if about.acp_session_id and about.is_briefed:
            for method in filter(agent.can, ("resume", "load")):
                try:
                    return await AcpSession.open(agent, servers, method, about.acp_session_id)
                except Rejected as error:
                    if error.login_needed:
                        raise
            report("notice", text="The agent cannot load this conversation, so a new one gets its prompts and replies.")
        session = await AcpSession.open(agent, servers, "new")
        about.acp_session_id, about.is_briefed = session.id, False
        return session


class _Listener:
    def __init__(self, stored: Stored, log: LogWriter, front: Front) -> None:
        self._stored = stored
        self._log = log
        self._front = front
        self.was_heard = False

    def report(self, kind: str, /, **fields: Any) -> None:
        self._log.write(kind, session=SESSION, purpose="chat", **fields)
        self._front.show(kind, **fields)

    def warn(self, text: str) -> None:
        self.report("notice", text=text)

    def off_the_clock(self) -> AbstractContextManager[None]:
        return nullcontext()

    def settings_changed(self, settings: Settings) -> None:
        about = self._stored.about  # whose settings each turn applies
        about.mode, about.options = settings.mode or about.mode, {**about.options, **settings.options}
        self._stored.save()

    def consumed(self, consumption: Consumption) -> None:
        self.was_heard = True
        self._log.write("used", **vars(consumption))

    async def ask(self, request: Request) -> Response:
        return await self._front.ask(request)
