"""Reads a tree into the models, and goes on past wrong values so that every mistake shows at once."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.reparsing import Reparser
from specflow_ls.syntax.tree import KeyPath, Mapping, Node, Sequence, to_data
from specflow_ls.workflow.calls import CalledName, calls_of
from specflow_ls.workflow.first_reading import drop_later_keys
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Edge, Workflow
from specflow_ls.workflow.nodes import NODE_KINDS, Step

_STAND_INS: dict[str | int, dict[str, str]] = {"sessions": {"agentServerId": ""}, "edges": {"from": "", "to": ""}}
# The next text of a run is most often a small edit of its last. Like a cache, it changes no result.
RUN_TEXTS = Reparser()
_REQUIRED = {"sessions": ("agentServerId",), "edges": ("from", "to")}


@dataclass(frozen=True)
class SchemaViolation:
    """A place where the text does not fit the models. `kind` is pydantic's error type."""

    path: KeyPath
    kind: str
    expected: str


@dataclass(frozen=True)
class Reading:
    """`workflow` lacks the violations: a required key has its first example, or is empty.

    A node of no known kind is left out.
    """

    workflow: Workflow
    violations: list[SchemaViolation]


def read_workflow(root: Mapping, reading: int = 2) -> Reading:
    """`reading` is 1 for a text that a run of journal format 1 has stored."""
    if reading == 1:
        data: Any = to_data(root)
        drop_later_keys(data)
        return _validated(data)
    entries = _Entries(root)
    entries.keep(found := _validated(entries.data))
    return found


class _Entries:
    """Nodes and edges keep their models on the tree, so that after an edit only the touched ones are validated."""

    def __init__(self, root: Mapping) -> None:
        self._new: list[tuple[str, Any, Mapping]] = []
        self.data: dict[str, object] = {}
        for key, section in root.values.items():
            if key == "nodes" and isinstance(section, Mapping):
                nodes = (section.origin or section).values
                self.data[key] = {name: self._entry(key, name, node) for name, node in nodes.items()}
            elif key == "edges" and isinstance(section, Sequence):
                edges = (section.origin or section).items
                self.data[key] = [self._entry(key, index, edge) for index, edge in enumerate(edges)]
            else:
                self.data[key] = to_data(section)

    def _entry(self, section: str, place: str | int, node: Node) -> object:
        if isinstance(node, Mapping):
            model = (node := node.origin or node).model
            if model is not None and (type(model) is Edge) == (section == "edges"):  # an alias may stand in both
                return model
            self._new.append((section, place, node))
        return to_data(node)

    def keep(self, reading: Reading) -> None:
        workflow, faulty = reading.workflow, {violation.path[:2] for violation in reading.violations}
        lists = workflow.edge_places
        for section, place, node in self._new:
            if (section, place) not in faulty and not (section == "edges" and place in lists):
                node.model = workflow.nodes[place] if section == "nodes" else workflow.edges[place]


def _validated(data: Any) -> Reading:
    try:
        return Reading(Workflow.model_validate(data), [])
    except ValidationError as invalid:
        errors = invalid.errors(include_url=False, include_input=False)
    violations = []
    for error in errors:
        path, context = error["loc"], error.get("ctx", {})
        if path[0] == "nodes" and len(path) > 2 and path[2] in NODE_KINDS:
            path = path[:2] + path[3:]  # pydantic names the union's member here
        elif path[0] == "edges" and len(path) > 1 and int(path[1]) >= len(data["edges"]):
            continue  # one more edge of a list, whose first has the same fault
        violations.append(SchemaViolation(path, error["type"], _expected(context)))
    for violation in violations:
        _remove(data, violation)
    return Reading(Workflow.model_validate({**data, "version": 2}), violations)


def _expected(context: dict[str, Any]) -> str:
    if "le" in context:
        return f"{context['le']:g} or less"
    if "gt" in context or "ge" in context:
        return f"more than {context['gt']:g}" if "gt" in context else f"{context['ge']:g} or more"
    return str(context.get("error") or context.get("expected", ""))


