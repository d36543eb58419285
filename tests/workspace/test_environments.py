"""What a program in a worktree loads, with real git, Python and shell."""

import json
import os
import re
import subprocess
import sys

import pytest

from specflow_ls.recipes.setup import find_setup, set_up
from specflow_ls.workspace.environments import node
from specflow_ls.workspace.environments.copies import redirect_copies
from specflow_ls.workspace.environments.leaks import find_leaks
from specflow_ls.workspace.environments.places import places_of
from specflow_ls.workspace.environments.scripts import reached
from specflow_ls.workspace.environments.variables import lend_active_python, variables_in
from specflow_ls.workspace.git.repository import find_repository

NODE = {".gitignore": "node_modules\n", "package.json": "{}", "packages/calc/package.json": '{"name": "calc"}'}
HOOK = """\
import importlib.util, sys
class Finder:
    def find_spec(self, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {!r}) if name == "hooked" else None
sys.meta_path.append(Finder())
"""


def worktree_of(project, files):
    project.use_git(files)
    project.git("worktree", "add", "-b", "x", ".worktrees/x")
    return places_of(find_repository(project.root), project.root / ".worktrees/x", project.root / ".git/own")


def shell(places, env, line):
    env = env | variables_in(places, env)
    result = subprocess.run(line, shell=True, cwd=places.root, env=env, capture_output=True, text=True)
    return (result.stdout + result.stderr).split()


def test_python_loads_the_worktrees_code_however_it_was_installed_and_still_finds_libraries(project):
    modules = {"lib/by_path.py": "", "other/hooked.py": "", "copy/src/copied.py": "", "extra/by_variable.py": ""}
    places = worktree_of(project, dict.fromkeys(modules, "print('checkout')") | {".gitignore": "cloned\n"})
    project.write({places.worktree / path: "print('own')" for path in modules} | {"cloned/library.py": "print('lent')"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv := project.base / "venv"], check=True)
    [site] = venv.glob("lib/*/site-packages")
    origin = {"url": (project.root / "copy").as_uri(), "dir_info": {}}
    project.write(
        {
            site / "a.pth": f"{project.root}/lib\n{project.root}/cloned\nimport _editable_hook\n",
            site / "_editable_hook.py": HOOK.format(str(project.root / "other/hooked.py")),
            site / "copied.py": "print('stale')",
            site / "copied-1.dist-info/direct_url.json": json.dumps(origin),
            site / "copied-1.dist-info/top_level.txt": "copied\n",
        }
    )
    env = project.env | {"PATH": f"{venv}/bin:{project.env['PATH']}", "PYTHONPATH": str(project.root / "extra")}
    lend_active_python(places, env, installs=False)
    assert shell(places, env, "python3 -c 'import by_variable'") == ["own"]
    assert shell(places, env, "python3 -I -c 'import by_path, hooked, copied, library'") == [*["own"] * 3, "lent"]
    assert shell(places, env, f"{venv}/bin/python -c 'import by_path, hooked, library'") == ["own", "own", "lent"]

    env |= variables_in(places, env)
    line = f"PYTHONPATH=. {venv}/bin/python -m unittest"
    assert find_leaks(places, env, [line]) == []
    project.write({places.worktree / "test_it.py": "import by_path, library"})
    assert find_leaks(places, env, ["python3 -m unittest", "make test"]) == []
    [leak] = find_leaks(places, env, [line])
    assert f"imports by_path from {project.root}/lib/by_path.py" in leak
    makefile = (
        f"V = {venv}\ntest: unit\nunit:\n\t@. $(V)/bin/activate && \\\n\tPYTHONPATH=t$(MORE) python -m unittest\n"
    )
    scripts = {"test": "make", "own": "sh run.sh"}
    script = f"# It's a script.\nexport PYTHONPATH=t\n{venv}/bin/python -m unittest\n"
    files = {"Makefile": makefile, "package.json": json.dumps({"scripts": scripts}), "run.sh": script}
    project.write({places.worktree / name: text for name, text in files.items()})
    assert all("imports by_path" in find_leaks(places, env, [line])[0] for line in ("npm test", "npm run own"))
    assert find_leaks(places, env, ["make test MORE=:lib"]) == []
    project.write({places.worktree / "Makefile": makefile.replace("$(MORE)", ":$$PYTHONPATH")})
    assert find_leaks(places, env, ["make test"]) == []
    assert "as a relative path" in find_leaks(places, env, [f"cd '{project.root}' && make"])[0]


