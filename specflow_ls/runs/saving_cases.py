"""Saves a finished run as a test case."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from specflow_ls.agents.masking import Secrets
from specflow_ls.checks.cases import check_suite
from specflow_ls.engine import events as ev
from specflow_ls.engine.state import State
from specflow_ls.engine.testing.case_runner import CaseRunner
from specflow_ls.engine.testing.expectations import path_of
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.secrets import masked_variables, secrets_of_run
from specflow_ls.runs.store.journal import JournalReader
from specflow_ls.runs.store.snapshot import read_state
from specflow_ls.syntax.changes import Put
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.rewriting import rewrite
from specflow_ls.syntax.tree import keys_at
from specflow_ls.text import inert, one_line, quoted, tail
from specflow_ls.workflow.cases import Case
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import free_name
from specflow_ls.workflow.names import names_at, sites
from specflow_ls.workflow.nodes import Command, Gate, Merge, Step, output_schema_of
from specflow_ls.workflow.tokens import PREFIX
from specflow_ls.workspace.suites import OpenSuite
from specflow_ls.workspace.workflow_files import read_workflow_text
from specflow_ls.workspace.writing import replace_text


@dataclass(frozen=True)
class SavedCase:
    path: Path
    name: str
    warning: str


def save_as_case(run: Run, name: str | None, buffers: dict[Path, str]) -> SavedCase:
    """It is added to the workflow's test file, whose text stays as it is."""
    if run.status not in ("success", "error"):
        raise Refusal(
            f"Run {run.id} is {run.status}. Only a run that ended in success or error can be replayed.", "wrong-state"
        )
    if run.record.revisions:
        raise Refusal(f"Run {run.id} was edited on its way, so no one workflow would take its path.", "wrong-state")
    workspace, flow = run.folder.workspace, Path(run.header.workflow_id).name  # a journal may say anything
    path = next(iter(workspace.tests_of(flow)), workspace.test_folders[0] / f"{flow}.yaml")
    text = read_workflow_text(path) if path.exists() else ""
    if buffers.get(path, text).replace("\r\n", "\n") != text.replace("\r\n", "\n"):
        raise Refusal(f"{path.name} has changes that are not saved. Save it first.")
    taken = keys_at((tree := parse(text)).root, "cases")
    if name is not None and (name in taken or not name.strip()):
        raise Refusal(f"{path.name} cannot take a new case called {quoted(name)}. Choose another name.")
    name = one_line(name) if name else free_name(f"run-{run.id[:6]}", taken)
    if tree.root is None:
        text += "\n" * (text[-1:] not in ("", "\n")) + "cases:\n"
    graph = (state := read_state(run.folder)).graph
    case = _case_of(run, state)
    with suppress(Refusal):  # which would not name the file
        text = rewrite(text, [Put(("cases", name), case)]).text
    if not isinstance(check_suite(text, graph).cases.get(name), Case):
        raise Refusal(f"The case cannot be added to {path.name}. Fix that file first.")
    replace_text(workspace.root, path, text)
    result = OpenSuite(workspace, path, {**buffers, path: text}).run([name])
    failures = [*result.errors, *(failure for case in result.cases for failure in case.failures)]
    return SavedCase(path, name, f"It does not pass on the present workflow: {failures[0].message}" if failures else "")


def _case_of(run: Run, state: State) -> dict[str, Any]:
    graph, secrets = state.graph, secrets_of_run(run.folder.workspace, state)
    declared, recording = graph.workflow.variables, _Recording(graph, run.header.rehearsal)
    for event in JournalReader(run.folder.journal).read():
        recording.take(_masked(event, secrets))
    if failure := run.record.failure:
        recording.fail(failure)
    parts = {
        "variables": {
            name.removeprefix(PREFIX): inert(value)
            for name, value in masked_variables(state, secrets).items()
            if run.header.variables[name] != declared[name].default_value
        },
        "replies": {
            node: [one for each in lists for one in each] for node, lists in recording.replies.items() if any(lists)
        },
        "handoffs": dict(recording.handoffs),
        "answers": dict(recording.answers),
        "neverAsk": run.header.never_ask,
    }
    case = {key: part for key, part in parts.items() if part}
    trial = CaseRunner(graph, Case.model_validate(case), run.header.skills)
    if trial.record.status != run.status:
        raise Refusal(f"Run {run.id} cannot be replayed: with its replies, the status is {trial.record.status}.")
    if Counter(path := path_of(trial)) != Counter(recording.path) and run.status == "success":
        raise Refusal(f"Run {run.id} cannot be replayed: with its replies, the workflow takes another path.")
    expect: dict[str, Any] = {"status": run.status, "path": path}
    if trial.record.ending and trial.record.ending.exit_code:
        expect["exitCode"] = trial.record.ending.exit_code
    if graph.workflow.outputs:  # not one that holds the run's id or folder, or a mask
        expect["outputs"] = {
            key: value for key, value in trial.record.outputs.items() if value == run.record.outputs[key]
        }
    return case | {"expect": expect}


