"""From `specflow run` to the first prompt of an agent that is ready at once, over a Python that makes one model."""

import statistics
import time

from tests.benchmarks.commands import python_start
from tests.benchmarks.workload import chain, report
from tests.support import flows

_ONE_MODEL = "import pydantic\nclass Model(pydantic.BaseModel):\n  name: str\nModel(name='')"


def measure(project):
    agent = project.fake_agent(flows.rule("", {"wait": "go"}, {"exit": 1}))
    agent.release("go")
    project.workflow(chain(30), "plain")
    project.workflow(flows.triage(), "triage")
    project.workflow(flows.chain({"sort": flows.call("triage"), "rest": flows.call("plain")}, []), "calls")
    _compare(project, agent, "plain", "run to first prompt")
    _compare(project, agent, "calls", "the same with calls and expressions")
    project.use_git({f"src/{number}.txt": f"{number}\n" for number in range(100)})
    _compare(project, agent, "plain", "the same in git")


def _compare(project, agent, flow, what):
    rounds = [(_to_first_prompt(project, agent, flow), python_start(project, _ONE_MODEL)) for _ in range(7)]
    ours, python = (statistics.median(times) for times in zip(*rounds, strict=True))
    report(f"{what}: {ours:.0f} / {python:.0f} ms", ours / python, "x", 4)


def _to_first_prompt(project, agent, flow):
    """The agent makes a file when it gets the prompt, and then fails, which ends the run."""
    (mark := agent.folder / "go.waiting").unlink(missing_ok=True)
    began = time.time()
    project.specflow("run", flow, expect=1)
    return (mark.stat().st_mtime - began) * 1000
