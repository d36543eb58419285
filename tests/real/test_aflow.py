"""Real OpenCode as the Aflow agent, in a real terminal, and as a supervisor."""

import pytest

from tests.real.model_server import Call, Held, model_server
from tests.real.real_agents import OPENCODE
from tests.support.editing import FLOW, INSERTION, ruling
from tests.support.terminal import terminal

pytestmark = pytest.mark.needs(OPENCODE.program)
SHED = FLOW.replace("fake", "opencode")


def test_it_writes_a_faulty_workflow_mends_it_and_runs_it_beyond_the_chats_end(project):
    with model_server() as model:
        project.agents(opencode=OPENCODE.entry(project, model))
        model.on(
            "Build me a shed",
            Call("write_workflow", {"id": "shed", "content": SHED.replace("to: done", "to: dome")}),
            Call("write_workflow", {"id": "shed", "edits": [{"old": "dome", "new": "done"}]}),
            Call("start_run", {"id": "shed"}),
            "It is running.",
        )
        model.on("Lay the floor", "It is laid.", held := Held("It is laid again."))
        model.on("Raise the walls", "They stand.", "They stand again.")
        model.on("Once more", Call("start_run", {"id": "shed"}), last := Held("Never heard."))
        with terminal(project, program="aflow") as screen:
            screen.prompted("you>", "Build me a shed\r")
            screen.prompted("Chat with a session (main), or Enter to go back:", "\r")
            assert all(part in screen.text for part in ("It is running.", "✓ first: success", "✓ second: success"))
            screen.prompted("you>", "Once more\r")
            held.wait_until_reached()
            last.wait_until_reached()
            screen.child.sendintr()
            screen.sees("follows it")
            screen.prompted("you>", "\x04")
            assert screen.exit_code() == 0
        held.release()
        project.wait_for("success")
    _, faulty, mended, _ = (request.texts("tool")[-1:] for request in model.asked("Build me a shed"))
    assert "unknown-node" in faulty[0] and '"valid": true' in mended[0]
    assert (project.workspace.workflow_folders[1] / "shed.yaml").read_text() == SHED


def test_as_supervisor_it_inserts_a_step_that_then_runs(project):
    project.workflow(SHED)
    with model_server() as model:
        project.agents(opencode=OPENCODE.entry(project, model))
        model.on("Give your ruling", ruling("edit", "There is sawdust.", INSERTION), *[ruling("continue")] * 2)
        for cue, reply in (
            ("Lay the floor", "Laid, with sawdust."),
            ("Sweep up", "Swept."),
            ("Raise the walls", "Up."),
        ):
            model.on(cue, reply)
        output = project.specflow("run", "flow", "--supervisor", "opencode").output
    assert "revision 2, by the supervisor: There is sawdust." in output
    assert "Laid, with sawdust." in model.asked("Give your ruling")[0].prompt
    assert model.asked("Raise the walls")[0].earlier_replies == ["Laid, with sawdust.", "Swept."]
