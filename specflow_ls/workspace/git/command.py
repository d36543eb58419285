"""Runs git."""

import logging
import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from specflow_ls.refusal import Refusal, RefusalCode
from specflow_ls.system.programs import startable
from specflow_ls.text import one_line
from specflow_ls.workspace.git.environment import HOOK_VARIABLES

# No hook or monitor runs for us, and no setting may hide a change or stop at line ends.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.safecrlf=false",
    "core.quotePath=false",
    "core.longpaths=true",  # or Git for Windows stops at 260 characters
    "commit.gpgSign=false",
    "submodule.recurse=false",
    "safe.bareRepository=explicit",  # a clone can bring a folder that looks like one, with filters of its own
)
_UNWANTED = {
    *HOOK_VARIABLES,
    "GIT_DIFF_OPTS",
    *(f"GIT_{how}_PATHSPECS" for how in ("LITERAL", "GLOB", "NOGLOB", "ICASE")),
}
_NO_ROOM = re.compile("No space left on device|Disk quota exceeded|Out of diskspace")
_CURES = {
    r"filter '?\S+'? failed|external filter|filter-process": "Install or fix that filter, until `git add` works.",
    r"index file|bad index|bad signature": "If the index is damaged, delete it and run `git reset`.",
    r"Permission denied|insufficient permission": "Give your user the right to that file.",
    r"corrupt|bad object|unable to read|invalid object": "`git fsck` tells what is damaged.",
}
IDENTITY = {f"GIT_{who}_{what}": "Specflow" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}

Output = subprocess.CompletedProcess[bytes]


class GitError(Refusal):
    code: RefusalCode = "git"


class GitMissing(GitError):
    code = "unavailable"


class DiskFull(GitError):
    code = "storage"


def git(
    folder: Path,
    *arguments: str | Path,
    input: bytes = b"",
    env: Mapping[str, str] = {},
    codes: Iterable[int] = (0,),
    as_user: bool = False,
) -> Output:
    """Unless `as_user`, git speaks English, since its warnings are read."""
    command = ["git", *(part for setting in (() if as_user else _SETTINGS) for part in ("-c", setting)), *arguments]
    own = {name: value for name, value in os.environ.items() if name not in _UNWANTED}
    own |= {} if as_user else {"LANGUAGE": "C"}
    name = next((word for word in map(str, arguments) if word.replace("-", "").isalpha() and word[0] != "-"), "")
    logging.getLogger(__name__).debug("git %s, in %s", name, folder)
    try:
        result = subprocess.run(
            startable([*map(str, command)], folder), cwd=folder, input=input, capture_output=True, env={**own, **env}
        )
    except OSError as error:
        if isinstance(error, FileNotFoundError) and error.filename == "git":
            raise GitMissing("This needs git, which was not found on PATH.") from error
        raise GitError(f"git could not be started in {folder}: {error.strerror}.") from error
    if result.returncode not in codes:
        raise failure(result)
    return result


def failure(result: Output) -> GitError:
    """Git's own words, and the cure where git names none."""
    words = result.stderr.decode(errors="replace").strip() or f"It ended with code {result.returncode}."
    cure = next((f"\n{cure}" for pattern, cure in _CURES.items() if re.search(pattern, words)), "")
    return (DiskFull if _NO_ROOM.search(words) else GitError)(f"git failed: {one_line(words[-1200:], 1200)}{cure}")


def said(result: Output) -> str:
    return os.fsdecode(result.stdout).removesuffix("\n")


def fields(result: Output) -> list[str]:
    return os.fsdecode(result.stdout).split("\0")[:-1]


def joined(lines: Iterable[str]) -> bytes:
    """Input for an option `-z`."""
    return b"".join(os.fsencode(line) + b"\0" for line in lines)


def version(folder: Path) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", said(git(folder, "version")))[:2])
