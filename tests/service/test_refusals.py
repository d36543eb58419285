"""A program tells refusals apart by their codes, whatever their words are."""

import pytest

from specflow_ls.refusal import Refusal
from specflow_ls.runs.channel import ask_runner
from specflow_ls.runs.observe import open_run
from specflow_ls.service import control, delegation
from specflow_ls.service.arguments import OfRun, read_argument
from specflow_ls.service.continuing import continue_run
from specflow_ls.service.editing import apply_edit
from specflow_ls.service.options import ContinueOptions, RunOptions
from specflow_ls.service.start import plan_run

PAUSING = """
version: 2
name: Pausing
sessions:
  main: {agentServerId: fake}
nodes:
  start: {kind: start}
  say: {kind: step, session: main, prompt: Hello., pauseAfterRun: true}
  end: {kind: end}
edges:
  - {from: start, to: say}
  - {from: say, to: end}
"""


def refusal(call, *arguments):
    with pytest.raises(Refusal) as raised:
        call(*arguments)
    return raised.value


def test_refusals_of_a_start(project):
    project.fake_agent()
    workspace, path = project.workspace, project.workflow(PAUSING)
    assert refusal(project.folder).code == "not-found"
    assert refusal(read_argument, OfRun, {"runid": "a"}, "play").code == "invalid-input"
    assert refusal(plan_run, workspace, path, RunOptions(branch="work")).code == "invalid-input"
    assert refusal(plan_run(workspace, path, RunOptions()).named, {"task": "x"}).code == "not-found"
    assert refusal(plan_run, workspace, project.workflow("nodes: ["), RunOptions()).code == "invalid-workflow"


def test_refusals_of_a_paused_run_and_of_a_stopped_one(project):
    project.fake_agent()
    project.workflow(PAUSING)
    project.start()
    project.wait_for("paused")
    run = open_run(folder := project.folder())
    assert refusal(control.answer, run, "maybe").code == "invalid-input"
    assert refusal(control.answer, run, "play", "q9").code == "not-found"
    assert refusal(delegation.check_may_play, run).code == "needs-person"
    assert refusal(continue_run, run, ContinueOptions()).code == "wrong-state"
    assert refusal(apply_edit, folder, PAUSING.replace("Hello", "Hi"), 7).code == "outdated"
    assert refusal(apply_edit, folder, "nodes: [", 1).code == "invalid-workflow"
    assert isinstance(refusal(apply_edit, folder, "\ud800", 1).__cause__, UnicodeEncodeError)
    # This one is the runner's, so its code has crossed the control channel.
    assert refusal(ask_runner, folder, {"op": "answer", "id": "q9", "choice": "play"}).code == "outdated"

    control.stop(run)
    project.wait_for_runner_exit()
    assert refusal(control.answer, open_run(folder), "play").code == "wrong-state"
    assert refusal(apply_edit, folder, PAUSING, 1).code == "wrong-state"
    with folder.journal.open("ab") as journal:
        journal.write(b"no event\n")
    assert refusal(continue_run, open_run(folder), ContinueOptions()).code == "damaged"
