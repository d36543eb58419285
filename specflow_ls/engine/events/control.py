"""What happens to a run as a whole."""

from typing import Any, Literal

from specflow_ls.engine.addresses import Address, SessionId
from specflow_ls.engine.events.base import Author, BaseEvent, Ending
from specflow_ls.engine.events.header import KeptSkill, NodeInfo


class BudgetSpent(BaseEvent):
    type: Literal["budget-spent"] = "budget-spent"
    text: str


class Noticed(BaseEvent):
    """Something about the run's files or a turn that a person should know."""

    type: Literal["noticed"] = "noticed"
    text: str


class Revised(BaseEvent):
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
    file_text: str | None = None  # the file's text, if this one has that merged with the run's own edits
    from_draft: bool | None = None  # it was made in the file that Edit run opens


class SecretMasked(BaseEvent):
    """From here on, this secret's mask in a text is a real one, even to a runner that lacks the secret."""

    type: Literal["secret-masked"] = "secret-masked"
    name: str


class SecretKept(BaseEvent):
    """A text that a command's `env` makes a secret of. Everywhere else, the mask with this name stands for it."""

    type: Literal["secret-kept"] = "secret-kept"
    name: str
    text: str


class Interrupted(BaseEvent):
    type: Literal["interrupted"] = "interrupted"
    reason: str | None = None


class PauseRequested(BaseEvent):
    type: Literal["pause-requested"] = "pause-requested"


class Paused(BaseEvent):
    type: Literal["paused"] = "paused"


class Continued(BaseEvent):
    """The events so far are an earlier run's. What failed or was cut off there is open again."""

    type: Literal["continued"] = "continued"
    left_failed: list[Address] | None = None  # items, while another one runs again alone


class Rewound(BaseEvent):
    """Some of the earlier run's activations are not among the events so far."""

    type: Literal["rewound"] = "rewound"
    sessions: list[SessionId] = []  # that know of those, and so get new conversations
    repeating: list[Address] = []  # steps whose earlier work is still in the files


class Played(BaseEvent):
    type: Literal["played"] = "played"


class RunEnded(BaseEvent):
    type: Literal["run-ended"] = "run-ended"
    status: Ending
    error: str | None = None
    exit_code: int | None = None  # of a failure end
    outputs: dict[str, Any] | None = None
    lacks_outputs: bool | None = None  # only those have failed, so Continue can compute them again
