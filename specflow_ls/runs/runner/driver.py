"""The runner's loop: decide, record, act, until there is nothing left to stay for."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import anyio
from anyio.abc import TaskGroup

from specflow_ls.agents.turn import TurnFailed
from specflow_ls.engine import events as ev
from specflow_ls.engine.decide import Turn, after_failure, decide
from specflow_ls.runs.runner.ledger import Ledger
from specflow_ls.runs.runner.sessions import Sessions
from specflow_ls.runs.runner.turns import Turns

_VISITOR_SECONDS = 10
_RETRY_SECONDS = 0.5  # for a journal that could not be written


class Driver:
    def __init__(self, ledger: Ledger, tasks: TaskGroup, *, expect_visitor: bool) -> None:
        """`expect_visitor`: whoever launched this runner is about to send a request."""
        self.ledger = ledger
        self.sessions = Sessions(ledger, tasks)
        self.turns = Turns(ledger, self.sessions)
        self.steering = anyio.Lock(fast_acquire=True)  # held while the run's course is being changed
        self.chat_turns: dict[anyio.CancelScope, anyio.Event] = {}
        self._tasks = tasks
        self._running: dict[anyio.CancelScope, anyio.Event] = {}
        self._visitors = 0
        self._stay_until = anyio.current_time() + (_VISITOR_SECONDS if expect_visitor else 0)
        self._news = anyio.Event()

    def wake(self) -> None:
        self._news.set()

    @contextmanager
    def visit(self) -> Iterator[None]:
        self._visitors += 1
        self._stay_until = 0
        try:
            yield
        finally:
            self._visitors -= 1
            self.wake()

    async def drive(self) -> None:
        while True:
            self._news = anyio.Event()
            async with self.steering:
                await self._advance()
            if not self._news.is_set() and self._may_leave():
                return
            with anyio.move_on_after(_RETRY_SECONDS):
                await self._news.wait()

    async def cancel_turns(self, *, chats_too: bool = False) -> None:
        """Returns when no agent works for the run any more. A reply that came first is recorded."""
        running = self._running | (self.chat_turns if chats_too else {})
        for scope in running:
            scope.cancel()
        for ended in running.values():
            await ended.wait()

    async def release_agents(self, *, at_any_cost: bool = False) -> None:
        """Before an ending is recorded, so that whoever sees it finds no agent. A chat starts its agent again."""
        if at_any_cost or not self.sessions.chats or (self.sessions.can_be_loaded and not self.chat_turns):
            self.ledger.commit()
            await self.sessions.close()

    async def _advance(self) -> None:
        ledger, turns = self.ledger, []
        while decision := decide(ledger.state):
            if isinstance(decision, ev.RunEnded):
                await self.release_agents()
            if isinstance(decision, Turn):
                turns.append(decision)
                decision = decision.started
            ledger.add(decision)
        if ledger.commit():
            for turn in turns:
                scope = anyio.CancelScope()
                self._running[scope] = anyio.Event()
                self._tasks.start_soon(self._take, turn, scope)
        elif ledger.record.needs_runner and not self._running:
            ledger.add(ev.Interrupted(reason=ledger.trouble))

    async def _take(self, turn: Turn, scope: anyio.CancelScope) -> None:
        node = turn.started.node
        with scope:
            try:
                await anyio.lowlevel.checkpoint_if_cancelled()
                outcome: ev.Event = await self.turns.take(turn)
            except TurnFailed as failure:
                about = {"retryable": failure.retryable, "login_needed": failure.login_needed}
                outcome = after_failure(self.ledger.state, node, str(failure), **about)
                if self.ledger.trouble:
                    outcome = ev.Interrupted(reason=self.ledger.trouble)  # no fault of the node's
            except Exception as error:
                traceback.print_exc()
                fault = f"The runner met an unexpected {type(error).__name__}. See {self.ledger.folder.runner_stderr}."
                outcome = ev.NodeFailed(node=node, error=fault)
            if isinstance(outcome, ev.TurnEnded) or not scope.cancel_called:
                self.ledger.add(outcome)
        self._running.pop(scope).set()
        self.wake()

    def _may_leave(self) -> bool:
        if self._running or self._visitors or self.ledger.holds_work or anyio.current_time() < self._stay_until:
            return False
        return self.ledger.record.ending is not None or self.sessions.can_be_loaded
