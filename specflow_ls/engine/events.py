"""What a journal holds: a header, then events. These shapes are stored, so they change only by addition."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from specflow_ls.engine.addresses import Address, SessionId, TreeId
from specflow_ls.workflow.forms import FormField

Permissions = Literal["ask", "allow", "deny"]
Purpose = Literal["step", "gate", "repair", "handoff"]
Ending = Literal["success", "error", "stopped"]
QuestionKind = Literal[
    "pause",
    "budget",
    "gate",
    "spent-branch",
    "permission",
    "elicitation",
    "own-changes",
    "decision",
    "checkpoint",
    "consent",
]
Author = Literal["person", "supervisor", "agent"]

ACCEPT, REJECT = "accept", "reject"  # whether changes were a person's own
SUPERVISOR = SessionId("Supervisor")  # its session. No id in a workflow has a capital
WORDS = "text"  # the field for a person's own words
CLEAN = "clean"  # in place of a blob, for a submodule with no uncommitted work
PLAY = "play"  # the one choice at a pause or a reached budget


class _Stored(BaseModel):
    model_config = ConfigDict(
        frozen=True, alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )


class NodeInfo(_Stored):
    kind: str
    session: SessionId | None = None
    each: bool | None = None  # it has `forEach`, and its items do the work


class KeptSkill(_Stored):
    """As it was when the run began."""

    description: str
    path: str
    body: str | None = None  # only of one that the workflow calls
    has_files: bool = False
    for_models: bool = True

    @property
    def folder(self) -> str:
        """Its file has this name in some case, after either system's separator."""
        return self.path[: -len("/SKILL.md")]


class Checkout(_Stored):
    """The linked worktree in which the whole run works. It takes the place of the main tree."""

    path: str  # absolute, or from the workspace
    branch: str
    base: str  # the branch's commit when the run began
    is_new: bool
    is_branch_new: bool = False


class Snapshot(_Stored):
    tree: str  # git's id of all the files that it does not ignore
    head: str  # the branch and commit that are checked out
    exact: str | None = None  # of a session's worktree: the same files, as their real bytes
    unreadable: list[str] | None = None  # the paths of which nothing is known
    nested: dict[str, str] | None = None  # a digest of the uncommitted work in each submodule that has any
    real: str | None = None  # a manifest of the files whose real bytes or permissions git's view may lack


class Attempt(_Stored):
    """Makes a run one more try at a node of another run. It works in a tree of its own, and ends with that node."""

    of: str
    number: int
    node: Address
    activation: int
    tree: TreeId  # in which the original worked
    files: Snapshot  # as that tree was before
    commit: str  # that was checked out there
    keeps_changes: bool  # not those of a gate, or of a step that has a scratch tree anyway
    has_other_agent: bool


class Rewind(_Stored):
    """How a continued run went back to its node."""

    activation: int
    restored: bool
    attempt: int | None = None


class Header(_Stored):
    """Enough to show a run without reading its snapshot."""

    format: int = 2
    reading: int = 2  # 1 if it began in journal format 1, whose workflows had no names and no conditions
    id: str
    workflow_id: str
    name: str
    path: str  # relative to the workspace, if the file is inside it
    created_at: float
    rehearsal: bool
    permissions: Permissions
    variables: dict[str, str]
    sessions: dict[SessionId, str]  # the agent of each session
    nodes: dict[Address, NodeInfo]
    files: dict[str, str] = {}  # the prompt files by their names in the workflow, and what it calls (`CalledName`)
    outputs: list[str] = []  # the names of those that the workflow declares
    agents: dict[str, str] = {}  # that the person chose at the start, by session. The empty name stands for all
    models: dict[str, str] = {}  # likewise
    git: bool = False  # whether its trees are snapshotted
    store: str | None = Field(None, pattern=r"^\w+$")  # the run whose snapshots it shares, if not its own
    jobs: int = 1  # how many nodes may work at once
    skills: dict[str, KeptSkill] | None = None  # None if the workflow calls none
    checkout: Checkout | None = None
    never_ask: bool = False  # the run makes the decisions that steps ask for, where one is safe
    paths: list[str] = []  # attached to the first step of each conversation
    dynamic: bool = False  # it stops after each activation, for a person or the SUPERVISOR
    steered_by_agent: bool = False  # those stops are for the agent that started it through MCP
    max_edits: int = 0  # that the supervisor may make
    continued_from: str | None = None
    again_from: Address | None = None  # the node that a continued run was rewound to
    rewind: Rewind | None = None
    attempt: Attempt | None = None
    inherited: int = 0  # how many events were copied from the earlier run

    def paused_session(self, question: "Asked") -> SessionId | None:
        """The session of the step whose pause this is. A chat with it replaces the step's output."""
        node = self.nodes[question.node]
        return node.session if question.kind == "pause" and node.kind == "step" else None


