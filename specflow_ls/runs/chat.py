"""Resume: talking to one of a run's sessions. It always goes through the runner, which owns the agents."""

from collections.abc import Iterator, Mapping
from typing import Any

from specflow_ls.agents.program import Program, Terminal, moved_to, native_program, own_terminal
from specflow_ls.engine.addresses import SessionId, TreeId
from specflow_ls.engine.naming import lasting_address
from specflow_ls.engine.record import Record
from specflow_ls.refusal import Refusal
from specflow_ls.runs.addressing import advice_on
from specflow_ls.runs.channel import Channel, Message, ask_runner
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.snapshot import read_state
from specflow_ls.runs.trees import repository_of
from specflow_ls.text import quoted
from specflow_ls.workspace.agent_files import read_agents


def check_session(record: Record, session: SessionId, *, live: bool = True) -> None:
    """`live` is false when the runner has died, so that no turn is really under way."""
    run_id = record.header.id
    if session not in record.sessions:
        raise Refusal(
            f"Run {run_id} has no session {quoted(session)}. {advice_on(record, session, of_session=True)}", "not-found"
        )
    if not record.sessions[session].used:
        raise Refusal(
            f"Session {quoted(session)} has taken no turn in run {run_id}, so there is nothing to resume.",
            "wrong-state",
        )
    if live and any(turn.session == session for turn in record.turns):
        raise Refusal(f"Session {quoted(session)} is in the middle of a turn. Resume it when that has ended.", "busy")


def resume_command(run: Run, session: SessionId, *, native: bool = False) -> Terminal:
    """What a terminal runs to chat with the session."""
    check_session(run.record, session, live=not run.abandoned)
    if native:
        native_session(run, session)
    name = f"{run.shown(session)} ({run.header.workflow_id}{', rehearsal' if run.header.rehearsal else ''})"
    # Always through our own command, which gives the agent its `env` without the editor seeing it.
    return own_terminal(
        name, run.folder.workspace.root, "resume", run.id, lasting_address(session), *["--native"] * native
    )


def native_session(run: Run, session: SessionId) -> Program:
    """The agent's own program, opened on the session."""
    check_session(run.record, session, live=not run.abandoned)
    record, workspace = run.record.sessions[session], run.folder.workspace
    if run.header.rehearsal or record.acp_session_id is None:
        raise Refusal(f"Session {quoted(session)} is with no agent that has a program of its own. Leave out --native.")
    program = native_program(record.agent, read_agents(workspace), workspace.root, record.acp_session_id)
    place = read_state(run.folder).tree_of(session) if "/" in session else TreeId(session)
    if (tree := run.record.evidence.trees.get(place)) and tree.path:
        return moved_to(program, repository_of(workspace).top, workspace.root / tree.path)
    return moved_to(program, repository_of(workspace).top, run.checkout) if run.checkout else program


def borrow_session(run: Run, session: SessionId) -> Channel:
    """The run keeps off the session until the channel is closed. Codex refuses a session that ACP holds."""
    return ask_runner(run.folder, {"op": "lend", "session": session})


def check_done(done: Message) -> None:
    """Refuses if the opening or the turn that this message ends has come to nothing."""
    if why := done.get("error") or done.get("readOnly") or "The turn was cancelled." * ("cancelled" in done):
        raise Refusal(why)


class Chat:
    def __init__(self, run: Run, session: SessionId) -> None:
        check_session(run.record, session, live=not run.abandoned)
        self._channel = ask_runner(run.folder, {"op": "chat", "session": session})

    def events(self) -> Iterator[Message]:
        """Log entries and `permission` or `elicitation` requests, up to one of the kind `done`.

        Read these once after opening, and once after each prompt. `done` may have an `error`. After
        opening it may have `readOnly`, the reason why no prompt can be sent, and `step`, a paused step
        whose output the replies replace.
        """
        while message := self._channel.receive():
            yield message
            if message["kind"] == "done":
                return
        raise Refusal("The runner has ended, and this conversation with it. Resume again to go on.", "unavailable")

    def prompt(self, text: str) -> None:
        self._channel.send({"prompt": text})

    def respond(self, choice: str | None, values: Mapping[str, Any]) -> None:
        self._channel.send({"choice": choice, "values": values})

    def cancel(self) -> None:
        self._channel.send({"cancel": True})

    def close(self) -> None:
        self._channel.close()
