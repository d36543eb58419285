"""`specflow mcp`."""

import os
from argparse import Namespace
from functools import partial
from pathlib import Path

import anyio

from specflow_ls.cli import exits
from specflow_ls.conversations.asking import ADDRESS_NAME, ask_host
from specflow_ls.mcp.server import serve
from specflow_ls.refusal import Refusal
from specflow_ls.text import quoted
from specflow_ls.workspace.layout import find_workspace


def mcp(arguments: Namespace) -> int:
    if not (root := Path(arguments.root or ".").resolve()).is_dir():
        raise Refusal(f"{quoted(arguments.root)} is not a folder.")

    def note(run_id: str) -> None:
        if arguments.note_runs:
            with open(arguments.note_runs, "a", encoding="utf-8") as file:
                file.write(f"{run_id}\n")

    host = os.environ.pop(ADDRESS_NAME, None)  # which no run is to inherit
    anyio.run(serve, find_workspace(root, root), arguments.permissions, note, partial(ask_host, host) if host else None)
    return exits.SUCCESS
