"""`deny` and `run.dir`: which calls are refused, allowed unasked, or fail a step."""

from itertools import pairwise

import pytest

from specflow_ls.agents.acp.call_watch import CallWatch
from specflow_ls.agents.program import Program, started_with_folder
from specflow_ls.agents.reach import Reach
from specflow_ls.agents.tool_rules import ToolRules
from tests.support.flows import END, flow, gate, rule, sh, step
from tests.support.project import FakeAgent
from tests.support.starting import run_until, start
from tests.support.waiting import until

MORE_FOLDERS = {"loadSession": True, "sessionCapabilities": {"additionalDirectories": {}}}


def call(kind=None, *paths, key="t1", **fields):
    about = {"toolCallId": key, **fields} | ({"kind": kind} if kind else {})
    return about | ({"locations": [{"path": str(path)} for path in paths]} if paths else {})


def begun(*args, **fields):
    return call(*args, sessionUpdate="tool_call", **fields)


def updated(*args, **fields):
    return call(*args, sessionUpdate="tool_call_update", **fields)


def method(name, **params):
    return {"request": name, "params": params}


@pytest.fixture
def watch(tmp_path):
    (run_dir := tmp_path / "run/artifacts").mkdir(parents=True)
    (run_dir / "out").symlink_to(tmp_path / "work")
    (tmp_path / "alias").symlink_to(run_dir)
    reach = Reach(Program("a", (), tmp_path / "work"))
    reach.let_read([], [tmp_path / "notes.txt"])
    return lambda *denied: CallWatch(ToolRules(frozenset(denied), run_dir), reach)


@pytest.mark.parametrize(
    ("denied", "announced", "asked", "names", "verdict"),
    [
        ("edit", None, "edit", ["work/a"], "edit"),
        ("edit", "edit", None, [], "edit"),
        ("edit", "edit", "other", ["work/a"], "edit"),
        ("edit", None, "delete", ["work/a"], "edit"),
        ("edit", None, "move", ["run/artifacts/a"], "edit"),
        ("delete", None, "edit", ["work/a"], "ask"),
        ("other", None, None, [], "other"),
        ("other", None, "a kind of its own", [], "other"),
        ("other", "other", "read", ["work/a"], "ask"),
        ("read", None, "read", ["notes.txt"], "ask"),
        ("read", None, "read", ["notes.txt", "work/a"], "read"),
        ("edit", None, "edit", ["notes.txt"], "edit"),
        ("read", None, "read", ["run/artifacts/a"], "allow"),
        ("edit", "edit", "other", ["run/artifacts/a", "run/artifacts"], "allow"),
        ("edit", None, "edit", ["alias/new/a"], "allow"),
        ("fetch", None, "execute", ["run/artifacts/a"], "ask"),
        ("fetch", "execute", "edit", ["run/artifacts/a"], "ask"),
        ("fetch", None, "other", ["run/artifacts/a"], "ask"),
        ("fetch", None, "edit", [], "ask"),
        *(
            ("edit", None, "edit", ["run/artifacts/a", name], "edit")
            for name in ("run/journal.jsonl", "run/artifacts/../a", "run/artifacts/out/a", "run/artifacts-2/a")
        ),
    ],
)
def test_a_request_is_judged_by_all_that_is_known_of_its_call(
    watch, tmp_path, denied, announced, asked, names, verdict
):
    calls, request = watch(denied), call(asked, *(tmp_path / name for name in names))
    calls.take(begun(announced))
    calls.take_request(request)
    assert ("allow" if calls.needs_no_permission(request) else calls.denial(request) or "ask") == verdict


def test_a_file_that_is_moved_out_of_run_dir_or_a_link_in_its_place_needs_permission(watch, tmp_path):
    calls, request = watch(), call("edit", tmp_path / "run/artifacts/a")
    calls.take(begun("edit", content=[{"type": "diff", "path": str(tmp_path / "work/a")}]))  # as Codex names a move
    calls.take_request(request)
    assert not calls.needs_no_permission(request)
    assert not ToolRules(run_dir=tmp_path / "alias").needs_no_permission({"edit"}, [str(tmp_path / "alias/a")])


