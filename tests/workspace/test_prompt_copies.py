"""A copied or moved workflow still has its prompts."""

import pytest

from specflow_ls.checks.context import KnownAgents
from specflow_ls.workspace import library
from specflow_ls.workspace.workflow_files import analyse_file

FLOW = """\
version: 2
sessions: {main: {agentServerId: fake}}
nodes:
  start: {kind: start}
  a: {kind: step, session: main, promptFile: &plan prompts/plan.md}  # kept
  b: {kind: step, session: main, promptFile: [*plan, ../../../../STYLE.md, "prompts/more/b.md"]}
edges: [{from: start, to: a}, {from: a, to: b}]
"""


@pytest.fixture
def source(project):
    folder = project.workspace.workflow_folders[0]
    project.write({folder / "prompts/plan.md": "Plan.", folder / "prompts/more/b.md": "B.", "STYLE.md": "Style."})
    return project.workflow(FLOW)


def prompts(project, path):
    analysis = analyse_file(path, project.root, KnownAgents())
    assert "bad-prompt-file" not in [finding.code for finding in analysis.findings]
    return analysis.files


def test_a_fork_gets_its_own_prompts_and_replaces_no_file(project, source):
    taken = project.workspace.workflow_folders[1] / "prompts/copy/plan.md"
    project.write({taken: "Another's."})
    copy = library.fork(project.workspace, source, "copy")
    assert prompts(project, copy) == {
        "prompts/copy-2/plan.md": "Plan.",
        "../../../../STYLE.md": "Style.",
        "prompts/copy-2/more/b.md": "B.",
    }
    assert taken.read_text() == "Another's." and "# kept" in copy.read_text()


def test_a_saved_run_has_its_prompts_as_it_ran(project, source):
    kept = prompts(project, source)
    source.unlink()
    project.write({"STYLE.md": "Edited since.", source.parent / "prompts/plan.md": "Edited too."})
    saved = library.add_local(project.workspace, "saved", FLOW, source, kept)
    assert [*prompts(project, saved).values()] == ["Plan.", "Style.", "B."]


def test_promoting_takes_the_prompts_along_and_leaves_those_that_another_draft_uses(project, source):
    local = project.workspace.workflow_folders[1]
    other = FLOW.replace("prompts/more/b.md", "prompts/plan.md")
    files = {"mine.yaml": FLOW, "other.yaml": other, "prompts/plan.md": "My plan.", "prompts/more/b.md": "My b."}
    project.write({local / name: text for name, text in files.items()})
    project.fake_agent()
    promoted = library.promote(project.workspace, "mine")[0]
    assert [*prompts(project, promoted).values()] == ["My plan.", "Style.", "My b."]
    assert [*prompts(project, source).values()] == ["Plan.", "Style.", "B."]
    assert [path.name for path in (local / "prompts").iterdir()] == ["plan.md"]
