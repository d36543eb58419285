"""Where a person has put a workflow's nodes: `agentflow/canvas/ID.json`, a file that the original Specflow shares."""

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from specflow_ls.refusal import Refusal
from specflow_ls.syntax.json_text import load_json
from specflow_ls.workflow.model import free_name
from specflow_ls.workspace.layout import Workspace, workflow_id
from specflow_ls.workspace.local_files import make_local_folder
from specflow_ls.workspace.reading import read_bytes
from specflow_ls.workspace.writing import check_writable, replace_file

_FARTHEST = 1_000_000
_Document = dict[str, Any]


class Canvas:
    """Each change keeps all else that the file has, and is refused if the file cannot be read."""

    def __init__(self, workspace: Workspace, workflow: Path) -> None:
        self._workspace = workspace
        self._id = workflow_id(workflow)
        self.path = workspace.canvases / f"{self._id}.json"

    def positions(self, nodes: Collection[str]) -> dict[str, tuple[float, float]]:
        """The top left corners of those of a workflow's nodes that have one."""
        entries = _following_a_rename(self._read(), nodes)["nodes"]
        return {entry["nodeId"]: (entry["x"], entry["y"]) for entry in entries if entry["nodeId"] in nodes}

    def place(self, places: Mapping[str, tuple[float, float, int]]) -> None:
        """`places` has the corner and the width of every node."""
        document = _following_a_rename(self._read(), places)
        entries = {entry["nodeId"]: entry for entry in document["nodes"]}
        for name, (x, y, width) in places.items():
            if name not in entries:
                document["nodes"].append({"nodeId": name, "x": round(x), "y": round(y), "w": width})
            elif (entries[name]["x"], entries[name]["y"]) != (x, y):
                entries[name] |= {"x": round(x), "y": round(y)}
        if not all(map(_is_placed, document["nodes"])):
            raise Refusal(f"A node cannot lie further out than {_FARTHEST:,} pixels.")
        self._write(document)

    def rename(self, old: str, new: str) -> None:
        document = self._read()
        if any(entry["nodeId"] == old for entry in document["nodes"]):
            others = (entry for entry in document["nodes"] if entry["nodeId"] != new)
            self._write(
                document | {"nodes": [one | {"nodeId": new} if one["nodeId"] == old else one for one in others]}
            )

    def forget(self, name: str) -> None:
        document = self._read()
        if (others := [entry for entry in document["nodes"] if entry["nodeId"] != name]) != document["nodes"]:
            self._write(document | {"nodes": others})

    def clear(self) -> None:
        """A file that cannot be read gets another name, so that nothing in it is lost."""
        try:
            document = self._read()
        except Refusal:
            check_writable(self._workspace.root, self.path.parent)
            self.path.rename(self.path.with_name(free_name(f"{self.path.name}.broken", os.listdir(self.path.parent))))
            return
        if document["nodes"]:
            self._write(document | {"nodes": []})

    def stored(self) -> bytes | None:
        try:
            return read_bytes(self.path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise self._unreadable(f"{error.strerror}.") from error

    def store(self, data: bytes | None) -> None:
        if data is None:
            check_writable(self._workspace.root, self.path).unlink(missing_ok=True)
            return
        if not self.path.exists():
            make_local_folder(self._workspace, self.path.parent)
        replace_file(self._workspace.root, self.path, data)

    def _read(self) -> _Document:
        if (data := self.stored()) is None:
            return {"workflowId": self._id, "version": 1, "nodes": [], "viewport": {"x": 0, "y": 0, "zoom": 1}}
        try:
            document = load_json(data.decode("utf-8-sig"))
        except ValueError as error:
            raise self._unreadable(f"It is not JSON: {error}.") from error
        if not isinstance(document, dict) or not isinstance(entries := document.get("nodes", []), list):
            raise self._unreadable('It must be an object with a list in "nodes".')
        if document.get("version", 1) != 1:
            raise self._unreadable("This release reads only its version 1.")
        for number, entry in enumerate(entries, 1):
            if not _is_placed(entry):
                raise self._unreadable(f'Item {number} of "nodes" needs a "nodeId", and numbers in "x" and "y".')
        return {"workflowId": self._id, "version": 1} | document | {"nodes": entries}

    def _write(self, document: _Document) -> None:
        self.store(f"{json.dumps(document, indent=2)}\n".encode())

    def _unreadable(self, why: str) -> Refusal:
        return Refusal(f"The positions in {self._workspace.relative(self.path)} cannot be read. {why}", "storage")


def _is_placed(entry: object) -> bool:
    return (
        isinstance(entry, dict)
        and isinstance(entry.get("nodeId"), str)
        and all(type(entry.get(axis)) in (int, float) and abs(entry[axis]) <= _FARTHEST for axis in "xy")
    )


def _following_a_rename(document: _Document, nodes: Collection[str]) -> _Document:
    """A node that was renamed in the text is the only one without a place, and its place the only one left over."""
    left_over = [entry for entry in document["nodes"] if entry["nodeId"] not in nodes]
    unplaced = {*nodes} - {entry["nodeId"] for entry in document["nodes"]}
    if len(left_over) == len(unplaced) == 1:
        left_over[0]["nodeId"] = unplaced.pop()
    return document
