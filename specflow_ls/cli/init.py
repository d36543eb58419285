"""`specflow init`."""

import sys
from argparse import Namespace
from pathlib import Path

from specflow_ls.agents.registry.setup import adapters_to_offer, add_adapter, describe_offer
from specflow_ls.cli import exits, questions
from specflow_ls.cli.notes import complain, note
from specflow_ls.cli.workspace import shown
from specflow_ls.refusal import Refusal
from specflow_ls.text import inert, listed
from specflow_ls.workflow.placeholder import PLACEHOLDER, agent_for
from specflow_ls.workspace import create
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.layout import Workspace, workflow_id
from specflow_ls.workspace.naming_agents import name_agents, with_placeholder
from specflow_ls.workspace.testing.detection import find_commands


def init(arguments: Namespace) -> int:
    workspace = Workspace(Path.cwd())
    create.prepare_workspace(workspace)
    has_worked = _set_up_adapters(workspace, arguments.yes)
    if added := create.add_programs_on_path(workspace):
        print(f"Added to {shown(workspace.agent_files[0])}: {listed(added)}")
    starter = create.create_starter(workspace)
    print(f"Created {shown(starter)}" if starter else f"Kept the workflows in {shown(workspace.folder)}")
    if (known := read_agents(workspace)).entries:
        has_worked &= _replace_placeholder(workspace, arguments.yes)
    else:
        if not create.missing_adapters(known):
            print(f'{create.NONE_FOUND} Install one or add it with "specflow agents add", and run init again.')
        if starter:
            print(f'Until there is an agent, the starter names the placeholder "{PLACEHOLDER}".')
    if starter:
        if known.entries:
            builder, reviewer = (agent_for(session, known.entries) for session in ("builder", "reviewer"))
            print(inert(f"In it, {builder} builds and {reviewer} reviews."))
        tests = " && ".join(find_commands(workspace.root))
        print(f"It tests with: {tests}" if tests else 'No test command was found. You can add one as a "command" node.')
        print(f"\nTry it without a model:  specflow run {workflow_id(starter)} --rehearse")
        if known.entries:
            print(f'Run it for real:         specflow run {workflow_id(starter)} -Dtask="…"')
            print("Check logins and more:   specflow doctor")
    return exits.SUCCESS if has_worked else exits.FAILED


def _set_up_adapters(workspace: Workspace, yes: bool) -> bool:
    """False if something that was asked for could not be done."""
    adapters, faults = adapters_to_offer(workspace)
    for fault in faults:
        complain(fault)
    has_worked = not (yes and faults)
    if adapters:
        note(describe_offer(adapters))
    for adapter in [one for one in adapters if _agrees(f"Set up {one.title}", yes)]:
        try:
            add_adapter(workspace, adapter)
            print(f"Added to {shown(workspace.agent_files[0])}: {adapter.program.id}")
        except Refusal as refusal:
            complain(refusal)
            has_worked = False
    return has_worked


def _replace_placeholder(workspace: Workspace, yes: bool) -> bool:
    paths, has_worked = with_placeholder(workspace, read_agents(workspace)), True
    if paths and _agrees(f"Replace the placeholder agent in {listed([path.name for path in paths])}", yes):
        for path in paths:
            try:
                print(inert(f"{shown(path)} now uses {listed(name_agents(workspace, path))}"))
            except Refusal as refusal:
                complain(refusal)
                has_worked = False
    return has_worked


def _agrees(action: str, yes: bool) -> bool:
    if yes or sys.stdin.isatty():
        return yes or questions.confirm(f"{action}?")
    print(f"To {action[0].lower()}{action[1:]}, run: specflow init --yes")
    return False
