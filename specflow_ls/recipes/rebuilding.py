"""The project's own Node packages that an install builds. Unless they are built again, tests load the old code."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from specflow_ls.system.programs import quote_word
from specflow_ls.workspace.environments import node
from specflow_ls.workspace.git.repository import find_repository
from specflow_ls.workspace.reading import read_text
from specflow_ls.workspace.testing.detection import node_tool

_INSTALL_SCRIPTS = ("install", "postinstall", "prepublish", "prepare")
_ENTRY_FIELDS = ("main", "module", "exports", "bin")
_SETS_HOOKS = re.compile(r"husky|lefthook|simple-git-hooks|git config")


def after_rebuilding(root: Path, commands: list[str]) -> list[str]:
    """With those in front that build again what an install has built. Alone, they would pass for evidence."""
    first = rebuild_commands(root, node_tool(root)) if commands else []
    return list(dict.fromkeys([*first, *commands]))


def rebuild_commands(root: Path, tool: str) -> list[str]:
    """Lines for the shell, each package after those that it needs."""
    lines = []
    for folder in _in_order([*_members(root), root]):
        scripts = node.scripts(folder)
        if (folder == root and "build" in scripts) or not _is_built(root, folder):
            continue  # the top's build is a command anyway
        enter = f"cd {quote_word(os.path.relpath(folder, root))} && " * (folder != root)
        for name in (name for name in _INSTALL_SCRIPTS if name in scripts):
            parts = [part.strip() for part in scripts[name].split("&&")]
            if len(building := [part for part in parts if not _SETS_HOOKS.search(part)]) == len(parts):
                lines.append(f"{enter}{tool} run {name}")
            elif building:  # the hooks are the user's, and all worktrees share them
                lines.append(f"{enter}npm exec -c {quote_word(' && '.join(building))}")
    return lines


def _members(root: Path) -> list[Path]:
    listed = node.manifest(root).get("workspaces")
    listed = listed.get("packages") if isinstance(listed, dict) else listed
    patterns = list(map(str, listed)) if isinstance(listed, list) else []
    with suppress(OSError):
        text = read_text(root / "pnpm-workspace.yaml", errors="replace")
        if block := re.search(r"(?m)^packages:(.*(?:\n[ \t#-].*|\n$)*)", text):
            patterns += re.findall(r"[\w.*!@][^\s'\",\]]*", re.sub(r"#.*", "", block[1]))
    patterns += [one.partition(":")[2] for one in node.dependencies(root).values() if re.match("file:|link:", one)]
    found: dict[Path, None] = {}
    for pattern in patterns:
        with suppress(ValueError, NotImplementedError):  # an absolute path
            for file in sorted(root.glob(os.path.normpath(f"./{pattern.removeprefix('!')}/package.json"))):
                if pattern.startswith("!"):
                    found.pop(file.parent, None)
                elif {node.MODULES, "..", ".worktrees"}.isdisjoint(file.relative_to(root).parts):
                    found[file.parent] = None
    return list(found)


def _in_order(folders: list[Path]) -> list[Path]:
    named = {str(node.manifest(folder).get("name")): folder for folder in folders}
    needs = {one: [named[name] for name in node.dependencies(one) if name in named] for one in folders}
    with suppress(CycleError):
        return list(TopologicalSorter(needs).static_order())
    return list(needs)


def _is_built(root: Path, folder: Path) -> bool:
    """Whether an install script may make what is loaded of it: git ignores that."""
    package = node.manifest(folder)
    if node.scripts(folder).keys().isdisjoint(_INSTALL_SCRIPTS) or (repository := find_repository(root)) is None:
        return False
    entries = [*_paths([package.get(field) for field in _ENTRY_FIELDS])] or ["index.js"]
    files = (folder / path for path in entries)
    return any(repository.ignores(file if file.suffix else file / "index.js") for file in files)


def _paths(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for one in value.values() if isinstance(value, dict) else value:
            yield from _paths(one)
