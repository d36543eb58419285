"""Every program that a run may start, as the person who is asked to start it sees them, wherever that is."""

import json
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from specflow_ls.agents.masking import Secrets
from specflow_ls.agents.program import find_program
from specflow_ls.checks.context import KnownAgents
from specflow_ls.engine.turn_range import turn_range
from specflow_ls.engine.turn_words import as_notice
from specflow_ls.refusal import Refusal
from specflow_ls.runs.choices import ALL, session_agents, speakers
from specflow_ls.runs.secrets import secrets_before_run
from specflow_ls.syntax.json_text import load_json
from specflow_ls.workflow.agent_file import USER_FILE
from specflow_ls.workflow.calls import each_call, variable_of
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.mcp_servers import McpServer
from specflow_ls.workflow.model import Workflow
from specflow_ls.workflow.names import Site, names_at
from specflow_ls.workflow.nodes import Call, Command, is_container, is_for_each, lets_of
from specflow_ls.workflow.secrets import (
    MASK,
    Secret,
    argument_secrets,
    is_secret,
    mask_for,
    shown_values,
    workflow_secrets,
)
from specflow_ls.workflow.tokens import TOKEN, fill, texts_of
from specflow_ls.workflow.value_types import as_text
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.notify_command import find_notify_command

TO_DOWNLOAD = "to be downloaded first"

_GAP = re.compile(r"[ \t\n]{3,}")
_KEY = re.compile(r"\w[\w.%+=:@-]*")
_WIDEST_GAP = 40
_LONGEST_REPEATED = 200
_JSON_FIELD = re.compile(r'"([\w-]+)"\s*:\s*"([^"\s]+)"')


def program_lines(
    workspace: Workspace,
    workflow: Workflow,
    given: Mapping[str, str],
    supervisor: str | None = None,
    chosen: Mapping[str, str] | None = None,
    models: Mapping[str, str] | None = None,
) -> list[str]:
    """Whole, masked and inert. Only a heading begins at the margin, so no text can pass for one."""
    lines = [
        line for entry in program_entries(workspace, workflow, given, supervisor, chosen, models) for line in entry
    ]
    if any(map(is_container, workflow.nodes.values())):  # it is larger than it looks
        lines.append(_visible(as_notice(turn_range(Graph(workflow), given))))
    return lines


def program_entries(
    workspace: Workspace,
    workflow: Workflow,
    given: Mapping[str, str],
    supervisor: str | None = None,
    chosen: Mapping[str, str] | None = None,
    models: Mapping[str, str] | None = None,
) -> list[list[str]]:
    """Each is a heading and its lines."""
    agents = read_agents(workspace)
    users: dict[str, list[str]] = {}
    speaking = [*speakers(workflow, chosen or {})]
    idle = (
        item for item in session_agents(workflow, chosen or {}).items() if all(one.name != item[0] for one in speaking)
    )
    order = {name: place for place, name in enumerate(workflow.sessions)}
    named = sorted([*((one.name, one.agent) for one in speaking), *idle], key=lambda one: order.get(one[0], len(order)))
    for name, agent in dict.fromkeys(named):
        for one in [agent] if agent else agents.entries:
            users.setdefault(one, []).append(name if agent else f"{name} if an item or a call names it")
    flows = {"": workflow} | {f"{path}/": callee for path, _, callee in each_call(workflow)}
    sessions = {prefix + name: one for prefix, flow in flows.items() for name, one in flow.sessions.items()}
    for name, agent in ((name, agent) for name, session in sessions.items() for agent in session.fallback):
        users.setdefault(agent, []).append(f"{name} as a fallback")
    if supervisor:
        users.setdefault(supervisor, []).append("the supervisor")
    # The workflow chooses what is secret in it, so it could call a whole command one. Only a mere key is masked.
    defaults = {name: variable.default_value for name, variable in workflow.variables.items() if name not in given}
    as_code = {secret for secret in workflow_secrets(workflow, {}) if not _is_mere_key(secret)}
    listing = _Listing(secrets_before_run(workflow, given, agents, users, but=as_code))
    for agent, names in users.items():
        listing.add(f"Agent {agent}, for", names, listing.agent(agent, agents, workspace))
    for name in sessions:
        if models and (model := models.get(name) or models.get(ALL)):
            listing.add(f"Model {model}, for", [name], [])
    for name, session in sessions.items():
        for server in session.mcp_servers:
            listing.add(f"MCP server {server.name}, for", [name], listing.server(server))
    places = [
        *((prefix[:-1] or "the run", flow.setup) for prefix, flow in flows.items()),
        *((name, session.setup) for name, session in sessions.items()),
        *(
            (prefix + name, getattr(node, "setup", ""))
            for prefix, flow in flows.items()
            for name, node in flow.nodes.items()
        ),
    ]
    for name, setup in (place for place in places if place[1]):
        listing.add("Setup for", [name], [listing.command_line(setup)])
    shown = shown_values(workflow, {**defaults, **given})
    in_full = {name: value for name, value in defaults.items() if any(one.value == value.strip() for one in as_code)}
    _add_commands(listing, Graph(workflow), "", shown, shown | in_full)
    if (notify := find_notify_command(workspace)[0]) and not notify.in_home:  # a download without `.git` can bring one
        listing.add("Notify command of", [workspace.local_settings.name], [listing.command_line(notify.line)])
    return [*listing.entries()]


