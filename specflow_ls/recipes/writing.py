"""Writes a recipe's workflow where its user can read, change and run it."""

import io
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq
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


def edge(origin: str, target: str, tag: str = "") -> dict[str, Any]:
    """`origin` may be `node.branch`."""
    name, _, branch = origin.partition(".")
    carried = {"transmit": True, "outputTag": tag} if tag else {}
    return {"from": name, **({"branch": branch} if branch else {}), "to": target, **carried}


def store_workflow(
    workspace: Workspace, name: str, workflow: dict[str, Any], cases: dict[str, Any] | None = None
) -> Path:
    """Among the local workflows, with its tests. One of that name with another text stays, and this gets a number."""
    data, wanted = _as_yaml(workflow), re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")[:80]
    present = workspace.named_workflows(f"{wanted}*")
    if same := next((path for path in present if _holds(path, data)), None):
        return same
    tests = _as_yaml({"cases": cases})
    present += [path for path in workspace.test_files() if not _holds(path, tests)]
    path = workspace.workflow_folders[1] / f"{free_name(wanted, set(map(workflow_id, present)))}.yaml"
    make_local_folder(workspace, path.parent)
    if cases:  # first, since a workflow that is there counts as stored with its tests
        replace_file(workspace.root, workspace.test_folders[1] / path.name, tests)
    create_file(workspace.root, path, data)
    return path


def _holds(path: Path, data: bytes) -> bool:
    with suppress(OSError):
        return read_bytes(path) == data
    return False


def _as_yaml(value: dict[str, Any]) -> bytes:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(_readable(value), text)
    return text.getvalue().encode()


def _readable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _readable(item) for key, item in value.items()}
    if isinstance(value, list):
        items = CommentedSeq(map(_readable, value))
        if all(isinstance(item, str) for item in value):
            items.fa.set_flow_style()
        return items
    is_block = isinstance(value, str) and "\n" in value and value.replace("\n", "").replace("\t", "").isprintable()
    return LiteralScalarString(value) if is_block else value
