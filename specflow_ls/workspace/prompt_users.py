"""Which workflows take a prompt from a file."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import KeyPath, Scalar, child, items_at, keys_at, text_at
from specflow_ls.workspace.prompt_files import prompt_path
from specflow_ls.workspace.workflow_files import Unreadable, read_workflow_text


def named_prompts(text: str) -> dict[KeyPath, str]:
    """The name of each prompt file, by its place in the workflow."""
    may_name_one = "promptFile" in text or "\\" in text  # an escape can spell any key
    root, found = parse(text).root if may_name_one else None, dict[KeyPath, str]()
    steps = (node for node in keys_at(root, "nodes") if text_at(root, "nodes", node, "kind") == "step")
    for path in (("nodes", step, "promptFile") for step in steps):
        places: list[KeyPath] = [path, *((*path, index) for index in range(len(items_at(root, *path))))]
        for place in places:
            if isinstance(name := child(root, *place), Scalar) and name.text and "\0" not in name.text:
                found[place] = name.text
    return found


def prompts_of(workflow: Path) -> set[str]:
    """As real paths."""
    with suppress(Unreadable):
        names = named_prompts(read_workflow_text(workflow)).values()
        return {os.path.realpath(prompt_path(workflow, name)) for name in names}
    return set()


def users_of(prompt: Path, workflows: Iterable[Path]) -> list[Path]:
    return [workflow for workflow in workflows if os.path.realpath(prompt) in prompts_of(workflow)]
