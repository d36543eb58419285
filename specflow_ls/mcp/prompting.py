"""A model's turns with a run's sessions. A turn may take longer than a call, so it goes on in a thread."""

import threading
from concurrent.futures import Future
from contextlib import closing

from specflow_ls.engine.addresses import SessionId
from specflow_ls.refusal import Refusal
from specflow_ls.runs.chat import Chat, check_done
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.log import take_back
from specflow_ls.text import quoted


class Prompts:
    def __init__(self) -> None:
        self._turns: dict[tuple[str, str], Future[str]] = {}  # the last, by run and session

    def reply(self, run: Run, session: str, prompt: str | None, seconds: float) -> str | None:
        """To `prompt`, or else to the last one. None while the turn goes on."""
        turn = self._turns.get((run.id, session))
        if prompt is not None:
            if not prompt.strip() or (turn and not turn.done()):
                raise Refusal(
                    "The prompt is empty."
                    if not prompt.strip()
                    else "The last turn goes on. Wait for it, with no prompt."
                )
            self._turns[run.id, session] = turn = Future()
            threading.Thread(target=_take, args=(turn, run, session, prompt), daemon=True).start()
        if turn is None:
            raise Refusal(f"Session {quoted(session)} has had no prompt from you.")
        try:
            return turn.result(seconds)
        except TimeoutError:
            return None


def _take(turn: Future[str], run: Run, session: str, prompt: str) -> None:
    try:
        with closing(Chat(run, SessionId(session))) as chat:
            _until_done(chat)
            chat.prompt(prompt)
            turn.set_result(_until_done(chat))
    except Exception as error:
        turn.set_exception(error)


def _until_done(chat: Chat) -> str:
    pieces: list[str] = []
    for message in chat.events():
        if message["kind"] in ("permission", "elicitation"):
            chat.respond(None, {})  # there is no person to ask, and the model may not stand in for one
        elif message["kind"] == "text":
            pieces.append(message["text"])
        else:
            take_back(pieces, message)
    check_done(message)
    return "".join(pieces)
