"""A workflow and a run in the shapes that `messages` has."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from specflow_ls.checks.analysis import Analysis
from specflow_ls.checks.finding import Finding
from specflow_ls.diagram.overlay import Overlay
from specflow_ls.diagram.picture import Card, picture_of
from specflow_ls.diagram.svg import to_svg
from specflow_ls.engine.events import SUPERVISOR, Header
from specflow_ls.runs.handled import other_notices
from specflow_ls.runs.masked_text import MaskedText
from specflow_ls.runs.observe import Run, tell_revision
from specflow_ls.runs.outputs import final_outputs, own_exit_code
from specflow_ls.runs.revising import why_not_editable
from specflow_ls.runs.status import describe_question
from specflow_ls.runs.undone import main_work
from specflow_ls.service.replies import describe_fields
from specflow_ls.service.start import start_variables
from specflow_ls.syntax.lines import Lines, line_around
from specflow_ls.syntax.tree import descend
from specflow_ls.text import counted, one_line
from specflow_ls.web import messages as m
from specflow_ls.web.named_values import named_values
from specflow_ls.workflow.nodes import Branching, End, Gate, Step, Wait, lets_of, main_text
from specflow_ls.workflow.secrets import workflow_secrets

_MOST_PROBLEMS, _MOST_NOTICES = 100, 5


def version_of(text: str) -> str:
    """An edit names the version that its author was looking at."""
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]


def describe_problems(analysis: Analysis) -> list[m.Problem]:
    lines = Lines(analysis.text)
    findings = sorted((one for one in analysis.findings if one.severity != "hint"), key=lambda one: one.severity)
    return [
        {**_finding(analysis, finding), "offset": finding.span.start, "line": lines.position(finding.span.start)[0] + 1}
        for finding in findings[:_MOST_PROBLEMS]
    ]


def describe_picture(analysis: Analysis, agents: Mapping[str, str] | None = None) -> m.Picture:
    picture, graph, root, lines = picture_of(analysis, agents), analysis.graph, analysis.tree.root, Lines(analysis.text)
    assert graph and root
    # Most workflows hold no secret, and a large one is drawn at every keystroke.
    masked = MaskedText(analysis.text) if any(workflow_secrets(graph.workflow, {})) else None
    mask: Callable[[str], str] = masked.secrets.mask if masked else str
    if masked:
        cards = [
            replace(one, caption=mask(one.caption), details=tuple(map(mask, one.details))) for one in picture.cards
        ]
        links = [replace(one, conditions=tuple(map(mask, one.conditions))) for one in picture.links]
        picture = replace(picture, cards=cards, links=links)

    def place(findings: Iterable[Finding], *path: str | int) -> m.Part:
        key, value = descend(root, path)
        start = (key or value).start
        first, end = line_around(analysis.text, start)[0], max(value.end, (key or value).end)
        yaml = masked.part(first, end) if masked else analysis.text[first:end]
        line = lines.position(start)[0] + 1
        return {
            "findings": [_finding(analysis, one) for one in findings],
            "offset": start,
            "line": line,
            "yaml": yaml.rstrip(),
        }

    def node(card: Card) -> m.GraphNode:
        model = graph.nodes.get(card.id)
        text = model.message if isinstance(model, End) else main_text(model)
        files = model.prompt_file if isinstance(model, Step) else []
        has_session = not (isinstance(model, Gate) and model.decider == "conditions")
        return {
            "id": card.id,
            "kind": model.kind if model else "unknown",
            "title": f"{card.alias} {card.title}".strip(),
            "session": graph.session(card.id) if has_session else None,
            "hasAgent": isinstance(model, Step) or (isinstance(model, Gate) and model.decider == "agent"),
            "text": text if isinstance(model, Step) and not files else mask(text),  # that prompt is edited
            "promptFiles": files,
            "lets": [{"name": key, "text": mask(one)} for key, one in (lets_of(model) if model else {}).items()],
            "branches": list(model.branches) if isinstance(model, Branching) and not isinstance(model, Wait) else [],
            **place(card.findings, "nodes", card.id),
        }

    return {
        "version": version_of(analysis.text),
        "name": picture.name,
        "svg": to_svg(picture, Overlay(), styled=False),
        "nodes": [node(card) for card in picture.cards],
        "edges": [
            {
                "id": link.key,
                "index": link.index,
                "entry": graph.entry(link.index),
                "from": link.origin,
                "to": link.target,
                "label": " · ".join(
                    filter(None, [link.branch, *(one_line(one, 40) for one in link.conditions), link.bound, link.tag])
                ),
                "bound": link.bound,
                "isBoundFixed": link.bound[-1:].isdigit(),
                "isOnError": link.on_error,
                "conditions": [*link.conditions],
                **place(link.findings, "edges", graph.entry(link.index)),
            }
            for link in picture.links
        ],
        "sessions": {name: one_line(session.agent_server_id) for name, session in graph.workflow.sessions.items()},
        "variables": start_variables(graph.workflow),
    }


def _finding(analysis: Analysis, finding: Finding) -> m.Finding:
    where = ""
    if file := finding.file:
        line = analysis.files[file.name].count("\n", 0, file.span.start) + 1
        where = f"In {one_line(file.name)}, line {line}: "
    return {"severity": finding.severity, "message": where + finding.message}


def describe_questions(run: Run) -> list[m.RunQuestion]:
    return [
        {
            **describe_question(asked),
            "session": run.header.nodes[asked.node].session,
            "output": run.record.nodes[asked.node].output if asked.kind == "pause" else None,
            "canChat": run.header.paused_session(asked) is not None,
            "fields": describe_fields(asked.fields),
        }
        for asked in run.waiting
    ]


def _origin(header: Header) -> str | None:
    """Of a run that went back to a node."""
    if not (header.continued_from and (rewind := header.rewind)):
        return None
    earlier = f"run {header.continued_from[:6]}"
    node = f"{header.again_from}{f', activation {rewind.activation}' * (rewind.activation > 1)}"
    if rewind.attempt:
        return f"This goes on from {earlier}, with attempt {rewind.attempt} adopted for {node}."
    return f"This repeats {earlier} from {node}. The files were {'restored' if rewind.restored else 'kept'}."


def describe_run(run: Run) -> m.RunState:
    record, header = run.record, run.header
    busy = set() if run.abandoned else {turn.session for turn in record.turns}
    used = record.usage.seconds and not header.rehearsal
    return {
        "id": run.id,
        "status": run.status,
        "finished": run.finished,
        "pausing": record.pause_requested and run.status == "running",
        "error": run.error,
        "exitCode": own_exit_code(run),
        "outputs": named_values({key: one for key, one in final_outputs(run).items() if header.outputs or one}),
        "dir": str(run.folder.artifacts),
        "handled": [{"nodeId": one.node, "error": one_line(one.error, 600)} for one in record.handled],
        "agents": {name: session.agent for name, session in record.sessions.items() if name != SUPERVISOR},
        "notices": other_notices(record)[-_MOST_NOTICES:],
        "rehearsal": header.rehearsal,
        "continuedFrom": header.continued_from,
        "origin": _origin(header),
        "changing": len({(work.node, work.activation) for work in main_work(record) if work.activation}),
        "used": f"{counted(record.usage.turns, 'turn')}, {record.usage}" if used else "",
        "controls": [] if run.damage else run.record.controls(abandoned=run.abandoned),
        "canEdit": not (run.damage or why_not_editable(record, abandoned=run.abandoned)),
        "revisions": [
            tell_revision(number, one) for number, one in enumerate(record.revisions, 2) if not one.from_file
        ],
        "waiting": describe_questions(run),
        "resumable": [name for name, session in record.sessions.items() if session.used and name not in busy],
        "open": {
            name: {"status": run.node_status(name), "blocked": activation.blocked}
            for name, activation in record.open.items()
        },
    }
