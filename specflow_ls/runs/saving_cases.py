"""Saves a finished run as a test case."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from specflow_ls.agents.masking import Secrets
from specflow_ls.checks.cases import check_suite
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, index_of, split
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
from specflow_ls.workflow.case_addresses import target_of
from specflow_ls.workflow.cases import Case
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import free_name
from specflow_ls.workflow.names import nodes_read, sites
from specflow_ls.workflow.nodes import Call, Command, Gate, Merge, Node, Step, is_for_each, output_schema_of
from specflow_ls.workflow.tokens import PREFIX
from specflow_ls.workspace.suites import OpenSuite
from specflow_ls.workspace.workflow_files import read_workflow_text
from specflow_ls.workspace.writing import replace_text

_LONGEST_WHOLE_PATH = 200  # a longer one is cut down to the started file's nodes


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
    recording.finish(run.record.failure)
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
    top = [name for name in recording.path if "/" not in name]
    if Counter(path := path_of(trial)) != Counter(top) and run.status == "success":
        raise Refusal(f"Run {run.id} cannot be replayed: with its replies, the workflow takes another path.")
    # Which items had begun when one failed depends on their timing, and a case runs them one by one.
    whole = path_of(trial, recording.path) if len(recording.path) <= _LONGEST_WHOLE_PATH else []
    path = whole if Counter(whole) == Counter(recording.path) else path
    expect: dict[str, Any] = {"status": run.status, "path": [*map(_in_a_case, path)]}
    if merged := _merged(run, trial):
        expect["merged"] = merged
    if trial.record.ending and trial.record.ending.exit_code:
        expect["exitCode"] = trial.record.ending.exit_code
    if graph.workflow.outputs:  # not one that holds the run's id or folder, or a mask
        expect["outputs"] = {
            key: value for key, value in trial.record.outputs.items() if value == run.record.outputs[key]
        }
    return case | {"expect": expect}


def _merged(run: Run, trial: CaseRunner) -> dict[str, list[int]]:
    """What each `where` of the started file has picked, if the case picks the same."""
    picking = (name for name, node in trial.graph.nodes.items() if isinstance(node, Merge) and node.where)
    took = {name: sorted(inside.sources) for name in picking if (inside := run.record.nodes[Address(name)].inside)}
    return {name: indexes for name, indexes in took.items() if trial.merged.get(name) == indexes}


def _in_a_case(address: str) -> str:
    """Without activations, since a list of replies is used in turn."""
    return re.sub("@[0-9]+", "", address)


def _masked(event: ev.Event, secrets: Secrets) -> ev.Event:
    """The journal may hold a text from before it was known to be a secret."""
    texts = {key: secrets.mask(text) for key in ("text", "output") if isinstance(text := vars(event).get(key), str)}
    return event.model_copy(update=texts)


class _Recording:
    """What was repaired, retried or made again is left out: only the reply that counted is kept."""

    def __init__(self, graph: Graph, rehearsal: bool) -> None:
        # These are by a case's addresses.
        self.replies: defaultdict[str, list[list[object]]] = defaultdict(list)  # and then by activation
        self.handoffs: defaultdict[str, list[str]] = defaultdict(list)
        self.answers: defaultdict[str, list[str]] = defaultdict(list)
        self.path: list[str] = []
        self._target = cache(partial(target_of, graph))
        self._rehearsal = rehearsal
        # And these by the run's.
        self._said: dict[str, list[object]] = {}  # in its last activation
        self._turns: dict[str, ev.TurnStarted] = {}
        self._failures: dict[str, ev.NodeFailed] = {}  # inside calls and items, unless Continue got past them
        self._questions: dict[str, ev.Asked] = {}
        self._words: dict[str, str] = {}
        self._exhausted: set[tuple[str, str]] = set()
        self._named = {  # whose whole output matters
            (id(one.workflow), source)
            for one in graph.with_callees()
            for source, _ in nodes_read(one, (site for site in sites(one) if site.use != "prose"))
        }

    def _model(self, address: str) -> Node | None:
        """None for what takes no reply: a call, a whole for-each node, and a step that resolves a conflict."""
        node = target.node if (target := self._target(address)) else None
        return None if isinstance(node, Call) or (is_for_each(node) and index_of(address) is None) else node

    def take(self, event: ev.Event) -> None:
        if (name := getattr(event, "node", None)) and self._target(name) is None and not isinstance(event, ev.Asked):
            return
        match event:
            case ev.NodeStarted():
                self.path.append(event.node)
                self._said[event.node] = []
                self.replies[_in_a_case(event.node)].append(self._said[event.node])
            case ev.TurnStarted():
                self._turns[event.node] = event
            case ev.Carried():
                self.handoffs[_in_a_case(event.node)].append(inert(tail(event.text)))
            case ev.TurnEnded() if self._turns[event.node].purpose == "handoff":
                self.handoffs[_in_a_case(event.node)].append(inert(event.text))
            case ev.TurnEnded() if isinstance(step := self._model(event.node), Step) and not (
                self._rehearsal and step.output_schema is None
            ):
                said = self._said[event.node]
                said[len(said) - (self._turns[event.node].purpose == "repair") :] = [inert(event.text)]
            case ev.Chatted(node=str(node)) if self._model(node):
                self._said[node][-1:] = [inert(event.text)]
            case ev.FailureCaught():
                self._caught(event.node, event.error)
            case ev.NodeFailed() if "/" in event.node:
                self._failures[event.node] = event
            case ev.NodeFinished():
                self._failures.pop(event.node, None)
            case ev.BranchPicked() if event.conditions is None:
                self._pick(event.node, event.branch, self._words.pop(event.node, ""))
            case ev.Checked() if model := self._model(event.node):
                self._checked(event, model)
            case ev.Asked():
                self._questions[event.id] = event
            case ev.Answered():
                self._answer(self._questions[event.id], event)

    def finish(self, last: ev.NodeFailed | None) -> None:
        for failure in (one for one in (*self._failures.values(), last) if one and not one.in_expression):
            node, said = self._model(failure.node), self._said[failure.node]
            if isinstance(node, Step) and failure is not last:
                self._caught(failure.node, failure.error)
            elif node and (not said or isinstance(node, Step)):
                said[-1:] = [{"error": inert(failure.error)}]

    def _caught(self, node: str, error: str) -> None:
        """A case uses a reply for each try, and a failure that was handled has to last through all of them."""
        if isinstance(step := self._model(node), Step) and (target := self._target(node)):
            session = (node if is_for_each(step) else split(node)[0], step.session)
            agents = 1 + len(target.graph.workflow.sessions[step.session].fallback) * (session not in self._exhausted)
            self._exhausted.add(session)
            self._said[node][:] = [{"error": inert(error)}] * (1 + step.retries) * agents

    def _checked(self, event: ev.Checked, node: Node) -> None:
        if (isinstance(node, Gate) and node.decider == "conditions") or not (target := self._target(event.node)):
            return
        is_read = output_schema_of(node) is not None or (id(target.graph.workflow), target.id) in self._named
        self._pick(event.node, event.branch, event.output if is_read else "" if self._rehearsal else tail(event.output))
        said = self._said[event.node]
        if is_read and not event.output:
            said[:] = [{"branch": event.branch, "text": ""}]
        if event.exit_code not in (None, int(event.branch != Command.GOOD)):
            said[0] = (said[0] if isinstance(said[0], dict) else {"branch": said[0]}) | {"exitCode": event.exit_code}

    def _pick(self, node: str, branch: str, text: str) -> None:
        self._said[node][:] = [{"branch": branch, "text": inert(text)} if text else branch]

    def _answer(self, question: ev.Asked, event: ev.Answered) -> None:
        if question.kind == "gate":
            self._words[question.node] = event.text or ""
        elif isinstance(self._model(question.node), Merge) and event.choice == Merge.RETRY:
            pass  # only the result of the last try is kept
        elif question.kind == "decision" or (question.kind == "spent-branch" and event.choice != ev.ACCEPT):
            self.answers[_in_a_case(question.node)].append(inert(event.text or event.choice))
