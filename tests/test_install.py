"""The two ways to install, each into a new environment outside the checkout."""

import shutil
import subprocess
import sys

import pytest

from tests.support.project import REPOSITORY


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_rehearses_in_an_empty_folder(tmp_path, way):
    source, empty, venv = tmp_path / "source", tmp_path / "empty", tmp_path / "venv"
    for name in ("specflow_ls", "docs"):
        shutil.copytree(REPOSITORY / name, source / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(REPOSITORY / name, source)
    if way == "wheel":
        run(sys.executable, "-m", "build", "--wheel", source)
        (package,) = (source / "dist").glob("*.whl")
    else:
        for command in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m."],
        ):
            run("git", *command, cwd=source)
        package = f"git+{source.as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    run(*pip, "install", "--no-compile", "-c", REPOSITORY / "constraints.txt", package)
    shutil.rmtree(source)

    empty.mkdir()
    there = {"cwd": empty, "env": {"PATH": str(venv / "bin"), "HOME": str(tmp_path)}, "stdin": subprocess.DEVNULL}
    run("specflow", "init", **there)
    assert "done: success" in run("specflow", "run", "review-loop", "--rehearse", **there)
    assert run("specflow-ls", "--version", **there) == run("specflow", "version", **there)
