"""Does once, before a process forks, what each fork would otherwise do for itself."""

import importlib
import sys

from pydantic import BaseModel

# What Specflow, or one of its libraries, imports only when it needs it.
LATE_IMPORTS = [
    *("anyio._backends._asyncio", "anyio.from_thread", "concurrent.futures.thread", "encodings.utf_8_sig"),
    *("jinja2", "jsonschema", "platformdirs", "psutil", "regex"),
]


def preload():
    """For the modules of Specflow that are imported by now."""
    for name in LATE_IMPORTS:
        importlib.import_module(name)
    for name, module in list(sys.modules.items()):
        for value in list(vars(module).values()) if name.startswith("specflow_ls.") else []:
            if isinstance(value, type) and issubclass(value, BaseModel) and value.__module__ == name:
                value.model_rebuild(raise_errors=False)
    sys.modules["specflow_ls.runs.store.journal"]._any_event()
    parser = (main := sys.modules["specflow_ls.cli.main"]).build_parser()
    main.build_parser = lambda: parser
