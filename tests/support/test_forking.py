"""The fork server stands in for a real start, so it must be in use, and must hide nothing."""

import os
import subprocess
import sys

import psutil
import pytest

from tests.support import flows
from tests.support.editor import start_editor
from tests.support.flows import rule
from tests.support.forking import forked
from tests.support.project import SPECFLOW
from tests.support.waiting import eventually, is_running

needs_forks = pytest.mark.skipif(
    sys.platform != "linux" or bool(os.environ.get("SPECFLOW_TEST_NO_FORK")), reason="no forks"
)
IMPORT_EACH = """
import gc, importlib, os, pkgutil, sys
from specflow_ls import cli

gc.disable()
for name in [module.name for module in pkgutil.iter_modules(cli.__path__, "specflow_ls.cli.")]:
    for loaded in [one for one in sys.modules if one.startswith("specflow_ls")]:
        del sys.modules[loaded]
    importlib.import_module(name)
os._exit(0)
"""


def is_a_fork(pid):
    return any(word.endswith("fork_server.py") for word in psutil.Process(pid).cmdline())


@needs_forks
@pytest.mark.parametrize(
    ("variables", "expected"), [({}, True), ({"PYTHONUTF8": "1"}, False), ({"LC_ALL": "C"}, False)]
)
def test_a_runner_is_a_fork_unless_a_variable_needs_a_real_start(project, variables, expected):
    project.fake_agent(rule("Work", {"wait": "never"}))
    project.workflow(flows.one_step())
    project.env |= variables
    project.start()
    assert is_a_fork(project.status()["pid"]) == expected


@needs_forks
async def test_a_fork_ends_with_the_process_that_stands_for_it(project):
    async with start_editor(project) as editor:
        pid = editor.pid
        assert is_a_fork(pid)
        editor.client._server.kill()
        await eventually(lambda: editor.client._server.returncode and not is_running(pid))


@pytest.mark.parametrize("arguments", [["validate"], ["run", "nothing"], ["--no-such-flag"]])
def test_a_fork_says_what_the_installed_script_says(project, arguments):
    project.workflow("nodes: {长: 1}")

    def outcome(command):
        result = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True)
        return result.returncode, result.stdout, result.stderr

    assert outcome(forked(SPECFLOW, *arguments)) == outcome([SPECFLOW, *arguments])


def test_each_command_can_be_the_first_to_be_imported():
    """In a fork all is imported already, which would hide a circle of imports."""
    subprocess.run([sys.executable, "-c", IMPORT_EACH], check=True)
