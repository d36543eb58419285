"""The plan of one `apply`. It is stored in the workflow as JSON, so its shape changes only by addition."""

import re

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

_LABEL = re.compile(r"\W*(\d+(?:\.\d+)+)")


class _Stored(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True)


def task_name(task_id: str, description: str) -> str:
    """People know a task by its label, and agents by its id."""
    return f"{label[1]} (taskId {task_id})" if (label := _LABEL.match(description)) else task_id


def ids_in(names: str) -> set[str]:
    return set(re.sub(r"\S+ \(taskId |[),]", "", names).split())


class Details(_Stored):
    text: str = ""  # all of a task's lines
    under: list[str] = []  # its headings, and the boxes that it is nested in
    parts: list[str] = []  # the descriptions of its open nested boxes


class Group(_Stored):
    number: int
    scope: str
    tasks: dict[str, str]  # the description of each id
    details: dict[str, Details] = {}
    write_set: list[str]
    after: list[int] = []
    persona: str | None = None  # a file

    @property
    def node(self) -> str:
        return f"group-{self.number}"

    @property
    def texts(self) -> dict[str, str]:
        return {key: self.details.get(key, Details()).text or first for key, first in self.tasks.items()}

    def name(self, task_id: str) -> str:
        return task_name(task_id, self.tasks[task_id])


class ApplyPlan(_Stored):
    change: str
    program: str
    store: str | None = None
    git: bool
    verify: list[str]
    files: list[str] = []  # that have the tasks: absolute, or from the workspace
    groups: list[Group]

    @property
    def tasks(self) -> dict[str, str]:
        return {task_id: text for group in self.groups for task_id, text in group.tasks.items()}

    def details(self, task_id: str) -> Details:
        return next((group.details[task_id] for group in self.groups if task_id in group.details), Details())
