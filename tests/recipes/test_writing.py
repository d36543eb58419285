"""A recipe's workflow is stored with its files, and never over what a person has edited."""

import shutil
from itertools import pairwise
from pathlib import Path
from typing import Any

from specflow_ls.checks.context import KnownAgents
from specflow_ls.recipes.writing import as_yaml, edge, store_workflow
from specflow_ls.workspace import library
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.workflow_files import analyse_file


def _chain(**nodes: dict[str, Any]) -> dict[str, Any]:
    edges = [edge(*pair) for pair in pairwise(["start", *nodes])]
    sessions = {"one": {"agentServerId": "any"}}
    return {"version": 2, "sessions": sessions, "nodes": {"start": {"kind": "start"}, **nodes}, "edges": edges}


_STEP = {"kind": "step", "session": "one"}
_FILES = {
    "first.md": "First.\n",
    "inner.md": "Inner.\n",
    "inner.yaml": as_yaml(_chain(inner=_STEP | {"promptFile": "inner.md"})),
}
_FLOW = _chain(first=_STEP | {"promptFile": ["first.md"]}, then={"kind": "call", "workflow": "./inner.yaml"})


def _store(workspace: Workspace) -> Path:
    return store_workflow(workspace, "made", _FLOW, files=_FILES)


def test_an_edited_file_stays_even_when_its_workflow_is_gone(tmp_path: Path) -> None:
    first = _store(workspace := Workspace(tmp_path))
    assert _store(workspace) == first
    first.unlink()
    assert _store(workspace) == first
    (edited := first.with_suffix("") / "inner.md").write_text("Mine.\n")
    assert _store(workspace).name == "made-2.yaml"
    first.unlink()
    first.with_name("made-2.yaml").unlink()
    assert _store(workspace).name == "made-2.yaml"
    assert edited.read_text() == "Mine.\n"


def test_it_can_be_forked_and_promoted(tmp_path: Path) -> None:
    library.fork(workspace := Workspace(tmp_path), _store(workspace), "mine")
    shared = [library.promote(workspace, name)[0] for name in ("made", "mine")]
    shutil.rmtree(workspace.workflow_folders[1])
    for path in shared:
        analysis = analyse_file(path, tmp_path, KnownAgents())
        assert not analysis.errors
        assert {"First.\n", "Inner.\n"} <= {*analysis.files.values()}
