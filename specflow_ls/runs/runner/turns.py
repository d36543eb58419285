"""Takes the turns that the engine decides on."""

import time
from dataclasses import replace
from typing import Any

import anyio
from anyio.to_thread import run_sync

from specflow_ls.agents.turn import EmptyTurn, Final, Prompt, TurnFailed
from specflow_ls.engine import events as ev
from specflow_ls.engine import prompts
from specflow_ls.engine.actions import Turn
from specflow_ls.engine.activations import StepActivation
from specflow_ls.engine.addresses import holders
from specflow_ls.engine.evidence import changed_paths
from specflow_ls.engine.names import Names
from specflow_ls.engine.rehearsal import rehearsed_reply
from specflow_ls.engine.replies import read_output
from specflow_ls.runs.given import restore_copies
from specflow_ls.runs.runner.attachments import check_attachments, with_attachments
from specflow_ls.runs.runner.listeners import AwaitedAnswer, NodeListener
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.runner.sessions import Sessions
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.text import duration, listed
from specflow_ls.workflow.nodes import Gate, Step, main_text
from specflow_ls.workspace.file_times import changed_since


class Turns:
    def __init__(self, writer: RunWriter, sessions: Sessions, trees: Trees) -> None:
        self.answers: dict[str, AwaitedAnswer] = {}  # by question id, while an agent waits for it
        self._writer = writer
        self._sessions = sessions
        self._trees = trees

    async def take(self, turn: Turn) -> ev.TurnEnded:
        started, state = turn.started, self._writer.state
        node = state.node(state.node(started.node).source or started.node).model  # a gate has the time of its step
        aside = started.purpose == "handoff" or not isinstance(state.node(started.node).model, Step)
        timed = node if isinstance(node, Step) and not state.record.header.rehearsal else None
        timeout, idle_timeout = (timed.timeout, timed.idle_timeout) if timed else (None, None)
        listener = NodeListener(self._writer, started, None if aside else self._trees, self.answers, timeout)
        if turn.delay:
            await anyio.sleep(turn.delay)
        lock = self._sessions.locks[started.session]
        if lock.locked():
            with self._trees.blocked(started.node, "a person is using its session"):
                await lock.acquire()
        else:
            await lock.acquire()
        try:
            if not aside:
                await self._trees.enter(started.node, self._sessions.secrets)
            elif started.purpose == "gate":
                await self._trees.note_for_gate(started.node)
            await self._restore_given(listener)
            began, is_alone = time.time_ns(), state.record.open.keys() <= {started.node, *holders(started.node)}
            try:
                text = await self._reply(turn, listener, timeout, idle_timeout, aside=aside)
            except EmptyTurn as empty:
                is_verdict = isinstance(state.node(started.node).model, Gate) and started.purpose != "handoff"
                is_repaired = is_verdict and not empty.reply.strip()  # a gate has no retries, but is asked again
                # Every node may write to run.dir, and another's file must not make a reply of a usage limit's message.
                with_run_dir = is_alone or not empty.reply.strip()
                if not is_repaired and (aside or not await self._has_changed_files(started, began, with_run_dir)):
                    raise
                text = empty.reply
            await self._restore_given(listener)
            if not aside and isinstance(node, Step) and node.output_schema is not None:
                self._check_fit(text, node.output_schema)
            if not aside:
                await check_attachments(self._writer.state, self._trees, started.node)
            return ev.TurnEnded(node=started.node, text=text)
        finally:
            lock.release()

    async def _reply(
        self, turn: Turn, listener: NodeListener, timeout: float | None, idle_timeout: float | None, *, aside: bool
    ) -> str:
        with listener.time_limit:
            prompt = self._sessions.for_reply(self._prompt(turn), turn.started.node, turn.started.edge)
            prompt = await with_attachments(prompt, self._writer.state, self._trees, turn.started.node)
            prompt = replace(prompt, idle_timeout=idle_timeout)
            self._tell_of_absent_values(turn.started, listener)
            try:
                return await self._sessions.turn(turn.started.session, prompt, listener, aside=aside)
            except TurnFailed as failure:
                failure.by_agent = not isinstance(failure, Final)
                raise
        late = TurnFailed(f'The turn did not finish within its "timeout" of {duration(timeout or 0)}.')
        late.by_agent = True
        raise late

    async def _restore_given(self, listener: NodeListener) -> None:
        paths, workspace = self._writer.record.header.paths, self._writer.folder.workspace
        try:
            moved = await run_sync(restore_copies, workspace, paths) if paths else []
        except OSError as error:
            raise TurnFailed(f"The run's copy of the design has changed, and cannot be put back. {error}.") from error
        for folder in moved:
            listener.warn(f"The run's copy of the design had changed, and was put back. The changed one is in {folder}")

    def _tell_of_absent_values(self, turn: ev.TurnStarted, listener: NodeListener) -> None:
        state = self._writer.state
        texts = [main_text(state.node(turn.node).model)] if turn.purpose in ("step", "gate") else []
        for absent in Names(state, turn.node).absent(texts):
            listener.report("notice", text=absent)

    async def _has_changed_files(self, turn: ev.TurnStarted, began: int, with_run_dir: bool) -> bool:
        """In this turn: what an earlier attempt changed does not show that this one did anything."""
        if with_run_dir and await self._sessions.has_changed_run_dir(began):
            return True
        if self._trees.is_scratch(self._writer.state.tree_of(turn.session)):
            return False  # only the reply leaves that tree
        if (before := self._writer.record.evidence.working.get(turn.node)) is None:  # there is no git
            return await run_sync(changed_since, self._sessions.program(turn.session).cwd, began)
        self._writer.add(after := await self._trees.leave(turn.node))
        return bool(after.snapshot and changed_paths(after.changes, before.snapshot, after.snapshot))

    def _check_fit(self, reply: str, schema: dict[str, Any]) -> None:
        """Asking again would not help if only a mask keeps the reply from fitting."""
        secrets = self._sessions.secrets
        is_spoiled = (names := secrets.names_in(reply)) and read_output(reply, schema)[1]
        if is_spoiled and not read_output(secrets.unmask(reply), schema)[1]:
            raise TurnFailed(
                f'The reply fits "outputSchema" only with the value of {listed(names)}, a secret.',
                lasting=True,
            )

    def _prompt(self, turn: Turn) -> Prompt:
        state, started = self._writer.state, turn.started
        root = self._trees.root(state.node(started.node).tree)
        node = state.node(started.node).model
        meta = {"specflow": {"reply": rehearsed_reply(state, started)}} if state.record.header.rehearsal else None
        is_headless, session = self._sessions.is_headless(started.session), state.record.sessions[started.session]
        forgets = is_headless and not session.left  # one that took over gets the history with each prompt
        if started.purpose == "step" and isinstance(node, Step):
            text = turn.prompt
            if state.record.activation(started.node, StepActivation).decisions:
                if not is_headless and (session.has_replied or not session.left):  # so it has the step's files
                    return Prompt(text, root, settings=state.settings_for(started.node))
                text = f"{prompts.task(state, started.node, node)}\n\n{text}" if forgets else text
            images = [image for image in node.images if not meta or (root / image.path).is_file()]
            is_first = is_headless or not session.has_replied
            paths = [*node.paths, *(state.record.header.paths if is_first else ())]
            return Prompt(text, root, paths, images, state.settings_for(started.node), meta)
        if started.purpose != "handoff" and isinstance(node, Gate):
            return Prompt(turn.prompt, root, settings=state.settings_for(started.node), meta=meta)
        return Prompt(
            prompts.with_source(state, started.node, turn.prompt) if forgets else turn.prompt, root, meta=meta
        )
