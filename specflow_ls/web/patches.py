"""Git's patch as a list of files, with in words what its headers say."""

import codecs
import re

from specflow_ls.runs.changes import Patch
from specflow_ls.web.messages import Diff, FileDiff

_MOST_FILES, _MOST_LINES, _MOST_CHARACTERS = 300, 5000, 2_000_000
_KINDS = {"100755": "executable", "120000": "symbolic link", "160000": "submodule"}
_HEADER = re.compile(
    r"^(rename from|rename to|old mode|new mode|new file mode|deleted file mode|Binary files) (.*)", re.M
)


def describe_patch(patch: Patch) -> Diff:
    parts, room = re.split(r"(?m)^diff --git ", patch.data.decode(errors="replace"))[1:], _MOST_CHARACTERS
    files = []
    for part in parts[:_MOST_FILES]:
        files.append(file := _file(part, room))
        room -= sum(map(len, file["lines"]))
    more = [f'Only {_MOST_FILES} of {len(parts)} files are shown. "specflow diff" prints all.']
    return {"files": files, "notes": patch.notes + more * (len(parts) > _MOST_FILES)}


def _file(part: str, room: int) -> FileDiff:
    head, at, rest = part.partition("\n@@")
    names, fields = head.partition("\n")[0], dict(_HEADER.findall(head))
    hunks = f"{at}{rest}"[1:]
    lines = hunks[:room].removesuffix("\n").split("\n")[:_MOST_LINES] if hunks and room > 0 else []
    facts = ["binary"] * ("Binary files" in fields)
    if "new mode" in fields:
        facts.append(f"mode {fields['old mode'][-3:]} \u2192 {fields['new mode'][-3:]}")
    elif kind := _KINDS.get(fields.get("new file mode") or fields.get("deleted file mode", "")):
        facts.append(kind)
    ways = {"rename to": "renamed", "new file mode": "added", "deleted file mode": "deleted"}
    return {
        # Unless it was renamed, the first line has the same name twice.
        "path": _unquoted(fields["rename to"]) if "rename to" in fields else _unquoted(names[: len(names) // 2])[2:],
        "oldPath": _unquoted(fields["rename from"]) if "rename from" in fields else None,
        "status": next((way for key, way in ways.items() if key in fields), "modified"),
        "facts": facts,
        "added": hunks.count("\n+"),
        "removed": hunks.count("\n-"),
        "lines": [line.removesuffix("\r") for line in lines],
        "isCut": len(hunks) > room or hunks.count("\n") > _MOST_LINES,
    }


def _unquoted(name: str) -> str:
    """Git spells a name with odd characters as C does."""
    if not name.startswith('"'):
        return name
    return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")
