"""Keeps secrets out of what agents print."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

MASK = "[masked]"
_SECRET_NAME = re.compile(r"key|token|secret|passw|credential|cookie|headers|(^|_)(pat|pass|auth)(_|$)", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"://[^/:@\s]*:([^/@\s]{4,})@")
_SHORTEST_LINE = 16  # of a secret with several lines, which a diff or a log prints apart
_INHERITED_SECRET_NAME = re.compile("(_KEY|_TOKEN|_SECRET|PASSWORD)$")
# Masking `MAX_TOKENS=4096` or `USE_KEYRING=true` would only garble ordinary text.
_PLAINLY_NO_SECRET = re.compile(r".{0,3}|\d{1,6}|true|false", re.IGNORECASE)


class Secrets:
    def __init__(self, envs: Iterable[Mapping[str, str]], inherited: Mapping[str, str]) -> None:
        pairs = [pair for env in envs for pair in env.items()]
        values = {
            value for name, value in pairs if _SECRET_NAME.search(name) and not _PLAINLY_NO_SECRET.fullmatch(value)
        }
        values |= {password for _, value in pairs for password in _PASSWORD_IN_URL.findall(value)}
        values |= {
            value for name, value in inherited.items() if _INHERITED_SECRET_NAME.search(name) and len(value) > 11
        }
        values |= {
            line.strip() for value in values for line in value.splitlines() if len(line.strip()) >= _SHORTEST_LINE
        }
        values |= {json.dumps(value)[1:-1] for value in values}
        self._values = sorted(values, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, self._values))) if values else None

    def mask(self, text: str) -> str:
        """Also makes the text fit to store: JSON may carry half of a surrogate pair."""
        if not text.isascii():
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return self._pattern.sub(MASK, text) if self._pattern else text

    def mask_all(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.mask(key): self.mask_all(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.mask_all(item) for item in value]
        return self.mask(value) if isinstance(value, str) else value

    def safe_length(self, text: str) -> int:
        """How much of `text` can be masked now, whatever follows it."""
        length = len(text) - ("\ud800" <= text[-1:] <= "\udbff")
        if self._pattern is None:
            return length
        for start in range(max(0, length - len(self._values[0]) + 1), length):
            if any(value.startswith(text[start:length]) and len(value) > length - start for value in self._values):
                length = start
                break
        straddling = (found for found in self._pattern.finditer(text) if found.start() < length < found.end())
        return next((found.start() for found in straddling), length)


class MaskedStream:
    """Masks text that arrives in pieces, where a secret or an emoji may be split between two."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._held = ""

    def feed(self, piece: str) -> str:
        text = self._held + piece
        length = self._secrets.safe_length(text)
        self._held = text[length:]
        return self._secrets.mask(text[:length])

    def flush(self) -> str:
        held, self._held = self._held, ""
        return self._secrets.mask(held)
