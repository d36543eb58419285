"""A run's workflow as a file to edit. Its first line names the revision that it was made from."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

from specflow_ls.checks.context import Facts, KnownAgents
from specflow_ls.engine.events import Proposal
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.revising import facts_of_run, why_not_editable
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.origin import claim
from specflow_ls.runs.store.snapshot import first_text, present_text
from specflow_ls.service.editing import propose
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


def draft_path(run: Run) -> Path:
    return run.folder.path / f"{run.header.workflow_id}{DRAFT_ENDING}"


def base_of_draft(run: Run, named: int | None) -> int:
    """The revision that the draft has come to. Its first line is not rewritten, since an editor holds that text."""
    base = named or run.record.revision
    while 0 < base < run.record.revision and run.record.revisions[base - 1].from_draft:
        base += 1
    return base


def revision_texts(run: Run) -> list[str]:
    """From the first on."""
    return [text.lstrip(BOM) for text in (first_text(run.folder), *(one.text for one in run.record.revisions))]


def apply_marked(run: Run, text: str, base: int | None = None, reason: str = "", *, is_draft: bool = False) -> None:
    """`is_draft`: the text is that of the file at `draft_path`."""
    workflow, named = unmarked(run, text)
    base = base or (base_of_draft(run, named) if is_draft else named or run.record.revision)
    try:
        propose(run.folder, Proposal(text=workflow, base=base, by="person", reason=reason, from_draft=is_draft or None))
    except Refusal as refusal:
        raise Refusal(with_marked_lines(str(refusal), text), refusal.code) from refusal


def with_marked_lines(message: str, text: str) -> str:
    """Counts lines as the person sees them, with the mark."""
    if (mark := _MARK.search(text)) is None:
        return message
    above = text.count("\n", 0, mark.start())
    return re.sub(r"(?m)(?<=^Line )\d+", lambda line: str(int(line[0]) + (int(line[0]) > above)), message)


def open_draft(run: Run, base: int | None = None) -> Path:
    """Edits that were never applied are kept: in the draft if it is current, or else beside it.

    `base` is the revision that an editor's open copy rests on.
    """
    if why := run.damage or why_not_editable(run.record, abandoned=run.abandoned):
        raise Refusal(why, "wrong-state")
    claim(run.folder)
    if (path := draft_path(run)).exists():
        text, named = unmarked(run, read_workflow_text(path))
        is_applied = text in revision_texts(run)
        is_current = named is not None and (base or base_of_draft(run, named)) == run.record.revision
        if named == run.record.revision or (is_current and (base or not is_applied)):
            return path
        if not is_applied:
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
