"""Turns a new text for a run's workflow into the events that apply it, or refuses it whole."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from specflow_ls.checks.analysis import Analysis, analyse, as_revision_of
from specflow_ls.checks.context import Facts, KnownAgents
from specflow_ls.checks.finding import Finding
from specflow_ls.checks.memory import Memory
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, SessionId
from specflow_ls.engine.decide import decide
from specflow_ls.engine.questions import ask_for_consent
from specflow_ls.engine.record import Record
from specflow_ls.engine.revisions.applying import resumption_on
from specflow_ls.engine.revisions.consent import needing_consent
from specflow_ls.engine.revisions.constraints import breaches
from specflow_ls.engine.skills import keep_skills
from specflow_ls.engine.state import State, describe_nodes
from specflow_ls.refusal import Refusal
from specflow_ls.runs.choices import session_agents, speakers
from specflow_ls.runs.runnable import check_agents
from specflow_ls.runs.secrets import masked_workflow
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.snapshot import kept_file, present_text
from specflow_ls.syntax.lines import Lines
from specflow_ls.syntax.tree import first_line_at
from specflow_ls.text import quoted
from specflow_ls.workflow.agent_file import REHEARSAL_AGENT
from specflow_ls.workflow.calls import called_texts
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.reading import RUN_TEXTS
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.called_files import CalledFiles
from specflow_ls.workspace.prompt_files import read_prompt_file
from specflow_ls.workspace.workflow_files import facts_for

REFUSED = "The edit is refused, and the run is as it was."
_MOST_TOLD = 8


def why_not_editable(record: Record, *, abandoned: bool = False) -> str | None:
    if record.header.attempt:
        return f"{record.header.id} is an attempt, so it cannot be edited. Edit the workflow, and try again."
    if record.ending:
        return f"Run {record.header.id} has ended ({record.status}), so it cannot be edited."
    if record.failure and any(asked.kind == "breakpoint" for asked in record.questions.values()):
        return f"Run {record.header.id} has failed. Stop it, and continue it with your edits."
    if record.needs_runner and not abandoned:
        doing = "is running" if record.status == "running" else "has an agent in the middle of a turn"
        return f"Run {record.header.id} {doing}. Pause or interrupt it, and then edit it."
    return None


def why_stale(record: Record, base: int) -> str | None:
    if base == record.revision:
        return None
    return (
        f"This edit was made on revision {base}, but the run is at revision {record.revision}. Make it again on that."
    )


def facts_of_run(folder: RunFolder, record: Record, agents: KnownAgents, taken: dict[str, str] | None = None) -> Facts:
    """For a new text of the run's workflow. A prompt file or called file stays as it was, unless it is in `taken`."""
    root, kept = folder.workspace.root, record.header.files | (taken or {})
    read, called = partial(read_prompt_file, path := root / record.header.path, root, {}), CalledFiles(path, root, {})
    return replace(
        facts_for(folder.snapshot, root, agents),
        read_prompt=lambda name: kept[name] if name in kept else read(name),
        read_called=lambda name: kept_file(kept, name) if name.stored() in kept else called(name),
    )


def agents_after_edit(state: State, graph: Graph) -> dict[str, str]:
    """A session whose written agent stays keeps the one that it has now, which may be a fallback."""
    header, old = state.record.header, state.graph.workflow.sessions
    same = (
        name
        for name, one in graph.workflow.sessions.items()
        if name in old and old[name].agent_server_id == one.agent_server_id
    )
    return session_agents(graph.workflow, header.agents) | {name: header.sessions[SessionId(name)] for name in same}


def history_findings(state: State, analysis: Analysis, *, in_new_run: bool = False) -> list[Finding]:
    """None while the text has errors of its own."""
    if analysis.own_errors or analysis.graph is None or (root := analysis.tree.root) is None:
        return []
    return [
        Finding("fixed-history", breach.message, first_line_at(analysis.text, root, breach.path))
        for breach in breaches(state, analysis.graph, in_new_run=in_new_run)
    ]


def by_line(text: str, faults: list[Finding]) -> list[str]:
    lines = Lines(text)
    return [f"Line {lines.position(one.span.start)[0] + 1}: {one.message}" for one in faults[:_MOST_TOLD]]


