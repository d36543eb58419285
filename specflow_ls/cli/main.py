"""The programs' entry points."""

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from types import ModuleType
from typing import NoReturn

from specflow_ls import __version__
from specflow_ls.cli import exits
from specflow_ls.cli.arguments import build_parser, parse_arguments
from specflow_ls.cli.notes import complain
from specflow_ls.cli.streams import prepare_streams
from specflow_ls.debug_log import start_logging
from specflow_ls.refusal import Refusal
from specflow_ls.workspace.git.environment import drop_hook_variables


def main(argv: Sequence[str] | None = None) -> NoReturn:
    drop_hook_variables()
    prepare_streams()
    start_logging()
    parser = build_parser()
    words = list(sys.argv[1:] if argv is None else argv)
    if "_ARGCOMPLETE" in os.environ:  # a shell asks for completions, and gets nothing else
        import_quickly("specflow_ls.cli.completion").complete(parser, words)
    arguments = parse_arguments(parser, words or ["serve"])
    if arguments.command is None:
        parser.print_help()
        sys.exit(exits.SUCCESS)
    if arguments.command == "version":
        print(__version__)
        sys.exit(exits.SUCCESS)
    try:
        with _preparing(arguments.command):
            code = handler_of(arguments)(arguments)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = exits.FAILED
    except (Refusal, OSError) as refusal:
        complain(refusal)
        code = exits.FAILED if getattr(refusal, "code", None) == "conflict" else exits.NOT_STARTED
    except KeyboardInterrupt:
        code = exits.CTRL_C
    hold = os.environ.get("SPECFLOW_HOLD_TERMINAL")
    if hold and (code != exits.SUCCESS or hold == "always") and sys.stdin.isatty():
        # An editor closes a terminal when its program exits, and the message with it.
        print("Press Enter to close this terminal.", file=sys.stderr)
        sys.stdin.readline()
    gc.freeze()  # spares the collection at exit
    sys.exit(code)


def _preparing(command: str) -> AbstractContextManager[None]:
    if command != "run":
        return nullcontext()
    from specflow_ls.runs.detaching import early_runner

    return early_runner()


def handler_of(arguments: argparse.Namespace) -> Callable[[argparse.Namespace], int]:
    module, function = arguments.handler.split(":")
    handler: Callable[[argparse.Namespace], int] = getattr(import_quickly(f"specflow_ls.cli.{module}"), function)
    return handler


def aflow() -> NoReturn:
    main(sys.argv[1:] if sys.argv[1:] in (["--version"], ["-v"]) else ["chat", *sys.argv[1:]])


def serve_lsp() -> None:
    parser = argparse.ArgumentParser(prog="specflow-ls", description="The Specflow language server, on stdio.")
    parser.add_argument("-v", "--version", action="version", version=__version__)
    parser.add_argument("--stdio", action="store_true", help="accepted, since stdio is the only transport")
    parser.add_argument("--clientProcessId", help=argparse.SUPPRESS)
    parser.parse_args()
    drop_hook_variables()
    gc.disable()  # until the server is imported
    importlib.import_module("specflow_ls.lsp.quick_types").import_types()
    import_quickly("specflow_ls.lsp.main").serve()


def import_quickly(module: str) -> ModuleType:
    """Imports make many objects and no garbage, so collecting meanwhile only costs time."""
    gc.disable()
    try:
        return importlib.import_module(module)
    finally:
        gc.freeze()
        gc.enable()
