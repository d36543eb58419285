"""A watchdog takes one program after another, and nothing of one reaches the next."""

import os
import signal
import subprocess
import sys

import anyio
import psutil
import pytest

from specflow_ls.agents.masking import Secrets
from specflow_ls.agents.processes.process import keeping_watchdogs
from specflow_ls.agents.turn import TurnFailed
from specflow_ls.runs.runner.programs import run_program
from specflow_ls.system.programs import own_module
from tests.support.flows import chain, command
from tests.support.waiting import is_running, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere each program has a new watchdog")

# In a session of its own, and without a parent or a pipe.
DAEMON = "(setsid sleep 600 </dev/null >/dev/null 2>&1 & echo $! > {0}.new; mv {0}.new {0})"


@pytest.fixture
def run(tmp_path):
    async def run(line, *, cwd=tmp_path, env=None, **options):
        return await run_program(line, cwd, env or {}, Secrets(), lambda *_, **__: None, **options)

    with keeping_watchdogs(starts_one=False):
        yield run


async def watchdog_of_next(run):
    return int((await run("echo $PPID")).output)


def pid_in(file):
    until(file.exists, f"{file.name} to be written")
    return int(file.read_text())


async def test_programs_share_a_watchdog_but_no_folder_variable_file_or_exit_code(run, tmp_path):
    (other := tmp_path / "other").mkdir()
    line = 'echo $PPID $PWD "$(pwd)" ${KEY-none} "$(cat)"; exit ${CODE-0}'
    first = await run(line, cwd=other, env={"KEY": "k3y", "CODE": "7"}, stdin="in")
    second = await run(line)
    watchdog = first.output.split()[0]
    assert (first.exit_code, first.output) == (7, f"{watchdog} {other} {other} k3y in\n")
    assert (second.exit_code, second.output) == (0, f"{watchdog} {tmp_path} {tmp_path} none \n")
    assert (await run("kill -USR1 $$")).exit_code == 128 + signal.SIGUSR1
    assert (await run(["ls", "/proc/self/fd"])).output.split() == ["0", "1", "2", "3"]  # the last is that folder
    files = psutil.Process(int(watchdog)).num_fds
    until(lambda: files() == 5, "the watchdog to hold its own files alone")
    assert await watchdog_of_next(run) == int(watchdog)


async def test_a_program_ignores_and_blocks_the_signals_that_any_other_would(run):
    line = ["grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"]
    assert (await run(line)).output == subprocess.run(line, capture_output=True, text=True).stdout


async def test_what_cannot_start_is_told_and_leaves_the_watchdog_fit(run, tmp_path):
    watchdog = await watchdog_of_next(run)
    missing = await run(["no-such-program"])
    assert (missing.exit_code, missing.output) == (127, "Could not start no-such-program: No such file or directory\n")
    for line, cwd, why in [
        (["true", "x" * 300_000], tmp_path, "Argument list too long"),
        (["true", "a\0b"], tmp_path, "null byte"),
        (["true"], tmp_path / "gone", "No such file"),
    ]:
        with pytest.raises(TurnFailed, match=f"could not be started: .*{why}"):
            await run(line, cwd=cwd)
    assert await watchdog_of_next(run) == watchdog


@pytest.mark.parametrize(("rest", "code"), [("true", 0), ("sleep 600", None)], ids=["exit", "timeout"])
async def test_a_daemon_ends_with_its_own_program_and_with_no_other(run, tmp_path, rest, code):
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(run, f"{DAEMON.format('long')}; sleep 600")
        long = await anyio.to_thread.run_sync(pid_in, tmp_path / "long")
        outcome = await run(f"{DAEMON.format('short')}; {rest}", timeout=0.5 if code is None else None)
        assert outcome.exit_code == code
        assert not is_running(pid_in(tmp_path / "short"))
        assert is_running(long)
        tasks.cancel_scope.cancel()
    assert not is_running(long)


@pytest.mark.parametrize(("name", "code"), [("KILL", -9), ("TERM", 143)])
async def test_a_program_whose_watchdog_is_killed_ends_and_has_failed(run, tmp_path, name, code):
    outcome = await run(f"sleep 600 & echo $! > child; kill -{name} $PPID; wait")
    assert (outcome.exit_code, outcome.fault) == (code, f"Exit code {code}.")
    until(lambda: not is_running(pid_in(tmp_path / "child")), "its child to end")
    assert (await run("true")).exit_code == 0


async def test_a_watchdog_that_died_while_it_waited_is_replaced(run):
    os.kill(watchdog := await watchdog_of_next(run), signal.SIGKILL)
    until(lambda: psutil.Process(watchdog).num_fds() == 0)
    assert await watchdog_of_next(run) != watchdog


async def test_a_start_that_is_cancelled_leaves_no_program(run, tmp_path):
    watchdog = psutil.Process(await watchdog_of_next(run))
    with anyio.CancelScope() as scope:
        scope.cancel()
        await run(["sleep", "600"])
    assert not watchdog.is_running() or watchdog.children() == []


@pytest.mark.parametrize("with_watchdog", [False, True])
def test_a_killed_runner_takes_a_later_command_along(project, with_watchdog):
    project.provide("setsid", "mv")
    hold = f"{'true' if with_watchdog else DAEMON.format('daemon')}; echo $$ > new; mv new held; exec sleep 600"
    project.workflow(chain({"first": command("true"), "hold": command(hold)}, []))
    project.start()
    pids = [pid_in(project.root / name) for name in ("held", "daemon")[: 1 if with_watchdog else 2]]
    (watchdog,) = (runner := psutil.Process(project.status()["pid"])).children()
    if with_watchdog:
        runner.suspend()  # so that neither can clear up after the other
        watchdog.kill()
    project.kill_runner()
    until(lambda: not any(map(is_running, [*pids, watchdog.pid])), "all to end")


def test_a_runner_of_an_earlier_release_still_gets_a_watchdog(tmp_path):
    keeper = own_module("specflow_ls.agents.keeper")
    env = os.environ | {"SPECFLOW_AGENT_ENV": '{"CODE": "3"}'}
    line = f"{DAEMON.format('daemon')}; exit $CODE"
    assert subprocess.run([*keeper, str(os.getpid()), "sh", "-c", line], cwd=tmp_path, env=env).returncode == 3
    assert not is_running(pid_in(tmp_path / "daemon"))
    assert subprocess.run([*keeper, "0", "sleep", "600"]).returncode == 143  # its runner has gone
