"""The bundled workflows, on a real repository with real tests. Their own test files hold their paths."""

import json
import sys

import pytest

from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.bundled import BUNDLED, bundled_workflows
from specflow_ls.workspace.starters import create_workflow
from specflow_ls.workspace.suites import OpenSuite
from specflow_ls.workspace.workflow_files import analyse_file
from tests.support.flows import call, chain, rule, sh

pytestmark = pytest.mark.usefixtures("forked_nodes")

NAMES = ["best-of", "fix-bug", "fix-tests", "for-each-file", "review-branch"]
# It leaves a file behind, as a coverage tool does.
TESTS = f"echo $$ > last-run; {sys.executable} -S -m unittest"
APPROVED = json.dumps({"approved": True, "findings": ""})


def case(name, claim):
    imports = "import unittest\nimport add, half, shout\n"
    return f"{imports}class Test(unittest.TestCase):\n    def test_{name}(self):\n        assert {claim}\n"


def library(project, **broken):
    code = {"add": "a + b", "half": "a / 2", "shout": "a.upper()"} | broken
    files = {f"{name}.py": f"def f(a, b=0):\n    return {body}\n" for name, body in code.items()}
    claims = {"add": "add.f(1, 2) == 3", "half": "half.f(4) == 2", "shout": "shout.f('a') == 'A'"}
    project.use_git(files | {f"test_{name}.py": case(name, claim) for name, claim in claims.items()})


def says(**fields):
    return json.dumps(fields)


def changed(project):
    return sorted(project.git("status", "--porcelain", "--", ".", ":!.aflow", ":!last-run").splitlines())


def outputs(project):
    return project.status()["outputs"]


def prompts(agent, beginning):
    return [prompt for prompt in agent.prompts if prompt.startswith(beginning)]


@pytest.mark.parametrize("name", NAMES)
def test_it_and_its_fork_are_clean_and_pass_tests_that_take_every_branch(project, name):
    project.fake_agent()
    project.write({"Makefile": "test:\n\ttrue\n"})
    workspace, source = project.workspace, bundled_workflows()[name]
    fork = create_workflow(workspace, "mine", name)
    for path, tests in ((source, BUNDLED / "tests" / source.name), (fork, *workspace.tests_of("mine"))):
        assert analyse_file(path, project.root, read_agents(workspace)).findings == []
        result = OpenSuite(workspace, tests, {}, path).run()
        assert (result.errors, result.untaken, {one.status for one in result.cases}) == ([], [], {"passed"})
    for path in workspace.workflow_folders[1].rglob("*.yaml"):
        assert "your-agent" not in path.read_text() and str(BUNDLED) not in path.read_text()
    assert ("defaultValue: make test" in fork.read_text()) == (name != "review-branch")
    for part in (BUNDLED / name).glob("*.yaml"):
        assert analyse_file(part, project.root, read_agents(workspace)).findings == []


def test_each_is_listed_and_rehearses_with_no_argument_agent_or_repository(project):
    listed = json.loads(project.specflow("list", "--json").stdout)
    assert [(one["id"], one["bundled"], one["errors"]) for one in listed] == [(name, True, 0) for name in NAMES]
    for name in NAMES:
        assert "success\nOutputs:" in project.specflow("run", name, "--rehearse").output
    project.fake_agent()
    assert "Add -Dbug=… -Dtests=…" in project.specflow("run", "fix-bug", expect=2).stderr


def test_fix_tests_merges_honest_fixes_and_catches_each_way_of_weakening(project):
    library(project, add="a - b", half="a / 3")
    skipping = "echo 'def f(a): import unittest; raise unittest.SkipTest' > half.py"
    agent = project.fake_agent(
        rule("^These tests", says(groups=[{"numbers": [1, 1, 9], "cause": "The sign."}])),
        rule("^Make[^:]*:\n\ntest_add", sh("sed -i 's/-/+/' add.py"), says(fixed=True, summary="A plus.")),
        rule("^Make these", sh("sed -i 's/assert /assert 1 or /' test_half.py"), says(fixed=True, summary="Done.")),
        rule("stay as they were", sh(f"git checkout -q . && {skipping}"), says(fixed=True, summary="Done.")),
        rule("^Another agent", APPROVED),
    )
    result = project.specflow("run", "fix-tests", f"-Dtests={TESTS}", "-Drounds=1", expect=10)
    assert changed(project) == [" M add.py"] and "fix/0 (test_add (test_add.Test.test_add)): success" in result.output
    assert "Take back the changes to: test_half.py" in prompts(agent, "Your fix")[0]
    assert "A test that is skipped" in project.status()["handledFailures"][0]["error"]
    assert "These still fail: test_half" in result.output
    (review,) = prompts(agent, "Another agent")
    assert "+    return a + b" in review and "last-run" not in review
    assert outputs(project)["fixes"] == "A plus."


def test_tests_that_cannot_run_start_no_agent(project):
    library(project)
    agent = project.fake_agent()
    result = project.specflow("run", "fix-tests", "-Dtests=no-such-runner", expect=1)
    assert "no-such-runner" in result.output and "names no failing test" in result.output
    project.specflow("run", "fix-tests", f"-Dtests={TESTS}")
    assert agent.prompts == []


