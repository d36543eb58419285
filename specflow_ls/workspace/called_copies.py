"""Keeps the workflows that are called by path reachable when a workflow is copied or moved to another folder."""

import os
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from specflow_ls.refusal import Refusal
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import KeyPath, keys_at, text_at
from specflow_ls.workflow.calls import CalledName, is_path
from specflow_ls.workspace.called_files import CalledFiles
from specflow_ls.workspace.layout import Workspace, workflow_id
from specflow_ls.workspace.prompt_copies import Relocated, copied, name_from, respelt
from specflow_ls.workspace.prompt_files import prompt_path
from specflow_ls.workspace.prompt_users import named_prompts


def called_paths(text: str) -> dict[KeyPath, str]:
    """Each `workflow` that is a path, by its place."""
    root = parse(text).root if "call" in text or "\\" in text else None  # an escape can spell any word
    calls = (node for node in keys_at(root, "nodes") if text_at(root, "nodes", node, "kind") == "call")
    named = {("nodes", call, "workflow"): text_at(root, "nodes", call, "workflow") or "" for call in calls}
    return {place: name for place, name in named.items() if is_path(name) and "\0" not in name}


def with_calls_moved(text: str, old: Path, new: Path, moves: Mapping[Path, Path]) -> str:
    """For a workflow that goes from `old` to `new`, while `moves` has the new places of files that it may call."""
    wanted = called_paths(text)
    for place, name in wanted.items():
        if prompt_path(new, name) != (path := moves.get(prompt_path(old, name), prompt_path(old, name))):
            wanted[place] = name if is_path(name := name_from(new, path)) else f"./{name}"
    return respelt(text, wanted, called_paths, "workflow", new)


def with_called_files(
    workspace: Workspace,
    source: Path,
    target: Path,
    own: Relocated,
    kept: Mapping[str, str],
    stays: Callable[[Path], bool],
) -> Relocated:
    """A called file that `stays` is shared. Any other is copied, as is one that differs from a run's `kept`."""
    read, moves, files = (
        CalledFiles(source, workspace.root, {}),
        {prompt_path(source, source.name): target},
        {**own.files},
    )

    def relocated(caller: CalledName, old: Path, new: Path, text: str) -> str:
        for reference in called_paths(text).values():
            name, path, present = caller.calling(reference), prompt_path(old, reference), None
            with suppress(Refusal):
                present = read(name).text
            wanted = kept.get(name.stored(), present)
            if path not in moves and wanted is not None and not (wanted == present and stays(path)):
                moves[path] = place = _free_place(path, source, target, files.keys() | moves.values())
                prompts = {
                    one: kept[name.stored(one)] for one in named_prompts(wanted).values() if name.stored(one) in kept
                }
                copy = copied(workspace, path, place, wanted, prompts, stays)
                files.update(copy.files)
                files[place] = relocated(name, path, place, copy.text).encode(errors="replace")
        return with_calls_moved(text, old, new, moves)

    return Relocated(relocated(CalledName(), source, target, own.text), files)


def _free_place(path: Path, source: Path, target: Path, taken: Container[Path]) -> Path:
    """Never in a workflow folder itself, where its name would become an id."""
    alike = [target.parent / path.relative_to(source.parent)] if source.parent in path.parent.parents else []
    folders = chain([workflow_id(target)], (f"{workflow_id(target)}-{number}" for number in count(2)))
    places = chain(alike, (target.parent / "calls" / folder / path.name for folder in folders))
    return next(place for place in places if place not in taken and not os.path.lexists(place))
