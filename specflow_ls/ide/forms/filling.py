"""Opens a form, and tries what has been typed into it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypedDict

from specflow_ls.ide.forms import adding, connecting, parts
from specflow_ls.ide.forms.choices import Around, FieldChoice, choices_at
from specflow_ls.ide.forms.draft import Draft, FieldProblem
from specflow_ls.ide.forms.masks import Masks
from specflow_ls.ide.forms.merging import Merge
from specflow_ls.ide.forms.renaming import Relatives
from specflow_ls.ide.forms.shapes import Shape
from specflow_ls.ide.forms.values import Value, completed
from specflow_ls.ide.graph_edits import graph_of, new_findings
from specflow_ls.ide.rename import Party
from specflow_ls.ide.source import Source
from specflow_ls.ide.symbols import file_key
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.tree import KeyPath, entries_around, text_at
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.nodes import NODE_KINDS, Gate, Step
from specflow_ls.workflow.secrets import MASK

Section = Literal["workflow", "node", "edge", "newNode", "newEdge"]
_FILES = "@files"
_NOTHING_AROUND = Around()
_BY_CONDITIONS = 'To decide by conditions instead, give the branches "When".', "Not now: the conditions decide."


class Subject(NamedTuple):
    """`name` is the id of a node or an edge. For a new one it is what was selected, or where the edge begins."""

    section: Section
    name: str = ""
    target: str = ""
    mask_key: bytes = b""  # the same for all requests of one form


class Form(TypedDict):
    shape: Shape
    value: Any


class Versions(TypedDict):
    """A form's value as the file has it, and with the person's changes, of which those in conflict are in `mine`."""

    base: Any
    mine: Any
    theirs: Any


class Verdict(TypedDict):
    """`outcome` is `blocked` if nothing can be written, and `breaks` if the workflow would get an error."""

    outcome: Literal["sound", "breaks", "blocked"]
    problems: list[FieldProblem]
    conflict: Versions | None
    hidden: list[str]
    examples: dict[str, str]
    notes: dict[str, str]
    choices: list[list[FieldChoice]]
    files: dict[str, str | None]  # a step's prompt files, as they are now. None is for one that is missing
    node: str | None
    edge: str | None


@dataclass(frozen=True)
class Typed:
    base: Value
    value: Value
    files: Mapping[str, tuple[str | None, str]] = field(default_factory=dict)  # as each began, and as it is typed
    asked: list[tuple[KeyPath, bool]] = field(default_factory=list)  # the fields and keys that want choices


def open_form(source: Source, subject: Subject, kind: str = "") -> Form:
    """With `kind`, a node's form as it is for that kind."""
    graph = graph_of(source)
    if subject.section == "newEdge":
        shape = connecting.connection_shape(graph)
        return {"shape": shape, "value": connecting.first_connection(graph, shape, subject.name, subject.target)}
    if subject.section == "newNode":
        shape = _shape(source, subject, kind := kind if kind in NODE_KINDS else "step")
        return {"shape": shape, "value": adding.first_value(graph, shape, kind, subject.name)}
    path = parts.path_of(source, subject.section, subject.name)
    own = _shape(source, subject, text_at(source.root, *path, "kind") or "")
    value = parts.value_at(source, path, shape := _shape(source, subject, kind) if kind else own)
    if kind:  # the page has the other values, as they are typed
        value = {key: blank if key in own["blank"] else value[key] for key, blank in shape["blank"].items()}
    return {"shape": shape, "value": Masks(graph.workflow, subject.mask_key).put_on(value)}


def _shape(source: Source, subject: Subject, kind: str) -> Shape:
    match subject.section:
        case "workflow":
            return parts.workflow_shape()
        case "edge":
            return parts.edge_shape()
        case "node":
            return parts.node_shape(kind)
        case "newNode":
            return adding.new_node_shape(graph_of(source), kind)
    return connecting.connection_shape(graph_of(source))


