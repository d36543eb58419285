"""`specflow output`."""

import sys
from argparse import Namespace

from specflow_ls.cli import exits
from specflow_ls.cli.named_run import named_run
from specflow_ls.refusal import Refusal
from specflow_ls.text import inert, listed, quoted


def output(arguments: Namespace) -> int:
    run, typed = named_run(arguments), arguments.node
    name = run.address(typed)
    run.check_undamaged()
    node, status = run.node_called(name), run.node_status(name)
    if node.output is None:
        others = [run.shown(other) for other, one in run.record.nodes.items() if one.output is not None]
        advice = f" These have one: {listed(others)}." if others else ""
        raise Refusal(f"Node {quoted(typed)} of run {run.id} has no output. Its status is {status}.{advice}")
    text = inert(node.output) if sys.stdout.isatty() else node.output
    print(text, end="" if text.endswith("\n") or not text else "\n")
    if status == "success":
        return exits.SUCCESS
    # A script must not take an earlier pass's reply, or one that was turned down, for the result.
    print(f"specflow: The status of {quoted(typed)} is {status}, so this output is not final.", file=sys.stderr)
    return exits.FAILED if run.finished or status == "error" else exits.WAITING
