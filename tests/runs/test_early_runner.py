"""`specflow run` starts its runner before it knows what to run."""

import os
import sys

import psutil
import pytest

from specflow_ls.runs import detaching, launch
from specflow_ls.service.options import RunOptions
from specflow_ls.service.start import plan_run, start_run
from tests.support.flows import chain, command
from tests.support.waiting import until


@pytest.fixture
def start(project, monkeypatch):
    """Returns once the first command has run. The runner stays."""
    monkeypatch.setenv("HOME", project.env["HOME"])
    nodes = {"say": command('echo "${EARLY-none} ${LATE-none}"'), "rest": {"kind": "wait", "duration": "10m"}}
    path = project.workflow(chain(nodes, []))

    def start():
        start_run(plan_run(project.workspace, path, RunOptions()), {})
        until(lambda: project.status()["nodes"]["say"]["status"] == "success")
        return project.status()["nodes"]["say"]["output"]

    return start


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_it_takes_the_run_with_the_environment_folder_and_log_of_the_launch(project, start, monkeypatch):
    monkeypatch.setenv("EARLY", "early")
    monkeypatch.setattr(launch, "start_runner", None)  # so no other can
    with detaching.early_runner():
        monkeypatch.delenv("EARLY")
        monkeypatch.setenv("LATE", "late")
        assert start() == "none late\n"
    runner, folder = psutil.Process(project.status()["pid"]), project.folder()
    assert (runner.cwd(), os.readlink(f"/proc/{runner.pid}/fd/2")) == (str(project.root), str(folder.runner_stderr))


@pytest.mark.skipif(sys.platform == "win32", reason="its command is for sh")
def test_another_is_started_if_it_has_died(start, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(detaching, "own_module", lambda name: (sys.executable, "-ISc", "raise SystemExit(1)"))
        (early := detaching.early_runner()).__enter__()
    assert start() == "none none\n"
    early.__exit__(None, None, None)


def test_it_leaves_without_a_word_if_no_run_comes(tmp_path):
    with (tmp_path / "stderr").open("wb") as stderr, detaching.start_runner([], tmp_path, stderr) as runner:
        assert runner.communicate()[0] == b""  # which ends only with the runner
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("stderr", b"")]
