"""Takes the turns that the engine decides on."""

from typing import Any

import anyio

from specflow_ls.agents.turn import PermissionOption, PermissionRequest, Prompt, option_for
from specflow_ls.engine import events as ev
from specflow_ls.engine import prompts
from specflow_ls.engine.decide import Turn
from specflow_ls.engine.rehearsal import Script
from specflow_ls.runs.runner.ledger import Ledger
from specflow_ls.runs.runner.sessions import Sessions
from specflow_ls.runs.runner.tree_lock import TreeLock
from specflow_ls.wording import one_line, quoted
from specflow_ls.workflow.model import Gate, Step
from specflow_ls.workflow.settings import Settings


class Turns:
    def __init__(self, ledger: Ledger, sessions: Sessions) -> None:
        self.answers: dict[str, _Answer] = {}  # by question id, while an agent waits for it
        self._ledger = ledger
        self._sessions = sessions
        self._tree = TreeLock(ledger.folder)
        self._script = Script(ledger.state.graph) if ledger.record.header.rehearsal else None

    async def take(self, turn: Turn) -> ev.TurnEnded:
        started = turn.started
        writes = started.purpose == "step" and self._script is None
        listener = _TurnListener(self._ledger, started, self._tree if writes else None, self.answers)
        async with self._sessions.locks[started.session]:
            try:
                await listener.hold_tree()
                aside = started.purpose != "step"
                text = await self._sessions.turn(started.session, self._prompt(turn), listener, aside=aside)
            finally:
                listener.release_tree()
        return ev.TurnEnded(node=started.node, text=text)

    def _prompt(self, turn: Turn) -> Prompt:
        state, started, root = self._ledger.state, turn.started, self._ledger.folder.workspace.root
        node = state.graph.nodes[started.node]
        meta = {"specflow": {"reply": self._script.reply(state.record, started)}} if self._script else None
        if started.purpose == "step" and isinstance(node, Step):
            images = [image for image in node.images if not self._script or (root / image.path).is_file()]
            return Prompt(turn.prompt, root, node.paths, images, Settings(node.mode_id, node.config_options), meta)
        if started.purpose != "handoff" and isinstance(node, Gate):
            return Prompt(turn.prompt, root, settings=Settings(options=node.config_options), meta=meta)
        headless = self._sessions.program(started.session).headless
        return Prompt(
            prompts.with_source(state, started.node, turn.prompt) if headless else turn.prompt, root, meta=meta
        )


def choices_of(request: PermissionRequest) -> dict[str, PermissionOption]:
    """An option is called by its kind, which means the same for every agent."""
    choices: dict[str, PermissionOption] = {}
    for place, option in enumerate(request.options, 1):
        choices[f"{option.kind}_{place}" if option.kind in choices else option.kind] = option
    return choices


class _Answer:
    def __init__(self) -> None:
        self.choice = ""
        self.given = anyio.Event()


class _TurnListener:
    def __init__(
        self, ledger: Ledger, turn: ev.TurnStarted, tree: TreeLock | None, answers: dict[str, _Answer]
    ) -> None:
        self._ledger = ledger
        self._turn = turn
        self._tree = tree
        self._answers = answers
        self._taking_tree = anyio.Lock(fast_acquire=True)

    def report(self, kind: str, /, **fields: Any) -> None:
        turn = self._turn
        self._ledger.log.write(kind, node=turn.node, session=turn.session, purpose=turn.purpose, **fields)

    async def permit(self, request: PermissionRequest) -> PermissionOption | None:
        ledger = self._ledger
        if (policy := ledger.record.header.permissions) != "ask":
            return option_for(request, allow=policy == "allow")
        choices = choices_of(request)
        question = ev.Asked(
            id=ledger.record.next_question_id,
            kind="permission",
            node=self._turn.node,
            text=f"Session {quoted(self._turn.session)} asks for permission: {one_line(request.title, 1000)}",
            choices=list(choices),
            labels={choice: option.name for choice, option in choices.items()},
            detail=request.detail,
        )
        self._answers[question.id] = answer = _Answer()
        self.release_tree()  # a paused run holds no lock
        self._record(question)
        try:
            await answer.given.wait()
        finally:
            del self._answers[question.id]
        await self.hold_tree()
        return choices[answer.choice]

    async def hold_tree(self) -> None:
        async with self._taking_tree:
            if self._tree and not self._tree.try_acquire():
                self._record(ev.Blocked(node=self._turn.node, reason="another run is writing to the working tree"))
                await self._tree.acquire()
                self._record(ev.Blocked(node=self._turn.node))

    def release_tree(self) -> None:
        if self._tree:
            self._tree.release()

    def _record(self, event: ev.Event) -> None:
        self._ledger.add(event)
        self._ledger.commit()
