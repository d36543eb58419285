"""What the graph page is told. `make schemas` derives `page/server.d.ts` from these types."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from specflow_ls.diagram.overlay import EdgeMark
from specflow_ls.engine.addresses import Address, SessionId
from specflow_ls.engine.record import Control, NodeStatus, RunStatus
from specflow_ls.runs.attempts import AttemptSummary
from specflow_ls.runs.status import ChangedFile, HandledFailure
from specflow_ls.service.continuing import ContinuePreview
from specflow_ls.service.replies import PageQuestion, StartVariable


class Finding(TypedDict):
    severity: str
    message: str


class Problem(Finding):
    call: str | None  # the node that it is in, if that is a call
    node: str | None
    edge: int | None  # its `entry`
    offset: int
    line: int


class CalledFile(TypedDict):
    """A `CalledName`."""

    id: str
    path: str


class Part(TypedDict):
    """Inside an open call, ids begin with the call's, as in `fix/review`, and places are those in its `file`."""

    call: str
    file: CalledFile | None
    findings: list[Finding]
    offset: int
    line: int
    yaml: str


class NamedValue(TypedDict):
    name: str
    text: str


class GraphNode(Part):
    id: str
    kind: str
    title: str
    session: str | None
    hasAgent: bool
    text: str
    promptFiles: list[str]
    lets: list[NamedValue]
    branches: list[str]
    arguments: list[NamedValue]
    isForEach: bool
    calls: CalledFile | None  # if that was found
    canOpen: bool
    isOpen: bool


_From = TypedDict("_From", {"from": str})


class GraphEdge(Part, _From):
    """`entry` is where it is written, which the edges of a list share. `isBoundFixed`: the file has the number."""

    id: str
    index: int
    entry: int
    to: str
    label: str
    bound: str
    isBoundFixed: bool
    isOnError: bool
    conditions: list[str]


class Picture(TypedDict):
    """`nodes` and `edges` are in the order of their elements in `svg`."""

    version: str
    calledVersion: str  # changes with the called files
    name: str
    svg: str
    hasPositions: bool  # which a person has given to its nodes
    positionsFault: str | None
    nodes: list[GraphNode]
    edges: list[GraphEdge]
    sessions: dict[str, str]
    calledSessions: dict[str, str]
    variables: list[StartVariable]


class RunQuestion(PageQuestion):
    nodeId: Address
    files: list[str]  # that a gate shows
    session: str | None
    canChat: bool
    item: str | None  # the one that it holds


class OpenNode(TypedDict):
    status: NodeStatus
    blocked: str | None


class Handled(HandledFailure):
    item: str | None  # if it is one, which has taken no error edge


class RunState(TypedDict):
    """It is sent after most events, so nothing in it grows with the number of items."""

    id: str
    status: RunStatus
    finished: bool
    pausing: bool
    error: str | None
    exitCode: int | None
    outputs: list[NamedValue]
    dir: str
    handled: list[Handled]  # the first few
    handledCount: int
    agents: dict[SessionId, str]  # of the file that was started
    hasSnapshots: bool
    notices: list[str]
    rehearsal: bool
    origin: str | None
    continuedFrom: str | None
    changing: int  # how many activations have changed the main tree
    used: str
    controls: list[Control]
    canEdit: bool
    revisions: list[str]
    waiting: list[RunQuestion]  # the first ones
    waitingCount: int
    asked: int  # how many questions there have been
    resumable: list[SessionId]  # of the file that was started. Other sessions come with their nodes' marks
    busy: list[SessionId]
    open: dict[Address, OpenNode]  # those of which the journal's status does not say all


class Evaluation(TypedDict):
    """What a condition came to. `edges` are the ids of those that it decides on."""

    subject: str
    edges: list[str]
    when: str
    holds: bool
    why: str


class InnerSession(TypedDict):
    """Of an item, or of a node in a call."""

    id: SessionId
    agent: str
    used: bool


class NodeMark(TypedDict):
    """`changes` has only the first files, and `changed` counts them all."""

    status: str
    note: str
    activation: int
    beganAt: float | None
    endedAt: float | None
    branch: str | None
    reason: str | None
    error: str | None
    changes: list[ChangedFile]
    changed: int
    used: str
    evaluations: list[Evaluation]
    lets: list[NamedValue]
    notes: list[str]
    words: NotRequired[list[str]]  # that came with answers
    session: NotRequired[InnerSession]
    inputs: NotRequired[list[NamedValue]]  # these two are a call's
    outputs: NotRequired[list[NamedValue]]


class ItemList(TypedDict):
    """A merge has the items of another node, which are in the scope `of`."""

    labels: list[str]
    of: str | None


class MergeResult(TypedDict):
    status: Literal["to merge", "resolving", "merged", "conflict", "discarded"]
    reason: str


class Frame(TypedDict):
    """Nodes are named by their stored addresses, and an edge's id has its scope before it."""

    at: float
    status: RunStatus
    text: str
    nodes: dict[Address, NodeMark]
    edges: dict[str, Annotated[dict[str, Any], EdgeMark]]
    lists: NotRequired[dict[str, ItemList]]  # by scope
    results: NotRequired[dict[str, MergeResult]]  # by the merge's scope and the item's number


class OneActivation(TypedDict):
    node: Address
    activation: int


class AttemptRow(OneActivation):
    """`events` and `logged` change when there is more to read."""

    id: str
    number: int
    createdAt: float
    status: RunStatus
    finished: bool
    blocked: str | None
    waiting: list[RunQuestion]
    events: int
    logged: object


class EarlierAttempt(TypedDict):
    runId: str  # of the run that it is stored with
    number: int
    node: str
    status: RunStatus


class Column(AttemptSummary):
    """`text` is the prompt or the criteria that it had, as written."""

    text: str
    used: str


class PagePreview(ContinuePreview):
    """`text` is the prompt, the criteria or the command that the node will have."""

    text: str


class FileDiff(TypedDict):
    """`facts` are what its lines do not show."""

    path: str
    oldPath: str | None
    status: str
    facts: list[str]
    added: int
    removed: int
    lines: list[str]
    isCut: bool


class Diff(TypedDict):
    files: list[FileDiff]
    notes: list[str]


class WorkflowRow(TypedDict):
    path: str
    id: str
    root: str


class RunRow(TypedDict):
    """`sessions` has the agent of each session that can be resumed."""

    id: str
    path: str
    workflowId: str
    status: RunStatus
    rehearsal: bool
    createdAt: float
    isRevised: bool
    handled: int
    sessions: dict[SessionId, str]
    needsAnswer: bool
    waits: bool  # for an answer, or at a pause that a node has asked for
    endedAt: float | None


class Lists(TypedDict):
    workflows: list[WorkflowRow]
    runs: list[RunRow]
    inFront: dict[str, str]  # a run's id, by its workflow's path


class Cursor(TypedDict, total=False):
    node: str
    edge: int


class GraphFeed(TypedDict, total=False):
    """Each key replaces a part of the page's state. `frames` alone is added to."""

    host: dict[Literal["trusted", "hasEditor"], bool]
    lists: Lists
    picture: Picture
    broken: str | None
    unready: Literal["empty", "version 1"] | None  # the first edit sees to it
    problems: list[Problem]
    steps: list[str]
    cursor: Cursor | None
    run: RunState | None
    edited: bool
    undoneRuns: dict[str, str]  # by run: "undone" or "partly undone"
    attempts: list[AttemptRow]
    earlierAttempts: list[EarlierAttempt]
    undone: list[OneActivation]
    logged: object
    chats: dict[str, PageQuestion | None]
    frames: list[Frame]
