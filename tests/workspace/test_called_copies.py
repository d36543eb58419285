"""Workflows that are called by path stay reachable after fork, save and promote."""

import pytest

from specflow_ls.checks.context import KnownAgents
from specflow_ls.refusal import Refusal
from specflow_ls.workspace import library
from specflow_ls.workspace.health import check_workspace
from specflow_ls.workspace.workflow_files import analyse_file
from tests.support.flows import call, chain, one_step

FROM_FILE = chain({"work": {"kind": "step", "session": "main", "promptFile": "work.md"}})


@pytest.fixture(autouse=True)
def own_home(project, monkeypatch):
    monkeypatch.setenv("HOME", project.env["HOME"])


def calling(reference):
    return chain({"fix": call(reference)}, [])


def analysed(project, path):
    analysis = analyse_file(path, project.root, KnownAgents())
    assert not analysis.errors
    return analysis


def prompt_of(project, path):
    return analysed(project, path).graph.with_callees()[-1].nodes["work"].prompt


def test_a_fork_shares_a_called_file_of_the_workspace(project):
    project.workflow(one_step("Old"), "one")
    copy = library.fork(project.workspace, project.workflow(calling("./one.yaml")), "copy")
    project.workflow(one_step("New"), "one")
    assert prompt_of(project, copy) == "New"


def test_a_fork_from_elsewhere_brings_what_it_calls_and_promote_takes_that_along(project):
    other = project.base / "other"
    project.write({other / "top.yaml": calling("./mid.yaml"), other / "mid.yaml": calling("./parts/one.yaml")})
    project.write({other / "parts/one.yaml": FROM_FILE, other / "parts/work.md": "Far"})
    assert prompt_of(project, library.fork(project.workspace, other / "top.yaml", "copy")) == "Far"
    promoted = library.promote(project.workspace, "copy")[0]
    project.workspace.workflow_folders[1].rename(project.base / "gone")
    assert prompt_of(project, promoted) == "Far"


def test_a_saved_run_keeps_a_called_file_as_it_had_it(project):
    project.workflow(one_step("Then"), "one")
    analysis = analysed(project, source := project.workflow(calling("./one.yaml")))
    project.workflow(one_step("Now"), "one")
    assert (
        prompt_of(project, library.add_local(project.workspace, "kept", analysis.text, source, analysis.files))
        == "Then"
    )


def test_a_called_draft_is_promoted_first_and_its_callers_follow_it(project):
    local = project.workspace.workflow_folders[1]
    project.write({local / "top.yaml": calling("./one.yaml"), local / "one.yaml": one_step("Draft")})
    with pytest.raises(Refusal, match="specflow promote one"):
        library.promote(project.workspace, "top")
    library.promote(project.workspace, "one")
    assert prompt_of(project, library.promote(project.workspace, "top")[0]) == "Draft"


def test_doctor_names_an_undefined_agent_of_a_called_file(project):
    project.write({project.workflow(calling("./parts/one.yaml")).parent / "parts/one.yaml": one_step()})
    [found] = check_workspace(project.workspace, KnownAgents())
    assert '"fix/main" uses agent "fake"' in found.message
