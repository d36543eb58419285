"""Takeovers by another agent, and `idleTimeout`, in real runs."""

import time
from concurrent.futures import ThreadPoolExecutor

from specflow_ls.runs.chat import native_session
from specflow_ls.runs.observe import open_run
from specflow_ls.service.continuing import continue_run
from specflow_ls.service.options import ContinueOptions
from tests.support.flows import END, flow, gate, rule, sh, step, tagged
from tests.support.project import FakeAgent
from tests.support.starting import run_until
from tests.support.waiting import is_running, until

LIMIT = ["You are out of credit.", {"error": {"code": 429, "message": "Try again at noon"}}]
FORKS = {"loadSession": True, "sessionCapabilities": {"fork": {}}}
CUT_OFF = "part of it may already be done"


def offer(modes=(), models=()):
    return {
        "modes": {"currentModeId": "usual", "availableModes": [{"id": mode} for mode in ("usual", *modes)]},
        "models": {"currentModelId": "usual", "availableModels": [{"modelId": one} for one in ("usual", *models)]},
    }


def fake(project, name, *rules, **script):
    return FakeAgent(project.base / f"agent-{name}", {"rules": rules, **script})


def headless(line):
    return {"type": "headless", "command": "sh", "argsTemplate": ["-c", line]}


def exchange(prompt, reply=None):
    return f"<prompt>\n{prompt}\n</prompt>\n<reply>\n{reply or f'did: {prompt}'}\n</reply>"


def notices(project, run="last"):
    return open_run(project.folder(run)).record.evidence.notices


def test_the_next_agent_gets_the_finished_turns_and_drops_what_it_lacks_for_good(project):
    first = fake(project, "first", rule("Two", *LIMIT), offer=offer(["plan", "bold"], ["large"]))
    rules = rule("Two", {"wait": "go"}, times=1), rule("Two", "Key: ", {"say_env": "API_KEY"}, times=1)
    second = fake(project, "second", *rules, offer=offer(["bold"]), capabilities=FORKS)
    own = {"env": {"API_KEY": "sk-of-the-second-1234"}, "resumeCommand": ["sh", "{sessionId}"]}
    project.agents(fake=first.entry, second=second.entry | own)
    nodes = {
        "one": step("One.", modeId="bold", configOptions={"model": "large"}, pauseAfterRun=True),
        "two": step("Two.", retries=1),
        "three": step("Three.", modeId="plan"),
        "judge": gate(fields={"configOptions": {"effort": "low"}}, ok={}, bad={}),
        "done": END,
    }
    edges = ["start > one", "one > two", "two > three", "three > judge", "judge.ok > done", "judge.bad > done"]
    project.workflow(flow(nodes, edges, {"main": {"fallback": "second"}}))
    run_until(project, "paused")
    project.specflow("resume", "last", "main", input="Why?\nTwo words?\n", expect=None)
    playing = ThreadPoolExecutor().submit(project.specflow, "play", "last", expect=3)
    second.wait_until_at("go")
    assert not any(map(is_running, first.pids))

    project.kill_runner()
    playing.result()
    project.specflow("play", "last")
    assert len(first.prompts) == 5  # of which two chats, and two tries
    for prompt in second.prompts[:2]:
        assert f"{exchange('One.')}\n\n{exchange('Why?')}\n\nThe conversation goes on" in prompt
        assert prompt.count("<prompt>") == 2 and CUT_OFF in prompt and prompt.rstrip().endswith("Two.")
    assert second.prompts[2] == "Three." and len(second.calls("session/fork")) == 1
    assert not second.calls("session/set_model")
    # Dropping "plan" does not leave the session in the mode of an earlier step.
    assert [call["modeId"] for call in second.calls("session/set_mode")] == ["bold", "bold", "usual"]
    took_over, *dropped = notices(project)
    assert took_over.startswith('Agent "second" took session "main" over from "fake"') and "at noon" in took_over
    assert dropped == [
        f'Agent "second" has no {what}, so session "main" goes on without it.'
        for what in ('model "large"', 'mode "plan"', 'option "effort"')
    ]
    folder = project.folder()
    assert "Key: " in project.status()["nodes"]["two"]["output"]
    assert b"sk-of-the-second" not in folder.journal.read_bytes() + folder.log.read_bytes()

    assert project.specflow("resume", "last", "main", input="And now?\n").stdout.strip() == "did: And now?"
    assert second.prompts[-1] == "And now?"
    assert native_session(open_run(folder), "main").argv[1] == second.calls("session/prompt")[0]["sessionId"]


