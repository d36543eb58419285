"""What an earlier release stored must open whole. The files beside this one are never regenerated."""

import json
import shutil
import tarfile
from pathlib import Path

from specflow_ls.checks.analysis import analyse
from specflow_ls.checks.context import Facts
from specflow_ls.cli.arguments import build_parser, parse_arguments
from specflow_ls.recipes.openspec.plan import ApplyPlan
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.canvas import Canvas
from tests.support import composing as c
from tests.support.editing import ruling
from tests.support.flows import rule, sh
from tests.support.going_back import state_of

HERE = Path(__file__).parent


def restore_run(project, name):
    stored = HERE / name
    folder = RunFolder(project.workspace, json.loads((stored / "journal.jsonl").read_bytes().splitlines()[0])["id"])
    shutil.copytree(stored, folder.path)
    folder.log.parent.mkdir()
    (folder.path / "log.jsonl").rename(folder.log)


def restore_project(project, name):
    project.use_git()
    with tarfile.open(HERE / f"{name}.tar.gz") as archive:
        archive.extractall(project.root, filter="tar")


def test_a_run_of_format_1_opens_and_goes_on(project):
    agent = project.fake_agent()
    restore_run(project, "run-format-1")
    status = project.status()
    assert (status["status"], status["waiting"][0]["kind"]) == ("paused", "spent-branch")
    assert [node["activations"] for node in status["nodes"].values()] == [1, 2, 2, 2, 0, 0]
    assert "> Again\n\ndid: Again" in project.specflow("logs", "last").stdout

    project.specflow("answer", "last", "rework", expect=3)
    assert agent.calls("session/load")[0]["sessionId"] == status["sessions"]["main"]["acpSessionId"]
    assert agent.prompts == [f"Build 页面. <findings>{status['nodes']['review']['output']}</findings>"]
    project.specflow("play", "last")


def test_a_run_of_format_1_keeps_its_reading_and_takes_edits_that_use_names(project):
    agent = project.fake_agent()
    restore_run(project, "run-format-1")
    # To that release, this key was unknown and this token was text.
    text = json.loads((snapshot := project.folder().snapshot).read_text())
    text["nodes"]["build"]["prompt"] = "Build <specflow_task> <specflow_review.output> <specflow_findings>"
    snapshot.write_text(json.dumps(text | {"edges": [text["edges"][0] | {"when": "no sense"}, *text["edges"][1:]]}))
    project.specflow("answer", "last", "rework", expect=3)
    assert agent.prompts[0].startswith("Build 页面 <specflow_review.output> <findings>")

    text["nodes"]["review"]["prompt"] += " <specflow_build.activations>"
    project.specflow("edit", "last", project.workflow(json.dumps(text), "edited"))
    project.specflow("stop", "last")
    project.specflow("continue", "last", expect=3)
    project.specflow("play", "last")
    assert any(prompt.startswith("Review.") and prompt.endswith(" 3") for prompt in agent.prompts)


def test_a_run_of_format_2_opens_with_its_conditions_takeover_and_prompt_file_and_goes_on(project):
    agent = project.fake_agent(name="spare")
    restore_run(project, "run-format-2")
    status = project.status()
    assert (status["status"], status["sessions"]["main"]["agentServerId"]) == ("paused", "spare")
    assert (status["nodes"]["route"]["branch"], status["nodes"]["docs"]["status"]) == ("urgent", "skipped")
    assert [one["nodeId"] for one in status["handledFailures"]] == ["fix"]
    project.specflow("play", "last", expect=12)
    assert agent.prompts[-1].endswith("Tell of test_a, after 3 rounds: error.")
    assert project.status()["outputs"] == {"severity": "high", "count": 1}


def test_a_run_that_was_tried_rewound_and_undone_opens_with_its_snapshots(project):
    """The archive is a whole small project. A second run had adopted the attempt, and was then removed."""
    restore_project(project, "going-back")
    project.fake_agent()
    original, attempt = (project.specflow("diff", *words, "--stat").stdout for words in (["build"], ["--attempt", "1"]))
    assert "mess.txt" in original and "better.txt" in attempt

    project.specflow("continue", "--from", "check", "--restore")
    assert (project.root / "mess.txt").exists() and not (project.root / "better.txt").exists()
    assert (project.folder().artifacts / "plan.md").read_text() == "Planned it.\n"


