"""The wall time of `specflow validate`, process start included: the median of 9."""

import statistics
import time

from tests.benchmarks.workload import SIZES, chain, report


def median_seconds(project, *command):
    times = []
    for _ in range(9):
        start = time.perf_counter()
        project.specflow(*command)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure(project):
    project.fake_agent()
    for size, target in zip(SIZES, (0.25, 0.3, 1), strict=True):
        path = project.workflow(chain(size))
        report(f"validate, {size} nodes", median_seconds(project, "validate", path), "s", target)
