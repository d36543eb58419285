"""A follower of a live run hears from its runner, and needs neither notifications nor polling."""

import os
import shutil
import sys
from itertools import islice

import psutil
import pytest

from specflow_ls.runs.observe import open_run
from specflow_ls.runs.sleeping import RunSleeper
from specflow_ls.runs.store import liveness
from specflow_ls.runs.store.log import LogReader
from specflow_ls.runs.tree_lock import pauses
from specflow_ls.service import control
from specflow_ls.system.watching import Watch
from tests.support import flows
from tests.support.waiting import PATIENCE, is_running, until


@pytest.fixture
def sleeper(monkeypatch):
    monkeypatch.setattr(Watch, "set", lambda *_: None)  # no change of a file wakes it
    with RunSleeper(pause=0) as sleeper:
        yield sleeper


def held_run(project, *actions):
    agent = project.fake_agent(flows.rule("Work", {"wait": "start"}, *actions))
    project.workflow(flows.one_step())
    project.start()
    agent.wait_until_at("start")
    return agent, open_run(project.folder())


def follow_until(sleeper, run, condition):
    while not condition():
        sleeper.follow(run)
        assert sleeper.sleep(PATIENCE)
        run.refresh()


def falls_asleep(sleeper, run, seconds=0.1):
    sleeper.follow(run)
    until(lambda: not sleeper.sleep(seconds), "a sleep that nothing ends")


def test_output_questions_and_a_death_each_end_a_sleep_and_nothing_else_does(project, sleeper):
    agent, run = held_run(project, "Hello.", {"wait": "ask"}, {"permission": {}})
    falls_asleep(sleeper, run, 0.6)  # which is longer than the runner's own rounds
    agent.release("start")
    follow_until(sleeper, run, lambda: any(one.get("text") == "Hello." for one in LogReader(run.folder.log).read()))
    falls_asleep(sleeper, run)
    agent.release("ask")
    follow_until(sleeper, run, lambda: run.waiting)
    falls_asleep(sleeper, run, 0.6)

    if sys.platform != "win32":  # where an open file cannot be deleted
        shutil.rmtree(project.workspace.runs)  # as `git clean` does. A runner that only waits puts its files back too
        assert sleeper.sleep(PATIENCE)
        assert open_run(run.folder).waiting

    falls_asleep(sleeper, run)
    psutil.Process(run.pid).kill()
    follow_until(sleeper, run, lambda: run.status == "interrupted")


def test_a_follower_keeps_no_runner_from_leaving(project, sleeper):
    _, run = held_run(project)
    falls_asleep(sleeper, run)
    control.interrupt(open_run(run.folder))
    until(lambda: not is_running(run.pid), "the runner to exit")


def test_a_runner_that_tells_nothing_is_polled(project, sleeper):
    agent, run = held_run(project, "Done.")
    endpoint = liveness.announced(run.folder)
    liveness.announce(run.folder, liveness.Endpoint(endpoint.pid, endpoint.port, "a token that it hangs up on"))
    sleeper.follow(run)
    assert all(sleeper.sleep(PATIENCE) for _ in range(5))
    agent.release("start")
    follow_until(sleeper, run, lambda: run.status == "success")


def test_the_command_line_heralds_a_run_before_it_has_read_the_workflow(project):
    (runs := project.workspace.runs).mkdir()
    os.utime(runs, (1, 1))
    project.specflow("run", "missing", expect=2)
    assert runs.stat().st_mtime > 1


def test_a_long_wait_for_a_lock_tries_less_often():
    first, *_, last = islice(pauses(), 200)
    assert (first, last) == (0.03, 0.5)
