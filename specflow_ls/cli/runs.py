"""`specflow runs`."""

import gc
import json
import sys
import time
from argparse import Namespace

from specflow_ls.cli import exits
from specflow_ls.cli.named_run import workspaces_with_runs
from specflow_ls.cli.notes import complain
from specflow_ls.cli.table import print_table
from specflow_ls.cli.workspace import current_workspace
from specflow_ls.engine.usage import Usage
from specflow_ls.refusal import Refusal
from specflow_ls.runs.handled import with_failures
from specflow_ls.runs.index import statuses
from specflow_ls.runs.status import Status
from specflow_ls.text import counted, inert, one_line
from specflow_ls.workflow.fields import seconds


def runs(arguments: Namespace) -> int:
    if arguments.prune or arguments.older_than:
        return _prune(arguments)
    gc.disable()  # many objects and no cycles
    found, faults = statuses(*workspaces_with_runs())
    for fault in faults:
        complain(fault)
    if arguments.json:
        print(json.dumps(found))
    elif not found:
        print("There are no runs yet.")
    else:
        print_table([("RUN", "WORKFLOW", "STATUS", "STARTED", "USED"), *map(_row, found)])
    return exits.SUCCESS


def _row(run: Status) -> tuple[str, ...]:
    started = time.strftime("%Y-%m-%d %H:%M", time.localtime(run["createdAt"]))
    spent = run["usage"]
    usage = Usage(spent["turns"], spent["seconds"], spent["tokens"], spent["costUsd"])
    status, used = (f"{run['status']} (rehearsal)", "") if run["rehearsal"] else (run["status"], str(usage))
    status += with_failures([one["nodeId"] for one in run["handledFailures"]])
    return run["id"], one_line(run["workflowId"]), status, started, used


def _prune(arguments: Namespace) -> int:
    from specflow_ls.service.pruning import prune

    if not arguments.prune:
        raise Refusal("--older-than goes with --prune.", "invalid-input")
    age = arguments.older_than or "30d"
    try:
        limit = seconds(age)
    except ValueError as expected:
        raise Refusal(f"--older-than takes {expected}.") from expected
    pruned = prune(current_workspace(), limit)
    removed = f"Removed {counted(len(pruned.removed), 'run')} that ended over {age} ago."
    print(json.dumps(pruned.removed) if arguments.json else removed)
    lines = [f"Run {run_id} is kept: {why}." for run_id, why in pruned.kept.items()]
    for line in [*lines, '"specflow rm --force RUN" removes a run with all that it keeps.'] if lines else ():
        print(inert(line), file=sys.stderr if arguments.json else sys.stdout)
    return exits.SUCCESS
