"""Finds a project's own build and test commands."""

import posixpath
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from specflow_ls.syntax.json_text import load_json
from specflow_ls.system.programs import quote_word
from specflow_ls.workspace.reading import read_text

_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_RUNNERS = {
    "uv.lock": "uv run pytest",
    "poetry.lock": "poetry run pytest",
    ".venv/bin/python": ".venv/bin/python -m pytest",
    ".venv/Scripts/python.exe": ".venv/Scripts/python -m pytest",
}
_PYTHON_PROJECTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", ".pytest.ini")
_PYTEST_SETTINGS = re.compile(r"(?m)^\s*\[(tool[.:])?pytest\b")
_PLACES = ("", "*/", "src/*/", *(f"{above}test*/**/" for above in ("", "*/", "src/*/")))
_TESTS = ("test_*.py", "*_test.py")
_UNUSUAL_TESTS = ("test.py", "tests.py", "test/test.py", "tests/test.py", "tests/tests.py")


def find_commands(root: Path) -> list[str]:
    """Lines for the shell."""
    return [*_node(root), *_make(root), *_python(root), *_compiled(root)]


def node_tool(root: Path) -> str:
    return _first_present(root, _NODE_LOCKS, "npm")


def text_of(path: Path) -> str:
    with suppress(OSError):
        return read_text(path, errors="replace")
    return ""


def _first_present(root: Path, choices: dict[str, str], otherwise: str) -> str:
    return next((value for name, value in choices.items() if (root / name).exists()), otherwise)


def _node(root: Path) -> Iterator[str]:
    with suppress(ValueError, AttributeError):
        scripts = load_json(text_of(root / "package.json")).get("scripts", {})
        for name in ("build", "test"):
            if scripts.get(name) and "no test specified" not in str(scripts[name]):  # which "npm init" writes
                yield f"{node_tool(root)} run {name}"


def _make(root: Path) -> Iterator[str]:
    text = text_of(root / "GNUmakefile") or text_of(root / "makefile") or text_of(root / "Makefile")
    targets = {name for line in re.findall(r"(?m)^([\w -]+):(?!:?=)", text) for name in line.split()}
    for choices in (("build", "all"), ("test", "check")):
        yield from [f"make {name}" for name in choices if name in targets][:1]


def _python(root: Path) -> Iterator[str]:
    if not any((root / name).exists() for name in _PYTHON_PROJECTS):
        return
    runner = _first_present(root, _PYTHON_RUNNERS, f"{'python' if sys.platform == 'win32' else 'python3'} -m pytest")
    settings = "\n".join(text_of(root / name) for name in _PYTHON_PROJECTS)
    has_tests = any(_has_file(root, place + name) for place in _PLACES for name in _TESTS)
    unusual = [name for name in _UNUSUAL_TESTS if (root / name).is_file()]
    if unusual and not has_tests and not re.search("python_files|testpaths", settings):
        yield " ".join([runner, *unusual])  # pytest finds these only when it is given them
    elif has_tests or _PYTEST_SETTINGS.search(settings) or _expects_tests(root):
        yield runner


def _expects_tests(root: Path) -> bool:
    """The work may bring the first. The other files count less, since they may only hold a linter's settings."""
    has_folder = any((root / name).is_dir() for name in ("tests", "test"))
    return (root / "pyproject.toml").exists() and (has_folder or "pytest" in text_of(root / "pyproject.toml"))


def _has_file(root: Path, pattern: str) -> bool:
    """Of the project itself, and not in a hidden folder such as `.venv`."""
    return any(not path.relative_to(root).parts[0].startswith(".") for path in root.glob(pattern))


def _compiled(root: Path) -> Iterator[str]:
    if (root / "pom.xml").exists():
        yield f"{_first_present(root, {'mvnw': './mvnw'}, 'mvn')} -B verify"
    if any(root.glob("build.gradle*")) or any(root.glob("settings.gradle*")):
        yield f"{_first_present(root, {'gradlew': './gradlew'}, 'gradle')} build"
    if (root / "Cargo.toml").exists():
        yield from ("cargo build", "cargo test")
    if packages := _go_packages(root):
        # "go build" would leave a program in the tree if there is only one package. "go test" compiles them all.
        yield f"go test {' '.join(map(quote_word, packages))}"


def _go_packages(root: Path) -> list[str]:
    """`./...` stops at each module's border, so a workspace's modules are named one by one."""
    text = re.sub(r"//.*", "", text_of(root / "go.work"))
    uses = re.findall(r"(?m)^\s*use\b\s*(\([^)]*\)|.*)", text)
    folders = [one.strip('"`') for use in uses for one in re.findall(r'"[^"]*"|[^\s()]+', use)] or ["."]
    inside = (posixpath.normpath(one) for one in folders if (root / one / "go.mod").exists())
    return ["./..." if one == "." else f"./{one}/..." for one in inside if not one.startswith(("..", "/"))]
