"""`specflow status`."""

import json
from argparse import Namespace
from collections.abc import Iterator

from specflow_ls.cli import exits
from specflow_ls.cli.named_run import run_and_node
from specflow_ls.cli.narration import heading, is_failure_end, outcome_lines
from specflow_ls.cli.results import output_lines
from specflow_ls.cli.table import print_table
from specflow_ls.engine.addresses import Address, index_of, is_at_or_inside
from specflow_ls.runs.items import SHORT_LIST, item_value, tally
from specflow_ls.runs.observe import Run, tell_revision
from specflow_ls.runs.status import item_counts, with_children
from specflow_ls.runs.undone import undone_nodes
from specflow_ls.text import inert, listed, one_line

_MOST_CHANGES = 20  # of the lines on what is inside calls and items


def status(arguments: Namespace) -> int:
    run, node = run_and_node(arguments)
    if node is not None:
        run.node_called(node)
    if arguments.json:
        print(json.dumps(run.summary() if node is None else with_children(run, node), indent=2))
    else:
        print(heading(run))
        names = [node] if node else [name for name in run.record.nodes if "/" not in name]
        rows = [row for name in names for row in _rows(run, name, "", is_whole=node is not None)]
        print_table([("NODE", "STATUS", "ACTIVATIONS", "USED", "RESULT"), *rows])
        if node and (error := run.record.nodes[node].error):
            print(inert(error))
        for line in _change_lines(run, node):
            print(line)
        for number, revised in enumerate(run.record.revisions, 2):
            print(tell_revision(number, revised))
        if undone := undone_nodes(run):
            taken = listed([*map(run.shown, undone)])
            print(f'The changes of {taken} were taken back. "specflow redo {run.id}" brings them back.')
        print("\n".join(outcome_lines(run, output_lines(run))[: 1 if node else None]))
    return exits.FAILED if run.damage else exits.SUCCESS


def _rows(run: Run, name: Address, indent: str, *, is_whole: bool = False) -> Iterator[tuple[str, ...]]:
    """Unless it `is_whole`, an item that has succeeded stays closed, and a long list shows only the others."""
    record, node = run.record, run.record.nodes[name]
    value = f" ({item_value(record, name, 30)})" if record.is_item(name) else ""
    yield (
        indent + run.shown(name) + value,
        _status(run, name),
        str(node.activations or ""),
        str(node.usage),
        _gist(run, name),
    )
    if node.inside is None or (value and node.status == "success" and not is_whole):
        return
    shown = children = sorted(node.inside.children, key=lambda one: index_of(one) or 0)
    if value and not is_whole:
        begun = (one for one in children if record.nodes[one].activations)
        shown = children = [one for one in begun if run.header.nodes[one].kind != "start"]
    if len(children) > SHORT_LIST and not node.inside.opened and not is_whole:
        shown = [one for one in children if record.nodes[one].status != "success"][:SHORT_LIST]
    for child in shown:
        yield from _rows(run, child, f"{indent}  ")
    if more := len(children) - len(shown):
        yield f"{indent}  {more:,} more", "", "", "", f"specflow status {run.id} {run.shown(name)}"


def _change_lines(run: Run, within: Address | None) -> Iterator[str]:
    inner = 0
    for name, activations in run.record.evidence.changes.items():
        is_meant = name in run.record.nodes and (within is None or is_at_or_inside(name, within))
        for number, changes in ((number, changes) for number, changes in activations.items() if changes and is_meant):
            inner += "/" in name
            if within or "/" not in name or inner <= _MOST_CHANGES:
                files = listed([f"{change.path} ({change.status})" for change in changes.values()])
                which = f", activation {number}," if run.record.nodes[name].activations > 1 else ""
                yield f"{run.shown(name)}{which} changed: {files}"
    if not within and inner > _MOST_CHANGES:
        yield f"Inside calls and items, {inner - _MOST_CHANGES:,} more changed files."


def _status(run: Run, name: Address) -> str:
    is_failure = run.record.nodes[name].activations and is_failure_end(run, name, run.record.revision)
    return "reached" if is_failure else run.node_status(name)


def _gist(run: Run, name: Address) -> str:
    node, activation = run.record.nodes[name], run.record.open.get(name)
    if activation and activation.blocked:
        return f"waiting, because {activation.blocked}"
    if counts := item_counts(run.record, name):
        return tally(counts)
    if node.error and node.status == "error":
        return one_line(f"handled: {node.error}" if node.branch and not run.record.is_item(name) else node.error, 60)
    if node.activations and is_failure_end(run, name, run.record.revision):
        return "ends in failure"
    if branch := node.branch or (activation and activation.picked):
        return one_line(f"{branch}: {node.reason}" if node.reason else branch, 60)
    return one_line(node.error or (node.output if not activation or activation.has_result else "") or "", 60)
