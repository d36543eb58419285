"""A workflow's picture and problems in the shapes that `messages` has, with any of its calls drawn open."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from specflow_ls.checks.analysis import Analysis, analyse
from specflow_ls.checks.context import CalledFile, Facts
from specflow_ls.checks.finding import Finding
from specflow_ls.diagram.overlay import Overlay
from specflow_ls.diagram.picture import Card, Link, picture_of
from specflow_ls.diagram.svg import to_svg
from specflow_ls.refusal import Refusal
from specflow_ls.runs.choices import session_agents, speakers
from specflow_ls.runs.masked_text import MaskedText
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.snapshot import analyse_snapshot, kept_file, present_text
from specflow_ls.service.start import start_variables
from specflow_ls.syntax.lines import Lines, line_around
from specflow_ls.syntax.tree import descend, entries_around
from specflow_ls.text import one_line
from specflow_ls.web import messages as m
from specflow_ls.workflow.calls import CalledName
from specflow_ls.workflow.nodes import Branching, Call, End, Gate, Step, Wait, lets_of, main_text
from specflow_ls.workflow.secrets import Secret, workflow_secrets
from specflow_ls.workflow.value_types import as_text
from specflow_ls.workspace.canvas import Canvas

_MOST_PROBLEMS = 100


def version_of(text: str) -> str:
    """An edit names the version that its author was looking at."""
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]


def describe_problems(analysis: Analysis) -> list[m.Problem]:
    lines = Lines(analysis.text)
    findings = sorted((one for one in analysis.findings if one.severity != "hint"), key=lambda one: one.severity)
    return [_problem(analysis, finding, lines) for finding in findings[:_MOST_PROBLEMS]]


def _problem(analysis: Analysis, finding: Finding, lines: Lines) -> m.Problem:
    offset = finding.span.start
    part = part_at(analysis, offset) or {}
    node = part.get("node")
    return {
        **_finding(analysis, finding),
        "call": node if analysis.graph and isinstance(analysis.graph.nodes.get(node or ""), Call) else None,
        "node": node,
        "edge": part.get("edge"),
        "offset": offset,
        "line": lines.position(offset)[0] + 1,
    }


def part_at(analysis: Analysis, offset: int) -> m.Cursor | None:
    if analysis.graph and (root := analysis.tree.root):
        match [path for path, _, _ in entries_around(root, offset)][1:2]:
            case [("nodes", str(name))]:
                return {"node": name}
            case [("edges", int(index))]:
                return {"edge": index}
    return None


def describe_picture(
    analysis: Analysis,
    agents: Mapping[str, str] | None = None,
    opened: Collection[str] = (),
    facts: Facts | None = None,
    canvas: Canvas | None = None,
) -> m.Picture:
    """`opened` are the calls to draw open, whose files `facts` can read."""
    read = partial(_analyse_called, facts) if facts else None
    known = _agents(analysis, {}) | dict(agents or {})
    return _describe(_File(analysis, known, opened, read), canvas)


def describe_run_picture(run: Run, opened: Collection[str], canvas: Canvas | None = None) -> m.Picture:
    files = run.header.files
    snapshot, facts = (
        analyse_snapshot(present_text(run.folder, run.record), files),
        Facts(read_called=partial(kept_file, files)),
    )
    agents = _agents(snapshot, run.header.agents)
    top = _File(snapshot, agents, opened, lambda name: replace(_analyse_called(facts, name), findings=[]))
    return _describe(top, canvas)


def _agents(analysis: Analysis, chosen: Mapping[str, str]) -> dict[str, str]:
    """By session, also for those of called files, such as `fix/worker`, as far as they are known before the run."""
    if analysis.graph is None:
        return {}
    workflow = analysis.graph.workflow
    found = speakers(workflow, chosen) if analysis.callees else ()
    return {one.name: one.agent for one in found if one.agent} | session_agents(workflow, chosen)


def _analyse_called(facts: Facts, name: CalledName) -> Analysis:
    read = facts.read_called
    assert read

    def read_from_there(other: CalledName) -> CalledFile:
        return read(other if other.id else name.calling(f"./{other.path}"))

    file = read(name)
    own = replace(facts, workflow_id=None, literal_tokens=(), read_prompt=file.read_prompt, read_called=read_from_there)
    return analyse(file.text, replace(own, memory=None))


def _describe(top: "_File", canvas: Canvas | None) -> m.Picture:
    analysis, workflow = top.analysis, top.graph.workflow
    try:
        positions, fault = canvas.positions({card.id for card in top.picture.cards}) if canvas else {}, None
    except Refusal as refusal:
        positions, fault = {}, str(refusal)
    return {
        "version": version_of(analysis.text),
        "calledVersion": version_of(json.dumps(analysis.files)) if analysis.callees else "",
        "name": top.picture.name,
        "svg": to_svg(top.picture, Overlay(), styled=False, positions=positions),
        "hasPositions": bool(positions),
        "positionsFault": fault,
        "nodes": [*top.nodes()],
        "edges": [*top.edges()],
        "sessions": {name: one_line(session.agent_server_id) for name, session in workflow.sessions.items()},
        "calledSessions": {one.name: one_line(one.agent or "") for one in speakers(workflow, {}) if "/" in one.name},
        "variables": start_variables(workflow),
    }


class _File:
    """One workflow in the picture: the outermost, or that of an open call."""

    def __init__(
        self,
        analysis: Analysis,
        agents: Mapping[str, str],
        opened: Collection[str],
        read: Callable[[CalledName], Analysis] | None,
        caller: "tuple[_File, str] | None" = None,
    ) -> None:
        picture = picture_of(analysis, agents)
        assert analysis.graph and analysis.tree.root
        self.analysis, self.graph, self._root = analysis, analysis.graph, analysis.tree.root
        self._lines = Lines(analysis.text)
        self._prefix: str = f"{caller[0]._prefix}{caller[1]}/" if caller else ""
        self._name: CalledName = caller[0]._called_by(caller[1]) if caller else CalledName()
        self._secrets: list[Secret] = caller[0]._secrets if caller else [*workflow_secrets(self.graph.workflow, {})]
        # Most workflows hold no secret, and a large one is drawn at every keystroke.
        self._masked = MaskedText(analysis.text, self._secrets) if self._secrets else None
        self._mask: Callable[[str], str] = self._masked.secrets.mask if self._masked else str
        self._inner = {
            card.id: _File(
                read(self._called_by(card.id)), self._agents_in(card.id, agents), opened, read, (self, card.id)
            )
            for card in picture.cards
            if read and card.can_open and self._prefix + card.id in opened
        }
        if self._masked or self._inner:
            links = [replace(one, conditions=tuple(map(self._mask, one.conditions))) for one in picture.links]
            picture = replace(picture, cards=[*map(self._shown, picture.cards)], links=links)
        self.picture = replace(picture, prefix=self._prefix)

    def nodes(self) -> Iterator[m.GraphNode]:
        for card in self.picture.cards:
            yield self._node(card)
            yield from self._inner[card.id].nodes() if card.id in self._inner else ()

    def edges(self) -> Iterator[m.GraphEdge]:
        yield from map(self._edge, self.picture.links)
        for inner in self._inner.values():
            yield from inner.edges()

    def _called_by(self, call: str) -> CalledName:
        return self._name.calling(main_text(self.graph.nodes[call]))

    def _agents_in(self, name: str, agents: Mapping[str, str]) -> dict[str, str]:
        call, prefix = self.graph.nodes[name], f"{name}/"
        shared = call.sessions.items() if isinstance(call, Call) else ()
        own = {session.removeprefix(prefix): agent for session, agent in agents.items() if session.startswith(prefix)}
        return own | {inner: agents[outer] for inner, outer in shared if outer in agents}

    def _shown(self, card: Card) -> Card:
        mask, inner = self._mask, self._inner.get(card.id)
        details, notes = tuple(map(mask, card.details)), tuple(map(mask, card.notes))
        return replace(
            card, caption=mask(card.caption), details=details, notes=notes, inside=inner.picture if inner else None
        )

    def _place(self, findings: Iterable[Finding], *path: str | int) -> m.Part:
        key, value = descend(self._root, path)
        start, text = (key or value).start, self.analysis.text
        first, end = line_around(text, start)[0], max(value.end, (key or value).end)
        return {
            "call": self._prefix.removesuffix("/"),
            "file": _file(self._name) if self._prefix else None,
            "findings": [_finding(self.analysis, one) for one in findings],
            "offset": start,
            "line": self._lines.position(start)[0] + 1,
            "yaml": (self._masked.part(first, end) if self._masked else text[first:end]).rstrip(),
        }

    def _node(self, card: Card) -> m.GraphNode:
        model, mask = self.graph.nodes.get(card.id), self._mask
        text = model.message if isinstance(model, End) else main_text(model)
        files = model.prompt_file if isinstance(model, Step) else []
        has_session = not (isinstance(model, Gate) and model.decider == "conditions")
        session = model.session if isinstance(model, Step) else self.graph.session(card.id) if has_session else None
        given = model.with_ if isinstance(model, Call) else {}
        callee = self.analysis.callees.get(model.workflow) if isinstance(model, Call) else None
        return {
            "id": self._prefix + card.id,
            "kind": model.kind if model else "unknown",
            "title": f"{card.alias} {card.title}".strip(),
            "session": session,
            "hasAgent": isinstance(model, Step) or (isinstance(model, Gate) and model.decider == "agent"),
            "text": mask(text),
            "promptFiles": files,
            "lets": [{"name": key, "text": mask(one)} for key, one in (lets_of(model) if model else {}).items()],
            "branches": list(model.branches) if isinstance(model, Branching) and not isinstance(model, Wait) else [],
            "arguments": [{"name": key, "text": mask(as_text(one))} for key, one in given.items()],
            "isForEach": card.is_for_each,
            "calls": _file(self._called_by(card.id)) if callee and callee.path else None,
            "canOpen": card.can_open,
            "isOpen": card.id in self._inner,
            **self._place(card.findings, "nodes", card.id),
        }

    def _edge(self, link: Link) -> m.GraphEdge:
        words = [link.branch, *(one_line(one, 40) for one in link.conditions), link.bound, link.tag]
        return {
            "id": self._prefix + link.key,
            "index": link.index,
            "entry": self.graph.entry(link.index),
            "from": self._prefix + link.origin,
            "to": self._prefix + link.target,
            "label": " · ".join(filter(None, words)),
            "bound": link.bound,
            "isBoundFixed": link.bound[-1:].isdigit(),
            "isOnError": link.on_error,
            "conditions": [*link.conditions],
            **self._place(link.findings, "edges", self.graph.entry(link.index)),
        }


def _file(name: CalledName) -> m.CalledFile:
    return {"id": name.id, "path": name.path}


def _finding(analysis: Analysis, finding: Finding) -> m.Finding:
    where = ""
    if file := finding.file:
        line = analysis.files[file.name].count("\n", 0, file.span.start) + 1
        where = f"In {one_line(file.name)}, line {line}: "
    return {"severity": finding.severity, "message": where + finding.message}
