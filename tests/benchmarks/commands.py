"""What a command node that runs `true` costs, over the start of a Python that does nothing.

The cost is the median wall time from one command's result to the next one's, so it has all the work between them.
"""

import statistics
import subprocess
import sys
import time
from itertools import pairwise

from specflow_ls.runs.store import liveness
from tests.benchmarks.lsp_client import timed
from tests.benchmarks.memory import peak_until_exit
from tests.benchmarks.workload import report
from tests.support.flows import call, chain, command, variables

_COUNT = 82
_GROUP = 9  # the journal's times are whole milliseconds, which is too coarse for one node


def python_start(project, code="pass"):
    """In milliseconds."""
    return timed(lambda: subprocess.run([sys.executable, "-c", code], env=project.env, check=True))


def measure(project):
    project.workflow(chain({f"c{n}": command("true") for n in range(_COUNT)}, []), "plain")
    inner = command("true", let={"next": "number + 1"}, env={"NEXT": "<specflow_next>"})
    project.workflow(chain({"work": inner}, [], variables=variables(number={"type": "integer"})), "one")
    project.workflow(chain({f"c{n}": call("one", {"number": n}) for n in range(_COUNT)}, []), "calls")
    _compare(project, "a command", 0.6)
    project.use_git({f"src/{number}.txt": f"{number}\n" for number in range(100)})
    time.sleep(1)  # git reads again what is as new as its index
    project.git("status")
    _compare(project, "a command in git", 1.5)


def _compare(project, what, target):
    for flow, kind in (("plain", ""), ("calls", ", in a call")):
        peak_until_exit(liveness.announced(project.folder(project.start(flow=flow))).pid)
        assert project.status()["status"] == "success"
        ends = [event["at"] for event in project.events() if event["type"] == "checked"]
        assert len(ends) == _COUNT
        cost = statistics.median(late - early for early, late in pairwise(ends[::_GROUP])) / _GROUP * 1000
        python = statistics.median(python_start(project) for _ in range(21))
        report(f"{what}{kind}, over Python: {cost:.1f} / {python:.1f} ms", cost / python, "x", target)
