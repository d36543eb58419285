"""Command lines for cmd.exe, through which Windows runs shell lines and every `.cmd` or `.bat` file.

A batch file reads its arguments as code again wherever it uses them, so no escaping is safe for all batch files.
npm's shims are therefore passed by, and for any other batch file an argument that could be code is refused.
"""

import ntpath
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from specflow_ls.refusal import Refusal
from specflow_ls.text import quoted

BATCH_EXTENSIONS = (".bat", ".cmd")

Find = Callable[[str], str | None]  # a program's file, by its name or path

_CODE = re.compile(r'["%!&|<>\x00-\x1f]')
_NEEDS_NO_QUOTES = re.compile(r"[\w@+:./\\-]+")
# Quoted or escaped text, or the program at the start of a command.
_PROGRAMS = re.compile(r'"[^"]*"?|\^.|(?P<before>(?:^|[&|])[\s(@]*)(?P<program>[\w.@+/-]+)')
_NPM_SHIM = re.compile(
    r"""@ECHO[ ]off \n GOTO[ ]start \n :find_dp0 \n SET[ ]dp0=%~dp0 \n EXIT[ ]/b \n :start \n SETLOCAL \n
    CALL[ ]:find_dp0 \n
    (?P<node>
        \s* IF[ ]EXIST[ ]"%dp0%\\node\.exe"[ ]\( [^()]* \)[ ]ELSE[ ]\( [^()]* \)
        \s* endLocal[ ]&[^\n]*&[ ]"%_prog%" (?P<flags>(?:[ ]+-[\w=.-]+)*) [ ]+
    )?
    "%dp0%\\(?P<target>[^"%\n]+)" [ ]+ %\* \s*""",
    re.VERBOSE,
)
_LARGEST_SHIM = 4096


class UnsafeArgument(Refusal):
    """cmd.exe could take it for code."""

    code = "invalid-input"


def is_cmd(program: str) -> bool:
    return ntpath.basename(program).lower() in ("cmd", "cmd.exe")


def check_is_text(argument: str, program: str) -> None:
    """The message leaves the argument out, which may hold a secret."""
    if found := _CODE.search(argument):
        what = "a line break" if found[0] in "\r\n" else f"the character {found[0]!r}"
        raise UnsafeArgument(
            f"An argument for {quoted(ntpath.basename(program))} holds {what}, which cmd.exe would take for code."
        )


def own_command_line(arguments: Sequence[str], find: Find) -> str:
    """For `cmd /c LINE`, where the line is code, and for `cmd /c PROGRAM ARGUMENT…`, where the arguments are text."""
    start = next((place + 1 for place, word in enumerate(arguments) if word.lower() == "/c"), len(arguments))
    switches, words = arguments[: max(start - 1, 0)], arguments[start:]
    if not words:
        raise Refusal('cmd.exe needs "/c" and a command.')
    line = words[0].strip() if len(words) == 1 else _joined(words, "cmd.exe")
    if "\n" in line or "\r" in line:
        raise Refusal('cmd.exe would run only the first of several lines. Join them with "&&", or call a script.')
    return _run(_with_backslashes(line, find), _joined(switches, "cmd.exe"))


def batch_command_line(file: str, arguments: Sequence[str]) -> str:
    if "%" in file:
        raise Refusal(f'The path of {quoted(ntpath.basename(file))} holds a "%", which cmd.exe would take for code.')
    return _run(f'"{file}" {_joined(arguments, file)}'.rstrip())


def npm_shim_target(file: str, find: Find) -> list[str] | None:
    """The program and first arguments that the batch file would start, if it is a shim as npm writes them."""
    text = ""
    with suppress(OSError), open(file, encoding="utf-8", errors="replace") as opened:
        text = opened.read(_LARGEST_SHIM)
    if not (shim := _NPM_SHIM.fullmatch(text)):
        return None
    folder = ntpath.dirname(file)
    target = ntpath.normpath(ntpath.join(folder, shim["target"]))
    if not shim["node"]:
        return [target] if target.lower().endswith(".exe") else None
    node = find(ntpath.join(folder, "node.exe")) or find("node.exe")
    return [node, *shim["flags"].split(), target] if node else None


def _run(line: str, switches: str = "") -> str:
    """/d skips the registry's AutoRun command. With /s, only the outer pair of quotes is taken off."""
    program = ntpath.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
    return " ".join(filter(None, [f'"{program}" /d /s', switches, f'/c "{line}"']))


def _joined(arguments: Sequence[str], program: str) -> str:
    for argument in arguments:
        check_is_text(argument, program)
    return " ".join(map(_quoted, arguments))


def _quoted(argument: str) -> str:
    """A backslash at the end is doubled, or it would escape the closing quote."""
    return argument if _NEEDS_NO_QUOTES.fullmatch(argument) else '"' + re.sub(r"(\\+)$", r"\1\1", argument) + '"'


def _with_backslashes(line: str, find: Find) -> str:
    """cmd.exe reads `./gradlew` as the program `.` with a switch, just as it reads `dir/b`."""

    def respelled(found: re.Match[str]) -> str:
        if "/" not in (program := found["program"] or ""):
            return found[0]
        is_path = program.startswith(".") or find(program)
        return found["before"] + program.replace("/", "\\") if is_path else found[0]

    return _PROGRAMS.sub(respelled, line)
