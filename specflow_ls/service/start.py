"""Starts a run."""

import shutil
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from specflow_ls.agents.program import find_program
from specflow_ls.checks.analysis import Analysis
from specflow_ls.engine.addresses import SessionId
from specflow_ls.engine.events import SUPERVISOR, BreakpointsSet, Checkout, Header, KeptSkill
from specflow_ls.engine.foresight import foreseen_faults
from specflow_ls.engine.skills import keep_skills
from specflow_ls.engine.state import describe_nodes
from specflow_ls.refusal import Refusal
from specflow_ls.runs.checkout import check_may_restore, check_vacant, choose_checkout, reserve
from specflow_ls.runs.choices import check_choices, session_agents, speakers
from specflow_ls.runs.launch import launch
from specflow_ls.runs.runnable import check_agents, runnable
from specflow_ls.runs.secrets import masked_values
from specflow_ls.runs.store.folder import RunFolder, new_attempt_folder, new_run_folder
from specflow_ls.runs.store.journal import journal_bytes
from specflow_ls.runs.trees import check_git
from specflow_ls.runs.unfinished import tell_unfinished, unfinished_runs
from specflow_ls.service.breakpoints import find_node, with_breakpoints, with_debugger
from specflow_ls.service.options import DEFAULT_MAX_EDITS, RunOptions
from specflow_ls.service.replies import StartVariable, describe_variables
from specflow_ls.text import listed, quoted, suggestion
from specflow_ls.workflow.agent_file import REHEARSAL_AGENT
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Variable, Workflow
from specflow_ls.workflow.restores import restores_main_tree
from specflow_ls.workflow.tokens import PREFIX
from specflow_ls.workflow.value_types import as_text
from specflow_ls.workflow.variables import value_faults, variable_type
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.layout import Workspace, is_run_draft, workflow_id
from specflow_ls.workspace.local_files import write_private
from specflow_ls.workspace.workflow_files import analyse_file


@dataclass(frozen=True)
class Plan:
    """A checked workflow whose agents are at hand. Only its variables are still open."""

    workspace: Workspace
    path: Path
    text: str
    graph: Graph
    options: RunOptions
    git: bool
    skills: dict[str, KeptSkill] | None
    checkout: Checkout | None
    files: dict[str, str]

    @property
    def agents(self) -> dict[str, str]:
        return session_agents(self.graph.workflow, self.options.agents)

    def named(self, given: Mapping[str, str]) -> dict[str, str]:
        """The given values under their full names: `task` stands for `specflow_task`."""
        declared, values = self.graph.workflow.variables, {}
        for name, value in given.items():
            full = name if name in declared else PREFIX + name
            if full not in declared:
                short = [known.removeprefix(PREFIX) for known in declared]
                advice = suggestion(name.removeprefix(PREFIX), short) or "It declares none."
                raise Refusal(f"The workflow has no variable {quoted(name)}. {advice}", "not-found")
            try:
                value.encode()
            except UnicodeEncodeError as error:
                raise Refusal(f"The value of {quoted(name)} is not UTF-8.", "invalid-input") from error
            values[full] = value
        for _, fault in (
            one for one in value_faults(self.graph.workflow, values) if one[0] in values and values[one[0]].strip()
        ):
            raise Refusal(fault, "invalid-input")
        return values

    def missing(self, values: Mapping[str, str]) -> dict[str, Variable]:
        whole, declared = self.completed(values), self.graph.workflow.variables
        return {name: variable for name, variable in declared.items() if variable.required and not whole[name].strip()}

    def completed(self, values: Mapping[str, str]) -> dict[str, str]:
        """With the defaults. In a rehearsal, a schema's first example stands in for a value that is needed."""
        whole = {}
        for name, variable in self.graph.workflow.variables.items():
            whole[name], examples = values.get(name, variable.default_value), (variable.schema_ or {}).get("examples")
            if self.options.rehearse and variable.required and not whole[name].strip() and examples:
                whole[name] = as_text(examples[0])
        return whole


