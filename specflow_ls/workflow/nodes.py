"""The kinds of node. A kind's `TRAITS` say all that checks, editors and the scheduler need to know of it."""

import shlex
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, get_args

from pydantic import Field, PrivateAttr, field_validator

from specflow_ls.workflow.fields import (
    ID_PATTERN,
    LET_PATTERN,
    UNLIMITED,
    Argument,
    Bound,
    CommandLine,
    Flag,
    Guard,
    Items,
    JsonSchema,
    Model,
    OneOrMore,
    OptionValue,
    Seconds,
    Text,
    Whole,
    keyed_by,
)

if TYPE_CHECKING:
    from specflow_ls.workflow.model import Workflow

MOST_ITEMS = 10_000
_SETUP = "A command that is run once in each new tree of its `workspace`, which lacks ignored files."


class Image(Model):
    """An image that is sent with the prompt."""

    path: Text = Field(description="The image file, relative to the workspace.")
    label: Text = Field("", description="A name for the image.")
    mime_type: Text = Field("", description="The image's type. By default it follows from the file name.")


class Branch(Model):
    """One way out of a gate, command, audit or merge, or the `error` of a step or call."""

    label: Text = Field("", description="A name for people and for the deciding agent.")
    description: Text = Field("", description="When to pick this branch.")
    when: Guard[Text] = Field(
        "", description="An expression. A gate takes the first branch for which it is true, and asks no agent."
    )
    max_traversals: Bound = Field(
        None,
        description="How often this branch may be taken in a whole run: a number, an integer variable's token, "
        "or `unlimited` if the workflow has a budget.",
    )
    when_spent: Text = Field(
        "", description="The branch to take when this one is picked but spent. Without it the run asks a person."
    )


class Traits(NamedTuple):
    """No base class has these, and none has a default, so the type checker names a kind that leaves one out."""

    # The tree that it works in: its session's, the main one, or that of the step before it, which it only reads.
    tree: Literal["session", "main", "audited", None]
    # The keys whose tokens are replaced. An edge can deliver a text only to a kind that has one.
    texts: tuple[str, ...]
    # The keys that hold a command line, which a person sees before a run starts.
    programs: tuple[str, ...]
    may_be_first: bool


class _Node(Model):
    title: Text = Field("", description="A name for people.")
    alias: Text = Field("", description="A short mark, such as `01`.")


class _Computing(_Node):
    let: dict[str, Text] = Field(
        {},
        description="Expressions by name, computed when the node begins. Its texts read each as `<specflow_NAME>`.",
        json_schema_extra=keyed_by(LET_PATTERN),
    )


class Repeatable(_Computing):
    """A node that can work once for each item of a list."""

    for_each: Guard[Items] = Field(
        None, description="An expression that gives a list, or a list. The node works once for each `<specflow_item>`."
    )
    max_parallel: Guard[Whole | None] = Field(
        None, ge=1, description="How many items may be under way at once. `--jobs` bounds it too."
    )
    continue_on_error: Flag = Field(False, description="Run all items, and fail only if none has succeeded.")
    setup: CommandLine = Field("", description=_SETUP)


class Start(_Node):
    """Where a run begins. A workflow may have several."""

    TRAITS: ClassVar[Traits] = Traits(tree=None, texts=(), programs=(), may_be_first=False)

    kind: Literal["start"] = Field(description="What this node is.")


class End(_Node):
    """Where a run ends."""

    TRAITS: ClassVar[Traits] = Traits(tree=None, texts=(), programs=(), may_be_first=False)

    kind: Literal["end"] = Field(description="What this node is.")
    outcome: Guard[Literal["success", "failure"]] = Field(
        "success", description="Whether a run that gets here is a success or an error."
    )
    message: Text = Field("", description="The error of a run that gets to this failure end. Tokens are replaced.")
    exit_code: Whole | None = Field(
        None, ge=10, le=125, description="The exit code of a run that gets to this failure end, from 10 to 125."
    )


