from mcp import types

from tests.support import flows
from tests.support.flows import rule, sh
from tests.support.mcp_client import connected
from tests.support.questions import COMMAND, ENDING, SHELL

KEY = "-----BEGIN KEY-----\nabcdefghijklmnopqrstuvwxyz012345\n-----END KEY-----"


async def test_a_cut_question_says_so_and_can_be_read_whole(project):
    edit = {"type": "diff", "path": "key.pem", "oldText": KEY.split("\n")[1], "newText": "gone"}
    project.fake_agent(rule("Work", {"permission": SHELL | {"content": [edit]}}), entry={"env": {"PRIVATE_KEY": KEY}})
    project.workflow(flows.one_step())
    project.start()
    async with connected(project) as call:
        [question] = (await call("wait_for_run", runId="last"))["waiting"]
        assert question["isCut"] and ENDING not in question["summary"]
        assert [one["title"] for one in question["options"]] == ["No", "Always", "Yes"]
        whole = (await call("get_run", runId="last", question=question["id"]))["text"]
        assert COMMAND in whole and "-[masked:PRIVATE_KEY]\n+gone" in whole


async def test_a_consent_lists_every_file_or_is_not_asked_in_a_form(project):
    project.use_git({"a": ""})
    project.workflow(flows.one_step())
    asked = []

    async def decline(_, params):
        asked.append(params.message)
        return types.ElicitResult(action="decline")

    async with connected(project, elicitation_callback=decline) as call:
        for name, words in (("f", "has declined"), ("f" * 240, "too long to show")):
            project.fake_agent(rule("Work", sh(" ".join(f": > {name}{number};" for number in range(45))), "Done."))
            project.specflow("run", "flow")
            assert words in await call.refusal("undo_run", runId="last")
    assert [message.count("remove ") for message in asked] == [45]
