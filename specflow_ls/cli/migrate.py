"""`specflow migrate`."""

import sys
from argparse import Namespace
from pathlib import Path

from specflow_ls.checks.analysis import analyse
from specflow_ls.checks.context import Facts
from specflow_ls.cli import exits
from specflow_ls.cli.notes import complain, note
from specflow_ls.cli.validate import named_workflows, text_lines
from specflow_ls.cli.workspace import current_workspace, shown, workspace_of
from specflow_ls.ide.migration import migrate as migrated
from specflow_ls.refusal import Refusal
from specflow_ls.workspace.layout import is_workflow
from specflow_ls.workspace.reading import read_bytes
from specflow_ls.workspace.writing import check_writable, replace_file


def migrate(arguments: Namespace) -> int:
    paths = named_workflows(arguments.paths)
    for name in arguments.paths if arguments.write else ():  # as typed, since `paths` have their folders resolved
        check_writable(current_workspace().root, Path(name), anywhere=True)
    codes = [_migrate(path, arguments.write, separator=place > 0) for place, path in enumerate(paths)]
    return max(codes)


def _migrate(path: Path, write: bool, separator: bool) -> int:
    try:
        result = migrated(read_bytes(path, named=not is_workflow(path)).decode())  # a BOM and CRLF stay as they are
    except (Refusal, UnicodeDecodeError, OSError) as error:
        cause = "It is not UTF-8." if isinstance(error, UnicodeDecodeError) else error
        complain(f"{shown(path)} was not migrated. {cause}")
        return exits.FAILED
    if not write:
        sys.stdout.buffer.write(b"\n---\n" * separator + result.text.encode())
        sys.stdout.flush()
    elif result.edits:
        replace_file(workspace_of(path).root, path, result.text.encode(), anywhere=True)
    if write or not result.edits:
        note(f"{shown(path)}: {'migrated' if result.edits else 'already version 2'}")
    analysis = analyse(result.text, Facts())
    if result.edits and analysis.errors:
        print("These are left to fix by hand:", *text_lines(path, analysis, ["error"]), sep="\n", file=sys.stderr)
        return exits.FAILED
    return exits.SUCCESS