class Step(Repeatable):
    """One prompt to an agent."""

    TRAITS: ClassVar[Traits] = Traits(
        tree="session", texts=("prompt", "agent", "model"), programs=(), may_be_first=True
    )

    kind: Literal["step"] = Field(description="What this node is.")
    session: Text = Field(description="The session that takes this step.")
    prompt: Text = Field("", description="What the agent is asked. `<specflow_…>` tokens are replaced.")
    prompt_file: OneOrMore = Field(
        [], description="A file that holds the prompt, relative to the workflow's file. The files of a list are joined."
    )
    pause_after_run: Guard[Flag] = Field(False, description="Pause the run after this step, until Play.")
    paths: list[Text] = Field([], description="Files and folders to attach, relative to the workspace.")
    images: list[Image] = Field([], description="Images to attach.")
    mode_id: Text = Field("", description="The agent's mode, from this step on.")
    config_options: dict[str, OptionValue] = Field(
        {}, description="The agent's options, such as `model`, from this step on."
    )
    timeout: Guard[Seconds | None] = Field(
        None, gt=0, description="How long a turn may take, such as `90s` or `20m`. Waiting for a person does not count."
    )
    idle_timeout: Guard[Seconds | None] = Field(
        None, gt=0, description="How long the agent may send nothing, such as `5m`, before its turn fails."
    )
    retries: Whole = Field(0, ge=0, description="How often a failed turn is tried again.")
    restore: Flag = Field(False, description="Take a failed turn's changes back before a retry or a fallback agent.")
    branches: dict[str, Branch] = Field({}, description="Needed only to bound `error`, the branch of a failed step.")
    output_schema: Guard[JsonSchema | None] = Field(
        None, description="A JSON Schema that the reply's JSON must fit. That JSON is then the step's output."
    )
    save_as: Text = Field("", description="A file in `run.dir` to which the run writes the step's output.")
    max_questions: Whole = Field(
        0, ge=0, description="How many decisions the agent may put to a person, one at a time, before it replies."
    )
    workspace: Guard[Literal["shared", "worktree", "scratch"]] = Field(
        "shared",
        description="With `forEach`: each item works where its session does, in a worktree of its own, or in a "
        "scratch copy that is never merged.",
    )
    agent: Text = Field("", description="With `forEach`: the agent of an item. Tokens are replaced.")
    model: Text = Field("", description="With `forEach`: the model of an item. Tokens are replaced.")
    locked: Flag = Field(False, description="A mark for graphical editors. It does not affect a run.")


class Call(Repeatable):
    """Runs another workflow as a part of this run. Its output is that workflow's `outputs`."""

    TRAITS: ClassVar[Traits] = Traits(tree=None, texts=("with", "agent", "model"), programs=(), may_be_first=True)

    kind: Literal["call"] = Field(description="What this node is.")
    workflow: Text = Field(description="The workflow to run: its id, or a path that starts with `./` or `../`.")
    with_: dict[str, Argument] = Field(
        {}, alias="with", description="Its variables. A text that is exactly one token keeps its value's type."
    )
    sessions: dict[str, Text] = Field(
        {}, description="Sessions of the called workflow that go on in one of this workflow's, as `inner: outer`."
    )
    workspace: Guard[Literal["shared", "worktree", "scratch"]] = Field(
        "shared",
        description="Where it works: in this workflow's tree, in a worktree of its own, or in a scratch copy that is "
        "never merged. With `forEach`, each item has its own.",
    )
    agent: Text = Field("", description="The agent for all of its own sessions. Tokens are replaced.")
    model: Text = Field("", description="The model for all of its own sessions. Tokens are replaced.")
    branches: dict[str, Branch] = Field({}, description="Needed only to bound `error`, the branch of a failed call.")
    _callee: "Workflow | None" = PrivateAttr(None)

    @property
    def callee(self) -> "Workflow | None":
        """None if its file was not read."""
        return self._callee

    def calling(self, callee: "Workflow") -> Self:
        (linked := self.model_copy())._callee = callee
        return linked


