"""The plan of one `apply`. It is stored in the workflow as JSON, so its shape changes only by addition."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class _Stored(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True)


class Group(_Stored):
    number: int
    scope: str
    tasks: dict[str, str]  # the description of each id
    write_set: list[str]
    after: list[int] = []
    persona: str | None = None  # a file

    def node(self, what: str) -> str:
        return f"{what}-{self.number}"


class ApplyPlan(_Stored):
    change: str
    program: str
    store: str | None = None
    git: bool
    verify: list[str]
    groups: list[Group]

    @property
    def tasks(self) -> dict[str, str]:
        return {task_id: text for group in self.groups for task_id, text in group.tasks.items()}
