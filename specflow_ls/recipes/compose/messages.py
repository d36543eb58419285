"""The messages of a Compose run's commits."""

import json
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from specflow_ls.recipes.compose.progress import Progress
from specflow_ls.text import inert, one_line
from specflow_ls.workspace.git.command import git, said
from specflow_ls.workspace.git.committing import objection_to

_LONGEST_SUBJECT = 120
_WIDTH = 72
_CONVENTIONAL = re.compile(r"(feat|fix|docs|chore|refactor|test|build|ci|perf|style)(\(.+\))?!?: ")
_ENDS_IN_TRAILER = re.compile(r"(\A|\n\n)([\w-]+: .+\n?)+\Z")


class Wording(NamedTuple):
    subject: str
    body: str
    spec_subject: str


def commit_messages(progress: Progress, report: str) -> tuple[str, str]:
    """Of the work and of the spec."""
    written = _written(progress)
    subject, body, spec_subject = written if written and not any(_faults(progress, written)) else _from_goal(progress)
    if progress.spec:  # git reads trailers only in the last paragraph
        parts = [body + ("\n" if _ENDS_IN_TRAILER.search(body) else "\n\n") + f"Spec: {progress.spec_name}"]
    else:
        parts = [_wrapped(report), body]
    return _joined(subject, *parts), _joined(spec_subject)


def message_problems(progress: Progress) -> list[str]:
    """With the agent's words, for it to repair."""
    if (written := _written(progress)) is None:
        return ['No step called "message" has given a subject and a body as JSON.']
    if faults := list(_faults(progress, written)):
        return faults
    work, spec = commit_messages(progress, "")
    texts = {"the message": work, **({'"specSubject"': spec} if progress.spec else {})}
    objections = ((name, objection_to(progress.repository, text)) for name, text in texts.items())
    return [f"The repository's hook refuses {name}:\n{why}" for name, why in objections if why]


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, map(str.strip, paragraphs))) + "\n"


def _wrapped(report: str) -> str:
    """Hooks often refuse long lines, and the report is written only after they were asked. Code stays as it is."""
    lines, is_code = [], False
    for line in report.split("\n"):
        is_code ^= line.lstrip().startswith(("```", "~~~"))
        bullet = re.match(r" *[-*] ", line)
        if is_code or len(line) <= _WIDTH or (line.startswith(("    ", "\t")) and not bullet):
            lines.append(line)
        else:
            indent = " " * (bullet.end() if bullet else 0)
            lines += textwrap.wrap(
                line, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
            )
    return "\n".join(lines)


def _written(progress: Progress) -> Wording | None:
    """Masked once more, since an escape in JSON can hide a secret."""
    last = next((look.node for look in reversed(progress.looks) if look.node in ("message", "reword")), "")
    with suppress(ValueError, AttributeError):
        given = json.loads(progress.output(last))
        texts = (given.get(key, "").strip() for key in ("subject", "body", "specSubject"))
        return Wording(*(inert(progress.secrets.mask(text)) for text in texts))
    return None


def _faults(progress: Progress, wording: Wording) -> Iterator[str]:
    subjects = {"subject": wording.subject, **({"specSubject": wording.spec_subject} if progress.spec else {})}
    for key, subject in subjects.items():
        if len(subject.splitlines()) != 1 or not re.search(r"\w", subject):
            yield f'"{key}" must be one line of words.'
        elif len(subject) > _LONGEST_SUBJECT:
            yield f'"{key}" has {len(subject)} characters. Keep it to about 72.'


def _from_goal(progress: Progress) -> Wording:
    """Where no agent has given a usable one. A project that uses conventional commits may have a hook that insists."""
    goal, recording = progress.goal.partition("\n")[0], f"ecord the spec of {PurePosixPath(progress.spec_name).stem}"
    if not _CONVENTIONAL.match(goal):
        last = said(git(progress.repository.top, "log", "-1", "--no-merges", "--format=%s", progress.base))
        if not _CONVENTIONAL.match(last):
            return Wording(one_line(goal, 72), "", f"R{recording}")
        goal = f"feat: {goal[:1].lower()}{goal[1:]}"
    return Wording(one_line(goal, 72), "", f"docs: r{recording}")
