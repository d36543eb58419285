"""What a followed run prints, with `--json` and `--print` too, and `wait`."""

import json
import re

import pytest

from specflow_ls.cli.arguments import build_parser, parse_arguments
from specflow_ls.cli.main import handler_of
from specflow_ls.cli.progress import PlainProgress
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import open_run
from tests.support import flows
from tests.support.flows import rule, sh
from tests.support.terminal import terminal


def tool(title, key="t"):
    return {"update": {"sessionUpdate": "tool_call", "toolCallId": key, "title": title}}


def costs(amount):
    return {"update": {"sessionUpdate": "usage_update", "cost": {"amount": amount, "currency": "USD"}}}


def test_the_result_the_changes_and_the_next_commands(project):
    project.use_git({"a.txt": "a\n", "old.txt": "old\n"})
    project.fake_agent(
        rule("^First", tool("Edit \x1b[2Ja.txt"), sh("echo b > a.txt; echo x > draft.txt"), "Drafted.", costs(0.25)),
        rule("^Second", sh("rm draft.txt; mv old.txt new.txt; echo x > 文.txt"), "完成\n\x1b[1mAll done."),
    )
    project.workflow(flows.two_steps())
    printed = project.specflow("run", "flow", "--print")
    run = project.status()["id"]
    assert printed.stdout == "完成\n\x1b[1mAll done.\n"
    assert "\x1b" not in printed.stderr
    lines = printed.stderr.splitlines()
    call = next(line for line in lines if line.endswith("tool: Edit \\x1b[2Ja.txt"))
    assert lines.index("first: running") < lines.index(call) < lines.index("first: success, 2 files changed")
    assert lines[lines.index(f"Run {run}: success") + 1 :][:7] == [
        "Result, from second:",
        "  完成",
        "  \\x1b[1mAll done.",
        "Changed 3 files:",
        "  modified a.txt",
        "  renamed  old.txt → new.txt",
        "  added    文.txt",
    ]
    assert f"specflow diff {run} second\n" in printed.stderr
    labels = [line.partition(":")[0] for line in lines if "specflow diff" in line]
    assert labels == ["  Whole diff", "  Diff of first", "  Diff of second"]
    assert f"specflow report {run}\n" in printed.stderr

    status = json.loads(project.specflow("wait", run, "--json").stdout)
    assert status == project.status()
    assert status["outputs"] == {"result": "完成\n\x1b[1mAll done."}


def test_a_run_that_pauses_or_fails_prints_no_result(project):
    project.fake_agent(rule("^Second", "Half an answer", {"exit": 1}))
    project.workflow(flows.two_steps(pauseAfterRun=True))
    paused = json.loads(project.specflow("run", "flow", "--json", expect=3).stdout)
    assert (paused["status"], paused["outputs"]) == ("paused", {"result": None})
    failed = project.specflow("play", "last", "--print", expect=1)
    assert failed.stdout == ""
    assert "did: First." not in failed.stderr
    assert project.status()["outputs"] == {"result": "did: First."}


def test_waiting_shows_each_node_at_work_and_ctrl_c_leaves_the_run_going(project, capsys):
    agent = project.fake_agent(
        rule("^A", "a", costs(0.5)),
        rule("^B", tool("Read one"), tool("读取 two", "u"), "Words of b", {"wait": "b"}),
        rule("^C", tool("Search"), {"wait": "c"}),
    )
    nodes = {"a": flows.step("A"), "b": flows.step("B"), "c": flows.step("C", "other")}
    sessions = {name: {"workspace": "read-only"} for name in ("main", "other")}
    project.use_git({"a.txt": "a\n"})
    project.workflow(flows.flow(nodes, ["start > a", "a > b", "a > c"], sessions))
    run = json.loads(project.specflow("run", "flow", "--detach", "--json").stdout)["id"]
    agent.wait_until_at("b")
    agent.wait_until_at("c")
    with terminal(project, "wait", run) as screen:
        for words in ("b (main) ", "tool: 读取 two\n  Words of b\n", "c (other) ", "tool: Search", "$0.50 so far"):
            screen.sees(words)
        assert "Read one" not in screen.text
        screen.child.sendintr()
        assert screen.exit_code() == 130
    assert project.status()["status"] == "running"

    progress = PlainProgress(open_run(project.folder()), since=float("inf"))
    progress.catch_up()
    progress.update()
    b, c = capsys.readouterr().out.splitlines()
    assert re.fullmatch(r"  b \(main\): \S+s, \$0.50 so far, tool: 读取 two", b)
    assert c.endswith("tool: Search")
    project.specflow("stop", run)
    project.specflow("wait", run, expect=1)


@pytest.mark.parametrize(
    "line", ["run flow --detach --ci", "continue last --detach --print", "compose goal --plan-only --json"]
)
def test_flags_that_need_a_followed_run(line):
    arguments = parse_arguments(build_parser(), line.split())
    with pytest.raises(Refusal, match=f"{line.split()[-1]} needs a run to follow"):
        handler_of(arguments)(arguments)
