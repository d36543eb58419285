from tests.support import flows
from tests.support.flows import rule
from tests.support.questions import ENDING, gated
from tests.support.terminal import terminal

MORE = "q stops reading:"


def test_what_is_taller_than_the_screen_is_read_before_it_can_be_allowed(project):
    call = {"title": "Bash", "rawInput": {"command": f"rm -rf ~\x1b[2K{chr(10) * 100}{ENDING}"}}
    project.fake_agent(rule("Work", *[{"permission": call}] * 2))
    project.workflow(flows.one_step())
    with terminal(project, "run", "flow", "-y") as screen:
        screen.prompted(MORE, "q\r")
        assert "rm -rf ~\\x1b[2K" in screen.text and ENDING not in screen.text
        screen.prompted("1. No (reject_once)\nYour choice:", "allow\r")
        screen.prompted("leaves this open.\nYour choice:", "no\r")
        screen.prompted(MORE, "\r")
        screen.prompted("3. Yes (allow_once)\nYour choice:", "yes\r")
        assert screen.exit_code() == 0 and ENDING in screen.text
    assert project.status()["nodes"]["work"]["output"].split("permission: ")[1:] == ["x1", "x3"]


def test_a_gate_has_its_labels_descriptions_and_files(project):
    project.fake_agent()
    project.workflow(gated())
    said = project.specflow("run", "flow", expect=3).stdout
    assert "ship: Ship it — Build what the plan says.\n" in said and "Read gone.md (there is no such file)" in said
    (question,) = project.status()["waiting"]
    assert question["options"][0] == {"id": "ship", "title": "Ship it", "description": "Build what the plan says."}
