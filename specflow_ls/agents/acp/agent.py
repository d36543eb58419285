"""One ACP connection, which any number of sessions share."""

import json
from contextlib import suppress
from typing import Any, Protocol

import anyio
from anyio.abc import TaskGroup

from specflow_ls import __version__
from specflow_ls.agents.acp.call_watch import CallWatch
from specflow_ls.agents.acp.errors import rejection
from specflow_ls.agents.acp.json_rpc import METHOD_NOT_FOUND, RESOURCE_NOT_FOUND, Connection, RequestError
from specflow_ls.agents.acp.questions import UNANSWERED
from specflow_ls.agents.acp.services import DeniedMethod, Services
from specflow_ls.agents.acp.slash_commands import SlashCommands
from specflow_ls.agents.acp.transport import Transport
from specflow_ls.agents.acp.updates import TurnUpdates
from specflow_ls.agents.idle_limit import IdleLimit
from specflow_ls.agents.json_fields import field, items
from specflow_ls.agents.processes.process import AgentProcess
from specflow_ls.agents.processes.time_limit import TimeLimit
from specflow_ls.agents.quirks import LOGIN_STATUS, PLAN_REQUESTS, quirks_of
from specflow_ls.agents.tool_rules import ToolRules
from specflow_ls.agents.turn import TOO_MUCH, AgentLeft, TurnFailed
from specflow_ls.text import one_line

PROTOCOL_VERSION = 1
_TOOLS = ("fs/read_text_file", "fs/write_text_file", "terminal/create")
_SETUP_SECONDS = 120.0  # npx may first have to download the agent
_UNTIMED = ("session/prompt", "authenticate")
_OFFERED = {
    "fs": {"readTextFile": True, "writeTextFile": True},
    "terminal": True,
    "elicitation": {"form": {}, "url": {}},
    "auth": {"terminal": True},
    # Without `notices`, an agent can only put its warnings into the reply.
    "session": {"notices": {}, "configOptions": {"boolean": {}}},
    "_meta": {"terminal-auth": True},
}


class Session(Protocol):
    """Takes what the agent sends for one of its sessions."""

    turn_updates: TurnUpdates | None  # while it has a turn
    rules: ToolRules
    calls: CallWatch  # of the present or the last turn
    idle: IdleLimit  # likewise

    def on_update(self, update: Any) -> None: ...

    async def on_question(self, method: str, params: Any) -> Any: ...

    def on_end(self) -> None: ...


