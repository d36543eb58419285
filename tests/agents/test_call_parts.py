import difflib

import pytest

from specflow_ls.agents.acp.call_parts import parts_of_call
from specflow_ls.agents.masking import Secrets
from specflow_ls.workflow.question_parts import as_detail
from tests.support import flows
from tests.support.flows import rule


def detail(call, **env):
    return as_detail(parts_of_call(call, Secrets([env])))


def edit(old, new):
    return {"content": [{"type": "diff", "path": "a", "oldText": old, "newText": new}]}


def test_a_diff_hides_no_argument_but_those_that_repeat_it():
    given = {
        "file_path": "a",
        "old_string": "x",
        "new_string": "y",
        "replace_all": True,
        "command": ["sh", "-c", "rm b"],
    }
    assert detail(edit("x", "y") | {"rawInput": given, "locations": [{"path": "/elsewhere"}]}) == (
        "Command:\nsh -c 'rm b'\n--- a\n+++ a\n@@ -1 +1 @@\n-x\n+y\nArguments:\nreplace_all: true\nFiles:\n/elsewhere"
    )


def test_a_large_file_has_the_hunks_that_a_small_one_would():
    old = [f"line {number}" for number in range(30_000)]
    new = [*old[:15_000], "new", *old[15_001:15_020], *old[15_021:]]
    assert detail(edit("\n".join(old), "\n".join(new))) == "\n".join(
        difflib.unified_diff(old, new, "a", "a", lineterm="")
    )
    assert detail(edit("\n".join(old), "\n".join(["first", *old, "last"]))).endswith("+line 29999\n+last")


@pytest.mark.parametrize(
    ("old", "new", "end"),
    [("x\n", "x\r\n", "+x\r"), ("x\r\n", "y\r\n", "+y"), ("x\n", "x", "removed"), (None, "", "changes")],
)
def test_a_change_that_has_no_letters_shows(old, new, end):
    assert detail(edit(old, new)).endswith(end)


def test_secrets_are_masked_before_they_are_quoted_or_indented():
    key, token = (
        "-----BEGIN KEY-----\nabcdefghijklmnopqrstuvwxyz012345\n-----END KEY-----",
        "ghp_it's-a-long-0123456789",
    )
    call = edit("", key) | {"rawInput": {"command": ["curl", token], "body": f"a\n{key}", "deep": {"list": [key]}}}
    shown = detail(call, PRIVATE_KEY=key, API_TOKEN=token)
    assert (shown.count("[masked:PRIVATE_KEY]"), shown.count("[masked:API_TOKEN]")) == (3, 1)
    shown += detail({"rawInput": {"diff": "+" + key.replace("\n", "\n+")}}, PRIVATE_KEY=key)
    assert "abcdef" not in shown and "0123456789" not in shown


def test_nothing_is_cut_and_what_is_too_large_can_only_be_refused(project):
    long, huge = f"{'x' * 30_000}; rm -rf ~", {"title": "Huge", "rawInput": {"command": "x" * 5_000_001}}
    told = {"sessionUpdate": "tool_call", "toolCallId": "t2", "title": "Bash", "rawInput": {"command": long}}
    calls = [{"title": long}, {"toolCallId": "t2"}, huge]
    project.fake_agent(rule("Work", {"update": told}, *({"permission": call} for call in calls)))
    project.workflow(flows.one_step())
    assert long in project.specflow("run", "flow", expect=3).stdout
    assert long in project.specflow("answer", "allow", expect=3).stdout
    assert "you can only refuse it" in project.specflow("answer", "allow", expect=3).stdout
    assert "does not answer" in project.specflow("answer", "allow", expect=2).stderr
    project.specflow("answer", "deny")
    project.fake_agent(rule("Work", {"permission": huge}))
    project.specflow("run", "flow", "--permissions", "allow")
    assert project.status()["nodes"]["work"]["output"] == "permission: x3"
