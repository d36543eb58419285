from pathlib import Path

import pytest

from specflow_ls.engine.events import Checked
from specflow_ls.runs.runner.baselines import judge_failure
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.starters import create_workflow
from specflow_ls.workspace.workflow_files import analyse_file
from tests.support import composing as c
from tests.support.flows import command, flow, rule, sh, verdict
from tests.support.simulation import Simulation


def starter(project):
    path = create_workflow(project.workspace, "review-loop", "review-loop")
    return analyse_file(path, project.root, read_agents(project.workspace))


@pytest.mark.parametrize(
    ("files", "tests"),
    [({}, None), ({"Cargo.toml": "", "Makefile": "test:\n"}, "make test && cargo build && cargo test")],
)
def test_the_starter_has_the_projects_tests_two_agents_and_no_finding(project, files, tests):
    project.write(files)
    project.agents(**{name: {"type": "custom", "command": "x"} for name in ("first one", "second")})
    analysis = starter(project)
    workflow = analysis.graph.workflow
    assert (analysis.findings, "#if" in analysis.text) == ([], False)
    assert [session.agent_server_id for session in workflow.sessions.values()] == ["first one", "second"]
    assert {node.run for node in workflow.nodes.values() if node.kind == "command"} == {tests} - {None}


def test_only_new_failures_go_back_and_the_reviewer_gets_the_diff_of_all_rounds(project):
    project.use_git(c.FILES | {"Makefile": f"test:\n\t@{c.VERIFY}\n"})
    project.provide("make")
    agent = project.fake_agent(
        verdict("rework", times=1),
        verdict("pass"),
        rule("^Carry out.*Say more", c.writes("README.md", "More.\n"), "Done."),
        rule("^Carry out", c.writes("greeting.py", c.BROKEN), "Trust me."),
        rule("^The tests fail", c.writes("greeting.py", c.RIGHT), "Fixed."),
        rule("^Review", sh("echo x > notes"), "Say more.", times=1),
    )
    starter(project)
    assert "done: success" in project.specflow("run", "review-loop", "--rehearse").output
    output = project.specflow("run", "review-loop", "-Dtask=Add a farewell").output
    (fix,), (_, review) = ([one for one in agent.prompts if one.startswith(cue)] for cue in ("The tests", "Review"))
    assert "FAIL: test_a_name" in fix and 'they failed in "test-before" too: test_known_to_fail' in fix
    assert "+def farewell(name):" in review and "+More." in review and "Trust me." not in review
    assert 'only the failures that "test-before" already had: test_known_to_fail' in output
    assert not (project.root / "notes").exists()


def test_tests_that_cannot_run_are_put_to_a_person_before_any_agent_is_paid(project):
    project.use_git({"Makefile": "test:\n\tno-such-runner\n"})
    project.provide("make")
    agent = project.fake_agent(verdict("pass"))
    starter(project)
    assert '"test" may verify nothing' in project.specflow("run", "review-loop", "--ci", expect=3).output
    assert agent.prompts == []
    assert "so it verifies nothing" in project.specflow("play").output


def test_the_reviewer_gets_work_in_a_submodule_and_starts_from_an_ignored_script(project):
    project.use_git({".gitignore": "node_modules\n"})
    project.write({"lib/x.py": "x = 1\n"})
    for words in (["init"], ["add", "."], ["commit", "-m", "First"]):
        project.git("-C", "lib", *words)
    project.git("submodule", "add", "./lib", "lib")
    agent = project.fake_agent(verdict("pass"), rule("^Carry", sh("echo 'bad(' > lib/x.py; : > lib/new.py"), "Done."))
    flags, script, folder = agent.entry["args"]
    project.write({"node_modules/agent.py": Path(script).read_bytes()})
    project.agents(fake=agent.entry | {"args": [flags, "node_modules/agent.py", folder]})
    starter(project)
    project.specflow("run", "review-loop")
    assert "+++ b/lib/x.py" in agent.prompts[1] and "+bad(" in agent.prompts[1] and "lib/new.py" in agent.prompts[1]


def test_what_a_person_saves_during_a_review_is_told_apart_from_the_reviewed_work(project):
    project.use_git({"a.txt": "1\n"})
    agent = project.fake_agent(
        verdict("rework", times=1),
        verdict("pass"),
        rule("^Carry", sh("echo 2 > a.txt"), "Done."),
        rule("^Review", sh(f"echo x > '{project.root}/notes.txt'"), "Again.", times=1),
        rule("^Review", sh(f"echo broken >> '{project.root}/a.txt'"), "Fine."),
    )
    starter(project)
    output = project.specflow("run", "review-loop").output
    assert "and not by an agent: notes.txt." in agent.prompts[-2] and "that no node made: notes.txt." in output
    assert "after session reviewer got its copy, so it never saw that: a.txt." in output


def test_without_git_the_reviewer_is_told_which_files_were_written(project):
    project.write({"old.txt": ""})
    agent = project.fake_agent(rule("^Carry out", sh("echo x > new.txt"), "Done."))
    starter(project)
    project.specflow("run", "review-loop")
    assert "were written during this run:\nnew.txt</diff>" in agent.prompts[1]


@pytest.mark.parametrize(
    ("before", "now", "branch"),
    [
        (None, "No module named pytest", "fail"),
        ("No module named pytest", "No module named pytest", "pass"),
        ("No module named pytest", "SyntaxError", "fail"),
    ],
)
def test_a_failure_that_names_no_test_passes_only_if_it_is_the_same_and_says_what_that_is_worth(
    tmp_path, before, now, branch
):
    nodes = {"before": command("pytest"), "test": command("pytest", baseline="before")}
    run = Simulation(flow(nodes, ["start > before", "before > test"], []))
    earlier = run.record.nodes["before"]
    earlier.branch, earlier.exit_code, earlier.output = "fail" if before else "pass", 1, before
    failure = Checked(node="test", branch="fail", reason="Exit code 1.", output=now, exit_code=1)
    checked = judge_failure(run.record, run.state.top, failure, tmp_path)
    assert (checked.branch, "verifies nothing" in checked.reason) == (branch, branch == "pass")
