"""A run's workflow as a file to edit. Its first line names the revision that it was made from."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

from specflow_ls.checks.context import Facts, KnownAgents
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.revising import facts_of_run, why_not_editable
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.origin import claim
from specflow_ls.runs.store.snapshot import first_text, present_text
from specflow_ls.service.editing import apply_edit
from specflow_ls.text import BOM
from specflow_ls.workflow.model import free_name
from specflow_ls.workspace.layout import DRAFT_ENDING, Workspace
from specflow_ls.workspace.local_files import PRIVATE_FILE
from specflow_ls.workspace.workflow_files import facts_for, read_workflow_text
from specflow_ls.workspace.writing import replace_file

_MARK = re.compile(r"(?m)^\ufeff?# Specflow run (\w+), revision ([0-9]{1,9})\..*\n")


def marked(run: Run) -> str:
    text = present_text(run.folder, run.record).lstrip(BOM)
    newline = "\r\n" if "\r\n" in text else "\n"
    return (
        f"# Specflow run {run.id}, revision {run.record.revision}. An edit here changes this run alone.{newline}{text}"
    )


def unmarked(run: Run, text: str) -> tuple[str, int | None]:
    """The workflow, and the revision that its mark names, also if lines were typed above that."""
    if (mark := _MARK.search(text)) is None:
        return text, None
    if mark[1] != run.id:
        raise Refusal(
            f"This text was made from run {mark[1]}, not from {run.id}. Remove the line that says so, to use it here.",
            "invalid-input",
        )
    return text[: mark.start()] + text[mark.end() :], int(mark[2])


def apply_marked(run: Run, text: str, base: int | None = None, reason: str = "") -> None:
    """A refusal counts lines as the person sees them, with the mark."""
    workflow, named = unmarked(run, text)
    try:
        apply_edit(run.folder, workflow, base or named or run.record.revision, reason=reason)
    except Refusal as refusal:
        if (mark := _MARK.search(text)) is None:
            raise
        above = text.count("\n", 0, mark.start())
        told = re.sub(r"(?m)(?<=^Line )\d+", lambda line: str(int(line[0]) + (int(line[0]) > above)), str(refusal))
        raise Refusal(told, refusal.code) from refusal


def open_draft(run: Run) -> Path:
    """Edits that were never applied are kept: in the draft if it is current, or else beside it."""
    if why := run.damage or why_not_editable(run.record, abandoned=run.abandoned):
        raise Refusal(why, "wrong-state")
    claim(run.folder)
    path = run.folder.path / f"{run.header.workflow_id}{DRAFT_ENDING}"
    if path.exists():
        text, base = unmarked(run, read_workflow_text(path))
        if base == run.record.revision:
            return path
        applied = [first_text(run.folder), *(revised.text for revised in run.record.revisions)]
        if text not in (one.lstrip(BOM) for one in applied):
            taken = {other.stem for other in path.parent.iterdir()}
            path.rename(path.with_name(f"{free_name('not-applied', taken)}.yaml"))
    replace_file(run.folder.workspace.root, path, marked(run).encode(), mode=PRIVATE_FILE)
    return path


def facts_of_draft(path: Path, agents: KnownAgents) -> Facts:
    """Those that the edit will be held to. The run is read only if the text names a prompt file."""
    folder = folder_of_draft(path)
    of_run = cache(lambda: facts_of_run(folder, open_run(folder).record, agents))

    def read_prompt(name: str) -> str:
        read = of_run().read_prompt
        assert read, "a run's facts have its prompt files"
        return read(name)

    return replace(facts_for(path, folder.workspace.root, agents), read_prompt=read_prompt)


def folder_of_draft(path: Path) -> RunFolder:
    return RunFolder(Workspace(path.parents[5]), path.parent.name)
