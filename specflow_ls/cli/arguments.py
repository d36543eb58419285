"""The commands and their flags. argparse, because it imports in a few milliseconds and takes `-Dname=value`."""

import argparse
from collections.abc import Callable

from specflow_ls import __version__
from specflow_ls.cli.bundled_step_flags import add_steps
from specflow_ls.cli.choice_flags import add_choice_flags
from specflow_ls.cli.following_flags import add_following_flags
from specflow_ls.cli.parser import Parser

GROUPS = {
    "Set up": ("init", "doctor", "agents", "skills", "completion", "version"),
    "Write workflows": ("list", "validate", "test", "save-test", "graph", "fork", "promote", "migrate"),
    "Start a run": ("run", "compose", "apply", "dap"),
    "Steer a run": ("answer", "play", "pause", "interrupt", "stop", "continue", "resume", "edit", "save"),
    "Go back": ("undo", "redo", "try"),
    "Look at runs": ("runs", "status", "wait", "output", "diff", "logs", "report", "rm"),
    "Chat, browse and design": ("chat", "mcp", "serve", "design"),
}
INTERNAL = ("apply-step", "bundled-step", "compose-step", "worktree-setup")  # the recipes' workflows call these

_RUN = "a run id, a unique prefix of one, or 'last'"
_NODE = "a node's id, or an address such as fix/2/review"
_NEVER_ASK = "when a step asks for a decision, take the recommended or the smallest safe option"


