"""Tests with real agents and editors. Each runs in its own process, with an empty environment and only loopback.

The programs are taken from `.tools/`, where `.ci/install-tools` puts them, and never from PATH.
"""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.project import REPOSITORY

INSIDE = "SPECFLOW_TEST_ISOLATED"
PASSED_ON = ("PATH", "SPECFLOW_TEST_NO_SKIP", "SPECFLOW_TEST_SCREENSHOTS")
TOOLS = REPOSITORY / ".tools"


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*paths): programs under .tools/, or absolute paths")


def skip(reason):
    (pytest.fail if os.environ.get("SPECFLOW_TEST_NO_SKIP") else pytest.skip)(reason)


def isolation():
    prefix = ["unshare", "-n" if os.geteuid() == 0 else "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        skip("real programs are run only where loopback alone exists, which needs Linux's unshare and ip")
    return prefix


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not os.environ.get(INSIDE):
        pyfuncitem.obj = lambda **_: run_isolated(pyfuncitem)
    return (yield)


def run_isolated(item):
    for path in (path for marker in item.iter_markers("needs") for path in marker.args):
        if not (TOOLS / path).exists():
            skip(f"{TOOLS / path} is missing: run .ci/install-tools")
    home = item.config._tmp_path_factory.mktemp("isolated")
    env = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
    env |= {"HOME": str(home), "LANG": "C.UTF-8", INSIDE: "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [
        *isolation(),
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        *("-p", "pytest_asyncio.plugin", "-p", "pytest_timeout"),
        "--tb=short",
        f"--basetemp={home}/t",
    ]
    result = subprocess.run([*command, item.nodeid], cwd=REPOSITORY, env=env, capture_output=True, text=True)
    if result.returncode or "1 passed" not in result.stdout:
        pytest.fail(result.stdout + result.stderr, pytrace=False)
