"""Shows the supervisor a finished node, and turns its reply into one event."""

from anyio.to_thread import run_sync

from specflow_ls.agents.turn import EmptyTurn, Prompt, Request, Response, TurnFailed, permission_choice
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.questions import ask_at_checkpoint
from specflow_ls.engine.revisions import supervision
from specflow_ls.refusal import Refusal
from specflow_ls.runs.masked_text import MaskedText
from specflow_ls.runs.revising import checked_edit
from specflow_ls.runs.runner.listeners import Recorder
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.runner.sessions import Sessions
from specflow_ls.runs.secrets import masked_workflow
from specflow_ls.text import counted, duration, one_line
from specflow_ls.workflow.forms import CANCEL

_TURN_SECONDS = 300


class _Unattended(Recorder):
    """It only judges, so it is refused whatever it asks for."""

    async def ask(self, request: Request) -> Response:
        return await self.ask_person(request)

    async def ask_person(self, request: Request) -> Response:
        return Response(permission_choice(request.labels, allow=False) if request.kind == "permission" else CANCEL)


class Supervisor:
    def __init__(self, writer: RunWriter, sessions: Sessions) -> None:
        self._writer = writer
        self._sessions = sessions
        self._briefed_on = 0  # the revision that its conversation has

    async def rule_on(self, name: Address) -> ev.Event:
        """A supervisor that fails never fails the run: a person is asked instead."""
        state, record = self._writer.state, self._writer.record
        text = await run_sync(masked_workflow, self._writer.folder, state)
        forgets = self._sessions.is_headless(ev.SUPERVISOR)
        prompt = request = supervision.request(
            state, name, text.shown if forgets or self._briefed_on != record.revision else None
        )
        for _ in range(2):
            try:
                reply = await self._turn(prompt)
                self._briefed_on = record.revision
                return await run_sync(self._carry_out, name, supervision.read_ruling(reply, text.shown), text)
            except TurnFailed as failure:
                self._briefed_on = 0
                return ask_at_checkpoint(state, name, f"The supervisor gave no ruling. {failure}")
            except Refusal as refusal:
                why = str(refusal)
                prompt = f"{request}\n\n" * forgets + supervision.repair(why)
        return ask_at_checkpoint(state, name, f"The supervisor's ruling was refused twice. {one_line(why, 1500)}")

    async def _turn(self, text: str) -> str:
        listener = _Unattended(self._writer, ev.SUPERVISOR, "step", None, _TURN_SECONDS)
        async with self._sessions.locks[ev.SUPERVISOR]:
            with listener.time_limit:
                prompt = Prompt(text, self._writer.folder.workspace.root)
                try:
                    return await self._sessions.turn(ev.SUPERVISOR, prompt, listener)
                except EmptyTurn as empty:
                    if empty.reply.strip():
                        raise
                    return ""  # it is asked again, as for any reply that is no ruling
        raise TurnFailed(f"It did not finish within {duration(_TURN_SECONDS)}.")

    def _carry_out(self, name: Address, ruling: supervision.Ruling, workflow: MaskedText) -> ev.Event:
        state, header = self._writer.state, self._writer.record.header
        if ruling.action == "pause":
            return ask_at_checkpoint(state, name, f"The supervisor wants you to look: {ruling.reason}")
        if ruling.action == "edit" and supervision.edits_left(state) <= 0:
            return ev.Supervised(
                node=name, reason=ruling.reason, refused=f"It has had its {counted(header.max_edits, 'edit')}."
            )
        text = workflow.restored(ruling.text.encode(errors="replace").decode())
        proposal = ev.Proposal(text=text, base=state.record.revision, by="supervisor", reason=ruling.reason)
        return checked_edit(self._writer.folder, state, proposal) or ev.Supervised(node=name, reason=ruling.reason)
