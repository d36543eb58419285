"""The jobs of docs/guides/matrix.md, with two shares, each in a clone of its own."""

import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ruamel.yaml import YAML

from tests.docs.pages import blocks
from tests.github.test_action import run_step
from tests.support.failing_tests import FIXES, RESOLVED, set_up_failing_tests
from tests.support.flows import rule, sh
from tests.support.project import REPOSITORY, SPECFLOW

JOBS = YAML(typ="safe").load(blocks(REPOSITORY / "docs/guides/matrix.md")[-1][1])["jobs"]
STEPS = {step.get("name") or step.get("id"): step for job in JOBS.values() for step in job["steps"]}


def writes(cue, name, content):
    return rule(cue, sh(f"printf %s {shlex.quote(content)} > {name}"), "Done.")


def set_up(project, *rules):
    set_up_failing_tests(project, "calls.md", "matrix.md")
    fixes = (writes(f"::{test} pass", *fix) for test, fix in FIXES.items())
    agent = project.fake_agent(*rules, writes("Each conflict is marked", "calc.py", RESOLVED), *fixes, name="opencode")
    project.git("add", "--all")
    project.git("commit", "-m", "Workflows")
    (project.base / "shares").mkdir()
    return agent


def filled(text, known):
    return re.sub(r"\$\{\{ (.*?) }}", lambda one: str(known[one[1]]), text)


def shell(project, clone, name, temp, known):
    """As GitHub runs a step that names no shell."""
    env = {key: filled(value, known) for key, value in STEPS[name].get("env", {}).items()}
    env |= {"RUNNER_TEMP": str(temp), "PATH": f"{project.env['PATH']}:{Path(SPECFLOW).parent}"}
    command = [shutil.which("bash"), "-e", "-c", STEPS[name]["run"]]
    return subprocess.run(command, cwd=clone, env=project.env | env, capture_output=True, text=True)


def shares(project):
    """Gives the exit code of each job's run."""

    def job(index):
        project.git("clone", ".", clone := project.base / f"job-{index}")
        known = {"strategy.job-index": index, "strategy.job-total": 2, "steps.specflow.outputs.run-id": "last"}
        inputs = {key: filled(value, known) for key, value in STEPS["specflow"]["with"].items()}
        ran = run_step(project, "run", directory=clone.name, **inputs)
        written = shell(project, clone, "Write the patch", project.base / "shares", known)
        assert written.returncode == 0, ran.stderr + written.stderr
        return ran.returncode

    with ThreadPoolExecutor() as jobs:
        return [*jobs.map(job, range(2))]


def gather(project, result="success"):
    """Gives the step that failed, or None, and what the last step printed."""
    project.git("reset", "--hard")
    for name in ("Apply the patches", "Check the result"):
        done = shell(project, project.root, name, project.base, {"needs.fix.result": result})
        if done.returncode:
            return name, done.stdout + done.stderr
    return None, done.stdout


def test_two_shares_are_gathered_and_no_missing_empty_or_conflicting_patch_is_green(project):
    agent = set_up(project)
    assert shares(project) == [0, 0]
    assert sorted(re.findall(r"Make \S+::(\w+) pass", "".join(agent.prompts))) == [*FIXES]
    failed, printed = gather(project)
    assert failed is None and "3 passed" in printed
    project.git("reset", "--hard")
    project.git("apply", project.base / "fixes.patch")
    assert (project.read("calc.py"), project.read("words.py")) == (RESOLVED, FIXES["test_shout"][1])

    failed, printed = gather(project, "failure")
    assert failed == "Check the result" and "3 passed" in printed and "A share has failed" in printed

    (second := project.base / "shares/share-1.patch").write_text("")
    failed, printed = gather(project)
    assert failed == "Check the result" and "1 failed, 2 passed" in printed

    project.write({"calc.py": "add = sum\n"})
    second.write_text(project.git("diff", "--binary", "HEAD"))
    failed, printed = gather(project)
    assert failed == "Apply the patches" and "'calc.py' with conflicts" in printed

    shutil.rmtree(second.parent)
    assert gather(project)[0] == "Apply the patches"


def test_a_share_with_a_failed_item_is_red_and_hands_on_the_rest(project):
    set_up(project, rule("::test_(double|shout) pass", {"error": {"code": -32603, "message": "Broken."}}))
    assert shares(project) == [1, 1]
    assert (project.base / "shares/share-1.patch").read_text() == ""
    assert gather(project, "failure")[0] == "Check the result"
    assert "+add = lambda a, b: a + b\n" in (project.base / "fixes.patch").read_text()
