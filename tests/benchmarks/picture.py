"""From an edit to the new picture on the page's feed: the median of 9.

Each edit gives another title a second line, so that no earlier layout can be used again.
"""

import statistics
import time

from tests.benchmarks.editing import Session
from tests.benchmarks.workload import chain, report
from tests.support.project import SPECFLOW_LS


def measure(project):
    project.fake_agent()
    for size, target in ((30, 100), (300, 400)):
        text = chain(size)
        session = Session([SPECFLOW_LS], project, text)
        client, path = session.client, str(project.root / "bench.specflow.yaml")

        def wait_for(words, client=client):
            client.until(
                lambda message: words in message.get("params", {}).get("message", {}).get("picture", {}).get("svg", "")
            )

        session.to_diagnostics()
        client.request("specflow/page", {"request": "follow", "feed": "bench", "argument": {"path": path}})
        wait_for("Build stage 0")
        times = []
        for stage in range(9):
            time.sleep(0.1)
            line = text.splitlines().index(title := f"    title: Build stage {stage}")
            began = time.perf_counter()
            client.edit(session.uri, line, len(title), len(title), f" and then some more{stage}")
            wait_for(f"more{stage}")
            times.append((time.perf_counter() - began) * 1000)
        client.close()
        report(f"edit to new picture, {size} nodes", statistics.median(times), "ms", target)
