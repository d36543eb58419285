"""The first line of a journal."""

from pydantic import Field

from specflow_ls.engine.addresses import Address, SessionId, TreeId
from specflow_ls.engine.events.base import Permissions, Stored
from specflow_ls.engine.events.questions import Asked
from specflow_ls.engine.events.trees import Snapshot


class NodeInfo(Stored):
    kind: str
    session: SessionId | None = None
    each: bool | None = None  # it has `forEach`, and its items do the work


class KeptSkill(Stored):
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


class Checkout(Stored):
    """The linked worktree in which the whole run works. It takes the place of the main tree."""

    path: str  # absolute, or from the workspace
    branch: str
    base: str  # the branch's commit when the run began
    is_new: bool
    is_branch_new: bool = False


class Attempt(Stored):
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


class Rewind(Stored):
    """How a continued run went back to its node."""

    activation: int
    restored: bool
    attempt: int | None = None


class Header(Stored):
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