def try_form(
    source: Source,
    subject: Subject,
    typed: Typed,
    relatives: Callable[[], Relatives] | None = None,
    around: Around = _NOTHING_AROUND,
) -> tuple[Draft, Verdict]:
    """`relatives` are looked for only if something is renamed."""
    draft, masks, conflict = Draft(source), Masks(graph_of(source).workflow, subject.mask_key), None
    own = shape = _shape(source, subject, str(typed.value.get("kind", "")))
    first = parts.node_shape(str(typed.base.get("kind", ""))) if subject.section == "node" else shape
    shape = parts.with_keys_of(shape, first)
    value = masks.taken_off(completed(shape, typed.value))
    if subject.section == "newEdge":
        connecting.connect(draft, shape, value)
    elif subject.section == "newNode":
        adding.add_node(draft, shape, value)
    else:
        path = parts.path_of(source, subject.section, subject.name)
        now = parts.value_at(source, path, shape)
        gained = {key: now[key] for key in shape["blank"] if key not in first["blank"] and key in typed.base}
        base = masks.taken_off(completed(shape, typed.base | gained))  # which the form had as unknown keys
        mine = (merge := Merge(prefers_mine=True)).of(shape, base, value, now)
        for place, found in merge.conflicts.items():
            draft.complain(place, _meanwhile(masks.put_on({str(place[-1]): found})[str(place[-1])]))
        if merge.conflicts:
            theirs = Merge(prefers_mine=False).of(shape, base, value, now)
            lost = shape["blank"].keys() - own["blank"].keys()
            mine_shown, theirs = ({key: one[key] for key in one if key not in lost} for one in (mine, theirs))
            conflict = masks.put_on({"base": now, "mine": mine_shown, "theirs": theirs})
        parts.change_part(draft, path, shape, now, mine, relatives or (lambda: Relatives(Party("", source, {}))))
    files = _prompt_files(draft, typed.files, masks)
    if conflict is None and any(fault["path"][:1] == [_FILES] for fault in draft.faults):
        conflict = {"base": typed.base, "mine": typed.value, "theirs": typed.value}
    _check_no_mask_is_left(draft)
    if isinstance(gate := draft.graph.nodes.get(draft.node or ""), Gate):
        draft.notes["decidedBy"] = _BY_CONDITIONS[gate.decider == "conditions"]
    problems, breaks = _problems(draft)
    places = [(_in_file(draft, place), is_key) for place, is_key in typed.asked]
    choices = [choices_at(draft.source, at, around, is_key=is_key) if at else [] for at, is_key in places]
    return draft, {
        "outcome": "blocked" if draft.faults else "breaks" if breaks else "sound",
        "problems": [one | {"message": masks.put_on(one["message"])} for one in problems],
        "conflict": conflict,
        "hidden": draft.hidden,
        "examples": draft.examples,
        "notes": draft.notes,
        "choices": masks.put_on(choices),
        "files": masks.put_on(files),
        "node": draft.node,
        "edge": draft.edge,
    }


def _meanwhile(found: Value) -> str:
    if found in (None, ""):
        return "This has been removed from the file meanwhile."
    now = f" It now reads: {one_line(found, 400)}" if isinstance(found, str) else ""
    return f"This has changed in the file meanwhile.{now}"


def _prompt_files(draft: Draft, typed: Mapping[str, tuple[str | None, str]], masks: Masks) -> dict[str, str | None]:
    """Takes the typed texts of those that the step names."""
    step, read = draft.graph.nodes.get(draft.node or ""), draft.before.facts.read_prompt
    found = dict[str, str | None]()
    if (
        isinstance(step, Step)
        and step.prompt_file
        and not text_at(draft.source.root, "nodes", draft.node or "", "prompt")
    ):
        draft.hidden.append("prompt")
    for name in step.prompt_file if isinstance(step, Step) and read else ():
        try:
            found[name] = read(name) if read else None
        except Refusal as refusal:
            if refusal.code != "not-found" or name.endswith("/"):
                continue  # which a finding explains
            found[name] = None
        draft.places[_FILES, name] = "nodes", draft.node or "", "prompt"  # which has the same choices
        base, text = masks.taken_off([*typed.get(name, (None, ""))])
        if text not in (base or "", found[name]):
            if base != found[name]:
                draft.complain((_FILES, name), f"{quoted(name)} has changed meanwhile.")
            draft.change_file("", file_key(name), found[name], text)
            draft.typed_files.add(("", file_key(name)))
            draft.source = draft.source.edited(draft.source.text, {file_key(name): text})
    return found


def _check_no_mask_is_left(draft: Draft) -> None:
    texts = [(draft.before.text, draft.source.text), *draft.others.values()]
    for mask in {mask[0] for old, new in texts for mask in MASK.finditer(new) if mask[0] not in (old or "")}:
        draft.complain((), f"{mask} stands for a secret that the workflow no longer has. Type the value in its place.")


def _in_file(draft: Draft, place: KeyPath) -> KeyPath | None:
    for length in reversed(range(len(place) + 1)):
        if place[:length] in draft.places:
            return *draft.places[place[:length]], *place[length:]
    return None


def _in_form(draft: Draft, path: KeyPath) -> Iterator[KeyPath]:
    for place, at in sorted(draft.places.items(), key=lambda one: -len(one[1])):
        if path[: len(at)] == at and (at or path[:1] not in (("nodes",), ("edges",))):
            yield *place, *path[len(at) :]


def _problems(draft: Draft) -> tuple[list[FieldProblem], bool]:
    """All of the form's own part, and elsewhere those that are new. Also whether an error is new."""
    after, root = draft.source.analysis, draft.source.root
    assert root
    new, problems = new_findings(draft.before.analysis, after), [*draft.faults]
    for finding in after.findings:
        path = next(reversed([path for path, _, _ in entries_around(root, finding.span.start)]), ())
        place = next(_in_form(draft, path), None)
        depth = len(place) if place and finding.code == "missing-key" else None
        is_told = place is not None and any(fault["path"][:depth] == [*place] for fault in draft.faults)
        follows_from_a_fault = draft.faults and not place
        if (
            finding.severity != "hint"
            and (place is not None or finding in new)
            and not (is_told or follows_from_a_fault)
        ):
            problems.append({"path": list(place or ()), "severity": finding.severity, "message": finding.message})
    return problems, any(finding.severity == "error" for finding in new)
