"""Replaces secrets by their masks, in a whole text or in a stream."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from specflow_ls.text import whole_characters
from specflow_ls.workflow.secrets import MASK, SECRET_NAME, Secret, inherited_secrets, mask_for, secrets_in

SHORTEST_LINE = 16  # of a secret. A shorter one, such as a brace, tells nothing
_CONTEXT = 200  # characters before a common value, in which its name is looked for
_QUOTE = r"""(?:\\{0,3}["'])?"""  # JSON may be inside a JSON string
_ASSIGNS = rf"{_QUOTE}[ \t]*[=:][ \t]*{_QUOTE}"
# What follows the name in `NAME=`, `NAME: `, `"NAME": "` and `name: NAME, value: `.
_AFTER_NAME = re.compile(
    rf"(?:{_QUOTE},?(?:[\s+]|\\n)*{_QUOTE}value)?{_ASSIGNS}(?:(?:bearer|basic|token) )?", re.IGNORECASE
)
_BEFORE_PASSWORD = re.compile(r"://[^/:\s]*:\Z")
_BEFORE_PARAMETER = re.compile(r"[?&]([\w-]+)=\Z")
_WORD = "[A-Za-z0-9_]"


class Found(NamedTuple):
    start: int
    end: int
    mask: str


class Secrets:
    """It only grows, and all who mask share it, so an agent that is already at work knows of a later secret."""

    def __init__(self, envs: Iterable[Mapping[str, str]] = (), inherited: Mapping[str, str] | None = None) -> None:
        self._known: set[Secret] = set()
        self._values: dict[str, str] = {}  # by mask, the first that it stood for
        self._masks: dict[str, str] = {}  # by spelling, of what is masked anywhere
        self._names: dict[str, list[str]] = {}  # by spelling, of common values
        self._spellings: list[str] = []  # the longest first
        self._pattern: re.Pattern[str] | None = None
        self.add([*secrets_in(pair for env in envs for pair in env.items()), *inherited_secrets(inherited or {})])

    def add(self, secrets: Iterable[Secret]) -> None:
        if not (new := [secret for secret in dict.fromkeys(secrets) if secret not in self._known]):
            return
        self._known.update(new)
        for name, value, is_common in new:
            self._values.setdefault(mask := mask_for(name), value)
            self._masks[mask] = mask  # so that masking twice changes nothing
            for spelling in _spellings(value):
                if is_common:
                    self._names.setdefault(spelling, []).append(name)
                else:
                    self._masks.setdefault(spelling, mask)
        self._spellings = sorted({*self._masks, *self._names}, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(self._expression, self._spellings)))

    def mask(self, text: str) -> str:
        """Also makes the text fit to store: JSON may carry half of a surrogate pair."""
        text = whole_characters(text)
        return _with_masks(text, self.find(text), 0, len(text))

    def mask_lines(self, text: str) -> str:
        """Also each long line of a secret by itself. A patch puts a sign before each, and may hold only some."""
        text = self.mask(text)
        for name, value, _ in sorted(one for one in self._known if "\n" in one.value):
            for line in (line for line in map(str.strip, value.splitlines()) if len(line) >= SHORTEST_LINE):
                text = text.replace(line, mask_for(name))
        return text

    def mask_all(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.mask(key): self.mask_all(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.mask_all(item) for item in value]
        return self.mask(value) if isinstance(value, str) else value

    def names_in(self, masked: str) -> list[str]:
        """Of the secrets whose masks are in a text."""
        return list(dict.fromkeys(found[1] for found in MASK.finditer(masked) if found[0] in self._values))

    def unmask(self, masked: str) -> str:
        """For a comparison only: a mask may stand for several spellings, and this gives one of them."""
        return MASK.sub(lambda found: self._values.get(found[0], found[0]), masked)

    def find(self, text: str, start: int = 0) -> Iterator[Found]:
        while self._pattern and (found := self._pattern.search(text, start)):
            hit = self._at(text, found.start(), found[0])
            start = hit.end if hit else found.start() + 1
            if hit:
                yield hit

    def undecided(self, text: str, start: int) -> list[int]:
        """The places at which more text could still make a secret begin, or make one end otherwise."""
        places = set()
        for spelling in self._spellings:
            place = max(start, len(text) - len(spelling) + (spelling not in self._names)) - 1
            while (place := text.find(spelling[0], place + 1)) >= 0:
                if spelling.startswith(text[place:]):
                    places.add(place)
        return sorted(places)

    def _expression(self, spelling: str) -> str:
        literal = re.escape(spelling)
        # The look behind comes second, since a search is much quicker for what begins with a literal.
        return literal if spelling in self._masks else f"{literal}(?<=[=:\\s\"']{literal})(?!{_WORD})"

    def _at(self, text: str, start: int, longest: str) -> Found | None:
        if longest in self._masks:
            return Found(start, start + len(longest), self._masks[longest])
        before = text[max(0, start - _CONTEXT) : start]
        for spelling in (spelling for spelling in self._spellings if longest.startswith(spelling)):
            after = text[(end := start + len(spelling)) : end + 1]
            if mask := self._masks.get(spelling) or _mask_in_context(self._names[spelling], before, after):
                return Found(start, end, mask)
        return None


class MaskedStream:
    """Masks text that arrives in pieces, where a secret or an emoji may be split between two."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._before = self._held = ""

    def feed(self, piece: str) -> str:
        text = self._held + piece
        half = text[-1] if "\ud800" <= text[-1:] <= "\udbff" else ""
        text, start = self._before + whole_characters(text.removesuffix(half)), len(self._before)
        undecided, settled = self._secrets.undecided(text, start), list[Found]()
        for found in self._secrets.find(text, start):
            if undecided and undecided[0] <= found.start:
                break
            settled.append(found)
            undecided = [place for place in undecided if place >= found.end]
        end = undecided[0] if undecided else len(text)
        self._before, self._held = text[max(0, end - _CONTEXT) : end], text[end:] + half
        return _with_masks(text, settled, start, end)

    def flush(self) -> str:
        text, start = self._before + whole_characters(self._held), len(self._before)
        self._before = self._held = ""
        return _with_masks(text, self._secrets.find(text, start), start, len(text))


def _spellings(value: str) -> set[str]:
    """As it is, with the line ends that Windows programs print, and as JSON and URLs escape it."""
    escaped = (json.dumps(value, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False))
    printed = (value, value.replace("\n", "\r\n"))
    return {whole_characters(text) for text in (*printed, *escaped, quote(value, safe="", errors="replace"))}


def _mask_in_context(names: list[str], before: str, after: str) -> str | None:
    if re.match(_WORD, after):
        return None
    for name in names:
        for place in re.finditer(re.escape(name), before, re.IGNORECASE):
            if _AFTER_NAME.fullmatch(before, place.end()):
                return mask_for(name)
    if after == "@" and _BEFORE_PASSWORD.search(before):
        return mask_for(names[0])
    parameter = _BEFORE_PARAMETER.search(before) if before.endswith("=") else None
    return mask_for(names[0]) if parameter and SECRET_NAME.search(parameter[1]) else None


def _with_masks(text: str, secrets: Iterable[Found], start: int, end: int) -> str:
    pieces = []
    for found in secrets:
        pieces += [text[start : found.start], found.mask]
        start = found.end
    return "".join([*pieces, text[start:end]])
