"""Calls of other workflows, with real runners, git and a scripted agent."""

import json

import pytest

from specflow_ls.runs.confirmation import program_lines
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.workflow_files import analyse_file
from tests.support.flows import END, call, chain, command, failure, flow, gate, route, rule, sh, step, variables

COUNT = {"type": "object", "required": ["count"], "properties": {"count": {"type": "integer"}}}
BROKEN = {"error": {"code": -32603, "message": "Broken."}}
SECRET = "s3cr3t-0123456789abcdef"


def greeting(prompt="Greet <specflow_who>.", **top):
    return chain({"greet": step(prompt)}, variables=variables(who=None), **top)


def stored(project):
    folder = project.folder()
    return "".join([*folder.journal.read_text().splitlines()[1:], folder.log.read_text(), json.dumps(project.status())])


def test_a_call_takes_typed_inputs_and_gives_typed_outputs(project):
    agent = project.fake_agent(rule("Count", '{"count": 3}'))
    inputs = variables(names={"type": "array"}, limit={"type": "integer"})
    nodes = {"count": step("Count <specflow_names.1> to <specflow_limit>.", outputSchema=COUNT)}
    project.workflow(chain(nodes, variables=inputs, outputs={"total": "<specflow_count.output.count>"}), "counter")
    nodes = {
        "inner": call("counter", {"names": ["a", "<specflow_word>"], "limit": 7}),
        "after": step("<specflow_next>", let={"next": "inner.output.total + 1"}),
    }
    project.workflow(chain(nodes, variables=variables(word=None), outputs={"all": "<specflow_inner.output>"}))
    project.specflow("run", "flow", "-D", 'word=say "b"')
    assert [prompt.partition("\n")[0] for prompt in agent.prompts] == ['Count say "b" to 7.', "4"]
    status = project.status()
    assert status["outputs"] == {"all": {"total": 3}}
    assert [*status["nodes"]] == ["start", "inner", "after", "done"]
    assert [*status["nodes"]["inner"]["children"]] == ["inner/start", "inner/count", "inner/done"]
    assert (status["usage"]["turns"], {*status["sessions"]}) == (2, {"main", "inner/main"})


def test_a_workflow_is_found_in_the_workspace_then_at_home_and_by_path(project):
    agent = project.fake_agent()
    home = project.base / "home/.aflow/.specflow/agentflow/agentflows"
    (home / "prompts").mkdir(parents=True)
    (home / "both.yaml").write_text(chain({"say": step("Home's both.")}))
    (home / "mine.yaml").write_text(
        chain({"say": step(promptFile="prompts/say.md", prompt=None), "deeper": call("./both.yaml")})
    )
    (home / "prompts/say.md").write_text("Home's mine.")
    project.workflow(chain({"say": step("Our both.")}), "both")
    project.workflow(chain({"one": call("both"), "two": call("mine")}, {}))
    project.specflow("run", "flow")
    assert agent.prompts == ["Our both.", "Home's mine.", "Home's both."]


def test_a_run_keeps_the_called_files_as_they_were(project):
    agent = project.fake_agent()
    project.workflow(greeting(), "greet")
    project.workflow(chain({"first": step("First.", pauseAfterRun=True), "inner": call("greet", {"who": "Ann"})}))
    project.start()
    project.wait_for("paused")
    project.wait_for_runner_exit()
    (project.workspace.workflow_folders[0] / "greet.yaml").unlink()
    project.specflow("play", "last")
    assert project.wait_for("success") and agent.prompts[-1] == "Greet Ann."


def test_a_shared_session_goes_on_in_the_callers_conversation(project):
    agent = project.fake_agent()
    project.workflow(greeting(), "greet")
    nodes = {
        "first": step("First.", "lead"),
        "shared": call("greet", {"who": "a"}, sessions={"main": "lead"}),
        "own": call("greet", {"who": "b"}),
    }
    project.workflow(chain(nodes, ["lead"]))
    project.specflow("run", "flow")
    first, shared, own = (one["sessionId"] for one in agent.calls("session/prompt"))
    assert first == shared != own and len(agent.pids) <= 2


def test_each_activation_of_a_call_has_its_own_sessions_and_loop_counts(project):
    agent = project.fake_agent()
    again = route(more={"when": "true", "maxTraversals": 1, "whenSpent": "stop"}, stop={})
    edges = ["start > work", "work > again", "again.more > work", "again.stop > done"]
    project.workflow(
        flow({"work": step("Pass <specflow_work.activations>."), "again": again, "done": END}, edges), "twice"
    )
    project.workflow(flow({"work": call("twice"), "again": again, "done": END}, edges, {}))
    project.specflow("run", "flow")
    assert agent.prompts == ["Pass 1.", "Pass 2."] * 2
    status = project.status()
    assert {*status["sessions"]} == {"work@1/main", "work/main"}
    assert status["nodes"]["work"]["children"]["work/work"]["activations"] == 2


