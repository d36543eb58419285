import pytest

from tests.support import flows
from tests.support.waiting import is_running

AWKWARD = "$(touch x) 'a' \"b\" {prompt} \\1 中\n"


def headless(project, script, *args, **fields):
    project.agents(fake={"type": "headless", "command": "sh", "argsTemplate": ["-c", script, "sh", *args], **fields})


@pytest.mark.parametrize(
    ("script", "args", "prompt"),
    [
        ('printf %s "$1"', ["{{prompt}}"], AWKWARD),
        ('printf %s "${1#p=}"; cat', ["p={prompt}"], AWKWARD),
        ("cat", [], AWKWARD * 10_000),
    ],
    ids=["argument", "part of an argument", "stdin"],
)
def test_the_prompt_arrives_unchanged_and_stdout_is_the_reply(project, script, args, prompt):
    headless(project, script, *args)
    project.workflow(flows.one_step(prompt))
    project.specflow("run", "flow")
    assert project.status()["nodes"]["work"]["output"] == prompt
    assert "read-only" in project.specflow("resume", "last", "main", input="Hi\n", expect=1).stderr


def test_a_handoff_is_told_what_the_step_did(project):
    headless(project, "cat")
    nodes = {"a": flows.step("The work."), "b": flows.step("<specflow_t>", "other")}
    project.workflow(
        flows.flow(nodes, ["start > a", flows.tagged("a > b", "t", handoffPrompt="Sum up.")], ["main", "other"])
    )
    project.specflow("run", "flow")
    assert "<reply>\nThe work.\n</reply>" in project.status()["nodes"]["b"]["output"]


def test_a_failing_exit_code_is_an_error(project):
    headless(project, "echo half; echo no quota >&2; exit 3")
    project.workflow(flows.one_step())
    assert "exited with code 3. Its last words: no quota" in project.specflow("run", "flow", expect=1).stdout


def test_a_prompt_too_long_for_an_argument_says_what_to_do(project):
    headless(project, "true", "{prompt}")
    project.workflow(flows.one_step("x" * 3_000_000))
    assert "send it on stdin" in project.specflow("run", "flow", expect=1).stdout


def test_a_timeout_ends_the_whole_process_tree(project):
    headless(project, "sleep 600 & echo $! > pid; wait", timeoutMs=2000)
    project.workflow(flows.one_step())
    assert "timeoutMs" in project.specflow("run", "flow", expect=1).stdout
    assert not is_running(int((project.root / "pid").read_text()))
