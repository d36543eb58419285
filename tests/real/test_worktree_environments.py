"""Compose and `apply` in real Python and npm projects, whose own code is installed from the checkout."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.real.conftest import TOOLS
from tests.real.openspec import API, TASKS, needs_openspec, reviews, with_change, works
from tests.support import composing as c
from tests.support.flows import rule, sh

needs_wheels = pytest.mark.needs("project-wheels")
PYTHON = {
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n[build-system]\nrequires = ["setuptools"]\n',
    ".gitignore": "env3\n__pycache__\n*.egg-info\n",
    "tests/test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n",
}
ADD = "def add(a, b):\n    return a + b\n"
NODE = {
    "package.json": json.dumps({"workspaces": ["packages/*"], "scripts": {"test": "node test.js"}}),
    ".gitignore": "node_modules\n",
    "packages/calc/package.json": '{"name": "calc", "version": "1.0.0"}',
    "packages/calc/index.js": "exports.add = (a, b) => a + b\n",
    "test.js": 'require("assert").equal(require("calc").add(1, 2), 3)\n',
}


def run(project, *command):
    subprocess.run(command, cwd=project.root, env=project.env, check=True, capture_output=True)


def install_editable(project, environment):
    project.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(TOOLS / "project-wheels")}
    run(project, sys.executable, "-m", "venv", environment)
    project.env |= {"PATH": f"{environment}/bin:{project.env['PATH']}", "VIRTUAL_ENV": str(environment)}
    run(project, "pip", "install", "--no-compile", "pytest", "-e", ".")


def install_npm(project):
    for name in ("node", "npm"):
        if not (link := project.base / "bin" / name).exists():
            link.symlink_to(shutil.which(name))
    run(project, "npm", "install", "--no-audit")


def state_of(folder):
    return {
        path: path.lstat().st_mtime_ns
        for path in folder.rglob("*")
        if "__pycache__" not in path.parts and not path.is_dir()
    }


def check_broken_is_refused_and_sound_delivered(project, source, *flags):
    agent = project.fake_agent(
        rule(c.IMPLEMENT, sh(f"sed -i 's/a + b/a - b/' {source}"), "Done."),
        rule(c.DEBUG, sh(f"sed -i 's/a - b/(b + a)/' {source}"), "Fixed."),
        *c.smooth(),
    )
    output = project.specflow("compose", "Tidy", "--no-spec", *flags).output
    [told] = [prompt for prompt in agent.prompts if c.DEBUG in prompt]
    assert "It passed on the base commit" in told
    assert project.git("diff", "--name-only", "main", "tidy").split() == [source]
    assert "b + a" in project.git("show", f"tidy:{source}") and "a + b" in project.read(source)
    return output


@needs_wheels
def test_compose_tests_the_worktree_of_a_project_with_an_editable_install(project, forked_nodes):
    project.use_git(PYTHON | {"src/calc/__init__.py": ADD})
    install_editable(project, environment := project.root / "env3")
    before = state_of(environment)
    output = check_broken_is_refused_and_sound_delivered(project, "src/calc/__init__.py")
    assert "Setup: python3 -m pip install -e ." in output
    assert "Successfully installed calc-1" in project.specflow("logs", "last").stdout

    line = f"'{environment}/bin/python' -I -m pytest"
    output = project.specflow("compose", "Again", "--verify", line, "--setup", "pip install -e .", expect=1).output
    assert f"imports calc from {project.root}/src/calc/__init__.py" in output
    assert state_of(environment) == before


def test_compose_tests_the_worktree_of_an_npm_workspace(project, forked_nodes):
    project.use_git(NODE)
    install_npm(project)
    project.git("add", "package-lock.json")
    project.git("commit", "-m", "Lock")
    before = state_of(project.root / "node_modules")
    assert "Setup: npm ci" in check_broken_is_refused_and_sound_delivered(project, "packages/calc/index.js")
    assert "already installed" not in project.specflow("logs", "last").stdout
    assert state_of(project.root / "node_modules") == before


@needs_wheels
@needs_openspec
def test_the_worker_and_the_reviewer_of_apply_test_their_own_code_where_nothing_can_be_installed(project, forked_nodes):
    with_change(project, TASKS.partition("## 2.")[0])
    project.write(PYTHON | NODE | {"calc/__init__.py": ADD, ".gitignore": PYTHON[".gitignore"] + "node_modules\n"})
    project.write({"pyproject.toml": PYTHON["pyproject.toml"] + '[tool.setuptools]\npackages = ["calc"]\n'})
    install_editable(project, environment := project.base / "elsewhere")
    assert list(environment.rglob("__editable__*finder.py"))
    install_npm(project)
    (project.base / "bin/npm").unlink()
    del project.env["PIP_FIND_LINKS"]
    sources, seen = "calc/__init__.py packages/calc/index.js", project.base / "seen"
    tests = f"pytest -p no:cacheprovider >&2; echo $? >> {seen}; node test.js; echo $? >> {seen}"
    # The second edit changes the size, or within one second Python would keep its compiled copy.
    line = f"set +e; sed -i 's/a + b/a - b/' {sources}; {tests}; sed -i 's/a - b/(b + a)/' {sources}; {tests}"
    reviewing = f"set +e; sed -i 's/(b + a)/b - a - 1/' {sources}; {tests}"  # which breaks only a copy with the work
    project.fake_agent(works(API, line, sources.split(), "12"), reviews(1, reviewing, t1="H1", t2="H2"))
    project.specflow("apply", "--no-detect", "--verify", "node test.js")
    assert seen.read_text().split() == ["1", "1", "0", "0", "1", "1"]
    assert project.specflow("logs", "last").stdout.count("that you have already installed") == 4
