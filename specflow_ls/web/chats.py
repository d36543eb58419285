"""Chat from a page, a turn at a time. The page reads what is said from the run's log."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from specflow_ls.agents.turn import Request
from specflow_ls.engine.addresses import SessionId
from specflow_ls.refusal import Refusal
from specflow_ls.runs.channel import Message
from specflow_ls.runs.chat import Chat, check_done
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.log import LogWriter
from specflow_ls.service.replies import PageQuestion, describe_request
from specflow_ls.text import quoted
from specflow_ls.workflow.forms import read_answer


class Chats:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._busy: dict[tuple[str, str], Chat] = {}  # by run and session
        self._requests: dict[tuple[str, str], tuple[Request, PageQuestion]] = {}
        self._asked = 0

    def of(self, run_id: str) -> dict[str, PageQuestion | None]:
        """The sessions in which a turn is under way, each with what its agent asks."""
        asked = {session: self._requests.get((run, session)) for run, session in list(self._busy) if run == run_id}
        return {session: one[1] if one else None for session, one in asked.items()}

    def turn(self, run: Run, session: str, text: str) -> None:
        """Returns when the agent has replied."""
        key = run.id, session
        with closing(Chat(run, SessionId(session))) as chat:
            if self._busy.setdefault(key, chat) is not chat:
                raise Refusal(f"Session {quoted(session)} is in the middle of a turn.", "busy")
            self._on_change()
            try:
                step = self._until_done(key, chat).get("step")
                chat.prompt(text)
                with _marked_if_cut_off(run, session, step):
                    self._until_done(key, chat)
            finally:
                del self._busy[key]
                self._requests.pop(key, None)
                self._on_change()

    def answer(self, run_id: str, session: str, request_id: str, choice: str, values: Mapping[str, Any]) -> None:
        asked, chat = self._requests.get((run_id, session)), self._busy.get((run_id, session))
        if chat is None or asked is None or asked[1]["id"] != request_id:
            raise Refusal("The agent no longer waits for this answer.", "outdated")
        if (request := asked[0]).kind == "elicitation":
            choice, values = read_answer(request.fields, choice, values)
        elif choice not in request.labels:
            raise Refusal(f"{quoted(choice)} does not answer this question.", "invalid-input")
        del self._requests[run_id, session]
        chat.respond(choice, values)

    def cancel(self, run_id: str, session: str) -> None:
        if chat := self._busy.get((run_id, session)):
            chat.cancel()

    def _until_done(self, key: tuple[str, str], chat: Chat) -> Message:
        for message in chat.events():
            if message["kind"] in ("permission", "elicitation"):
                self._asked += 1
                request = Request.from_message(message)
                self._requests[key] = request, describe_request(f"c{self._asked}", request)
                self._on_change()
        check_done(message)
        return message


@contextmanager
def _marked_if_cut_off(run: Run, session: str, step: str | None) -> Iterator[None]:
    """The runner marks a reply that it does not finish, unless it is killed."""
    try:
        yield
    except Refusal as refusal:
        if refusal.code == "unavailable":
            with closing(LogWriter(run.folder.log)) as log:
                text = "This turn was cut off, because the runner ended."
                log.write("notice", node=step, session=session, purpose="chat", text=text, unfinished=True)
        raise
