"""The tools that start, follow, steer and edit runs. None of them answers for a person."""

from collections.abc import Callable
from typing import Any, Final, Literal

from pydantic import Field, StrictBool

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.events import Permissions
from specflow_ls.engine.naming import lasting_address
from specflow_ls.engine.revisions.constraints import EditConstraints
from specflow_ls.mcp.authoring import workflow_in
from specflow_ls.mcp.draft_files import check_named_calls
from specflow_ls.mcp.prompting import Prompts
from specflow_ls.mcp.statuses import describe_children, describe_status, whole_question
from specflow_ls.mcp.tools import OfRun, Paged, Replacement, Result, Tool, Waiting, page, rows
from specflow_ls.mcp.waiting import Waits
from specflow_ls.refusal import Refusal
from specflow_ls.runs.confirmation import unknown_items_notice
from specflow_ls.runs.index import statuses
from specflow_ls.runs.observe import Run, find_run, open_run
from specflow_ls.runs.outputs import final_outputs, output_text
from specflow_ls.runs.revising import why_not_editable, why_stale
from specflow_ls.runs.secrets import check_can_mask_replies, check_unmasked, masked_workflow
from specflow_ls.runs.store.snapshot import read_state
from specflow_ls.runs.unfinished import tell_unfinished, unfinished_runs
from specflow_ls.service import control, delegation
from specflow_ls.service.continuing import continue_run
from specflow_ls.service.editing import apply_edit
from specflow_ls.service.options import ContinueOptions, DelegatedOptions, RunOptions, options_among
from specflow_ls.service.saving import save_run
from specflow_ls.service.start import plan_run, start_run
from specflow_ls.service.unapplied import unapplied_edits
from specflow_ls.syntax.replacing import replaced
from specflow_ls.text import one_line, quoted, suggestion
from specflow_ls.workflow.model import Variable
from specflow_ls.workflow.value_types import as_text
from specflow_ls.workflow.variables import variable_type
from specflow_ls.workspace.layout import Workspace


class StartRun(DelegatedOptions):
    """Starts a run, which goes on by itself. Agents cost money and change files, so start only what was asked for."""

    id: str = Field(description="A workflow's id, or its path in the workspace.")
    variables: dict[str, Any] = Field(
        {},
        description="Texts, or JSON values that fit the schemas in specflow_list_workflows. "
        "Ask the person for a value that you lack.",
    )
    another: StrictBool = Field(False, description="Start it although the same run has not ended, if the person asks.")


class ListRuns(Paged):
    """Lists the workspace's runs, newest first."""


class GetRun(OfRun, Paged):
    """Gives a run's status, its nodes and what it waits for, or one whole output, or the run's own YAML."""

    node: Address | None = Field(None, description="Give this node's output. An address such as fix/2/review works.")
    children: StrictBool = Field(False, description="With `node`: list its items, or the nodes that it calls, instead.")
    output: str | None = Field(None, description="Give all of this output of the run, such as one in `cutOutputs`.")
    question: str | None = Field(
        None, description="Give all of the question with this id. If it `isCut`, read it before you tell the person."
    )
    workflow: StrictBool = Field(
        False, description="Give the run's present YAML, and the nodes that can no longer be edited."
    )


class WaitForRun(OfRun, Waiting):
    """Waits until the run ends, pauses, is interrupted or has a new question. If it is `running`, call it again."""


class ControlRun(OfRun):
    """Steers a run. Permissions, pauses, human gates, decisions and budgets are for the person to answer."""

    action: Literal["pause", "interrupt", "play", "stop", "continue"] = Field(
        description="`play` is for a paused or interrupted run. `continue` makes a new run of a stopped or failed one."
    )
    node: str | None = Field(None, alias="from", description="With `continue`: run again from this node.")
    agents: dict[str, str] = Field({}, description="With `continue`: agents that take sessions over, as for a start.")
    models: dict[str, str] = Field({}, description="With `continue`: other models, as for a start.")
    without_edits: StrictBool = Field(False, description="With `play`: go on although the file has been edited since.")


