"""The files of a glob, and the command that checks each."""

import re

from specflow_ls.recipes.bundled.place import Place, failure
from specflow_ls.refusal import Refusal
from specflow_ls.text import counted, listed, quoted, tail
from specflow_ls.workspace.git.command import fields, git
from specflow_ls.workspace.layout import FOLDER

_NAMES_A_FILE = re.compile(r"\$\{?FILE\b|%FILE%")


def list_files(place: Place, glob: str, line: str, most: int) -> list[str]:
    """From the workspace. Only those that git tracks or does not ignore, since a worktree has no others."""
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", f":(glob){glob.strip()}")
    names = (name for name in fields(git(place.root, *listing)) if not name.startswith(f"{FOLDER.as_posix()}/"))
    found = sorted({name for name in names if (place.root / name).is_file() and not (place.root / name).is_symlink()})
    if not found:
        raise Refusal(f'No file fits {quoted(glob)}. "*" stays within a folder, and "**/" stands for any folders.')
    if len(found) > most:
        raise Refusal(
            f"{len(found):,} files fit {quoted(glob)}, and each costs a turn. -Dmost={len(found)} allows that."
        )
    if not _NAMES_A_FILE.search(line) and not (result := place.execute(line)).passed:
        raise Refusal(
            f"{tail(result.output)}\nThe check fails already, and is the same for every file. "
            "Make it pass, or give one for a single file, such as -Dcheck='mypy \"$FILE\"'."
        )
    return found


def check_files(place: Place, line: str, files: list[str]) -> str:
    if not _NAMES_A_FILE.search(line):
        if not (result := place.execute(line)).passed:
            raise failure(f"The check fails ({result.ending}).", result.output)
        return "The check passes."
    results = {name: place.execute(line, {"FILE": f"./{name}" if name[0] == "-" else name}) for name in files}
    if failed := {name: result for name, result in results.items() if not result.passed}:
        outputs = (tail(result.output, max(5, 150 // len(failed))) for result in failed.values())
        raise failure(f"The check fails for {listed(failed)}.", "\n".join(outputs))
    return f"The check passes for {counted(len(files), 'file')}."
