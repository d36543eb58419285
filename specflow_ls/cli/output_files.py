"""`--output NAME=FILE`."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from specflow_ls.cli.notes import complain, note
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.outputs import RESULT, final_outputs, output_text
from specflow_ls.text import listed, quoted, suggestion
from specflow_ls.workflow.secrets import MASK
from specflow_ls.workspace.writing import check_writable, replace_file

Wanted = Iterable[tuple[str, str]]  # an output's name, and its file


def check_output_files(wanted: Wanted, declared: Collection[str], root: Path) -> None:
    """Before the run starts, so that a slip costs no turn."""
    names, taken = declared or [RESULT], dict[str, str]()
    for name, file in wanted:
        if name not in names:
            raise Refusal(f"The workflow has no output {quoted(name)}. {suggestion(name, names)}", "not-found")
        path = _path(file, root)
        if _is_stream(path):
            continue
        if taken.setdefault(os.path.realpath(path), name) != name:
            raise Refusal(f"Two outputs cannot both go to {quoted(file)}.", "invalid-input")
        holder = next(folder for folder in path.parents if os.path.lexists(folder))
        if path.is_dir() or file.endswith(("/", os.sep)):
            raise Refusal(f"{quoted(file)} is a folder. --output takes NAME=FILE.", "invalid-input")
        if not (holder.is_dir() and os.access(holder, os.W_OK)):
            raise Refusal(f"{quoted(file)} cannot be written, since {holder} is no writable folder.", "storage")


def write_output_files(wanted: Wanted, run: Run) -> bool:
    """False if a file is not as it should be. A run that is no success leaves the file of a missing value alone."""
    outputs, root, has_worked = final_outputs(run), run.folder.workspace.root, True
    for name, file in wanted:
        try:
            path = _path(file, root)
            if (value := outputs.get(name)) is None and run.status != "success":
                yet = " yet" * (not run.finished)
                complain(f"The output {quoted(name)} has no value{yet}, so {quoted(file)} is not written.")
                continue
            data = (output_text(value) + "\n" * (not isinstance(value, str))).encode(errors="replace")
            if _is_stream(path):
                with path.open("ab") as stream:
                    stream.write(data)
            elif run.header.rehearsal:
                note(f"A rehearsal changes no file, so {quoted(file)} is not written.")
                continue
            else:
                replace_file(root, path, data, anywhere=True)
            if masked := [*dict.fromkeys(MASK.findall(output_text(value)))]:
                note(f"{quoted(file)} has a mask in place of a secret: {listed(masked)}.")
        except (Refusal, OSError) as fault:
            why = f"{fault.strerror}." if isinstance(fault, OSError) else fault
            complain(f"The output {quoted(name)} cannot be written to {quoted(file)}: {why}")
            has_worked = False
    return has_worked


def _path(file: str, root: Path) -> Path:
    path = Path(os.path.expanduser(file)).absolute()
    return path if _is_descriptor(path) else check_writable(root, path, anywhere=True)


def _is_descriptor(path: Path) -> bool:
    """Such as /dev/stdout, which may lead to a log that must not be replaced."""
    return path.parts[1:2] in (("dev",), ("proc",)) and ".." not in path.parts and path.is_symlink()


def _is_stream(path: Path) -> bool:
    return _is_descriptor(path) or (path.exists() and not path.is_file() and not path.is_dir())
