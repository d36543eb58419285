"""Judges how an ACP turn ended. Agents answer `end_turn` after many things that are no success."""

from specflow_ls.agents.acp.agent import AcpAgent
from specflow_ls.agents.acp.call_watch import Breach
from specflow_ls.agents.acp.updates import TurnUpdates
from specflow_ls.agents.turn import TOO_MUCH, EmptyTurn, Final
from specflow_ls.text import listed, one_line, quoted

_STOP_REASONS = {
    "max_tokens": "it reached its token limit",
    "max_turn_requests": "it reached its limit of model requests",
    "refusal": "it refused the prompt",
    "cancelled": "it cancelled the turn itself",
}


def check_finished(agent: AcpAgent, updates: TurnUpdates, reply: str, reason: str) -> None:
    process, error_as_reply = agent.process, agent.quirks.error_as_reply
    if updates.overflowed:
        raise process.failure(f"{TOO_MUCH}.", lasting=True)
    if updates.model_failed:
        raise process.failure(f"reports that its model failed: {one_line(reply, 600)}")
    if error_as_reply and (error := error_as_reply.search(updates.reply.unmasked)):
        raise process.failure(f"gave an error as its reply: {one_line(process.secrets.mask(error[0]), 600)}")
    if updates.refused:
        refused = one_line(updates.refused)
        # The next agent might do without asking what this one was refused.
        raise Final(process.failure(f'stopped without a reply after it was refused "{refused}".'))
    if reason != "end_turn":
        raise process.failure(f"did not finish: {_STOP_REASONS.get(reason, 'it stopped')} ({reason}).")


def breach_failure(agent: AcpAgent, breach: Breach) -> Final:
    title = quoted(one_line(agent.process.secrets.mask(breach.title), 200)) if breach.title else "a tool call"
    how = "although it was refused" if breach.was_refused else "without asking"
    advice = "" if breach.was_refused else ' Give the step a "modeId" in which the agent asks first.'
    what = f'ran {title} {how}, and its session has {quoted(breach.denial)} in "deny". Nothing was put back.{advice}'
    return Final(agent.process.failure(what))


def check_not_empty(agent: AcpAgent, updates: TurnUpdates, reply: str, *, had_no_tokens: bool) -> None:
    has_words = reply and not reply.isspace()  # `strip` would copy a long reply
    if updates.used_tools or (has_words and not had_no_tokens):
        return
    if has_words:
        what = f"used no tokens, so no model answered. Has it reached a usage limit? It said: {one_line(reply, 600)}"
    else:
        notice = f" Its last notice: {one_line(updates.last_notice, 600)}" if updates.last_notice else ""
        what = f"ended its turn without a reply or a tool call.{notice}"
    raise EmptyTurn(agent.process.failure(what), reply)


def warn_of_open_calls(updates: TurnUpdates) -> None:
    if unfinished := updates.calls_that_are("pending", "in_progress"):
        titles = listed([quoted(one_line(title, 70)) for title in unfinished])
        updates.listener.warn(f"The agent ended its turn without finishing {titles}. That work may be incomplete.")