def test_a_missing_program_and_a_missing_login_leave_no_work_half_done_but_a_crash_may(project):
    project.use_git({"a.txt": "a"})
    login = {"session/new": {"code": -32000, "message": "Authentication required"}}
    locked = fake(project, "locked", errors=login)
    crashing = fake(project, "crashing", rule("Two", sh("echo half > made.txt"), {"exit": 9}))
    last = fake(project, "last", rule("Two", sh("cat made.txt > seen.txt"), "Done."))
    project.agents(fake={"command": "absent"}, locked=locked.entry, crashing=crashing.entry, last=last.entry)
    nodes = {"one": step("One."), "two": step("Two."), "land": {"kind": "merge", "session": "main"}, "done": END}
    session = {"workspace": "worktree", "fresh": True, "fallback": ["locked", "crashing", "last"]}
    project.workflow(flow(nodes, ["start > one", "one > two", "two > land", "land > done"], {"main": session}))
    run_until(project, "success")
    assert crashing.prompts == ["One.", "Two."]
    [prompt] = last.prompts
    assert CUT_OFF in prompt and "One." not in prompt  # which a fresh session has forgotten
    assert project.read("seen.txt") == "half\n"


def test_a_gate_and_a_handoff_change_agents_too_and_a_process_lasts_while_a_session_has_it(project):
    first = fake(project, "first", rule("branchId|Sum up", *LIMIT), capabilities=FORKS)
    second = fake(project, "second", rule("Sum up", "The sum."), capabilities=FORKS)
    project.agents(fake=first.entry, second=second.entry)
    nodes = {"zero": step("Zero.", "other"), "one": step("One."), "judge": gate(ok={}, bad={})}
    nodes |= {"two": step("Two.", "other"), "three": step("Three. <specflow_sum>"), "done": END}
    edges = ["start > zero", "zero > one", "one > judge", "judge.ok > two", "judge.bad > done", "three > done"]
    edges.append(tagged("two > three", "sum", handoffPrompt="Sum up."))
    project.workflow(flow(nodes, edges, {name: {"fallback": "second"} for name in ("main", "other")}))
    run_until(project, "success")
    judging, summing, three = second.prompts
    assert exchange("One.") in judging and "Zero." not in judging and CUT_OFF not in judging
    assert f"{exchange('Zero.')}\n\n{exchange('Two.')}" in summing
    assert three == "Three. <sum>The sum.</sum>"
    assert len(first.pids) == 1 and not second.calls("session/fork")  # a fork would have kept the history to itself


def test_headless_agents_hand_over_and_take_over(project):
    middle = fake(project, "middle", rule("Three", *LIMIT), offer=offer(["plan"]))
    project.agents(
        fake=headless('case "$(cat)" in One*) printf first;; *) echo Out of credit; exit 1;; esac'),
        middle=middle.entry,
        last=headless("cat > last.txt; printf last"),
    )
    nodes = {"one": step("One."), "two": step("Two.", modeId="plan"), "three": step("Three."), "four": step("Four.")}
    edges = ["start > one", "one > two", "two > three", "three > four"]
    project.workflow(flow(nodes, edges, {"main": {"fallback": ["middle", "last"]}}))
    run_until(project, "success")
    assert exchange("One.", "first") in middle.prompts[0] and CUT_OFF in middle.prompts[0]
    asked = project.read("last.txt")
    assert exchange("One.", "first") in asked and exchange("Three.", "last") in asked and "credit" not in asked
    assert asked.count("<prompt>") == 3 and asked.rstrip().endswith("Four.")
    assert notices(project)[-1] == 'Agent "last" has no mode "plan", so session "main" goes on without it.'


