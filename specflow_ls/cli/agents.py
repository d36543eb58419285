"""`specflow agents`."""

import json
import os
import sys
from argparse import Namespace
from typing import Any

from specflow_ls.agents.program import find_program
from specflow_ls.agents.registry import index
from specflow_ls.agents.registry.setup import listed_candidate
from specflow_ls.agents.turn import TurnFailed
from specflow_ls.checks.context import KnownAgents
from specflow_ls.cli import exits, questions
from specflow_ls.cli.notes import complain
from specflow_ls.cli.table import print_table
from specflow_ls.cli.workspace import current_workspace, shown
from specflow_ls.refusal import Refusal
from specflow_ls.text import inert, listed, one_line, quoted, suggestion
from specflow_ls.workflow.agent_capabilities import AgentCapabilities
from specflow_ls.workflow.agent_file import USER_FILE, AgentEntry, CustomAgent, RegistryAgent
from specflow_ls.workspace.agent_cache import offer_file, read_offer
from specflow_ls.workspace.agent_files import (
    add_agents,
    agents_in,
    ignored_keys,
    read_agents,
    readable,
    remove_agent,
    user_agent_file,
)


def list_agents(arguments: Namespace) -> int:
    if arguments.registry:
        rows = [{"id": one.id, "version": one.version, "name": one.name} for one in index.listings().values()]
        return _print(rows, arguments.json, "The registry lists no agent.")
    workspace, known = current_workspace(), _known()
    _warn([*known.broken.values(), *ignored_keys(workspace)])
    described: list[dict[str, Any]] = []
    for name, entry in known.entries.items():
        offer = read_offer(offer_file(workspace.root, entry))
        about: dict[str, Any] = (
            {"offer": offer and offer.model_dump()} if arguments.json else {"can": _abilities(entry, offer)}
        )
        files = known.origins[name]
        about |= {"files": files} if arguments.json else {"from": ", ".join(files)}
        described.append({"id": name, "type": entry.type, "starts": _starts(entry), **about})
    return _print(
        described, arguments.json, 'No agent is defined. "specflow agents list --registry" shows some to add.'
    )


def add(arguments: Namespace) -> int:
    workspace, known, name = current_workspace(), _known(), arguments.id
    if any(name in agents_in(path) for path in ([user_agent_file()] if arguments.home else workspace.agent_files)):
        raise Refusal(f"An agent {quoted(name)} is already defined. Remove it first, or choose another id.")
    entry: dict[str, Any]
    if arguments.program and arguments.registry_id:
        raise Refusal("Give a command or --registry-id, not both.")
    if arguments.program:
        command, *args = arguments.program
        if arguments.home and os.path.dirname(command):
            command = os.path.abspath(os.path.expanduser(command))  # since it serves other folders too
        kind, key = ("headless", "argsTemplate") if arguments.headless else ("custom", "args")
        entry = {"type": kind, "command": command, key: args}
    elif arguments.headless:
        raise Refusal("A headless agent needs its command, after --.")
    else:
        candidate = listed_candidate(index.find_listing(arguments.registry_id or name))
        candidate.fetch()
        entry = candidate.entry
    path = user_agent_file() if arguments.home else workspace.agent_files[1 if arguments.local else 0]
    add_agents(workspace, path, {name: entry})
    print(inert(f"Added {name} to {shown(path)}. Try it with: specflow agents check {name}"))
    if name in known.origins:
        print(inert(f"In this workspace, its own entry for {name} replaces the one in {USER_FILE}."))
    if arguments.home:
        advice = "is a file here, but the agent will look in each project. Give its full path if you mean this one."
        files = [arg for arg in (arguments.program or ())[1:] if os.path.isfile(arg) and not os.path.isabs(arg)]
        _warn([f"{quoted(file)} {advice}" for file in files])
    return exits.SUCCESS