@pytest.mark.parametrize(
    ("files", "sound", "leaking"),
    [
        (
            {"justfile": 'top := "@"\n\nall: unit\n\nunit *more:\n    @run {{top / "lib"}}\n\nother:\n    run lib\n'},
            "just other",
            ["just", "just unit -x"],
        ),
        (
            {"tox.ini": "[testenv]\ncommands = run {toxinidir}/lib\n[testenv:far]\nchangedir = @/lib\n"},
            "tox -e py311",
            ["tox", "python3 -m tox -e py311,far"],
        ),
        (
            {
                "pyproject.toml": '[tool.tox.env_run_base]\ncommands = [["run", "@/lib"]]\n'
                "[tool.tox.env.a]\ncommands = []\n"
            },
            "tox run -e a",
            ["uvx tox"],
        ),
        (
            {
                "package.json": '{"workspaces": ["p/*"], "scripts": {"test": "npm run test --workspaces"}}',
                "p/a/package.json": '{"name": "a", "scripts": {"test": "run lib"}}',
                "p/b/package.json": '{"name": "b", "scripts": {"test": "run @/lib"}}',
            },
            "npm test -w a",
            ["npm test", "npm --workspace=p/b test", "yarn workspace b test", "npm --prefix p/b test"],
        ),
    ],
)
def test_the_tasks_of_other_tools_are_read(tmp_path, files, sound, leaking):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(re.sub('@(?=[/"])', "/checkout", text), newline="\r\n")

    def gets_there(line):
        return any("/checkout/lib" in (*words, folder.as_posix()) for words, _, folder in reached(tmp_path, {}, line))

    assert [line for line in (sound, *leaking) if gets_there(line)] == leaking


def test_a_justfile_that_only_the_checkout_has_is_a_leak(project):
    places = worktree_of(project, {"a.txt": ""})
    project.write({"justfile": "test:\n    cat a.txt\n"})
    assert f"goes on in {project.root}." in find_leaks(places, project.env, ["just test"])[0]


