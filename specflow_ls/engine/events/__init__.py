"""What a journal holds: a header, then events. These shapes are stored, so they change only by addition."""

from typing import Annotated

from pydantic import Field

from specflow_ls.engine.events.base import (
    ACCEPT,
    CLEAN,
    PLAY,
    REJECT,
    SUPERVISOR,
    WORDS,
    Author,
    Ending,
    Permissions,
    Purpose,
    QuestionKind,
)
from specflow_ls.engine.events.breakpoints import Breakpoint, BreakpointsSet, Stepping
from specflow_ls.engine.events.containers import (
    AgentChosen,
    CallAborted,
    CallOpened,
    Gathered,
    ItemsListed,
    Reopened,
    Waiting,
)
from specflow_ls.engine.events.control import (
    BudgetSpent,
    Continued,
    Interrupted,
    Noticed,
    Paused,
    PauseRequested,
    Played,
    Revised,
    Rewound,
    RunEnded,
    SecretKept,
    SecretMasked,
)
from specflow_ls.engine.events.header import Attempt, Checkout, Header, KeptSkill, NodeInfo, Rewind
from specflow_ls.engine.events.merges import (
    ConflictsMarked,
    MarkersWritten,
    Merged,
    MergeListed,
    MergePlanned,
    MergeSource,
    MergeTried,
    ResolutionJudged,
    TreesDiscarded,
    Unmerged,
)
from specflow_ls.engine.events.nodes import (
    Adopted,
    AdoptionApplied,
    Blocked,
    BranchPicked,
    Carried,
    Checked,
    Computed,
    Condition,
    FailureCaught,
    NodeFailed,
    NodeFinished,
    NodesSkipped,
    NodeStarted,
    OutputSaved,
    OutputValidated,
    Postponed,
    Restored,
)
from specflow_ls.engine.events.questions import Answered, Asked, Decided, Proposal, Supervised
from specflow_ls.engine.events.trees import (
    CheckoutReady,
    FileChange,
    RunDirChanged,
    ScratchDeclined,
    ScratchSet,
    Snapshot,
    TreeAfter,
    TreeBefore,
    TreeSeen,
    WorktreeMade,
)
from specflow_ls.engine.events.turns import (
    AttemptFailed,
    Chatted,
    HandedOver,
    SessionOpened,
    SettingsChanged,
    TurnEnded,
    TurnStarted,
    Used,
)

__all__ = [
    "ACCEPT",
    "CLEAN",
    "PLAY",
    "REJECT",
    "SUPERVISOR",
    "WORDS",
    "Adopted",
    "AdoptionApplied",
    "AgentChosen",
    "Answered",
    "Asked",
    "Attempt",
    "AttemptFailed",
    "Author",
    "Blocked",
    "BranchPicked",
    "Breakpoint",
    "BreakpointsSet",
    "BudgetSpent",
    "CallAborted",
    "CallOpened",
    "Carried",
    "Chatted",
    "Checked",
    "Checkout",
    "CheckoutReady",
    "Computed",
    "Condition",
    "ConflictsMarked",
    "Continued",
    "Decided",
    "Ending",
    "Event",
    "FailureCaught",
    "FileChange",
    "Gathered",
    "HandedOver",
    "Header",
    "Interrupted",
    "ItemsListed",
    "KeptSkill",
    "MarkersWritten",
    "MergeListed",
    "MergePlanned",
    "MergeSource",
    "MergeTried",
    "Merged",
    "NodeFailed",
    "NodeFinished",
    "NodeInfo",
    "NodeStarted",
    "NodesSkipped",
    "Noticed",
    "OutputSaved",
    "OutputValidated",
    "PauseRequested",
    "Paused",
    "Permissions",
    "Played",
    "Postponed",
    "Proposal",
    "Purpose",
    "QuestionKind",
    "Reopened",
    "ResolutionJudged",
    "Restored",
    "Revised",
    "Rewind",
    "Rewound",
    "RunDirChanged",
    "RunEnded",
    "ScratchDeclined",
    "ScratchSet",
    "SecretKept",
    "SecretMasked",
    "SessionOpened",
    "SettingsChanged",
    "Snapshot",
    "Stepping",
    "Supervised",
    "TreeAfter",
    "TreeBefore",
    "TreeSeen",
    "TreesDiscarded",
    "TurnEnded",
    "TurnStarted",
    "Unmerged",
    "Used",
    "Waiting",
    "WorktreeMade",
]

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
    | Unmerged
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
    | BreakpointsSet
    | Continued
    | Rewound
    | Restored
    | Adopted
    | AdoptionApplied
    | Played
    | RunEnded,
    Field(discriminator="type"),
]
