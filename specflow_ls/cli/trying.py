"""`specflow try`."""

import json
import sys
import time
from argparse import Namespace
from contextlib import redirect_stdout

from specflow_ls.cli import exits
from specflow_ls.cli.comparison import comparison_lines
from specflow_ls.cli.follow import ask_person
from specflow_ls.cli.keyboard import deferred_ctrl_c
from specflow_ls.cli.named_run import named_run
from specflow_ls.cli.notes import note
from specflow_ls.engine.addresses import Address
from specflow_ls.runs.attempts import attempt_summary, comparison
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.sleeping import RunSleeper
from specflow_ls.runs.store.origin import claim
from specflow_ls.service import control
from specflow_ls.service.options import TryOptions, options_among
from specflow_ls.service.trying import try_node
from specflow_ls.text import one_line
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.workflow_files import analyse_file

_RUNNER_EXIT_SECONDS = 1.0


def try_(arguments: Namespace) -> int:
    run, attempts = named_run(arguments), list[Run]()
    arguments.node = run.node_at(arguments.node)
    if not arguments.list:
        with redirect_stdout(sys.stderr):
            attempts = _carry_out(run, arguments)
    original, *rows = comparison(run, arguments.node, arguments.activation)
    rows = rows if arguments.list else [*map(attempt_summary, attempts)]
    for row in (original, *rows):
        row["nodeId"] = Address(run.shown(row["nodeId"]))
    print(json.dumps(rows, indent=2) if arguments.json else "\n".join(comparison_lines(original, rows)))
    if any(not one.finished for one in attempts):
        return exits.WAITING
    return exits.FAILED if any(one.status != "success" for one in attempts) else exits.SUCCESS


def _carry_out(run: Run, arguments: Namespace) -> list[Run]:
    claim(run.folder)  # before the file that its journal names is read
    workspace, attempts = run.folder.workspace, list[Run]()
    options = options_among(TryOptions, vars(arguments), agents=arguments.agent, models=arguments.model)
    present = analyse_file(run.path, workspace.root, read_agents(workspace))
    try:
        with deferred_ctrl_c():  # or attempts would go on, with nobody told of them
            attempts = [*map(open_run, try_node(run, options, present, arguments.permissions))]
        _follow(attempts)
    except KeyboardInterrupt:
        note("\nStopping…")
        for attempt in attempts:
            control.stop(open_run(attempt.folder))
        raise
    return attempts


def _follow(attempts: list[Run]) -> None:
    with RunSleeper() as sleeper:
        _tell_until_done(attempts, sleeper)


def _tell_until_done(attempts: list[Run], sleeper: RunSleeper) -> None:
    told, left_open, deadline = dict[str, str](), set[tuple[str, str]](), float("inf")
    while True:
        for attempt in attempts:
            attempt.refresh(quietly=True)
            if told.get(attempt.id) != (line := _standing(attempt)):
                note(line)
                told[attempt.id] = line
        asked = [
            (one, question) for one in attempts for question in one.waiting if (one.id, question.id) not in left_open
        ]
        if asked and sys.stdin.isatty():
            attempt, question = asked[0]
            note(f"Attempt {attempt.folder.path.name} has a question.")
            left_open.update([(attempt.id, question.id)] * (not ask_person(attempt, question, False)))
            continue
        if not any(map(_gets_on, attempts)) or (any(one.waiting for one in attempts) and all(map(_is_held, attempts))):
            deadline = min(deadline, time.monotonic() + _RUNNER_EXIT_SECONDS)
            if time.monotonic() > deadline or not any(one.finished and one.pid for one in attempts):
                return
        sleeper.follow(*(one for one in attempts if one.pid or not one.finished))
        sleeper.sleep(None if deadline == float("inf") else _RUNNER_EXIT_SECONDS)


def _gets_on(attempt: Run) -> bool:
    return attempt.status == "running"


def _is_held(attempt: Run) -> bool:
    """One that waits for its turn may wait for one that waits for a person."""
    return not _gets_on(attempt) or any(one.blocked for one in attempt.record.open.values())


def _standing(attempt: Run) -> str:
    of = attempt.header.attempt
    assert of
    blocked = activation.blocked if (activation := attempt.record.open.get(of.node)) else None
    who = ", ".join([*attempt.header.agents.values(), *attempt.header.models.values()])
    return f"Attempt {of.number} ({one_line(who)}): " + (f"waiting, because {blocked}" if blocked else attempt.status)
