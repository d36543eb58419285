"""The commands and their flags. argparse, because it imports in a few milliseconds and takes `-Dname=value`."""

import argparse

from specflow_ls import __version__

_RUN = "a run id, a unique prefix of one, or 'last'"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="specflow", description="Check, run and resume coding-agent workflows.", allow_abbrev=False
    )
    parser.add_argument("-v", "--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, handler: str, summary: str, *, of_run: bool = False) -> argparse.ArgumentParser:
        described = f"{summary[0].upper()}{summary[1:]}."
        added = commands.add_parser(name, help=summary, description=described, allow_abbrev=False)
        added.set_defaults(handler=handler)
        if of_run:
            added.add_argument("run", metavar="RUN", help=_RUN)
        return added

    command("init", "init:init", "create a workspace with a starter workflow and the agents found on PATH")

    validate = command("validate", "validate:validate", "check workflows")
    validate.add_argument("paths", nargs="*", metavar="PATH", help="files, folders or workflow ids (default: all)")
    validate.add_argument("--strict", action="store_true", help="exit 1 on warnings too")
    validate.add_argument("--format", choices=["text", "json", "github"], default="text")

    run = command("run", "run:run", "start a run and follow it")
    run.add_argument("flow", metavar="FLOW", help="a path or a workflow id")
    run.add_argument("-D", dest="values", action="append", default=[], metavar="NAME=VALUE", help="set a variable")
    run.add_argument("-F", dest="files", action="append", default=[], metavar="NAME=FILE", help="set one from a file")
    run.add_argument("--rehearse", action="store_true", help="use the built-in agent: no model, no changes")
    _start_flags(run)

    command("runs", "look:runs", "list the runs, newest first").add_argument("--json", action="store_true")
    command("status", "look:status", "show a run", of_run=True).add_argument("--json", action="store_true")
    logs = command("logs", "look:logs", "print a run's prompts, replies and tool calls", of_run=True)
    logs.add_argument("-f", "--follow", action="store_true", help="keep printing while the run is running")

    command("play", "steer:play", "go on with a paused or interrupted run, and follow it", of_run=True)
    command("stop", "steer:stop", "end a run", of_run=True)
    answer = command("answer", "steer:answer", "answer what a run waits for, and follow it", of_run=True)
    answer.add_argument("choice", metavar="CHOICE", help="one of the question's choices")
    answer.add_argument("--to", metavar="ID", help="the question, needed when several wait")

    resume = command("resume", "resume:resume", "chat with one of a run's sessions", of_run=True)
    resume.add_argument("session", metavar="SESSION")
    resume.add_argument("--print", action="store_true", help="print the conversation so far, and start no agent")

    command("version", "", "print the version")
    return parser


def _start_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="start without asking for confirmation")
    parser.add_argument(
        "--permissions",
        choices=["ask", "allow", "deny"],
        default="ask",
        help="how to answer an agent's permission requests (default: ask)",
    )
    parser.add_argument("--detach", action="store_true", help="print the run's id and return")
