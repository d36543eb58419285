"""Asks which agents and models a run is to use, in place of the workflow's."""

from collections.abc import Mapping

from specflow_ls.checks.context import KnownAgents
from specflow_ls.lsp.questions import ask_variables
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.runs.choices import ALL
from specflow_ls.workflow.model import Variable

_ALIKE, _EACH = "The same for all sessions", "For each session"


async def choose_agents(
    server: Server, uri: str, present: Mapping[str, str], known: KnownAgents
) -> tuple[dict[str, str], dict[str, str]] | None:
    """`present` has each session's agent. Gives the agents and the models by session, or None if the person cancels."""
    if not server.client_can("experimental", "specflow", "ask"):
        raise Refusal('This editor cannot ask for agents. Give them as "agents" and "models".')
    if not present or not known.entries:
        raise Refusal("There is nothing to choose: this takes a workflow with a session, and an agent.", "not-found")

    async def ask(key: str, title: str, about: str, choices: list[str], default: str = "") -> str | None:
        schema, default = {"enum": choices} if choices else None, default if default in choices else ""
        fields = {"title": title, "description": about, "defaultValue": default, "required": bool(default)}
        typed = await ask_variables(server, uri, {key: Variable.model_validate(fields | {"schema": schema})})
        return None if typed is None else typed.get(key, default).strip()

    how = (
        await ask("sessions", "Agents and models", "How to choose.", [_ALIKE, _EACH], _ALIKE)
        if len(present) > 1
        else _EACH
    )
    if how is None:
        return None
    agents, models = dict[str, str](), dict[str, str]()
    for session, now in (present if how == _EACH else {ALL: next(iter(present.values()))}).items():
        called, names = session or "all sessions", [*known.entries]
        agent = await ask(
            f"agent {session}", f"Agent for {called}", "From the agent files.", names, now if now in names else names[0]
        )
        if agent is None:
            return None
        option = known.offers[agent].options.get("model") if agent in known.offers else None
        offered = [*option.values] if option and not option.open_ended else []
        about = "Without one, the workflow's or the agent's own is used."
        if (model := await ask(f"model {session} {agent}", f"Model for {called}", about, offered)) is None:
            return None
        agents[session] = agent
        models |= {session: model} if model else {}
    return agents, models