def test_a_relative_path_starts_from_the_agents_folder(tmp_path):
    calls = CallWatch(ToolRules(frozenset(["edit"]), tmp_path / "artifacts"), Reach(Program("a", (), tmp_path)))
    calls.take(begun("edit", "artifacts/a", status="completed"))
    assert not calls.breach
    calls.take(begun("edit", "a", status="completed"))
    assert calls.breach


def test_gemini_is_told_of_a_folder_outside_its_own_by_an_argument(tmp_path):
    def added(known_id, name):
        return started_with_folder(Program("a", (), tmp_path / "work", known_id=known_id), tmp_path / name).argv

    assert added("gemini", "run") == ("--include-directories", str(tmp_path / "run"))
    assert added("gemini", "work/run") == added("gemini", "one,two") == added("opencode", "run") == ()


@pytest.mark.parametrize(
    ("story", "is_breach"),
    [
        ("pending completed", True),
        ("in_progress failed", True),
        ("in_progress END", True),
        ("pending END", False),
        ("pending END failed", False),
        ("pending END completed", True),
        ("in_progress REFUSED failed failed END", False),
        ("pending REFUSED in_progress END", False),
        ("pending REFUSED completed", True),
        ("in_progress METHOD failed", False),
        ("pending REFUSED failed AGAIN failed", True),
    ],
)
def test_which_calls_of_a_denied_kind_have_run(watch, story, is_breach):
    calls = watch("execute")
    calls.take(begun("execute"))
    acts = {
        "END": calls.end,
        "REFUSED": lambda: calls.note_answer(call(), is_refused=True),
        "METHOD": lambda: calls.note_refused_method("execute"),
        "AGAIN": lambda: calls.take(begun("execute")),
    }
    for word in story.split():
        acts[word]() if word in acts else calls.take(updated(status=word))
    assert bool(calls.breach) == is_breach


def test_denied_kinds_are_refused_whatever_the_policy_and_only_in_their_session(project):
    project.write({"a.txt": "a", "notes.txt": "noted"})
    tries = [
        {"update": begun("execute", title="make")},
        {"permission": {}},
        {"permission": call("fetch", key="t2")},
        *(method("fs/read_text_file", path=str(project.root / name)) for name in ("a.txt", "notes.txt")),
        method("fs/write_text_file", path=str(project.root / "b.txt"), content="b"),
        method("fs/write_text_file", path=str(project.root / "b.txt"), content="b", sessionId="a subagent"),
        method("terminal/create", command="echo > c.txt"),
    ]
    rules = rule("branchId", {"permission": call("edit"), "quiet": True}, '{"branchId": "ok", "reason": "."}')
    free = rule("Free", {"permission": call("edit")}, method("fs/read_text_file", path=str(project.root / "a.txt")))
    capabilities = {"sessionCapabilities": {"fork": {}, "additionalDirectories": {}}}
    agent = project.fake_agent(rules, rule("Work", *tries), free, capabilities=capabilities)
    nodes = {"work": step("Work.", paths=["notes.txt"]), "judge": gate(ok={}, bad={}), "free": step("Free.", "other")}
    edges = ["start > work", "work > judge", "judge.ok > free", "judge.bad > done", "free > done"]
    project.workflow(flow(nodes | {"done": END}, edges, {"main": {"deny": ["read", "edit", "execute"]}, "other": {}}))
    run_until(project, "success", permissions="allow")
    work, free = (project.status()["nodes"][name]["output"] for name in ("work", "free"))
    assert work.split()[:3] == ["permission:", "x1", "permission:"] and "permission: x3" in work
    assert work.count('in \\"deny\\"') == 4 and "noted" in work
    assert not any((project.root / name).exists() for name in ("b.txt", "c.txt"))
    assert project.folder().log.read_text().count("Refused, since the session has") == 2  # one in the gate's fork
    assert free == 'permission: x3{"content": "a"}\n'
    assert "additionalDirectories" not in agent.calls("session/new")[0]  # since nothing names run.dir


