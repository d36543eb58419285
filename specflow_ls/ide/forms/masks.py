"""A form shows a mask in the place of each secret, and the file gets the secret back."""

import hmac
import json
import re
from collections.abc import Callable

from specflow_ls.ide.forms.values import Value
from specflow_ls.workflow.model import Workflow
from specflow_ls.workflow.secrets import MASK, mask_for, workflow_secrets


class Masks:
    """A mask changes with its secret, so that a stale form can be told."""

    def __init__(self, workflow: Workflow, key: bytes) -> None:
        """Without a `key` that nobody knows, a mask would confirm a guess."""
        self._secrets = [one for one in workflow_secrets(workflow, {}) if one.value]
        self._masks = {
            spelling: mask_for(f"{one.name}.{hmac.digest(key, ascii(spelling).encode(), 'sha256').hex()[:6]}")
            for one in self._secrets
            for spelling in (one.value, json.dumps(one.value, ensure_ascii=False)[1:-1])
        }

    def put_on(self, value: Value) -> Value:
        return _each_text(value, "", self._masked) if self._masks else value

    def taken_off(self, value: Value) -> Value:
        secrets = {mask: spelling for spelling, mask in self._masks.items()}
        return _each_text(value, "", lambda text, _: MASK.sub(lambda mask: secrets.get(mask[0], mask[0]), text))

    def _masked(self, text: str, key: str) -> str:
        """An ordinary word is a secret only under its name, and in a URL."""
        common = {one.value: one.name for one in self._secrets if one.is_common}
        if text in common and key in (common[text], "value", "defaultValue"):
            return self._masks[text]
        spellings = sorted(self._masks, key=len, reverse=True)
        in_url = r'(?<=[:="]){}(?=[@&#"]|$)'
        patterns = (in_url.format(re.escape(one)) if one in common else re.escape(one) for one in spellings)
        return re.sub("|".join(patterns), lambda found: self._masks[found[0]], text)


def _each_text(value: Value, key: str, change: Callable[[str, str], str]) -> Value:
    match value:
        case str():
            return change(value, key)
        case list():
            return [_each_text(item, key, change) for item in value]
        case {"key": str(name), "was": _, "value": inner}:
            return value | {"value": _each_text(inner, name, change)}
        case dict():
            return {name: _each_text(inner, name, change) for name, inner in value.items()}
    return value