def test_a_run_with_a_call_items_and_a_resolved_conflict_opens_and_its_failed_item_runs_again(project):
    """The archive lacks the items' worktrees. The run failed at its last node, which needs the third item's file."""
    restore_project(project, "items")
    (project.workspace.workflow_folders[0] / "one.yaml").unlink()
    agent = project.fake_agent(rule("Fix c", sh("echo c > c.txt"), "Fixed c."))
    status = project.status()
    first, fix, land = (status["nodes"][name] for name in ("first", "fix", "land"))
    assert json.loads(first["output"]) == {"said": "did: Fix nothing."}
    assert [fix["children"][f"fix/{index}"]["status"] for index in range(3)] == ["success", "success", "error"]
    assert (land["branch"], land["children"]["land/1"]["output"]) == ("merged", "Kept both.")
    assert "fix/2" in project.specflow("status").stdout
    assert "-one\n+b\n" in project.specflow("diff", "last", "fix/1/edit").stdout

    project.specflow("continue", "--from", "fix/2")
    assert (agent.prompts, project.read("code.txt"), project.read("c.txt")) == (["Fix c."], "a\nb\n", "c\n")


def test_a_workflow_of_version_2_and_its_agent_file_open(project):
    shutil.copy(HERE / "agent-servers.json", project.workspace.folder)
    known = read_agents(project.workspace)
    assert [entry.type for entry in known.entries.values()] == ["custom", "headless", "registry"]
    project.specflow("run", shutil.copy(HERE / "workflow-2.yaml", project.root), "--rehearse")


def test_a_run_with_a_worktree_an_audit_a_command_and_a_merge_opens(project):
    restore_run(project, "run-format-1-evidence")
    status = project.status()
    assert (status["status"], status["worktrees"]["builder"]["merged"]) == ("success", True)
    assert [node["branch"] for node in status["nodes"].values()] == [None, None, "pass", "pass", "merged", None]
    assert [change["path"] for change in status["nodes"]["merge"]["changes"]] == ["a.py"]


def restore_run_with_worktree(project):
    project.use_git()
    restore_run(project, "run-format-1-worktree")
    project.git("fetch", "--update-head-ok", project.folder().path / "repository.bundle", "refs/*:refs/*")
    project.git("reset", "--hard")
    made, after = (
        next(one for one in project.events() if one["type"] == kind) for kind in ("worktree-made", "tree-after")
    )
    project.git("worktree", "add", "--detach", made["path"], made["commit"])
    project.git("-C", made["path"], "read-tree", "--reset", "-u", after["snapshot"]["tree"])
    project.git("-C", made["path"], "read-tree", "--reset", made["commit"])
    project.write({"notes.txt": "never committed\n", "run.bat": "one\r\ntwo\r\nthree\r\nmine\r\n"})


def test_a_paused_run_with_a_linked_worktree_and_refs_plays_to_its_end_and_shows_its_old_diffs(project):
    agent = project.fake_agent()
    restore_run_with_worktree(project)
    assert "never committed" in project.git("log", "--all", "-p")

    project.specflow("play", "last")
    assert "-1\n+agent\n" in agent.prompts[0]
    assert (project.read("run.bat"), project.read("new.txt")) == ("ONE\r\ntwo\r\nthree\r\nmine\r\n", "new\n")
    assert "never committed" not in project.git("log", "--all", "-p")
    assert (project.git("for-each-ref", "refs/specflow"), len(project.git("worktree", "list").splitlines())) == ("", 1)
    project.git("gc", "--prune=now")
    assert "-1\n+agent\n" in project.specflow("diff", "last", "work").stdout


def test_a_run_of_format_1_is_diffed_tried_and_undone(project):
    project.fake_agent()
    restore_run_with_worktree(project)
    project.workflow(project.folder().snapshot.read_text())
    before = {name: file for name, file in state_of(project.root).items() if not name.startswith(".data")}
    assert "-1\n+agent\n" in project.specflow("diff", "last", "work").stdout
    assert "never merged stays in the worktree" in project.specflow("undo").stdout
    project.specflow("try", "work")
    project.specflow("play", "last")
    after = state_of(project.root)
    assert "+ONE" in project.specflow("diff").stdout
    project.specflow("undo")
    assert state_of(project.root) == before != after
    project.specflow("redo")
    assert state_of(project.root) == after