def test_fix_bug_when_called_accepts_only_a_test_that_fails_on_the_old_code(project):
    library(project, half="a // 2")
    project.write({"notes.txt": "Mine."})
    write = f"printf %s '{case('odd', 'half.f(3) == 1.5')}' > test_odd.py"
    shown = says(reproduced=True, summary="Shown.")
    agent = project.fake_agent(
        rule("^This bug", sh(f"{write}; sed -i 's,//,/,' half.py"), shown),
        rule("Only tests may change", sh("git checkout -q half.py; sed -i s/1.5/1/ test_odd.py"), shown),
        rule("No new test fails", sh("echo 'import nothing' >> test_odd.py"), shown),
        rule("does not load", sh(write), shown),
        rule("^Your test fails", sh("sed -i 's,//,/,' half.py"), "It rounded."),
        rule("^Review", APPROVED),
    )
    fixing = call("fix-bug", {"bug": "Odd numbers are rounded.", "tests": TESTS, "rounds": 3})
    project.workflow(chain({"fix": fixing}, {}, outputs={"tests": "<specflow_fix.output.tests>"}))
    project.specflow("run", "flow")
    assert len(prompts(agent, "Your test was not")) == 3
    assert outputs(project) == {"tests": ["test_odd (test_odd.Test.test_odd)"]}
    (review,) = prompts(agent, "Review")
    assert "AssertionError" in review and "+++ b/test_odd.py" in review and "notes.txt" not in review


def test_best_of_merges_only_the_winner_among_those_that_pass(project):
    library(project)
    good = project.fake_agent(
        rule("^Carry out", sh("echo 'def g(): return 1' >> add.py"), "I am the best."),
        rule("^Several agents", says(reason="It is the only one.", winner=1)),
        name="good",
    )
    bad = project.fake_agent(rule("^Carry out", sh("echo 'f = None' >> add.py"), "Done."), name="bad")
    project.agents(bad=bad.entry, good=good.entry)
    project.specflow("run", "best-of", "-Dtask=Add g.", f"-Dtests={TESTS}", "-Drounds=0")
    assert project.read("add.py").endswith("def g(): return 1\n") and changed(project) == [" M add.py"]
    assert (outputs(project)["winner"], len(bad.prompts)) == ("good", 2)
    (judging,) = prompts(good, "Several agents")
    assert judging.count("<attempt ") == 1 and "I am the best." not in judging


def test_for_each_file_checks_each_by_a_name_that_stays_text(project):
    odd = "docs/a $(rm keep).md"
    project.use_git({odd: "a\n", "docs/deep/b.md": "b\n", "c.md": "c\n", "keep": ""})
    project.fake_agent(
        rule("for the file docs/a", sh("sed -i s/a/OK/ docs/a*"), says(done=True, summary="Done.")),
        rule("", says(done=True, summary="Trust me.")),
    )
    given = ["run", "for-each-file", "-Dinstruction=Say OK.", "-Drounds=0"]
    project.specflow(*given, "-Dfiles=docs/**/*.md", '-Dcheck=grep OK "$FILE"', expect=10)
    assert outputs(project) == {"passed": [odd], "failed": ["docs/deep/b.md"]}
    assert project.read(odd) == "OK\n" and len(changed(project)) == 1
    assert "No file fits" in project.specflow(*given, "-Dfiles=*.rs", "-Dcheck=true", expect=1).output
    assert "fails already" in project.specflow(*given, "-Dfiles=*.md", "-Dcheck=false", expect=1).output


def test_review_branch_reads_a_branch_that_is_not_checked_out_and_writes_nothing(project):
    library(project)
    project.git("switch", "-qc", "topic")
    project.write({"cache.py": "SEEN = {}\n"})
    project.git("add", "cache.py")
    project.git("commit", "-m", "Add a cache")
    project.git("switch", "-q", "main")
    project.write({"add.py": "mine", "draft.txt": "mine"})
    before = changed(project), project.git("for-each-ref"), project.git("reflog")
    finding = {"file": "cache.py", "line": 1, "severity": "medium", "problem": "It grows."}
    seen = project.base / "seen"
    agent = project.fake_agent(
        rule("^Review", sh(f"grep -h . *.* >> {seen}; rm half.py"), says(findings=[finding])),
        rule("^Several", says(confirmed=[finding | {"numbers": [1], "line": 7}], rejected=[])),
        rule("^Your answer", says(confirmed=[finding | {"numbers": [1, 2]}], rejected=[])),
    )
    project.specflow("run", "review-branch", "-Dbranch=topic", '-Daspects=["Speed", "Style"]', expect=10)
    assert outputs(project) == {"report": "- cache.py:1 (medium): It grows.", "findings": [finding]}
    assert seen.read_text().count("SEEN") == 2 and "mine" not in seen.read_text()
    assert "cache.py has no line 7" in agent.prompts[-1] and "These are not: 2." in agent.prompts[-1]
    assert (changed(project), project.git("for-each-ref"), project.git("reflog")) == before
    assert "nothing to review" in project.specflow("run", "review-branch", expect=1).output

    project.workflow(
        chain({"wipe": {"kind": "command", "run": ["specflow", "bundled-step", "check-out", "--head=topic"]}}, {})
    )
    assert "only in a call" in project.specflow("run", "flow", expect=1).output
    assert project.read("add.py") == "mine"
