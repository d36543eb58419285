"""What it costs to wait: the share of a core of each process that has nothing to do, and how late an event then is.

They all wait side by side, in projects of their own, so that one long look measures them all.
"""

import asyncio
import shutil
import statistics
import subprocess
import threading
import time
from collections import Counter
from contextlib import AsyncExitStack, ExitStack, closing
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import psutil
from lsprotocol import types

from tests.benchmarks.workload import chain, report
from tests.support import flows
from tests.support.designs import write_design
from tests.support.editor import start_editor
from tests.support.project import SPECFLOW, Project
from tests.support.site import start_site
from tests.support.terminal import terminal
from tests.support.waiting import eventually, is_running, until

SECONDS = 30  # which has each periodic search in it
TARGET = 0.3
TRIES = 4
ALERT_SECONDS = 4  # for which a server looks more often after a change
WITHOUT_NOTIFICATIONS = {"WATCHFILES_FORCE_POLLING": "1"}


def cpu_seconds(pid):
    """With that of the programs that it has run. Linux counts its own in nanoseconds, `cpu_times` in hundredths."""
    times = psutil.Process(pid).cpu_times()
    own = time.clock_gettime((~pid << 3) | 2) if psutil.LINUX else times.user + times.system
    return own + times.children_user + times.children_system


