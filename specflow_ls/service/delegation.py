"""What an agent may do to a run, over MCP. It never answers in a person's place, nor gets round a question."""

from typing import NamedTuple

from specflow_ls.checks.analysis import Analysis, as_revision_of
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import without_numbers
from specflow_ls.engine.record import Record
from specflow_ls.engine.reducers import apply_event
from specflow_ls.engine.revisions.consent import is_judged, needing_consent
from specflow_ls.engine.skills import keep_skills
from specflow_ls.engine.state import State
from specflow_ls.refusal import Refusal
from specflow_ls.runs.notifying import needs_person
from specflow_ls.runs.observe import Run
from specflow_ls.runs.restore_report import RestoreReport
from specflow_ls.runs.runnable import runnable
from specflow_ls.runs.store.journal import JournalReader
from specflow_ls.runs.store.snapshot import first_text, read_state
from specflow_ls.service.adopting import Adoption
from specflow_ls.service.continuing import ContinuePreview
from specflow_ls.service.options import ContinueOptions
from specflow_ls.service.unapplied import Unapplied
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.graph import Graph

_MOST_PASSED = 10
_AFTER, _BESIDE = "comes after", "is in another item than"
_STRICTEST_FIRST: tuple[ev.Permissions, ...] = ("deny", "ask", "allow")


class Asking(NamedTuple):
    """What the person has to agree to."""

    report: RestoreReport | None
    edits: list[str]
    passed: list[str]  # sentences on the person's questions and answers that it would pass over


def check_may_play(run: Run) -> None:
    if held := [one for one in run.waiting if needs_person(run.header, one)]:
        raise Refusal(
            f"Only the person can answer this. Tell them that run {run.id} waits: {held[0].text}", "needs-person"
        )


def check_is_no_repeat(unfinished: list[Run], values: dict[str, str]) -> None:
    """A model repeats a call whose reply it has lost. With other values it means another run."""
    for run in (run for run in unfinished if run.header.variables == values):
        raise Refusal(
            f"Run {run.id} of this workflow has the same values, and is still {run.status}. Follow that one. "
            'If the person wants a second run, give "another": true.',
            "busy",
        )


def check_lacks_no_edit(edits: list[Unapplied]) -> None:
    """Nobody can tell who wrote a file, so a model's way to apply an edit is the one that asks for consent."""
    for edit in edits:
        raise Refusal(
            f"{edit.text} Make that edit with specflow_edit_run, or leave it to the person, whose Play offers it. "
            'To go on without it, give "withoutEdits": true.',
            "outdated",
        )


def check_may_edit(run: Run) -> None:
    if held := next(filter(_is_supervisors_edit, run.waiting), None):  # which another edit would withdraw
        raise Refusal(f"The person has to answer first. Tell them that run {run.id} waits: {held.text}", "needs-person")


def check_may_continue(run: Run, options: ContinueOptions) -> None:
    """A continued run asks most open questions again. To pass one of the rest is the person's to do."""
    if not (run.finished or options.stop) or run.damage:
        return
    record = Record(run.first_header)
    for event in JournalReader(run.folder.journal).read():
        if not isinstance(event, ev.RunEnded):
            apply_event(record, event)
    for question in record.questions.values():
        if question.kind == "checkpoint":
            is_asked_again = ev.SUPERVISOR in record.sessions and not options.goes_back
            is_lost = needs_person(run.header, question) and not is_asked_again
        else:
            is_lost = _is_supervisors_edit(question)
        if is_lost:
            raise Refusal(
                f"Only the person can continue run {run.id}, since it waited for them: {question.text}", "needs-person"
            )


def check_passes_no_person(run: Run, node: str | None) -> None:
    """For a way back that cannot ask."""
    if passed := _answers_passed(run, node):
        raise Refusal(
            f"{passed[0]} The person has to agree to that, and specflow_rewind_run asks them.", "needs-person"
        )


