"""Pieces that texts and messages share: the BOM, whole characters, quoting, lists, suggestions and inert text."""

import re
from collections.abc import Callable, Collection

BOM = "\ufeff"
_MOST_LISTED = 8
_PATH = re.compile(r"[\w.~:-]{0,60}[/\\]")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
# With those that take no room, or pass for a space or a line's end. The two selectors that emoji use are left alone.
_UNSEEN = re.compile(
    rf"{_CONTROLS.pattern}|[\xa0\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2000-\u200f\u2028\u2029\u202f"
    r"\u205f-\u206f\u2800\u3164\ufe00-\ufe0d\ufeff\uffa0\ufff9-\ufffb\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)


def inert(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def spelt_out(text: str) -> str:
    """For what a person is to allow: also spells out the characters that nobody would see."""
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)


def flat(text: str) -> str:
    """On one line, with nothing cut."""
    return " ".join(text.split())


def whole_characters(text: str) -> str:
    """Joins surrogate pairs and replaces halves. JSON writes an emoji as two escapes, and may carry only one."""
    if text.isascii() or not re.search(r"[\ud800-\udfff]", text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def one_line(text: str, width: int = 200) -> str:
    line = inert(" ".join(text[: width * 4].split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def tail(text: str, lines: int = 30) -> str:
    """The end of what a program printed, where it usually says what went wrong."""
    return "\n".join(text.rstrip()[-200 * lines :].splitlines()[-lines:])


def last_line(text: str) -> str:
    """Where a program sums up. A long one keeps its beginning."""
    return one_line("".join(text.rstrip().splitlines()[-1:]), 600)


def quoted(text: str) -> str:
    """A long path keeps its end, which has the file's name."""
    if len(text) > 80:
        text = f"{text[:30]}…{text[-50:]}" if _PATH.match(text) else f"{text[:80]}…"
    return f'"{inert(text)}"'.replace("\n", "\\n")


def listed(names: Collection[str]) -> str:
    shown = ", ".join(one_line(name, 80) for name, _ in zip(names, range(_MOST_LISTED), strict=False))
    return shown if len(names) <= _MOST_LISTED else f"{shown} and {len(names) - _MOST_LISTED} more"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def dollars(amount: float) -> str:
    return f"${amount:.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes}m{seconds:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def closest(word: str, names: Collection[str]) -> str | None:
    import difflib  # only a mistake pays for this import

    by_folded = {name.lower(): name for name in names}
    matches = difflib.get_close_matches(word[:100].lower(), by_folded, n=1, cutoff=0.65)
    return by_folded[matches[0]] if matches else None


def suggestion(word: str, names: Collection[str], otherwise: str = "") -> str:
    """A sentence that offers the nearest name, or else lists the names."""
    if match := closest(word, names):
        return f"Did you mean {quoted(match)}?"
    return " ".join(filter(None, [f"Use one of: {listed(names)}." if names else "", otherwise]))


def changed_part(old: str, new: str) -> tuple[int, int]:
    """The start and end of what `new` has replaced in `old`. Halving lets whole stretches be compared at once."""

    def shared(most: int, is_same: Callable[[int, int], bool]) -> int:
        least = 0
        while least < most:
            middle = (least + most + 1) // 2
            least, most = (middle, most) if is_same(least, middle) else (least, middle - 1)
        return least

    shorter = min(len(old), len(new))
    start = shared(shorter, lambda low, high: old[low:high] == new[low:high])
    ending = shared(shorter - start, lambda low, high: old[-high : -low or None] == new[-high : -low or None])
    return start, len(old) - ending
