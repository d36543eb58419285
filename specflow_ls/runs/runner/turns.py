"""Takes the turns that the engine decides on."""

import anyio

from specflow_ls.agents.turn import Prompt, TurnFailed
from specflow_ls.engine import events as ev
from specflow_ls.engine import prompts
from specflow_ls.engine.decide import Turn
from specflow_ls.engine.rehearsal import Script
from specflow_ls.runs.runner.ledger import Ledger
from specflow_ls.runs.runner.listeners import AwaitedAnswer, NodeListener
from specflow_ls.runs.runner.sessions import Sessions
from specflow_ls.runs.runner.tree_lock import TreeLock
from specflow_ls.wording import duration
from specflow_ls.workflow.model import Gate, Step
from specflow_ls.workflow.settings import Settings


class Turns:
    def __init__(self, ledger: Ledger, sessions: Sessions) -> None:
        self.answers: dict[str, AwaitedAnswer] = {}  # by question id, while an agent waits for it
        self._ledger = ledger
        self._sessions = sessions
        self._tree = TreeLock(ledger.folder)
        self._script = Script(ledger.state.graph) if ledger.record.header.rehearsal else None

    async def take(self, turn: Turn) -> ev.TurnEnded:
        started, graph = turn.started, self._ledger.state.graph
        node = graph.nodes[graph.source(started.node) or started.node]  # a gate has the time of the step that it judges
        tree = self._tree if started.purpose == "step" and self._script is None else None
        timeout = node.timeout if isinstance(node, Step) and self._script is None else None
        listener = NodeListener(self._ledger, started, tree, self.answers, timeout)
        if turn.delay:
            await anyio.sleep(turn.delay)
        lock = self._sessions.locks[started.session]
        if lock.locked():
            with listener.blocked("a person is using its session"):
                await lock.acquire()
        else:
            await lock.acquire()
        try:
            await listener.hold_tree()
            with listener.time_limit:
                aside = started.purpose != "step"
                text = await self._sessions.turn(started.session, self._prompt(turn), listener, aside=aside)
                return ev.TurnEnded(node=started.node, text=text)
            raise TurnFailed(f'The turn did not finish within its "timeout" of {duration(timeout or 0)}.')
        finally:
            listener.release_tree()
            lock.release()

    def _prompt(self, turn: Turn) -> Prompt:
        state, started, root = self._ledger.state, turn.started, self._ledger.folder.workspace.root
        node = state.graph.nodes[started.node]
        meta = {"specflow": {"reply": self._script.reply(state, started)}} if self._script else None
        if started.purpose == "step" and isinstance(node, Step):
            images = [image for image in node.images if not self._script or (root / image.path).is_file()]
            return Prompt(turn.prompt, root, node.paths, images, Settings(node.mode_id, node.config_options), meta)
        if started.purpose != "handoff" and isinstance(node, Gate):
            return Prompt(turn.prompt, root, settings=Settings(options=node.config_options), meta=meta)
        forgets = self._sessions.is_headless(started.session)
        return Prompt(
            prompts.with_source(state, started.node, turn.prompt) if forgets else turn.prompt, root, meta=meta
        )
