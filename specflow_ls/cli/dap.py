"""`specflow dap`."""

from argparse import Namespace

from specflow_ls.cli import exits
from specflow_ls.dap.adapter import serve


def dap(_: Namespace) -> int:
    serve()
    return exits.SUCCESS