def test_continue_with_another_agent_drops_the_workflows_model_but_not_the_persons(project):
    choices = [{"value": "small", "name": "Small"}, {"value": "tiny", "name": "Tiny"}]
    options = [{"id": "model", "name": "Model", "type": "select", "currentValue": "small", "options": choices}]
    first = fake(project, "first", rule("Two", *LIMIT), offer=offer(["plan"], ["large"]))
    second = fake(project, "second", offer={"configOptions": options})
    project.agents(fake=first.entry, second=second.entry)
    nodes = {"one": step("One.", modeId="plan", configOptions={"model": "large"}), "two": step("Two.")}
    project.workflow(flow(nodes, ["start > one", "one > two"]))
    run_until(project, "error")

    mistyped = continue_run(
        open_run(project.folder()), ContinueOptions(agents={"": "second"}, models={"": "tinny"})
    ).folder
    assert 'has no "model" value "tinny"' in project.wait_for("error", mistyped.id)["error"]
    assert not second.prompts and len(first.prompts) == 2  # nor did the session go back to its first agent

    mended = continue_run(open_run(mistyped), ContinueOptions(models={"": "tiny"})).folder
    project.wait_for("success", mended.id)
    [prompt] = second.prompts
    assert exchange("One.") in prompt and CUT_OFF in prompt and "credit" not in prompt
    assert {call["value"] for call in second.calls("session/set_config_option")} == {"tiny"}
    assert notices(project, mended.id)[1:] == [
        'Agent "second" has no mode "plan", so session "main" goes on without it.'
    ]


def test_silence_is_tried_again_then_handed_over_and_then_takes_the_error_edge(project):
    first = fake(project, "first", rule("Work", "I begin.", {"wait": "never"}))
    project.agents(fake=first.entry, second=headless("echo begun; sleep 600"), teller=fake(project, "teller").entry)
    nodes = {"work": step("Work.", idleTimeout="0.2s", retries=1), "tell": step("<specflow_work.error>", "other")}
    sessions = {"main": {"fallback": "second"}, "other": {"agentServerId": "teller"}}
    project.workflow(
        flow(nodes | {"done": END}, ["start > work", "work > done", "work.error > tell", "tell > done"], sessions)
    )
    run_until(project, "success")
    assert len(first.calls("session/cancel")) == 2
    assert project.status()["nodes"]["tell"]["output"].startswith('did: Agent "second" sent nothing within the "idle')


def test_updates_requests_a_slow_start_and_a_persons_time_are_no_silence_but_a_gates_is(project):
    pause, plan = {"sleep": 0.4}, {"update": {"sessionUpdate": "plan", "entries": []}}
    read = {"request": "fs/read_text_file", "params": {"path": str(project.root / "absent")}, "quiet": True}
    work = rule("Work", *[pause, plan] * 3, *[pause, read] * 3, {"permission": {"title": "Go on"}})
    agent = fake(project, "fake", work, rule("branchId", {"wait": "never"}), startup=[{"sleep": 1.1}])
    project.agents(fake=agent.entry, busy=headless("for n in 1 2 3 4; do echo $n >&2; sleep 0.4; done; echo done"))
    nodes = {"work": step("Work.", idleTimeout="1s"), "judge": gate(ok={}, bad={}), "done": END}
    nodes["beside"] = step("Beside.", "other", idleTimeout="1s")
    edges = ["start > work", "work > judge", "judge.ok > done", "judge.bad > done", "start > beside"]
    sessions = {"main": {"workspace": "read-only"}, "other": {"agentServerId": "busy", "workspace": "read-only"}}
    project.use_git({"a.txt": "a"})
    project.workflow(flow(nodes, edges, sessions))
    run_until(project, "paused")
    [asked] = [event["at"] for event in project.events() if event["type"] == "asked"]
    until(lambda: time.time() > asked + 1.1, "more than the limit to pass")
    project.specflow("answer", "last", "allow_once", expect=1)
    nodes = project.status()["nodes"]
    assert [nodes[name]["status"] for name in ("work", "beside", "judge")] == ["success", "success", "error"]
    assert 'sent nothing within the "idleTimeout" of 1' in nodes["judge"]["error"]
