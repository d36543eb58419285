"""Tests with real agents and editors. They run with an empty environment and a fresh HOME, where only loopback exists.

A plain `pytest` leaves them out. Given a path in this folder, pytest starts itself again in that isolation.
The programs are taken from `.tools/`, where `.ci/install-tools` puts them, and never from PATH.
"""

import os
import shutil
import subprocess
import sys
import tempfile

import pytest

from tests.real.shared import until_the_end
from tests.support.project import REPOSITORY

INSIDE = "SPECFLOW_TEST_ISOLATED"
PASSED_ON = ("PATH", "TERM", "TMPDIR", "SPECFLOW_TEST_NO_FORK", "SPECFLOW_TEST_NO_SKIP", "SPECFLOW_TEST_SCREENSHOTS")
TOOLS = REPOSITORY / ".tools"
_ISOLATION = ["unshare", "-n" if os.geteuid() == 0 else "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*paths): programs under .tools/, or absolute paths")


def pytest_sessionfinish():
    until_the_end.close()


def skip(reason):
    (pytest.fail if os.environ.get("SPECFLOW_TEST_NO_SKIP") else pytest.skip)(reason)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    if os.environ.get(INSIDE) or not _can_isolate():
        return None
    with tempfile.TemporaryDirectory(prefix="isolated-") as home:
        env = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
        env |= {"HOME": home, "LANG": "C.UTF-8", INSIDE: "1"}
        command = [*_ISOLATION, sys.executable, "-m", "pytest", *config.invocation_params.args]
        return subprocess.run(command, cwd=config.invocation_params.dir, env=env).returncode


def _can_isolate():
    return shutil.which("unshare") and subprocess.run([*_ISOLATION, "true"], capture_output=True).returncode == 0


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if not os.environ.get(INSIDE):
        skip("real programs are run only where loopback alone exists, which needs Linux's unshare and ip")
    for path in (path for marker in item.iter_markers("needs") for path in marker.args):
        if not (TOOLS / path).exists():
            skip(f"{TOOLS / path} is missing: run .ci/install-tools")
