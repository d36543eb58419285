"""What goes into an agent's turn, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from specflow_ls.workflow.model import Image
from specflow_ls.workflow.settings import Settings

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
TOO_MUCH = "sent more than the limit of 64 MB in one message"


class TurnFailed(Exception):
    """The message is a whole sentence that names the cause."""

    def __init__(self, message: str, *, login_needed: bool = False) -> None:
        super().__init__(message)
        self.login_needed = login_needed


@dataclass(frozen=True)
class Prompt:
    text: str
    root: Path  # what relative paths start from
    paths: Sequence[str] = ()
    images: Sequence[Image] = ()
    settings: Settings = field(default_factory=Settings)
    meta: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class PermissionOption:
    id: str
    kind: str
    name: str


@dataclass(frozen=True)
class PermissionRequest:
    title: str
    detail: str
    options: list[PermissionOption]


class Report(Protocol):
    def __call__(self, kind: str, /, **fields: Any) -> None:
        """Take note of something an agent did or said. Secrets are already masked."""


class Listener(Protocol):
    """Follows one turn."""

    def report(self, kind: str, /, **fields: Any) -> None: ...

    async def permit(self, request: PermissionRequest) -> PermissionOption | None: ...


def option_for(request: PermissionRequest, *, allow: bool) -> PermissionOption | None:
    """Agents name their options freely, so only the kind tells what one does."""
    kinds = ("allow_once", "allow_always") if allow else ("reject_once", "reject_always")
    return next((option for kind in kinds for option in request.options if option.kind == kind), None)
