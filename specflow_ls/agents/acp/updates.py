"""Reads the updates of one ACP turn: gathers the reply, and reports the rest.

Updates are read as plain JSON, so a kind or field that this release does not know breaks nothing.
"""

import difflib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from specflow_ls.agents import quirks
from specflow_ls.agents.acp.reply import Reply
from specflow_ls.agents.json_fields import field, items
from specflow_ls.agents.masking import MaskedStream, Secrets
from specflow_ls.agents.turn import MAX_MESSAGE_BYTES, Listener

_LONGEST_DETAIL = 20_000
_MOST_OPEN_CALLS = 1000
_CALL_KEYS = ("title", "content", "rawInput", "locations")


@dataclass(frozen=True)
class Earlier:
    """The ids by which an update is known to belong to an earlier turn, and where such an update goes."""

    messages: set[str]
    calls: set[str]
    take: Callable[[Any], None]


class TurnUpdates:
    def __init__(
        self, listener: Listener, secrets: Secrets, mask_reply: Callable[[str], str] | None, earlier: Earlier
    ) -> None:
        self.overflowed = False
        self.refused: str | None = None  # a tool call that was refused, with no word from the agent since
        self.model_failed = False
        self.used_tools = False
        self.last_notice = ""
        self.tokens: int | None = None
        self.session_cost_usd: float | None = None
        self.listener = listener
        self.secrets = secrets
        self.reply = Reply(listener.report, secrets, mask_reply)
        self._earlier = earlier
        self._thoughts = MaskedStream(secrets)
        self._size = 0
        self._has_spoken = False
        self._message_ids: set[str] = set()
        self._doubtful: list[Any] = []  # chunks with an earlier turn's id, while this turn has no text
        self._titles: dict[str, str] = {}
        self._plans: dict[str, str] = {}  # that tool calls hand over
        self._statuses: dict[str, str] = {}  # of this turn's tool calls
        self._open_calls: dict[str, dict[str, Any]] = {}  # what each would do

    def calls_that_are(self, *statuses: str) -> list[str]:
        """Their titles."""
        return [self._titles[key] for key, status in self._statuses.items() if status in statuses]

    def has_call(self, key: object) -> bool:
        return str(key) in self._statuses

    def take(self, update: Any, signals: list[quirks.Signal]) -> None:
        for signal in signals:
            match signal:
                case quirks.Tokens(count):
                    self.tokens = (self.tokens or 0) + count
                case quirks.ModelHealth(failed):
                    self.model_failed = failed
                case quirks.Restart(message_id):
                    self.reply.restart_message(message_id)
        match field(update, "sessionUpdate"):
            case "usage_update" if field(update, "cost", "currency") == "USD":
                amount = field(update, "cost", "amount")
                self.session_cost_usd = amount if isinstance(amount, int | float) and 0 <= amount < 1e12 else None
            case "agent_message_chunk" if isinstance(text := field(update, "content", "text"), str):
                self._chunk(update, text)
            case "agent_thought_chunk" if isinstance(text := field(update, "content", "text"), str):
                self._think(self._thoughts.feed(text))
            case "tool_call_update" if self._is_of_earlier_call(update):
                self._earlier.take(update)
            case "tool_call" | "tool_call_update":
                self.note_call(update, str(update.get("status") or ""))
                self._remember(update)
                self.listener.report(
                    "tool",
                    id=self.short(update.get("toolCallId")),
                    title=self.title(update),
                    status=self.short(update.get("status")),
                    detail=self.detail(update),
                )
            case "plan":
                entries = [
                    {"content": self.short(entry.get("content")), "status": self.short(entry.get("status"))}
                    for entry in items(update, "entries")
                ]
                self.listener.report("plan", entries=entries)
            case "notice":
                parts = [self.short(update.get(key)) for key in ("title", "description")]
                self.last_notice = " ".join(filter(None, parts))
                self.listener.report("notice", text=self.last_notice)

    def note_call(self, call: Any, status: str = "") -> None:
        """An update of a call may come in the middle of a message, but its beginning ends one."""
        key, self.used_tools = str(field(call, "toolCallId")), True
        if key not in self._statuses or field(call, "sessionUpdate") == "tool_call":
            self.reply.end_message()
        self.title(call)
        if isinstance(plan := field(call, "rawInput", "plan"), str):
            self._plans[key] = plan
        self._statuses[key] = status or self._statuses.get(key, "")

    def plan_in(self, call: Any) -> str:
        """The plan that the agent asks to leave plan mode with, if that is what the call does."""
        return self._plans.get(str(field(call, "toolCallId")), "") if field(call, "kind") == "switch_mode" else ""

    def say(self, text: str, message_id: str = "") -> None:
        if text.strip() and not self._has_spoken:
            self._has_spoken = True
            self._disown_doubtful()
        self.reply.add(text, message_id)

    def finish(self, *, had_no_tokens: bool) -> str:
        self._think(self._thoughts.flush())
        texts = [chunk["content"]["text"] for chunk in self._doubtful]
        # Some agents use an id again. Then that text is all there is, and it does not go on in mid-sentence.
        if texts and not had_no_tokens and not "".join(texts).startswith(" "):
            for text, chunk in zip(texts, self._doubtful, strict=True):
                self.reply.add(text, str(chunk["messageId"]))
        else:
            self._disown_doubtful()
        self._earlier.messages.update(self._message_ids)
        self._earlier.calls.update(self._statuses)
        return self.reply.finish()

    def _chunk(self, update: Any, text: str) -> None:
        self._size += len(text)
        self.overflowed = self._size > MAX_MESSAGE_BYTES
        if self.overflowed:
            return
        if text.strip():
            self.refused = None
        if (message_id := str(update.get("messageId") or "")) in self._earlier.messages:
            (self._earlier.take if self._has_spoken else self._doubtful.append)(update)
            return
        if message_id:
            self._message_ids.add(message_id)
        self.say(text, message_id)

    def _disown_doubtful(self) -> None:
        chunks, self._doubtful = self._doubtful, []
        for chunk in chunks:
            self._earlier.take(chunk)

    def _is_of_earlier_call(self, update: Any) -> bool:
        return (key := str(update.get("toolCallId"))) in self._earlier.calls and key not in self._statuses

    def _think(self, text: str) -> None:
        if text:
            self.listener.report("thought", text=text)

    def title(self, call: Any) -> str:
        """An update names only what changed."""
        key = str(field(call, "toolCallId"))
        self._titles[key] = self.short(_title_with_files(call)) or self._titles.get(key, "a tool call")
        return self._titles[key]

    def detail(self, call: Any) -> str:
        content, arguments = self._parts(call)
        return content or arguments

    def known_of(self, call: Any) -> dict[str, Any]:
        """A request for permission may name no more than what has changed since the call's last update."""
        known = self._open_calls.get(str(field(call, "toolCallId")), {})
        return known | {key: value for key in _CALL_KEYS if (value := field(call, key))}

    def _remember(self, call: Any) -> None:
        known, key = self.known_of(call), str(field(call, "toolCallId"))
        self._open_calls.pop(key, None)
        if field(call, "status") not in ("completed", "failed"):
            self._open_calls[key] = known
        if len(self._open_calls) > _MOST_OPEN_CALLS:
            del self._open_calls[next(iter(self._open_calls))]

    def _parts(self, call: Any) -> tuple[str, str]:
        parts = (_describe(self.secrets.mask_all(part)) for part in items(call, "content"))
        arguments = json.dumps(given, ensure_ascii=False, indent=2) if (given := field(call, "rawInput")) else ""
        return self.short("\n".join(filter(None, parts)), _LONGEST_DETAIL), self.short(arguments, _LONGEST_DETAIL)

    def short(self, value: object, longest: int = 1000) -> str:
        text = self.secrets.mask(str(value or ""))
        return text if len(text) <= longest else f"{text[:longest]}… ({len(text) - longest:,} more characters)"


def _title_with_files(call: Any) -> str:
    """Some agents call every edit "Editing files"."""
    title = str(field(call, "title") or "")
    places = items(call, "locations") + items(call, "content") if field(call, "kind") == "edit" else []
    names = dict.fromkeys(PurePath(str(place["path"])).name for place in places if place.get("path"))
    return f"{title}: {', '.join(names)}" if title and names and not any(name in title for name in names) else title


def _describe(part: dict[str, Any]) -> str:
    if part.get("type") != "diff":
        return str(field(part, "content", "text") or "")
    texts = (str(part.get(key) or "") for key in ("oldText", "newText"))
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in texts)
    path = str(part.get("path"))
    if len(old) + len(new) > 20_000:
        return f"{path}: {len(old):,} lines are replaced by {len(new):,}."  # comparing them could take minutes
    return "\n".join(difflib.unified_diff(old, new, path, path, lineterm=""))
