"""Under `specflow chat`, the terminal asks for consent, whatever the agent's own client can do."""

import json
import subprocess
from contextlib import contextmanager

from tests.support.flows import rule
from tests.support.going_back import run_shell
from tests.support.terminal import terminal


@contextmanager
def relay_of(agent):
    """Speaks to the tools as the agent would. Gives a function that calls Undo, and one that reads its reply."""
    [server] = agent.calls("session/new")[0]["mcpServers"]
    env = {one["name"]: one["value"] for one in server["env"]}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([server["command"], *server["args"]], env=env, text=True, **pipes) as relay:

        def send(method, params, **more):
            print(
                json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}), file=relay.stdin, flush=True
            )

        client = {"name": "test", "version": "1"}
        send("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}, id=0)
        relay.stdout.readline()
        send("notifications/initialized", {})
        ids = iter(range(1, 100))
        try:
            yield (
                lambda: send("tools/call", {"name": "specflow_undo_run", "arguments": {"runId": "last"}}, id=next(ids)),
                lambda: json.loads(relay.stdout.readline())["result"]["content"][0]["text"],
            )
        finally:
            relay.kill()


def test_the_terminal_asks_before_an_undo_even_if_permissions_are_allowed(project):
    project.use_git({"a.txt": "old\n"})
    run_shell(project, "echo new > a.txt")
    agent = project.fake_agent(rule("Undo", {"wait": "undo"}, "That was all."))
    with terminal(project, "chat", "--permissions", "allow") as screen:
        screen.prompted("you>", "Undo it\r")
        agent.wait_until_at("undo")
        with relay_of(agent) as (undo, reply):
            undo()
            screen.sees("change a.txt")
            screen.prompted("Your choice:", "no\r")
            assert "has declined" in reply() and project.read("a.txt") == "new\n"
            undo()
            screen.prompted("Your choice:", "yes\r")
            assert json.loads(reply())["applied"] and project.read("a.txt") == "old\n"

            agent.release("undo")
            screen.prompted("you>", "")
            project.specflow("redo")
            undo()
            assert "this does it: specflow undo" in reply() and project.read("a.txt") == "new\n"
