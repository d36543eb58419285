import json
import subprocess

from tests.support.flows import END, command, flow, gate, one_step, review_loop, rule, sh, step, verdict
from tests.support.going_back import LINES, set_up_three_steps, state_of, three_steps
from tests.support.project import SPECFLOW
from tests.support.waiting import until

SKETCHED = LINES.replace("line 5\n", "sketched\n")


def tried(project, *words, expect=0):
    return json.loads(project.specflow("try", *words, "--json", expect=expect).stdout)


def trees_left(project):
    return [*(project.base / "home").glob(".local/share/specflow-ls/worktrees/*/[!.]*")]


def test_an_attempt_changes_nothing_until_it_is_adopted(project):
    looking = sh("grep -q sketched code.txt; test -e plan.txt -a ! -e mess.txt; ! grep -q -e messy -e mine code.txt")
    agent = set_up_three_steps(project, rule(r"Look\.$", looking, "As it was."))
    project.specflow("run", "flow")
    project.write({"code.txt": project.read("code.txt") + "mine\n"})
    run, files, journal = project.folder().id, state_of(project.root), project.folder().journal.read_bytes()

    project.workflow(three_steps("Look."))
    assert [(one["attempt"], one["output"], one["changes"]) for one in tried(project, "build")] == [
        (1, "As it was.", [])
    ]
    project.workflow(three_steps("Better."))
    (one,) = tried(project, run, "build")
    assert (one["attempt"], one["agent"], one["status"], one["usage"]["turns"]) == (2, "fake", "success", 1)
    assert [change["path"] for change in one["changes"]] == ["better.txt", "code.txt"]
    assert "Sketched it." in agent.prompts[-1] and "mess" not in agent.prompts[-1] and not agent.calls("session/load")
    assert "+better" in project.specflow("diff", "--attempt", "2").stdout
    shown = project.specflow("try", "build", "--list").stdout
    assert all(
        words in shown for words in ("Built a mess.", "As it was.", "Built it better.", f"continue {run} --attempt N")
    )
    assert (state_of(project.root), project.folder().journal.read_bytes(), trees_left(project)) == (files, journal, [])

    turns = len(agent.prompts)
    project.specflow("continue", "--attempt", "2")
    assert project.read("code.txt") == SKETCHED.replace("line 10\n", "better\n") + "mine\n"
    assert sorted(state_of(project.root)) == ["better.txt", "checked.txt", "code.txt", "plan.txt"]
    assert (project.status()["nodes"]["build"]["output"], len(agent.prompts)) == ("Built it better.", turns)
    project.specflow("resume", "main", input="And now?\n")
    assert "Built it better." in agent.prompts[-1] and "mess" not in agent.prompts[-1]

    project.specflow("undo", "--to", "build")
    assert project.read("code.txt") == SKETCHED + "mine\n"
    project.specflow("continue", run, "--attempt", "1")
    assert project.status()["nodes"]["build"]["output"] == "As it was."


def test_agents_and_repeats_go_side_by_side_within_the_jobs(project):
    first = set_up_three_steps(project)
    project.specflow("run", "flow")
    other = project.fake_agent(rule("Build", {"wait": "go"}, "Other."), name="other")
    broken = project.fake_agent(rule("Build", {"stop": "refusal"}), name="broken")
    project.agents(fake=first.entry, other=other.entry, broken=broken.entry)
    folder = project.folder()

    words = [SPECFLOW, "try", "build", "--json", "--agent", "other", "--times", "3", "--jobs", "2"]
    with subprocess.Popen(words, cwd=project.root, env=project.env, stdout=subprocess.PIPE) as trying:
        until(lambda: len(other.prompts) == 2 and len(folder.attempts()) == 3, "two attempts at work")
        until(
            lambda: any(project.status(one.id)["nodes"]["build"]["blocked"] for one in folder.attempts()), "one to wait"
        )
        assert "is running" in project.specflow("rm", folder.id, expect=2).stderr and len(other.prompts) == 2
        other.release("go")
        assert [one["output"] for one in json.load(trying.stdout)] == ["Other."] * 3

    results = tried(project, "build", "--agent", "broken", "--agent", "fake", expect=1)
    assert [(one["attempt"], one["agent"], one["status"]) for one in results] == [
        (4, "broken", "error"),
        (5, "fake", "success"),
    ]
    assert "its status is error" in project.specflow("continue", "--attempt", "4", expect=2).stderr
    project.specflow("try", "build", "--agent", "fake", "--agent", "nobody", expect=2)
    assert len(folder.attempts()) == 5
    project.specflow("rm", folder.id)
    assert not folder.path.exists() and not trees_left(project)


