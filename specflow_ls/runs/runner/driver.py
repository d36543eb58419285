"""The runner's loop: decide, record, act, until there is nothing left to stay for.

A turn or a piece of work starts only after the events that led to it are committed, and a node has at most one under
way. Deciding and controls take turns under `steering`, so no control falls between a decision and its start. A job
that is cancelled leaves no failure, but a result that it already had is recorded. The runner stays for as long as it
has a job, a visitor, or a reply that the journal lacks.
"""

import logging
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import anyio
from anyio.abc import TaskGroup

from specflow_ls.agents.turn import TurnFailed
from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Action, Turn, Work
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.decide import decide
from specflow_ls.engine.evaluation import EvaluationError
from specflow_ls.engine.failures import after_failure
from specflow_ls.refusal import Refusal
from specflow_ls.runs.runner.executor import Executor, RehearsalExecutor
from specflow_ls.runs.runner.full_disk import NO_ROOM, is_out_of_room
from specflow_ls.runs.runner.merges import settle_merges, undone_merges
from specflow_ls.runs.runner.notifier import Notifier
from specflow_ls.runs.runner.resolutions import settle_stale_marks
from specflow_ls.runs.runner.run_dir_watch import RunDirWatch
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.runner.sessions import Sessions
from specflow_ls.runs.runner.tidying import Tidier
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.runs.runner.turns import Turns

_log = logging.getLogger(__name__)
_VISITOR_SECONDS = 10
_RETRY_SECONDS = 0.5  # for a journal that could not be written, or has been deleted


