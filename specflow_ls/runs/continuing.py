"""Continue: a new run that inherits a finished one's work, sessions and loop counts."""

import shutil
import time
from contextlib import suppress

from filelock import FileLock

from specflow_ls.engine import events as ev
from specflow_ls.engine.continuation import inheritance
from specflow_ls.refusal import Refusal
from specflow_ls.runs.folder import RunFolder, run_ids
from specflow_ls.runs.journal import JournalError, JournalReader, journal_bytes
from specflow_ls.runs.launch import launch
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.snapshot import read_snapshot
from specflow_ls.runs.start import check_agents, storing_run
from specflow_ls.workspace.agent_files import read_agents


def continue_run(run: Run, again_from: str | None = None, permissions: ev.Permissions | None = None) -> RunFolder:
    """Asking twice gives the same new run, since two would share their sessions and do the work twice."""
    if run.damage:
        raise Refusal(run.damage)
    if not run.finished:
        how = "Stop it first." if again_from or run.status == "running" else "Play goes on with it."
        raise Refusal(f"Run {run.id} has not ended: it is {run.status}. {how}")
    with FileLock(run.folder.workspace.runs / ".continue.lock"):
        for relative in _family(run):
            repeated = (relative.header.continued_from, relative.header.again_from) == (run.id, again_from)
            if repeated and not (again_from and relative.finished):
                return relative.folder
            if not relative.finished:
                raise Refusal(f"Run {relative.id} uses the same sessions, and is {relative.status}. Finish or stop it.")
        return _begin(run, again_from, permissions or run.header.permissions)


def _family(run: Run) -> list[Run]:
    """The other runs that descend from the same first run."""
    workspace, parents = run.folder.workspace, {}
    for run_id in run_ids(workspace):
        with suppress(JournalError):
            parents[run_id] = JournalReader(RunFolder(workspace, run_id).journal).header.continued_from

    def first(run_id: str) -> str:
        for _ in parents:
            if (parent := parents.get(run_id)) is None:
                break
            run_id = parent
        return run_id

    origin = first(run.id)
    return [open_run(RunFolder(workspace, other)) for other in parents if other != run.id and first(other) == origin]


def _begin(run: Run, again_from: str | None, permissions: ev.Permissions) -> RunFolder:
    earlier, workspace = run.folder, run.folder.workspace
    graph = read_snapshot(earlier, run.header)
    events = inheritance(graph, run.header, list(JournalReader(earlier.journal).read()), again_from)
    if not run.header.rehearsal:
        check_agents(graph, read_agents(workspace), workspace)
    with storing_run(workspace, earlier.snapshot.read_bytes()) as folder:
        # Copies, so that the new run is whole when the earlier one is pruned.
        with suppress(FileNotFoundError):
            shutil.copyfile(earlier.log, folder.log)
        with suppress(FileNotFoundError):
            shutil.copytree(earlier.rehearsal_sessions, folder.rehearsal_sessions)
        now = time.time()
        link = {"continued_from": run.id, "again_from": again_from, "inherited": len(events)}
        header = run.header.model_copy(update={"id": folder.id, "created_at": now, "permissions": permissions, **link})
        launch(folder, journal_bytes(header, [*events, ev.Continued(at=now)]))
    return folder
