"""The prompt files that a model may read, and write beside a draft, and the files that it may call."""

import os
from pathlib import Path

from specflow_ls.refusal import Refusal
from specflow_ls.text import quoted
from specflow_ls.workspace.called_copies import called_paths
from specflow_ls.workspace.layout import is_workflow
from specflow_ls.workspace.prompt_files import prompt_path
from specflow_ls.workspace.prompt_users import named_prompts
from specflow_ls.workspace.reading import MB

_ENDINGS = (".md", ".txt")  # so that none can be a workflow, a test or a setting


def check_readable(workflow: Path, name: str) -> None:
    """A draft can name any file of the workspace, such as an agent file with its keys."""
    if not _is_prompt(workflow, name):
        raise Refusal(f"{quoted(name)} is not shown, since it is no .md or .txt file.", "invalid-input")


def check_named_files(workflow: Path, text: str, before: str) -> None:
    """A test, a finding or a run would show a model what is in a file that it names."""
    for name in {*named_prompts(text).values()} - {*named_prompts(before).values()}:
        if not _is_prompt(workflow, name):
            raise Refusal(f"The name of the prompt file {quoted(name)} must end in .md or .txt.", "invalid-input")
    check_named_calls(workflow, text, before)


def check_named_calls(workflow: Path, text: str, before: str) -> None:
    """The errors of a called file quote it, and any YAML of the workspace could be named, with its keys."""
    for name in {*called_paths(text).values()} - {*called_paths(before).values()}:
        if not is_workflow(prompt_path(workflow, name)):
            raise Refusal(
                f"{quoted(name)} is not called, since it is in no workflow folder and does not end in .specflow.yaml.",
                "invalid-input",
            )


def _is_prompt(workflow: Path, name: str) -> bool:
    return Path(os.path.realpath(prompt_path(workflow, name))).suffix in _ENDINGS


def place_of_prompt(draft: Path, draft_text: str, name: str, text: str) -> Path:
    """Only a file that the draft names, in the draft's own folder."""
    if name not in named_prompts(draft_text).values():
        raise Refusal(f'No step has {quoted(name)} as its "promptFile", so it is not written.', "invalid-input")
    path = prompt_path(draft, name)
    is_inside = path.is_relative_to(draft.parent) and Path(os.path.realpath(path)).is_relative_to(
        draft.parent.resolve()
    )
    if not is_inside or any(part.startswith(".") or ":" in part for part in path.relative_to(draft.parent).parts):
        raise Refusal(
            f"{quoted(name)} is not a plain path inside the draft's folder. Use one such as prompts/ID/plan.md.",
            "invalid-input",
        )
    check_readable(draft, name)
    if len(text.encode(errors="replace")) > MB:
        raise Refusal(f"The prompt file {quoted(name)} is larger than the limit of 1 MB.", "invalid-input")
    return path