def unknown_items_notice(graph: Graph, given: Mapping[str, str]) -> str | None:
    """For a start that shows no list of programs."""
    turns = turn_range(graph, given) if any(map(is_container, graph.nodes.values())) else None
    return as_notice(turns) if turns and turns.per_item else None


def _add_commands(listing: "_Listing", graph: Graph, prefix: str, shown: dict[str, str], code: dict[str, str]) -> None:
    for name, node in graph.nodes.items():
        if isinstance(node, Command):
            lines = listing.command(prefix + name, node, shown, code, _computed_from(graph, name))
            listing.add("Command", [prefix + name], lines)
        elif isinstance(node, Call) and (callee := graph.callee(name)):
            computed = [*listing.computed(node, code, _computed_from(graph, name))]
            listing.add(f"Call of {node.workflow}, by", [prefix + name], computed)
            inner = [_passed(node, callee.workflow, values) for values in (shown, code)]
            _add_commands(listing, callee, f"{prefix}{name}/", shown_values(callee.workflow, inner[0]), inner[1])
        elif programs := [listing.command_line(getattr(node, key)) for key in node.TRAITS.programs]:
            listing.add(node.kind.capitalize(), [prefix + name], programs)


def _passed(call: Call, callee: Workflow, values: Mapping[str, str]) -> dict[str, str]:
    """The tokens that stay are the caller's."""
    given = {variable_of(key, callee): fill(as_text(value), values) for key, value in call.with_.items()}
    return {name: variable.default_value for name, variable in callee.variables.items()} | given


def _computed_from(graph: Graph, command: str) -> list[str]:
    """The variables that reach a node by its `let`, as items or in parts, and so are not to be seen in its lines."""
    node = graph.nodes[command]
    expressions = [*lets_of(node).values(), getattr(node, "for_each", None)]
    texts = [Site((), text, "let", command) for text in expressions if isinstance(text, str)]
    texts += [Site((), text, "argument", command) for text in texts_of(node).values()]
    named = ((site, name) for site in texts for name in names_at(graph, site) if name.kind == "variable")
    return list(dict.fromkeys(name.root for site, name in named if site.is_expression or name.path))


def agent_lines(workspace: Workspace, agents: KnownAgents, names: Collection[str]) -> list[str]:
    """The same for agents that are started outside a run."""
    listing = _Listing(secrets_before_run(Workflow(version=2), {}, agents, names))
    for agent in names:
        listing.add("Agent", [agent], listing.agent(agent, agents, workspace))
    return [line for entry in listing.entries() for line in entry]


