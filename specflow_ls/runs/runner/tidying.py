"""Ends the agents that no node needs any more, and removes the scratch trees of calls and items that have finished."""

import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import anyio
from anyio.abc import TaskGroup

from specflow_ls.agents.program import Program
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, SessionId, TreeId
from specflow_ls.engine.state import State
from specflow_ls.runs.runner.sessions import Sessions
from specflow_ls.runs.runner.trees import Trees


class Tidier:
    def __init__(
        self, state: State, sessions: Sessions, trees: Trees, tasks: TaskGroup, wake: Callable[[], None]
    ) -> None:
        self._state = state
        self._sessions = sessions
        self._trees = trees
        self._tasks = tasks
        self._wake = wake
        self._under_way: set[anyio.Event] = set()
        self._finished: list[Address] = []

    @property
    def is_busy(self) -> bool:
        return bool(self._under_way)

    def note(self, event: ev.Event) -> None:
        if isinstance(event, ev.NodeFinished) and self._state.record.nodes[event.node].stem:
            self._finished.append(event.node)

    def begin(self) -> None:
        """Once the events that it acts on are committed."""
        sessions = self._sessions
        for name in [name for name in sessions.started if self._may_end(name)]:
            self._later(partial(self._end, name, sessions.started.pop(name)))
        if sessions.has_spares and not self._has_items_left():
            self._later(sessions.end_spares)
        finished, self._finished = self._finished, []
        for node in finished if not self._state.record.header.attempt else ():
            self._remove_empty_folder(node)
            if self._state.record.header.git:
                self._later(partial(self._remove_trees, node, [*self._under_way]))

    async def wait(self, some: list[anyio.Event] | None = None) -> None:
        """For what is under way now. So an agent has ended before the next one starts."""
        for done in [*self._under_way] if some is None else some:
            await done.wait()

    def _may_end(self, name: SessionId) -> bool:
        state, sessions = self._state, self._sessions
        if name not in state.record.sessions or not state.is_done_with(name):
            return False
        is_in_use = sessions.locks[name].locked() or name in sessions.chats
        return not is_in_use and ("/" in name or not sessions.would_be_lost(name))  # a person may still want a chat

    async def _end(self, name: SessionId, program: Program) -> None:
        state, item = self._state, self._state.item_around(name)
        is_in_shared_tree = item is not None and not state.tree_of(name).startswith(state.record.nodes[item].stem)
        async with self._sessions.locks[name]:
            await self._sessions.end(
                name,
                program,
                keeps_process=self._is_needed(name),
                may_pass_on=is_in_shared_tree and self._has_items_left(),
            )
        if not self._sessions.locks[name].locked():
            del self._sessions.locks[name]

    def _is_needed(self, ended: SessionId) -> bool:
        """Whether a session that is still to have a turn would start the same process again."""
        state = self._state
        agent, tree, item = state.record.sessions[ended].agent, state.tree_of(ended), state.item_around(ended)
        scopes = (scope for scope in state.open_scopes() if state.item_around(scope.address("")) == item)
        others = (scope.session(name) for scope in scopes for name in reversed(scope.graph.workflow.sessions))
        return any(
            state.record.sessions[name].agent == agent and state.tree_of(name) == tree and not state.is_done_with(name)
            for name in others
        )

    def _has_items_left(self) -> bool:
        """Also one that has begun, and is about to ask for its agent."""
        record = self._state.record
        return any(
            (inside := record.nodes[name].inside) and inside.items and inside.next_item for name in record.open
        ) or any(turn.session not in self._sessions.started for turn in record.turns if "/" in turn.session)

    def _remove_empty_folder(self, name: Address) -> None:
        """Every node's work is followed by a look at all of `run.dir`."""
        state = self._state
        if (inside := state.record.nodes[name].inside) and inside.opened and state.record.is_item(name):
            with suppress(OSError):
                os.rmdir(state.run_dir_of(state.scopes[inside.id]))

    async def _remove_trees(self, name: Address, after: list[anyio.Event]) -> None:
        state, node = self._state, self._state.node(name)
        inside, known = state.record.nodes[name].inside, state.record.evidence.trees
        scope = state.scopes.get(inside.id) if inside else None
        own: list[TreeId] = (
            [scope.tree_of(one) for one in scope.graph.workflow.sessions if scope.home_of(one)[0] is scope]
            if scope
            else []
        )
        await self.wait(after)
        for tree in (tree for tree in own if tree in known and known[tree].scratch):
            await self._trees.remove_scratch(tree)
        if node.own_place == "scratch" and node.own_tree in known:
            await self._trees.remove_copy(node.own_tree)

    def _later(self, work: Callable[[], Awaitable[None]]) -> None:
        async def do() -> None:
            try:
                with anyio.CancelScope(shield=True):
                    await work()
            finally:
                self._under_way.remove(done)
                done.set()
                self._wake()

        self._under_way.add(done := anyio.Event())
        self._tasks.start_soon(do)