def test_a_denied_call_that_ran_unasked_ends_the_turn_and_like_a_refusal_is_not_tried_again(project):
    ran = [{"update": begun("edit", title="Write a.py")}, {"update": updated(status="completed")}, {"wait": "never"}]
    hung = [{"update": begun("execute", title="make", status="in_progress")}, {"wait": "never"}]
    gives_up = rule("Ask", {"permission": {"title": "Deploy"}, "quiet": True})
    agent = FakeAgent(project.base / "agent-fake", {"rules": [gives_up, rule("Work", *ran), rule("Tell", *hung)]})
    spare = FakeAgent(project.base / "agent-spare", {})
    project.agents(fake=agent.entry, spare=spare.entry)
    nodes = {"work": step("Work.", retries=1), "tell": step("Tell.", retries=1, timeout="1s"), "done": END}
    sessions = {"main": {"deny": ["edit", "execute"], "fallback": "spare"}}
    edges = ["start > ask", "ask > done", "ask.error > work", "work > done", "work.error > tell"]
    project.workflow(flow(nodes | {"ask": step("Ask.", retries=1)}, edges, sessions))
    run_until(project, "error", permissions="deny")
    work, tell = (project.status()["nodes"][name]["error"] for name in ("work", "tell"))
    assert work.startswith('Agent "fake" ran "Write a.py" without asking, and its session has "edit" in "deny".')
    assert 'ran "make" without asking' in tell  # which says more than that it timed out
    assert (agent.prompts, spare.pids) == (["Ask.", "Work.", "Tell."], [])


def test_a_denied_call_after_the_turn_is_named_and_a_headless_agent_is_not_given_the_session(project):
    late = [{"wait": "go"}, {"update": begun("edit", title="Write a.py", status="completed")}]
    agent = project.fake_agent(rule("One", "Done.", {"stop": "end_turn", "then": late}), capabilities={})
    nodes = {"one": step("One.", pauseAfterRun=True), "two": step("Two.")}
    project.workflow(flow(nodes, ["start > one", "one > two"], {"main": {"deny": "edit"}}))
    run_until(project, "paused")
    agent.release("go")
    until(lambda: any("After its turn" in event.get("text", "") for event in project.events()), "the notice")
    project.agents(fake={"type": "headless", "command": "sh", "argsTemplate": ["-c", "echo > ran; echo done"]})
    assert "cannot be held to" in project.specflow("play", "last", expect=1).output
    assert agent.prompts == ["One."] and not (project.root / "ran").exists()


def test_run_dir_is_open_to_every_kind_of_session_and_the_rest_of_the_run_is_not(project):
    project.use_git({"a.txt": "a"})
    agent = project.fake_agent(rule("Wait", {"wait": "go"}), capabilities=MORE_FOLDERS)
    places = ["worktree", "read-only", "scratch"]
    nodes = {"wait": step("Wait.", "worktree"), "quiet": step("Quiet.", "scratch")}
    nodes |= {f"in-{place}": step(f"In {place}: <specflow_run.dir>", place) for place in places}
    order = ["start", "wait", *(f"in-{place}" for place in places), "quiet"]
    sessions = {place: {"workspace": place, "deny": "edit"} for place in places}
    project.workflow(flow(nodes, [f"{one} > {other}" for one, other in pairwise(order)], sessions))
    folder = start(project, permissions="deny")
    agent.wait_until_at("go")

    def work_in(place):
        return [
            {"permission": call("edit", folder.artifacts / place)},
            {"update": updated(status="completed")},
            method("fs/write_text_file", path=str(folder.artifacts / place), content=place),
            {"permission": call("edit", folder.journal, key="t2")},
            method("fs/read_text_file", path=str(folder.snapshot)),
        ]

    rules = [rule(f"In {place}", *work_in(place)) for place in places]
    rules.append(rule("Quiet", sh(f"echo > '{folder.artifacts}/quiet'")))
    agent.script(rules=rules, capabilities=MORE_FOLDERS)
    agent.release("go")
    project.wait_for("success")
    for place in places:
        output = project.status()["nodes"][f"in-{place}"]["output"]
        assert output.startswith("permission: x3") and "permission: x1" in output
        assert (folder.artifacts / place).read_text() == place
        assert place == "read-only" or "outside the session's folders" in output
    opened = agent.calls("session/new")
    assert {tuple(one["additionalDirectories"]) for one in opened} == {(str(folder.artifacts),)}
