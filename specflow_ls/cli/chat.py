"""`specflow chat`, which is also `aflow`."""

import re
import shutil
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from specflow_ls.cli import exits
from specflow_ls.cli.arguments import build_parser, parse_arguments
from specflow_ls.cli.follow import follow
from specflow_ls.cli.main import handler_of
from specflow_ls.cli.notes import note
from specflow_ls.cli.recipe import choose_one
from specflow_ls.cli.table import print_table
from specflow_ls.cli.talking import KEYS, piped_prompts, receive, show_history, typed_prompts
from specflow_ls.cli.transcript import PlainTranscript
from specflow_ls.cli.unapplied import settle_edits
from specflow_ls.cli.validate import text_lines
from specflow_ls.cli.workspace import current_workspace
from specflow_ls.conversations.aflow import Aflow, home_of, open_aflow, wording
from specflow_ls.conversations.conversation import talking_program
from specflow_ls.conversations.store import (
    SESSION,
    Stored,
    claim_conversation,
    conversations_in,
    find_conversation,
    new_conversation,
)
from specflow_ls.refusal import Refusal
from specflow_ls.runs.handled import with_handled
from specflow_ls.runs.observe import Run, find_run, open_run
from specflow_ls.service import control
from specflow_ls.system.programs import split_words
from specflow_ls.text import one_line, quoted
from specflow_ls.workspace.agent_files import read_agents, readable
from specflow_ls.workspace.layout import Workspace, workflow_id
from specflow_ls.workspace.workflow_files import analyse_file

_HELP = """\
/create [WHAT]           have the agent write a workflow
/adapt FLOW [HOW]        have it change one, as a local draft
/fix FLOW                have it fix the findings
/validate [FLOW]         check workflows
/run FLOW [FLAGS]        run one, as "specflow run"
/continue [RUN]          go on with a paused, interrupted, stopped or failed run
/resume [RUN] [SESSION]  chat with one of a run's sessions
/exit                    leave. Runs go on
Anything else goes to the agent."""
_FIRST_WORD = re.compile(r"""\s*((?:'[^']*'|"[^"]*"|[^\s'"])*)\s*(.*)""", re.DOTALL)


def chat(arguments: Namespace) -> int:
    workspace = current_workspace()
    if arguments.list:
        return _list(workspace)
    stored, interactive = _stored(workspace, arguments), sys.stdin.isatty()
    try:
        with open_aflow(workspace, stored, arguments.permissions) as aflow:
            terminal = _Terminal(
                workspace,
                aflow,
                _opening_view(stored) if interactive else PlainTranscript(with_prompts=False),
                arguments.permissions,
            )
            first = [" ".join(arguments.words)] if arguments.words else []
            for line in chain(first, typed_prompts() if interactive else piped_prompts()):
                if line.strip() in ("/exit", "/quit"):
                    break
                if not terminal.take(line.strip()) and not interactive:
                    return exits.FAILED
    finally:
        if not stored.about.title:
            shutil.rmtree(stored.folder, ignore_errors=True)  # nothing was said
    if interactive and stored.about.title:
        note(f"To take this up again: aflow --resume {stored.id}")
    return exits.FAILED if terminal.has_failed and not interactive else exits.SUCCESS


def _list(workspace: Workspace) -> int:
    rows = [
        (
            one.id,
            one_line(one.about.agent),
            time.strftime("%Y-%m-%d %H:%M", time.localtime(one.about.updated_at)),
            one_line(one.about.title),
        )
        for one in conversations_in(home_of(workspace))
    ]
    print_table(
        [("ID", "AGENT", "LAST USED", "BEGAN WITH"), *rows] if rows else [("There is no conversation here yet.",)]
    )
    return exits.SUCCESS


def _stored(workspace: Workspace, arguments: Namespace) -> Stored:
    if arguments.resume:
        stored = find_conversation(home_of(workspace), arguments.resume)
        if arguments.agent not in (None, stored.about.agent):
            raise Refusal(f"Conversation {stored.id} is with {quoted(stored.about.agent)}, and keeps that agent.")
        claim_conversation(workspace, stored)  # here too, since one in which nothing was said is removed at the end
        return stored
    known = readable(read_agents(workspace))
    talking = [name for name, entry in known.entries.items() if entry.type != "headless"]
    agent = arguments.agent or choose_one("ACP agent", talking, 'Name one with --agent. "specflow init" finds them.')
    talking_program(workspace, agent)
    return new_conversation(workspace, home_of(workspace), agent)


def _opening_view(stored: Stored) -> PlainTranscript:
    from specflow_ls.cli.chat_view import RichTranscript

    note(f"Aflow, with {stored.about.agent}. Say what you want, or type /help.")
    show_history(stored.log, SESSION, view := RichTranscript())
    view.streaming = True
    note(KEYS)
    return view


