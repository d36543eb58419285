"""The Aflow agent: a conversation that has the MCP tools, for a front that blocks."""

import queue
from collections.abc import AsyncIterator, Iterator, Mapping
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal

from specflow_ls.agents.turn import Prompt, Request, Response, TurnFailed
from specflow_ls.conversations.asking import ADDRESS_NAME, taking_questions
from specflow_ls.conversations.conversation import Conversation, Front, Setting, open_conversation
from specflow_ls.conversations.hosting import hosted_server
from specflow_ls.conversations.store import Stored
from specflow_ls.engine.events import Permissions
from specflow_ls.refusal import Refusal
from specflow_ls.runs.channel import Message
from specflow_ls.system.programs import own_module
from specflow_ls.templates import filled_template
from specflow_ls.workflow.question_parts import Part
from specflow_ls.workspace.layout import Workspace

wording = partial(filled_template, __package__)


def home_of(workspace: Workspace) -> Path:
    return workspace.folder / "agentflow" / "conversations"


@contextmanager
def open_aflow(workspace: Workspace, stored: Stored, permissions: Permissions) -> Iterator["Aflow"]:
    notes = stored.folder / "runs"
    tools = [*own_module("specflow_ls"), "mcp", "--root", str(workspace.root), "--permissions", permissions]

    aflow: Aflow | None = None

    async def ask_person(question: str) -> bool | None:
        return await aflow.ask_for_consent(question) if aflow else None

    @asynccontextmanager
    async def opened() -> AsyncIterator[Conversation | Refusal]:
        """A refusal is handed over as a value, or the task groups around it would wrap it."""
        async with (
            taking_questions(ask_person) as address,
            hosted_server("specflow", [*tools, "--note-runs", str(notes)], {ADDRESS_NAME: address}) as server,
        ):
            try:
                setting = Setting(wording("aflow", agent=stored.about.agent), [server])
                async with open_conversation(workspace, stored, setting) as conversation:
                    yield conversation
            except Refusal as refusal:
                yield refusal

    with start_blocking_portal() as portal:
        # Not a `with`: the front's exceptions, Ctrl-C above all, are not to be thrown into the event loop.
        manager = portal.wrap_async_context_manager(opened())
        conversation = manager.__enter__()
        try:
            if isinstance(conversation, Refusal):
                raise conversation
            notes.unlink(missing_ok=True)
            aflow = Aflow(portal, conversation, workspace.root, notes, permissions)
            try:
                yield aflow
            finally:
                aflow.cancel()
        finally:
            manager.__exit__(None, None, None)


class Aflow:
    """It is read like `runs.chat.Chat`."""

    def __init__(
        self, portal: BlockingPortal, conversation: Conversation, root: Path, notes: Path, permissions: Permissions
    ) -> None:
        self._portal = portal
        self._conversation = conversation
        self._root = root
        self._notes = notes
        self._permissions = permissions
        self._messages = queue.SimpleQueue[Message]()
        self._responses = queue.SimpleQueue[Response]()
        self._asking = portal.call(anyio.Lock)
        self._turn: Future[None] | None = None

    def say(self, said: str, prompt: str) -> None:
        self._responses = queue.SimpleQueue()
        self._turn = self._portal.start_task_soon(self._take, said, prompt)

    def events(self) -> Iterator[Message]:
        while True:
            yield (message := self._messages.get())
            if message["kind"] == "done":
                return

    def respond(self, choice: str | None, values: Mapping[str, Any]) -> None:
        self._responses.put(Response(choice, values))

    def cancel(self) -> None:
        if self._turn:
            self._turn.cancel()
            self.respond(None, {})

    def touched_runs(self) -> list[str]:
        """That the agent has set going or edited since the last call."""
        with suppress(FileNotFoundError):
            ids = self._notes.read_text("utf-8").split()
            self._notes.unlink()
            return list(dict.fromkeys(ids))
        return []

    async def ask_for_consent(self, question: str) -> bool | None:
        """For a tool. `--permissions` does not answer it, and between turns nobody would see it."""
        if self._turn is None or self._turn.done():
            return None
        parts = [Part(kind="text", text=question)]
        response = await self._ask(Request("elicitation", "Do you agree?", parts, {"yes": "", "no": ""}))
        return {"yes": True, "no": False}.get(response.choice or "")

    async def _take(self, said: str, prompt: str) -> None:
        outcome: Message = {"cancelled": True}
        try:
            await self._conversation.turn(said, Prompt(prompt, self._root), Front(self._show, self._ask))
            outcome = {}
        except (TurnFailed, Refusal, OSError) as error:
            outcome = {"error": str(error)}
        finally:
            self._messages.put({"kind": "done", **outcome})

    def _show(self, kind: str, /, **fields: Any) -> None:
        if kind != "prompt":
            self._messages.put({"kind": kind, **fields})

    async def _ask(self, request: Request) -> Response:
        if request.kind == "permission" and self._permissions != "ask":
            return Response(request.by_policy(allow=self._permissions == "allow"))
        async with self._asking:
            self._messages.put(request.as_message())
            response = await anyio.to_thread.run_sync(self._responses.get, abandon_on_cancel=True)
        return Response(response.choice or request.refusal, response.values)