class AcpAgent:
    """Results are read as plain JSON, since agents send fields (`models`) and stop reasons that ACP does not have."""

    def __init__(self, process: AgentProcess, tasks: TaskGroup) -> None:
        self.process = process
        self.services = Services(process.program, tasks)
        self.version = ""
        self.capabilities: Any = {}
        self.auth_methods: list[dict[str, Any]] = []
        self.login: Any = None  # what it last said of how it is logged in
        self.quirks = quirks_of(process.program.known_id)
        self.commands = SlashCommands()
        self.sessions: dict[str, Session] = {}  # by id
        self.trails = False  # it has been seen to send text after the end of a turn
        self._last_text = 0  # the number of that message
        self._is_logging_in = False
        self._transport = Transport(process, self._route_notification)
        self._connection = Connection(self._route_request, self._transport)

    @property
    def alive(self) -> bool:
        return not self._transport.ended and self.process.exit_code is None

    @property
    def has_ended(self) -> bool:
        """Unlike a process that has exited, it has nothing left to be read."""
        return self._transport.ended

    def has_sent_text_since_turn_end(self) -> bool:
        return self._last_text > self._transport.last_turn_end

    def can(self, ability: str) -> bool:
        if ability == "load":
            return bool(field(self.capabilities, "loadSession"))
        return field(self.capabilities, "sessionCapabilities", ability) not in (None, False)

    async def initialize(self) -> None:
        result = await self._offer(_OFFERED)
        self.quirks = quirks_of(self.process.program.known_id, result)
        if self.quirks.reads_files_itself:
            result = await self._offer(_OFFERED | {"fs": {"readTextFile": False, "writeTextFile": True}})
        if (version := field(result, "protocolVersion")) != PROTOCOL_VERSION:
            raise self.process.failure(f"speaks ACP version {version}, but version {PROTOCOL_VERSION} is needed.")
        self.capabilities = field(result, "agentCapabilities")
        self.auth_methods = items(result, "authMethods")
        self.version = " ".join(str(part) for key in ("name", "version") if (part := field(result, "agentInfo", key)))

    async def call(self, method: str, params: dict[str, Any]) -> Any:
        received, self._is_logging_in = self._transport.received, method == "authenticate"
        try:
            with TimeLimit(None if method in _UNTIMED else _SETUP_SECONDS).start():
                return await self._connection.send_request(method, params)
        except RequestError as error:
            raise rejection(self.process, method, error, self.login) from None
        except ConnectionError:
            await self.close()
            if self._transport.overflowed:
                raise self.process.failure(f"{TOO_MUCH}.") from None
            unheard = self.process.exit_code == 0 and 0 < received == self._transport.received
            raise (AgentLeft if unheard else TurnFailed)(str(self.process.exit_failure())) from None
        await self.close(patience=0)
        raise self.process.failure(f"did not answer {method} within {_SETUP_SECONDS:g} s. Does it speak ACP?")

    async def cancel(self, session_id: str) -> None:
        with suppress(ConnectionError):
            await self._connection.send_notification("session/cancel", {"sessionId": session_id})

    async def close(self, patience: float = 1) -> None:
        with anyio.CancelScope(shield=True):
            await self.process.end(patience)
            await self.services.end_terminals()
            await self._connection.close()
            for session in self.sessions.values():
                session.on_end()

    async def _offer(self, capabilities: dict[str, Any]) -> Any:
        client = {"name": "specflow-ls", "version": __version__}
        request = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": capabilities, "clientInfo": client}
        return await self.call("initialize", request)

    def _route_notification(self, method: str, params: dict[str, Any]) -> None:
        if session := self.sessions.get(str(params.get("sessionId"))):
            session.idle.heard()
        if method == LOGIN_STATUS:
            self.login = params.get("authStatus")
        elif method == "session/update":
            self._route_update(str(params.get("sessionId")), params.get("update"))
        elif method == self.quirks.own_updates:
            self._route_update(str(params.get("sessionId")), params.get("message"))

    def _route_update(self, session_id: str, update: Any) -> None:
        if (kind := field(update, "sessionUpdate")) == "available_commands_update":
            self.commands.take(session_id, update)
        elif session := self.sessions.get(session_id):
            if kind == "agent_message_chunk":
                self._last_text = self._transport.received
            session.on_update(update)

    async def _route_request(self, method: str, params: Any) -> Any:
        session = self._session_of(method, params)
        turn = session.turn_updates if session else None
        if session:
            session.idle.heard()
        if method in UNANSWERED:
            if session and turn:
                return await session.on_question(method, params)
            if self._is_logging_in and method == "elicitation/create" and (url := field(params, "url")):
                said = f"{field(params, 'message') or ''}\n{url}\n"  # a login by device code
                self.process.log("stderr", self.process.secrets.mask(said))
                return {"action": "accept"}
            self._log_refusal(None, method, "it came outside a turn.", params)
            return UNANSWERED[method]
        try:
            result = await self.services.serve(method, params, self._rules_for(session))
        except RequestError as error:
            if session and isinstance(error, DeniedMethod):
                session.calls.note_refused_method(error.kind)
            if error.code == METHOD_NOT_FOUND:
                self._log_refusal(turn, method, "Specflow has no such method.", params)
            elif error.code != RESOURCE_NOT_FOUND:  # which is an answer
                self._log_refusal(turn, method, str(error))
            raise
        if session:
            session.idle.heard()  # it may have waited long for a command
        if turn and method in _TOOLS:
            turn.used_tools = True
        return result

    def _rules_for(self, session: Session | None) -> ToolRules:
        """A request under an id of the agent's own, as a subagent's may be, could be for any of its sessions."""
        if session:
            return session.rules
        return ToolRules(frozenset(kind for one in self.sessions.values() for kind in one.rules.denied))

    def _session_of(self, method: str, params: Any) -> Session | None:
        if (session_id := field(params, "sessionId")) is not None or method not in PLAN_REQUESTS:
            return self.sessions.get(str(session_id))
        # A plan names only its tool call.
        working = [(session, turn) for session in self.sessions.values() if (turn := session.turn_updates)]
        found = [
            session for session, turn in working if len(working) == 1 or turn.has_call(field(params, "toolCallId"))
        ]
        return found[0] if len(found) == 1 else None

    def _log_refusal(self, turn: TurnUpdates | None, method: str, why: str, params: Any = None) -> None:
        secrets = self.process.secrets
        asked = f" It held: {json.dumps(secrets.mask_all(params), ensure_ascii=False)}" if params else ""
        text = one_line(secrets.mask(f"Refused the agent's request {method}: {why}{asked}"), 20_000)
        if turn:
            turn.listener.report("notice", text=text)
        else:
            self.process.log("notice", text)
