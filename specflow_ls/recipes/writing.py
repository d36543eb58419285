"""Writes a recipe's workflow where its user can read, change and run it."""

import io
import os
import re
from collections.abc import Container, Mapping
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import LiteralScalarString

from specflow_ls.templates import template
from specflow_ls.text import inert
from specflow_ls.workflow.model import free_name
from specflow_ls.workspace.layout import Workspace, workflow_id
from specflow_ls.workspace.local_files import make_local_folder
from specflow_ls.workspace.reading import read_bytes
from specflow_ls.workspace.writing import create_file, replace_file


def prompt(package: str, name: str, **values: str) -> str:
    text = template(package, name).substitute(values) + "\n"
    return re.sub(r"\n{3,}", "\n\n", inert(text)).lstrip()


def edge(origin: str | list[str], target: str, tag: str = "") -> dict[str, Any]:
    """`origin` may be `node.branch`, or a list of nodes."""
    name, _, branch = origin.partition(".") if isinstance(origin, str) else (origin, "", "")
    carried = {"transmit": True, "outputTag": tag} if tag else {}
    return {"from": name, **({"branch": branch} if branch else {}), "to": target, **carried}


def store_workflow(
    workspace: Workspace,
    name: str,
    workflow: dict[str, Any],
    cases: dict[str, Any] | None = None,
    files: Mapping[str, str] = MappingProxyType({}),
) -> Path:
    """Among the local workflows, with its tests. One of that name with another text stays, and this gets a number.

    `files` has the texts of its prompt files and called workflows, by names such as `fix.md` and `group.yaml`. They go
    into a folder that is named after the workflow's id. `workflow` names them as if they lay beside it, as
    `promptFile: fix.md` and `workflow: ./group.yaml`, and is stored with that folder put in. Among themselves they do
    lie side by side, so their texts are stored as they are. `as_yaml` gives the text of a called workflow.
    """
    wanted, local = re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")[:80], workspace.workflow_folders[1]

    def contents(path: Path) -> dict[Path, bytes]:
        """The workflow comes last, since one that is there counts as stored with all that belongs to it."""
        folder = workflow_id(path)
        texts = {path.parent / folder / file: text for file, text in files.items()}
        texts[path] = as_yaml(_with_folder(workflow, folder, files))
        return {place: text.encode() for place, text in texts.items()}

    present = workspace.named_workflows(f"{wanted}*")
    for path in present:
        if all(_holds(place, data) for place, data in contents(path).items()):
            return path
    tests = as_yaml({"cases": cases}).encode()
    present += [path for path in workspace.test_files() if not _holds(path, tests)]
    taken = set(map(workflow_id, present))
    while not _has_room(contents(path := local / f"{free_name(wanted, taken)}.yaml")):
        taken.add(workflow_id(path))
    make_local_folder(workspace, local)
    if cases:
        replace_file(workspace.root, workspace.test_folders[1] / path.name, tests)
    for place, data in contents(path).items():
        if not _holds(place, data):
            create_file(workspace.root, place, data)
    return path


def as_yaml(value: dict[str, Any]) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(_readable(value), text)
    return text.getvalue()


def _with_folder(workflow: dict[str, Any], folder: str, files: Container[str]) -> dict[str, Any]:
    def placed(name: str | list[str]) -> Any:
        if isinstance(name, list):
            return [placed(one) for one in name]
        bare = name.removeprefix("./")
        return f"{name.removesuffix(bare)}{folder}/{bare}" if bare in files else name

    nodes = {
        name: node | {key: placed(node[key]) for key in ("promptFile", "workflow") if key in node}
        for name, node in workflow["nodes"].items()
    }
    return workflow | {"nodes": nodes}


def _has_room(contents: Mapping[Path, bytes]) -> bool:
    """A deleted workflow may have left its folder behind, with files that a person has edited."""
    *files, _ = contents
    return all(os.path.isdir(path.parent) or not os.path.lexists(path.parent) for path in files) and all(
        _holds(path, data) or not os.path.lexists(path) for path, data in contents.items()
    )


def _holds(path: Path, data: bytes) -> bool:
    with suppress(OSError):
        return read_bytes(path) == data
    return False


def _is_short(entries: dict[str, Any]) -> bool:
    is_flat = all(isinstance(item, int | str) and "\n" not in str(item) for item in entries.values())
    return is_flat and len(str(entries)) <= 80


def _readable(value: Any) -> Any:
    if isinstance(value, dict):
        entries = CommentedMap({key: _readable(item) for key, item in value.items()})
        if "from" in value or _is_short(value):
            entries.fa.set_flow_style()
        return entries
    if isinstance(value, list):
        items = CommentedSeq(map(_readable, value))
        if all(isinstance(item, str) for item in value):
            items.fa.set_flow_style()
        return items
    is_block = isinstance(value, str) and "\n" in value and value.replace("\n", "").replace("\t", "").isprintable()
    return LiteralScalarString(value) if is_block else value