class _Event(_Stored):
    n: int = 0  # the journal sets both: the event's number, and the time
    at: float = 0


class NodeStarted(_Event):
    type: Literal["node-started"] = "node-started"
    node: Address
    fresh: bool | None = None  # its session begins a new conversation
    stem: str | None = None  # of the ids of its trees, where an activation that was taken back has the usual one


class ItemsListed(_Event):
    type: Literal["items-listed"] = "items-listed"
    node: Address
    items: list[Any]
    session: SessionId | None = None  # whose agent each item gets


class AgentChosen(_Event):
    """For an item's session, before its first turn."""

    type: Literal["agent-chosen"] = "agent-chosen"
    node: Address
    session: SessionId
    agent: str
    model: str | None = None


class CallOpened(_Event):
    """The called workflow begins. This is all that observers need of it."""

    type: Literal["call-opened"] = "call-opened"
    node: Address
    arguments: dict[str, str]  # with masks for secrets, which only a command gets
    nodes: dict[Address, NodeInfo]
    sessions: dict[SessionId, str]  # without those that it shares with its caller
    model: str | None = None


class CallAborted(_Event):
    """For a cause that is no node's. Nothing more begins in the call, which fails when its work has ended."""

    type: Literal["call-aborted"] = "call-aborted"
    node: Address
    error: str
    by_budget: bool | None = None


class Gathered(_Event):
    """All that is inside a call or for-each node has ended."""

    type: Literal["gathered"] = "gathered"
    node: Address
    output: str  # JSON
    error: str | None = None
    exit_code: int | None = None  # of the called workflow's failure end
    is_verdict: bool | None = None  # it failed with nothing left to do, so Continue begins it anew


class Reopened(_Event):
    """After Continue, a node inside another that had failed or was cancelled. It has waited for its tree and a job."""

    type: Literal["reopened"] = "reopened"
    node: Address


class Waiting(_Event):
    """Some items wait for a person, and nothing else can go on."""

    type: Literal["waiting"] = "waiting"


class Condition(_Stored):
    """What a `when` came to."""

    holds: bool
    why: str = ""  # the names that it read, with their values


class Computed(_Event):
    """The values of a node's `let`."""

    type: Literal["computed"] = "computed"
    node: Address
    values: dict[str, Any]


class NodeFinished(_Event):
    type: Literal["node-finished"] = "node-finished"
    node: Address
    branch: str | None = None
    source: Address | None = None  # the step whose output a gate passes on
    conditions: dict[int, Condition] | None = None  # by edge. One that does not hold is not taken


class NodeFailed(_Event):
    type: Literal["node-failed"] = "node-failed"
    node: Address
    error: str
    login_needed: bool = False
    blameless: bool | None = None  # another node may have caused it
    in_expression: bool | None = None  # so any work that it has done stands
    by_budget: bool | None = None  # a called workflow's. No error edge takes that, but `continueOnError` does
    fatal: bool | None = None  # no error edge and no `continueOnError` around it takes this


