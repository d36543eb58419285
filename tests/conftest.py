import gc
import os
import signal
import sys
from contextlib import nullcontext

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support", "tests.golden")

from tests.support.forking import allowing_forks  # noqa: E402
from tests.support.project import Project  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and every program that a test starts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.get_closest_marker("long"))


def pytest_collection_finish():
    gc.freeze()  # or each full collection would go through all that is imported


@pytest.fixture(scope="session", autouse=True)
def _forks():
    wanted = sys.platform == "linux" and not os.environ.get("SPECFLOW_TEST_NO_FORK")
    with allowing_forks() if wanted else nullcontext():
        yield


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path.resolve())
    monkeypatch.setenv("HOME", project.env["HOME"])  # for runners that a test starts from this process
    yield project
    project.close()


@pytest.fixture
def forked_nodes(project):
    """Forks the `specflow` of command nodes too. Not for a test that cuts such a node off: its children would stay."""
    project.env["SPECFLOW_TEST_FORK_NODES"] = "1"
