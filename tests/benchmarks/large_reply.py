"""The runner's peak memory for a reply of 50 MB, over that size. All of the process counts, not only its growth."""

from specflow_ls.runs.store import liveness
from tests.benchmarks.memory import peak_until_exit
from tests.benchmarks.workload import report
from tests.support.flows import call, chain, command, rule, step

_MEGABYTES = 50
_LINE = "A line of the reply, with 64 bytes. " + "." * 27 + "\n"
_LINES = _MEGABYTES * 1024 * 1024 // len(_LINE)


def measure(project):
    work, rest = step("Work."), command("sleep 0.1")  # so that the peak is seen before the runner leaves
    project.workflow(chain({"work": work, "rest": rest}), "plain")
    project.workflow(chain({"work": work}, outputs={"text": "<specflow_work.output>"}), "one")
    measured = rest | {"let": {"size": "ask.output.text | length"}, "env": {"SIZE": "<specflow_size>"}}
    project.workflow(chain({"ask": call("one"), "rest": measured}, []), "calls")
    for what, flow, chunks in (("in chunks", "plain", 800), ("as one", "plain", 1), ("from a call", "calls", 800)):
        project.fake_agent(rule("", {"say": _LINE, "copies": _LINES // chunks, "repeat": chunks}))
        peak = peak_until_exit(liveness.announced(project.folder(project.start(flow=flow))).pid)
        assert project.status()["status"] == "success"
        assert project.folder().journal.stat().st_size > _LINES * len(_LINE)
        report(f"peak memory over a 50 MB reply {what}: {peak:.0f} MB", peak / _MEGABYTES, "x", 4)
