"""The wall time of `specflow runs` over 1,000 copies of a finished review loop with one rework."""

import shutil

from tests.benchmarks.validate import median_seconds
from tests.benchmarks.workload import report
from tests.support import flows


def measure(project):
    project.fake_agent(flows.verdict("rework", times=1))
    project.workflow(flows.review_loop())
    project.specflow("run", "flow")
    original = project.folder().path
    for number in range(999):
        shutil.copytree(original, original.with_name(f"{number:010}"))
    assert project.specflow("runs").stdout.count("success") == 1000
    for flags in ([], ["--json"]):
        report(" ".join(["listing 1,000 runs", *flags]), median_seconds(project, "runs", *flags), "s", 0.5)