class AnotherRun(Refusal):
    code = "busy"


def check_is_no_draft(path: Path) -> None:
    if is_run_draft(path):
        raise Refusal(
            f"This is the text of run {path.parent.name}, so it starts no new run. Play goes on with that run. "
            f"For a new one, run the workflow {quoted(workflow_id(path))} itself.",
            "invalid-input",
        )


def plan_run(workspace: Workspace, path: Path, options: RunOptions, analysis: Analysis | None = None) -> Plan:
    """Starts and changes nothing. `analysis` is of an editor's text, or else the saved file is read."""
    check_is_no_draft(path)
    agents = read_agents(workspace)
    graph = runnable(analysis := analysis or analyse_file(path, workspace.root, agents))
    check_choices(graph.workflow, options.agents, options.models)
    for node in options.breakpoints:
        find_node(graph, node)
    if not options.rehearse:
        check_agents(speakers(graph.workflow, options.agents), agents, workspace, to_start=False)
    git = not options.rehearse and check_git(graph, workspace)
    checkout = None
    if git and graph.workflow.workspace == "worktree":
        check_vacant(workspace, checkout := choose_checkout(workspace, options.branch, workflow_id(path)))
        if restores_main_tree(graph):
            check_may_restore(workspace, checkout)
    elif options.branch is not None and not options.rehearse:
        raise Refusal(
            'A branch can be named only for a workflow with "workspace: worktree" at its top.', "invalid-input"
        )
    if options.supervisor is None and options.max_edits is not None:
        raise Refusal("A number of edits is for a supervisor, and this run has none.", "invalid-input")
    if options.supervisor is not None:
        if options.rehearse:
            raise Refusal("A rehearsal starts no agent, so it cannot have a supervisor.", "invalid-input")
        find_program(options.supervisor, agents, workspace.root, to_start=False)
    return Plan(
        workspace,
        path,
        analysis.text,
        graph,
        options,
        git,
        keep_skills(graph, analysis.skills),
        checkout,
        analysis.files,
    )


def fetch_agents(plan: Plan) -> None:
    """Downloads any adapter that is missing. It comes after the confirmation, and is no job for the runner."""
    if not plan.options.rehearse:
        agents = read_agents(plan.workspace)
        check_agents(speakers(plan.graph.workflow, plan.options.agents), agents, plan.workspace)
        if agent := plan.options.supervisor:
            find_program(agent, agents, plan.workspace.root, may_update=False)


def check_values(plan: Plan, values: Mapping[str, str]) -> None:
    if missing := plan.missing(values):
        raise Refusal(f"The run needs a value for {listed(missing)}.", "invalid-input")
    for _, fault in value_faults(plan.graph.workflow, values):
        raise Refusal(fault, "invalid-input")
    for fault in foreseen_faults(plan.graph, values) if not plan.options.rehearse else ():
        raise Refusal(fault, "invalid-input")


