"""One conversation with an ACP agent."""

import math
import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import anyio

from specflow_ls.agents import quirks
from specflow_ls.agents.acp import content, questions, stop_reasons
from specflow_ls.agents.acp.agent import AcpAgent
from specflow_ls.agents.acp.call_watch import CallWatch
from specflow_ls.agents.acp.errors import Rejected
from specflow_ls.agents.acp.late_output import LateOutput
from specflow_ls.agents.acp.settings import SessionSettings
from specflow_ls.agents.acp.slash_commands import as_plain_text
from specflow_ls.agents.acp.updates import Earlier, TurnUpdates
from specflow_ls.agents.idle_limit import IdleLimit
from specflow_ls.agents.json_fields import field, tokens_in
from specflow_ls.agents.tool_rules import ToolRules
from specflow_ls.agents.turn import Consumption, Listener, Prompt, TurnFailed
from specflow_ls.text import one_line
from specflow_ls.workflow.mcp_servers import McpServer
from specflow_ls.workflow.settings import Settings
from specflow_ls.workspace.agent_cache import has_counted_tokens, note_counted_tokens, store_offer

_CANCEL_SECONDS = 3.0
_INSTANT_SECONDS = 1.0  # a shorter turn is not waited on
# How long the agent has to be quiet after each of these, before it is taken to have finished.
_QUIET_SECONDS = {"load": 0.1, "turn": 0.25, "cancel": 0.5, "late output": 0.5, "running tool": 3.0}
_LONGEST_WAIT_SECONDS = 30.0
_TICK_SECONDS = 0.05
_NO_RULES = ToolRules()
_ACTIVITY = (
    "agent_message_chunk",
    "agent_thought_chunk",
    "user_message_chunk",
    "tool_call",
    "tool_call_update",
    "plan",
)