def build_parser() -> Parser:
    parser = Parser(
        prog="specflow",
        usage="specflow COMMAND [ARGUMENT ...]",
        description="Check, run and resume coding-agent workflows.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("-v", "--version", action="version", version=__version__)
    parser.hidden = INTERNAL
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", prog="specflow", help=argparse.SUPPRESS)
    summaries = {}

    def command(name: str, handler: str, summary: str, *, of_run: bool = False, has_json: bool = False) -> Parser:
        summaries[name] = summary
        added = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        added.set_defaults(handler=handler)
        if of_run:
            added.add_run(f"{_RUN} (default: last)")
        if has_json:
            added.add_argument("--json", action="store_true", help="print it as JSON")
        return added

    init = command("init", "init:init", "create a workspace with a starter workflow and your agents")
    init.add_argument("-y", "--yes", action="store_true", help="set up the agents' adapters without asking")
    command("doctor", "doctor:doctor", "check git, the workspace and each agent, and say what to do", has_json=True)

    shells = command("completion", "completion:completion", "print the script that completes commands in a shell")
    shells.add_argument("shell", choices=["bash", "zsh", "fish"])

    command("list", "list:list_workflows", "list the workflows", has_json=True)
    validate = command("validate", "validate:validate", "check workflows")
    validate.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="workflows, folders, prompt files, specs, skills, agent files or test files (default: all workflows)",
    )
    validate.add_argument("--strict", action="store_true", help="exit 1 on warnings too")
    validate.add_argument(
        "--format", choices=["text", "json", "github"], default="text", help="github annotates a pull request"
    )

    test = command("test", "test:test", "run the workflows' tests, with no agent and no model")
    test.add_argument("flows", nargs="*", metavar="FLOW", help="workflows or test files (default: all)")
    test.add_argument("--junit", metavar="FILE", help="also write a JUnit report")
    saving = command("save-test", "test:save_test", "add a finished run to its workflow's tests", of_run=True)
    saving.add_argument("name", nargs="?", metavar="NAME", help="of the case, after RUN (default: from the run's id)")

    migrate = command("migrate", "migrate:migrate", "convert workflows from version 1 to 2, and print the result")
    migrate.add_argument("paths", nargs="+", metavar="PATH", help="files, folders or workflow ids")
    migrate.add_argument("--write", action="store_true", help="change the files instead of printing")

    run = command("run", "run:run", "start a run and follow it")
    run.add_argument("flow", metavar="FLOW", help="a path or a workflow id")
    run.add_argument("-D", dest="values", action="append", default=[], metavar="NAME=VALUE", help="set a variable")
    run.add_argument("-F", dest="files", action="append", default=[], metavar="NAME=FILE", help="set one from a file")
    run.add_argument("--rehearse", action="store_true", help="use the built-in agent: no model, no changes")
    run.add_argument("-y", "--yes", action="store_true", help="start without asking for confirmation")
    run.add_argument("--branch", metavar="NAME", help="for a workflow with 'workspace: worktree' (default: a new one)")
    run.add_argument("--dynamic", action="store_true", help="pause after every activation, so that it can be edited")
    run.add_argument("--supervisor", metavar="AGENT", help="let this agent look and edit at those pauses")
    run.add_argument("--max-edits", type=_whole, metavar="N", help="how many edits the supervisor has (default: 5)")
    run.add_argument("--never-ask", action="store_true", help=_NEVER_ASK)
    add_choice_flags(run)
    _start_flags(run, permissions="ask")

    apply = command("apply", "apply:apply", "carry out an OpenSpec change, with each task audited and reviewed")
    apply.add_argument("change", nargs="?", metavar="CHANGE", help="the change's name (default: the only active one)")
    add_choice_flags(apply, is_recipe=True)
    apply.add_argument("--reviewer", metavar="ID", help="another agent for the reviews")
    apply.add_argument("--store", metavar="ID", help="passed on to OpenSpec")
    apply.add_argument("--personas", metavar="DIR", help="a catalog of roles (default: ~/.agency-agents, if it exists)")
    apply.add_argument("--plan-with-agent", action="store_true", help="have the agent group the tasks")
    compose = command("compose", "compose:compose", "take a goal through a spec and a review to a branch of its own")
    compose.add_argument("goal", nargs="?", metavar="GOAL", help="what is to be built, or - to read that from stdin")
    compose.add_argument("--goal-file", metavar="FILE", help="read the goal from this file")
    add_choice_flags(compose, is_recipe=True)
    compose.add_argument("--reviewer", metavar="ID", help="another agent for the reviews")
    compose.add_argument("--name", help="of the branch and the spec, or of a delivered branch to go on from")
    compose.add_argument("--never-ask", action="store_true", help=_NEVER_ASK)
    compose.add_argument("--no-spec", action="store_true", help="write no spec, and so ask for no approval")
    compose.add_argument("--no-worktree", action="store_true", help="work and commit in this checkout, even on main")
    compose.add_argument("--workflow", metavar="FLOW", help="run your own copy of the workflow")
    for recipe in (apply, compose):
        recipe.add_argument(
            "--verify", action="append", default=[], metavar="COMMAND", help="a further build or test command"
        )
        recipe.add_argument("--no-detect", action="store_true", help="look for no build or test command")
        recipe.add_argument(
            "--setup", metavar="COMMAND", help="run once in each new worktree, in place of the detected one"
        )
        recipe.add_argument("--rehearse", action="store_true", help="use the built-in agent: no model, no changes")
        recipe.add_argument("--plan-only", action="store_true", help="write the workflow, and do not run it")
        recipe.add_argument("-y", "--yes", action="store_true", help="start without asking for confirmation")
        _start_flags(recipe, permissions="ask")
    for starter in (run, apply, compose):
        starter.add_argument("--jobs", type=_positive, metavar="N", help="how many nodes may work at once (default: 4)")
    step = command("apply-step", "apply:apply_step", "one mechanical step of a workflow that 'apply' wrote")
    step.add_argument("step", choices=["begin", "own-code", "hunks", "check", "tick", "take-back", "finish"])
    step.add_argument("group", nargs="?", type=_positive)

    step = command("compose-step", "compose:compose_step", "one mechanical step of the workflow that 'compose' wrote")
    step.add_argument(
        "step",
        choices=[
            "begin",
            "baseline",
            "brief",
            "check-spec",
            "open",
            "compare",
            "evidence",
            "judge",
            "findings",
            "impasse",
            "check-message",
            "finalize",
        ],
    )

    add_steps(command("bundled-step", "bundled_step:bundled_step", "one mechanical step of a bundled workflow"))

    step = command("worktree-setup", "recipe:worktree_setup", "the setup that 'compose' and 'apply' detect")
    step.add_argument("installs", nargs="*", metavar="COMMAND")

    runs = command("runs", "runs:runs", "list the runs, newest first", has_json=True)
    runs.add_argument("--prune", action="store_true", help="remove old finished runs")
    runs.add_argument("--older-than", metavar="TIME", help="what --prune takes for old, such as 12h (default: 30d)")
    rm = command("rm", "rm:rm", "remove a finished run, unless work would be lost with it")
    rm.add_argument("run", metavar="RUN", help=_RUN)
    rm.add_argument("-f", "--force", action="store_true", help="stop it if need be, and remove all that it keeps")
    status = command("status", "status:status", "show a run", of_run=True, has_json=True)
    _optional_node(status, "show this node, with all of its items")
    logs = command("logs", "logs:logs", "print a run's prompts, replies and tool calls", of_run=True)
    _optional_node(logs, "only this node, and what is inside it")
    logs.add_argument("-f", "--follow", action="store_true", help="keep printing while the run is running")

    diff = command("diff", "diff:diff", "print what a run or one of its nodes changed, as a patch", of_run=True)
    _optional_node(diff, f"{_NODE} (default: the whole run)")
    _activation_flag(diff)
    diff.add_argument("--total", action="store_true", help="print what all of the node's activations changed")
    diff.add_argument("--attempt", type=_positive, metavar="N", help="print what this attempt changed instead")
    form = diff.add_mutually_exclusive_group()
    form.add_argument("--binary", action="store_true", help="include binary files, so that git can apply them")
    form.add_argument("--stat", action="store_true", help="print only a summary")
    command("output", "output:output", "print a node's output", of_run=True).add_after_run(
        "node", metavar="NODE", help=_NODE
    )
    play = command("play", "steer:play", "go on with a paused or interrupted run, and follow it", of_run=True)
    command("wait", "wait:wait", "follow a run until it ends or needs a person", of_run=True)
    command("report", "report:report", "describe a run in Markdown, for a pull request", of_run=True)
    command("pause", "steer:pause", "let the running turn finish, and start nothing new", of_run=True)
    command("interrupt", "steer:interrupt", "cancel the running turn now", of_run=True)
    command("stop", "steer:stop", "end a run", of_run=True)
    again = command("continue", "continuing:continue_", "go on from a run that has ended, as a new run", of_run=True)
    back = again.add_mutually_exclusive_group()
    back.add_argument("--from", dest="node", metavar="NODE", help="run again from this node; for any finished run")
    back.add_argument(
        "--from-edit", action="store_true", help="run the edited workflow, from the first node that differs"
    )
    back.add_argument("--attempt", type=_positive, metavar="N", help="go on with this attempt as its node's result")
    _activation_flag(again)
    again.add_argument(
        "--restore",
        action=argparse.BooleanOptionalAction,
        help="take the files and conversations back to that node too (default: ask on a terminal, or else no)",
    )
    again.add_argument("--force", action="store_true", help="restore also the lines that have changed since")
    again.add_argument("-y", "--yes", action="store_true", help="ask nothing")
    again.add_argument("--with-edits", action="store_true", help="take the workflow's present prompts and settings")
    add_choice_flags(again)
    _start_flags(again, permissions=None)
    _breakpoint_flags(run, play, again)
    _going_back_commands(command)
    answer = command("answer", "steer:answer", "answer what a run waits for, and follow it", of_run=True)
    answer.add_after_run("choice", metavar="CHOICE", help="one of the question's choices")
    answer.add_argument("--to", metavar="ID", help="the question, or its node or item; needed when several wait")
    answer.add_argument("-D", dest="values", action="append", default=[], metavar="NAME=VALUE", help="fill in a form")
    for going_on in (play, answer):
        edits = going_on.add_mutually_exclusive_group()
        edits.add_argument(
            "--with-edits", action="store_true", default=None, help="first apply the edits that the run lacks"
        )
        edits.add_argument(
            "--without-edits", dest="with_edits", action="store_false", default=None, help="go on without asking"
        )

    edit = command("edit", "edit:edit", "change what a paused or interrupted run has yet to do", of_run=True)
    edit.add_argument("file", nargs="?", metavar="FILE", help="the whole new workflow (default: open an editor)")
    edit.add_argument("--print", action="store_true", help="only print the run's present workflow")
    edit.add_argument("--revision", type=_positive, metavar="N", help="refuse unless the run is at this revision")
    edit.add_argument("--reason", default="", metavar="TEXT", help="shown with the revision")
    command("save", "edit:save", "keep a run's workflow as a local one", of_run=True).add_after_run("id", metavar="ID")
    fork = command("fork", "edit:fork", "copy a workflow to a local draft")
    fork.add_argument("flow", metavar="FLOW", help="a path or a workflow id")
    fork.add_argument("id", metavar="ID", help="of the draft")
    command("promote", "edit:promote", "move a local draft to the shared folder").add_argument("id", metavar="ID")

    chat = command("chat", "chat:chat", "write, run and fix workflows by talking to an agent; also 'aflow'")
    chat.add_argument("words", nargs="*", metavar="WORDS", help="the first thing to say")
    chat.add_argument("--agent", metavar="ID", help="the agent to use (default: the only one that is defined)")
    chat.add_argument(
        "--resume", nargs="?", const="last", metavar="ID", help="take up a conversation (default: the last)"
    )
    chat.add_argument("--list", action="store_true", help="list the conversations")
    mcp = command("mcp", "mcp:mcp", "serve the tools for coding agents, over MCP on stdio")
    mcp.add_argument("--root", metavar="DIR", help="the workspace (default: that of the current folder)")
    mcp.add_argument("--note-runs", help=argparse.SUPPRESS)
    for host in (chat, mcp):
        host.add_argument(
            "--permissions",
            choices=["ask", "allow", "deny"],
            default="ask",
            help="how to answer agents' permission requests (default: ask)",
        )

    command("dap", "dap:dap", "serve an editor's debugger, over the Debug Adapter Protocol on stdio")

    resume = command("resume", "resume:resume", "chat with one of a run's sessions", of_run=True)
    resume.add_after_run("session", metavar="SESSION", help="a session, or a node or item that has one")
    resume.add_argument("--native", action="store_true", help="open the session in the agent's own program")
    resume.add_argument(
        "--print", action="store_true", help="only print the conversation, or with --native the command"
    )

    graph = command("graph", "graph:graph", "print a workflow's graph")
    graph.add_argument("flow", metavar="FLOW", help="a path or a workflow id")
    graph.add_argument("--format", choices=["svg", "mermaid", "dot"], default="svg", help="(default: svg)")
    graph.add_argument("--run", metavar="RUN", help=f"draw a run of it: {_RUN}")

    serve = command("serve", "serve:serve", "serve the graph page on this machine; also with no command")
    design = command("design", "serve:serve", "serve the Designer, a workbench for interface designs")
    for server in (serve, design):
        server.add_argument("--port", type=int, default=0, help="the port to listen on (default: a free one)")
        server.add_argument("--open", action="store_true", help="open the page in a browser")
    new = design.add_subparsers(metavar="COMMAND").add_parser("new", help="create a design project")
    new.set_defaults(handler="serve:new_design")
    new.add_argument("name", metavar="NAME")
    new.add_argument("--react", action="store_true", help="a Vite React app, in place of static HTML")

    command("skills", "skills:skills", "list the skills that a prompt can call", has_json=True)
    _agent_commands(command("agents", "agents:list_agents", "configure agents"))

    command("version", "", "print the version")
    add_following_flags(commands.choices)
    parser.epilog = _overview(summaries)
    return parser


