"""What each control does to a run."""

from specflow_ls.agents.turn import Response
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import SessionId
from specflow_ls.engine.secrets import SecretUse, edge_uses
from specflow_ls.refusal import Refusal
from specflow_ls.runs.channel import ControlRequest
from specflow_ls.runs.revising import checked_edit, holding_still, why_not_editable
from specflow_ls.runs.runner.driver import Driver
from specflow_ls.text import quoted
from specflow_ls.workflow.nodes import speaking_session


async def carry_out(driver: Driver, request: ControlRequest) -> None:
    async with driver.steering:
        if request["op"] not in ("interrupt", "dismiss", "stop"):  # these must work on a full disk
            driver.writer.commit_or_refuse()
        match request["op"]:
            case "answer":
                _answer(driver, request["id"], Response(request["choice"], request.get("values", {})))
            case "edit":
                _edit(driver, ev.Proposal.model_validate(request["proposal"]))
            case "dismiss":
                await _interrupt(driver, request["reason"])
                if not driver.sessions.chats:  # a person's chat is no work of the run
                    await driver.release_agents(at_any_cost=True)
            case "play" | "pause" | "interrupt" | "stop" | "set-breakpoints" if driver.writer.record.ending:
                pass
            case "set-breakpoints":
                driver.writer.add(ev.BreakpointsSet.model_validate(request["event"]))
                if "seen" in request:
                    _play(driver, request["seen"])
            case "play":
                _play(driver, request.get("seen", []))
            case "pause":
                if driver.writer.record.needs_runner and not driver.writer.record.pause_requested:
                    driver.writer.add(ev.PauseRequested())
            case "interrupt":
                await _interrupt(driver)
            case "stop":
                await driver.stop()
            case _:
                raise Refusal("The runner does not know this request. It may be from an earlier release.")
        driver.writer.commit_or_refuse()


def _play(driver: Driver, seen: list[str]) -> None:
    """A question that the sender has not seen came after an earlier Play, and stays."""
    writer = driver.writer
    for question in list(writer.record.questions.values()):
        if question.ends_with_play and question.id in seen:
            _answer(driver, question.id, Response(ev.PLAY))
    if writer.record.halt or writer.record.pause_requested:
        _check_agents(driver)
        writer.add(ev.Played())


def _edit(driver: Driver, proposal: ev.Proposal) -> None:
    writer = driver.writer
    if why := why_not_editable(writer.record):
        raise Refusal(why, "wrong-state")
    if change := checked_edit(writer.folder, writer.state, proposal):
        writer.add(change)
        for event in holding_still(writer.state):
            writer.add(event)


def _consent(driver: Driver, question: ev.Asked, proposal: ev.Proposal, choice: str) -> None:
    """A run that was paused for another reason stays so."""
    writer, events = driver.writer, list[ev.Event]([ev.Answered(id=question.id, choice=choice)])
    if choice == ev.ACCEPT and (change := checked_edit(writer.folder, writer.state, proposal, consented=True)):
        events.append(change)
    for event in events:
        writer.add(event)
    for event in holding_still(writer.state) if proposal.by != "supervisor" else ():
        writer.add(event)


async def _interrupt(driver: Driver, reason: str | None = None) -> None:
    if driver.writer.record.needs_runner:
        await driver.cancel_turns()
        driver.writer.add(ev.Interrupted(reason=reason))


def _answer(driver: Driver, question_id: str, response: Response) -> None:
    writer = driver.writer
    question, awaited = writer.record.questions.get(question_id), driver.turns.answers.get(question_id)
    if question is None or (question.in_turn and awaited is None):
        raise Refusal(f"Run {writer.folder.id} no longer waits for question {quoted(question_id)}.", "outdated")
    session = writer.record.header.nodes[question.node].session
    if question.kind == "pause" and session and driver.sessions.locks[session].locked():
        if session in driver.sessions.chats:
            raise Refusal(f"Session {quoted(session)} is replying in a chat. Wait for it, or cancel that turn.", "busy")
        raise Refusal(f"Session {quoted(session)} is in use in a terminal. Go on when that is done.", "busy")
    if awaited is None:
        _check_agents(driver)
    if question.proposal:
        return _consent(driver, question, question.proposal, str(response.choice))
    words = None if question.in_turn else response.values.get(ev.WORDS)  # an agent's form may hold private values
    text = None if words is None else writer.secrets.keep(str(words), _answer_uses(driver, question, response))
    writer.add(ev.Answered(id=question_id, choice=str(response.choice), text=text))
    if awaited:
        awaited.response = response
        writer.commit()
        awaited.given.set()
    elif writer.record.halt or writer.record.pause_requested:
        writer.add(ev.Played())
    return None


def _answer_uses(driver: Driver, question: ev.Asked, response: Response) -> list[SecretUse]:
    taken = driver.writer.state.node(question.node).taken(response.choice) if question.kind == "gate" else {}
    graph = driver.writer.state.node(question.node).scope.graph
    return edge_uses(graph, (edge for edge in taken.values() if edge.carry == "answer"))


def _check_agents(driver: Driver) -> None:
    """A missing agent refuses the control, where it would otherwise end the run in error."""
    driver.sessions.read_agent_files()
    nodes = (node for node in driver.writer.state.graph.nodes.values() if not getattr(node, "agent", ""))
    for session in map(SessionId, {speaking_session(node) for node in nodes} - {""}):
        if not ((written := driver.writer.state.session(session)) and written.fallback):
            driver.sessions.program(session)