def test_each_model_is_set_or_the_attempt_fails(project):
    option = {"id": "model", "name": "Model", "type": "select", "currentValue": "small"}
    option["options"] = [{"value": name, "name": name} for name in ("small", "large")]
    agent = set_up_three_steps(project, offer={"configOptions": [option]})
    project.specflow("run", "flow")
    results = tried(project, "build", "--model", "large", "--model", "huge", expect=1)
    assert [(one["model"], one["status"]) for one in results] == [("large", "success"), ("huge", "error")]
    assert {call["value"] for call in agent.calls("session/set_config_option")} == {"large"}


def test_a_gate_is_tried_and_its_other_branch_is_taken(project):
    project.use_git({"code.txt": LINES})
    agent = project.fake_agent(verdict("ok"))
    project.workflow(review_loop())
    project.specflow("run", "flow")
    agent.script(rules=[verdict("rework", times=1), verdict("ok")])
    (one,) = tried(project, "verdict")
    assert (one["branch"], one["output"]) == ("rework", "because rework")
    project.specflow("continue", "--attempt", "1")
    assert project.status()["nodes"]["build"]["activations"] == 2


def test_an_attempt_at_a_worktree_step_is_merged_once_adopted(project):
    set_up_three_steps(project)

    def workflow(build):
        nodes = {"build": step(build), "land": {"kind": "merge", "session": "main"}, "done": END}
        session = {"workspace": "worktree", "setup": "echo x > set-up.log"}
        project.workflow(flow(nodes, ["start > build", "build > land", "land > done"], {"main": session}))

    project.write({".gitignore": "*.log\n"})
    workflow("Build.")
    project.specflow("run", "flow")
    workflow("Better.")
    assert [change["path"] for change in tried(project, "build")[0]["changes"]] == ["better.txt", "code.txt"]
    project.write({"better.txt": "mine\n"})
    project.specflow("continue", "--attempt", "1", expect=1)
    assert (project.root / "mess.txt").exists()
    (project.root / "better.txt").unlink()
    project.specflow("continue", "--attempt", "1")
    assert sorted(state_of(project.root)) == [".gitignore", "better.txt", "code.txt"] and "better" in project.read(
        "code.txt"
    )


def test_an_attempt_that_clashes_is_not_adopted(project):
    set_up_three_steps(project)
    project.specflow("run", "flow")
    project.workflow(three_steps("Better."))
    tried(project, "build")
    project.write({"better.txt": "mine\n"})
    files, run = state_of(project.root), project.folder().id
    assert "better.txt" in project.specflow("continue", "--attempt", "1", expect=1).stderr
    assert (state_of(project.root), project.folder().id) == (files, run)


def test_an_attempts_question_waits_for_a_person(project):
    project.use_git({"code.txt": LINES})
    agent = project.fake_agent()
    project.workflow(one_step())
    project.specflow("run", "flow")
    agent.script(rules=[rule("Work", {"permission": {"title": "Run it"}})])
    (one,) = tried(project, "work", expect=3)
    assert one["status"] == "paused" and "Run it" in one["waiting"][0]["text"]
    assert "Adopt" in project.specflow("answer", one["runId"], "allow").stdout
    assert tried(project, "work", "--permissions", "deny")[0]["output"] == "permission: x1"


