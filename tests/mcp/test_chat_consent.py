"""Under `specflow chat`, the terminal asks for consent, whatever the agent's own client can do."""

import json
import subprocess
from contextlib import contextmanager

from tests.support.flows import one_step, rule
from tests.support.going_back import run_shell
from tests.support.terminal import terminal


@contextmanager
def relay_of(agent):
    """Speaks to the tools as the agent would. Gives a function that calls one, and one that reads its reply."""
    [server] = agent.calls("session/new")[-1]["mcpServers"]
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

        def call(tool, **arguments):
            send("tools/call", {"name": f"specflow_{tool}", "arguments": {"runId": "last", **arguments}}, id=next(ids))

        try:
            yield call, lambda: json.loads(relay.stdout.readline())["result"]["content"][0]["text"]
        finally:
            relay.kill()


def test_the_terminal_asks_before_an_undo_even_if_permissions_are_allowed(project):
    project.use_git({"a.txt": "old\n"})
    run_shell(project, "echo new > a.txt")
    agent = project.fake_agent(rule("Undo", {"wait": "undo"}, "That was all."))
    with terminal(project, "chat", "--permissions", "allow") as screen:
        screen.prompted("you>", "Undo it\r")
        agent.wait_until_at("undo")
        with relay_of(agent) as (call, reply):
            call("undo_run")
            screen.sees("change a.txt")
            screen.prompted("Your choice:", "no\r")
            assert "has declined" in reply() and project.read("a.txt") == "new\n"
            call("undo_run")
            screen.prompted("Your choice:", "yes\r")
            assert json.loads(reply())["applied"] and project.read("a.txt") == "old\n"

            agent.release("undo")
            screen.prompted("you>", "")
            project.specflow("redo")
            call("undo_run")
            assert "this does it: specflow undo" in reply() and project.read("a.txt") == "new\n"


def test_the_terminal_puts_the_question_of_an_agents_attempt_to_the_person(project):
    project.use_git({"a.txt": ""})
    agent = project.fake_agent(
        rule("Try it", {"wait": "try"}, "It needs you."), rule("Risk", {"permission": {"title": "Delete all"}})
    )
    project.workflow(one_step())
    project.specflow("run", "flow")
    project.workflow(one_step("Risk."))
    with terminal(project, "chat") as screen:
        screen.prompted("you>", "Try it\r")
        agent.wait_until_at("try")
        with relay_of(agent) as (call, reply):
            call("try_node", node="work")
            [attempt] = json.loads(reply())["attempts"]
        agent.release("try")
        screen.sees("Delete all")
        screen.prompted("Your choice:", "allow\r")
        project.wait_for("success", attempt["runId"])
        screen.sees("--attempt 1")
