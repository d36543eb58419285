"""What the runner does with all that an agent says and asks during a turn."""

import math
from abc import ABC, abstractmethod
from typing import Any

import anyio

from specflow_ls.agents.turn import Consumption, Request, Response, permission_choice
from specflow_ls.engine import events as ev
from specflow_ls.runs.runner.ledger import Ledger
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.wording import one_line, quoted


class Recorder(ABC):
    """Logs a turn, times it, and applies the run's permission policy."""

    def __init__(self, ledger: Ledger, session: str, purpose: str, node: str | None, timeout: float | None) -> None:
        self.ledger = ledger
        self.session = session
        self.node = node
        self.time_limit = anyio.CancelScope()
        self._purpose = purpose
        self._timeout = timeout or math.inf
        self._seconds = 0.0  # the agent's own: no start-up, and no waiting for a person
        self._running_since = anyio.current_time()
        self._open_requests = 0

    def report(self, kind: str, /, **fields: Any) -> None:
        self.ledger.log.write(kind, node=self.node, session=self.session, purpose=self._purpose, **fields)
        if kind == "prompt":
            self._seconds = 0
            self._start_clock()

    def consumed(self, consumption: Consumption) -> None:
        if not self._open_requests:
            self._stop_clock()
        used = ev.Used(node=self.node, session=self.session, seconds=round(self._seconds, 3), **vars(consumption))
        self.ledger.add(used)

    async def ask(self, request: Request) -> Response:
        if request.kind == "permission" and (policy := self.ledger.record.header.permissions) != "ask":
            return Response(permission_choice(request.labels, allow=policy == "allow"))
        if not self._open_requests:
            self._stop_clock()
        self._open_requests += 1
        try:
            return await self.ask_person(request)
        finally:
            self._open_requests -= 1
            if not self._open_requests:
                self._start_clock()

    @abstractmethod
    async def ask_person(self, request: Request) -> Response: ...

    def _start_clock(self) -> None:
        self._running_since = anyio.current_time()
        self.time_limit.deadline = self._running_since + self._timeout - self._seconds

    def _stop_clock(self) -> None:
        self._seconds += anyio.current_time() - self._running_since
        self.time_limit.deadline = math.inf


class AwaitedAnswer:
    def __init__(self) -> None:
        self.response = Response(None)
        self.given = anyio.Event()


class NodeListener(Recorder):
    """A node's turn: its questions go into the journal, where any front can answer them."""

    def __init__(
        self,
        ledger: Ledger,
        turn: ev.TurnStarted,
        trees: Trees | None,
        answers: dict[str, AwaitedAnswer],
        timeout: float | None,
    ) -> None:
        super().__init__(ledger, turn.session, turn.purpose, turn.node, timeout)
        self._node = turn.node
        self._trees = trees  # None for a turn that holds no tree
        self._answers = answers

    async def ask_person(self, request: Request) -> Response:
        asks = "asks for permission" if request.kind == "permission" else "asks"
        question = ev.Asked(
            id=self.ledger.record.next_question_id,
            kind=request.kind,
            node=self._node,
            text=f"Session {quoted(self.session)} {asks}: {one_line(request.title, 20_000)}",
            choices=list(request.labels),
            labels=request.labels,
            detail=request.detail,
            fields=request.fields,
        )
        self._answers[question.id] = answer = AwaitedAnswer()
        if self._trees:
            self._trees.release(self._node)  # a paused run holds no lock
        self.ledger.record_now(question)
        try:
            await answer.given.wait()
        finally:
            del self._answers[question.id]
        if self._trees:
            await self._trees.hold(self._node)
        return answer.response