class Gate(_Computing):
    """Picks a branch: by conditions, or by what an agent or a person makes of the output before it."""

    TRAITS: ClassVar[Traits] = Traits(tree=None, texts=(), programs=(), may_be_first=False)

    kind: Literal["gate"] = Field(description="What this node is.")
    decision_criteria: Text = Field("", description="How to choose. `<specflow_input>` is the step's output.")
    decided_by: Guard[Literal["agent", "human"]] = Field("agent", description="Who picks the branch.")
    show: list[Text] = Field(
        [], description="Files that the person who decides should read. An editor opens them. Variables are replaced."
    )
    branches: dict[str, Branch] = Field({}, description="The choices, by id.", json_schema_extra=keyed_by(ID_PATTERN))
    config_options: dict[str, OptionValue] = Field({}, description="The agent's options, for this decision only.")
    pause_after_run: Guard[Flag] = Field(False, description="Pause the run after the decision, until Play.")

    @property
    def decider(self) -> Literal["agent", "human", "conditions"]:
        return "conditions" if any(branch.when for branch in self.branches.values()) else self.decided_by

    @property
    def default_branch(self) -> str | None:
        """Of a gate with conditions. A branch that only stands in for a spent one is none, if there is another."""
        plain = [key for key, branch in self.branches.items() if not branch.when]
        stand_ins = {branch.when_spent for branch in self.branches.values()}
        return next(reversed([key for key in plain if key not in stand_ins] or plain), None)


class Check(_Node):
    """A node whose branch follows from evidence, and not from anybody's word."""

    GOOD: ClassVar[str] = "pass"
    BAD: ClassVar[str] = "fail"

    branches: dict[str, Branch] = Field(
        {}, validate_default=True, description="Needed only to bound a branch, or to add one for `whenSpent` to name."
    )

    @field_validator("branches")
    @classmethod
    def _with_both(cls, written: dict[str, Branch]) -> dict[str, Branch]:
        return {cls.GOOD: Branch(), cls.BAD: Branch()} | written


class Command(Check, Repeatable):
    """Runs a program, and takes `pass` or `fail` by its exit code."""

    TRAITS: ClassVar[Traits] = Traits(
        tree="session", texts=("stdin", "env", "run"), programs=("run",), may_be_first=True
    )

    kind: Literal["command"] = Field(description="What this node is.")
    run: CommandLine = Field(
        description="The program and its arguments as a list, or a line for the shell, which takes no tokens."
    )
    stdin: Text = Field("", description="What the program reads. Tokens are replaced by their bare text.")
    env: dict[str, Text] = Field({}, description="Added to its environment. Tokens are replaced by their bare text.")
    timeout: Guard[Seconds | None] = Field(
        None, gt=0, description="How long it may take, such as `90s`. After that it fails."
    )
    session: Text = Field("", description="Run it in this session's tree, and not in the main one.")
    workspace: Guard[Literal["shared", "none", "worktree", "scratch"]] = Field(
        "shared",
        description="With `none` it holds no tree and is not snapshotted, as for waiting on a CI job. With "
        "`forEach`, each item can have a `worktree`, or a `scratch` copy that is never merged.",
    )
    output_schema: Guard[JsonSchema | None] = Field(
        None, description="A JSON Schema that its stdout must fit, or it takes `fail`. That JSON is then its output."
    )
    baseline: Text = Field(
        "", description="An earlier command with the same `run`. Failures that it already had do not fail this one."
    )


class Audit(Check):
    """Compares the report of the step before it with git, and takes `pass` or `fail`."""

    TRAITS: ClassVar[Traits] = Traits(tree="audited", texts=(), programs=(), may_be_first=False)

    kind: Literal["audit"] = Field(description="What this node is.")
    tasks: list[Text] = Field(
        [], description="The ids of the tasks that the report must account for. A token may stand for a list of them."
    )
    protect: Guard[list[Text]] = Field(
        [], description="Files and folders that the step must not change, declared or not."
    )
    may_revert: list[Text] = Field(
        [], description="Files and folders in which it may undo an earlier step's work. A token may stand for a list."
    )
    allow_no_changes: Flag = Field(
        False, description="Let tasks be completed although no file has changed. A later node should then check them."
    )


