"""Memory over many edits, and how the time of a check grows with the workflow."""

import gc

from specflow_ls.checks.analysis import analyse
from specflow_ls.checks.context import Facts
from tests.benchmarks.editing import Session
from tests.benchmarks.lsp_client import timed
from tests.benchmarks.memory import peak_megabytes
from tests.benchmarks.workload import chain, report
from tests.support.project import SPECFLOW_LS


def one_loop(size):
    gate = "  last: {kind: gate, decisionCriteria: Judge., branches: {ok: {}, again: {maxTraversals: 1}}}\n  done:"
    edges = "  - {from: last, branch: again, to: build-0}\n  - {from: last, branch: ok, to: done}\n"
    text = chain(size).replace("to: done", "to: last").replace("  done:", gate) + edges
    assert not analyse(text, Facts()).errors
    return text


def measure(project):
    project.fake_agent()
    session, peaks = Session([SPECFLOW_LS], project, chain(30)), []
    for count in (1000, 9000):
        for _ in range(count):
            session.to_diagnostics()
        peaks.append(peak_megabytes(session.client.process.pid))
    session.client.close()
    report("server's growth from edit 1,000 to edit 10,000", peaks[1] - peaks[0], "MB", 2)

    gc.disable()
    for name, shape in (("a chain", chain), ("one loop around all", one_loop)):
        small, large = (
            min(timed(lambda text=text: analyse(text, Facts())) for _ in range(5)) for text in map(shape, (300, 3000))
        )
        report(f"check time at 3,000 nodes over 300, {name}", large / small, "x", 15)
    gc.enable()