def start_run(
    plan: Plan,
    values: Mapping[str, str],
    *,
    paths: Iterable[str] = (),
    by_agent: bool = False,
    debugger: BreakpointsSet | None = None,
    beside: Collection[str] | None = None,
) -> RunFolder:
    """Returns once the runner has the run. `paths` are attached to each session's first prompt.

    `beside` has the ids of the workflow's unfinished runs that the caller knows of. Any other raises AnotherRun.
    """
    check_values(plan, values)
    fetch_agents(plan)
    workflow, options = plan.graph.workflow, plan.options
    supervising = {SUPERVISOR: options.supervisor} if options.supervisor else {}
    dynamic = options.dynamic or bool(supervising)
    with storing_run(plan.workspace, plan.text.encode()) as folder, _only_beside(plan, beside), _reserved(plan):
        header = Header(
            id=folder.id,
            workflow_id=workflow_id(plan.path),
            name=workflow.name or workflow_id(plan.path),
            path=plan.workspace.relative(plan.path),
            created_at=time.time(),
            rehearsal=options.rehearse,
            permissions=options.permissions,
            variables=plan.completed(values),
            sessions={
                SessionId(name): REHEARSAL_AGENT if options.rehearse else agent for name, agent in plan.agents.items()
            }
            | supervising,
            files=plan.files,
            outputs=[*workflow.outputs],
            agents=options.agents,
            models=options.models,
            git=plan.git,
            skills=plan.skills,
            checkout=plan.checkout,
            never_ask=options.never_ask,
            dynamic=dynamic,
            steered_by_agent=by_agent and options.dynamic and not supervising,
            paths=list(paths),
            max_edits=(DEFAULT_MAX_EDITS if options.max_edits is None else options.max_edits) if supervising else 0,
            jobs=1 if dynamic else options.jobs,
            nodes=describe_nodes(plan.graph),
        )
        breaks = with_debugger(with_breakpoints(BreakpointsSet(), plan.graph, options.breakpoints), debugger)
        first = [] if breaks == BreakpointsSet() else [breaks.model_copy(update={"at": header.created_at})]
        launch(folder, journal_bytes(header, first))
    return folder


@contextmanager
def _only_beside(plan: Plan, known: Collection[str] | None) -> Iterator[None]:
    if known is None or plan.options.rehearse:
        yield
        return
    with FileLock(plan.workspace.runs / ".start.lock"):  # so that of two starts at once, one sees the other
        if others := [run for run in unfinished_runs(plan.workspace, plan.path) if run.id not in known]:
            raise AnotherRun(" ".join([*tell_unfinished(others), "No other was started."]))
        yield


@contextmanager
def _reserved(plan: Plan) -> Iterator[None]:
    if plan.checkout is None:
        yield
        return
    with FileLock(plan.workspace.runs / ".continue.lock"):
        check_vacant(plan.workspace, plan.checkout)  # again, since a person may have taken long to confirm
        reserve(plan.workspace, plan.checkout)
        yield


@contextmanager
def storing_run(workspace: Workspace, snapshot: bytes, attempt_of: RunFolder | None = None) -> Iterator[RunFolder]:
    """A new run's folder, which is removed again unless a runner has begun its journal."""
    folder = None
    try:
        folder = new_attempt_folder(attempt_of) if attempt_of else new_run_folder(workspace)
        write_private(folder.snapshot, snapshot)
        yield folder
    except OSError as error:
        raise Refusal(f"The run cannot be stored in {workspace.runs}: {error.strerror}.", "storage") from error
    finally:
        if folder and not folder.journal.exists():
            folder.log.unlink(missing_ok=True)
            shutil.rmtree(folder.path, ignore_errors=True)


def start_variables(workflow: Workflow) -> list[StartVariable]:
    """For the form before a run, which sends back only the values that a person has changed."""
    defaults = masked_values(workflow, {})
    return [
        one | {"defaultValue": defaults[one["name"]]} | _asking(workflow.variables[one["name"]])
        for one in describe_variables(workflow.variables)
    ]


def variable_choices(variable: Variable) -> list[str]:
    """Each value of an enum or a boolean, as it is typed."""
    wanted = variable_type(variable)
    values = wanted.enum or ([True, False] if wanted.kinds - {"null"} == {"boolean"} else [])
    return [*dict.fromkeys(as_text(value) for value in values if value is not None)]


def _asking(variable: Variable) -> dict[str, object]:
    wanted, choices = variable_type(variable), variable_choices(variable)
    kinds = wanted.kinds - {"null"}
    if choices or "string" in kinds:
        control = "choice" if choices else "text"
    else:
        control = (
            "integer" if kinds == {"integer"} else "number" if kinds and kinds <= {"integer", "number"} else "json"
        )
    return {"control": control, "choices": choices, "hint": str(wanted)}
