"""The files of a glob, and the command that checks each."""

import re
from itertools import product

from specflow_ls.recipes.bundled.place import Place, failure
from specflow_ls.recipes.bundled.shapes import Evidence
from specflow_ls.recipes.bundled.testing import check_no_test_is_deleted
from specflow_ls.refusal import Refusal
from specflow_ls.text import counted, last_line, listed, quoted, tail
from specflow_ls.workspace.git.command import fields, git
from specflow_ls.workspace.layout import FOLDER
from specflow_ls.workspace.testing.output import passed_count

_NAMES_A_FILE = re.compile(r"\$\{?FILE\b|%FILE%")
_NOT_STARTED = [f"exit code {code}" for code in (126, 127, 9009)]  # of sh and cmd.exe


def list_files(place: Place, glob: str, line: str, most: int) -> dict[str, object]:
    """From the workspace. Only those that git tracks or does not ignore, since a worktree has no others."""
    listing = (
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
        "--",
        *(f":(glob){one}" for one in _alternatives(glob.strip())),
    )
    names = (name for name in fields(git(place.root, *listing)) if not name.startswith(f"{FOLDER.as_posix()}/"))
    found = sorted({name for name in names if (place.root / name).is_file() and not (place.root / name).is_symlink()})
    if not found:
        raise Refusal(f'No file fits {quoted(glob)}. "*" stays within a folder, and "**/" stands for any folders.')
    if len(found) > most:
        raise Refusal(
            f"{len(found):,} files fit {quoted(glob)}, and each costs a turn. -Dmost={len(found)} allows that."
        )
    if _NAMES_A_FILE.search(line):
        return {"summary": counted(len(found), "file"), "files": found, "passing": 0}
    if not (result := place.execute(line)).passed:
        raise Refusal(
            f"{tail(result.output)}\nThe check fails already, and is the same for every file. "
            "Make it pass, or give one for a single file, such as -Dcheck='mypy \"$FILE\"'."
        )
    return {"summary": counted(len(found), "file"), "files": found, "passing": passed_count(result.output) or 0}


def try_check(place: Place, line: str, file: str) -> str:
    """In the file's worktree, before an agent is paid to satisfy a check that nothing could."""
    result = place.execute(line, _about(file))
    if result.ending in _NOT_STARTED:
        raise Refusal(f"The check cannot start: {last_line(result.output)}")
    if not (result.passed or _NAMES_A_FILE.search(line)):
        raise failure("The check fails in a worktree, which lacks the files that git ignores.", tail(result.output))
    return "The check passes so far." if result.passed else "The check fails so far."


def check_files(place: Place, line: str, files: list[str], since: str, passing: int) -> Evidence:
    """`passing` is how many tests passed at the start, if the check is the project's tests."""
    check_no_test_is_deleted(place, since, but={place.trees.home.prefix + name for name in files})
    if _NAMES_A_FILE.search(line):
        results = {name: place.execute(line, _about(name)) for name in files}
        if failed := {name: result for name, result in results.items() if not result.passed}:
            outputs = (tail(result.output, max(5, 150 // len(failed))) for result in failed.values())
            raise failure(f"The check fails for {listed(failed)}.", "\n".join(outputs))
    elif not (result := place.execute(line)).passed:
        raise failure(f"The check fails ({result.ending}).", tail(result.output, 150))
    elif (now := passed_count(result.output) or 0) < passing:
        raise Refusal(f"{counted(now, 'test')} passed, against {passing} at the start. None may be removed or skipped.")
    changed = bool(place.changes_since(since))
    return Evidence(summary="The check passes." + " Nothing was changed." * (not changed), changed=changed)


def _about(file: str) -> dict[str, str]:
    return {"FILE": f"./{file}" if file.startswith("-") else file}


def _alternatives(glob: str) -> list[str]:
    """Git's globs have no braces."""
    parts = re.split(r"\{([^{}]*,[^{}]*)\}", glob, maxsplit=4)
    choices = (part.split(",") if place % 2 else [part] for place, part in enumerate(parts))
    return [*map("".join, product(*choices))]
