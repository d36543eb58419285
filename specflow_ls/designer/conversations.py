"""A project's conversations while they are in use. A turn goes on when the page is closed or reloaded."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

import anyio
from filelock import BaseFileLock, FileLock, Timeout

from specflow_ls.agents.turn import Prompt, Request, Response, TurnFailed, report_nothing
from specflow_ls.conversations.conversation import Conversation, Front, Setting, open_conversation
from specflow_ls.conversations.store import Stored
from specflow_ls.designer.drafts import Drafts, Ending
from specflow_ls.designer.messages import Message, briefing
from specflow_ls.designer.projects import DesignProject, conversations_of, design_folder
from specflow_ls.refusal import Refusal
from specflow_ls.text import quoted
from specflow_ls.workflow.forms import read_answer
from specflow_ls.workspace.local_files import make_local_folder
from specflow_ls.workspace.writing import check_writable

_IDLE_SECONDS = 600  # after which its agent is ended
_Job = Callable[[Conversation], Awaitable[object]]


def turn_lock(project: DesignProject) -> BaseFileLock:
    """Held while an agent works on the project, so that no other window changes it meanwhile."""
    path = make_local_folder(project.workspace, conversations_of(project)) / "turn.lock"
    try:
        (lock := FileLock(check_writable(project.workspace.root, path), timeout=0, thread_local=False)).acquire()
    except Timeout as error:
        raise Refusal("An agent is at work on this project in another window. Wait for it.", "busy") from error
    return lock


class Talk:
    def __init__(self, project: DesignProject, stored: Stored) -> None:
        self.stored = stored
        self._lock: BaseFileLock | None = None
        self.asked: tuple[str, Request] | None = None  # with its id
        self._project = project
        self._jobs = asyncio.Queue[_Job | None]()
        self._host: asyncio.Task[None] | None = None
        self._turn = anyio.CancelScope()
        self._asking = anyio.Lock()
        self._questions = 0
        self._answer: asyncio.Future[Response] | None = None

    @property
    def is_busy(self) -> bool:
        return self._lock is not None

    async def send(self, said: str, prompt: Prompt, message: Message, retry_of: str | None = None) -> None:
        """Returns once the turn is under way. How it ends is in the log, and the message is kept until its answer."""
        drafts, turn_id = Drafts(self._project), secrets.token_hex(8)

        async def turn(conversation: Conversation) -> None:
            ending: Ending = "failed"
            try:
                await conversation.turn(said, prompt, Front(report_nothing, self._ask))
                ending = "answered"
            except anyio.get_cancelled_exc_class():
                ending = "cancelled" if self._turn.cancel_called else "cut off"
                raise
            finally:
                drafts.end_turn(turn_id, ending)

        await self._begin(turn, lambda: drafts.begin_turn(turn_id, self.stored.id, message, retry_of))

    async def connect(self) -> None:
        """Starts the agent, which then says what modes and models it has."""
        await self._begin(lambda conversation: conversation.session(report_nothing))

    def cancel(self) -> None:
        self._turn.cancel()

    def answer(self, question_id: str, choice: str, values: Mapping[str, Any]) -> None:
        if self.asked is None or self.asked[0] != question_id or self._answer is None or self._answer.done():
            raise Refusal("The agent no longer waits for this answer.", "outdated")
        if (request := self.asked[1]).kind == "elicitation":
            choice, values = read_answer(request.fields, choice, values)
        elif choice not in request.labels:
            raise Refusal(f"{quoted(choice)} does not answer this question.", "invalid-input")
        self._answer.set_result(Response(choice, values))

    async def close(self) -> None:
        if self._host and not self._host.done():
            self._jobs.put_nowait(None)
            await asyncio.shield(self._host)

    async def _begin(self, job: _Job, first: Callable[[], None] = lambda: None) -> None:
        """`first` is called once nothing else can refuse the job."""
        if self.is_busy:
            raise Refusal("The agent is at work. Wait for it, or cancel its turn.", "busy")
        self._lock, self._turn = turn_lock(self._project), anyio.CancelScope()
        try:
            if self._host is None or self._host.done():
                opened = asyncio.get_running_loop().create_future()
                self._host = asyncio.ensure_future(self._hold_open(opened))
                await opened
            first()
        except BaseException:
            self._release()
            raise
        self._jobs.put_nowait(job)

    async def _hold_open(self, opened: "asyncio.Future[None]") -> None:
        project, references = self._project, design_folder(self._project.workspace, "references")
        setting = Setting(briefing(project), cwd=project.folder, folders=(references,))
        try:
            make_local_folder(project.workspace, references)  # a session's folders are fixed when it begins
            async with open_conversation(project.workspace, self.stored, setting) as conversation:
                opened.set_result(None)
                while job := await self._next_job():
                    await self._do(job, conversation)
        except (Refusal, OSError) as refusal:
            opened.set_exception(refusal)

    async def _next_job(self) -> _Job | None:
        with suppress(TimeoutError):
            return await asyncio.wait_for(self._jobs.get(), _IDLE_SECONDS)
        self._host = None
        return None

    async def _do(self, job: _Job, conversation: Conversation) -> None:
        try:
            with self._turn:
                await job(conversation)
            if self._turn.cancelled_caught:
                conversation.note("Cancelled.")
        except (TurnFailed, Refusal, OSError) as failure:
            conversation.note(str(failure))
        finally:
            self._release()

    def _release(self) -> None:
        if self._lock:
            self._lock.release()
        self._lock = None

    async def _ask(self, request: Request) -> Response:
        async with self._asking:
            self._questions += 1
            self.asked, self._answer = (f"q{self._questions}", request), asyncio.get_running_loop().create_future()
            try:
                return await self._answer
            finally:
                self.asked = None
