"""`make soak`: kills real runners at random moments. Usage: python -m tests.soak [KILLS [SEED]]

After each kill, Play must lose no finished turn, ask none again, and leave no agent process.
"""

import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from specflow_ls.runs import control, presence
from specflow_ls.runs.observe import open_run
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
            runner = presence.announced(folder)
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


if __name__ == "__main__":
    kills, seed = [*map(int, sys.argv[1:]), *(200, 1)[len(sys.argv) - 1 :]]
    with tempfile.TemporaryDirectory() as base:
        project = Project(Path(base).resolve())
        os.environ.clear()
        os.environ.update(project.env)
        try:
            soak(project, kills, random.Random(seed))
        finally:
            project.close()
