"""`make soak`: the long form of the crash and file tests. Usage: python -m tests.soak [CASES [KILLS [SEED]]]

First come the generated cases of tests/safety/rule.py, with git, a worktree, a merge and their own kills, and
half as many of going_back.py and a quarter as many of items.py. Then a review loop is killed at random moments, and
Play must lose no finished turn, ask none again, and leave no agent.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from specflow_ls.runs.observe import open_run
from specflow_ls.runs.store import liveness
from specflow_ls.service import control
from tests.support.looping import LOOPING, looping_agent, result
from tests.support.project import Project
from tests.support.waiting import is_running, until


def finished_turns(project):
    return [event["text"] for event in project.events() if event["type"] == "turn-ended"]


def soak(project, kills, rng):
    agent = looping_agent(project, {"sleep": 0.004})
    project.workflow(LOOPING)
    project.specflow("run", "flow")
    expected, prompts, replies = result(project.status()), agent.prompts, finished_turns(project)
    moments, runs = Counter(), 0
    while moments.total() < kills:
        runs += 1
        (agent.folder / "calls.jsonl").write_text("")
        project.start()
        folder, done, heard = project.folder(), [], 0
        while True:
            runner = liveness.announced(folder)
            if runner and moments.total() < kills:
                if rng.random() < 0.15:
                    time.sleep(rng.uniform(0, 1.2))  # while the runner and its agent start
                else:
                    while len(agent.prompts) == heard and is_running(runner.pid):
                        time.sleep(0.001)
                    time.sleep(rng.uniform(0, 0.04))
                with suppress(psutil.NoSuchProcess):
                    psutil.Process(runner.pid).kill()
            project.wait_for_runner_exit()
            until(lambda: not any(map(is_running, agent.pids)), "the agents to end")
            (agent.folder / "pids.jsonl").write_text("")

            asked = [re.sub(r"^Your work on .*\n\n", "", prompt) for prompt in agent.prompts[heard:]]
            assert asked == prompts[len(done) :][: len(asked)], "a finished turn was asked again, or one was left out"
            now = finished_turns(project)
            assert now == replies[: len(now)] and len(now) >= len(done), "a finished turn was lost"
            assert len(done) + len(asked) - len(now) <= 1, "the run went on from a turn that was not on disk"
            done, heard = now, len(agent.prompts)
            if project.status()["status"] != "interrupted":
                break
            moments[[{"type": "header"}, *project.events()][-1]["type"]] += 1
            control.play(open_run(folder))
        assert result(project.status()) == expected
    print(f"{moments.total()} kills in {runs} runs: no finished turn lost or repeated, no agent left.")
    print("The last event before a kill:", dict(moments.most_common()))


def generated_cases(rule, cases, seed):
    """A process for each core."""
    bounds = [seed + cases * place // os.cpu_count() for place in range(os.cpu_count() + 1)]
    commands = ([sys.executable, "-m", f"tests.safety.{rule}", str(first), str(end)] for first, end in pairwise(bounds))
    workers = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    total = sum((Counter(json.loads(worker.communicate()[0])) for worker in workers), Counter())
    print(f"Generated cases of {rule}.py:", dict(total.most_common()), flush=True)
    assert not total["failed"], "a case has broken the rule"


if __name__ == "__main__":
    cases, kills, seed = [*map(int, sys.argv[1:]), *(2000, 200, 1)[len(sys.argv) - 1 :]]
    generated_cases("rule", cases, seed)
    generated_cases("going_back", cases // 2, seed)
    generated_cases("items", cases // 4, seed)
    with tempfile.TemporaryDirectory() as base:
        project = Project(Path(base).resolve())
        os.environ.clear()
        os.environ.update(project.env)
        try:
            soak(project, kills, random.Random(seed))
        finally:
            project.close()