class EditRun(OfRun):
    """Changes what a paused or interrupted run has yet to do, wholly or not at all. The saved workflow stays as it is.

    You may add or remove plain steps, and change the prompts of steps whose output no gate or command reads.
    Any other edit waits for the person's consent.
    """

    revision: int = Field(description="The revision that you read, with specflow_get_run.")
    reason: str = Field(min_length=1, description="Why. The person sees it.")
    content: str | None = Field(None, description="The whole new YAML.")
    edits: list[Replacement] = Field([], description="In place of `content`.")


class SaveRun(OfRun):
    """Keeps a run's present YAML as a new local workflow, with its prompt files."""

    id: str = Field(description="Of the new workflow.")


class PromptSession(OfRun, Waiting, Paged):
    """Says something to one of a run's agent sessions. At that step's pause, the reply becomes the step's output.

    That is refused if a gate or command reads the output. If `done` is false, call it again without a prompt.
    """

    session: str = Field(description="A session, or a node or item that has one.")
    prompt: str | None = None


class Running:
    def __init__(
        self, workspace: Workspace, permissions: Permissions, note: Callable[[str], None], waits: Waits
    ) -> None:
        """`note` gets the id of each run that the model sets going or edits."""
        self._workspace = workspace
        self._permissions = permissions
        self._note = note
        self._prompts = Prompts()
        self._waits = waits
        self.tools = [
            Tool("start_run", StartRun, self._start),
            Tool("list_runs", ListRuns, self._list, only_reads=True),
            Tool("get_run", GetRun, self._get, only_reads=True),
            Tool("wait_for_run", WaitForRun, self._wait, only_reads=True),
            Tool("control_run", ControlRun, self._control),
            Tool("edit_run", EditRun, self._edit),
            Tool("save_run", SaveRun, self._save),
            Tool("prompt_session", PromptSession, self._prompt),
        ]

    def _open(self, argument: OfRun) -> Run:
        return open_run(find_run(self._workspace, argument.run_id))

    def _start(self, argument: StartRun) -> Result:
        workspace, options = self._workspace, RunOptions.among(dict(argument), permissions=self._permissions)
        plan = plan_run(workspace, workflow_in(workspace, argument.id), options)
        given = {name: as_text(value) for name, value in argument.variables.items() if value is not None}
        if missing := plan.missing(values := plan.named(given)):
            wanted = ", ".join(_described(name, one) for name, one in [*missing.items()][:20])
            raise Refusal(f'The run needs a value for {wanted}. Ask the person, and give it in "variables".')
        check_unmasked(workspace, plan.graph.workflow, values)
        others = [] if options.rehearse else unfinished_runs(workspace, plan.path)
        delegation.check_is_no_repeat([] if argument.another else others, plan.completed(values))
        folder = start_run(plan, values, by_agent=True)
        self._note(folder.id)
        notice = None if options.rehearse else unknown_items_notice(plan.graph, values)
        notice = " ".join(filter(None, [notice, *tell_unfinished(others)]))
        return {"runId": folder.id, "rehearsal": options.rehearse} | ({"notice": notice} if notice else {})

    def _list(self, argument: ListRuns) -> Result:
        found, faults = statuses(self._workspace)
        keys: Final = ("workflowId", "status", "rehearsal", "createdAt", "usage", "exitCode")
        runs = [
            {"runId": run["id"]}
            | {key: run[key] for key in keys}
            | {"handledFailureCount": len(run["handledFailures"])}
            for run in found
        ]
        return rows("runs", runs, argument.offset, 40) | {"faults": [one_line(fault, 1000) for fault in faults[:10]]}

    def _get(self, argument: GetRun) -> Result:
        run = self._open(argument)
        if argument.workflow:
            fixed = sorted(EditConstraints(state := read_state(run.folder)).fixed)
            text = page(masked_workflow(run.folder, state).shown, argument.offset)
            return {"runId": run.id, "revision": run.record.revision, "fixed": fixed, **text}
        if argument.question is not None:
            whole = whole_question(run, control.find_question(run, argument.question))
            return {"runId": run.id, "status": run.status, **page(whole, argument.offset)}
        if argument.output is not None:
            if argument.output not in (names := run.record.outputs):
                advice = suggestion(argument.output, names)
                raise Refusal(f"Run {run.id} has no output {quoted(argument.output)}. {advice}", "not-found")
            if (value := final_outputs(run).get(argument.output)) is None:
                raise Refusal(f"The output {quoted(argument.output)} has no value. The run's status is {run.status}.")
            return {"runId": run.id, "status": run.status, **page(output_text(value), argument.offset)}
        if argument.node is None:
            if argument.children:
                raise Refusal('"children" goes with "node".', "invalid-input")
            return describe_status(run, argument.offset)
        node = run.node_called(name := run.address(argument.node))
        if argument.children:
            return describe_children(run, name, argument.offset)
        return {"runId": run.id, "status": run.node_status(name), **page(node.output or "", argument.offset)}

    def _wait(self, argument: WaitForRun) -> Result:
        known = {*(run := self._open(argument)).record.questions}
        self._waits.wait([run], argument.seconds, lambda: not run.record.questions.keys() <= known)
        return describe_status(run, 0)

    def _control(self, argument: ControlRun) -> Result:
        run = self._open(argument)
        for key, given in (("from", argument.node), ("agents", argument.agents), ("models", argument.models)):
            if given and argument.action != "continue":
                raise Refusal(f'"{key}" goes with the action "continue".', "invalid-input")
        if argument.without_edits and argument.action != "play":
            raise Refusal('"withoutEdits" goes with the action "play".', "invalid-input")
        if argument.action == "continue":
            options = options_among(ContinueOptions, vars(argument), node=argument.node and run.node_at(argument.node))
            delegation.check_may_continue(run, options)
            delegation.check_passes_no_person(run, options.node)
            run = Run(continue_run(run, options).folder)
        else:
            if argument.action == "play":
                delegation.check_may_play(run)
                delegation.check_lacks_no_edit([] if argument.without_edits else unapplied_edits(run))
            getattr(control, argument.action)(run)
        self._note(run.id)
        run.refresh(quietly=True)
        return describe_status(run, 0)

    def _edit(self, argument: EditRun) -> Result:
        run = self._open(argument)
        if why := why_not_editable(run.record, abandoned=run.abandoned) or why_stale(run.record, argument.revision):
            raise Refusal(why, "wrong-state")
        delegation.check_may_edit(run)
        if (argument.content is None) != bool(argument.edits):
            raise Refusal('Give either "content" or "edits".', "invalid-input")
        edits = ((edit.old, edit.new) for edit in argument.edits)
        present = masked_workflow(run.folder, read_state(run.folder))
        text = present.restored(replaced(present.shown, edits) if argument.content is None else argument.content)
        check_named_calls(run.path, text, present.shown)
        apply_edit(run.folder, text, argument.revision, "agent", one_line(present.secrets.mask(argument.reason), 1000))
        self._note(run.id)
        run.refresh(quietly=True)
        return {"applied": run.record.revision > argument.revision} | describe_status(run, 0)

    def _save(self, argument: SaveRun) -> Result:
        run = self._open(argument)
        path = save_run(run, argument.id)
        return {"id": argument.id, "path": self._workspace.relative(path)}

    def _prompt(self, argument: PromptSession) -> Result:
        run = self._open(argument)
        session = run.session_at(argument.session)
        if argument.prompt is not None:
            delegation.check_may_prompt(run, session)
            check_can_mask_replies(run.folder, lasting_address(session))
        reply = self._prompts.reply(run, session, argument.prompt, argument.seconds)
        return {"done": reply is not None} | ({} if reply is None else page(reply, argument.offset))


def _described(name: str, variable: Variable) -> str:
    kind = str(variable_type(variable)) if variable.schema_ is not None else ""
    about = "; ".join(filter(None, [kind, one_line(variable.description or variable.title)]))
    return f"{name} ({about})" if about else name
