"""Continue: a new run that inherits a finished one's work, sessions and loop counts."""

import shutil
import time
from collections.abc import Mapping
from contextlib import suppress

from filelock import FileLock

from specflow_ls.checks.analysis import Analysis, as_revision_of
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import SessionId
from specflow_ls.engine.continuation import check_same_shape, inheritance
from specflow_ls.engine.skills import keep_skills
from specflow_ls.engine.state import fold
from specflow_ls.refusal import Refusal
from specflow_ls.runs.checkout import check_vacant
from specflow_ls.runs.choices import ALL, check_choices, overridden
from specflow_ls.runs.family import family_of
from specflow_ls.runs.launch import launch
from specflow_ls.runs.observe import Run
from specflow_ls.runs.revising import revised
from specflow_ls.runs.runnable import check_agents, runnable
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.journal import JournalReader, journal_bytes
from specflow_ls.runs.store.origin import claim
from specflow_ls.runs.store.snapshot import differs, first_text, is_edited, read_snapshot
from specflow_ls.runs.trees import share_snapshots
from specflow_ls.service.start import storing_run
from specflow_ls.workflow.graph import Graph
from specflow_ls.workspace.agent_files import read_agents


def continue_run(
    run: Run,
    again_from: str | None = None,
    permissions: ev.Permissions | None = None,
    edited: Analysis | None = None,
    *,
    agents: Mapping[str, str] | None = None,
    models: Mapping[str, str] | None = None,
) -> RunFolder:
    """Asking twice gives the same new run, since two would share their sessions and do the work twice.

    `edited` takes the place of the snapshot. `agents` take their sessions over, and `models` are used from now on.
    """
    claim(run.folder)
    if run.damage:
        raise Refusal(run.damage, "damaged")
    if not run.finished:
        how = "Stop it first." if again_from or run.status == "running" else "Play goes on with it."
        raise Refusal(f"Run {run.id} has not ended: it is {run.status}. {how}", "wrong-state")
    if (
        edited
        and run.record.revisions
        and not differs(edited.text, first_text(run.folder))
        and edited.files == run.first_header.files
    ):
        raise Refusal(
            f"The workflow is as run {run.id} began with it. Taking it would only undo the run's own edits.",
            "wrong-state",
        )
    with FileLock(run.folder.workspace.runs / ".continue.lock"):
        for relative in family_of(run.folder):
            repeated = (relative.header.continued_from, relative.header.again_from) == (run.id, again_from)
            if repeated and not again_from and relative.record.can_continue:
                raise Refusal(
                    f"Run {run.id} was continued as {relative.id}, which has ended. Continue that one.", "wrong-state"
                )
            if repeated and not (again_from and relative.finished):
                if edited and is_edited(relative.folder, edited.text, edited.files):
                    raise Refusal(
                        f"Run {run.id} was continued as {relative.id}, without these edits. Go on from that.",
                        "wrong-state",
                    )
                taken = relative.header
                if (agents or models) and (taken.agents, taken.models) != (
                    overridden(run.header.agents, agents or {}),
                    overridden(run.header.models, models or {}),
                ):
                    raise Refusal(
                        f"Run {run.id} was continued as {relative.id}, with other agents or models. Go on from that.",
                        "wrong-state",
                    )
                return relative.folder
            if not relative.finished:
                raise Refusal(
                    f"Run {relative.id} uses the same sessions, and is {relative.status}. Finish or stop it.", "busy"
                )
        return _begin(run, again_from, permissions or run.header.permissions, edited, agents or {}, models or {})


def _begin(
    run: Run,
    again_from: str | None,
    permissions: ev.Permissions,
    edited: Analysis | None,
    agents: Mapping[str, str],
    models: Mapping[str, str],
) -> RunFolder:
    earlier, workspace = run.folder, run.folder.workspace
    if run.header.checkout:
        check_vacant(workspace, run.header.checkout)
    first = read_snapshot(earlier, run.first_header)
    events = inheritance(first, run.first_header, list(JournalReader(earlier.journal).read()), again_from)
    state, now = fold(first, run.first_header, events), time.time()
    graph = _with_edits(state.graph, as_revision_of(first_text(earlier), edited)) if edited else state.graph
    added: list[ev.Event] = [ev.Continued(at=now)]
    check_choices(graph.workflow, agents, models)
    if edited and (run.record.revisions or run.header.reading == 1):  # its earlier events rest on its earlier texts
        added.append(
            revised(state, graph, edited, ev.Proposal(text=edited.text, base=0, by="person")).model_copy(
                update={"at": now}
            )
        )
        edited = None
    present = {
        str(name): agent for name, agent in state.record.header.sessions.items() if name in graph.workflow.sessions
    }
    if not run.header.rehearsal:
        wanted = {name: agents.get(name) or agents.get(ALL) or agent for name, agent in present.items()}
        check_agents(graph, wanted, read_agents(workspace), workspace)
        changed = (name for name in wanted if wanted[name] != present[name])
        added += [ev.HandedOver(session=SessionId(name), agent=wanted[name], at=now) for name in changed]
    with storing_run(workspace, edited.text.encode() if edited else first_text(earlier).encode()) as folder:
        # Copies, so that the new run is whole when the earlier one is pruned.
        with suppress(FileNotFoundError):
            shutil.copy(earlier.log, folder.log)
        with suppress(FileNotFoundError):
            shutil.copytree(earlier.rehearsal_sessions, folder.rehearsal_sessions)
        with suppress(FileNotFoundError):
            shutil.copytree(earlier.artifacts, folder.artifacts, symlinks=True, dirs_exist_ok=True)
        link: dict[str, object] = {"continued_from": run.id, "again_from": again_from, "inherited": len(events)}
        link |= (
            {"skills": keep_skills(graph, edited.skills), "files": edited.files, "outputs": [*graph.workflow.outputs]}
            if edited
            else {}
        )
        link |= {"agents": overridden(run.header.agents, agents), "models": overridden(run.header.models, models)}
        link |= share_snapshots(run)
        header = run.first_header.model_copy(
            update={"id": folder.id, "created_at": now, "permissions": permissions, **link}
        )
        launch(folder, journal_bytes(header, [*events, *added]))
    return folder


def _with_edits(graph: Graph, edited: Analysis) -> Graph:
    check_same_shape(graph, present := runnable(edited))
    return present
