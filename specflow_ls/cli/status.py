"""`specflow status`."""

import json
from argparse import Namespace

from specflow_ls.cli import exits
from specflow_ls.cli.named_run import named_run
from specflow_ls.cli.narration import heading, is_failure_end, outcome_lines
from specflow_ls.cli.results import output_lines
from specflow_ls.cli.table import print_table
from specflow_ls.engine.addresses import Address
from specflow_ls.runs.observe import Run, tell_revision
from specflow_ls.runs.undone import undone_nodes
from specflow_ls.text import listed, one_line


def status(arguments: Namespace) -> int:
    run = named_run(arguments)
    if arguments.json:
        print(json.dumps(run.summary(), indent=2))
    else:
        print(heading(run))
        rows = [
            (name, _status(run, name), str(node.activations or ""), str(node.usage), _gist(run, name))
            for name, node in run.record.nodes.items()
        ]
        print_table([("NODE", "STATUS", "ACTIVATIONS", "USED", "RESULT"), *rows])
        for name, activations in run.record.evidence.changes.items():
            for number, changes in ((number, changes) for number, changes in activations.items() if changes):
                files = listed([f"{change.path} ({change.status})" for change in changes.values()])
                which = f", activation {number}," if run.record.nodes[name].activations > 1 else ""
                print(f"{name}{which} changed: {files}")
        for number, revised in enumerate(run.record.revisions, 2):
            print(tell_revision(number, revised))
        if undone := undone_nodes(run):
            print(f'The changes of {listed(undone)} were taken back. "specflow redo {run.id}" brings them back.')
        print("\n".join(outcome_lines(run, output_lines(run))))
    return exits.FAILED if run.damage else exits.SUCCESS


def _status(run: Run, name: Address) -> str:
    is_failure = run.record.nodes[name].activations and is_failure_end(run, name, run.record.revision)
    return "reached" if is_failure else run.node_status(name)


def _gist(run: Run, name: Address) -> str:
    node, activation = run.record.nodes[name], run.record.open.get(name)
    if activation and activation.blocked:
        return f"waiting, because {activation.blocked}"
    if node.error and node.status == "error":
        return one_line(f"handled: {node.error}" if node.branch else node.error, 60)
    if node.activations and is_failure_end(run, name, run.record.revision):
        return "ends in failure"
    if branch := node.branch or (activation and activation.picked):
        return one_line(f"{branch}: {node.reason}" if node.reason else branch, 60)
    return one_line(node.error or (node.output if not activation or activation.has_result else "") or "", 60)
