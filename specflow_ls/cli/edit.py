"""`specflow edit`, `save`, `fork` and `promote`."""

import gc
import os
import shlex
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from specflow_ls.cli import exits
from specflow_ls.cli.named_run import named_run
from specflow_ls.cli.notes import note
from specflow_ls.cli.workspace import current_workspace, named_workflow, shown
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.service.drafts import apply_marked, draft_path, marked, open_draft
from specflow_ls.service.saving import save_run
from specflow_ls.system.programs import split_words, startable
from specflow_ls.text import inert, quoted
from specflow_ls.workspace import library
from specflow_ls.workspace.workflow_files import Unreadable, read_workflow_text


def edit(arguments: Namespace) -> int:
    run = named_run(arguments)
    if arguments.print:
        print(inert(marked(run)) if sys.stdout.isatty() else marked(run), end="")
    elif arguments.file:
        gc.disable()  # a large file makes many objects and no cycles
        _apply(run, Path(arguments.file), arguments.revision, arguments.reason)
    elif sys.stdin.isatty():
        edit_in_editor(run, arguments.reason)
    else:
        draft = inert(shlex.quote(shown(open_draft(run))))
        print(f"Edit this file, and then apply it:\n  specflow edit {run.id} {draft}")
    return exits.SUCCESS


def edit_in_editor(run: Run, reason: str = "") -> None:
    from specflow_ls.cli import questions  # a script need not wait for that import

    path, editor = (
        open_draft(run),
        os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi"),
    )
    while True:
        try:
            if subprocess.run(startable([*split_words(editor), str(path)], Path.cwd())).returncode:
                raise Refusal(f"The editor gave up, so nothing was applied. The text is kept in {shown(path)}")
        except (OSError, ValueError) as error:
            raise Refusal(f"The editor {quoted(editor)} cannot be started. Set EDITOR, or name a file.") from error
        try:
            return _apply(run, path, None, reason)
        except Refusal as refusal:
            note(refusal)
            if not questions.confirm("Edit it again?"):
                raise Refusal(f"Nothing was applied. The text is kept in {shown(path)}") from refusal


def _apply(run: Run, path: Path, base: int | None, reason: str) -> None:
    try:
        text = read_workflow_text(path, named=True)
    except Unreadable as fault:
        raise Refusal(f"{shown(path)}: {fault}") from fault
    before = run.record.revision
    apply_marked(run, text, base, reason, is_draft=path.resolve() == draft_path(run).resolve())
    run.refresh(quietly=True)
    now = run.record.revision
    print(
        f"Run {run.id} is at revision {now}. Go on: specflow play {run.id}" if now > before else "Nothing has changed."
    )


def save(arguments: Namespace) -> int:
    return _saved(named_run(arguments), arguments.id)


def offer_to_save(run: Run) -> None:
    from specflow_ls.cli import questions

    while name := (questions.ask_line("This run was edited. To keep its workflow, type a name for it: ") or "").strip():
        try:
            _saved(run, name)
            return
        except Refusal as refusal:
            note(refusal)


def _saved(run: Run, name: str) -> int:
    print(f"Saved {inert(shown(save_run(run, name)))}")
    return exits.SUCCESS


def fork(arguments: Namespace) -> int:
    workspace = current_workspace()
    print(f"Created {inert(shown(library.fork(workspace, named_workflow(arguments.flow), arguments.id)))}")
    note(f"Git ignores this draft. To share it: specflow promote {arguments.id}")
    return exits.SUCCESS


def promote(arguments: Namespace) -> int:
    for path in library.promote(current_workspace(), arguments.id):
        print(f"Moved to {inert(shown(path))}")
    return exits.SUCCESS
