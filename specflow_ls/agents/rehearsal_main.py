"""Usage: python -m specflow_ls.agents.rehearsal_main FOLDER, where FOLDER keeps the rehearsal agent's sessions."""

import sys
from pathlib import Path

import anyio

from specflow_ls.agents.startup import make_sdk_import_cheaper

if __name__ == "__main__":
    make_sdk_import_cheaper()
    from specflow_ls.agents.rehearsal_agent import serve

    anyio.run(serve, Path(sys.argv[1]))
