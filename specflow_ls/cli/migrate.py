"""`specflow migrate`."""

import sys
from argparse import Namespace
from pathlib import Path

from specflow_ls.checks.analysis import analyse
from specflow_ls.checks.subject import Facts
from specflow_ls.cli import exits
from specflow_ls.cli.here import shown
from specflow_ls.cli.validate import named_workflows, text_lines
from specflow_ls.ide.migration import migrate as migrated
from specflow_ls.refusal import Refusal
from specflow_ls.wording import inert
from specflow_ls.workspace.layout import replace_file


def migrate(arguments: Namespace) -> int:
    paths = named_workflows(arguments.paths)
    codes = [_migrate(path, arguments.write, separator=place > 0) for place, path in enumerate(paths)]
    return max(codes)


def _migrate(path: Path, write: bool, separator: bool) -> int:
    try:
        result = migrated(path.read_bytes().decode())  # a BOM and CRLF stay as they are
    except (Refusal, UnicodeDecodeError, OSError) as error:
        cause = "It is not UTF-8." if isinstance(error, UnicodeDecodeError) else error
        print(inert(f"specflow: {shown(path)} was not migrated. {cause}"), file=sys.stderr)
        return exits.FAILED
    if not write:
        sys.stdout.buffer.write(b"\n---\n" * separator + result.text.encode())
        sys.stdout.flush()
    elif result.edits:
        replace_file(path, result.text.encode())
    if write or not result.edits:
        print(inert(f"{shown(path)}: {'migrated' if result.edits else 'already version 2'}"), file=sys.stderr)
    analysis = analyse(result.text, Facts())
    if result.edits and analysis.errors:
        print("These are left to mend by hand:", *text_lines(path, analysis, ["error"]), sep="\n", file=sys.stderr)
        return exits.FAILED
    return exits.SUCCESS