def _remove(data: Any, violation: SchemaViolation) -> None:
    path = violation.path
    if "mcpServers" in path[2:3]:
        path = path[:3]
    elif violation.kind != "extra_forbidden" and len(path) > 3 and isinstance(path[3], int):
        path = path[:3]  # the whole list goes, so that no item changes its index
    holder = data
    for part in path[:-1]:
        if isinstance(holder, dict) and part not in holder:
            return  # gone with an earlier violation
        if holder[part] is None:
            holder[part] = {}
        holder = holder[part]
    section, last = path[0], path[-1]
    if violation.kind == "extra_forbidden":
        holder.pop(last, None)
    elif len(path) == 2 and section in ("variables", "sessions", "edges"):
        holder[last] = _STAND_INS.get(section, {})
    elif len(path) == 3 and last in _REQUIRED.get(str(section), ()):
        holder[last] = ""
    elif len(path) == 3 and section == "nodes" and (key := _required_keys(holder.get("kind")).get(str(last))):
        holder[last] = key.examples[0] if key.examples else ""
    elif len(path) == 4 and path[2] == "branches":
        holder[last] = {}
    else:
        holder.pop(last, None)


def _required_keys(kind: Any) -> dict[str, FieldInfo]:
    fields = NODE_KINDS[kind].model_fields
    return {field.alias or name: field for name, field in fields.items() if field.is_required()}


def with_prompt_files(workflow: Workflow, files: dict[str, str]) -> Workflow:
    """Each step has the text of its file as its prompt, so that nothing else needs to know where that is from."""
    filled = {
        name: node.model_copy(update={"prompt": "\n\n".join(files[one].rstrip("\n") for one in node.prompt_file)})
        for name, node in workflow.nodes.items()
        if files and isinstance(node, Step) and node.prompt_file and files.keys() >= {*node.prompt_file}
    }
    return workflow.model_copy(update={"nodes": workflow.nodes | filled}) if filled else workflow


def linked(workflow: Workflow, callees: dict[str, Workflow]) -> Workflow:
    """Each call has the workflow that it calls. `callees` are by the value of `workflow`."""
    calls = calls_of(workflow) if callees else {}
    filled = {name: call.calling(callees[call.workflow]) for name, call in calls.items() if call.workflow in callees}
    return workflow.model_copy(update={"nodes": workflow.nodes | filled}) if filled else workflow


def graph_in(text: str, files: dict[str, str], reading: int) -> Graph | None:
    """Of a text that a run has stored. It is not checked again: a later release's checks must not lock a run."""
    return _graph_in(text, tuple(files.items()), reading)


@lru_cache(maxsize=16)  # a fold needs each of a run's revisions, and an editor folds at every keystroke
def _graph_in(text: str, files: tuple[tuple[str, str], ...], reading: int) -> Graph | None:
    workflow = _workflow_in(text, CalledName(), dict(files), {}, reading)
    return Graph(workflow) if workflow else None


def _workflow_in(
    text: str, name: CalledName, files: dict[str, str], read: dict[CalledName, Workflow | None], reading: int = 2
) -> Workflow | None:
    tree = RUN_TEXTS.parse(text) if name == CalledName() else parse(text)
    if not tree.complete or not isinstance(tree.root, Mapping):
        return None
    workflow, callees = read_workflow(tree.root, reading).workflow, {}
    for reference in (call.workflow for call in calls_of(workflow).values()):
        if (called := name.calling(reference)) not in read and called.stored() in files:
            read[called] = None  # so that a damaged run cannot recurse
            read[called] = _workflow_in(files[called.stored()], called, files, read)
        if callee := read.get(called):
            callees[reference] = callee
    steps = (node for node in workflow.nodes.values() if isinstance(node, Step))
    own = {one: files[name.stored(one)] for step in steps for one in step.prompt_file if name.stored(one) in files}
    return linked(with_prompt_files(workflow, own), callees)
