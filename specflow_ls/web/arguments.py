"""What pages send with their requests."""

from typing import Any, Literal

from pydantic import Field, StrictBool

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.events import Permissions
from specflow_ls.service.arguments import Argument, OfRun, OfSession
from specflow_ls.service.options import RunOptions, TryOptions, UndoOptions


class OfChanges(OfRun):
    """Those of the whole run, of an activation, or of one file in that."""

    node: Address | None = None
    activation: int | None = None
    path: str | None = None


class Play(OfRun):
    seen: int = 0  # how many questions the run had asked, as far as the page knew


class Try(OfRun, TryOptions):
    seen: int  # how many attempts the page knows of, so that a repeated request does not pay twice
    permissions: Permissions | None = None


class Undo(OfRun, UndoOptions):
    direction: Literal["undo", "redo"]


class OfShownFile(OfRun):
    """The question's `id`, and the file's place in its `show`."""

    id: str
    file: int


class Texts(Argument):
    texts: list[str]


class ChatTurn(OfSession):
    text: str


class ChatAnswer(OfSession):
    id: str
    choice: str
    values: dict[str, Any] = Field({})


class CalledFile(Argument):
    id: str
    path: str


class OfWorkflow(Argument):
    path: str


class View(Argument):
    """`run` is "latest" or "none" for the present text, or else a run's id, for its snapshot."""

    path: str | None = None
    run: str = "latest"
    design: str | None = None  # for the Designer: a project's name, or "" for none. `path` is then a folder


class OpenCalls(OfWorkflow):
    """`calls` are ids in the picture. With `run_id`, it is drawn from that run's own copies of the files."""

    run_id: str | None = None
    calls: list[str]


class OfCalled(OfWorkflow):
    file: CalledFile


class WithValues(OfWorkflow):
    variables: dict[str, str] = Field({})


class Programs(WithValues):
    supervisor: str | None = None
    agents: dict[str, str] = Field({})
    models: dict[str, str] = Field({})


class OfAgents(OfWorkflow):
    agents: list[str]


class Start(WithValues, RunOptions):
    rehearse: StrictBool
    beside: list[str] | None = None  # the unfinished runs that the form has named


class GoingOn(OfRun):
    question: str | None = None  # without one, it is Play


class SettleEdit(GoingOn):
    edit: str
    apply: StrictBool


class Reveal(OfWorkflow):
    """A node, or else an offset in the present text."""

    node: str | None = None
    offset: int = Field(0, ge=0)
    focus: bool = False


class Go(OfWorkflow):
    direction: Literal["undo", "redo"]


class NewName(Argument):
    root: str | None = None
    id: str


class Create(NewName):
    template: str
