"""What the scripted model can answer, and what it is asked."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.project import Project
from tests.support.waiting import until


@dataclass
class Write:
    """A call of the agent's tool for writing a file. The agent then asks for another reply."""

    path: Path
    content: str
    after: str = ""  # what the model says first


@dataclass
class InRunDir:
    """A path for a `Write`, in the `run.dir` of a run that has yet to start."""

    project: Project
    name: str

    def __str__(self):
        return str(self.project.folder().artifacts / self.name)


@dataclass
class Call:
    """A call of a tool of the MCP server `specflow`, as OpenCode names those."""

    tool: str
    arguments: dict


@dataclass
class Shell:
    """A call of Claude's or Codex's tool for a shell line."""

    line: str


@dataclass
class Plan:
    """How Claude or Codex hands over a plan in plan mode."""

    text: str


@dataclass
class Refusal:
    """An HTTP error in place of a reply. `kind` is the error's type in the body."""

    status: int
    message: str
    kind: str = "invalid_request_error"


@dataclass
class Cut:
    """A text after which the stream breaks off."""

    text: str


@dataclass
class Uncounted:
    """A text for which no tokens are counted, as a gateway sends when a limit is reached."""

    text: str


@dataclass
class Held:
    """A text reply that is not sent until it is released."""

    text: str
    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def wait_until_reached(self):
        until(self.reached.is_set, f"the model to be asked for {self.text!r}")

    def release(self):
        self.released.set()


class Halting(Held):
    """A text reply that stops after its first half until it is released. For OpenCode and Gemini CLI."""

    def halted(self, events):
        yield next(events)
        self.reached.set()
        self.released.wait()
        yield from events


@dataclass
class Request:
    model: str
    messages: list[tuple[str, str]]  # role (user, assistant or tool) and text, without the system prompt
    has_tools: bool
    is_streamed: bool = True
    cue: str | None = None
    whole: str = field(default="", repr=False)  # as it was sent, with the system prompt

    def texts(self, role):
        return [text for author, text in self.messages if author == role and text]

    @property
    def prompt(self):
        return self.texts("user")[-1]

    @property
    def earlier_replies(self):
        return self.texts("assistant")
