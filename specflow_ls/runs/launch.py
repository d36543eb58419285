"""Starts a runner, detached from whoever asks for it."""

import subprocess
import sys
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue

from specflow_ls.system.programs import own_module
from specflow_ls.refusal import Refusal
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.origin import claim
from specflow_ls.system.programs import HIDDEN_CONSOLE
from specflow_ls.workspace.local_files import open_private
from specflow_ls.workspace.reading import read_text

READY, BUSY = "ready", "busy"

# This go-between exits at once. The runner is then in no editor's process tree, group or terminal.
if sys.platform == "win32":
    _DETACHED = f"stdin=0, stdout=1, stderr=2, creationflags={HIDDEN_CONSOLE}"
    _GO_BETWEEN = f"import subprocess, sys; subprocess.Popen(sys.argv[1:], {_DETACHED})"
else:  # importing `subprocess` would take twice as long as all the rest
    _GO_BETWEEN = "import posix, sys\nif not posix.fork(): posix.setsid(); posix.execv(sys.argv[1], sys.argv[1:])"
_PATIENCE_SECONDS = 60


def launch(folder: RunFolder, journal: bytes = b"") -> None:
    """Returns once a runner holds the run's lock, be it this one or another. `journal` begins a new run."""
    if not journal:
        claim(folder)
    runner = [*own_module("specflow_ls.runs.runner"), str(folder.workspace.root), folder.id]
    try:
        with open(folder.runner_stderr, "ab", opener=open_private) as stderr:
            go_between = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _GO_BETWEEN, *runner],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                cwd=folder.workspace.root,
                start_new_session=True,
                creationflags=HIDDEN_CONSOLE,
            )
    except OSError as error:
        raise Refusal(f"The runner could not be started: {error}", "unavailable") from error
    answers = SimpleQueue[str]()
    threading.Thread(target=lambda: answers.put(_ask(go_between, journal)), daemon=True).start()
    try:
        said = answers.get(timeout=_PATIENCE_SECONDS)
    except Empty as error:
        raise Refusal(
            f"The runner could not be started: it did not answer in {_PATIENCE_SECONDS} seconds.", "unavailable"
        ) from error
    if said not in (READY, BUSY):
        last_words = read_text(folder.runner_stderr, errors="replace").strip().rpartition("\n")[2]
        raise Refusal(said or f"The runner could not be started: {last_words}", "unavailable")


def _ask(go_between: "subprocess.Popen[bytes]", journal: bytes) -> str:
    """The end of the output comes only with the runner's on Windows, where a venv's python.exe holds the pipe too."""
    assert go_between.stdin and go_between.stdout
    with go_between:
        with suppress(OSError), go_between.stdin:  # a runner that has crashed reads nothing
            go_between.stdin.write(journal)
        said = go_between.stdout.readline().decode(errors="replace")
        if said.strip() not in (READY, BUSY):
            said += go_between.stdout.read().decode(errors="replace")
    return said.strip()
