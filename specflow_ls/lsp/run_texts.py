"""Whether the editor still has a run's workflow. It is asked after each keystroke, so a snapshot is read only once."""

from collections.abc import Mapping
from functools import lru_cache

from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.snapshot import differs, first_text, prompts_differ

_first_text = lru_cache(maxsize=32)(first_text)


def has_text(run: Run, text: str, files: Mapping[str, str]) -> tuple[bool, bool]:
    """Whether that is what the run began with, and whether it is what the run has now."""

    def is_same(other: str, kept: Mapping[str, str]) -> bool:
        return (text == other or not differs(text, other)) and not prompts_differ(files, kept)

    try:
        is_first = is_same(_first_text(run.folder), run.first_header.files)
    except Refusal:
        return True, True
    return is_first, is_same(run.record.revisions[-1].text, run.header.files) if run.record.revisions else is_first
