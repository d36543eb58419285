"""What a person is told once a continued run has begun."""

from collections.abc import Iterator

from specflow_ls.engine.naming import lasting_address
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.restore_report import report_lines
from specflow_ls.service.continuing import Continuation
from specflow_ls.text import counted

_MOST_LISTED = 30


def continuation_notes(earlier: Run, continuation: Continuation) -> Iterator[str]:
    folder, restored, notes = continuation
    if restored and (lines := report_lines(restored, _MOST_LISTED)):
        yield "\n".join(
            [f"Restored {counted(len(restored['files']), 'file')}{':' if restored['files'] else '.'}", *lines]
        )
    if restored and restored["files"] and (rewind := (header := open_run(folder).header).rewind):
        back = f"undo {folder.id} --to {lasting_address(header.again_from or '')} --activation {rewind.activation}"
        yield f"For the files of run {earlier.id} again:\n  specflow {back}\n  specflow redo {earlier.id}"
    yield from notes
