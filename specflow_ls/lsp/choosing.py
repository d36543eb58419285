"""Asks which agents and models a run or an attempt is to use, in place of the workflow's."""

from collections.abc import Mapping

from specflow_ls.checks.context import KnownAgents
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.naming import shown_address
from specflow_ls.lsp.dialogs import pick, pick_activation, pick_several
from specflow_ls.lsp.questions import ask_variables
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.runs.choices import ALL
from specflow_ls.runs.observe import Run
from specflow_ls.service.options import TryOptions
from specflow_ls.service.trying import MOST_ATTEMPTS
from specflow_ls.text import counted
from specflow_ls.workflow.model import Variable
from specflow_ls.workspace.offered_models import offered_models

_ALIKE, _EACH = "The same for all sessions", "For each session"
_USUAL = "The usual one"
_TIMES = (1, 2, 3, 5)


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


async def choose_attempts(server: Server, run: Run, options: TryOptions) -> dict[str, object] | None:
    """Gives the options of Try that the person has chosen, or None if they cancel."""
    node, offered = Address(options.node), offered_models(server.agents_of(run.folder.workspace))
    count, activation = run.node_called(node).activations, options.activation
    shown = shown_address(run.record, node)
    if not offered:
        raise Refusal("There is no agent to choose. Set one up first.", "not-found")
    if count > 1 and activation is None and (activation := await pick_activation(server, shown, count)) is None:
        return None
    own = [run.record.sessions[session].agent] if (session := run.header.nodes[node].session) else []
    agents: list[str] | None = [*offered]
    if len(offered) > 1:
        rows = {name: "the session's own" * (name in own) for name in offered}
        agents = await pick_several(server, f"Try {shown} with which agents?", rows, own)
    if agents is None:
        return None
    if (
        models := await _choose_models(server, run, [offered[name] for name in agents or own if name in offered])
    ) is None:
        return None
    each = max(len(agents), 1) * max(len(models), 1)
    times = {
        "Once" if number == 1 else f"{number} times": number for number in _TIMES if number * each <= MOST_ATTEMPTS
    }
    totals = {label: f"{counted(number * each, 'attempt')} in all" for label, number in times.items()}
    if (often := await pick(server, f"Try {shown} how often?", totals) if times else "") is None:
        return None
    return {"activation": activation, "agents": agents, "models": models, "times": times.get(often, 1)}


async def _choose_models(server: Server, run: Run, offers: list[list[str]]) -> list[str] | None:
    """Each agent gets each model, so only those that all of them offer are listed."""
    if shared := [model for model in (offers[0] if offers else ()) if all(model in one for one in offers)]:
        usual = [] if server.client_can("experimental", "specflow", "dialogs") else [_USUAL]  # a button for none
        chosen = await pick_several(
            server, "Which models? With none, the usual one", dict.fromkeys([*usual, *shared], ""), []
        )
        return chosen and [model for model in chosen if model in shared]
    if all(offers) or not server.client_can("experimental", "specflow", "ask"):
        return []
    asked = Variable(
        title="Models", description="Names with commas between them. With none, the usual one is used.", required=False
    )
    typed = await ask_variables(server, server.uri_of(run.path), {"models": asked})
    return None if typed is None else [name.strip() for name in typed.get("models", "").split(",") if name.strip()]
