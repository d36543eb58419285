import re
import resource
import shutil

import anyio
import psutil
import pytest
from filelock import FileLock

from specflow_ls.runs.channel import ask_runner
from specflow_ls.runs.observe import open_run
from specflow_ls.runs.runner.__main__ import take_up
from specflow_ls.runs.store.folder import RunFolder
from tests.support import flows
from tests.support.flows import rule
from tests.support.looping import LOOPING, looping_agent, result
from tests.support.waiting import until

MODES = {"modes": {"availableModes": [{"id": "plan"}]}, "configOptions": [{"id": "fast", "type": "boolean"}]}
SAME_SESSION = flows.flow(
    {"a": flows.step("A.", modeId="plan", configOptions={"fast": True}, pauseAfterRun=True), "b": flows.step("B.")},
    ["start > a", "a > b"],
)


async def play_here(folder):
    """The real runner and control channel, without paying for a process at each cut."""
    with FileLock(folder.lock) as lock:
        async with anyio.create_task_group() as tasks:
            ready = anyio.Event()
            tasks.start_soon(take_up, folder, b"", lock, lambda _: ready.set())
            await ready.wait()
            await anyio.to_thread.run_sync(lambda: ask_runner(folder, {"op": "play"}).close())


async def test_play_reaches_the_same_result_wherever_the_journal_is_cut(project):
    agent = looping_agent(project)
    project.workflow(LOOPING)
    project.specflow("run", "flow")
    whole, expected, all_prompts = project.folder(), result(project.status()), agent.prompts
    header, *lines = whole.journal.read_bytes().splitlines(keepends=True)
    assert (len(all_prompts), expected["nodes"]["abandon"][0]) == (13, "skipped")
    for count, line in enumerate(lines):
        cut = RunFolder(project.workspace, f"cut{count}")
        shutil.copytree(whole.path, cut.path)
        torn = line[: 1 + count * 7 % (len(line) - 1)] if count % 2 else b""  # every other cut is inside a line
        cut.journal.write_bytes(header + b"".join(lines[:count]) + torn)
        assert open_run(cut).status == "interrupted"
        before = len(agent.prompts)
        await play_here(cut)
        assert result(open_run(cut).summary()) == expected, count
        finished = sum(b'"turn-ended"' in line for line in lines[:count])
        asked = [re.sub(r"^Your work on .*\n\n", "", prompt) for prompt in agent.prompts[before:]]
        assert asked == all_prompts[finished:], count


@pytest.mark.parametrize(
    ("capabilities", "method"), [({"loadSession": True}, "load"), ({"sessionCapabilities": {"resume": {}}}, "resume")]
)
def test_a_session_is_reopened_with_its_mode_and_options(project, capabilities, method):
    agent = project.fake_agent(capabilities=capabilities, offer=MODES)
    project.workflow(SAME_SESSION)
    project.specflow("run", "flow", expect=3)
    project.wait_for_runner_exit()
    project.specflow("play", "last")
    assert agent.methods[-4:] == [f"session/{name}" for name in (method, "set_mode", "set_config_option", "prompt")]


def test_a_chat_with_a_cut_off_step_is_in_that_steps_mode(project):
    agent = project.fake_agent(rule("^A", {"wait": "never"}), offer=MODES)
    project.workflow(SAME_SESSION)
    project.start()
    agent.wait_until_at("never")
    project.kill_runner()
    project.specflow("resume", "last", "main", input="Hi\n")
    assert agent.methods[-4:-2] == ["session/load", "session/set_mode"]


def test_a_session_that_cannot_be_loaded_is_said_so_and_told_its_history(project):
    agent = project.fake_agent(offer=MODES, errors={"session/load": {"code": -32002, "message": "No such session"}})
    project.workflow(SAME_SESSION)
    project.specflow("run", "flow", expect=3)
    project.wait_for_runner_exit()
    output = project.specflow("play", "last").stdout
    assert re.search('Session "main" could not be loaded.*No such session', output)
    assert "<prompt>\nA.\n</prompt>\n<reply>\ndid: A.\n</reply>" in agent.prompts[1]
    assert agent.prompts[1].endswith("B.")
    assert len(agent.calls("session/set_mode")) == 2


def test_an_agent_that_exits_between_turns_is_started_again(project):
    agent = project.fake_agent(exits_after_turn=True)
    project.workflow(flows.review_loop())
    project.specflow("run", "flow")
    assert (len(agent.prompts), len(agent.pids)) == (3, 3)


def test_on_a_full_disk_the_run_waits_and_loses_no_reply(project):
    agent = project.fake_agent(rule("First", {"wait": "go"}, "precious " * 500))
    project.workflow(flows.two_steps())
    project.start()
    agent.wait_until_at("go")
    runner = psutil.Process(project.status()["pid"])
    # Writes past this size fail, as they do on a full disk.
    runner.rlimit(resource.RLIMIT_FSIZE, (project.folder().journal.stat().st_size + 600, resource.RLIM_INFINITY))
    agent.release("go")
    assert "The journal cannot be written" in project.wait_for("interrupted")["error"]
    assert "cannot be written" in project.specflow("play", "last", expect=2).stderr
    assert agent.prompts == ["First."]

    runner.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    until(lambda: project.status()["nodes"]["first"]["status"] == "success")
    project.specflow("play", "last")
    assert len(agent.prompts) == 2
    assert agent.prompts[1].endswith(f"<got>{'precious ' * 500}</got>")
