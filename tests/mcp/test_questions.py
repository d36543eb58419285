from tests.support import flows
from tests.support.flows import rule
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
