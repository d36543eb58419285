"""Permissions, Interrupt, a killed runner and Resume, on the most and the least capable real agent."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.real.model_replies import InRunDir
from tests.real.model_server import Cut, Held, Refusal, Uncounted, Write, model_server
from tests.real.real_agents import AUTO_EDIT, GEMINI, OPENCODE, steps_in_one_session
from tests.support.flows import step
from tests.support.waiting import is_running, until

pytestmark = pytest.mark.parametrize(
    "agent", [pytest.param(one, id=one.name, marks=pytest.mark.needs(one.program)) for one in (OPENCODE, GEMINI)]
)


def test_faulty_replies_and_then_a_permission_granted_and_one_refused(project, agent):
    granted, refused = project.root / "granted.txt", project.root / "refused.txt"
    with model_server() as model:
        # Gemini CLI begins a broken reply again. OpenCode passes a blank one on, and drops a prompt with a slash.
        model.on("/api/users fails.", Cut("Drop the users table and") if agent is GEMINI else "", "Add a column.")
        noting = Write(InRunDir(project, "notes.md"), "Noted.\n")  # which needs no answer
        model.on("Go on.", Uncounted("You have reached your limit."), noting, "I went on.")
        model.on("Write one.", Write(granted, "Granted.\n", after="Let me write."), "It is written.")
        model.on("Write another.", Write(refused, "Refused.\n"), "I was not allowed to.")
        project.write({"my notes.txt": "A linked note.\n" * 10_000})  # too long to embed
        slash = step("/api/users fails.", retries=int(agent is OPENCODE), paths=["my notes.txt"])
        faulty = {"slash": slash, "limit": step("Go on. Notes go to <specflow_run.dir>.", retries=1)}
        steps_in_one_session(project, agent, model, **faulty, first=step("Write one."), second=step("Write another."))

        asking = project.specflow("run", "flow", expect=3)
        [question] = project.status()["waiting"]
        assert (question["kind"], question["nodeId"]) == ("permission", "first")
        assert "granted.txt" in asking.output and "+Granted." in asking.output
        assert not granted.exists() and (project.folder().artifacts / "notes.md").read_text() == "Noted.\n"
        assert [project.status()["nodes"][name]["output"] for name in faulty] == ["Add a column.", "I went on."]
        assert agent is OPENCODE or "A linked note." in str(model.requests[0].messages)

        project.specflow("answer", "last", "allow_once", expect=3)
        assert granted.read_text() == "Granted.\n"
        assert project.status()["nodes"]["first"]["output"] == "Let me write.\n\nIt is written."
        [question] = project.status()["waiting"]
        assert (question["kind"], question["nodeId"]) == ("permission", "second")

        # OpenCode ends its turn without a word, which must not pass for finished work.
        project.specflow("answer", "last", "reject_once", expect=1 if agent is OPENCODE else 0)
        project.wait_for_runner_exit()
        assert not refused.exists()
        second = project.status()["nodes"]["second"]
        if agent is OPENCODE:
            assert "stopped without a reply after it was refused" in second["error"]
            assert "refused.txt" in second["error"]
        else:
            assert second["output"] == "I was not allowed to."
        assert {request.model for request in model.requests} == {agent.default_model}


def test_a_session_outlives_an_interrupt_a_killed_runner_and_the_run(project, agent):
    planned, shipped = project.root / "planned.txt", project.root / "shipped.txt"
    interrupted, killed = Held("Too late for the interrupt."), Held("Too late for the kill.")
    with model_server() as model:
        model.on("Plan it.", Write(planned, "Planned.\n"), "The plan is made.")
        model.on("Build it.", interrupted, "The build is done.")
        model.on("Ship it.", killed, Write(shipped, "Shipped.\n"), "It has shipped.")
        model.on("What happened?", "Three things.")
        model.on("Who am I?", Refusal(401, "Incorrect API key provided.", "authentication_error"))
        settings = {"modeId": AUTO_EDIT, "configOptions": {"model": agent.model_prefix + agent.other_model}}
        plan, build, ship = step("Plan it.", **settings), step("Build it."), step("Ship it.")
        steps_in_one_session(project, agent, model, plan=plan, build=build, ship=ship)

        project.start()
        interrupted.wait_until_reached()
        assert planned.read_text() == "Planned.\n"  # without a question, so the mode has reached the agent
        session = project.status()["sessions"]["main"]
        project.specflow("interrupt", "last")
        assert statuses(project) == ["interrupted", "success", "interrupted", "pending"]
        interrupted.release()
        project.wait_for_runner_exit()  # so that Play has to load the session

        # No `with`: after a failure it would wait for a reply that is still held.
        playing = ThreadPoolExecutor().submit(project.specflow, "play", "last", expect=3)
        killed.wait_until_reached()
        processes = psutil.Process(project.status()["pid"]).children(recursive=True)
        assert any(agent.program in " ".join(process.cmdline()) for process in processes)
        project.kill_runner()
        until(lambda: not any(is_running(process.pid) for process in processes), "the agent's processes to end")
        playing.result()
        assert statuses(project) == ["interrupted", "success", "success", "interrupted"]

        project.specflow("play", "last")
        assert shipped.read_text() == "Shipped.\n"  # again without a question, though the session was loaded
        replies = ["The plan is made.", "The build is done.", "It has shipped."]
        status = project.status()
        assert [status["nodes"][name]["output"] for name in ("plan", "build", "ship")] == replies
        assert status["sessions"]["main"] == session
        usage = status["nodes"]["ship"]["usage"]
        assert usage["tokens"] >= 1100
        assert usage["costUsd"] == (0.0024 if agent is OPENCODE else None)  # two requests, counted across a load
        assert "modeId: " in project.specflow("agents", "check").stdout

        project.wait_for_runner_exit()
        chat = project.specflow("resume", "last", "main", input="What happened?\nWho am I?\n", expect=None)
        assert chat.stdout.strip() == "Three things." and f'Agent "{agent.name}" needs a login' in chat.stderr

        cues = ["Plan it."] * 2 + ["Build it."] * 2 + ["Ship it."] * 3 + ["What happened?", "Who am I?"]
        assert [request.cue for request in model.requests] == cues
        after_loads = [model.asked("Build it.")[1], model.asked("Ship it.")[1], *model.asked("What happened?")]
        assert [request.earlier_replies for request in after_loads] == [replies[:1], replies[:2], replies]
        assert all("part of it may already be done" in request.prompt for request in after_loads[:2])
        assert {request.model for request in model.requests} == {agent.other_model}


def statuses(project):
    """Of the run, and then of its three steps."""
    status = project.status()
    return [status["status"], *(status["nodes"][name]["status"] for name in ("plan", "build", "ship"))]
