"""Saves unsaved work under a telling name, and tells the design's conversations when its version changes."""

from contextlib import suppress
from pathlib import Path

from specflow_ls.conversations.news import add_news
from specflow_ls.conversations.store import FORMAT, SESSION, claim_conversation, conversations_in
from specflow_ls.designer.masking import known_secrets
from specflow_ls.designer.messages import wording
from specflow_ls.designer.projects import OWN_FOLDER, DesignProject, conversations_of
from specflow_ls.designer.replies import Saved
from specflow_ls.designer.versions import History, Version
from specflow_ls.refusal import Refusal
from specflow_ls.runs.store.log import conversation
from specflow_ls.text import listed, one_line

_MOST_NAMED = 20
_CHANGES = {"M": "Changed", "A": "Added", "D": "Removed"}


def keep_unsaved(project: DesignProject, occasion: str) -> None:
    """As an automatic version, named after the last message that went into it, or else after its files."""
    (history := History(project)).begin()
    current, unsaved = history.current(), history.unsaved()
    asked = _last_message(project, since=history.arrived_at() if current else 0)
    about = f"after: {one_line(asked, 80)}" if asked else f"in {one_line(listed(unsaved), 80)}"
    history.save(f"Unsaved work {about}", occasion=occasion)


def go_on_from(project: DesignProject, version_id: str, note: str) -> None:
    """`note` names the state that is left behind, whether or not that was saved before."""
    target = (history := History(project)).named(version_id)
    tell_of_checkouts(project)
    if note.strip():
        history.save(note, even_unchanged=True)
    else:
        keep_unsaved(project, f"before going to {version_id[:7]}")
    left = history.current()
    changes = history.changes_to(version_id)
    history.go_to(version_id)
    history.mark_told()
    if changes or (left and left.id != target.id):
        _tell_conversations(project, target, left, changes)


def tell_of_checkouts(project: DesignProject) -> None:
    """Those that were made with git itself. A history that git cannot read holds up no message."""
    with suppress(Refusal, OSError):
        left = (history := History(project)).left_untold()
        if left and (current := history.current()) and (changes := history.changes_to(current.id, left)):
            _tell_conversations(project, current, None, changes)
        history.mark_told()


def saved_state(project: DesignProject) -> Saved | None:
    """None if git cannot tell. The list of versions then has its words."""
    with suppress(Refusal, OSError):
        current, unsaved = (history := History(project)).current(), history.unsaved()
        if current is None:  # a new project has its settings, which are no work
            unsaved = [name for name in unsaved if not name.startswith(f"{OWN_FOLDER}/")]
        return {
            "version": _title(current) if current else None,
            "unsaved": [one_line(name) for name in unsaved[:_MOST_NAMED]],
            "count": len(unsaved),
        }
    return None


def signs_of_history(project: DesignProject) -> list[Path]:
    """One of them changes when a version is saved or gone to, by any program."""
    of_git = ("HEAD", "logs/HEAD", "refs/heads", "index")  # only the log shows a commit to a branch such as "a/b"
    return [*(project.folder / ".git" / name for name in of_git), project.folder / ".gitignore"]


def _title(version: Version) -> str:
    return f"“{one_line(version.note, 120)}” ({version.id[:7]})" if version.note else version.id[:7]


def _last_message(project: DesignProject, since: float) -> str:
    """The log has it with its secrets masked."""
    found = [
        (entry["at"], entry["text"])
        for stored in conversations_in(conversations_of(project))[:1]
        for entry in conversation(stored.log, SESSION)
        if entry["kind"] == "prompt" and entry["at"] >= since
    ]
    return str(found[-1][1]).removeprefix("▸ ") if found else ""


def _tell_conversations(project: DesignProject, to: Version, left: Version | None, changes: dict[str, str]) -> None:
    """All of them, since the person may go on with any."""
    groups = {word: [name for name, how in changes.items() if how == letter] for letter, word in _CHANGES.items()}
    files = " ".join(f"{word}: {listed(names)}." for word, names in groups.items() if names) or "No file differs."
    kept = f" What was there is kept as {_title(left)}." if left else ""
    mask = known_secrets(project.workspace).mask
    shown = mask(f"You went on from the version {_title(to)}.{kept}")
    told = mask(wording("version", version=_title(to), files=files))
    faults = []
    for stored in (one for one in conversations_in(conversations_of(project)) if one.about.format <= FORMAT):
        try:
            with suppress(Refusal):  # one that cannot be gone on with, such as a clone's
                claim_conversation(project.workspace, stored)
                add_news(stored, shown=shown, told=told)
        except OSError as error:
            faults.append(f"“{stored.about.title}” ({error.strerror})")
    if faults:
        raise Refusal(
            f"The design is now at that version, but that could not be stored in the conversation {listed(faults)}. "
            "Tell its agent yourself.",
            "storage",
        )
