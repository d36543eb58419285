"""Reads and checks a workflow file."""

import os
from pathlib import Path

from specflow_ls.checks.analysis import Analysis, analyse
from specflow_ls.checks.finding import Finding
from specflow_ls.checks.subject import Facts, KnownAgents
from specflow_ls.syntax.parse import MAX_BYTES, TOO_LARGE
from specflow_ls.syntax.tree import Span, Tree
from specflow_ls.workspace.layout import in_workflow_folder, workflow_id


def facts_for(path: Path, root: Path, agents: KnownAgents) -> Facts:
    """A name must be an id only in the workflow folders, where workflows are called by it."""
    return Facts(
        agents, workflow_id(path) if in_workflow_folder(path) else None, lambda name: os.path.isfile(root / name)
    )


def analyse_file(path: Path, root: Path, agents: KnownAgents) -> Analysis:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            return _unread("", TOO_LARGE.code, TOO_LARGE.message)
        text = data.decode("utf-8-sig")
    except OSError as error:
        return _unread("", "unreadable", f"The file cannot be read: {error.strerror}.")
    except UnicodeDecodeError as error:
        message = (
            f"The file is not UTF-8: byte 0x{error.object[error.start]:02X} does not belong here. Save it as UTF-8."
        )
        return _unread(error.object[: error.start].decode(), "not-utf8", message)
    return analyse(text, facts_for(path, root, agents))


def _unread(readable: str, code: str, message: str) -> Analysis:
    finding = Finding(code, message, Span(len(readable), len(readable)))
    return Analysis(readable, Tree(None, [], complete=False), [finding])
