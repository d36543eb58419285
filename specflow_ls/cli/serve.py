"""`specflow serve`."""

import sys
import threading
import webbrowser
from argparse import Namespace
from contextlib import suppress

import anyio

from specflow_ls.cli import exits
from specflow_ls.cli.here import current_workspace
from specflow_ls.panel.desk import DiskDesk
from specflow_ls.panel.requests import Panel
from specflow_ls.web.site import Site


def serve(arguments: Namespace) -> int:
    site = Site(Panel(DiskDesk(current_workspace())), arguments.port)
    print(site.address())
    if sys.stderr.isatty():
        print(
            'Open this in a browser. Ctrl-C ends the page, and no run. "specflow -h" lists commands.', file=sys.stderr
        )
    if arguments.open:
        threading.Thread(target=webbrowser.open, args=[site.address()], daemon=True).start()
    with suppress(KeyboardInterrupt):
        anyio.run(site.serve)
    return exits.SUCCESS
