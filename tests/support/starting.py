"""Runs started from this process, which spares the cost of a command."""

from unittest import mock

from specflow_ls.service.options import RunOptions
from specflow_ls.service.start import plan_run, start_run
from tests.support.waiting import until


def start(project, **options):
    path = project.workspace.workflow_folders[0] / "flow.yaml"
    with mock.patch.dict("os.environ", project.env, clear=True):
        return start_run(plan_run(project.workspace, path, RunOptions(**options)), {})


def run_until(project, status, **options):
    """Gives the summary of a run of `flow`, once that is no longer running."""
    start(project, **options)
    until(lambda: project.status()["status"] != "running", "the run to come to rest")
    summary = project.status()
    assert summary["status"] == status, summary["error"]
    return summary
