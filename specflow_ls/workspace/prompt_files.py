"""Reads the files that a workflow's steps take their prompts from."""

import os
from collections.abc import Mapping
from pathlib import Path

from specflow_ls.refusal import Refusal
from specflow_ls.text import quoted
from specflow_ls.workspace.reading import MB, read_text


def prompt_path(workflow: Path, name: str) -> Path:
    return Path(os.path.normpath(workflow.absolute().parent / name.replace("\\", "/")))


def read_prompt_file(workflow: Path, root: Path, buffers: Mapping[Path, str], name: str) -> str:
    """`buffers` has the texts that an editor holds."""
    called, path = f"The prompt file {quoted(name)}", prompt_path(workflow, name)
    try:
        # A workflow may have come with a clone, and must not send an agent a file from elsewhere, such as a key.
        real, homes = Path(os.path.realpath(path)), (root, workflow.absolute().parent)
        if not any(real.is_relative_to(os.path.realpath(home)) for home in homes):
            raise Refusal(f"{called} lies outside the workspace and the workflow's folder.", "untrusted")
        return buffers[path].replace("\r\n", "\n") if path in buffers else read_text(path, MB)
    except FileNotFoundError as error:
        raise Refusal(f"{called} does not exist. Its path starts at the workflow's folder.", "not-found") from error
    except OSError as error:
        raise Refusal(f"{called} cannot be read: {error.strerror}.", "storage") from error
    except ValueError as error:
        why = "is not UTF-8. Save it as UTF-8" if isinstance(error, UnicodeDecodeError) else "has no valid name"
        raise Refusal(f"{called} {why}.", "invalid-input") from error
