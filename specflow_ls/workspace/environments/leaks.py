"""Finds where commands in a worktree would still load a checkout's code."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from specflow_ls.system.programs import which
from specflow_ls.text import listed, quoted
from specflow_ls.workspace.environments import node, python
from specflow_ls.workspace.environments.places import Places
from specflow_ls.workspace.environments.scripts import reached
from specflow_ls.workspace.git.command import git

_PYTHON = re.compile(r"python[0-9.]*|pytest")
_NO_CODE = ("*.md", "*.lock", "*-lock.json", "*-lock.yaml", "*.aflow/*")


class _Call(NamedTuple):
    program: str
    options: tuple[str, ...]
    search_path: str
    as_module: bool


def find_leaks(places: Places, env: Mapping[str, str], lines: Sequence[str]) -> list[str]:
    """Each with its cause and its cure. `env` is that of the commands, whose shell lines these are."""
    if not places.checkouts:
        return []
    found = list(_in_node(places, env))
    calls: dict[_Call, None] = {}
    for line in lines:
        for words, own, folder in reached(places.root, env, line):
            given = [
                entry
                for name in sorted(own.keys() - {"PYTHONPATH", "PWD"})
                for entry in own[name].split(os.pathsep)
                if entry not in env.get(name, "").split(os.pathsep)
            ]
            found += _in_line(places, line, [*words, *given])
            if words and places.is_source(folder):
                found.append(
                    f"The command {quoted(line)} goes on in {folder}. Keep it in its own tree, "
                    "and commit any justfile or tox.ini that it needs."
                )
            calls |= dict.fromkeys(_python_calls(places, words, own, folder) if places.is_python else ())
    return list(dict.fromkeys([*found, *_in_python(places, env, calls)]))


def _in_line(places: Places, line: str, words: list[str]) -> Iterator[str]:
    for word in (word for word in words if not word.startswith("PYTHONPATH=")):
        for path in word.rpartition("=")[2].split(os.pathsep):
            if os.path.isabs(path) and os.path.isdir(path) and places.is_source(path):
                yield f"The command {quoted(line)} names {path}. Give that as a relative path."


def _python_calls(places: Places, words: list[str], env: Mapping[str, str], folder: Path) -> Iterator[_Call]:
    search_path = env.get("PYTHONPATH", "")
    for place, word in enumerate(words):
        if word.startswith("PYTHONPATH="):  # after a program that starts another
            search_path = word.partition("=")[2]
        is_make = (place, word) == (0, "make")  # whose recipes may be more than can be read
        name = os.path.basename(word)
        if is_make or (_PYTHON.fullmatch(name) and words[place - 1 : place] not in (["-m"], ["run"])):
            if is_make:
                program = python.find_python(env.get("PATH"))
            else:
                program = str(folder / word) if os.path.dirname(word) else which(word, path=env.get("PATH"))
            if program:
                options = tuple(one for one in words[place + 1 : place + 4] if one in ("-I", "-E", "-S"))
                entries = [str(folder / entry) for entry in search_path.split(os.pathsep) if search_path]
                as_module = is_make or "-m" in words or "-c" in words
                if (
                    as_module and folder != places.root
                ):  # Python looks first where it runs, and the probe runs in the root
                    entries, as_module = [str(folder), *entries], False
                program = str(Path(program).with_name("python")) if name == "pytest" else program
                yield _Call(program, options, os.pathsep.join(entries), as_module)


def _in_python(places: Places, env: Mapping[str, str], calls: Iterable[_Call]) -> Iterator[str]:
    for program, options, search_path, as_module in calls:
        found = python.probe(places, program, {**env, "PYTHONPATH": search_path}, options, as_module=as_module)
        if found is None:
            continue
        for name, location in found.modules.items():
            is_stale = location and python.is_copy(location) and name in found.installed
            if is_stale and Path(found.installed[name]) in python.projects_in(places):
                if _is_used(places, rf"(import|from).*\b{name}\b") and str(location).endswith(".py"):
                    yield (
                        f"{program} imports {name} from {location}, a copy that was made before the work. "
                        f'Give a --setup that installs {found.installed[name]} with "pip install -e".'
                    )
                continue
            is_stale = is_stale and not places.is_library(found.installed[name])
            if (
                location
                and (is_stale or places.is_source(location))
                and _is_used(places, rf"(import|from).*\b{name}\b")
            ):
                where = f"{location}, a copy of {found.installed[name]}" if is_stale else location
                yield (
                    f"{program} imports {name} from {where}. Have the command add to $PYTHONPATH and not replace it, "
                    "or activate that environment before the run and call Python by its name alone, "
                    "or give a --setup that installs the project in the worktree and call that Python."
                )


def _in_node(places: Places, env: Mapping[str, str]) -> Iterator[str]:
    own = [places.worktree / folder for folder in node.module_folders(places)]
    above = [folder / node.MODULES for folder in places.worktree.parents]
    above += [Path(entry) for entry in env.get("NODE_PATH", "").split(os.pathsep) if os.path.isabs(entry)]
    for modules in dict.fromkeys([*own, *above]):
        names = [
            name
            for name, target in node.links_in(modules)
            if places.checkout_of(target)
            and not places.is_library(target)
            and (modules in own or not any((folder / name).exists() for folder in own))
            and (places.is_source(target) or places.is_source(target.parent.parent))
            and _is_needed(places, name)
        ]
        if names:
            yield (
                f"Node finds {listed(names)} in {modules}, which links to the checkout. Install the worktree's own "
                'packages, as with --setup "npm install", or take out what still asks for a package that is gone.'
            )


def _is_needed(places: Places, name: str) -> bool:
    word = re.sub(r"[.+]", r"\\\g<0>", name.removeprefix(".bin/"))
    if name.startswith(".bin/"):
        return _is_used(places, rf"(: *\"|&& *|npx +){word}[ \"]")
    return _is_used(places, rf"[\"'`]{word}[\"'`/]", "*package.json")


def _is_used(places: Places, pattern: str, *beside: str) -> bool:
    """What nothing asks for is not loaded."""
    others = (f":(exclude){glob}" for glob in (*_NO_CODE, *beside))
    pattern = pattern.replace(r"\b", "(^|$|[^A-Za-z0-9_])")
    return (
        git(places.worktree, "grep", "-qIE", "--untracked", "-e", pattern, "--", *others, codes=(0, 1)).returncode == 0
    )
