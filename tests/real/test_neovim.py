"""samples/specflow.lua in real Neovim."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.real.conftest import TOOLS
from tests.support.going_back import LINES, set_up_three_steps
from tests.support.project import SAMPLES, SPECFLOW_LS

FLOW = """
    version: 2
    variables:
      specflow_task: {title: Task, defaultValue: "a\\nshed"}
    sessions:
      main: {agentServerId: fake}
    nodes:
      start: {kind: start}
      work: {kind: step, title: 盖房, session: mian, prompt: Build <specflow_task>.}
    edges:
      - {from: start, to: work}
"""


@pytest.mark.needs("editors/bin/nvim")
def test_neovim_marks_a_mistake_runs_from_a_lens_and_resumes_in_a_terminal(project):
    agent = project.fake_agent()
    (project.base / "bin" / "specflow-ls").symlink_to(SPECFLOW_LS)
    script = [Path(__file__).with_name("neovim.lua"), SAMPLES / "specflow.lua", project.workflow(FLOW)]
    command = [TOOLS / "editors/bin/nvim", "--clean", "--headless", "-l", *script]
    result = subprocess.run(command, env=project.env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    seen = json.loads(result.stdout)
    assert seen["marked"] == "mian"
    assert seen["prompts"] == [{"prompt": "Task: ", "default": "a↵shed"}]
    assert "Agent fake, for main" in seen["programs"]
    assert seen["address"].startswith("http://127.0.0.1:")
    assert agent.prompts == ["Build a hut.", "Why?"]


@pytest.mark.needs("editors/bin/nvim")
def test_neovim_saves_an_edited_buffer_before_an_undo_and_reloads_it(project):
    set_up_three_steps(project)
    project.specflow("run", "flow")
    (project.base / "bin" / "specflow-ls").symlink_to(SPECFLOW_LS)
    files = [SAMPLES / "specflow.lua", project.workspace.workflow_called("flow"), project.root / "code.txt"]
    command = [TOOLS / "editors/bin/nvim", "--clean", "--headless", "-l", Path(__file__).with_name("neovim_undo.lua")]
    result = subprocess.run([*command, *files], env=project.env, stdin=subprocess.DEVNULL, capture_output=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == ["Undo", "Save and go on"]
    assert project.read("code.txt") == "mine\n" + LINES
