"""Keeps a run's workflow as a local one."""

from pathlib import Path

from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.snapshot import present_text
from specflow_ls.workspace.library import add_local


def save_run(run: Run, name: str) -> Path:
    """With its edits, and with its prompt files as it has them."""
    return add_local(run.folder.workspace, name, present_text(run.folder, run.record), run.path, run.header.files)
