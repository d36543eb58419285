"""The shell lines that just, tox and a package manager's workspaces run, each with its folder."""

import configparser
import os
import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from specflow_ls.workspace.environments import node
from specflow_ls.workspace.reading import read_text

Lines = Iterator[tuple[Path, str]]
_JUST_VARIABLE = re.compile(r"(?m)^(export +)?([\w-]+) *:= *(.*)$")
_JUST_RECIPE = re.compile(r"(?m)^@?([\w-]+)[^:\n]*:(?!=)(.*)((?:\n(?:[ \t].*|$))*)")
_ALL_PACKAGES = {"--workspaces", "-ws", "--ws", "-r", "--recursive", "workspaces", "foreach"}
_ONE_PACKAGE = {"-w", "--workspace", "workspace", "--filter", "-F"}
_FOLDER = {"--prefix", "-C", "--dir", "--cwd"}


def package_scripts(folder: Path, arguments: list[str]) -> Lines:
    words, wanted, names, is_for_all = iter(_split_options(arguments)), list[str](), list[str](), False
    for word in words:
        if word in _FOLDER:
            folder = Path(os.path.normpath(folder / next(words, "")))
        elif word in _ONE_PACKAGE:
            wanted.append(next(words, ""))
        elif word in _ALL_PACKAGES:
            is_for_all = True
        elif word == "--":
            break
        elif not word.startswith("-") and word not in ("run", "run-script"):
            names.append(word)
    packages = _packages(folder) if is_for_all or wanted else [folder]
    named = [
        one for one in packages if any(folder / it == one or node.manifest(one).get("name") == it for it in wanted)
    ]
    for package in named or packages:  # a filter that is not understood may mean any
        scripts = node.scripts(package)
        for name in names[:1]:
            yield from ((package, scripts[one]) for one in (f"pre{name}", name, f"post{name}") if one in scripts)


def _packages(folder: Path) -> list[Path]:
    listed = node.manifest(folder).get("workspaces")
    listed = listed.get("packages") if isinstance(listed, dict) else listed
    of_pnpm = re.findall(r"""(?m)^\s*- *["']?([^"'\s]+)""", text_of(folder / "pnpm-workspace.yaml"))
    found = set[Path]()
    for pattern in listed if isinstance(listed, list) else of_pnpm:
        with suppress(ValueError, NotImplementedError, OSError):
            found.update(path.parent for path in folder.glob(f"{pattern}/package.json"))
    return sorted(path for path in found if node.MODULES not in path.relative_to(folder).parts)


def just_recipes(folder: Path, env: Mapping[str, str], arguments: list[str]) -> Lines:
    """Of the named recipes and of all that they need."""
    words = _split_options(arguments)
    named = [folder / file for flag, file in pairwise(words) if flag in ("-f", "--justfile")]
    file = next(iter(named), None) or _nearest(folder, "justfile", "Justfile", ".justfile")
    folder, text = Path(os.path.normpath(file.parent)), text_of(file).replace("\\\n", " ")
    values, exports = {"justfile_directory()": str(folder)}, ""

    def value(expression: str) -> str:
        parts = re.finditer(r"""env\w*\( *["'](\w+)[^)]*\)|"([^"]*)"|'([^']*)'|([\w-]+(?:\(\))?)|(/)|#.*""", expression)
        return "".join(
            env.get(part[1], "") if part[1] else part[2] or part[3] or part[5] or values.get(part[4], "")
            for part in parts
        )

    for is_exported, name, expression in _JUST_VARIABLE.findall(text):
        values[name] = value(expression)
        if is_exported or re.search(r"(?m)^set +export\b(?! *:= *false)", text):
            exports += f"export {name}={shlex.quote(values[name])}; "
    recipes = {name: (needs, body) for name, needs, body in _JUST_RECIPE.findall(text)}
    goals = [word for word in words if word in recipes] or [*recipes][:1]
    for goal in goals:  # which grow meanwhile
        needs, body = recipes[goal]
        goals += [name for name in re.findall(r"[\w-]+", needs) if name in recipes and name not in goals]
        filled = re.sub(r"\{\{(.*?)\}\}", lambda found: value(found[1]), body).strip()
        lines = [line.strip().lstrip("@-") for line in filled.splitlines() if not line.strip().startswith("#")]
        yield from ((folder, exports + line) for line in (["\n".join(lines)] if filled.startswith("#!") else lines))


