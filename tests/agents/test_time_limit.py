import time
from contextlib import ExitStack, closing

import psutil

from tests.support import flows
from tests.support.project import Project
from tests.support.waiting import until

TIMEOUT = 3
# It prints more than a pipe holds, so it cannot even end while its runner is suspended.
WORK = "echo > began; until [ -e go ]; do sleep 0.02; done; cat big"


def test_the_time_in_which_a_runner_is_suspended_counts_against_no_timeout(tmp_path):
    with ExitStack() as stack:
        # A workspace each, since runs in one tree take turns.
        acp, headless, command = projects = [stack.enter_context(closing(Project(tmp_path / name))) for name in "abc"]
        acp.fake_agent(flows.rule("Work", flows.sh(WORK), "Done."))
        acp.workflow(flows.one_step(timeout=f"{TIMEOUT}s", idleTimeout=f"{TIMEOUT}s"))
        entry = {"type": "headless", "command": "sh", "argsTemplate": ["-c", WORK], "timeoutMs": TIMEOUT * 1000}
        headless.agents(fake=entry)
        headless.workflow(flows.one_step(idleTimeout=f"{TIMEOUT}s"))
        command.workflow(flows.flow({"work": flows.command(WORK, timeout=f"{TIMEOUT}s")}, ["start > work"], ()))

        runners = []
        for project in projects:
            project.write({"big": "x" * 300_000})
            project.start()
            until((project.root / "began").exists, "the work to begin")
            runners.append(psutil.Process(project.status()["pid"]))
            runners[-1].suspend()
            project.write({"go": ""})
        time.sleep(TIMEOUT)  # the suspension itself
        for runner in runners:
            runner.resume()
        for project in projects:
            project.wait_for_runner_exit()
        assert [(project.status()["status"], project.status()["error"]) for project in projects] == [
            ("success", None)
        ] * 3
