"""The page's requests for attempts, rewinds, undo and diffs, to a real `specflow serve`."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.editor import start_editor
from tests.support.flows import END, flow, one_step, review_loop, rule, sh, step, verdict
from tests.support.going_back import LINES, run_shell, set_up_three_steps, state_of, three_steps
from tests.support.site import start_site


def state_when(site, run, wanted):
    return site.feed_until(lambda state: state.get("run") and wanted(state), run=run)


def test_a_repeated_try_pays_once_and_its_attempt_is_answered_compared_and_adopted(project):
    asking = rule(r"Ask\.\s*$", {"permission": {"title": "May I?"}, "quiet": True}, sh("echo x > asked.txt"), "Asked.")
    set_up_three_steps(project, asking)
    project.specflow("run", "flow")
    run, before = project.folder().id, state_of(project.root)
    project.workflow(three_steps("Ask."))
    with start_site(project) as site, ThreadPoolExecutor() as clicks:
        replies = [*clicks.map(lambda _: site.ask("try", runId=run, node="build", seen=0), range(2))]
        assert [f"{run}-1"] in replies and any("none was added" in reply for reply in replies)
        [row] = state_when(site, run, lambda state: any(one["waiting"] for one in state["attempts"]))["attempts"]
        site.ask("answer", runId=row["id"], id=row["waiting"][0]["id"], choice="allow_once")
        state_when(site, run, lambda state: state["attempts"][0]["finished"])
        columns = site.ask("compare", runId=run, node="build", activation=1)
        assert [(one["attempt"], one["output"]) for one in columns] == [(0, "Built a mess."), (1, "Asked.")]
        assert [one["path"] for one in site.ask("diff", runId=row["id"])["files"]] == ["asked.txt"]
        preview = site.ask("previewContinue", runId=run, attempt=1)
        assert "asked.txt" in [one["path"] for one in preview["restore"]["files"]]
        assert state_of(project.root) == before

        new = site.ask("continue", runId=run, attempt=1)["runId"]
        project.wait_for("success", new)
        state = state_when(site, new, lambda state: "frames" in state)
        assert "attempt 1 adopted for build" in state["run"]["origin"] and state["undone"] == []
        assert "build adopts attempt 1" in [frame["text"] for frame in state["frames"]]
        assert [one["node"] for one in state_when(site, run, bool)["undone"]] == ["build", "check"]


def test_a_preview_has_the_activation_and_the_prompt_and_an_undo_marks_only_its_activations(project):
    project.use_git({"log.txt": ""})
    project.fake_agent(verdict("rework", times=1), verdict("ok"), rule("^Build", sh("echo more >> log.txt"), "Built."))
    project.workflow(review_loop())
    project.specflow("run", "flow")
    run = project.folder().id
    project.workflow(review_loop().replace("Build.", "Build well."))
    with start_site(project) as site:
        for edits, text in ((True, "Build well. <specflow_findings>"), (False, "Build. <specflow_findings>")):
            preview = site.ask("previewContinue", runId=run, activation=1, withEdits=edits, **{"from": "build"})
            assert [preview[key] for key in ("activation", "activations", "text")] == [1, 2, text]
        site.ask("undo", runId=run, direction="undo", to="build", activation=2)
        state = state_when(site, run, bool)
        assert (state["undone"], state["run"]["changing"]) == ([{"node": "build", "activation": 2}], 2)
        assert project.read("log.txt") == "more\n" and state["undoneRuns"] == {run: "partly undone"}
        site.ask("undo", runId=run, direction="redo")
        assert state_when(site, run, bool)["undoneRuns"] == {}


async def test_in_an_editor_an_attempt_has_the_text_that_is_not_saved(project):
    set_up_three_steps(project)
    project.specflow("run", "flow")
    path, run = project.workflow(three_steps()), project.folder().id
    async with start_editor(project) as editor:
        editor.open(path, three_steps("Better."))
        [attempt] = await editor.page("try", runId=run, node="build", seen=0)
        project.wait_for("success", attempt)
        columns = await editor.page("compare", runId=run, node="build")
    assert [(one["text"], one["output"]) for one in columns] == [
        ("Build.", "Built a mess."),
        ("Better.", "Built it better."),
    ]


def test_a_conflict_is_named_changes_nothing_and_gives_way_to_force(project):
    project.use_git({"a.txt": "old\n"})
    run_shell(project, "echo new > a.txt; echo new > b.txt")
    project.write({"a.txt": "mine\n"})
    before, undo = state_of(project.root), {"runId": "last", "direction": "undo"}
    with start_site(project) as site:
        assert [one["path"] for one in site.ask("previewUndo", **undo)["conflicts"]] == ["a.txt"]
        assert "a.txt" in site.ask("undo", **undo) and state_of(project.root) == before
        site.ask("undo", **undo, force=True)
        assert project.read("a.txt") == "old\n"
        site.ask("undo", runId="last", direction="redo")
        assert state_of(project.root) == before


def test_a_diff_tells_of_renames_modes_binary_files_and_odd_names(project):
    odd = 'say "木"\tb.txt'
    project.use_git({"old name": LINES, "run.sh": "true\n", "logo": b"\0a", odd: "-- a\n", "gone": "x\n"})
    run_shell(
        project,
        r"mv 'old name' 'new b name'; chmod +x run.sh; printf '\0b' > logo; rm gone; ln -s logo link;"
        r"for one in say*; do printf 'diff --git a/x b/x\r\n' > " + '"$one"; done',
    )
    with start_site(project) as site:
        files = {one["path"]: one for one in site.ask("diff", runId="last")["files"]}
        [renamed] = site.ask("diff", runId="last", node="work", path="new b name")["files"]
    assert {path: (one["status"], one["facts"], one["added"], one["removed"]) for path, one in files.items()} == {
        "gone": ("deleted", [], 0, 1),
        "link": ("added", ["symbolic link"], 1, 0),
        "logo": ("modified", ["binary"], 0, 0),
        "new b name": ("renamed", [], 0, 0),
        "run.sh": ("modified", ["mode 644 \u2192 755"], 0, 0),
        odd: ("modified", [], 1, 1),
    }
    assert files[odd]["lines"] == ["@@ -1 +1 @@", "--- a", "+diff --git a/x b/x"]
    assert (renamed["oldPath"], renamed["lines"]) == ("old name", [])


def test_the_timeline_tells_of_a_failed_turn_that_was_taken_back(project):
    project.use_git({"a.txt": ""})
    project.fake_agent(rule("Work", sh("echo x > mess"), {"exit": 1}, times=1))
    project.workflow(one_step(top={"workspace": "worktree"}, retries=1, restore=True))
    project.specflow("run", "flow")
    with start_site(project) as site:
        frames = state_when(site, project.folder().id, lambda state: "frames" in state)["frames"]
    [frame] = [one for one in frames if "taken back" in one["text"]]
    assert frame["nodes"]["work"]["notes"] == ["The changes of a failed turn were taken back."]


def test_a_run_without_git_says_why_it_cannot_go_back(project):
    project.fake_agent()
    project.workflow(one_step())
    project.specflow("run", "flow")
    with start_site(project) as site:
        for request, more in (("try", {"node": "work", "seen": 0}), ("previewUndo", {"direction": "undo"})):
            assert "not in a git repository" in site.ask(request, runId="last", **more)
        preview = site.ask("previewContinue", runId="last", **{"from": "work"})
        assert preview["restore"] is None and "not in a git repository" in preview["whyNoRestore"]


def test_after_an_adoption_the_file_is_held_against_the_adopted_text(project):
    set_up_three_steps(project)
    project.specflow("run", "flow")
    project.workflow(three_steps("Better.").replace("Sketch.", "Outline."))  # so the first text is kept too
    project.specflow("try", "build")
    project.specflow("continue", "--attempt", "1")
    run, path = project.folder().id, project.status()["path"]
    assert "revision 2, from the workflow's file" in project.specflow("status").stdout
    with start_site(project) as site:
        state = site.feed_until(lambda state: state.get("run"), run=run, path=path)
        assert (state["edited"], state["run"]["revisions"]) == (False, [])

        project.workflow(three_steps())
        site.feed_until(lambda state: state.get("edited"), run=run, path=path)
        for way in ({"from": "build", "withEdits": True}, {"fromEdit": True}):
            preview = site.ask("previewContinue", runId=run, **way)
            assert (preview["nodeId"], preview["text"]) == ("build", "Build.")
            assert not any("takes the place" in note for note in preview["notes"])
    assert "Built a mess." in project.specflow("try", "build").stdout


def paused_after_build(project):
    set_up_three_steps(project)
    nodes = {"build": step("Build."), "look": step("Look.", pauseAfterRun=True), "done": END}
    project.workflow(flow(nodes, ["start > build", "build > look", "look > done"]))
    project.specflow("run", "flow", expect=3)
    return project.folder().id


def test_a_run_is_not_stopped_for_a_new_one_that_cannot_start(project):
    run = paused_after_build(project)
    project.agents(fake={"type": "custom", "command": str(project.base / "missing")})
    with start_site(project) as site:
        for restore in (True, False):
            assert "missing" in site.ask("continue", runId=run, stop=True, restore=restore, **{"from": "build"})
    assert (project.folder().id, project.status()["status"]) == (run, "paused")


def test_a_paused_relative_is_named_before_anybody_is_asked(project):
    run = paused_after_build(project)
    project.specflow("try", "build", "--times", "2")
    with start_site(project) as site:
        new = site.ask("continue", runId=run, attempt=1, stop=True)["runId"]
        project.wait_for("paused", new)
        assert f"Run {new} uses the same sessions" in site.ask("previewContinue", runId=run, attempt=2, stop=True)


def test_an_attempt_that_waits_stays_in_sight_after_another_is_adopted(project):
    set_up_three_steps(project, rule(r"Ask\.\s*$", {"permission": {"title": "May I?"}}))
    project.specflow("run", "flow")
    run = project.folder().id
    project.specflow("try", "build")
    project.workflow(three_steps("Ask."))
    project.specflow("try", "build", expect=3)
    project.specflow("continue", "--attempt", "1")
    with start_site(project) as site:
        state = state_when(site, new := project.folder().id, bool)
        assert state["earlierAttempts"] == [{"runId": run, "number": 2, "node": "build", "status": "paused"}]
        site.ask("stop", runId=f"{run}-2")
        state_when(site, new, lambda state: not state["earlierAttempts"])