def remove(arguments: Namespace) -> int:
    workspace, known = current_workspace(), _known()
    paths = [user_agent_file()] if arguments.home else workspace.agent_files
    files = [shown(path) for path in paths if remove_agent(workspace, path, arguments.id)]
    if not files and (origin := known.origins.get(arguments.id)):
        advice = "Leave out --home." if arguments.home else "Add --home to remove it for all projects."
        raise Refusal(f"Agent {quoted(arguments.id)} is defined in {' and '.join(origin)}. {advice}")
    if not files:
        raise Refusal(
            f"No agent file defines {quoted(arguments.id)}. {suggestion(arguments.id, known.entries)}".strip()
        )
    print(inert(f"Removed {arguments.id} from {' and '.join(files)}."))
    return exits.SUCCESS


def check(arguments: Namespace) -> int:
    from specflow_ls.agents import inspection

    known, code = _known(), exits.SUCCESS
    if not (names := arguments.ids or [*known.entries, *known.broken]):
        raise Refusal('No agent is defined. Add one with "specflow agents add".')
    _warn(ignored_keys(current_workspace()))
    for name in names:
        try:
            program = find_program(name, known, current_workspace().root)
            lines = ["ok: its program is there"] if program.headless else _describe(inspection.check(program))
        except (Refusal, TurnFailed) as error:
            lines, code = [str(error)], exits.FAILED
        print(inert(f"{name}: " + "\n  ".join(lines)))
    return code


def login(arguments: Namespace) -> int:
    from specflow_ls.agents import inspection
    from specflow_ls.agents import login as logins

    program = find_program(arguments.id, _known(), current_workspace().root)
    try:
        methods = {} if program.headless else logins.methods(program)
        method = methods[_pick_method(arguments, {key: one.name for key, one in methods.items()})]
        if method.argv and not sys.stdin.isatty():
            raise Refusal("This way of logging in needs a terminal.")
        if method.description:
            print(one_line(method.description), file=sys.stderr)
        logins.log_in(program, method, _show_agent_output)
        inspection.check(program)
    except TurnFailed as error:
        complain(f"The login did not work. {error}")
        return exits.FAILED
    print(inert(f"{arguments.id} is ready: it opens a session."))
    return exits.SUCCESS


def _pick_method(arguments: Namespace, methods: dict[str, str]) -> str:
    if not methods:
        raise Refusal(f'Agent {quoted(arguments.id)} offers no login. Use its own program, or put its key in "env".')
    chosen: str | None = arguments.method or (next(iter(methods)) if len(methods) == 1 else None)
    if chosen is None and sys.stdin.isatty():
        chosen = questions.choose(methods)
    if chosen not in methods:
        raise Refusal(f"Name a way to log in with --method: {listed(methods)}.")
    return chosen


def _show_agent_output(_: str, /, **fields: Any) -> None:
    print(inert(fields.get("text", "")), end="", file=sys.stderr, flush=True)


def _warn(messages: list[str]) -> None:
    for message in messages:
        complain(message)


def _known() -> KnownAgents:
    return readable(read_agents(current_workspace()))


def _starts(entry: AgentEntry) -> str:
    if isinstance(entry, RegistryAgent):
        return entry.registry_id
    return " ".join([entry.command, *(entry.args if isinstance(entry, CustomAgent) else entry.args_template)])


def _abilities(entry: AgentEntry, offer: AgentCapabilities | None) -> str:
    return "" if entry.type == "headless" else ", ".join(offer.abilities) if offer else "(not started yet)"


def _describe(offer: AgentCapabilities) -> list[str]:
    rows = {"can": offer.abilities, "modeId": offer.modes}
    rows |= {f"option {key}": option.values or [option.type] for key, option in offer.options.items()}
    return [f"ok {offer.version}".strip(), *(f"{what}: {', '.join(names)}" for what, names in rows.items() if names)]


def _print(rows: list[dict[str, Any]], as_json: bool, if_none: str) -> int:
    if as_json:
        print(json.dumps(rows, indent=2))
    elif rows:
        print_table(
            [[key.upper() for key in rows[0]], *([one_line(cell, 60) for cell in row.values()] for row in rows)]
        )
    else:
        print(if_none)
    return exits.SUCCESS
