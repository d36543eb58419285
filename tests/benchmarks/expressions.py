"""What an expression on each gate adds to a check at 300 nodes, and that a file without any never loads Jinja."""

import gc
import statistics
import subprocess
import sys

from specflow_ls.checks.analysis import analyse
from specflow_ls.checks.context import Facts
from tests.benchmarks.editing import Session
from tests.benchmarks.lsp_client import timed
from tests.benchmarks.workload import chain, report, with_conditions, with_schemas
from tests.support.project import SPECFLOW_LS


def measure(project):
    project.fake_agent()
    texts = with_schemas(300), with_conditions(300)  # only the expressions differ
    assert not any(analyse(text, Facts()).errors for text in texts)
    sessions = [Session([SPECFLOW_LS], project, text) for text in texts]
    gc.disable()
    rounds = [[timed(session.to_diagnostics) for session in sessions] for _ in range(41)]
    gc.enable()
    for session in sessions:
        session.client.close()
    without, with_them = (statistics.median(times) for times in zip(*rounds, strict=True))
    report("keystroke to diagnostics, with expressions over without", with_them / without, "x", 1.3)

    command = [sys.executable, "-X", "importtime", "-m", "specflow_ls", "validate", project.workflow(chain(30))]
    imports = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True).stderr
    report("Jinja's modules that a file without expressions loads", imports.count("jinja2") + 0.0, "", 0)
