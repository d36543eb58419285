"""Shell completion, which argcomplete derives from the parser. This adds the names that a workspace holds."""

import os
from argparse import Action, Namespace
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import argcomplete
from argcomplete.completers import DirectoriesCompleter, FilesCompleter

from specflow_ls.cli import exits
from specflow_ls.cli.parser import LAST, Parser
from specflow_ls.cli.workspace import current_workspace, named_workflow
from specflow_ls.refusal import Refusal
from specflow_ls.workspace.layout import workflow_id

if TYPE_CHECKING:
    from specflow_ls.runs.observe import Run
    from specflow_ls.workflow.model import Workflow

# Each source imports what it needs, since a person waits at every Tab.
Source = Callable[[Namespace, str], Iterable[str]]

_WITH_NODE = ("diff", "logs", "status")
_MOST_ADDRESSES = 200


def completion(arguments: Namespace) -> int:
    print(argcomplete.shellcode(["specflow", "aflow"], use_defaults=False, shell=arguments.shell))
    return exits.SUCCESS


def complete(parser: Parser, words: list[str]) -> None:
    """Answers the shell, and exits. `words` has the command that the program stands for, as `aflow` does."""
    for command in parser.walk():
        for action in command.actions:
            if sources := _sources(command, action):
                vars(action)["completer"] = partial(_names, sources)
    argcomplete.autocomplete(
        parser.commands["chat"] if words[:1] == ["chat"] else parser,
        always_complete_options=False,
        exclude=parser.hidden,
        default_completer=argcomplete.SuppressCompleter(),
    )


def _sources(command: Parser, action: Action) -> list[Source]:
    name = command.prog.removeprefix("specflow ")
    if action.dest == "run":
        return [
            _runs,
            *(_sources(command, command.after_run) if command.after_run else [_nodes] * (name in _WITH_NODE)),
        ]
    if action.dest in ("id", "ids"):
        return [_agents] if name.startswith("agents ") and name != "agents add" else [_drafts] * (name == "promote")
    if action.dest == "values":
        return [_variables] * (name == "run")
    by_name: dict[str, list[Source]] = {
        **{dest: [_agents] for dest in ("agent", "reviewer", "supervisor")},
        "agents": [_chosen_agents],
        "models": [_chosen_models],
        "model": [_models],
        "output_files": [_outputs],
        "node": [_nodes],
        "breakpoints": [_nodes_of_flow if name == "run" else _nodes],
        "session": [_sessions],
        "choice": [_choices],
        "to": [_questions],
    }
    by_kind: dict[object, list[Source]] = {
        "FLOW": [_workflows],
        "PATH": [_workflows, _files],
        "FILE": [_files],
        "DIR": [_folders],
    }
    return by_name.get(action.dest) or by_kind.get(action.metavar, [])


def _names(sources: list[Source], prefix: str, parsed_args: Namespace, **_: object) -> list[str]:
    names: list[str] = []
    for source in sources:
        with suppress(Refusal, OSError):
            names += source(parsed_args, prefix)
    # argcomplete quotes what the shell would expand, but a terminal would obey a control character.
    return [name for name in names if name.isprintable() and not name.startswith("-")]


def _files(_: Namespace, prefix: str) -> Iterable[str]:
    return list(FilesCompleter()(prefix=prefix))


def _folders(_: Namespace, prefix: str) -> Iterable[str]:
    return list(DirectoriesCompleter()(prefix=prefix))


def _workflows(arguments: Namespace, prefix: str) -> Iterable[str]:
    if {*prefix} & {".", "/", os.sep}:  # as for `find_workflow`, that makes it a path
        return _files(arguments, prefix)
    from specflow_ls.workspace.finding import runnable_workflows

    return map(workflow_id, runnable_workflows(current_workspace()))


def _drafts(*_: object) -> Iterable[str]:
    workspace = current_workspace()
    return (workflow_id(path) for path in workspace.workflows() if path.parent == workspace.workflow_folders[1])


def _workflow(arguments: Namespace) -> "Workflow | None":
    from specflow_ls.checks.context import KnownAgents
    from specflow_ls.workspace.workflow_files import analyse_file

    if not (flow := getattr(arguments, "flow", None) or getattr(arguments, "workflow", None)):
        return None
    path, workspace = named_workflow(flow), current_workspace()
    graph = analyse_file(path, workspace.root, KnownAgents()).graph if path.is_file() else None
    return graph.workflow if graph else None


