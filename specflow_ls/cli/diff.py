"""`specflow diff`."""

import sys
from argparse import Namespace
from contextlib import suppress

from specflow_ls.cli import exits
from specflow_ls.cli.named_run import SHORTEST_TELLING_PREFIX, named_run, workspaces_with_runs
from specflow_ls.cli.notes import note
from specflow_ls.cli.parser import LAST
from specflow_ls.engine.addresses import Address
from specflow_ls.refusal import Refusal
from specflow_ls.runs.changes import Form, patch_of
from specflow_ls.runs.observe import Run, find_among, find_attempt, open_run
from specflow_ls.text import inert


def diff(arguments: Namespace) -> int:
    run, node = _subject(arguments)
    if arguments.attempt:
        run = open_run(find_attempt(run.folder, arguments.attempt))
    if node is None and arguments.activation:
        raise Refusal("An activation needs its node. Name that too.", "invalid-input")
    form: Form = "stat" if arguments.stat else "binary" if arguments.binary else "patch"
    patch = patch_of(run, node, arguments.activation, form)
    if sys.stdout.isatty():
        print(inert(patch.data.decode(errors="replace")), end="")
    else:
        sys.stdout.buffer.write(patch.data)
        if form == "patch" and b"\nBinary files " in patch.data:
            note("Git cannot apply this patch, since it lacks the binary files. --binary includes them.")
    for line in patch.notes:
        note(line)
    return exits.SUCCESS


def _subject(arguments: Namespace) -> tuple[Run, Address | None]:
    """One word is a run, or else a node of the last run."""
    word = arguments.run
    if arguments.node is not None or word == LAST:
        return named_run(arguments), arguments.node
    last, named = open_run(find_among(workspaces_with_runs(), LAST)), None
    with suppress(Refusal):
        named = named_run(arguments)
    if named and (len(word) >= SHORTEST_TELLING_PREFIX or word not in last.record.nodes):
        return named, None
    is_like_an_id = len(word) >= SHORTEST_TELLING_PREFIX and not word.strip("0123456789abcdef-")
    return (named_run(arguments), None) if is_like_an_id and word not in last.record.nodes else (last, word)