def _overview(summaries: dict[str, str]) -> str:
    groups = (
        "\n".join([f"{title}:", *(f"  {name:<11}{summaries[name]}" for name in names)])
        for title, names in GROUPS.items()
    )
    return "\n\n".join([*groups, 'Begin with "specflow init". "specflow COMMAND --help" describes a command.'])


def _whole(text: str) -> int:
    return 0 if text == "0" else _positive(text)


def _positive(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError("it takes a whole number, 1 or more")
    return int(text)


def _optional_node(parser: argparse.ArgumentParser, about: str) -> None:
    parser.add_argument("node", metavar="[NODE]", help=about).required = False


def _activation_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--activation", type=_positive, metavar="N", help="which time that node ran (default: the last)"
    )


def _going_back_commands(command: Callable[..., Parser]) -> None:
    undo = command("undo", "undo:undo", "take back what a run changed, and keep your own edits", of_run=True)
    redo = command("redo", "undo:redo", "bring back what was undone", of_run=True)
    for one in (undo, redo):
        one.add_argument("--to", dest="node", metavar="NODE", help="only the changes from this node on")
        _activation_flag(one)
        one.add_argument("--force", action="store_true", help="also replace lines that have changed since")
        one.add_argument("--dry-run", action="store_true", help="only show the files")
        one.add_argument("-y", "--yes", action="store_true", help="do not ask")
    again = command("try", "trying:try_", "run one step or gate again, alone, and compare", of_run=True, has_json=True)
    again.add_after_run("node", metavar="NODE", help="a step, or a gate that an agent decides")
    _activation_flag(again)
    again.add_argument("--agent", action="append", default=[], metavar="ID", help="try with this agent; repeatable")
    again.add_argument("--model", action="append", default=[], metavar="NAME", help="try with this model; repeatable")
    again.add_argument("--times", type=_positive, metavar="N", help="how many attempts each gets (default: 1)")
    again.add_argument("--jobs", type=_positive, metavar="N", help="how many attempts may work at once (default: 4)")
    again.add_argument("--list", action="store_true", help="only show the attempts that were made before")
    _permissions_flag(again, None)