def _variables(arguments: Namespace, prefix: str) -> Iterable[str]:
    from specflow_ls.workflow.tokens import PREFIX

    variables = workflow.variables if (workflow := _workflow(arguments)) else {}
    name, equals, _ = prefix.partition("=")
    if equals and (variable := variables.get(name) or variables.get(PREFIX + name)):
        from specflow_ls.service.start import variable_choices

        return (f"{name}={choice}" for choice in variable_choices(variable))
    return (f"{name.removeprefix(PREFIX)}=" for name in variables)


def _nodes_of_flow(arguments: Namespace, _: str) -> Iterable[str]:
    return workflow.nodes if (workflow := _workflow(arguments)) else ()


def _outputs(arguments: Namespace, prefix: str) -> Iterable[str]:
    name, equals, file = prefix.partition("=")
    if equals:
        return (f"{name}={path}" for path in _files(arguments, file))
    if hasattr(arguments, "run"):
        names = _run(arguments).header.outputs
    else:
        names = [*workflow.outputs] if (workflow := _workflow(arguments)) else []
    return (f"{name}=" for name in names or ["result"])


def _chosen_agents(arguments: Namespace, prefix: str) -> Iterable[str]:
    return _for_sessions(arguments, prefix, _agents())


def _chosen_models(arguments: Namespace, prefix: str) -> Iterable[str]:
    return _for_sessions(arguments, prefix, _models())


def _models(*_: object) -> Iterable[str]:
    from specflow_ls.workspace.agent_files import read_agents
    from specflow_ls.workspace.offered_models import offered_models

    offered = offered_models(read_agents(current_workspace())).values()
    return (model for models in offered for model in models)


def _for_sessions(arguments: Namespace, prefix: str, names: Iterable[str]) -> Iterable[str]:
    session, equals, _ = prefix.partition("=")
    if equals:
        return (f"{session}={name}" for name in names)
    sessions: Iterable[str] = ()
    with suppress(Refusal):
        if hasattr(arguments, "run"):
            record = _run(arguments).record
            named = dict.fromkeys(record.origins.get(name, name) for name in record.sessions)
            sessions = filter(str.islower, named)  # which leaves out the supervisor's
        elif workflow := _workflow(arguments):
            from specflow_ls.workflow.calls import each_call

            calls = each_call(workflow)
            inner = (
                f"{path}/{name}" for path, call, one in calls for name in one.sessions if name not in call.sessions
            )
            sessions = [*workflow.sessions, *inner]
    return [*names, *(f"{session}=" for session in sessions)]


def _agents(*_: object) -> Iterable[str]:
    from specflow_ls.workspace.agent_files import read_agents

    known = read_agents(current_workspace())
    return [*known.entries, *known.broken]


def _runs(*_: object) -> Iterable[str]:
    from specflow_ls.cli.named_run import workspaces_with_runs
    from specflow_ls.runs.store.folder import run_ids

    ids = [run_id for workspace in workspaces_with_runs() for run_id in run_ids(workspace)]
    return [LAST, *ids] if ids else []


def _run(arguments: Namespace) -> "Run":
    from specflow_ls.cli.named_run import named_run

    return named_run(arguments)


def _nodes(arguments: Namespace, prefix: str) -> Iterable[str]:
    return _addresses(run := _run(arguments), run.record.nodes, prefix)


def _sessions(arguments: Namespace, prefix: str) -> Iterable[str]:
    return _addresses(run := _run(arguments), run.record.sessions, prefix)


def _addresses(run: "Run", names: Iterable[str], prefix: str) -> Iterable[str]:
    """One level at a time, as with paths. What has more inside it ends in a slash."""
    typed, scope = prefix[: prefix.rfind("/") + 1], run.address(prefix).rpartition("/")[0]
    start = f"{scope}/" if scope else ""
    parts = (name.removeprefix(start).partition("/") for name in names if name.startswith(start))
    found = dict.fromkeys(typed + own.partition("@")[0] + slash for own, slash, _ in parts)
    return [one for one in found if one.startswith(prefix)][: _MOST_ADDRESSES if typed else None]


def _choices(arguments: Namespace, _: str) -> Iterable[str]:
    return (choice for question in _run(arguments).waiting for choice in question.choices)


def _questions(arguments: Namespace, _: str) -> Iterable[str]:
    waiting = (run := _run(arguments)).waiting
    return [*(one.id for one in waiting), *(run.shown(one.node) for one in waiting if "/" in one.node)]
