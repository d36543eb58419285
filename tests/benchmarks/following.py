"""How soon the editor hears of an event, and what a flood of tool output does to memory."""

import asyncio
import statistics

from tests.benchmarks.memory import peak_megabytes
from tests.benchmarks.workload import chain, report
from tests.support import flows
from tests.support.editor import start_editor
from tests.support.waiting import eventually


async def latency(project, editor):
    """From the time in a node-finished event, taken before its fsync, to the arrival of its notification."""
    pace = {"sleep": 0.033}
    project.fake_agent(flows.rule("branchId", pace, '{"branchId": "pass"}'), flows.rule("", pace, "Done."))
    run = (await editor.command("run", uri=project.workflow(chain(150)).as_uri()))["runId"]
    await editor.reaches(run, "success")
    notices = zip(editor.got["specflow/nodeStatus"], editor.times["specflow/nodeStatus"], strict=True)
    arrived = {notice["nodeId"]: at for notice, at in notices if notice["status"] == "success"}
    delays = [arrived[event["node"]] - event["at"] for event in project.events() if event["type"] == "node-finished"]
    report("event to editor notification, median", statistics.median(delays) * 1000, "ms", 50)


async def flood(project, editor):
    content = [{"type": "content", "content": {"type": "text", "text": "x" * 100_000}}]
    update = {"sessionUpdate": "tool_call_update", "toolCallId": "t", "content": content}
    stream = [{"wait": "before"}, {"update": update, "repeat": 1000}, "Flooded.", {"wait": "after"}]
    agent = project.fake_agent(flows.rule("Work", *stream))
    run = (await editor.command("run", uri=project.workflow(flows.one_step()).as_uri()))["runId"]
    await eventually(lambda: agent.is_waiting("before"))
    pids = {"runner": project.status()["pid"], "server": editor.pid}
    before = {name: peak_megabytes(pid) for name, pid in pids.items()}
    agent.release("before")
    await eventually(lambda: editor.got["specflow/output"][-1]["text"] == "Flooded.")
    for name, pid in pids.items():
        report(f"100 MB of tool output, growth of the {name}'s peak", peak_megabytes(pid) - before[name], "MB", 5)
    agent.release("after")
    await editor.reaches(run, "success")


async def both(project):
    async with start_editor(project) as editor:
        await latency(project, editor)
        await flood(project, editor)


def measure(project):
    asyncio.run(both(project))
