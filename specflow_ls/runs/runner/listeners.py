"""What the runner does with all that an agent says and asks during a turn."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import anyio

from specflow_ls.agents.processes.time_limit import TimeLimit
from specflow_ls.agents.turn import Consumption, Request, Response
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, SessionId
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.text import quoted
from specflow_ls.workflow.settings import Settings


class Recorder(ABC):
    """Logs a turn, times it, and applies the run's permission policy."""

    def __init__(
        self, writer: RunWriter, session: SessionId, purpose: str, node: Address | None, timeout: float | None
    ) -> None:
        self.writer = writer
        self.session = session
        self.node = node
        self.time_limit = TimeLimit(timeout or None)  # on the agent's own time: no start-up, and no waiting
        self._purpose = purpose
        self._is_timed = False
        self._waits = 0

    def report(self, kind: str, /, **fields: Any) -> None:
        self.writer.log.write(kind, node=self.node, session=self.session, purpose=self._purpose, **fields)
        if kind == "prompt":
            self.time_limit.start().used = 0
            self._is_timed = True

    def warn(self, text: str) -> None:
        self.report("notice", text=text)

    def settings_changed(self, settings: Settings) -> None:
        changed = ev.SettingsChanged(
            session=self.session, node=self.node, mode=settings.mode, options={**settings.options}
        )
        self.writer.record_now(changed)

    def consumed(self, consumption: Consumption) -> None:
        self.time_limit.stop()
        self._is_timed = False
        seconds = round(self.time_limit.used, 3)
        self.writer.add(ev.Used(node=self.node, session=self.session, seconds=seconds, **vars(consumption)))

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        self.time_limit.stop()
        self._waits += 1
        try:
            yield
        finally:
            self._waits -= 1
            if self._is_timed and not self._waits:
                self.time_limit.start()

    async def ask(self, request: Request) -> Response:
        if request.kind == "permission" and (policy := self.writer.record.header.permissions) != "ask":
            return Response(request.by_policy(allow=policy == "allow"))
        with self.off_the_clock():
            return await self.ask_person(request)

    @abstractmethod
    async def ask_person(self, request: Request) -> Response: ...


class AwaitedAnswer:
    def __init__(self) -> None:
        self.response = Response(None)
        self.given = anyio.Event()


class NodeListener(Recorder):
    """A node's turn: its questions go into the journal, where any front can answer them."""

    def __init__(
        self,
        writer: RunWriter,
        turn: ev.TurnStarted,
        trees: Trees | None,
        answers: dict[str, AwaitedAnswer],
        timeout: float | None,
    ) -> None:
        super().__init__(writer, turn.session, turn.purpose, turn.node, timeout)
        self._node = turn.node
        self._trees = trees  # None for a turn that holds no tree
        self._answers = answers

    def warn(self, text: str) -> None:
        super().warn(text)
        if (notice := f"{self.writer.state.called(self._node)}: {text}") not in self.writer.record.evidence.notices:
            self.writer.record_now(ev.Noticed(text=notice))  # it may come while the run is paused

    async def ask_person(self, request: Request) -> Response:
        asks = "asks for permission" if request.kind == "permission" else "asks"
        question = ev.Asked(
            id=self.writer.record.next_question_id,
            kind=request.kind,
            node=self._node,
            text=f"Session {quoted(self.session)} {asks}: {request.title}",
            choices=list(request.labels),
            labels=request.labels,
            parts=request.parts,
            fields=request.fields,
        )
        self._answers[question.id] = answer = AwaitedAnswer()
        if self._trees:
            self._trees.release(self._node)  # a paused run holds no lock
        self.writer.record_now(question)
        try:
            await answer.given.wait()
        finally:
            del self._answers[question.id]
        if self._trees:
            await self._trees.hold(self._node)
        return answer.response