def checked_edit(folder: RunFolder, state: State, proposal: ev.Proposal, *, consented: bool = False) -> ev.Event | None:
    """The revision, or the question that it waits behind. None if the text is the present one."""
    workspace, record = folder.workspace, state.record
    has_its_files = (proposal.files or {}).items() <= record.header.files.items()
    if proposal.text == (present := present_text(folder, record)) and has_its_files:
        return None
    if stale := why_stale(record, proposal.base):
        raise Refusal(stale, "outdated")
    agents = read_agents(workspace)
    facts = replace(facts_of_run(folder, record, agents, proposal.files), literal_tokens=state.literal_tokens)
    analysis = as_revision_of(present, analyse(proposal.text, replace(facts, memory=Memory(RUN_TEXTS))))
    if (faults := analysis.own_errors or history_findings(state, analysis)) or (graph := analysis.graph) is None:
        told = by_line(proposal.text, faults)
        raise Refusal("\n".join([REFUSED, *told]), "invalid-workflow")
    if not record.header.rehearsal:
        check_agents(speakers(graph.workflow, record.header.agents, agents_after_edit(state, graph)), agents, workspace)
    added = {name: text for name, text in analysis.files.items() if name not in record.header.files}
    digest = hashlib.sha256(ascii(sorted(added.items())).encode()).hexdigest() if added else None
    if consented and proposal.files_digest not in (None, digest):
        raise Refusal("A file that this edit names has changed since you were asked. Reject the edit.", "outdated")
    if proposal.by != "person" and not consented and (needs := needing_consent(state, graph)):
        if waiting := next((asked for asked in record.questions.values() if asked.kind == "consent"), None):
            raise Refusal(
                f"This edit needs a person's consent, and question {quoted(waiting.id)} already waits for one."
            )
        before, after = (masked_workflow(folder, state, text).shown for text in (None, proposal.text))
        for name, text in called_texts(added).items():  # their commands are a part of the edit
            after = f"{after.rstrip()}\n# The called workflow {name}:\n{masked_workflow(folder, state, text).shown}"
        return ask_for_consent(state, proposal.model_copy(update={"files_digest": digest}), needs, before, after)
    return revised(state, graph, analysis, proposal)


def revised(state: State, graph: Graph, analysis: Analysis, proposal: ev.Proposal) -> ev.Revised:
    record, header = state.record, state.record.header
    sessions = {
        SessionId(name): REHEARSAL_AGENT if header.rehearsal else agent
        for name, agent in agents_after_edit(state, graph).items()
    }
    called_before = {name: skill for name, skill in (header.skills or {}).items() if skill.body}
    skills = keep_skills(graph, analysis.skills)
    out_of_reach = resumption_on(state.top, state.record, graph).schedule.out_of_reach
    is_the_files = proposal.text == proposal.file_text
    return ev.Revised(
        **proposal.model_dump(exclude={"base", "files_digest", "files", "file_text"}),
        from_file=is_the_files or None,
        file_text=None if is_the_files else proposal.file_text,
        nodes=describe_nodes(graph),
        sessions=sessions | {name: agent for name, agent in header.sessions.items() if name == ev.SUPERVISOR},
        variables={name: one.default_value for name, one in graph.workflow.variables.items()} | header.variables,
        files=analysis.files,
        outputs=[*graph.workflow.outputs],
        skills=None if skills is None else skills | called_before,
        skipped=[
            name
            for name in map(Address, out_of_reach)
            if name in record.nodes and record.nodes[name].status == "skipped"
        ],
        withdrawn=[asked.id for asked in record.questions.values() if _is_outdated(asked, state.graph, graph)],
    )


def holding_still(state: State) -> Iterator[ev.Event]:
    """After a revision has withdrawn a question: an edit never sets a run going."""
    if state.record.status == "running":
        yield following if isinstance(following := decide(state), ev.Asked) else ev.Paused()


def _is_outdated(asked: ev.Asked, old: Graph, new: Graph) -> bool:
    def around(graph: Graph) -> object:
        return graph.nodes.get(asked.node), [graph.edges[index] for index in graph.outgoing.get(asked.node, ())]

    if asked.kind == "budget":
        return asked.node not in new.nodes or old.workflow.budget != new.workflow.budget
    if asked.kind == "checkpoint":
        return False
    if asked.kind == "breakpoint":
        return "/" not in asked.node and asked.node not in new.nodes
    return asked.kind == "consent" or (asked.kind != "pause" and around(old) != around(new))
