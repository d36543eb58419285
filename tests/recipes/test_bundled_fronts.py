"""A bundled workflow, whose file lies outside the project, over MCP and on the graph page."""

from tests.support.flows import rule, sh
from tests.support.mcp_client import connected
from tests.support.site import start_site


async def test_an_agent_starts_it_and_the_page_shows_the_run_and_tries_a_step_again(project):
    project.use_git({"a.txt": "a\n"})
    project.fake_agent(rule("", sh("echo b >> a.txt"), '{"done": true, "summary": "Done."}'))
    async with connected(project) as tool:
        values = {"instruction": "Add a line.", "files": "*.txt", "check": "true"}
        run = (await tool("start_run", id="for-each-file", variables=values))["runId"]
        project.wait_for("success")
    path = project.status()["path"]
    with start_site(project) as site:
        state = site.feed_until(lambda state: state.get("picture") and state.get("frames"), path=path, run=run)
        assert not state.get("broken")
        assert [*site.ask("agents", path=path)] == ["fake"]
        node = next(one["node"] for one in project.events() if one["type"] == "turn-started")
        assert site.ask("try", runId=run, node=node, seen=0) == [f"{run}-1"]
        project.wait_for("success", f"{run}-1")