class FailureCaught(_Event):
    """A step or call has failed for good, and goes on to its error edges."""

    type: Literal["failure-caught"] = "failure-caught"
    node: Address
    error: str


class HandedOver(_Event):
    """Another agent takes a session over, because of `error` in a turn of `node`, or because a person chose it."""

    type: Literal["handed-over"] = "handed-over"
    session: SessionId
    agent: str
    node: Address | None = None
    error: str | None = None


class OutputSaved(_Event):
    type: Literal["output-saved"] = "output-saved"
    node: Address


class BudgetSpent(_Event):
    type: Literal["budget-spent"] = "budget-spent"
    text: str


class NodesSkipped(_Event):
    type: Literal["nodes-skipped"] = "nodes-skipped"
    nodes: list[Address]


class TurnStarted(_Event):
    type: Literal["turn-started"] = "turn-started"
    node: Address
    session: SessionId
    purpose: Purpose
    edge: int | None = None  # of a handoff


class TurnEnded(_Event):
    type: Literal["turn-ended"] = "turn-ended"
    node: Address
    text: str


class AttemptFailed(_Event):
    """A turn failed, and will be tried again."""

    type: Literal["attempt-failed"] = "attempt-failed"
    node: Address
    error: str


class Used(_Event):
    """What a turn took, however it ended. None: the agent did not say."""

    type: Literal["used"] = "used"
    node: Address | None = None
    session: SessionId
    seconds: float
    tokens: int | None = None
    cost_usd: float | None = None
    session_cost_usd: float | None = None  # the agent's running total, from which the next turn's cost follows
    model: str | None = None


class SessionOpened(_Event):
    type: Literal["session-opened"] = "session-opened"
    session: SessionId
    acp_session_id: str
    lost: str | None = None  # why the session's earlier conversation could not be loaded
    planned: bool | None = None  # it was left on purpose, by a takeover or a rewind


class SettingsChanged(_Event):
    """An agent has changed its session's mode or options by itself. Most forget that when the session is loaded."""

    type: Literal["settings-changed"] = "settings-changed"
    session: SessionId
    node: Address | None = None
    mode: str = ""
    options: dict[str, str | bool] = {}


class Chatted(_Event):
    """A person's turn with a session. With `node`, the reply is that paused step's new output."""

    type: Literal["chatted"] = "chatted"
    session: SessionId
    text: str
    node: Address | None = None


class BranchPicked(_Event):
    type: Literal["branch-picked"] = "branch-picked"
    node: Address
    branch: str
    reason: str
    conditions: dict[str, Condition] | None = None  # by branch, as far as they were evaluated


class Proposal(_Stored):
    """A new text for the workflow, made on revision `base`."""

    text: str
    base: int
    by: Author
    reason: str = ""
    files_digest: str | None = None  # of the files that it newly names, as they were when the person was asked


class Asked(_Event):
    type: Literal["asked"] = "asked"
    id: str
    kind: QuestionKind
    node: Address
    text: str
    choices: list[str]
    labels: dict[str, str] = {}
    detail: str = ""
    fields: list[FormField] = []
    form_choices: list[str] = [ACCEPT]  # those that come with the values of `fields`
    paths: list[str] = []  # that `accept` takes for a person's own changes
    proposal: Proposal | None = None  # that waits for consent
    show: list[str] = []  # files to read first, from the workspace in the run's main tree

    @property
    def in_turn(self) -> bool:
        """An agent is waiting for the answer, so the question ends with its turn."""
        return self.kind in ("permission", "elicitation")

    @property
    def option_lines(self) -> list[str]:
        """What the choices mean, wherever only their names are shown."""
        if self.kind == "elicitation":
            return [line for field in self.fields for line in field.option_lines]
        labels = self.labels if self.kind in ("decision", "permission") else {}
        return [f"{key}: {label}" for key, label in labels.items() if label]

    def name_of(self, choice: str) -> str:
        """For a button. The value of a form's option may mean nothing to a person."""
        name = self.fields[0].name_of(choice) if self.kind == "elicitation" and self.fields else choice
        return choice if name in self.choices else name

    @property
    def ends_with_play(self) -> bool:
        return self.kind in ("pause", "budget", "checkpoint")


