"""Hosts a person's use of a session. `runs/chat.py` is the other end."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import anyio

from specflow_ls.agents.turn import EmptyTurn, Prompt, Request, Response, TurnFailed
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, SessionId
from specflow_ls.refusal import Refusal
from specflow_ls.runs.channel import ChatInput, Message
from specflow_ls.runs.chat import check_session
from specflow_ls.runs.family import check_not_inherited
from specflow_ls.runs.runner.driver import Driver
from specflow_ls.runs.runner.listeners import Recorder
from specflow_ls.runs.runner.peer import Peer
from specflow_ls.text import quoted
from specflow_ls.workspace.file_times import changed_since


async def host_chat(driver: Driver, peer: Peer, session: SessionId) -> None:
    check_session(driver.writer.record, session)
    await peer.send({"accepted": True})
    with _counted(driver, session):
        await _Chat(driver, peer, session).run()


async def lend_session(driver: Driver, peer: Peer, session: SessionId) -> None:
    """Keeps off a session until the front disconnects, while the agent's own program has it."""
    check_session(driver.writer.record, session)
    _check_free(driver, session)
    check_not_inherited(driver.writer.folder, driver.writer.record, session)
    async with driver.sessions.locks[session]:
        await driver.sessions.provide_tree(session)
        await driver.sessions.let_go(session)
        await peer.send({"accepted": True})
        await peer.receive()


def _check_free(driver: Driver, session: SessionId) -> None:
    if driver.sessions.locks[session].locked():
        raise Refusal(f"Session {quoted(session)} is in use elsewhere. Try again when that is done.", "busy")


@contextmanager
def _counted(driver: Driver, session: SessionId) -> Iterator[None]:
    driver.sessions.chats += Counter([session])
    try:
        yield
    finally:
        driver.sessions.chats -= Counter([session])


class _Chat(Recorder):
    """Its questions go to the person at this chat, and not into the journal."""

    def __init__(self, driver: Driver, peer: Peer, session: SessionId) -> None:
        super().__init__(driver.writer, session, "chat", None, None)
        self._driver = driver
        self._peer = peer
        self._to_peer, self._outbox = anyio.create_memory_object_stream[Message](math.inf)
        self._respond, self._responses = anyio.create_memory_object_stream[ChatInput](0)
        self._asking = anyio.Lock()
        self._work = anyio.CancelScope()
        self._is_unanswered = False

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._forward)
            tasks.start_soon(self._attempt, self._work, None)
            while (message := cast(ChatInput | None, await self._peer.receive())) is not None:
                if "prompt" in message:
                    self._work = anyio.CancelScope()
                    tasks.start_soon(self._attempt, self._work, message["prompt"])
                elif "cancel" in message:
                    self._work.cancel()
                elif self._respond.statistics().tasks_waiting_receive:
                    self._respond.send_nowait(message)
            tasks.cancel_scope.cancel()

    def report(self, kind: str, /, **fields: Any) -> None:
        super().report(kind, **fields)
        self._is_unanswered |= kind == "prompt"
        if kind != "prompt":
            self._to_peer.send_nowait({"kind": kind, **fields})

    async def ask_person(self, request: Request) -> Response:
        async with self._asking:
            self._to_peer.send_nowait(request.as_message())
            response = await self._responses.receive()
        return Response(response.get("choice") or request.refusal, response.get("values", {}))

    async def _forward(self) -> None:
        async for message in self._outbox:
            await self._peer.send(message)

    async def _attempt(self, scope: anyio.CancelScope, text: str | None) -> None:
        """Opens the session, or takes a turn, and tells the front how that went."""
        outcome: Message = {"cancelled": True}
        self._driver.chat_turns[scope] = anyio.Event()
        with scope:
            try:
                check_session(self.writer.record, self.session)
                _check_free(self._driver, self.session)
                check_not_inherited(self.writer.folder, self.writer.record, self.session)
                async with self._driver.sessions.locks[self.session]:
                    self.node = self._paused_step()
                    outcome = await (self._open() if text is None else self._turn(text))
            except (Refusal, TurnFailed) as error:
                outcome = {"error": str(error)}
            finally:
                self._disown_reply("has failed" if "error" in outcome else "was cancelled")
                self.writer.commit()
                self._driver.chat_turns.pop(scope).set()
        self._to_peer.send_nowait({"kind": "done", **outcome})

    def _disown_reply(self, how: str) -> None:
        """In the log, what the agent had said so far would pass for its reply. The front hears of it with `done`."""
        if self._is_unanswered:
            text = f"This turn {how}." + " The step's output stays as it was." * (self.node is not None)
            super().report("notice", text=text, unfinished=True)
        self._is_unanswered = False

    async def _open(self) -> Message:
        return {"readOnly": await self._driver.sessions.why_read_only(self.session, self), "step": self.node}

    async def _turn(self, text: str) -> Message:
        sessions, prompt = self._driver.sessions, Prompt(text, self.writer.folder.workspace.root)
        prompt, began = sessions.for_reply(prompt, self.node) if self.node else prompt, time.time_ns()
        try:
            reply = await sessions.turn(self.session, prompt, self)
        except EmptyTurn as empty:
            cwd = sessions.program(self.session).cwd
            if not (
                await sessions.has_changed_run_dir(began) or await anyio.to_thread.run_sync(changed_since, cwd, began)
            ):
                raise
            reply = empty.reply
        # An empty reply must not erase the step's work.
        step = self.node if reply.strip() and self.node == self._paused_step() else None
        self.writer.add(ev.Chatted(session=self.session, text=reply, node=step))
        self._is_unanswered = False
        self.writer.commit_or_refuse()
        return {"paused": self.node is not None and self.node == self._paused_step()}

    def _paused_step(self) -> Address | None:
        record = self.writer.record
        paused = (one.node for one in record.questions.values() if record.header.paused_session(one) == self.session)
        return next(paused, None)
