"""Adds workflows to the local folder, and moves them to the shared one. Nothing is ever overwritten."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain, takewhile
from pathlib import Path

from specflow_ls.checks.context import KnownAgents
from specflow_ls.refusal import Refusal
from specflow_ls.text import quoted
from specflow_ls.workflow.fields import ID_PATTERN
from specflow_ls.workflow.model import free_name
from specflow_ls.workspace.bundled import fitted, tests_of
from specflow_ls.workspace.called_copies import with_called_files, with_calls_moved
from specflow_ls.workspace.called_files import CalledFiles
from specflow_ls.workspace.layout import Workspace, workflow_id
from specflow_ls.workspace.local_files import make_local_folder
from specflow_ls.workspace.prompt_copies import copied, left_behind, promoted
from specflow_ls.workspace.prompt_users import prompts_of
from specflow_ls.workspace.workflow_files import Unreadable, analyse_saved, facts_for, read_workflow_text
from specflow_ls.workspace.writing import check_writable, create_file, replace_text

_LONGEST_ID = 100


def check_id(name: str) -> None:
    if len(name) > _LONGEST_ID:
        raise Refusal(f"{quoted(name)} cannot name a workflow. Use at most {_LONGEST_ID} characters.")
    if not re.fullmatch(ID_PATTERN, name):
        raise Refusal(f'{quoted(name)} cannot name a workflow. Start with a letter, and use only a-z, 0-9 and "-".')


def workflows_called(workspace: Workspace, name: str) -> list[Path]:
    """In the two workflow folders."""
    check_id(name)
    return workspace.named_workflows(f"{name}.*")


def check_free(workspace: Workspace, name: str) -> None:
    for path in workflows_called(workspace, name):
        raise Refusal(f"The workflow {workspace.relative(path)} exists already. Choose another name.")


def why_unusable(workspace: Workspace, name: str) -> str | None:
    """For a form, while the name of a new workflow is typed."""
    try:
        check_free(workspace, name)
    except Refusal as refusal:
        return str(refusal)
    return None


def unused_id(workspace: Workspace, wanted: str) -> str:
    return free_name(wanted, {workflow_id(path) for path in workspace.named_workflows()})


def store_new(workspace: Workspace, path: Path, text: str) -> Path:
    data = text.encode()
    if path.is_relative_to(workspace.workflow_folders[1]):
        make_local_folder(workspace, path.parent)
    create_file(workspace.root, path, data)
    return path


def add_local(workspace: Workspace, name: str, text: str, source: Path, kept: Mapping[str, str] | None = None) -> Path:
    """`text` names its prompt files and called files from `source`. `kept` has their texts, if they are a run's."""
    check_free(workspace, name)
    path = workspace.workflow_folders[1] / f"{name}.yaml"

    def stays(file: Path) -> bool:
        return file.is_relative_to(workspace.root)

    copy = with_called_files(
        workspace, source, path, copied(workspace, source, path, text, kept, stays), kept or {}, stays
    )
    for file, data in copy.files.items():  # first, so that the workflow never lacks them
        make_local_folder(workspace, file.parent)
        create_file(workspace.root, file, data)
    return store_new(workspace, path, copy.text)


def fork(workspace: Workspace, source: Path, name: str) -> Path:
    """With its prompt files. With its tests too, unless the new name has some."""
    tests = tests_of(workspace, source)[:1]
    texts = [read_workflow_text(path) for path in (source, *tests)]
    path = add_local(workspace, name, fitted(source, texts[0], workspace.root), source)
    if tests and not workspace.tests_of(name):
        store_new(workspace, workspace.test_folders[1] / path.name, texts[1])
    return path


def promote(workspace: Workspace, name: str) -> list[Path]:
    """Gives the new places of the workflow, its tests, its prompt files and the local files that it calls."""
    shared, local = workspace.workflow_folders
    found = workflows_called(workspace, name)
    for path in (path for path in found if path.parent == shared):
        raise Refusal(f"The shared folder has a workflow of this name already: {workspace.relative(path)}.")
    if len(found) != 1:
        raise Refusal(
            f"{workspace.relative(local)} has {'several workflows' if found else 'no workflow'} called {quoted(name)}."
        )
    called = CalledFiles(found[0], workspace.root, {})
    facts = replace(facts_for(found[0], workspace.root, KnownAgents()), read_called=called)
    if errors := analyse_saved(found[0], workspace.root, facts).errors:
        raise Refusal(f"{quoted(name)} has errors, so it is not shared: {errors[0].message}")
    for draft in (path for path in called.paths if path.parent == local.resolve()):  # which a clone would lack
        first = f"specflow promote {workflow_id(draft)}"
        raise Refusal(f"{quoted(name)} calls the draft {quoted(workflow_id(draft))}. Share that first: {first}")
    moves = {found[0]: shared / found[0].name}
    if all(path.parent == workspace.test_folders[1] for path in workspace.tests_of(name)):
        moves |= {path: workspace.test_folders[0] / path.name for path in workspace.tests_of(name)}
    moved = promoted(found[0], moves[found[0]], text := read_workflow_text(found[0]))
    moved = with_called_files(workspace, found[0], moves[found[0]], moved, {}, lambda path: local not in path.parents)
    callers = _callers(workspace, found[0], moves[found[0]])
    unused = left_behind(workspace, found[0])
    for path in chain(*moves.items(), moved.files, callers):
        check_writable(workspace.root, path.parent)
    for path, data in moved.files.items():
        create_file(workspace.root, path, data)
    for old, new in moves.items():
        new.parent.mkdir(parents=True, exist_ok=True)
        old.rename(new)
    if moved.text != text:
        replace_text(workspace.root, moves[found[0]], moved.text)
    for caller, rewritten in callers.items():
        replace_text(workspace.root, caller, rewritten)
    still_used = prompts_of(moves[found[0]])
    for path in (path for path in unused if str(path) not in still_used):
        _remove_prompt(path, local.resolve())
    return [*moves.values(), *moved.files]


def _callers(workspace: Workspace, old: Path, new: Path) -> dict[Path, str]:
    """The new texts of the workflows that call it by its path."""
    texts = {}
    for path in (path for path in workspace.workflows() if path != old):
        with suppress(Unreadable):
            if (rewritten := with_calls_moved(text := read_workflow_text(path), path, path, {old: new})) != text:
                texts[path] = rewritten
    return texts


def _remove_prompt(path: Path, top: Path) -> None:
    """With the folders that it leaves empty. Its content is in the shared folder by now."""
    with suppress(OSError):
        path.unlink()
        for folder in takewhile(lambda folder: folder != top, path.parents):
            folder.rmdir()
