"""The runs that continue one another, and so share their sessions."""

from contextlib import suppress

from specflow_ls.engine.addresses import SessionId
from specflow_ls.engine.record import Record
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.store.folder import RunFolder, run_ids
from specflow_ls.runs.store.journal import JournalError, JournalReader
from specflow_ls.runs.store.origin import own_run_ids


def check_not_inherited(folder: RunFolder, record: Record, session: SessionId) -> None:
    """Two runners must not prompt one conversation."""
    conversation = record.sessions[session].acp_session_id
    for relative in family_of(folder) if record.ending and conversation and not record.header.rehearsal else ():
        if not relative.finished and conversation in (one.acp_session_id for one in relative.record.sessions.values()):
            raise Refusal(f"Run {relative.id} has taken over this session. Resume it there.", "wrong-state")


def sharing_snapshots(run: Run) -> list[Run]:
    """The other runs that have worked on the same files. Unlike the family, a pruned run does not cut them off."""
    found, name = [], run.header.store or run.id
    for folder in (
        RunFolder(run.folder.workspace, other) for other in run_ids(run.folder.workspace) if other != run.id
    ):
        with suppress(JournalError):
            if (JournalReader(folder.journal).header.store or folder.id) == name:
                found.append(open_run(folder))
    return found


def family_of(folder: RunFolder) -> list[Run]:
    """The other runs that descend from the same first run."""
    workspace, parents = folder.workspace, {}
    for run_id in own_run_ids(workspace):
        with suppress(JournalError):
            parents[run_id] = JournalReader(RunFolder(workspace, run_id).journal).header.continued_from

    def first(run_id: str) -> str:
        for _ in parents:
            if (parent := parents.get(run_id)) is None:
                break
            run_id = parent
        return run_id

    origin = first(folder.id)
    return [open_run(RunFolder(workspace, other)) for other in parents if other != folder.id and first(other) == origin]


def lineage(folder: RunFolder) -> list[RunFolder]:
    """The runs that it continues, oldest first, and then itself. Adopting one attempt must not hide the others."""
    found = [folder]
    with suppress(JournalError):
        while earlier := JournalReader(found[0].journal).header.continued_from:
            if (parent := RunFolder(folder.workspace, earlier)) in found:
                break
            found.insert(0, parent)
    return found
