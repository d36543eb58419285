"""The files, folders and commands that a task's text names."""

import os
import posixpath
import re
from pathlib import Path

_WORD = re.compile(r"`([^`]+)`|[^\s`,;()\[\]<>\"'\u3001\u3002\uff08\uff09\uff0c\uff1a\uff1b]+")
_ASCII_PATH = re.compile(r"[\w.@-]*[./][\w./@-]*", re.ASCII)
_FILE_ENDING = re.compile(
    r"\.(pyi?|[cm]?[jt]sx?|vue|svelte|s?css|html?|json|ya?ml|toml|xml|mdx?|rst|txt|csv|sql|prisma|proto|graphql|sh|rs|go|"
    r"java|kts?|gradle|rb|php|swift|dart|cs|c|cc|cpp|h|hpp|lua|exs?|tf|ini|cfg|env|svg|png|bin)$"
)
_CHECKING = r"(?:(?:(?:re-?)?run|execute|verify|confirm|check|validate|ensure|make sure)\b|运行|执行|验证|确认|检查)"
_RUNS = re.compile(_CHECKING, re.IGNORECASE)
_CHECK = re.compile(rf"[\W\d_]*(?:manually )?{_CHECKING}", re.IGNORECASE)
_BARE_NAMES = ("Makefile", "Dockerfile")
_NOT_FILES = re.compile(r"(node|next|vue|react|nuxt|express|three|chart|d3)\.js", re.IGNORECASE)


def named_paths(text: str, root: Path) -> list[str]:
    """Nothing under openspec/, which a task may only read."""
    found = []
    for word in _WORD.finditer(text):
        name = re.sub(
            r"(:\d+)?[.:!?]*$", "", (word[1] or word[0]).replace("\\", "/").removeprefix("**").removesuffix("**")
        )
        # In Chinese a path stands between words with no space around it.
        is_whole = word[1] or name.isascii() or os.path.exists(root / name.partition("/")[0])
        names = [name] if is_whole else _ASCII_PATH.findall(name)
        found += [posixpath.normpath(one) for one in names if _is_path(one, root)]
    return [path for path in dict.fromkeys(found) if path.partition("/")[0] not in ("openspec", ".", "..")]


def named_commands(text: str) -> list[str]:
    """What stands between backticks, if the task asks to run or check something. Some of it may be no command."""
    return [" ".join(code.split()) for code in re.findall(r"(?<!`)`([^`]+)`(?!`)", text)] if _RUNS.search(text) else []


def is_check(text: str) -> bool:
    """By its first word. It only orders groups: no tick depends on it."""
    return bool(_CHECK.match(text))


def _is_path(name: str, root: Path) -> bool:
    if not name or name.startswith("/") or "://" in name or _NOT_FILES.fullmatch(name):
        return False
    if " " in name:
        return os.path.exists(root / name)
    if _FILE_ENDING.search(name) or name in _BARE_NAMES or name.endswith("/"):
        return True
    return ("/" in name or "." in name) and os.path.exists(root / name.partition("/")[0])


def overlap(one: str, other: str) -> bool:
    """A name without a folder may mean a file anywhere, and a pattern anything in its folder."""
    one, other = (re.sub(r"[^/]*[*?{].*", "", path.lower()).rstrip("/") for path in (one, other))
    return not (one and other) or f"/{one}/" in f"/{other}/" or f"/{other}/" in f"/{one}/"
