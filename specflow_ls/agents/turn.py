"""What goes into an agent's turn, and what comes out."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from specflow_ls.workflow.forms import CANCEL, FormField
from specflow_ls.workflow.nodes import Image
from specflow_ls.workflow.question_parts import Part, as_detail
from specflow_ls.workflow.settings import Settings

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
TOO_MUCH = "sent more than the limit of 64 MB in one message"


class TurnFailed(Exception):
    """The message is a whole sentence that names the cause. `lasting`: trying again would not help."""

    def __init__(self, message: str, *, lasting: bool = False, login_needed: bool = False) -> None:
        super().__init__(message)
        self.retryable = not (lasting or login_needed)
        self.login_needed = login_needed
        self.by_agent = False  # the turn itself failed, so another agent may do better


class Final(TurnFailed):
    """The cause is what the workflow or a person said. Another try would not help, and no other agent gets one."""

    def __init__(self, failure: TurnFailed | str) -> None:
        super().__init__(str(failure), lasting=True)


class AgentLeft(TurnFailed):
    """The agent exited in good order, without a word since the request: most likely before reading it."""


class EmptyTurn(TurnFailed):
    """The turn ended as usual, but with no tool call, and `reply` is blank or from no model.

    It has done something after all if it changed a file, which only the caller can tell.
    """

    def __init__(self, failure: TurnFailed, reply: str) -> None:
        super().__init__(str(failure))
        self.reply = reply


@dataclass(frozen=True)
class Leniency:
    """An agent that took a session over drops the modes and options that it lacks: they were written for another."""

    on_dropped: Callable[[str], None]  # it gets words such as `mode "plan"`
    firm_model: str | None = None  # which a person chose for this agent


@dataclass(frozen=True)
class Prompt:
    text: str
    root: Path  # what relative paths start from
    paths: Sequence[str] = ()
    images: Sequence[Image] = ()
    settings: Settings = field(default_factory=Settings)
    meta: Mapping[str, Any] | None = None
    # For a reply that may itself be a secret: it gets the whole reply unmasked, and gives what is reported for it.
    mask_reply: Callable[[str], str] | None = None
    counting_models: Collection[str | None] = ()  # those for which this agent has counted tokens before
    idle_timeout: float | None = None
    leniency: Leniency | None = None


@dataclass(frozen=True)
class Request:
    """An agent's question to a person. `labels` has each choice, with its name for people."""

    kind: Literal["permission", "elicitation"]
    title: str
    parts: list[Part]
    labels: dict[str, str]
    fields: list[FormField] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)  # choices that no person gets, since it is too large to show

    def by_policy(self, *, allow: bool) -> str | None:
        return permission_choice([*self.labels, *self.withheld], allow=allow)

    @property
    def refusal(self) -> str | None:
        """The choice that stands for no answer."""
        return permission_choice(self.labels, allow=False) if self.kind == "permission" else CANCEL

    def as_message(self) -> dict[str, Any]:
        """With `detail`, since the runner and its front may be of different releases."""
        dumps = {"fields": [one.model_dump() for one in self.fields], "parts": [one.model_dump() for one in self.parts]}
        return vars(self) | dumps | {"detail": as_detail(self.parts)}

    @classmethod
    def from_message(cls, message: Mapping[str, Any]) -> "Request":
        fields = [FormField(**field) for field in message["fields"]]
        parts = [Part(**part) for part in message.get("parts", [{"kind": "text", "text": message["detail"]}])]
        return cls(message["kind"], message["title"], parts, message["labels"], fields)


@dataclass(frozen=True)
class Response:
    choice: str | None
    values: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Consumption:
    """None: the agent did not say."""

    tokens: int | None = None
    cost_usd: float | None = None
    session_cost_usd: float | None = None
    model: str | None = None


class Report(Protocol):
    def __call__(self, kind: str, /, **fields: Any) -> None:
        """Take note of something an agent did or said. Secrets are already masked."""


def report_nothing(_: str, /, **__: Any) -> None:
    pass


class Listener(Protocol):
    """Follows one turn."""

    def report(self, kind: str, /, **fields: Any) -> None: ...

    def warn(self, text: str) -> None:
        """A notice that casts doubt on the turn's result."""

    def off_the_clock(self) -> AbstractContextManager[None]:
        """For a wait that is not the agent's time."""

    def settings_changed(self, settings: Settings) -> None:
        """By the agent itself, in this turn or after it."""

    def consumed(self, consumption: Consumption) -> None: ...

    async def ask(self, request: Request) -> Response: ...


def permission_choice(choices: Collection[str], *, allow: bool) -> str | None:
    kinds = ("allow_once", "allow_always") if allow else ("reject_once", "reject_always")
    return next((kind for kind in kinds if kind in choices), None)
