"""Keeps a workflow's prompt files reachable when the workflow is copied or moved to another folder."""

import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.rewriting import apply_edits
from specflow_ls.syntax.tree import KeyPath, Span, child
from specflow_ls.text import quoted
from specflow_ls.workspace.layout import Workspace, is_test_file, is_workflow, workflow_id
from specflow_ls.workspace.prompt_files import prompt_path, read_prompt_file
from specflow_ls.workspace.prompt_users import named_prompts, prompts_of
from specflow_ls.workspace.reading import read_bytes

_ANCHOR = re.compile(r"&\S+\s+")
_PLAIN = re.compile(r"[\w.][\w.-]*(/[\w.-]+)+")


@dataclass(frozen=True)
class Relocated:
    """A workflow's text for its new place, and the prompt files that it needs there."""

    text: str
    files: dict[Path, bytes]


def copied(
    workspace: Workspace,
    source: Path,
    target: Path,
    text: str,
    kept: Mapping[str, str] | None,
    stays: Callable[[Path], bool],
) -> Relocated:
    """The copy gets prompts of its own, so that editing them leaves the original as it is.

    One that lies elsewhere and `stays`, such as a style guide, is shared. `kept` are a run's.
    """
    places, contents = {name: prompt_path(source, name) for name in named_prompts(text).values()}, {}
    for name, path in places.items():
        present = None
        with suppress(Refusal):
            present = read_prompt_file(source, workspace.root, {}, name)
        wanted = (kept or {}).get(name, present)
        is_shared = wanted == present and stays(path) and not path.is_relative_to(source.parent)
        if wanted is not None and not is_shared:
            contents[path] = wanted.encode(errors="replace")
    return _relocated(text, target, places, contents, _own_places(target, contents))


def promoted(source: Path, target: Path, text: str) -> Relocated:
    """Prompts in the local folder go along, under the same names unless other files have those."""
    places = {name: prompt_path(source, name) for name in named_prompts(text).values()}
    contents = {path: read_bytes(path) for path in places.values() if path.is_relative_to(source.parent)}
    moves = {path: target.parent / path.relative_to(source.parent) for path in contents}
    return _relocated(text, target, places, contents, moves if _fit(moves, contents) else _own_places(target, contents))


def left_behind(workspace: Workspace, source: Path) -> list[Path]:
    """The prompts in a workflow's folder that no other workflow uses."""
    folder = os.path.realpath(source.parent)
    own = {path for path in prompts_of(source) if Path(path).is_relative_to(folder)}
    for other in workspace.workflows() if own else ():
        own -= prompts_of(other) if other != source else set()
    return [path for path in sorted(map(Path, own)) if not (is_workflow(path) or is_test_file(path))]


def _own_places(target: Path, contents: Mapping[Path, bytes]) -> dict[Path, Path]:
    """In the first folder named after the workflow in which they replace nothing."""
    if not contents:
        return {}
    top, name = Path(os.path.commonpath([path.parent for path in contents])), workflow_id(target)
    if os.path.lexists(holder := target.parent / "prompts") and not holder.is_dir():
        raise Refusal(f"{holder} is no folder, so the prompt files cannot be put there.", "storage")
    folders = (holder / one for one in chain([name], (f"{name}-{number}" for number in count(2))))
    tries = ({path: folder / path.relative_to(top) for path in contents} for folder in folders)
    return next(moves for moves in tries if _fit(moves, contents))


def _fit(moves: Mapping[Path, Path], contents: Mapping[Path, bytes]) -> bool:
    def fits(path: Path, data: bytes) -> bool:
        if not os.path.lexists(path):
            return next(folder for folder in path.parents if os.path.lexists(folder)).is_dir()
        with suppress(OSError):
            return not path.is_symlink() and read_bytes(path) == data
        return False

    return all(fits(new, contents[old]) for old, new in moves.items())


def _relocated(
    text: str, target: Path, places: Mapping[str, Path], contents: Mapping[Path, bytes], moves: Mapping[Path, Path]
) -> Relocated:
    wanted = named_prompts(text)
    for place, name in wanted.items():
        if prompt_path(target, name) != (path := moves.get(places[name], places[name])):
            wanted[place] = name_from(target, path)
    text = respelt(text, wanted, named_prompts, "promptFile", target)
    return Relocated(text, {new: contents[old] for old, new in moves.items() if not new.exists()})


def respelt(
    text: str, wanted: dict[KeyPath, str], names_in: Callable[[str], dict[KeyPath, str]], key: str, target: Path
) -> str:
    """With other names of files, in the places that `names_in` finds."""
    present, edits, root = names_in(text), dict[Span, str](), parse(text).root if wanted else None
    for place in (place for place in wanted if wanted[place] != present[place]):
        written = child(root, *place)
        assert written is not None
        # Its anchor stays, since something else may be an alias of it. So does the line end of a block.
        start = anchor.end() if (anchor := _ANCHOR.match(text, written.start, written.end)) else written.start
        edits[Span(start, start + len(text[start : written.end].rstrip()))] = _spelt(wanted[place])
    text = apply_edits(text, (Edit(span, name) for span, name in edits.items()))
    if names_in(text) != wanted:
        raise Refusal(f'The "{key}" entries of {quoted(target.name)} cannot be rewritten. Spell out their aliases.')
    return text


def _spelt(name: str) -> str:
    return name if _PLAIN.fullmatch(name) else json.dumps(name, ensure_ascii=False)


def name_from(workflow: Path, prompt: Path) -> str:
    with suppress(ValueError):  # on Windows, another drive has no relative path
        return Path(os.path.relpath(prompt, workflow.parent)).as_posix()
    return prompt.as_posix()