class Answered(_Event):
    type: Literal["answered"] = "answered"
    id: str
    choice: str
    text: str | None = None  # the person's own words


class Decided(_Event):
    """What a step asked, and the answer that its next turn gets."""

    type: Literal["decided"] = "decided"
    node: Address
    question: str
    answer: str
    why: str | None = None  # of a decision that no person made

    def __str__(self) -> str:
        return f"{self.question} → {self.answer}" + (f" ({self.why})" if self.why else "")


class Blocked(_Event):
    """A turn waits for something other than a person. With no reason, it has stopped waiting."""

    type: Literal["blocked"] = "blocked"
    node: Address
    reason: str | None = None


class FileChange(_Stored):
    """Paths are relative to the tree's workspace. `before` and `after` are git's blobs, None where there is no file."""

    path: str
    before: str | None = None
    after: str | None = None
    old_path: str | None = None  # of a renamed file

    @property
    def status(self) -> str:
        return "renamed" if self.old_path else "added" if not self.before else "modified" if self.after else "deleted"

    @property
    def paths(self) -> list[str]:
        return [self.old_path, self.path] if self.old_path else [self.path]


class TreeBefore(_Event):
    """A node begins to work."""

    type: Literal["tree-before"] = "tree-before"
    node: Address
    tree: TreeId
    snapshot: Snapshot

    @property
    def key(self) -> str:
        """Names the work that follows, in every run that inherits it."""
        return f"{self.node}@{self.at}"


class TreeAfter(_Event):
    """It has stopped. Only the first release stored an `error`, and then nobody knows what it changed."""

    type: Literal["tree-after"] = "tree-after"
    node: Address
    snapshot: Snapshot | None = None
    changes: list[FileChange] = []
    error: str | None = None


class TreeSeen(_Event):
    """What a gate's agent could look at, if a person has had time to change it since the last snapshot."""

    type: Literal["tree-seen"] = "tree-seen"
    node: Address
    tree: TreeId
    snapshot: Snapshot


class RunDirChanged(_Event):
    type: Literal["run-dir-changed"] = "run-dir-changed"
    by: list[Address]  # the nodes that may have done it. With none, it was a person
    changes: str  # a blob in the store


class WorktreeMade(_Event):
    type: Literal["worktree-made"] = "worktree-made"
    tree: TreeId = Field(validation_alias="session", serialization_alias="session")
    path: str  # absolute, or from the workspace
    commit: str  # of the main tree's content at that time
    parent: str | None = None  # the main tree's HEAD, if that content had uncommitted work
    base: str  # its tree after `setup`
    exact: str | None = None
    is_copy: bool | None = None  # for `workspace: scratch`, so its work is never wanted


class ScratchSet(_Event):
    """A node's scratch tree now has the content of `snapshot`, which is of the main tree."""

    type: Literal["scratch-set"] = "scratch-set"
    node: Address
    tree: TreeId = Field(validation_alias="session", serialization_alias="session")
    path: str  # absolute, or from the workspace
    snapshot: Snapshot
    parent: TreeId | None = None  # in the place of the main tree


class ScratchDeclined(_Event):
    """The repository has no commit, so the run's `scratch` sessions act as `read-only`."""

    type: Literal["scratch-declined"] = "scratch-declined"


class CheckoutReady(_Event):
    """The run's own worktree is made and set up."""

    type: Literal["checkout-ready"] = "checkout-ready"


