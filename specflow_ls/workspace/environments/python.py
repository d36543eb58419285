"""Python in a worktree: a virtual environment that borrows the user's packages, with imports turned to the worktree.

It takes no network, and what is installed there stays there.
"""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from specflow_ls.system.files import write_atomically
from specflow_ls.system.programs import which
from specflow_ls.workspace.environments.places import Places

BIN = "Scripts" if sys.platform == "win32" else "bin"
_PATIENCE_SECONDS = 60
_SOURCE_FOLDERS = ("src", "", "lib", "python")
_HELPER = "# Written by Specflow"


@dataclass(frozen=True)
class Interpreter:
    prefix: str
    is_virtual: bool
    purelib: str
    sites: list[str]
    scripts: dict[str, str]  # each console script's entry point
    installed: dict[str, str]  # modules that were installed from a checkout, with that project's folder
    modules: dict[str, str | None]  # where those, and all others that a checkout offers, would be loaded from


def find_python(search_path: str | None) -> str | None:
    return which("python3", path=search_path) or which("python", path=search_path)


def probe(
    places: Places, python: str | Path, env: Mapping[str, str], options: Sequence[str] = (), *, as_module: bool = False
) -> Interpreter | None:
    """None if it does not run."""
    arguments = ["-c", _source("probe"), "module" if as_module else "script", *map(str, places.checkouts)]
    with suppress(OSError, subprocess.SubprocessError, ValueError, IndexError, TypeError):
        return Interpreter(**json.loads(_run(places, [str(python), "-B", *options, *arguments], env).splitlines()[-1]))
    return None


def environments_in(places: Places) -> list[Path]:
    """The checkout's virtual environments, whatever their names: beside the workspace, the top or a Python project."""
    projects = (path.parent for path in places.named("pyproject.toml", "setup.py", "requirements.txt"))
    folders = dict.fromkeys([Path(places.prefix), Path(), *projects])
    found = (
        one.parent for top in places.checkouts[:1] for folder in folders for one in (top / folder).glob("*/pyvenv.cfg")
    )
    return [one for one in found if one.name not in (".tox", ".nox")]


def projects_in(places: Places) -> list[Path]:
    return [places.worktree / path.parent for path in places.named("pyproject.toml", "setup.py")]


def sites_of(environment: Path) -> Iterator[Path]:
    return (path for pattern in ("lib/*/site-packages", "Lib/site-packages") for path in environment.glob(pattern))


def load_from_sources(places: Places, site: Path, modules: dict[str, list[str]]) -> None:
    name = f"_specflow_sources_{hashlib.sha256(os.fsencode(site)).hexdigest()[:8]}"
    (site / f"{name}.py").write_text(_hook(places, f"Sources({modules!a}).install()"))
    (site / "specflow_sources.pth").write_text(f"import {name}\n")


def mirror_environments(places: Places, env: Mapping[str, str]) -> None:
    """Gives the worktree each that it lacks, in the same place, for commands such as `.venv/bin/pytest`."""
    for folder in environments_in(places):
        if not os.path.lexists(target := places.worktree / folder.relative_to(places.checkouts[0])):
            lend(places, folder / BIN / "python", target, env)


def lend(places: Places, python: str | Path, target: Path, env: Mapping[str, str]) -> bool:
    """Makes or renews the environment at `target`. False if that Python cannot."""
    env = {name: value for name, value in env.items() if name != "PYTHONPATH"}
    if not places.is_ours(target) or (lender := probe(places, python, env)) is None:
        return False
    if Path(lender.prefix).resolve() == target.resolve():
        return True
    is_new = not target.exists()
    try:
        if is_new:
            _run(places, [str(python), "-I", "-m", "venv", "--without-pip", str(target)], env)
            (target / ".gitignore").write_text("*\n")
        site = next(sites_of(target))
        name = f"_specflow_{hashlib.sha256(os.fsencode(target)).hexdigest()[:8]}"
        (site / f"{name}.py").write_text(_hook(places, f"borrow({_sources(places, lender)!a}, {lender.sites!a})"))
        # It is read last, so that what is installed here comes first.
        (site / "zz_specflow.pth").write_text(f"import {name}; {name}.own_up({lender.sites!a})\n")
        _write_scripts(lender, target / BIN)
    except (OSError, subprocess.SubprocessError, StopIteration):
        if is_new:
            shutil.rmtree(target, ignore_errors=True)
        return False
    return True


