"""Starts a runner, detached from whoever asks for it."""

import json
import os
import subprocess
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue

from specflow_ls.refusal import Refusal
from specflow_ls.runs.detaching import start_runner, take_early_runner
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.origin import claim
from specflow_ls.workspace.local_files import open_private
from specflow_ls.workspace.reading import read_text

READY, BUSY = "ready", "busy"
_PATIENCE_SECONDS = 60


def launch(folder: RunFolder, journal: bytes = b"") -> None:
    """Returns once a runner holds the run's lock, be it this one or another. `journal` begins a new run."""
    if not journal:
        claim(folder)
    root, said = folder.workspace.root, ""
    if early := take_early_runner():
        said = _answer(early, json.dumps([str(root), folder.id, dict(os.environ)]).encode() + b"\n" + journal)
    if not said:  # also if the early one has died, since only this one's every word goes to the run's log
        try:
            with open(folder.runner_stderr, "ab", opener=open_private) as stderr:
                go_between = start_runner([str(root), folder.id], root, stderr)
        except OSError as error:
            raise Refusal(f"The runner could not be started: {error}", "unavailable") from error
        said = _answer(go_between, journal)
    if said not in (READY, BUSY):
        raise Refusal(said or f"The runner could not be started: {_last_words(folder)}", "unavailable")


def _last_words(folder: RunFolder) -> str:
    return read_text(folder.runner_stderr, errors="replace").strip().rpartition("\n")[2]


def _answer(go_between: "subprocess.Popen[bytes]", message: bytes) -> str:
    answers = SimpleQueue[str]()
    threading.Thread(target=lambda: answers.put(_ask(go_between, message)), daemon=True).start()
    try:
        return answers.get(timeout=_PATIENCE_SECONDS)
    except Empty as error:
        raise Refusal(
            f"The runner could not be started: it did not answer in {_PATIENCE_SECONDS} seconds.", "unavailable"
        ) from error


def _ask(go_between: "subprocess.Popen[bytes]", message: bytes) -> str:
    """The end of the output comes only with the runner's on Windows, where a venv's python.exe holds the pipe too."""
    assert go_between.stdin and go_between.stdout
    with go_between:
        with suppress(OSError), go_between.stdin:  # a runner that has crashed reads nothing
            go_between.stdin.write(message)
        said = go_between.stdout.readline().decode(errors="replace")
        if said.strip() not in (READY, BUSY):
            said += go_between.stdout.read().decode(errors="replace")
    return said.strip()