class MergePlanned(_Event):
    """Written before the first file, so that a merge which is cut off can be taken back."""

    type: Literal["merge-planned"] = "merge-planned"
    node: Address
    theirs: str
    exact: str | None = None
    change: str | None = None  # the writer's name for it
    output: str = ""  # the node's, if it succeeds
    brought: list[str] = []  # the new files that the main tree ignores, from its top


class Merged(_Event):
    type: Literal["merged"] = "merged"
    node: Address
    tree: TreeId = Field(validation_alias="session", serialization_alias="session")
    base: str  # the worktree's tree that is now in the main one
    exact: str | None = None
    brought: list[str] = []
    into: TreeId | None = None  # in the place of the main tree


class MergeSource(_Stored):
    tree: TreeId
    index: int
    item: Address | None = None  # None for a session's worktree


class MergeListed(_Event):
    """The worktrees that a merge takes, one by one."""

    type: Literal["merge-listed"] = "merge-listed"
    node: Address
    sources: list[MergeSource]
    earlier: int = 0  # how many more an earlier try has merged
    rest: list[TreeId] = []  # to discard afterwards
    session: SessionId | None = None  # whose agent resolves conflicts


class MergeTried(_Event):
    """For the first worktree that was left."""

    type: Literal["merge-tried"] = "merge-tried"
    node: Address
    merged: bool
    reason: str
    output: str
    to_resolve: Snapshot | None = None  # the worktree, if an agent is to resolve its conflict now


class ConflictsMarked(_Event):
    """A worktree is about to get the main tree's side. Until the resolution is judged, it must not be merged."""

    type: Literal["conflicts-marked"] = "conflicts-marked"
    node: Address
    tree: TreeId
    before: str  # its exact tree
    marked: str  # and that with the markers
    base: str  # the main tree's side
    exact: str
    paths: list[str]  # from the top


class MarkersWritten(_Event):
    type: Literal["markers-written"] = "markers-written"
    node: Address


class ResolutionJudged(_Event):
    """With a `reason`, it was refused, and the worktree is as it was before."""

    type: Literal["resolution-judged"] = "resolution-judged"
    node: Address
    tree: TreeId
    reason: str | None = None
    is_late: bool | None = None  # a rewind had dropped its step, so it counts as no try


class TreesDiscarded(_Event):
    """Their work is not wanted, and only the snapshots have it."""

    type: Literal["trees-discarded"] = "trees-discarded"
    node: Address
    trees: list[TreeId]


class Postponed(_Event):
    """A node cannot work now. The run pauses, and Play tries again."""

    type: Literal["postponed"] = "postponed"
    node: Address
    reason: str


class Noticed(_Event):
    """Something about the run's files or a turn that a person should know."""

    type: Literal["noticed"] = "noticed"
    text: str


class Checked(_Event):
    """The result of a command, audit, merge or wait."""

    type: Literal["checked"] = "checked"
    node: Address
    branch: str
    reason: str
    output: str
    seconds: float = 0
    exit_code: int | None = None  # of a command that came to its end
    step: Address | None = None  # that an audit checked
    undeclared: list[str] = []  # changes that a person may accept as their own
    foreign: list[str] = []  # those of them that were made while no node worked
    doubt: str | None = None  # what a person has to hear before the run goes on


class OutputValidated(_Event):
    """The JSON in a step's reply fits its schema, and is now its output."""

    type: Literal["output-validated"] = "output-validated"
    node: Address
    text: str


class Carried(_Event):
    """The diff for an edge with `carry: diff`."""

    type: Literal["carried"] = "carried"
    node: Address
    edge: int
    text: str


class Revised(_Event):
    """The run goes on with another text of its workflow. The rest is what observers need of that text."""

    type: Literal["revised"] = "revised"
    text: str
    by: Author
    reason: str = ""
    nodes: dict[Address, NodeInfo]
    sessions: dict[SessionId, str]
    variables: dict[str, str]
    skills: dict[str, KeptSkill] | None = None
    reading: int = 2
    files: dict[str, str] = {}
    outputs: list[str] = []
    skipped: list[Address] = []  # the nodes that are still out of reach
    withdrawn: list[str] = []  # questions that no longer fit
    from_file: bool | None = None  # the text was the workflow's file's, and no edit of the run alone