def tox_commands(folder: Path, arguments: list[str]) -> Lines:
    """A bare `python` there is tox's own, and the caller's PYTHONPATH does not reach it."""
    words = _split_options(arguments)
    named = [folder / file for flag, file in pairwise(words) if flag in ("-c", "--conf")]
    wanted = [name for flag, names in pairwise(words) if flag == "-e" for name in names.split(",")]
    files = (
        one / name
        for one in (folder, *folder.parents)
        for name in ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml")
    )
    for file in named or files:
        if environments := _tox_environments(file):
            folder, base = Path(os.path.normpath(file.parent)), environments.pop("", {})
            chosen = [environments.get(name, {}) for name in wanted] or [{}, *environments.values()]
            for settings in (base | own for own in chosen):
                variables = [f"TOX_ROOT={folder}", "PATH=.tox/bin", "PYTHONPATH=", *settings.get("setenv", [])]
                start = [f"export {shlex.quote(re.sub(' *= *', '=', one, count=1))}" for one in variables]
                start += [f"pip install {one}" for one in settings.get("deps", []) if "/" in one]
                start += [f"cd {shlex.quote(one)}" for one in settings.get("changedir", [])]
                line = "\n".join([*start, *settings.get("commandspre", []), *settings.get("commands", [])])
                line = re.sub(r"\{(toxinidir|tox_root)\}", "${TOX_ROOT}", line)
                yield folder, re.sub(r"\{env:(\w+)[^}]*\}", r"${\1}", line)
            return


def _tox_environments(file: Path) -> dict[str, dict[str, list[str]]]:
    """The lines of each setting, whose key loses its underscores. The common ones have the empty name."""
    text, tables = text_of(file), dict[str, Any]()
    with suppress(ValueError, AttributeError, TypeError, configparser.Error):
        if file.suffix == ".toml":
            top = tomllib.loads(text)
            top = top.get("tool", {}).get("tox", {}) if file.name == "pyproject.toml" else top
            text = top.get("legacy_tox_ini", "")
            tables = {"": top.get("env_run_base", {}), **top.get("env", {})} if top and not text else {}
        (ini := configparser.ConfigParser(interpolation=None, strict=False)).read_string(text)
        tables |= {name.partition(":")[2]: ini[name] for name in ini if name.partition(":")[0] == "testenv"}
        return {
            name: {key.replace("_", ""): _tox_lines(value) for key, value in table.items()}
            for name, table in tables.items()
        }
    return {}


def _tox_lines(value: object) -> list[str]:
    if isinstance(value, dict):
        return [f"{name}={one}" for name, one in value.items()]
    if isinstance(value, list):
        return [shlex.join(map(str, one)) if isinstance(one, list) else str(one) for one in value]
    lines = str(value).replace("\\\n", " ").splitlines()
    return [re.sub(r"^[\w,!{}-]+: +|^- ", "", line.strip()) for line in lines if line.strip()]  # less its condition


def _nearest(folder: Path, *names: str) -> Path:
    """The search goes upwards, and so from a worktree that lacks the file into the checkout."""
    files = (one / name for one in (folder, *folder.parents) for name in names)
    return next(filter(os.path.isfile, files), folder / names[0])


def _split_options(arguments: list[str]) -> list[str]:
    return [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]


def text_of(file: Path) -> str:
    with suppress(OSError, ValueError):
        return read_text(file, errors="replace")
    return ""
