"""Compose on real Codex and real git, killed once in each phase."""

import pytest

from specflow_ls.checks.specs import check_spec
from specflow_ls.runs.observe import open_run
from specflow_ls.service import control as controls
from specflow_ls.workspace.local_files import complete_shared_gitignore
from tests.real.model_server import Held, Write, model_server
from tests.real.real_agents import CODEX
from tests.support import composing as c
from tests.support.waiting import until


@pytest.mark.needs(CODEX.program)
def test_a_goal_is_delivered_through_a_failure_a_review_round_and_a_kill_in_each_phase(project, monkeypatch):
    project.use_git(c.FILES)
    tree = project.root / ".worktrees/add-a-farewell"
    source = tree / "greeting.py"
    held = {cue: Held("Never heard.") for cue in (c.GRILL, c.WRITE_SPEC, c.IMPLEMENT, c.REVIEW)}

    def stall(name):
        """A command that hangs, once, after `arm`."""
        flag = f"'{project.base}/{name}'"
        return f"if [ -e {flag} ]; then mv {flag} {flag}.on; sleep 99; fi"

    def arm(name):
        (project.base / name).touch()

    def kill_and_play(reached):
        reached()
        project.kill_runner()
        assert project.status()["status"] == "interrupted"
        control("play")

    def control(*arguments):
        getattr(controls, arguments[0])(open_run(project.folder()), *arguments[1:])

    def stalled(name):
        return lambda: until((project.base / f"{name}.on").exists, name)

    for name, value in project.env.items():  # for the runners that this process starts
        monkeypatch.setenv(name, value)
    hook = project.root / ".git/hooks/pre-commit"
    hook.write_text(f"#!/bin/sh\n{stall('commit')}\n")
    hook.chmod(0o755)
    with model_server() as model:
        model.on(c.GRILL, held[c.GRILL], c.asking())
        model.on(c.DECIDED, "One function, beside greet.")
        model.on(c.WRITE_SPEC, held[c.WRITE_SPEC], Write(tree / c.SPEC_PATH, c.SPEC), "Written.")
        model.on(c.IMPLEMENT, Write(source, c.BROKEN), held[c.IMPLEMENT], "Trust me, it is perfect.")
        model.on(c.DEBUG, Write(source, c.NAMELESS), "Trust me, it is mended.")
        model.on(c.REVIEW, held[c.REVIEW], c.review(c.FINDING), c.review())
        model.on(c.REWORK, Write(source, c.RIGHT), "Trust me, it has the name.")
        model.on(c.REPORT, "People are seen off by name.")
        model.on(c.MESSAGE, c.message())
        project.agents(codex=CODEX.entry(project, model))
        complete_shared_gitignore(project.workspace)
        project.git("add", ".")
        project.git("commit", "-m", "Use Specflow")
        main = project.git("rev-parse", "HEAD").strip()

        arm("setup")
        flags = ["--verify", f"{stall('verify')}; {c.VERIFY}", "--setup", stall("setup"), "--permissions", "allow"]
        project.specflow("compose", c.GOAL, "--agent", "codex", "--detach", *flags)
        kill_and_play(stalled("setup"))
        kill_and_play(held[c.GRILL].wait_until_reached)
        [question] = project.wait_for("paused")["waiting"]
        assert (question["text"], question["choices"]) == ("Where does it go?", ["same", "own", "other"])
        control("answer", "same")
        kill_and_play(held[c.WRITE_SPEC].wait_until_reached)
        assert project.wait_for("paused")["waiting"][0]["nodeId"] == "approval"
        assert "status: designed" in (tree / c.SPEC_PATH).read_text() and source.read_text() == c.GREETING
        arm("verify")
        arm("commit")
        control("answer", "approve")
        kill_and_play(held[c.IMPLEMENT].wait_until_reached)
        kill_and_play(stalled("verify"))
        kill_and_play(held[c.REVIEW].wait_until_reached)
        kill_and_play(stalled("commit"))
        until(lambda: project.status()["status"] != "running")
        status = project.status()

    assert status["status"] == "success", status["error"]
    counts = {name: status["nodes"][name]["activations"] for name in ("verify-1", "debug", "review", "rework")}
    assert counts == {"verify-1": 3, "debug": 1, "review": 2, "rework": 1}
    assert "new failures: test_a_name" in model.asked(c.DEBUG)[0].prompt
    _, first, second = model.asked(c.REVIEW)
    for request in (first, second):
        assert "Trust me" not in str(request.messages) and not request.earlier_replies
        assert "T1: Add farewell" in request.prompt and "base commit already had: test_known_to_fail" in request.prompt
    assert '+    return "Goodbye!"' in first.prompt and '+    return f"Goodbye, {name}!"' in second.prompt

    assert project.git("status", "--porcelain") == "" and project.read("greeting.py") == c.GREETING
    assert project.git("rev-parse", "HEAD", "--abbrev-ref", "HEAD").split() == [main, "main"]
    assert project.git("-C", tree, "status", "--porcelain") == ""
    tip, work = project.git("rev-list", "main..add-a-farewell").split()
    assert project.git("show", f"{work}:greeting.py") == c.RIGHT
    spec = project.git("show", f"{tip}:{c.SPEC_PATH}")
    assert check_spec(spec) == []
    for part in (
        "status: delivered",
        f"commits: {main[:10]}..{work[:10]}",
        "- [x] T1",
        "seen off by name.",
        "→ In greeting.py",
    ):
        assert part in spec
    assert f"Delivered on add-a-farewell: {main[:10]}..{work[:10]}" in status["nodes"]["finalize"]["reason"]
    assert status["checkout"] == {"path": str(tree), "branch": "add-a-farewell", "base": main}