class Supervised(_Event):
    """The supervisor has seen a node's output, and the workflow stays as it is."""

    type: Literal["supervised"] = "supervised"
    node: Address
    reason: str
    refused: str | None = None  # why the edit that it wanted was not made


class SecretMasked(_Event):
    """From here on, this secret's mask in a text is a real one, even to a runner that lacks the secret."""

    type: Literal["secret-masked"] = "secret-masked"
    name: str


class SecretKept(_Event):
    """A text that a command's `env` makes a secret of. Everywhere else, the mask with this name stands for it."""

    type: Literal["secret-kept"] = "secret-kept"
    name: str
    text: str


class Interrupted(_Event):
    type: Literal["interrupted"] = "interrupted"
    reason: str | None = None


class PauseRequested(_Event):
    type: Literal["pause-requested"] = "pause-requested"


class Paused(_Event):
    type: Literal["paused"] = "paused"


class Continued(_Event):
    """The events so far are an earlier run's. What failed or was cut off there is open again."""

    type: Literal["continued"] = "continued"
    left_failed: list[Address] | None = None  # items, while another one runs again alone


class Rewound(_Event):
    """Some of the earlier run's activations are not among the events so far."""

    type: Literal["rewound"] = "rewound"
    sessions: list[SessionId] = []  # that know of those, and so get new conversations
    repeating: list[Address] = []  # steps whose earlier work is still in the files


class Restored(_Event):
    """The changes of a step's failed turns have been taken back."""

    type: Literal["restored"] = "restored"
    node: Address


class Adopted(_Event):
    """The node's turns so far were those of an attempt, whose changes it has yet to make."""

    type: Literal["adopted"] = "adopted"
    node: Address
    attempt: int
    changes: list[tuple[Snapshot, Snapshot]]
    force: bool = False


class AdoptionApplied(_Event):
    type: Literal["adoption-applied"] = "adoption-applied"
    node: Address


class Played(_Event):
    type: Literal["played"] = "played"


class RunEnded(_Event):
    type: Literal["run-ended"] = "run-ended"
    status: Ending
    error: str | None = None
    exit_code: int | None = None  # of a failure end
    outputs: dict[str, Any] | None = None
    lacks_outputs: bool | None = None  # only those have failed, so Continue can compute them again


Event = Annotated[
    NodeStarted
    | NodeFinished
    | NodeFailed
    | NodesSkipped
    | ItemsListed
    | AgentChosen
    | CallOpened
    | CallAborted
    | Gathered
    | Reopened
    | Waiting
    | MergeListed
    | MergeTried
    | ConflictsMarked
    | MarkersWritten
    | ResolutionJudged
    | TreesDiscarded
    | Computed
    | FailureCaught
    | HandedOver
    | OutputSaved
    | BudgetSpent
    | TurnStarted
    | TurnEnded
    | SessionOpened
    | SettingsChanged
    | Chatted
    | BranchPicked
    | Asked
    | Answered
    | Decided
    | Revised
    | Supervised
    | CheckoutReady
    | Blocked
    | TreeBefore
    | TreeAfter
    | TreeSeen
    | RunDirChanged
    | WorktreeMade
    | ScratchSet
    | ScratchDeclined
    | MergePlanned
    | Merged
    | Postponed
    | Noticed
    | Checked
    | OutputValidated
    | Carried
    | SecretMasked
    | SecretKept
    | Interrupted
    | AttemptFailed
    | Used
    | PauseRequested
    | Paused
    | Continued
    | Rewound
    | Restored
    | Adopted
    | AdoptionApplied
    | Played
    | RunEnded,
    Field(discriminator="type"),
]