class _Terminal:
    def __init__(self, workspace: Workspace, aflow: Aflow, view: PlainTranscript, permissions: str) -> None:
        self._workspace = workspace
        self._aflow = aflow
        self._view = view
        self._permissions = permissions
        self.has_failed = False
        self._news: list[str] = []  # that the agent has not heard

    def take(self, line: str) -> bool:
        """Whether it could be carried out. After a check or a run that fails, the next line may ask for a fix."""
        command, rest = re.split(r"\s+", f"{line} ", maxsplit=1)
        commands: dict[str, Callable[[], int | None]] = {
            "/help": lambda: print(_HELP),
            "/create": lambda: self._say(line, wording("create", words=rest)),
            "/adapt": lambda: self._about_workflow("adapt", line, rest),
            "/fix": lambda: self._about_workflow("fix", line, rest),
            "/validate": lambda: self._validate(_split(rest)),
            "/run": lambda: self._run(_split(rest)),
            "/continue": lambda: self._continue(_split(rest)),
            "/resume": lambda: self._resume(_split(rest)),
        }
        try:
            code = commands.get(command, lambda: self._say(line, line))()
            self.has_failed |= code not in (None, exits.SUCCESS, exits.WAITING)
            return True
        except (Refusal, OSError) as refusal:
            note(refusal)
        except (KeyboardInterrupt, SystemExit):  # argparse exits, and has said why
            pass
        return False

    def _say(self, said: str, prompt: str) -> None:
        self._aflow.say(said, wording("meanwhile", news="\n".join(self._news), prompt=prompt) if self._news else prompt)
        if not (fault := (done := receive(self._aflow, self._view)).get("error", "Cancelled." * ("cancelled" in done))):
            self._news.clear()
        else:
            note(fault)
        for run_id in self._aflow.touched_runs():
            run = Run(find_run(self._workspace, run_id))
            if fault:
                note(f"The agent has started or changed run {run_id}. /continue {run_id} follows it.")
            else:
                self._follow(run)
        if fault and not sys.stdin.isatty():
            raise SystemExit

    def _follow(self, run: Run) -> None:
        follow(lambda: run, in_chat=True)
        self._tell_of(run)

    def _about_workflow(self, what: str, line: str, rest: str) -> None:
        parts = _FIRST_WORD.match(rest)
        path = self._workflow(_split(parts[1]) if parts else [])
        if not (findings := self._findings(path)) and what == "fix":
            raise Refusal(f"{path.name} has no findings.")
        values = {
            "path": self._workspace.relative(path),
            "findings": "\n".join(findings),
            "words": parts[2] if parts else "",
        }
        self._say(line, wording(what, **values))

    def _workflow(self, named: list[str]) -> Path:
        ids = sorted({workflow_id(path) for path in self._workspace.workflows()}) if not named else named[:1]
        return self._workspace.find_workflow(choose_one("workflow", ids, "Name one."))

    def _findings(self, path: Path) -> list[str]:
        return text_lines(
            path, analyse_file(path, self._workspace.root, read_agents(self._workspace)), ("error", "warning")
        )[:50]

    def _validate(self, words: list[str]) -> int:
        arguments = self._parsed("validate", *words)
        code = handler_of(arguments)(arguments)
        paths = map(self._workspace.find_workflow, arguments.paths) if arguments.paths else self._workspace.workflows()
        with suppress(Refusal):
            self._news += [line for path in paths for line in self._findings(path)][:50]
        return code

    def _run(self, words: list[str]) -> int:
        named = [] if words and not words[0].startswith("-") else [str(self._workflow([]))]
        return self._following("run", "--permissions", self._permissions, *named, *words)

    def _continue(self, words: list[str]) -> int:
        named, *flags = words if words and not words[0].startswith("-") else ["last", *words]
        run = open_run(find_run(self._workspace, named))
        again = run.finished or any(flag.startswith("--from") for flag in flags)
        if not again and flags:
            if flags != ["--detach"]:
                raise Refusal(f"Run {run.id} has not ended, so it goes on as it began. Only --detach applies to it.")
            settle_edits(run)
            control.play(open_run(run.folder))
            return exits.SUCCESS
        return self._following("continue" if again else "play", run.id, *flags, about=run)

    def _resume(self, words: list[str]) -> None:
        run = open_run(find_run(self._workspace, "last"))
        if words and words[0] not in run.record.sessions:
            run = open_run(find_run(self._workspace, words.pop(0)))
        used = [name for name, session in run.record.sessions.items() if session.used]
        arguments = self._parsed("resume", run.id, *(words or [choose_one("session", [*used], "Name one.")]))
        handler_of(arguments)(arguments)

    def _following(self, *argv: str, about: Run | None = None) -> int:
        arguments, began = self._parsed(*argv), time.time()
        code = handler_of(arguments)(arguments)
        with suppress(Refusal):
            last = open_run(find_run(self._workspace, "last"))
            if run := last if last.header.created_at >= began else about:
                self._tell_of(run)
        return code

    def _parsed(self, *argv: str) -> Namespace:
        arguments = parse_arguments(build_parser(), list(argv))
        arguments.in_chat = True
        return arguments

    def _tell_of(self, run: Run) -> None:
        run.refresh(quietly=True)
        status = run.status + with_handled(len(run.record.handled))
        self._news.append(
            f"Run {run.id} of {run.header.workflow_id}: {status}. {one_line(run.error or '', 1000)}".strip()
        )


def _split(text: str) -> list[str]:
    try:
        return split_words(text)
    except ValueError as fault:
        raise Refusal(f"{quoted(text.strip())} cannot be split into words: {str(fault).lower()}.") from fault
