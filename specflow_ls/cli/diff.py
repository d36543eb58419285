"""`specflow diff`."""

import sys
from argparse import Namespace

from specflow_ls.cli import exits
from specflow_ls.cli.named_run import run_and_node
from specflow_ls.cli.notes import note
from specflow_ls.refusal import Refusal
from specflow_ls.runs.changes import Form, patch_of
from specflow_ls.runs.observe import find_attempt, open_run
from specflow_ls.text import inert


def diff(arguments: Namespace) -> int:
    run, node = run_and_node(arguments, expects_node=True)
    if arguments.attempt:
        run = open_run(find_attempt(run.folder, arguments.attempt))
    if arguments.total and (node is None or arguments.activation):
        raise Refusal("--total is for all the activations of a node. Name a node, and no activation.", "invalid-input")
    if node is None and arguments.activation:
        raise Refusal("An activation needs its node. Name that too.", "invalid-input")
    form: Form = "stat" if arguments.stat else "binary" if arguments.binary else "patch"
    patch = patch_of(run, node, "all" if arguments.total else arguments.activation, form)
    if sys.stdout.isatty():
        print(inert(patch.data.decode(errors="replace")), end="")
    else:
        sys.stdout.buffer.write(patch.data)
        if form == "patch" and b"\nBinary files " in patch.data:
            note("Git cannot apply this patch, since it lacks the binary files. --binary includes them.")
    if node and not (patch.data or arguments.total or arguments.activation) and run.record.evidence.total_of(node):
        note("Its last activation changed nothing. --total prints what all of them changed.")
    for line in patch.notes:
        note(line)
    return exits.SUCCESS