class Driver:
    def __init__(self, writer: RunWriter, tasks: TaskGroup, *, expect_visitor: bool) -> None:
        """`expect_visitor`: the run is not new, so whoever launched this runner is about to send a request."""
        self.writer = writer
        self._trees = Trees(writer)
        self._run_dir = RunDirWatch(writer, self._trees.git)
        self.sessions = Sessions(writer, tasks, self._trees)
        self.turns = Turns(writer, self.sessions, self._trees)
        is_rehearsal = writer.record.header.rehearsal
        self._executor = (
            RehearsalExecutor(writer.state) if is_rehearsal else Executor(writer, self.sessions, self._trees)
        )
        self._busy: set[Address] = set()  # the nodes that have a turn or work under way
        self._working: set[Address] = set()  # those of them that may have written to `run.dir`
        self.steering = anyio.Lock(fast_acquire=True)  # held while the run's course is being changed
        self.chat_turns: dict[anyio.CancelScope, anyio.Event] = {}
        self._tasks = tasks
        self._running: dict[anyio.CancelScope, anyio.Event] = {}
        self._visitors = 0
        self._stay_until = anyio.current_time() + (_VISITOR_SECONDS if expect_visitor else 0)
        self._news = anyio.Event()
        self._tidier = Tidier(writer.state, self.sessions, self._trees, tasks, self.wake)
        self.notifier = Notifier(writer, tasks, self.wake, is_new=not expect_visitor)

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
        async with self.steering:  # before any control, so that nobody meets half a merge
            await settle_merges(self.writer, self._trees)
        while True:
            self._news = anyio.Event()
            async with self.steering:
                await self._advance()
            if not self._news.is_set() and self._may_leave():
                return
            await self._rest()

    async def _rest(self) -> None:
        """A run that waits for a person decides nothing. It only sees to it that its files are still there."""
        writer, added = self.writer, self.writer.added
        while True:
            with anyio.move_on_after(_RETRY_SECONDS):
                return await self._news.wait()
            is_at_work = writer.record.status == "running" or writer.added != added
            if is_at_work or writer.trouble or writer.lacks_files or self._may_leave():
                return None

    async def stop(self) -> None:
        await self.cancel_turns(chats_too=True)
        await self.release_agents(at_any_cost=True)
        why = await settle_merges(self.writer, self._trees)
        error = why and f"A merge was cut off, and part of it is still in the tree. {why} Continue finishes it."
        if self.writer.record.header.attempt:
            await self._trees.remove_attempt_tree()
        self.writer.add(ev.RunEnded(status="stopped", error=error))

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
            self.writer.commit()
            await self._tidier.wait()
            await self.sessions.close()

    async def _advance(self) -> None:
        writer, jobs = self.writer, dict[Address, Turn | Work]()
        while decision := decide(writer.state, {*self._busy, *jobs}):
            _log.debug("next: %s %s", type(decision).__name__, getattr(decision, "node", ""))
            if undone := self._undone_before(decision):
                for event in undone:
                    writer.add(event)
                continue
            if isinstance(decision, ev.RunEnded):
                await self.release_agents()
                header = writer.record.header
                if decision.status == "success" and header.git and not (header.attempt or self.sessions.chats):
                    await self._trees.clean_up()
            if isinstance(decision, Work):
                jobs[decision.node] = decision
            elif isinstance(decision, Turn):
                jobs[decision.started.node] = decision
                writer.add(decision.started)
            else:
                writer.add(decision)
                self._tidier.note(decision)
        # A node keeps its tree from its turn or command to the snapshot after it, and no longer.
        snapshots = {node for node, job in jobs.items() if isinstance(job, Work) and job.kind == "snapshot"}
        self._trees.release_all_but(self._busy | snapshots)
        if writer.commit():
            self._tidier.begin()
            for node, job in jobs.items():
                scope = anyio.CancelScope()
                self._running[scope] = anyio.Event()
                self._busy.add(node)
                self._tasks.start_soon(self._take, node, job, scope)
        elif writer.record.needs_runner and not self._running:
            writer.add(ev.Interrupted(reason=writer.trouble))

    def _undone_before(self, decision: Action) -> Sequence[ev.Event]:
        """A merge goes by what the journal says is merged, and so has to hear of an undo first."""
        match decision:
            case Work(kind="check" | "merge") | ev.MergeListed() | ev.NodeFailed() if (
                self.writer.record.header.nodes[decision.node].kind == "merge"
            ):
                pass
            case _:
                return []
        try:
            return undone_merges(self._trees.git)
        except (Refusal, OSError) as error:
            return [ev.NodeFailed(node=decision.node, error=f"It is not known what was undone. {error}")]

    async def _take(self, node: Address, job: Turn | Work, scope: anyio.CancelScope) -> None:
        outcome, is_result = None, False
        with scope:
            await anyio.lowlevel.checkpoint_if_cancelled()
            await self._tidier.wait()
            is_cut_off = node in self.writer.record.open and self.writer.record.open[node].cut_off
            await self._run_dir.look(self._working | {node} if is_cut_off else self._working)
            self._working.add(node)
            outcome = await self._attempt(node, job)
            is_result = not isinstance(
                outcome, ev.NodeFailed | ev.AttemptFailed | ev.HandedOver | ev.FailureCaught | ev.Interrupted
            )
        await self._run_dir.look(self._working)
        self._working.discard(node)
        if not is_result and node in self.writer.record.evidence.working:
            with suppress(Refusal, OSError):  # the snapshot stays owed, and is taken before the node goes on
                self.writer.add(await self._trees.leave(node))  # what it had changed until then
        if outcome and (is_result or not scope.cancel_called):
            if isinstance(outcome, ev.Interrupted):
                # The others end first, since the record cuts off every turn.
                for other, ended in [*self._running.items()]:
                    if other is not scope:
                        other.cancel()
                        await ended.wait()
            self.writer.add(outcome)
        self._busy.remove(node)
        self._running.pop(scope).set()
        self.wake()

    async def _attempt(self, node: Address, job: Turn | Work) -> ev.Event:
        try:
            if node in self.writer.record.open and node not in self.writer.record.evidence.working:
                await settle_stale_marks(self.writer, self._trees, self.writer.state.node(node).tree, node)
            return await (self.turns.take(job) if isinstance(job, Turn) else self._executor.do(job))
        except Exception as error:
            if is_out_of_room(error, self.writer.folder.workspace.root):
                return ev.Interrupted(reason=self.writer.trouble or NO_ROOM)
            if isinstance(error, EvaluationError):
                return ev.NodeFailed(node=node, error=str(error))
            if isinstance(error, TurnFailed | Refusal):
                return self._after_refusal(node, error)
            if isinstance(error, OSError) and error.filename:
                fault = f"{error.filename} cannot be used: {error.strerror}."
            else:
                traceback.print_exc()
                fault = f"The runner met an unexpected {type(error).__name__}. See {self.writer.folder.runner_stderr}."
            is_open = node in self.writer.record.open  # and not one that the supervisor looks at
            return ev.NodeFailed(node=node, error=fault) if is_open else ev.Interrupted(reason=fault)

    def _after_refusal(self, node: Address, error: TurnFailed | Refusal) -> ev.Event:
        if self.writer.trouble or node not in self.writer.record.open:
            return ev.Interrupted(reason=self.writer.trouble or str(error))  # no fault of the node's
        failure = error if isinstance(error, TurnFailed) else TurnFailed(str(error), lasting=True)
        about = {"retryable": failure.retryable, "login_needed": failure.login_needed, "by_agent": failure.by_agent}
        return after_failure(self.writer.state, node, str(failure), **about)

    def _may_leave(self) -> bool:
        is_busy = self._running or self._tidier.is_busy or self._visitors
        if is_busy or self.writer.holds_work or anyio.current_time() < self._stay_until:
            return False
        return not self.notifier.pending and (self.writer.record.ending is not None or self.sessions.can_be_loaded)