def write_startup_hook(places: Places) -> Path:
    """A folder for PYTHONPATH. It reaches the interpreters that are not ours, such as one named by its full path."""
    (folder := places.own / "startup").mkdir(parents=True, exist_ok=True)
    text = _hook(places, "") + f"run_next_sitecustomize({str(folder)!a})\n"
    if not (file := folder / "sitecustomize.py").exists() or file.read_text() != text:
        write_atomically(file, text.encode(), sync=False)
    return folder


def _hook(places: Places, first: str) -> str:
    tops, libraries = list(map(str, places.checkouts)), list(map(str, places.libraries))
    return f"{_source('redirect')}\n{first}\nRedirect({str(places.worktree)!a}, {tops!a}, {libraries!a}).install()\n"


def _source(module: str) -> str:
    return (files(__package__) / f"{module}.py").read_text("utf-8")


def _sources(places: Places, lender: Interpreter) -> list[str]:
    """For a project that was installed as a copy, or as a tree of links, which no redirect reaches."""
    found = []
    for name, project in lender.installed.items():
        location, own = lender.modules.get(name), places.counterpart(project)
        if own and location and (is_copy(location) or "__editable__" in location):
            folders = (own / folder for folder in _SOURCE_FOLDERS)
            found += [str(one) for one in folders if (one / name).is_dir() or (one / f"{name}.py").is_file()][:1]
    return list(dict.fromkeys(found))


def is_copy(location: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(location).parts)


def _write_scripts(lender: Interpreter, folder: Path) -> None:
    """No links, since an installer would write through them."""
    python, texts = shlex.quote(str(folder / "python")), {}
    for program in Path(lender.prefix, BIN).iterdir() if lender.is_virtual else ():
        if program.is_file() and os.access(program, os.X_OK):
            with program.open("rb") as file:
                head = file.read(1000)
            is_script = head.startswith(b"#!") and os.fsencode(f"{program.parent}/python") in head
            texts[program.name] = f'exec {python * is_script} {shlex.quote(str(program))} "$@"'
    scripts = dict(lender.scripts)
    if "pip" in scripts:
        scripts |= dict.fromkeys(["pip3", *(name for name in texts if name.startswith("pip3."))], scripts["pip"])
    for name, point in scripts.items():
        module, _, function = (part.strip() for part in point.partition("[")[0].partition(":"))
        start = f"import sys; from {module} import {function.partition('.')[0]}; sys.exit({function}())"
        # Read by the shell, the second line starts Python on this file. Read by Python, it is a string.
        texts[name] = f"'''exec' {python} \"$0\" \"$@\"\n' '''\nif __name__ == '__main__':\n    {start}"
    for name, text in texts.items():
        if "/" not in name and (not os.path.lexists(path := folder / name) or _is_helper(path)):
            path.write_bytes(os.fsencode(f"#!/bin/sh\n{_HELPER}\n{text}\n"))
            path.chmod(0o755)


def _is_helper(path: Path) -> bool:
    return not path.is_symlink() and path.is_file() and _HELPER.encode() in path.read_bytes()[:100]


def _run(places: Places, command: list[str], env: Mapping[str, str]) -> bytes:
    return subprocess.run(
        command, cwd=places.root, env=env, input=b"", capture_output=True, timeout=_PATIENCE_SECONDS, check=True
    ).stdout