def test_work_that_the_first_release_did_in_the_main_tree_is_diffed_and_undone(project):
    """No stored run has both that and its repository, so this one's step is moved there."""
    project.use_git()
    restore_run(project, "run-format-1-worktree")
    project.git("fetch", "--update-head-ok", project.folder().path / "repository.bundle", "refs/*:refs/*")
    lines = (journal := project.folder().journal).read_text().replace('"tree":"main",', '"tree":"",').splitlines()
    header, *events = (json.loads(line) for line in lines if '"worktree-made"' not in line)
    events = [event | {"n": number} for number, event in enumerate(events, 1)]
    journal.write_text("".join(f"{json.dumps(line)}\n" for line in (header, *events)))
    states = []
    for tree in (event["snapshot"]["tree"] for event in events if "snapshot" in event):
        project.git("read-tree", "--reset", "-u", tree)
        states.append(state_of(project.root))
    project.git("read-tree", "HEAD")

    assert "-1\n+agent\n" in project.specflow("diff").stdout
    project.specflow("undo")
    assert state_of(project.root) == states[0] and b"\r\n" in states[0]["run.bat"][0]
    project.specflow("redo")
    assert state_of(project.root) == states[1]


def test_a_workflow_that_apply_wrote_keeps_its_plan_and_its_commands(project):
    workflow = analyse((HERE / "apply-greet.yaml").read_text(), Facts()).graph.workflow
    assert list(ApplyPlan.model_validate_json(workflow.variables["specflow_plan"].default_value).tasks) == [
        "1",
        "2",
        "3",
    ]
    lines = [node.run for node in workflow.nodes.values() if node.kind == "command" and node.run[0] == "specflow"]
    assert len({parse_arguments(build_parser(), line[1:]).step for line in lines}) == 6


def test_a_compose_run_its_workflow_its_tests_and_its_spec_open(project):
    restore_run(project, "run-format-1-compose")
    status = project.status()
    assert (status["status"], status["checkout"]["branch"]) == ("success", "add-a-farewell")
    assert status["nodes"]["grill"]["decisions"] == [
        {"question": "Where does it go?", "answer": "Beside greet", "why": None}
    ]
    workflow = analyse(
        project.workflow(project.folder().snapshot.read_text(), "compose").read_text(), Facts()
    ).graph.workflow
    lines = [node.run for node in workflow.nodes.values() if node.kind == "command" and node.run[0] == "specflow"]
    assert len({parse_arguments(build_parser(), line[1:]).step for line in lines}) == 10
    project.write({".aflow/.specflow/agentflow/tests/compose.yaml": (HERE / "compose-tests.yaml").read_text()})
    project.workspace.settings.write_text('{"bundledSkills": true, "specFolder": "specs"}')
    project.specflow("test")
    project.specflow("validate", HERE / "spec.md")


def test_a_compose_run_that_the_first_release_paused_plays_to_its_end(project, forked_nodes):
    """It waits for the approval of its spec, and its workflow has no step for a commit message."""
    restore_project(project, "compose-paused")
    project.git("worktree", "repair", ".worktrees/add-a-farewell")
    agent = project.fake_agent(*c.smooth())
    assert "Delivered on add-a-farewell" in project.specflow("answer", "last", "approve").output
    assert project.git("log", "--format=%s", "main..add-a-farewell").splitlines() == [
        "docs: record the spec of add-a-farewell",
        "feat: add a farewell",
    ]
    assert project.git("show", "add-a-farewell:greeting.py") == c.RIGHT
    assert any(c.REVIEW in prompt and "Where does it go? → In greeting.py" in prompt for prompt in agent.prompts)


def test_an_edited_run_that_waits_for_consent_opens_and_goes_on(project):
    agent = project.fake_agent(rule("Give your ruling", ruling("continue")))
    restore_run(project, "run-format-1-edited")
    assert (project.status()["revision"], project.status()["nodes"]["extra"]["status"]) == (2, "success")
    project.specflow("answer", "last", "accept")
    assert "Raise a tent." in agent.prompts


def test_a_conversation_of_format_1_is_taken_up(project):
    agent = project.fake_agent()
    shutil.copytree(HERE / "conversation-format-1", project.workspace.folder / "agentflow/conversations/abc")
    project.specflow("chat", "--resume", "abc", input="Again.\n")
    assert agent.prompts == ["Again."] and len(agent.calls("session/load")) == 1


def test_positions_of_version_1_open(project):
    shutil.copytree(HERE / "canvas", project.workspace.canvases)
    positions = Canvas(project.workspace, Path("review.yaml")).positions({"start", "build", "review", "done"})
    assert positions == {"start": (-40, 96.5), "build": (200, 80), "review": (540, 80)}