def _breakpoint_flags(run: Parser, *going_on: Parser) -> None:
    about = f"pause before this node; repeatable. It is {_NODE}"
    run.add_argument("--break", dest="breakpoints", action="append", metavar="NODE", help=about)
    for flags in (parser.add_mutually_exclusive_group() for parser in going_on):
        about = "pause before this node, in place of the run's breakpoints; repeatable"
        flags.add_argument("--break", dest="breakpoints", action="append", metavar="NODE", help=about)
        flags.add_argument(
            "--no-break", dest="breakpoints", action="store_const", const=[], help="drop the breakpoints"
        )


def _permissions_flag(parser: argparse.ArgumentParser, permissions: str | None) -> None:
    parser.add_argument(
        "--permissions",
        choices=["ask", "allow", "deny"],
        default=permissions,
        help=f"how to answer an agent's permission requests (default: {permissions or 'as before'})",
    )


def _start_flags(parser: argparse.ArgumentParser, permissions: str | None) -> None:
    _permissions_flag(parser, permissions)
    parser.add_argument("--detach", action="store_true", help="print the run's id and return")


def _agent_commands(agents: argparse.ArgumentParser) -> None:
    agents.set_defaults(json=False, registry=False)
    commands = agents.add_subparsers(metavar="COMMAND")

    def command(name: str, summary: str, *, of_agent: bool = True) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(handler=f"agents:{'list_agents' if name == 'list' else name}")
        if of_agent:
            added.add_argument("id", metavar="ID")
        return added

    listing = command("list", "list the configured agents", of_agent=False)
    listing.add_argument("--registry", action="store_true", help="list the ACP registry's agents instead")
    listing.add_argument("--json", action="store_true", help="print it as JSON")
    add = command("add", "add the registry's agent ID, or with '-- PROGRAM ARGUMENT…' a program of your own")
    add.add_argument("--registry-id", metavar="ID", help="the agent's id in the registry, if it differs")
    add.add_argument("--headless", action="store_true", help="the program is started once per turn")
    place = add.add_mutually_exclusive_group()
    place.add_argument("--local", action="store_true", help="write to agent-servers.local.json, which git ignores")
    place.add_argument("--home", action="store_true", help="write to the home folder's file, which serves all projects")
    remove = command("remove", "remove an agent from the workspace's agent files")
    remove.add_argument("--home", action="store_true", help="remove it from the home folder's file instead")
    check = command("check", "start agents, and show their modes and options", of_agent=False)
    check.add_argument("ids", nargs="*", metavar="ID", help="the agents to start (default: all)")
    command("login", "log in to an agent").add_argument("--method", help="one of the agent's ways to log in")


def parse_arguments(parser: Parser, argv: list[str]) -> argparse.Namespace:
    """An agent's command line is split off first, since argparse would take its flags for ours."""
    end = argv.index("--") if argv[:2] == ["agents", "add"] and "--" in argv else len(argv)
    return parser.read(argv[:end], argparse.Namespace(program=argv[end + 1 :], in_chat=False))
