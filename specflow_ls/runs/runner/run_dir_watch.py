"""Records the changes of `run.dir` around each turn and piece of work, so that a rewind can take them back."""

import os
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

import anyio
from anyio.to_thread import run_sync

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, within
from specflow_ls.refusal import Refusal
from specflow_ls.runs import run_dir
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.trees import RunTrees
from specflow_ls.workflow.nodes import Step
from specflow_ls.workspace.git.versions import Manifest, Version


class RunDirWatch:
    def __init__(self, writer: RunWriter, git: RunTrees) -> None:
        self._writer, self._git = writer, git
        self._known: Manifest | None = None
        self._looking = anyio.Lock()

    async def look(self, working: Collection[Address]) -> None:
        """`working` may have made the changes. What cannot be stored now is seen by the next look."""
        record, by = self._writer.record, tuple(sorted(working))
        with anyio.CancelScope(shield=True), suppress(Refusal, OSError):
            if record.header.git and (record.evidence.run_dir or os.listdir(self._writer.folder.artifacts)):
                state = self._writer.state
                steps = ((node, node.model) for node in map(state.node, by))
                saved = {
                    within(state.own_folder(node.scope), step.save_as): (node.address,)
                    for node, step in steps
                    if isinstance(step, Step) and step.save_as
                }
                async with self._looking:
                    for event in await run_sync(self._changes, by, saved):
                        self._writer.add(event)

    def _changes(self, by: tuple[Address, ...], saved: dict[str, tuple[Address]]) -> list[ev.RunDirChanged]:
        store, groups = self._git.store, defaultdict[tuple[Address, ...], dict[str, Version | None]](dict)
        known = (
            run_dir.after_changes(store, self._writer.record.evidence.run_dir) if self._known is None else self._known
        )
        now = run_dir.look(store, self._writer.folder.artifacts, known)
        for path in (path for path in known.keys() | now.keys() if known.get(path) != now.get(path)):
            groups[saved.get(path, by)][path] = now.get(path)
        events = [
            ev.RunDirChanged(by=[*nodes], changes=run_dir.put_changes(store, one))
            for nodes, one in sorted(groups.items())
        ]
        self._known = now
        return events
