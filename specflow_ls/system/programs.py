"""Finds programs, and gives `subprocess` what starts one with exactly its arguments."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from specflow_ls.system import cmd

if sys.platform == "win32":
    # For `creationflags`. With no console at all, each program that the process starts would open a window.
    HIDDEN_CONSOLE = subprocess.CREATE_NO_WINDOW
else:
    HIDDEN_CONSOLE = 0

_EXTENSIONS = (".com", ".exe", *cmd.BATCH_EXTENSIONS)


def which(program: str | Path, path: str | None = None) -> str | None:
    """On Windows, `shutil.which` looks in the current folder first, and takes `./gradlew` for the sh script."""
    if sys.platform != "win32":
        return shutil.which(program, path=path)
    name = os.fspath(program)
    search_path = os.environ.get("PATH", "") if path is None else path
    entries = (entry.strip('"') for entry in search_path.split(os.pathsep))
    folders = [""] if os.path.dirname(name) else filter(os.path.isabs, entries)
    names = [name] if name.lower().endswith(_EXTENSIONS) else [name + extension for extension in _EXTENSIONS]
    files = (os.path.join(folder, name) for folder in folders for name in names)
    return next(map(os.path.abspath, filter(os.path.isfile, files)), None)


def own_module(name: str) -> tuple[str, ...]:
    """-P keeps the workspace off `sys.path`, so that no file in it is taken for one of ours."""
    return sys.executable, "-P", "-m", name


def shell(line: str) -> list[str]:
    return ["cmd", "/c", line] if sys.platform == "win32" else ["/bin/sh", "-c", line]


def split_words(line: str) -> list[str]:
    """On Windows a backslash belongs to a path, and escapes nothing. Raises ValueError for an open quote."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = "" if sys.platform == "win32" else "\\"
    return list(lexer)


def quote_word(word: str) -> str:
    """For a `shell` line, and for a word that is the project's own: cmd.exe expands `%NAME%` even in quotes."""
    return '"' + word.replace('"', '""') + '"' if sys.platform == "win32" else shlex.quote(word)


def startable(argv: Sequence[str], cwd: Path, env: Mapping[str, str] = os.environ) -> str | Sequence[str]:
    """For `subprocess`, with the same `cwd` and `env`.

    On Windows it raises FileNotFoundError, or a Refusal if cmd.exe would take an argument for code.
    """
    if sys.platform != "win32":
        return argv
    path = {name.upper(): value for name, value in env.items()}.get("PATH", "")

    def find(name: str) -> str | None:
        return which(cwd / name if os.path.dirname(name) else name, path)

    name, *arguments = argv
    if cmd.is_cmd(name):
        return cmd.own_command_line(arguments, find)
    if (program := find(name)) is None:
        raise FileNotFoundError(2, "No such program", name)
    if not program.lower().endswith(cmd.BATCH_EXTENSIONS):
        return [program, *arguments]
    if target := cmd.npm_shim_target(program, find):
        return [*target, *arguments]
    return cmd.batch_command_line(program, arguments)
