"""Whether the file still has a run's workflow. An editor asks after each keystroke, so a snapshot is read once."""

from collections.abc import Mapping
from functools import lru_cache

from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.snapshot import differs, first_text, prompts_differ

_first_text = lru_cache(maxsize=32)(first_text)


def last_taken(run: Run) -> tuple[str, Mapping[str, str]]:
    """The file's text and prompt files as the run last took them: at its start, or when it went on."""
    taken = next((one for one in reversed(run.record.revisions) if one.from_file or one.file_text), None)
    return (taken.file_text or taken.text, taken.files) if taken else (_first_text(run.folder), run.first_header.files)


def has_text(run: Run, text: str, files: Mapping[str, str]) -> tuple[bool, bool]:
    """Whether that is what the run last took from the file, and whether it is what the run has now."""

    def is_same(other: str, kept: Mapping[str, str]) -> bool:
        return (text == other or not differs(text, other)) and not prompts_differ(files, kept)

    try:
        is_taken = is_same(*last_taken(run))
    except Refusal:
        return True, True
    return is_taken, is_same(run.record.revisions[-1].text, run.header.files) if run.record.revisions else is_taken


def is_edited(run: Run, text: str, files: Mapping[str, str]) -> bool:
    """Whether the file has edits that the run lacks."""
    return not any(has_text(run, text, files))
