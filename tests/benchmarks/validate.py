"""The wall time of `specflow validate`, process start included: the median of 9."""

import statistics
import time

from tests.benchmarks.workload import SIZES, chain, report


def measure(project):
    project.fake_agent()
    for size, target in zip(SIZES, (0.25, 0.3, 1), strict=True):
        path, times = project.workflow(chain(size)), []
        for _ in range(9):
            start = time.perf_counter()
            project.specflow("validate", path)
            times.append(time.perf_counter() - start)
        report(f"validate, {size} nodes", statistics.median(times), "s", target)
