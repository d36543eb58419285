"""The programs that the person has seen and started in a workspace, so that an editor asks only about new ones.

They are kept as digests in the user's own data folder, where no clone or download can bring any.
"""

import hashlib
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from specflow_ls.engine.events import SUPERVISOR
from specflow_ls.runs.confirmation import TO_DOWNLOAD, program_entries
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.snapshot import read_state
from specflow_ls.service.start import Plan
from specflow_ls.workflow.model import Workflow
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.local_files import PRIVATE_FOLDER, write_private
from specflow_ls.workspace.reading import read_text

_MOST_KEPT = 5000


@dataclass(frozen=True)
class Programs:
    """All that a run of this workflow may start."""

    workspace: Workspace
    workflow: Workflow
    values: Mapping[str, str]
    supervisor: str | None
    agents: Mapping[str, str]

    @classmethod
    def of_plan(cls, plan: Plan, values: Mapping[str, str]) -> "Programs":
        return cls(plan.workspace, plan.graph.workflow, values, plan.options.supervisor, plan.options.agents)

    def entries(self) -> dict[str, list[str]]:
        """By digest. A node's name is no part of that, and neither is a value that the person has typed."""
        typed = {
            name: f"<{name}>"
            for name, variable in self.workflow.variables.items()
            if self.values.get(name, variable.default_value) != variable.default_value
        }
        found = {}
        for heading, *lines in program_entries(self.workspace, self.workflow, typed, self.supervisor, self.agents):
            if lasting := [line for line in lines if line != f"  {TO_DOWNLOAD}"]:
                found[hashlib.sha256(ascii([heading.split()[0], *lasting]).encode()).hexdigest()] = [heading, *lines]
        return found

    def unconfirmed(self) -> dict[str, list[str]]:
        known = set(_read(self.workspace))
        return {digest: entry for digest, entry in self.entries().items() if digest not in known}


def new_to_run(run: Run, workflow: Workflow) -> dict[str, list[str]]:
    """The unconfirmed programs that the run would gain by taking this workflow."""
    header = run.header
    own = read_state(run.folder).graph.workflow
    had = Programs(run.folder.workspace, own, header.variables, header.sessions.get(SUPERVISOR), header.agents)
    known, gained = had.entries(), replace(had, workflow=workflow).unconfirmed()
    return {} if header.rehearsal else {digest: entry for digest, entry in gained.items() if digest not in known}


def remember(workspace: Workspace, digests: Collection[str]) -> None:
    """Call once the person has read those entries and agreed."""
    kept = [one for one in _read(workspace) if one not in digests][-_MOST_KEPT:]
    with suppress(OSError):  # they are then asked again
        (path := _file(workspace)).parent.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        write_private(path, "\n".join([*kept, *digests]).encode())


def remember_plan(plan: Plan, values: Mapping[str, str]) -> None:
    remember(plan.workspace, Programs.of_plan(plan, values).entries())


def _read(workspace: Workspace) -> list[str]:
    with suppress(OSError):
        return read_text(_file(workspace), errors="replace").split()
    return []


def _file(workspace: Workspace) -> Path:
    return folder_for(workspace) / "digests"


def folder_for(workspace: Workspace) -> Path:
    from platformdirs import user_data_path

    name = hashlib.sha256(os.fsencode(workspace.root.resolve())).hexdigest()[:32]
    return user_data_path("specflow-ls", appauthor=False) / "confirmed" / name