def wake_ups(pid):
    """By thread, since one that has ended takes its count along. Only Linux tells."""
    statuses = {path.parent.name: path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")}
    return Counter(
        {thread: int(text.split("\nvoluntary_ctxt_switches:")[1].split()[0]) for thread, text in statuses.items()}
    )


def new_project(stack, base, name, text=None):
    """`text` gives each of 300 workflows, by its number. They come with 30 skills."""
    (base / name).mkdir()
    project = stack.enter_context(closing(Project(base / name)))
    project.agent = project.fake_agent(
        flows.rule("Hold", {"wait": "measured"}), flows.rule("Ask", {"permission": {}}), flows.rule("", "Done.")
    )
    for number in range(300) if text else ():
        project.workflow(text(project, number), f"w{number}")
    for number in range(30) if text else ():
        skill = Path(project.env["HOME"], ".agents", "skills", f"s{number}", "SKILL.md")
        project.write({skill: f"---\nname: s{number}\ndescription: Does it.\n---\nDo it.\n"})
    project.workflow("nodes: 3\n", "zzz")  # the last to be checked, and the only one with an error
    return project


def plain(project, number):
    return chain(3)


def connected(project, number):
    project.write({project.workspace.workflow_folders[0] / "prompts" / f"{number}.md": "Work on <specflow_count>."})
    work = {"kind": "step", "session": "main", "promptFile": f"prompts/{number}.md", "let": {"count": "1 + 2"}}
    return flows.chain({"work": work} | ({"again": flows.call("w0")} if number else {}))


def add_runs(project):
    """Each copy is the last run of a workflow of its own, which the editor therefore follows."""
    project.use_git({"README.md": "A project."})
    for name, count, fields in (("ended", 100, {}), ("paused", 10, {"pauseAfterRun": True})):
        project.workflow(flows.one_step(**fields), name)
        project.specflow("run", name, expect=None)
        project.wait_for_runner_exit()
        model = project.folder()
        for number in range(count):
            copy = Path(shutil.copytree(model.path, model.path.with_name(f"{count:05}{number:05}")))
            journal = model.journal.read_text("utf-8").replace(model.id, copy.name)
            (copy / "journal.jsonl").write_text(journal.replace(f"{name}.yaml", f"w{count + number}.yaml"), "utf-8")


async def server(stack, project, client="visual-studio-code"):
    editor = await stack.enter_async_context(start_editor(project, client))
    editor.open(project.workspace.workflow_folders[0] / "w1.yaml")
    return editor


def page(stack, project, view, lines):
    site = stack.enter_context(start_site(project, "serve"))
    events = site.request(f"/{site.token}/events?{view}")
    threading.Thread(target=lambda: [*map(lines.append, iter(events.fp.readline, b""))], daemon=True).start()
    return site.pid


def held_run(project, prompt):
    project.workflow(flows.one_step(prompt), name := prompt.lower())
    return project.start(flow=name)


def follower(stack, project, *arguments):
    process = subprocess.Popen(
        [SPECFLOW, *arguments], cwd=project.root, env=project.env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )
    stack.enter_context(process)
    stack.callback(process.kill)
    return process.pid


def in_terminal(stack, project, words, *arguments):
    (shown := stack.enter_context(terminal(project, *arguments))).sees(words)
    return shown


def has_errors(editor, name):
    published = [one for one in editor.got[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] if one.uri.endswith(name)]
    return bool(published) and any(one.severity == 1 for one in published[-1].diagnostics)


async def resting(base):
    async with AsyncExitStack() as stack:
        simple, linked = new_project(stack, base, "simple", plain), new_project(stack, base, "linked", connected)
        used, running = new_project(stack, base, "used", plain), new_project(stack, base, "running")
        add_runs(used)
        write_design(used)
        editors = {
            "server, 300 workflows": await server(stack, simple),
            "  whose client watches no files": await server(stack, simple, "neovim"),
            "  with calls, prompt files and expressions": await server(stack, linked),
            "  with 100 finished and 10 paused runs": await server(stack, used),
            "  with a graph open in the editor": (showing := await server(stack, simple)),
        }
        await showing.page("follow", "graph", path=str(simple.workspace.workflow_folders[0] / "w1.yaml"), run="latest")
        simple.env |= WITHOUT_NOTIFICATIONS
        editors["  without notifications"] = await server(stack, simple, "neovim")
        pids = {name: editor.pid for name, editor in editors.items()}
        flow = used.workspace.workflow_folders[0] / "w10.yaml"
        view, graph, canvas = urlencode({"path": flow, "run": "latest"}), [], []
        pids["graph page, with those workflows and runs"] = page(stack, used, view, graph)
        pids["Designer page"] = page(stack, used, "design=shop", canvas)
        asking, working = held_run(running, "Ask"), held_run(running, "Hold")
        pids["runner that waits for an answer"] = running.wait_for("paused", asking)["pid"]
        until(lambda: running.agent.is_waiting("measured"))
        pids["`wait` for a silent agent"] = follower(stack, running, "wait", working)
        terminals = {
            "  in a terminal": in_terminal(stack, running, "work (main)", "wait", working),
            "terminal that shows a question": in_terminal(stack, running, "Always", "wait", asking),
        }
        pids |= {name: shown.child.pid for name, shown in terminals.items()}
        for editor in editors.values():
            await eventually(partial(has_errors, editor, "zzz.yaml"), "all checks")
            published = editor.got[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS]
            assert not any(one.severity == 1 for params in published[:-1] for one in params.diagnostics), published
        await asyncio.sleep(5)  # for the looks that follow a change
        before, began = {pid: (cpu_seconds(pid), wake_ups(pid)) for pid in pids.values()}, time.monotonic()
        while (seconds := time.monotonic() - began) < SECONDS:
            assert all(shown.text for shown in terminals.values())  # a full terminal would hold its program still
            await asyncio.sleep(1)
        after = {pid: (cpu_seconds(pid), wake_ups(pid)) for pid in pids.values()}

        # One that has died, or follows nothing, costs nothing either.
        assert all(map(is_running, pids.values()))
        assert editors["  with 100 finished and 10 paused runs"].statuses("0001000009") == ["paused"]
        for project in (simple, linked, used):
            project.workflow(chain(3), "zzz")
            project.workflow(chain(3), "awake")
        write_design(used, name="awake")
        for editor in editors.values():
            await eventually(lambda editor=editor: not has_errors(editor, "zzz.yaml"), "a server to wake")
        await eventually(lambda: "awake.yaml" in str(showing.page_state()), "the editor's page to wake")
        until(lambda: all(b'"awake"' in b"".join(lines) for lines in (graph, canvas)), "the pages to wake")
        running.specflow("stop", asking)
        running.agent.release("measured")
        for shown in terminals.values():
            shown.exit_code()

        for name, pid in pids.items():
            share, woken = (after[pid][0] - before[pid][0]) / seconds, (after[pid][1] - before[pid][1]).total()
            report(f"{'idle ' * (name[0] != ' ')}{name}, {woken / seconds:.0f} wakes/s", share * 100, "%", TARGET)


async def first_events(editor, project, phase):
    """How late an idle server tells that a run has begun, and that it goes on. `phase` moves them between its polls."""

    async def idle():
        await asyncio.sleep(ALERT_SECONDS + phase / 4)
        return len(editor.got["specflow/runStatus"])

    def delay_of(told, event):
        assert editor.got["specflow/runStatus"][told]["runId"] == run
        return (editor.times["specflow/runStatus"][told] - event["at"]) * 1000

    told = await idle()
    await editor.reaches(run := await asyncio.to_thread(project.start, flow="pause"), "paused")
    new = delay_of(told, project.events(run)[0])
    told, stored = await idle(), len(project.events(run))
    await asyncio.to_thread(project.specflow, "play", run)
    await editor.reaches(run, "success")
    return new, delay_of(told, project.events(run)[stored])


async def delay(base, name, env):
    """Of a run that a terminal has started, from the time in each event to the arrival of its notification."""
    with ExitStack() as stack:
        (project := new_project(stack, base, name)).env |= env
        pace = {"sleep": 0.033}
        agent = project.fake_agent(
            flows.rule("Do stage 0", {"wait": "followed"}, "Done."),
            flows.rule("branchId", pace, '{"branchId": "pass"}'),
            flows.rule("", pace, "Done."),
        )
        project.workflow(chain(60))
        async with start_editor(project) as editor:
            await editor.lenses(editor.open(project.workspace.workflow_folders[0] / "flow.yaml"))
            await editor.reaches(run := await asyncio.to_thread(project.start), "running")
            agent.release("followed")
            await editor.reaches(run, "success")
            project.workflow(flows.one_step(pauseAfterRun=True), "pause")
            firsts = [await first_events(editor, project, number / TRIES) for number in range(TRIES)]
        notices = zip(editor.got["specflow/nodeStatus"], editor.times["specflow/nodeStatus"], strict=True)
        arrived = {one["nodeId"]: at for one, at in notices if (one["runId"], one["status"]) == (run, "success")}
        ends = [event for event in project.events(run) if event["type"] == "node-finished"]
        delays = [(arrived[event["node"]] - event["at"]) * 1000 for event in ends if event["node"] != "start"]
        report(f"event to editor, {name}, median", statistics.median(delays), "ms", 50)
        report("  the slowest", max(delays), "ms", 50)
        report(f"  a new run's first, the slowest of {TRIES}", max(new for new, _ in firsts), "ms", 50)
        report(f"  a played run's first, the slowest of {TRIES}", max(played for _, played in firsts), "ms", 50)


def measure(project):
    asyncio.run(resting(project.base))
    asyncio.run(delay(project.base, "with notifications", {}))
    asyncio.run(delay(project.base, "without notifications", WITHOUT_NOTIFICATIONS))