def _masked(event: ev.Event, secrets: Secrets) -> ev.Event:
    """The journal may hold a text from before it was known to be a secret."""
    texts = {key: secrets.mask(text) for key in ("text", "output") if isinstance(text := vars(event).get(key), str)}
    return event.model_copy(update=texts)


class _Recording:
    """What was repaired, retried or made again is left out: only the reply that counted is kept."""

    def __init__(self, graph: Graph, rehearsal: bool) -> None:
        self.replies: defaultdict[str, list[list[object]]] = defaultdict(list)  # by node, then activation
        self.handoffs: defaultdict[str, list[str]] = defaultdict(list)
        self.answers: defaultdict[str, list[str]] = defaultdict(list)
        self.path: list[str] = []
        self._graph = graph
        self._rehearsal = rehearsal
        self._turns: dict[str, ev.TurnStarted] = {}
        self._questions: dict[str, ev.Asked] = {}
        self._words: dict[str, str] = {}
        self._exhausted: set[str] = set()
        names = (name for site in sites(graph) if site.use != "prose" for name in names_at(graph, site))
        self._named = {graph.source(name.root) for name in names if name.kind == "node"}  # whose whole output matters

    def take(self, event: ev.Event) -> None:
        match event:
            case ev.NodeStarted():
                self.path.append(event.node)
                self.replies[event.node].append([])
            case ev.TurnStarted():
                self._turns[event.node] = event
            case ev.Carried():
                self.handoffs[event.node].append(inert(tail(event.text)))
            case ev.TurnEnded() if self._turns[event.node].purpose == "handoff":
                self.handoffs[event.node].append(inert(event.text))
            case ev.TurnEnded() if isinstance(step := self._graph.nodes[event.node], Step) and not (
                self._rehearsal and step.output_schema is None
            ):
                said = self.replies[event.node][-1]
                said[len(said) - (self._turns[event.node].purpose == "repair") :] = [inert(event.text)]
            case ev.Chatted(node=str(node)):
                self.replies[node][-1][-1:] = [inert(event.text)]
            case ev.FailureCaught():
                self._caught(event.node, event.error)
            case ev.BranchPicked() if event.conditions is None:
                self._pick(event.node, event.branch, self._words.pop(event.node, ""))
            case ev.Checked():
                self._checked(event)
            case ev.Asked():
                self._questions[event.id] = event
            case ev.Answered():
                self._answer(self._questions[event.id], event)

    def fail(self, failure: ev.NodeFailed) -> None:
        said = self.replies[failure.node][-1]
        if not failure.in_expression and (not said or isinstance(self._graph.nodes[failure.node], Step)):
            said[-1:] = [{"error": inert(failure.error)}]

    def _caught(self, node: str, error: str) -> None:
        """A case uses a reply for each try, and a failure that was handled has to last through all of them."""
        step = self._graph.nodes[node]
        if isinstance(step, Step):
            agents = 1 + len(self._graph.workflow.sessions[step.session].fallback) * (
                step.session not in self._exhausted
            )
            self._exhausted.add(step.session)
            self.replies[node][-1][:] = [{"error": inert(error)}] * (1 + step.retries) * agents

    def _checked(self, event: ev.Checked) -> None:
        node = self._graph.nodes[event.node]
        if isinstance(node, Gate) and node.decider == "conditions":
            return
        is_read = output_schema_of(node) is not None or event.node in self._named
        self._pick(event.node, event.branch, event.output if is_read else "" if self._rehearsal else tail(event.output))
        if is_read and not event.output:
            self.replies[event.node][-1][:] = [{"branch": event.branch, "text": ""}]
        if event.exit_code not in (None, int(event.branch != Command.GOOD)):
            said = self.replies[event.node][-1]
            said[0] = (said[0] if isinstance(said[0], dict) else {"branch": said[0]}) | {"exitCode": event.exit_code}

    def _pick(self, node: str, branch: str, text: str) -> None:
        self.replies[node][-1][:] = [{"branch": branch, "text": inert(text)} if text else branch]

    def _answer(self, question: ev.Asked, event: ev.Answered) -> None:
        if question.kind == "gate":
            self._words[question.node] = event.text or ""
        elif isinstance(self._graph.nodes[question.node], Merge) and event.choice == Merge.RETRY:
            pass  # only the result of the last try is kept
        elif question.kind == "decision" or (question.kind == "spent-branch" and event.choice != ev.ACCEPT):
            self.answers[question.node].append(inert(event.text or event.choice))