def test_a_copy_that_the_setup_installed_gives_way_to_its_source_or_is_named(project):
    files = ["core/__init__.py", "core/gone.py", "space/part/__init__.py", "single.py"]
    sources = {f"libs/a/src/{path}": "print('own')" for path in files}
    places = worktree_of(project, sources | {"libs/a/setup.py": "", "test_it.py": "import core, renamed"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", places.root / ".venv"], check=True)
    [site] = places.root.glob(".venv/lib/*/site-packages")
    origin = {"url": (places.root / "libs/a").as_uri(), "dir_info": {}}
    files += ["space/part/version.py", "renamed.py"]
    project.write({site / path: "print('copy')" for path in files} | {site / "a-1.dist-info/METADATA": "Name: a"})
    project.write({site / "a-1.dist-info/direct_url.json": json.dumps(origin)})
    project.write({site / "a-1.dist-info/RECORD": "".join(f"{path},,\n" for path in files)})
    redirect_copies(places)
    (places.root / "libs/a/src/core/gone.py").unlink()
    found = shell(places, project.env, ".venv/bin/python -uc 'import single, space.part.version, core.gone'")
    assert found[:4] == ["own", "own", "copy", "own"] and found[-1] == "'core.gone'"
    [leak] = find_leaks(places, project.env, [".venv/bin/python -m unittest"])
    assert "imports renamed from" in leak and "a copy that was made before the work" in leak


def test_variables_lead_into_the_worktree_and_keep_the_checkouts_tools(project):
    places = worktree_of(project, {"bin/tool": "", "src/a.js": "", ".gitignore": ".tools\nbuild\n.env\n"})
    project.write({".tools/linter": "", "build/program": "", ".env": ""})
    here, there = project.root, places.worktree
    env = {"PATH": f"{here}/bin:{here}/.tools:{here}/build:/bin", "NODE_PATH": f"{here}/src", "ROOT": str(here)}
    assert variables_in(places, env | {"HOME": str(here), "DOTENV": f"{here}/.env"}) == {
        "PATH": f"{there}/bin:{there}/.tools:{here}/.tools:{there}/build:/bin",
        "NODE_PATH": f"{there}/src",
        "ROOT": str(there),
    }


def test_a_shared_node_modules_is_replaced_or_named_and_never_written_through(project):
    places = worktree_of(project, NODE | {"test.js": 'require("calc")'})
    project.write({"node_modules/library/index.js": ""})
    (project.root / "node_modules/calc").symlink_to(project.root / "packages/calc")
    (own := places.worktree / "node_modules").symlink_to("../../node_modules")
    node.link_own_packages(places, is_new=False)
    assert "Node finds calc in" in find_leaks(places, {}, [])[0]
    node.link_own_packages(places, is_new=True)
    assert (own / "calc").resolve() == places.worktree / "packages/calc" and (own / "library/index.js").exists()
    assert (project.root / "node_modules/calc").resolve() == project.root / "packages/calc"
    assert find_leaks(places, {}, []) == []

    (places.worktree / "packages/calc").rename(places.worktree / "packages/renamed")  # so Node looks further up
    assert f"Node finds calc in {project.root}/node_modules" in find_leaks(places, {}, [])[0]
    project.write({places.worktree / "test.js": ""})
    assert find_leaks(places, {}, []) == []


def test_generated_code_that_an_install_lacks_comes_from_the_checkout(project):
    places = worktree_of(project, NODE)
    theirs = ["same/made.js", "same/index.js", ".client/made.js", "older/made.js", "extra/index.js", ".cache/a"]
    project.write({f"node_modules/{path}": "checkout" for path in theirs})
    project.write({f"node_modules/{name}/package.json": '{"version": "1"}' for name in ("same", "older", "extra")})
    own = places.worktree / "node_modules"
    project.write({own / "same/package.json": '{"version": "1"}', own / "older/package.json": '{"version": "2"}'})
    project.write({own / "same/index.js": "installed"})
    assert node.fill_in_modules(places) == 2
    assert [(own / path).read_text() for path in theirs[:3]] == ["checkout", "installed", "checkout"]


def test_an_install_cannot_leave_a_stale_copy_or_change_the_repositorys_settings(project, monkeypatch):
    places = worktree_of(project, NODE | {"package.json": '{"dependencies": {"calc": "file:packages/calc"}}'})
    script = "#!/bin/sh\ngit config core.hooksPath hooks\nmkdir -p node_modules/calc\n: > node_modules/calc/stale\n"
    project.write({project.base / "bin/yarn": script})
    (project.base / "bin/yarn").chmod(0o755)
    monkeypatch.setattr(os, "environ", dict(project.env))
    set_up(places, ["yarn install"])
    assert (places.worktree / "node_modules/calc").resolve() == places.worktree / "packages/calc"
    assert "hookspath" not in project.git("config", "--list")


@pytest.mark.parametrize(
    ("files", "installs"),
    [
        ({"package.json": '{"scripts": {}}', "pyproject.toml": "[tool.ruff]"}, None),
        ({"package.json": '{"workspaces": ["*"]}'}, ["npm install --no-package-lock"]),
        ({"package.json": "{}", "pnpm-workspace.yaml": "", "pnpm-lock.yaml": ""}, ["pnpm install --frozen-lockfile"]),
        ({"package.json": '{"workspaces": ["*"]}', "yarn.lock": "", ".yarnrc.yml": ""}, ["yarn install --immutable"]),
        ({"package.json": '{"dependencies": {"a": "file:../a"}}', "node_modules/a": ""}, []),
        ({"pyproject.toml": "[project]", "uv.lock": ""}, ["uv sync --frozen"]),
        ({"pyproject.toml": "[project]", "poetry.lock": ""}, ["poetry install --no-interaction"]),
        ({"setup.py": "", "requirements.txt": ""}, ["python3 -m pip install -r requirements.txt -e ."]),
    ],
)
def test_the_setup_follows_from_the_projects_files(project, files, installs):
    project.use_git()
    project.write(files)
    assert find_setup(find_repository(project.root)) == (
        [] if installs is None else ["specflow", "worktree-setup", *installs]
    )