class _Listing:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets, self._mask = secrets, secrets.mask
        self._entries: dict[tuple[str, tuple[str, ...]], list[str]] = {}  # equal ones share a heading
        self._inputs: dict[str, str] = {}  # the first command that reads each long text

    def add(self, heading: str, names: list[str], parts: Iterable[str]) -> None:
        self._entries.setdefault((heading, tuple(parts)), []).extend(names)

    def entries(self) -> Iterator[list[str]]:
        for (heading, parts), names in self._entries.items():
            lines = [_visible(f"{heading} {', '.join(names)}").replace("\n", "\\n")]
            for part in parts:
                first, *more = _visible(self._mask(part)).split("\n")
                lines += [f"  {first}", *(f"  | {line}" for line in more)]
            yield lines

    def agent(self, agent: str, agents: KnownAgents, workspace: Workspace) -> list[str]:
        try:
            program = find_program(agent, agents, workspace.root, to_start=False)
        except Refusal as refusal:
            return [f"cannot start: {refusal}"]
        folder = [f"in {program.cwd}"] if program.cwd != workspace.root else []
        download = [TO_DOWNLOAD] if program.adapter and not program.adapter.is_there else []
        self._secrets.add(argument_secrets(program.argv))
        origin = [f"from {USER_FILE}"] if agents.origins.get(agent) == [USER_FILE] else []
        defaults = [f"begins with {', '.join(begins)}"] if (begins := program.defaults.described()) else []
        return [
            self.command_line(program.argv),
            *origin,
            *download,
            *folder,
            *defaults,
            *self._env(program.env.items()),
        ]

    def server(self, server: McpServer) -> Iterator[str]:
        if server.command:
            yield self.command_line([server.command, *server.args])
        if server.url:
            yield f"{server.type} {server.url}"
        yield from self._env((one.name, one.value) for one in server.env)
        if server.model_extra:
            yield f"with {_without_secret_fields(json.dumps(server.model_extra, ensure_ascii=False))}"

    def computed(self, node: Command | Call, code: Mapping[str, str], computed_from: list[str]) -> Iterator[str]:
        if is_for_each(node):
            yield f"for each of {fill(as_text(node.for_each), code)}"
        yield from (f"let {key} = {text}" for key, text in node.let.items())
        yield from (f"{variable} = {code.get(variable, '')}" for variable in computed_from)

    def command(
        self, name: str, node: Command, values: Mapping[str, str], code: Mapping[str, str], computed_from: list[str]
    ) -> Iterator[str]:
        """`code` has the values for its arguments and input. The tokens that stay get their values during the run."""
        yield from self.computed(node, code, computed_from)
        yield self.command_line(node.run if isinstance(node.run, str) else [fill(part, code) for part in node.run])
        yield from self._env((key, fill(text, values)) for key, text in node.env.items())
        if stdin := _compact(fill(node.stdin, code).rstrip("\n")):
            first = self._inputs.setdefault(stdin, name) if len(stdin) > _LONGEST_REPEATED else name
            yield f"stdin: {stdin}" if first == name else f"the same stdin as {first}"

    def command_line(self, line: str | Sequence[str]) -> str:
        """Masked first, since quoting would respell a secret."""
        return "$ " + (line.rstrip("\n") if isinstance(line, str) else shlex.join(map(self._mask, line)))

    def _env(self, pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
        """All of them: no list could name each variable that makes some program load other code."""
        for name, value in pairs:
            is_hidden = is_secret(name, value) and not (TOKEN.fullmatch(value) or MASK.fullmatch(value))
            yield f"env {name}={mask_for(name) if is_hidden else _without_secret_fields(value)}"


def _is_mere_key(secret: Secret) -> bool:
    """One word that is no path and means nothing to a shell. An ordinary word is masked only beside its name."""
    return bool(_KEY.fullmatch(secret.value)) and (secret.is_common or any(map(str.isdigit, secret.value)))


def _compact(text: str) -> str:
    """JSON means the same on one line, where it pushes less off the screen."""
    try:
        load_json(text)
    except ValueError:
        return text
    return re.sub(r"\n *", " ", text)


def _without_secret_fields(text: str) -> str:
    """An agent's whole configuration may be one variable, with its key inside."""
    return _JSON_FIELD.sub(
        lambda one: f'"{one[1]}": "{mask_for(one[1])}"' if is_secret(*one.groups()) else one[0], text
    )


def _visible(text: str) -> str:
    """What cannot be seen is spelt out, and so is a gap that would push the rest out of sight."""
    spelt = "".join(one if one.isprintable() or one in "\t\n" else ascii(one)[1:-1] for one in text)
    return _GAP.sub(_narrowed, spelt)


def _narrowed(gap: re.Match[str]) -> str:
    if (breaks := gap[0].count("\n")) > 3:
        return f" [{breaks} line breaks]\n"
    return gap[0] if len(gap[0].expandtabs()) <= _WIDEST_GAP else f" [{len(gap[0])} blanks] " + "\n" * bool(breaks)