class AcpSession:
    def __init__(
        self, agent: AcpAgent, session_id: str, servers: list[McpServer], offer: Any, rules: ToolRules
    ) -> None:
        self.agent = agent
        self.id = session_id
        self.settings = SessionSettings(agent, session_id, offer)
        self.rules = rules
        self.calls = CallWatch(_NO_RULES, agent.services.reach)  # calls in a replayed history were judged in their time
        self.idle = IdleLimit(None)
        self.cost_usd = 0.0  # the agent's running total for this conversation
        self._is_fork = False
        self._unsettled_by: str | None = None
        self._last_heard = anyio.current_time()
        self._servers = servers
        self.turn_updates: TurnUpdates | None = None
        self._listener: Listener | None = None  # of the present or the last turn
        self._is_in_turn = False
        self._is_answered = False  # the present turn's prompt
        self._late: LateOutput | None = None  # before the first turn, updates are replayed history
        self._earlier = Earlier(set(), set(), self._take_late)
        self._turn_scope = anyio.CancelScope()
        self._questions: list[anyio.CancelScope] = []
        agent.sessions[session_id] = self

    @classmethod
    async def open(
        cls, agent: AcpAgent, servers: list[McpServer], method: str, earlier: str = "", rules: ToolRules = _NO_RULES
    ) -> "AcpSession":
        """`method` is new, or else load, resume or fork of the `earlier` session."""
        program = agent.process.program
        params: dict[str, Any] = {"cwd": str(program.cwd)}
        params["mcpServers"] = content.mcp_servers(servers, agent.capabilities)
        if earlier:
            params["sessionId"] = earlier
        folders = [*program.additional_directories, *filter(None, [rules.run_dir])]
        if folders and agent.can("additionalDirectories"):
            params["additionalDirectories"] = [str(folder) for folder in folders]
        if meta := agent.quirks.session_meta:
            params["_meta"] = meta(quirks.default_env(agent.quirks.id, {**os.environ, **program.env}))
        offer = await agent.call(f"session/{method}", params)
        session_id = field(offer, "sessionId") if method in ("new", "fork") else earlier
        if not session_id or not isinstance(session_id, str):
            raise agent.process.failure(f"answered session/{method} without a session id.")
        session = cls(agent, session_id, servers, offer, rules)
        try:
            await session.settings.begin_with(program.defaults)
        except TurnFailed as failure:  # which is no longer `Rejected`, since the session itself did open
            await session.close()
            said = f"{failure} This came from setting the defaults in its agent file."
            raise TurnFailed(said, lasting=not failure.retryable, login_needed=failure.login_needed) from None
        if method == "load":
            session._unsettled_by = "load"
        elif method == "new" and program.offer_file:
            store_offer(program.offer_file, session.settings.offer())
        return session

    async def aside(self, prompt: Prompt, standing: Settings, listener: Listener, *, may_fork: bool) -> str:
        """A turn that should leave the conversation as it is. `standing` is the session's mode and options."""
        fork = None
        if may_fork and self.agent.can("fork"):
            try:
                fork = await AcpSession.open(self.agent, self._servers, "fork", self.id, self.rules)
            except Rejected as error:
                listener.report("notice", text=f"{error} The session itself is asked.")
        if fork:
            fork.cost_usd, fork._is_fork = 0 if self.agent.quirks.fork_cost_starts_at_zero else self.cost_usd, True
            try:
                await fork.settings.apply(standing, prompt.leniency)
                return await fork.turn(prompt, listener)
            finally:
                await fork.close()
        before = self.settings.current(prompt.settings)
        try:
            return await self.turn(prompt, listener)
        finally:
            with anyio.move_on_after(_CANCEL_SECONDS, shield=True), suppress(TurnFailed):
                await self.settings.apply(before)

    async def turn(self, prompt: Prompt, listener: Listener) -> str:
        """Cancelling this cancels the agent's turn, and ends the agent if it does not comply."""
        agent, secrets = self.agent, self.agent.process.secrets
        with listener.off_the_clock():
            is_command = await agent.commands.is_called_by(self.id, prompt.text, agent.quirks.unannounced_commands)
            await self._settle()
        await self.settings.apply(prompt.settings, prompt.leniency)
        prompt = prompt if is_command else replace(prompt, text=as_plain_text(prompt.text))
        blocks = content.blocks(prompt, agent.capabilities, agent.quirks, secrets, listener.report)
        request = {"sessionId": self.id, "prompt": blocks} | ({"_meta": dict(prompt.meta)} if prompt.meta else {})
        self.turn_updates = updates = TurnUpdates(listener, secrets, prompt.mask_reply, self._earlier)
        self._listener = listener
        self.calls, self.idle = CallWatch(self.rules, agent.services.reach), IdleLimit(prompt.idle_timeout)
        result, began, self._is_answered = None, anyio.current_time(), False
        self._is_in_turn = True
        try:
            with anyio.CancelScope() as self._turn_scope:
                with self.idle.watching():
                    result = await self._prompt(request)
                if field(result, "stopReason") == "end_turn":
                    with listener.off_the_clock():
                        await self._await_rest(updates, is_instant=anyio.current_time() - began < _INSTANT_SECONDS)
        finally:
            self.turn_updates, self._is_in_turn = None, False
            self._withdraw_questions()
            used = self._consumption(updates, result)
            had_no_tokens = self._lacks_tokens(used, prompt)
            reply = updates.finish(had_no_tokens=had_no_tokens)
            self.on_end()
            self._late = LateOutput(listener.report, secrets, is_withheld=prompt.mask_reply is not None)
            listener.consumed(used)
            self._check_calls()  # also after a crash or a timeout, which would be tried again
        self.idle.check(agent.process)
        stop_reasons.check_finished(agent, updates, reply, str(field(result, "stopReason")))
        if not is_command:  # which may need no model, and say nothing
            stop_reasons.check_not_empty(agent, updates, reply, had_no_tokens=had_no_tokens)
        stop_reasons.warn_of_open_calls(updates)
        return reply

    def _check_calls(self) -> None:
        self.calls.end()
        if self.calls.breach:
            raise stop_reasons.breach_failure(self.agent, self.calls.breach)

    def _lacks_tokens(self, used: Consumption, prompt: Prompt) -> bool:
        """Zero means something only from an agent and model that have counted before."""
        if (offer := self.agent.process.program.offer_file) and used.tokens:
            note_counted_tokens(offer, used.model)
        is_known = used.model in prompt.counting_models
        return used.tokens == 0 and (is_known or bool(offer and has_counted_tokens(offer, used.model)))

    def _consumption(self, updates: TurnUpdates, result: Any) -> Consumption:
        tokens = tokens_in(field(result, "usage"))
        if tokens is None and self.agent.quirks.null_usage_is_zero and field(result, "stopReason") == "end_turn":
            tokens = 0
        tokens, model = updates.tokens if tokens is None else tokens, self.settings.model
        if (total := updates.session_cost_usd) is None:
            return Consumption(tokens, model=model)
        cost = total - self.cost_usd if total >= self.cost_usd else total  # an agent may count anew after a load
        self.cost_usd = total
        return Consumption(tokens, round(cost, 9), None if self._is_fork else total, model)

    async def _settle(self) -> None:
        """Replayed history, the rest of an earlier reply, or a turn of the agent's own is not the next reply."""
        quiet, self._unsettled_by = _QUIET_SECONDS.get(self._unsettled_by or ""), None
        with anyio.move_on_after(_LONGEST_WAIT_SECONDS):
            while quiet and anyio.current_time() < self._last_heard + quiet:
                await anyio.sleep_until(self._last_heard + quiet)

    async def _await_rest(self, updates: TurnUpdates, *, is_instant: bool) -> None:
        """Text and tool calls may trail the answer to a prompt. A cancel shortens the wait, but the reply stands."""
        self._is_answered = True
        self.agent.trails |= self.agent.has_sent_text_since_turn_end()
        is_expected = not is_instant or self.agent.trails
        # In ticks, so that the time in which this process is suspended does not pass for the agent's silence.
        waited = quiet = 0
        while self.turn_updates and not (updates.overflowed or self.calls.breach or self.agent.has_ended):
            is_cancelled = anyio.current_effective_deadline() == -math.inf
            is_running = updates.calls_that_are("in_progress") and not is_cancelled
            is_expected |= bool(is_running)
            if not is_expected or quiet * _TICK_SECONDS >= _QUIET_SECONDS["running tool" if is_running else "turn"]:
                return
            if waited * _TICK_SECONDS >= (_INSTANT_SECONDS if is_cancelled else _LONGEST_WAIT_SECONDS):
                updates.listener.warn("The agent went on after the end of its turn, so its reply may be incomplete.")
                return
            heard = self._last_heard
            with anyio.CancelScope(shield=True):
                await anyio.sleep(_TICK_SECONDS)
            is_asking = bool(self._questions) and not is_cancelled
            waited, quiet = waited + (not is_asking), 0 if is_asking or heard != self._last_heard else quiet + 1

    async def _prompt(self, request: dict[str, Any]) -> Any:
        outcome: list[Any] = []
        answered, waiting = anyio.Event(), anyio.CancelScope(shield=True)

        async def call() -> None:
            # Shielded: after a cancel the agent's answer is what tells that it has stopped.
            with waiting:
                try:
                    outcome.append(await self.agent.call("session/prompt", request))
                except TurnFailed as failure:
                    outcome.append(failure)
            answered.set()

        await anyio.lowlevel.checkpoint_if_cancelled()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(call)
            try:
                await answered.wait()
            finally:
                if not answered.is_set():
                    await self._cancel(answered)
                    waiting.cancel()
        if isinstance(outcome[0], TurnFailed):
            raise outcome[0]
        return outcome[0]

    async def _cancel(self, answered: anyio.Event) -> None:
        self.calls.end()
        with anyio.move_on_after(_CANCEL_SECONDS, shield=True):
            await self.agent.cancel(self.id)
            self._withdraw_questions()
            await self.agent.services.end_terminals(self.id)
            await answered.wait()
            self._unsettled_by, self._last_heard = "cancel", anyio.current_time()
            return
        await self.agent.close(patience=0)

    async def close(self) -> None:
        self.on_end()
        del self.agent.sessions[self.id]
        if self.agent.can("close") and self.agent.alive:
            with anyio.move_on_after(_CANCEL_SECONDS, shield=True), suppress(TurnFailed):
                await self.agent.call("session/close", {"sessionId": self.id})

    def _withdraw_questions(self) -> None:
        for question in self._questions:
            question.cancel()

    def on_update(self, update: Any) -> None:
        kind, signals = field(update, "sessionUpdate"), quirks.signals_in(update)
        self.agent.services.reach.note_update(self.id, update)
        self._watch_call(update)
        note = next((signal for signal in signals if isinstance(signal, quirks.ModeNote)), None)
        if note or kind in ("config_option_update", "current_mode_update"):
            self._follow(update, note.mode if note else update.get("currentModeId") or update.get("modeId"))
            return
        if kind in _ACTIVITY:
            self._last_heard = anyio.current_time()
            if kind == "user_message_chunk" and self._is_answered:
                self.turn_updates = None  # the agent begins a turn of its own
        if self.turn_updates and not (kind in _ACTIVITY and quirks.OwnTurn() in signals):
            self.turn_updates.take(update, signals)
            if self.turn_updates.overflowed:
                self._turn_scope.cancel()
        elif kind in _ACTIVITY and self._late:
            if self._unsettled_by != "cancel":
                self._unsettled_by = "late output"
                self.agent.trails |= kind == "agent_message_chunk"
            if message_id := field(update, "messageId"):
                self._earlier.messages.add(str(message_id))
            self._take_late(update)

    def _watch_call(self, update: Any) -> None:
        earlier = self.calls.breach
        self.calls.take(update)
        if (breach := self.calls.breach) and not earlier:
            if self._is_in_turn:
                self._turn_scope.cancel()
            elif self._listener:  # its step is over, and can no longer fail
                self._listener.warn(f"After its turn: {stop_reasons.breach_failure(self.agent, breach)}")

    def _follow(self, update: Any, mode: Any) -> None:
        if self._listener is None:  # replayed history
            self.settings.refresh(update)
        elif (changed := self.settings.follow(update, mode)) != Settings() and not self._is_fork:
            if changed.mode:
                self._listener.report("notice", text=f"The agent's mode is now {one_line(changed.mode)}.")
            self._listener.settings_changed(changed)

    def _take_late(self, update: Any) -> None:
        if self._late:
            self._late.take(update)

    async def on_question(self, method: str, params: Any) -> Any:
        answer = questions.UNANSWERED[method]
        if self.turn_updates and (allowed := self.agent.services.reach.allow_skill_read(params)):
            title = self.turn_updates.title(field(params, "toolCall"))
            self.turn_updates.listener.report("notice", text=f"Allowed, since it only reads a skill: {title}")
            return allowed
        if self.turn_updates:
            with anyio.CancelScope() as question, self.idle.excused():
                self._questions.append(question)
                answer = await questions.put(self.turn_updates, self.calls, method, params)
            self._questions.remove(question)
        return answer

    def on_end(self) -> None:
        if self._late:
            self._late.flush()