def test_a_failed_call_takes_its_error_edge_or_gives_the_run_its_exit_code(project):
    project.workflow(
        flow(
            {"look": command("true"), "no": failure(message="Not today.", exitCode=12)},
            ["start > look", "look > no"],
            {},
        ),
        "refuse",
    )
    project.workflow(chain({"inner": call("refuse")}, {}))
    assert 'Call "inner" failed: Not today.' in project.specflow("run", "flow", expect=12).output
    project.workflow(chain({"inner": call("refuse")}, {}, ["inner.error > done"]))
    project.specflow("run", "flow")
    assert project.status()["handledFailures"] == [{"nodeId": "inner", "error": "Not today."}]


def test_continue_goes_on_inside_a_failed_call_with_its_edited_prompt(project):
    agent = project.fake_agent(rule("Second", BROKEN))
    project.workflow(chain({"one": step("First."), "two": step("Second.")}), "inner")
    project.workflow(chain({"inner": call("inner")}, {}))
    assert 'Call "inner" failed: Step "inner/two" failed' in project.specflow("run", "flow", expect=1).output
    project.workflow(chain({"one": step("First."), "two": step("Better.")}), "inner")
    project.specflow("continue", "last", "--with-edits")
    assert len(agent.prompts) == 3 and "Better." in agent.prompts[-1]


def test_continue_begins_a_call_anew_that_had_reached_a_failure_end(project):
    nodes = {"test": command("test -e ready"), "done": END, "no": failure()}
    project.workflow(flow(nodes, ["start > test", "test > done", "test.fail > no"], {}), "inner")
    project.workflow(chain({"inner": call("inner")}, {}))
    project.specflow("run", "flow", expect=1)
    project.write({"ready": ""})
    project.specflow("continue", "last")
    assert project.status()["nodes"]["inner"]["activations"] == 2


@pytest.mark.parametrize("whose", ["caller", "callee"])
def test_both_budgets_bound_a_call(project, whose):
    agent, budget = project.fake_agent(), {whose: {"turns": 2}}
    project.workflow(chain({name: step(name) for name in "abc"}, budget=budget.get("callee")), "inner")
    project.workflow(chain({"first": step("First."), "inner": call("inner")}, budget=budget.get("caller")))
    project.start()
    (asked,) = project.wait_for("paused")["waiting"]
    assert (asked["kind"], len(agent.prompts)) == ("budget", 2 if whose == "caller" else 3)
    project.specflow("play", "last")
    project.wait_for("success")


def test_a_call_in_a_worktree_runs_both_setups_and_merges_its_own_worktrees_into_that(project):
    project.fake_agent(
        rule("Build", sh("cat seed.txt > built.txt"), "ok"),
        rule("Review", sh("cp built.txt $HOME/seen || cat built.txt > $HOME/seen"), "ok"),
    )
    project.use_git({".gitignore": "*.dep\n"})
    nodes = {
        "seed": command("cat own.dep its.dep > seed.txt"),
        "build": step("Build."),
        "land": {"kind": "merge", "session": "main"},
        "review": step("Review.", "reviewer"),
    }
    sessions = {"main": {"workspace": "worktree"}, "reviewer": {"workspace": "scratch"}}
    project.workflow(chain(nodes, sessions, workspace="worktree", setup="echo its > its.dep"), "inner")
    nodes = {
        "inner": call("inner", workspace="worktree", setup="echo own > own.dep"),
        "apart": command("test ! -e built.txt"),
        "land": {"kind": "merge", "items": "inner"},
    }
    project.workflow(chain(nodes, {}))
    project.specflow("run", "flow")
    assert project.read("built.txt") == (project.base / "home/seen").read_text() == "own\nits\n"
    assert project.git("branch", "--list").split() == ["*", "main"]
    assert "+its" in project.specflow("diff", "last", "inner").stdout
    assert not [
        path for path in (project.base / "home").glob(".local/share/specflow-ls/worktrees/*/*") if path.is_dir()
    ]


