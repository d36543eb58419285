"""The composite action, the pre-commit hook, and the example for both in docs/guides/github.md."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.docs.pages import blocks
from tests.support.flows import command, failure, flow, step
from tests.support.project import REPOSITORY, SPECFLOW

ACTION = YAML(typ="safe").load(REPOSITORY / "action.yml")
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
PAGE = (REPOSITORY / "docs/guides/github.md").read_text("utf-8")
ACTIONLINT = REPOSITORY / ".tools/actionlint/bin/actionlint"


def run_step(project, name, **inputs):
    """As GitHub runs it, with this environment's `specflow` in place of the installed one."""
    known = {f"inputs.{key}": inputs.get(key, about["default"]) for key, about in ACTION["inputs"].items()}
    known |= {"steps.python.outputs.python-path": sys.executable, "steps.install.outputs.home": str(project.base)}

    def filled(text):
        return re.sub(
            r"\$\{\{ (.*?) }}", lambda one: next(filter(None, map(known.__getitem__, one[1].split(" || "))), ""), text
        )

    step, path = STEPS[name], f"{Path(SPECFLOW).parent}:{project.env['PATH']}"
    env = {key: filled(value) for key, value in step["env"].items()}
    return subprocess.run(
        [shutil.which("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        cwd=project.base / filled(step.get("working-directory", ".")),
        env=project.env | env | {"PATH": path, "GITHUB_OUTPUT": str(project.base / "outputs")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def test_no_expression_is_spliced_into_a_script_and_every_input_is_documented():
    assert not [name for name, step in STEPS.items() if "${{" in step.get("run", "")]
    assert re.findall(r"^\| `([\w-]+)` \|", PAGE, re.MULTILINE) == list(ACTION["inputs"])


def test_an_input_that_is_neither_true_nor_false_is_refused(project):
    project.provide("tr")
    assert run_step(project, "inputs").returncode == 0
    refused = run_step(project, "inputs", rehearse="yes")
    assert (refused.returncode, refused.stdout) == (2, "::error::The input rehearse takes true or false.\n")


def test_findings_are_annotations_with_paths_from_the_top(project):
    project.workflow("nodes: [")
    project.workflow(flow({"work": command("true")}, ["start > work"], sessions=()), "good")
    failed = run_step(project, "validate", directory=project.root.name)
    assert failed.returncode == 1
    assert f"::error file={project.root.name}/.aflow/.specflow/agentflow/agentflows/flow.yaml,line=" in failed.stdout
    good = f"{project.root.name}/.aflow/.specflow/agentflow/agentflows/good.yaml"
    assert run_step(project, "validate", paths=f"\n{good}\r\n").returncode == 0


def test_a_run_gets_its_inputs_as_text_and_sets_the_outputs(project):
    variables = {"specflow_task": {"required": True}, "specflow_note": {"required": True}}
    work = command('cat > got; echo "$SPECFLOW_ACTION_TASK" >> got', stdin="<specflow_task>|<specflow_note>")
    project.workflow(flow({"work": work}, ["start > work"], sessions=(), variables=variables))
    task = "--detach\n\"; echo > ran; $(echo > ran) '"
    assert run_step(project, "outputs").returncode == 0 and not (project.base / "outputs").exists()
    ran = run_step(
        project, "run", directory=project.root.name, workflow="flow", task=task, variables="note=a=b *\r\n\n"
    )
    assert ran.returncode == 0, ran.stderr
    assert project.read("got") == f"{task}|a=b *\n" and not (project.root / "ran").exists()
    assert run_step(project, "outputs").returncode == 0
    outputs = dict(line.split("=", 1) for line in (project.base / "outputs").read_text().splitlines())
    assert list(outputs) == list(ACTION["outputs"])
    assert (outputs["run-id"], outputs["status"]) == (project.folder().id, "success")
    assert json.loads(Path(outputs["status-file"]).read_text())["workflowId"] == "flow"


def test_a_failure_end_gives_its_exit_code_and_the_outputs(project):
    project.fake_agent(name="other")
    nodes = {"work": step("Two\nstatus=success"), "no": failure(exitCode=12)}
    outputs = {"said": "<specflow_work.output>\nstatus=success"}
    project.workflow(flow(nodes, ["start > work", "work > no"], outputs=outputs))
    ran = run_step(project, "run", directory=project.root.name, workflow="flow", agents="main=other\n")
    assert ran.returncode == 12, ran.stderr
    run_step(project, "outputs")
    given = dict(line.split("=", 1) for line in (project.base / "outputs").read_text().splitlines())
    assert (given["status"], given["exit-code"]) == ("error", "12")
    assert json.loads(given["outputs"]) == {"said": "did: Two\nstatus=success"}


@pytest.mark.skipif(not ACTIONLINT.exists(), reason="needs .ci/install-tools")
@pytest.mark.parametrize("guide", ["github.md", "matrix.md"])
def test_actionlint_passes_the_example(tmp_path, guide):
    """As a local action, its inputs and outputs are held against action.yml."""
    [example] = [text for _, text in blocks(REPOSITORY / "docs/guides" / guide) if "\njobs:" in text]
    local = example.replace("OWNER/specflow-ls@main", "./")
    (tmp_path / ".git").mkdir()
    (folder := tmp_path / ".github/workflows").mkdir(parents=True)
    shutil.copy(REPOSITORY / "action.yml", tmp_path)

    def findings(text):
        (folder / "specflow.yml").write_text(text)
        env = {"PATH": f"{ACTIONLINT.parent}:{os.defpath}"}
        done = subprocess.run([ACTIONLINT], cwd=tmp_path, env=env, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    assert findings(example) == findings(local) == (0, "")
    assert 'input "flow" is not defined' in findings(local.replace(" workflow:", " flow:"))[1]


def test_the_hook_takes_the_files_that_validate_knows():
    (hook,) = YAML(typ="safe").load(REPOSITORY / ".pre-commit-hooks.yaml")
    assert f"id: {hook['id']}\n" in PAGE
    ours = [f".aflow/.specflow/{name}" for name in ("agentflow/agentflows/a.yml", "agentflow/tests/a.yaml")]
    ours += ["app/.aflow/.specflow/agent-servers.json", "x/a.specflow.yaml"]
    others = ["a.yaml", ".aflow/.specflow/settings.json", "agentflows/a.yaml", "x/._a.specflow.yaml"]
    assert [name for name in ours + others if re.search(hook["files"], name)] == ours
