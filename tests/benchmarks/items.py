"""What an item costs, with an ACP agent that answers at once, and how items work side by side.

The cost is the wall time from the first item's start to the last one's end, so it includes the fake agent's share.
"""

import json
import statistics

import psutil

from specflow_ls.runs.store import liveness
from tests.benchmarks.lsp_client import timed
from tests.benchmarks.memory import peak_until_exit
from tests.benchmarks.workload import report
from tests.support.flows import call, chain, rule, sh, step, variables

_LIST = variables(items={"type": "array"})
_CLOSES = {"loadSession": True, "sessionCapabilities": {"close": {}}}


def measure(project):
    project.fake_agent(capabilities=_CLOSES)
    project.workflow(chain({"work": step("Item <specflow_name>.")}, variables=variables(name=None)), "one")
    for kind, node in (("step", step("Item <specflow_item>.")), ("call", call("one", {"name": "<specflow_item>"}))):
        project.workflow(chain({"each": node | {"forEach": "items"}}, ["main"] * (kind == "step"), variables=_LIST))
        (small, _), (large, peak) = (_cost(project, count) for count in (1_000, 10_000))
        report(
            f"an item of 10,000 over one of 1,000, as a {kind}: {large:.1f} / {small:.1f} ms", large / small, "x", 1.3
        )
        report(f"the runner's peak memory with 10,000 items, as a {kind}", peak, "MB", 150)
    project.use_git({"README.md": "Hello.\n"})
    _side_by_side(project)
    _bounded(project)


def _cost(project, count):
    (file := project.base / "items.json").write_text(json.dumps([f"tests/test_{number}.py" for number in range(count)]))
    peak = peak_until_exit(liveness.announced(project.folder(project.start("-F", f"items={file}"))).pid)
    assert project.status()["nodes"]["each"]["items"]["done"] == count
    times = [event["at"] for event in project.events() if event.get("node", "").startswith("each/")]
    return (times[-1] - times[0]) / count * 1000, peak


def _side_by_side(project):
    project.fake_agent(rule("", {"sleep": 5}, "Done."))
    for place, fields, session in (
        ("read-only", {}, {"workspace": "read-only"}),
        ("worktrees", {"workspace": "worktree"}, {}),
    ):
        times = []
        for count in (1, 16):
            project.workflow(chain({"each": step("Work.", forEach=[*range(count)], **fields)}, {"main": session}))
            times.append(
                statistics.median(timed(lambda: project.specflow("run", "flow", "--jobs", "16")) for _ in range(3))
            )
        report(
            f"sixteen 5 s items over one, {place}: {times[1]:.0f} / {times[0]:.0f} ms", times[1] / times[0], "x", 1.3
        )


def _bounded(project):
    """Each item's agent counts the agents that are alive while it works."""
    agent = project.fake_agent(name="counting")
    pids = f'$(cat "{agent.folder}/pids.jsonl")'
    count = f'c=0; for p in {pids}; do [ -d /proc/$p ] && c=$((c+1)); done; echo $c >> "$HOME/alive"'
    agent.script(rules=[rule("", {"sleep": 0.2}, sh(f"{count}; echo $$ > made-$$"), "Done.")])
    each = step("Work.", forEach=[*range(40)], workspace="worktree", maxParallel=3)
    nodes = {"each": each, "land": {"kind": "merge", "items": "each"}}
    project.workflow(chain(nodes, {"main": {"agentServerId": "counting"}}))
    project.specflow("run", "flow", "--jobs", "16")
    at_work = most = 0
    for event in (event for event in project.events() if event.get("node", "").startswith("each/")):
        at_work += {"node-started": 1, "node-finished": -1}.get(event["type"], 0)
        most = max(most, at_work)
    report("worktrees that are worked in at once, of 40 with maxParallel 3", most, "", 3)
    report("agents that are alive at once", max(map(int, (project.base / "home/alive").read_text().split())), "", 3)
    report("agents that are alive afterwards", sum(map(psutil.pid_exists, agent.pids)), "", 0)
