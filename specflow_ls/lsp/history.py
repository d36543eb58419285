"""What was said before the server started, for a client whose transcript a reload has emptied."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from specflow_ls.ide.insides import failed_items
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.log import Entry, LogReader

_MOST_RUNS = 5
_LAST_BYTES = 2_000_000  # of a log
_MOST_MESSAGES = 2000

_Message = dict[str, dict[str, Any]]  # the params of one notification, under its name


class History(NamedTuple):
    params: dict[str, Any]
    log_offset: int  # where the live report goes on


def histories(runs: list[Run]) -> dict[Run, History]:
    """Of the newest run and the unfinished ones, oldest first. `runs` has the newest first."""
    found = {}
    for run in reversed([*runs[:1], *(run for run in runs[1:] if not run.finished)][:_MOST_RUNS]):
        with suppress(OSError, Refusal):
            found[run] = _history(run)
    return found


def _history(run: Run) -> History:
    start = max(run.folder.log.stat().st_size - _LAST_BYTES, 0) if run.folder.log.exists() else 0
    log = LogReader(run.folder.log, offset=start)
    said = (
        one for one in log.read() if one["kind"] == "text" and one.get("node") and one["at"] >= run.header.created_at
    )
    timed: list[tuple[float, Entry | _Message]] = [*((one["at"], one) for one in said), *_statuses(run)]
    messages = list[_Message]()
    for node, group in groupby((one for _, one in sorted(timed, key=lambda one: one[0])), lambda one: one.get("node")):
        if node is None:
            messages += group
        else:
            text = "".join(str(one["text"]) for one in group)
            messages.append({"output": {"runId": run.id, "nodeId": run.shown(str(node)), "text": text}})
    is_cut = start > 0 or len(messages) > _MOST_MESSAGES
    messages = [_run_status(run, "running"), *messages[-_MOST_MESSAGES:], _run_status(run, run.status)]
    return History({"runId": run.id, "isCut": is_cut, "messages": messages}, log.offset)


def _statuses(run: Run) -> Iterator[tuple[float, _Message]]:
    for change in (one for one in Run(run.folder).refresh() if one.event.n <= run.events_read):
        for node in change.nodes:
            params = {"nodeId": run.shown(node.node), "status": node.status, "activation": node.activation}
            branch = {"branch": node.branch} if node.branch else {}
            yield change.event.at, {"nodeStatus": {"runId": run.id, **params, **branch}}


def _run_status(run: Run, status: str) -> _Message:
    params = {
        "runId": run.id,
        "workflowId": run.header.workflow_id,
        "rehearsal": run.header.rehearsal,
        "status": status,
    }
    if status != "running":
        params |= {"error": run.error} if run.error else {}
        params |= {"failedItems": len(failed)} if (failed := failed_items(run.record)) else {}
    return {"runStatus": params}
