import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support.project import Project  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path.resolve())
    monkeypatch.setenv("HOME", project.env["HOME"])  # for runners that a test starts from this process
    yield project
    project.close()