def test_a_secret_reaches_a_called_command_and_nothing_else(project):
    agent = project.fake_agent()
    nodes = {
        "tell": step("It is <specflow_key>."),
        "use": command('echo "$API_TOKEN" > got; echo "$API_TOKEN"', env={"API_TOKEN": "<specflow_key>"}),
    }
    project.workflow(chain(nodes, variables=variables(key=None)), "deep")
    project.workflow(
        chain({"deep": call("deep", {"key": "<specflow_word>"})}, {}, variables=variables(word=None)), "middle"
    )
    project.workflow(
        chain(
            {"first": step("It is <specflow_pw>."), "inner": call("middle", {"word": "<specflow_pw>"})},
            variables=variables(pw=None),
        )
    )
    told = project.specflow("run", "flow", "-D", f"pw={SECRET}").output
    assert project.read("got") == f"{SECRET}\n"
    assert SECRET not in "".join([told, stored(project), *agent.prompts])


def test_an_output_that_a_called_command_makes_a_secret_of_is_never_shown(project):
    project.write({"token": SECRET})
    use = command('echo "$API_TOKEN" > got', env={"API_TOKEN": "<specflow_key>"})
    project.workflow(chain({"use": use}, {}, variables=variables(key=None)), "deep")
    project.workflow(
        chain({"login": command("cat token"), "inner": call("deep", {"key": "<specflow_login.output>"})}, {})
    )
    told = project.specflow("run", "flow").output
    assert project.read("got") == f"{SECRET}\n"
    kept = [event for event in project.events() if SECRET in json.dumps(event)]
    assert [event["type"] for event in kept] == ["secret-kept"]
    assert SECRET not in told + project.folder().log.read_text() + json.dumps(project.status())


def test_the_confirmation_lists_what_called_files_run(project):
    project.fake_agent()
    nodes = {"test": command(["pytest", "<specflow_name>"]), "greet": step("Hi.")}
    project.workflow(chain(nodes, variables=variables(name=None), setup="make deps"), "inner")
    path = project.workflow(
        chain(
            {"fix": call("inner", {"name": "<specflow_which>"}, workspace="worktree", setup="make own")},
            {},
            variables=variables(which=None),
        )
    )
    graph = analyse_file(path, project.root, read_agents(project.workspace)).graph
    lines = "\n".join(program_lines(project.workspace, graph.workflow, {"specflow_which": "tests/a.py"}))
    assert "Agent fake, for fix/main" in lines and "Command fix/test\n  $ pytest tests/a.py" in lines
    assert "$ make deps" in lines and "$ make own" in lines


@pytest.mark.parametrize(
    ("called", "why"),
    [
        ({}, 'There is no workflow "inner".'),
        (
            {"inner": chain({"back": call("flow")}, {})},
            "A workflow cannot call itself: flow.yaml → inner.yaml → flow.yaml.",
        ),
        ({"inner": chain({"work": step("Hi.", "nobody")})}, '"inner.yaml" has an error in line'),
        ({"inner": chain({"work": step("Hi.")}, {"main": {"agentServerId": "absent"}})}, '"absent"'),
        (
            {
                name: chain({"on": call(f"n{number + 1}")}, {})
                for number, name in enumerate(["inner", *(f"n{one}" for one in range(1, 8))])
            }
            | {"n8": chain({}, {})},
            "8 deep at most",
        ),
    ],
    ids=["missing", "recursive", "invalid", "agent", "deep"],
)
def test_a_call_that_cannot_work_is_refused_before_any_agent_starts(project, called, why):
    agent = project.fake_agent()
    for name, text in called.items():
        project.workflow(text, name)
    project.workflow(chain({"first": step("First."), "inner": call("inner")}))
    result = project.specflow("run", "flow", expect=None)
    assert why in result.output and result.returncode and agent.pids == []


def test_a_wrong_input_from_a_variable_is_refused_before_any_agent_starts(project):
    agent = project.fake_agent()
    project.workflow(
        chain({"work": step("<specflow_n>")}, variables=variables(n={"type": "integer", "minimum": 1})), "inner"
    )
    project.workflow(
        chain(
            {"first": step("First."), "inner": call("inner", {"n": "<specflow_n>"})},
            variables=variables(n={"type": "integer"}),
        )
    )
    assert (
        'Call "inner" would fail: The value of "specflow_n"'
        in project.specflow("run", "flow", "-D", "n=0", expect=2).output
    )
    assert agent.pids == []


