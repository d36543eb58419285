"""What the commands of both recipes do alike."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from specflow_ls.cli import exits, questions
from specflow_ls.cli.notes import note
from specflow_ls.recipes import setup
from specflow_ls.refusal import Refusal
from specflow_ls.runs.environments import places_in
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.trees import trees_of
from specflow_ls.text import listed
from specflow_ls.workspace.agent_files import read_agents, readable
from specflow_ls.workspace.git.repository import find_repository
from specflow_ls.workspace.layout import Workspace


def choose_one(what: str, names: list[str], advice: str) -> str:
    if len(names) == 1:
        return names[0]
    if names and sys.stdin.isatty():
        print(f"Which {what}?", file=sys.stderr)
        if chosen := questions.choose(dict.fromkeys(names, "")):
            return chosen
    raise Refusal(
        f"There are several {what}s: {listed(names)}. {advice}" if names else f"There is no {what} here. {advice}"
    )


def choose_agent(workspace: Workspace, arguments: Namespace) -> str:
    if arguments.agent:
        return str(arguments.agent)
    known = readable(read_agents(workspace))
    return choose_one("agent", list(known.entries), 'Name one with --agent. "specflow init" finds them.')


def only_planned(arguments: Namespace) -> int:
    if arguments.agents or arguments.models:
        note('--model and --agent SESSION=ID are not written to the workflow. Give them to "specflow run".')
    return exits.SUCCESS


def verifying_commands(detected: list[str], arguments: Namespace) -> list[str]:
    commands = [*([] if arguments.no_detect else detected), *arguments.verify]
    if not commands and sys.stdin.isatty():
        commands = [questions.ask_line("No build or test command was found. Type one, or Enter for none: ") or ""]
    return list(dict.fromkeys(command.strip() for command in commands if command.strip()))


def this_run(recipe: str) -> Run:
    """The run whose command node started this process."""
    root, run_id = os.environ.get("SPECFLOW_WORKSPACE"), os.environ.get("SPECFLOW_RUN_ID")
    if not root or not run_id:
        raise Refusal(f'This is for the command nodes of a workflow that "specflow {recipe}" wrote.')
    return open_run(RunFolder(Workspace(Path(root)), run_id))


def worktree_setup(arguments: Namespace) -> int:
    trees, here = trees_of(this_run("compose")), find_repository(Path.cwd())
    if here is None or here.top == trees.home.top:
        raise Refusal('This is for the "setup" of a worktree.')
    setup.set_up(places_in(trees, here.top), arguments.installs)
    return exits.SUCCESS


def print_result(passed: bool, lines: list[str]) -> int:
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode(errors="replace"))
    return exits.SUCCESS if passed else exits.FAILED
