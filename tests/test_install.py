"""The two ways to install, into a new environment outside the checkout."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support.project import REPOSITORY


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.long
def test_a_copy_from_a_wheel_or_from_git_rehearses_in_an_empty_folder(tmp_path):
    source, venv = tmp_path / "source", tmp_path / "venv"
    for name in ("specflow_ls", "docs"):
        shutil.copytree(REPOSITORY / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY / name, source)
    for command in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m."]):
        run("git", *command, cwd=source)
    run(sys.executable, "-m", "build", "--wheel", source)
    (wheel,) = (source / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert any(name.endswith(".dist-info/licenses/LICENSE") for name in archive.namelist())
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]

    for way, package in (("wheel", wheel), ("git", f"git+{source.as_uri()}")):
        run(*pip, "install", "--no-compile", "-c", REPOSITORY / "constraints.txt", package)
        hidden = source.rename(tmp_path / "hidden")
        (empty := tmp_path / way).mkdir()
        there = {"cwd": empty, "env": {"PATH": str(venv / "bin"), "HOME": str(tmp_path)}, "stdin": subprocess.DEVNULL}
        run("specflow", "init", **there)
        assert "done: success" in run("specflow", "run", "review-loop", "--rehearse", **there)
        assert run("specflow-ls", "--version", **there) == run("specflow", "version", **there)
        run(*pip, "uninstall", "--yes", "specflow-ls")  # its libraries stay for the next way
        hidden.rename(source)
