"""The page's requests to try a node, to go on from one, and to undo a run."""

from collections.abc import Awaitable, Callable
from typing import Literal

import anyio
from anyio.to_thread import run_sync

from specflow_ls.checks.analysis import Analysis
from specflow_ls.engine.events import Revised
from specflow_ls.engine.rewinding import find_moment
from specflow_ls.engine.usage import Usage
from specflow_ls.refusal import Refusal
from specflow_ls.runs.attempts import AttemptSummary, comparison
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.restore_report import RestoreReport
from specflow_ls.runs.secrets import secrets_of_workflow
from specflow_ls.runs.store.origin import claim
from specflow_ls.runs.store.snapshot import read_snapshot, read_state
from specflow_ls.service import undoing
from specflow_ls.service.arguments import OfActivation
from specflow_ls.service.continuing import continue_run, preview_continue
from specflow_ls.service.documents import DocumentHost
from specflow_ls.service.options import Continue
from specflow_ls.service.trying import try_node
from specflow_ls.web import arguments as a
from specflow_ls.web.inner_graphs import node_at
from specflow_ls.web.messages import Column, PagePreview
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Call, main_text
from specflow_ls.workflow.reading import graph_in
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.called_files import workflows_from_elsewhere
from specflow_ls.workspace.workflow_files import analyse_file


class GoingBack:
    def __init__(self, host: DocumentHost, find: Callable[[str], Awaitable[Run]]) -> None:
        self._host = host
        self._open = find
        self._trying = anyio.Lock()

    async def try_node(self, how: a.Try) -> list[str]:
        """Gives the attempts' ids."""
        async with self._trying:
            run = await self._open(how.run_id)
            if len(await run_sync(run.folder.attempts)) != how.seen:
                raise Refusal("Another attempt has just begun, so none was added. Look at it first.", "outdated")
            folders = await run_sync(try_node, run, how, await self._present(run), how.permissions)
        return [folder.id for folder in folders]

    async def compare(self, of: OfActivation) -> list[Column]:
        run = await self._open(of.run_id)
        return await run_sync(lambda: [_column(run, one) for one in comparison(run, of.node, of.activation)])

    async def preview_continue(self, how: Continue) -> PagePreview:
        run = await self._open(how.run_id)
        present = await self._present(run) if how.with_edits or how.from_edit else None
        preview = await run_sync(preview_continue, run, how, present)
        graph = present.graph if present and preview["takesEdits"] else None
        graph = graph or (await run_sync(read_state, run.folder)).graph
        return {**preview, "text": _text_of(graph, preview["nodeId"] or "")}

    async def continue_run(self, how: Continue) -> dict[Literal["runId"], str]:
        run = await self._open(how.run_id)
        present = await self._present(run) if how.with_edits or how.from_edit else None
        return {"runId": (await run_sync(continue_run, run, how, present)).folder.id}

    async def preview_undo(self, how: a.Undo) -> RestoreReport:
        return await run_sync(undoing.preview_undo, await self._open(how.run_id), how, how.direction)

    async def undo(self, how: a.Undo) -> RestoreReport:
        return await run_sync(undoing.undo, await self._open(how.run_id), how, how.direction)

    async def _present(self, run: Run) -> Analysis:
        """In an editor, with what is not saved yet."""
        await run_sync(claim, run.folder)  # before the file that its journal names is read
        if run.path in workflows_from_elsewhere(workspace := run.folder.workspace):
            return await run_sync(analyse_file, run.path, workspace.root, read_agents(workspace))
        source = self._host.source(run.path)
        return await run_sync(lambda: source.analysis)


def _column(run: Run, summary: AttemptSummary) -> Column:
    own, used = open_run(run.folder.attempt(summary["attempt"])) if summary["attempt"] else run, summary["usage"]
    return {
        **summary,
        "text": _text_then(own, summary["nodeId"], summary["activation"]),
        "used": str(Usage(used["turns"], used["seconds"], used["tokens"], used["costUsd"])),
    }


def _text_then(run: Run, node: str, activation: int) -> str:
    events = run.events()
    earlier = events[: find_moment(run.header, events, node, activation).place]
    edit = next((one for one in reversed(earlier) if isinstance(one, Revised)), None)
    header = run.first_header
    return _text_of(
        graph_in(edit.text, edit.files, header.reading) if edit else read_snapshot(run.folder, header), node
    )


def _text_of(graph: Graph | None, node: str) -> str:
    model = node_at(graph, node)
    return secrets_of_workflow(graph.workflow).mask(main_text(model)) if graph and not isinstance(model, Call) else ""