def _answers_passed(run: Run, node: str | None) -> list[str]:
    """An answer was about the files of its moment. A restore does not bring those back, as it keeps others' changes."""
    if node is None:
        return []
    graph = read_state(run.folder).graph
    asked = dict.fromkeys(one.node for one in run.events() if isinstance(one, ev.Asked) and _lets_pass(run, one))
    passed = {without_numbers(name): (name, how) for name in asked if (how := _relation(graph, name, node))}
    return [
        f"{quoted(run.shown(node))} {how} {quoted(run.shown(name))}, where the run waited for a person. "
        f"{'It' if how == _AFTER else 'What follows'} would run without a new answer there, on files that may have "
        "changed since."
        for name, how in passed.values()
    ]


def _relation(graph: Graph, asked: str, node: str) -> str | None:
    """In the innermost file or list that has both. None if going back to `node` asks again, or does not rest on it."""
    for one, other in zip(asked.split("/"), node.split("/"), strict=False):
        first, second = one.partition("@")[0], other.partition("@")[0]
        if first != second and first.isdigit():
            return _BESIDE
        if first != second:
            return _AFTER if first in graph.nodes and second in graph.downstream(first) else None
        graph = graph.callee(first) or graph
    return None


def _lets_pass(run: Run, question: ev.Asked) -> bool:
    """Whether the nodes after it rest on a person's answer. The other kinds are about one action, a sum or an edit."""
    return needs_person(run.header, question) and not question.in_turn and question.kind not in ("budget", "consent")


def check_may_prompt(run: Run, session: str) -> None:
    if run.header.attempt:
        raise Refusal(
            f"{run.id} is an attempt, which takes no further prompt. Edit the step's prompt, and try it again.",
            "wrong-state",
        )
    paused = [one.node for one in run.waiting if run.header.paused_session(one) == session]
    if judged := [run.shown(name) for name in paused if is_judged(read_state(run.folder).graph, name)]:
        raise Refusal(
            f"The reply would replace the output of {quoted(min(judged))}, which a gate or command reads. "
            "Only the person can do that.",
            "needs-person",
        )


def replaces_files(report: RestoreReport | None) -> bool:
    return bool(report and (report["files"] or report["conflicts"]))


def consent_to_go_back(
    run: Run, options: ContinueOptions, preview: ContinuePreview, present: Analysis | None
) -> Asking | None:
    """An adoption needs it even with no file, since it puts a result of the agent's choice in the place of another."""
    edited = present or (Adoption(run, options.attempt).workflow() if options.attempt else None)
    edits = edits_needing_consent(run, edited) if edited and preview["takesEdits"] else []
    held = [one for one in run.waiting if needs_person(run.header, one)]
    passed = [f"That drops its question to you: {one_line(one.text, 300)}" for one in held[:_MOST_PASSED]]
    passed += [f"It drops {len(held) - _MOST_PASSED} more."] * (len(held) > _MOST_PASSED)
    passed += _answers_passed(run, preview["nodeId"])
    if options.attempt or (options.restore and replaces_files(preview["restore"])):
        return Asking(preview["restore"], edits, passed)
    return Asking(None, edits, passed) if edits or passed else None


def edits_needing_consent(run: Run, edited: Analysis) -> list[str]:
    """As for an edit of the run, since nobody can tell who wrote the file. Each entry completes "It …"."""
    state, first = read_state(run.folder), first_text(run.folder)
    graph = runnable(as_revision_of(first, edited))
    at_start = State(state.graph, run.header, str(run.folder.artifacts))  # going back puts every check ahead again
    then, now = run.header.skills or {}, keep_skills(graph, edited.skills) or {}
    skills = [name for name, skill in then.items() if name in now and skill.body != now[name].body]
    found = [*needing_consent(state, graph), *needing_consent(at_start, graph)]
    return [*dict.fromkeys(found), *(f"alters the skill {quoted(name)}" for name in skills)]


def permissions_with_edits(run: Run, own: ev.Permissions) -> ev.Permissions:
    """What a person has allowed their own prompts does not pass to an agent's, and what they have denied stays so."""
    return min(run.header.permissions, own, key=_STRICTEST_FIRST.index)


def _is_supervisors_edit(question: ev.Asked) -> bool:
    return question.proposal is not None and question.proposal.by == "supervisor"