def test_only_an_agents_node_is_tried(project):
    set_up_three_steps(project)
    project.specflow("run", "flow")
    assert "No agent works for" in project.specflow("try", "check", expect=2).stderr
    assert "are the most" in project.specflow("try", "build", "--times", "21", expect=2).stderr
    project.workflow("version: 2\nnodes: 3\n")
    assert "has errors" in project.specflow("try", "build", expect=2).stderr
    assert not project.folder().attempts()


def test_an_attempt_has_its_own_copy_of_the_runs_folder(project):
    project.use_git({"code.txt": LINES})
    agent = project.fake_agent()
    nodes = {name: step(f"{name} <specflow_run.dir>", saveAs=f"{name}.md") for name in ("plan", "build")}
    project.workflow(flow(nodes | {"done": END}, ["start > plan", "plan > build", "build > done"]))
    project.specflow("run", "flow")
    agent.script(
        rules=[rule("build", sh(f"cd '{project.folder().path}'/attempts/1/artifacts; mv plan.md moved.md"), "Again.")]
    )
    tried(project, "build")
    run, attempt = project.folder(), project.folder("last-1")
    assert str(run.artifacts) not in agent.prompts[-1] and (run.artifacts / "build.md").read_text().startswith(
        "did: build"
    )
    assert (attempt.artifacts / "moved.md").exists() and (run.artifacts / "plan.md").exists()
    project.specflow("continue", "--attempt", "1")
    assert (project.folder().artifacts / "build.md").read_text() == "Again.\n"
    assert sorted(path.name for path in project.folder().artifacts.iterdir()) == ["build.md", "moved.md"]


def test_a_gate_is_tried_on_what_a_person_changed_before_it(project):
    project.use_git({"code.txt": LINES})
    project.fake_agent(rule("branchId", sh("grep -q mine code.txt"), '{"branchId": "ok", "reason": "Seen."}'))
    nodes = {"work": step("Work.", pauseAfterRun=True), "verdict": gate(ok={}, bad={}), "done": END}
    project.workflow(flow(nodes, ["start > work", "work > verdict", "verdict.ok > done", "verdict.bad > done"]))
    project.specflow("run", "flow", expect=3)
    project.write({"code.txt": "mine\n"})
    project.specflow("play")
    project.write({"code.txt": "later\n"})
    assert tried(project, "verdict")[0]["output"] == "Seen."


def test_an_adopted_secret_takes_no_others_name(project):
    project.use_git({"code.txt": LINES})
    agent = project.fake_agent(rule("Get a", {"wait": "go"}, "sk-first-1234567"), rule("Get b", "sk-other-1234567"))
    nodes = {name: step(f"Get {name}.", name) for name in "ab"} | {"join": {"kind": "wait"}, "done": END}
    nodes |= {
        f"use-{name}": command(f'echo "$API_TOKEN" > {name}', env={"API_TOKEN": f"<specflow_{name}.output>"})
        for name in "ab"
    }
    edges = ["start > a", "start > b", "a > join", "b > join", "join > use-a", "use-a > use-b", "use-b > done"]
    project.workflow(flow(nodes, edges, {name: {"workspace": "read-only"} for name in "ab"}))
    project.start()
    until(lambda: project.status()["nodes"]["b"]["status"] == "success", "the other secret")
    agent.release("go")
    project.wait_for("success")
    agent.script(rules=[rule("Get a", "sk-second-1234567")])
    tried(project, "a")
    project.specflow("continue", "--attempt", "1")
    assert (project.read("a"), project.read("b")) == ("sk-second-1234567\n", "sk-other-1234567\n")


def test_a_node_before_an_adoption_is_tried_with_the_file_too(project):
    set_up_three_steps(project, rule(r"Outline\.\s*$", "Outlined it."))
    project.specflow("run", "flow")
    project.workflow(three_steps("Better.").replace("Sketch.", "Outline."))
    project.specflow("try", "build")
    project.specflow("continue", "--attempt", "1")
    assert tried(project, "sketch")[0]["output"] == "Outlined it."
    project.workflow(three_steps())
    assert tried(project, "build")[0]["output"] == "Built a mess."