def test_the_persons_agent_reaches_a_called_session(project):
    usual, other = project.fake_agent(), project.fake_agent(name="other")
    project.agents(fake=usual.entry, other=other.entry)
    project.workflow(greeting(), "greet")
    project.workflow(
        chain({"first": step("First."), "inner": call("greet", {"who": "<specflow_item>"}, forEach=["a"])})
    )
    project.specflow("run", "flow", "--agent", "inner/main=other")
    assert (usual.prompts, other.prompts) == (["First."], ["Greet a."])


def test_a_step_inside_a_call_is_tried_with_the_called_files_new_prompt(project):
    agent = project.fake_agent()
    project.use_git({"a": ""})
    project.workflow(
        chain({"one": step("First."), "two": step("Second."), "ask": gate(ok={})}).replace(
            '"from": "ask",', '"from": "ask", "branch": "ok",'
        ),
        "inner",
    )
    project.workflow(chain({"inner": call("inner")}, {}))
    run = project.start()
    project.wait_for("success")
    path = project.workspace.workflow_folders[0] / "inner.yaml"
    path.write_text(path.read_text().replace("Second.", "Better."))
    project.specflow("try", run, "inner/two")
    assert "Better." in agent.prompts[-1] and "did: First." in agent.prompts[-1]
    project.specflow("continue", run, "--attempt", "1")
    assert sum(prompt.startswith("First.") for prompt in agent.prompts) == 1


def test_each_item_of_a_call_has_a_folder_of_its_own_in_run_dir(project):
    project.fake_agent()
    read = command(["sh", "-c", 'cat "$0" "$SPECFLOW_RUN_DIR/plan.md"', "<specflow_run.dir>/plan.md"])
    nodes = {"plan": step("Plan <specflow_name>", saveAs="plan.md"), "read": read}
    project.workflow(chain(nodes, variables=variables(name=None), outputs={"read": "<specflow_read.output>"}), "inner")
    project.workflow(
        chain(
            {
                "one": call("inner", {"name": "z"}),
                "fix": call("inner", {"name": "<specflow_item>"}, forEach=["a", "b"]),
            },
            {},
        )
    )
    project.specflow("run", "flow")
    output = json.loads(project.status()["nodes"]["fix"]["output"])
    assert [one["output"]["read"] for one in output] == ["did: Plan a\n" * 2, "did: Plan b\n" * 2]
    folder = project.folder().artifacts
    assert sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.md")) == [
        "fix-0/plan.md",
        "fix-1/plan.md",
        "plan.md",
    ]


def test_a_failed_item_goes_on_with_the_edited_called_file_but_not_with_another_input(project):
    agent = project.fake_agent(rule("Greet b", BROKEN))
    project.workflow(greeting(), "greet")

    def write(who):
        project.workflow(
            chain({"first": step("First.", pauseAfterRun=True), "fix": call("greet", {"who": who}, forEach=["a", "b"])})
        )

    write("<specflow_item>")
    project.start()
    project.wait_for("paused")
    edited = project.base / "edited.yaml"
    edited.write_text(
        (project.workspace.workflow_folders[0] / "flow.yaml")
        .read_text()
        .replace('"version": 2', '"version": 2, "name": "Edited"')
    )
    project.specflow("edit", "last", edited)
    project.specflow("play", "last", expect=1)
    write("<specflow_item>!")
    assert '"fix/1" began with another "with"' in project.specflow("continue", "last", "--with-edits", expect=2).output
    write("<specflow_item>")
    project.workflow(greeting("Welcome <specflow_who>."), "greet")
    project.specflow("continue", "last", "--with-edits")
    assert "Welcome b." in agent.prompts[-1]


@pytest.mark.parametrize("source", ["variable", "list", "call"])
def test_a_password_in_a_url_is_never_shown_on_its_way_through_an_item_or_a_call(project, source):
    url = f"postgres://app:{SECRET}@db/app"
    project.write({"url": url})
    project.workflow(chain({"up": command("cat url")}, {}, outputs={"url": "<specflow_up.output>"}), "database")
    use = command('echo "$DB_URL" >> got', env={"DB_URL": "<specflow_item>"})
    nodes = {
        "variable": {"use": use | {"forEach": "urls"}},
        "list": {"find": command("cat url"), "use": use | {"forEach": "find.output | split(' ')"}},
        "call": {"db": call("database"), "use": use | {"env": {"DB_URL": "<specflow_db.output.url>"}}},
    }
    project.workflow(chain(nodes[source], {}, variables=variables(urls={"type": "array"})))
    told = project.specflow("run", "flow", f"-Durls={json.dumps([url] * (source == 'variable'))}", expect=1).output
    assert "would get a mask" in told and not (project.root / "got").exists()
    assert SECRET not in told + stored(project)
