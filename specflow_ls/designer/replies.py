"""What the Designer page is told. `make schemas` derives `page/server.d.ts` from these types."""

from typing import Annotated, Any, Literal, TypedDict

from specflow_ls.designer.skipping import Skipped
from specflow_ls.service.replies import PageQuestion, StartVariable
from specflow_ls.workflow.agent_capabilities import AgentCapabilities


class Page(TypedDict, total=False):
    """Either `path` and `stamp`, or `fault`."""

    path: str
    stamp: str
    fault: str | None


class CanvasFrame(TypedDict):
    id: str
    title: str
    kind: str
    width: float
    height: float
    x: float
    y: float
    design: Page
    wireframe: Page | None
    described: str | None


class Project(TypedDict):
    name: str
    isReact: bool
    origin: str
    problems: list[str]
    styles: str
    frames: list[CanvasFrame]


class AgentRow(TypedDict):
    id: str
    offer: Annotated[dict[str, Any], AgentCapabilities] | None


class PreviewState(TypedDict):
    status: str
    fault: str
    commands: list[str]


class TalkRow(TypedDict):
    id: str
    logged: object
    agent: str
    title: str
    mode: str
    options: dict[str, str | bool]


class LiveTalk(TypedDict):
    id: str
    isBusy: bool
    question: PageQuestion | None
    logged: object


class Saved(TypedDict):
    """The current version's title, and the first files of the `count` that differ from it."""

    version: str | None
    unsaved: list[str]
    count: int


class Unanswered(TypedDict):
    id: str
    talk: str
    ending: str
    message: object


class StoredDraft(TypedDict):
    """The page has made the messages and the selection itself, and has their types."""

    revision: int
    message: object
    selected: object
    unanswered: list[Unanswered]


class DesignerFeed(TypedDict, total=False):
    """Each key replaces a part of the page's state."""

    host: dict[Literal["hasEditor"], bool]
    fault: str | None
    projects: list[str]
    references: list[str]
    agents: list[AgentRow]
    agentFault: str | None
    project: Project | None
    saved: Saved | None
    preview: PreviewState
    talks: list[TalkRow]
    live: LiveTalk | None
    draft: StoredDraft | None


class StartableWorkflow(TypedDict):
    path: str
    id: str
    variables: list[StartVariable]


class Handover(TypedDict):
    """The workflows that can run, and what one would get: a copy of `count` files, with `files` attached."""

    workflows: list[StartableWorkflow]
    files: list[str]
    count: int
    skipped: list[Skipped]


class Reference(TypedDict):
    """Of one that an earlier release imported, only the name is known."""

    name: str
    source: str
    at: int
    files: int
    skipped: list[Skipped]
    hasRules: bool
