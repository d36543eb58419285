"""Hosts a person's chat with a session. `runs/chat.py` is the other end."""

import math
from typing import Any

import anyio

from specflow_ls.agents.turn import PermissionOption, PermissionRequest, Prompt, TurnFailed, option_for
from specflow_ls.engine import events as ev
from specflow_ls.refusal import Refusal
from specflow_ls.runs.channel import Message
from specflow_ls.runs.chat import check_session
from specflow_ls.runs.runner.driver import Driver
from specflow_ls.runs.runner.peer import Peer
from specflow_ls.runs.runner.turns import choices_of


async def host_chat(driver: Driver, peer: Peer, session: str) -> None:
    check_session(driver.ledger.record, session)
    await peer.send({"accepted": True})
    driver.sessions.chats += 1
    try:
        await _Chat(driver, peer, session).run()
    finally:
        driver.sessions.chats -= 1


class _Chat:
    def __init__(self, driver: Driver, peer: Peer, session: str) -> None:
        self._ledger = driver.ledger
        self._sessions = driver.sessions
        self._peer = peer
        self._session = session
        self._to_peer, self._outbox = anyio.create_memory_object_stream[Message](math.inf)
        self._choose, self._choices = anyio.create_memory_object_stream[Any](0)
        self._asking = anyio.Lock()
        self._work = anyio.CancelScope()

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._forward)
            tasks.start_soon(self._attempt, self._work, None)
            while (message := await self._peer.receive()) is not None:
                if "prompt" in message:
                    self._work = anyio.CancelScope()
                    tasks.start_soon(self._attempt, self._work, str(message["prompt"]))
                elif "cancel" in message:
                    self._work.cancel()
                elif self._choose.statistics().tasks_waiting_receive:
                    self._choose.send_nowait(message.get("choice"))
            tasks.cancel_scope.cancel()

    def report(self, kind: str, /, **fields: Any) -> None:
        self._ledger.log.write(kind, node=self._paused_step(), session=self._session, purpose="chat", **fields)
        if kind != "prompt":
            self._to_peer.send_nowait({"kind": kind, **fields})

    async def permit(self, request: PermissionRequest) -> PermissionOption | None:
        if (policy := self._ledger.record.header.permissions) != "ask":
            return option_for(request, allow=policy == "allow")
        choices = choices_of(request)
        labels = {choice: option.name for choice, option in choices.items()}
        async with self._asking:
            question = {"kind": "permission", "title": request.title, "detail": request.detail, "labels": labels}
            self._to_peer.send_nowait(question)
            return choices.get(await self._choices.receive()) or option_for(request, allow=False)

    async def _forward(self) -> None:
        async for message in self._outbox:
            await self._peer.send(message)

    async def _attempt(self, scope: anyio.CancelScope, text: str | None) -> None:
        """Opens the session, or takes a turn, and tells the front how that went."""
        outcome: Message = {"cancelled": True}
        with scope:
            try:
                check_session(self._ledger.record, self._session)
                async with self._sessions.locks[self._session]:
                    outcome = await (self._open() if text is None else self._turn(text))
            except (Refusal, TurnFailed) as error:
                outcome = {"error": str(error)}
        self._to_peer.send_nowait({"kind": "done", **outcome})

    async def _open(self) -> Message:
        return {"readOnly": await self._sessions.why_read_only(self._session, self), "step": self._paused_step()}

    async def _turn(self, text: str) -> Message:
        step = self._paused_step()
        reply = await self._sessions.turn(self._session, Prompt(text, self._ledger.folder.workspace.root), self)
        step = step if step == self._paused_step() else None  # the run may have been stopped meanwhile
        self._ledger.add(ev.Chatted(session=self._session, text=reply, node=step))
        self._ledger.commit_or_refuse()
        return {"step": step}

    def _paused_step(self) -> str | None:
        record = self._ledger.record
        for question in record.questions.values():
            node = record.header.nodes[question.node]
            if question.kind == "pause" and node.kind == "step" and node.session == self._session:
                return question.node
        return None
