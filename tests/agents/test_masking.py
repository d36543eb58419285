from hypothesis import given
from hypothesis import strategies as st

from specflow_ls.agents.masking import MaskedStream, Secrets
from tests.support import flows
from tests.support.flows import rule

SECRETS = Secrets([{"API_KEY": "abab", "A_TOKEN": "ababcc", "MAX_TOKENS": "4096", "MODEL": "cccc"}], {})


@given(st.lists(st.text("abc", max_size=5), max_size=8))
def test_a_stream_is_masked_as_its_whole_text_would_be(pieces):
    stream = MaskedStream(SECRETS)
    assert "".join(map(stream.feed, pieces)) + stream.flush() == SECRETS.mask("".join(pieces))


def test_only_secrets_are_masked():
    assert SECRETS.mask("ababcc abab 4096 cccc") == "[masked] [masked] 4096 cccc"


def test_no_run_file_holds_a_secret_that_the_agent_prints(project):
    secret = "sk-very-secret"
    tool = {"toolCallId": "t", "title": secret, "rawInput": {"key": secret}}
    prints = ["sk-very", "-secret", {"think": secret}, {"stderr": secret}, {"raw": secret}, {"permission": tool}]
    failure = {"error": {"code": 1, "message": f"bad key {secret}"}}
    project.fake_agent(
        rule("First", *prints, {"update": {"sessionUpdate": "tool_call", **tool}}),
        rule("Second", failure),
        entry={"env": {"MY_API_KEY": secret}},
    )
    project.workflow(flows.two_steps())
    output = (
        project.specflow("run", "flow", expect=3).output + project.specflow("answer", "last", "allow", expect=1).output
    )
    files = [path for path in (project.workspace.folder / "agentflow").rglob("*") if path.is_file()]
    assert project.status()["nodes"]["first"]["output"].startswith("[masked]")
    assert secret not in output + "".join(path.read_text() for path in files)
