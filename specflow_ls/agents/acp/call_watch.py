"""Holds the tool calls of one ACP turn to the session's rules."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from specflow_ls.agents import json_fields
from specflow_ls.agents.reach import Reach
from specflow_ls.agents.tool_rules import ToolRules
from specflow_ls.workflow.model import ToolKind

_ENDED = ("completed", "failed")


@dataclass
class _Facts:
    kinds: set[str] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)

    def add(self, call: Any, cwd: Path) -> "_Facts":
        """ACP wants absolute paths, but agents pass on what their model wrote."""
        if kind := json_fields.field(call, "kind"):
            self.kinds.add(kind if kind in get_args(ToolKind) else "other")
        diffs = [part for part in json_fields.items(call, "content") if part.get("type") == "diff"]
        self.paths.update(
            str(cwd / str(place.get("path"))) for place in [*json_fields.items(call, "locations"), *diffs]
        )
        return self


@dataclass
class _Call:
    """An update names only what changed, and a request for permission may name no more than the call's id."""

    reported: _Facts = field(default_factory=_Facts)
    asked: _Facts = field(default_factory=_Facts)  # in its last request
    title: str = ""
    status: str = ""
    is_refused: bool = False

    @property
    def kinds(self) -> set[str]:
        """Some agents call it `other` until they know better, and ACP does where they say nothing."""
        return (self.reported.kinds - {"other"}) | self.asked.kinds or {"other"}

    @property
    def paths(self) -> set[str]:
        return self.reported.paths | self.asked.paths


@dataclass(frozen=True)
class Breach:
    """A call that ran although `denial`, an entry of `deny`, forbids it."""

    title: str
    denial: str
    was_refused: bool


class CallWatch:
    def __init__(self, rules: ToolRules, reach: Reach) -> None:
        self.rules = rules
        self.breach: Breach | None = None  # the first
        self._reach = reach
        self._calls: dict[str, _Call] = {}
        self._has_ended = False

    def take(self, update: Any) -> None:
        kind, key = json_fields.field(update, "sessionUpdate"), _key(update)
        if self.rules == ToolRules() or kind not in ("tool_call", "tool_call_update"):
            return
        if key not in self._calls and kind != "tool_call" and not update.get("kind"):
            return  # of an earlier turn
        call = self._call(key, may_be_new=kind == "tool_call")
        call.reported.add(update, self._reach.cwd)
        call.title, call.status = str(update.get("title") or call.title), str(update.get("status") or call.status)
        # A call that fails may have run, unless it was refused or the end of the turn cut it off.
        if call.status == "completed" or (call.status == "failed" and not (call.is_refused or self._has_ended)):
            self._judge(call)

    def end(self) -> None:
        """A call in progress may yet ask for permission, so it counts only now."""
        for call in () if self._has_ended else self._calls.values():
            if call.status == "in_progress" and not call.is_refused:
                self._judge(call)
        self._has_ended = True

    def take_request(self, asked: Any) -> None:
        call = self._call(_key(asked), may_be_new=True)
        call.asked = _Facts().add(asked, self._reach.cwd)
        call.title = call.title or str(json_fields.field(asked, "title") or "")

    def denial(self, asked: Any) -> str | None:
        call = self._calls[_key(asked)]
        return self.rules.denial(call.kinds, call.paths, self._reach)

    def needs_no_permission(self, asked: Any) -> bool:
        call = self._calls[_key(asked)]
        return self.rules.needs_no_permission(call.kinds, call.paths)

    def note_answer(self, asked: Any, *, is_refused: bool) -> None:
        self._calls[_key(asked)].is_refused = is_refused

    def note_refused_method(self, kind: str) -> None:
        """A file or terminal request does not say which call it serves, so it stands for the open ones of its kind."""
        for call in self._calls.values():
            call.is_refused |= kind in call.kinds and call.status not in _ENDED

    def _call(self, key: str, *, may_be_new: bool) -> _Call:
        """Some agents use an id again."""
        if key not in self._calls or (may_be_new and self._calls[key].status in _ENDED):
            self._calls[key] = _Call()
        return self._calls[key]

    def _judge(self, call: _Call) -> None:
        if not self.breach and (denial := self.rules.denial(call.kinds, call.paths, self._reach)):
            self.breach = Breach(call.title, denial, call.is_refused)


def _key(call: Any) -> str:
    return str(json_fields.field(call, "toolCallId"))