class Merge(Check):
    """Applies a session's worktree, or those of a node's items, to the main tree, and takes `merged` or `conflict`."""

    TRAITS: ClassVar[Traits] = Traits(tree="main", texts=(), programs=(), may_be_first=False)
    GOOD: ClassVar[str] = "merged"
    BAD: ClassVar[str] = "conflict"
    RETRY: ClassVar[str] = "retry"  # a person's choice at a spent conflict, in the place of GOOD

    kind: Literal["merge"] = Field(description="What this node is.")
    session: Text = Field("", description="The session whose worktree is merged.")
    items: Text = Field(
        "", description="In place of `session`: the node whose worktrees are merged, one by one, if they succeeded."
    )
    where: Guard[Text] = Field("", description="An expression over `item`, `index` and `output` that picks some items.")
    discard_rest: Flag = Field(
        False, description="Remove the other items' worktrees. Their content stays in the run's snapshots."
    )
    resolve_with: Text = Field(
        "", description="A session whose agent resolves a conflict in the worktree, in a new conversation."
    )


class Wait(Check):
    """Lets some time pass, and takes `pass`. Without a duration it only joins or forks edges."""

    TRAITS: ClassVar[Traits] = Traits(tree=None, texts=("duration",), programs=(), may_be_first=True)

    kind: Literal["wait"] = Field(description="What this node is.")
    duration: Text = Field(
        "", description="How long it waits, such as `30s`. Tokens are replaced, as in `<specflow_n>m`."
    )


Node = Start | Step | Call | Gate | Command | Audit | Merge | Wait | End
Branching = Gate | Check
Fallible = Step | Call
ERROR = "error"  # the branch of a step or call that has failed for good
_UNBOUNDED = Branch.model_construct()
NODE_KINDS: dict[str, type[Node]] = {kind.__name__.lower(): kind for kind in get_args(Node)}


def named_session(node: Node) -> str:
    """The value of its `session` key, if its kind has one."""
    return str(vars(node).get("session", ""))  # `getattr` is slow on a model that lacks it


def speaking_session(node: Node) -> str:
    """The session whose agent it may start, if any."""
    return node.session if isinstance(node, Step) else node.resolve_with if isinstance(node, Merge) else ""


def is_for_each(node: Node | None) -> bool:
    return isinstance(node, Repeatable) and node.for_each not in (None, "")


def is_container(node: Node | None) -> bool:
    """Whether its work is that of the nodes or items inside it."""
    return type(node) is Call or is_for_each(node)


def lets_of(node: Node) -> dict[str, str]:
    return node.let if isinstance(node, _Computing) else {}


def output_schema_of(node: Node) -> dict[str, Any] | None:
    """With `forEach`, that of one item."""
    return node.output_schema if isinstance(node, (Step, Command)) else None


def branches_of(node: Node) -> dict[str, Branch]:
    """Those that an edge from it can name."""
    if isinstance(node, Fallible):
        return {ERROR: node.branches.get(ERROR, _UNBOUNDED)}
    return node.branches if isinstance(node, Branching) else {}


def bound_variable(branch: Branch) -> str | None:
    return (
        branch.max_traversals.strip("<>{}")
        if isinstance(branch.max_traversals, str) and branch.max_traversals != UNLIMITED
        else None
    )


def stand_ins(node: Branching, spent: str) -> list[str]:
    """The branches that may be taken in the place of a spent one. A verdict can be overruled, but not a conflict."""
    has_merged_nothing = isinstance(node, Merge) and spent == node.BAD
    return [key for key in node.branches if key != spent and not (has_merged_nothing and key == Merge.GOOD)]


def fallback(node: Branching, spent: str) -> str:
    """Its `whenSpent`, if that can be taken."""
    return instead if (instead := node.branches[spent].when_spent) in stand_ins(node, spent) else ""


def answers_when_spent(node: Branching) -> list[str]:
    return [*node.branches, node.RETRY] if isinstance(node, Merge) else [*node.branches]


def shown_line(line: str | list[str]) -> str:
    return line if isinstance(line, str) else shlex.join(line)


def main_text(node: Node | None) -> str:
    """What the node does, in its author's words."""
    match node:
        case Step():
            return node.prompt
        case Gate():
            return node.decision_criteria
        case Command():
            return shown_line(node.run)
        case Call():
            return node.workflow
    return ""
