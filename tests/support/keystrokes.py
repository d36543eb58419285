"""Edits as people make them, at random."""

import re

JUNK = [*":-#{}[]\"'|>&*<,?%! \t\n", "\r\n", "\r", "😀", "\u2028", "\ufeff", "  ", "<<: ", "null", "- ", "x", "\n\n"]
JUNK += ["...\n", "---\n", "&a ", "*a", "|+\n", ">2\n", "!!str ", "? ", "<<: {k: v}\n"]
JUNK += ["# specflow: ignore[pauses-when-spent]\n"]
WORDS = ["x", " more words", " <specflow_task>", " <specflow_tsk>", " {specflow_task}", *"<>/", " #12", ".output"]


def edited(text, random):
    lines = text.splitlines(keepends=True) or [""]
    at, line, other = random.randint(0, len(text)), random.randrange(len(lines)), random.randrange(len(lines))
    match random.randrange(13):
        case 0:
            return text[:at] + random.choice(JUNK) + text[at:]
        case 1:
            return text[:at] + text[at + random.choice([1, 1, 2, 8, 60]) :]
        case 2:
            lines[line : line + random.choice([1, 1, 3])] = []
        case 3:
            lines[line:line] = lines[other : other + random.choice([1, 1, 4])]
        case 4:
            lines[line] = random.choice(["", " ", "  ", "# "]) + lines[line].removeprefix(
                random.choice(["", " ", "  "])
            )
        case 5:
            lines[line] = random.choice(JUNK) + lines[line]
        case 6:
            lines[line] = re.sub(r"(?=\r?\n|\Z)", random.choice(JUNK), lines[line], count=1)
        case 7 | 8 | 9 if values := [*re.finditer(r"\b(\w+): ([\w-]+)", text)]:  # to that of a like key, or misspelt
            value = random.choice(values)
            others = [one[2] for one in values if one[1] == value[1] or {one[1], value[1]} == {"from", "to"}]
            return text[: value.start(2)] + random.choice([*others, value[2] + "x"]) + text[value.end() :]
        case _:
            return reworded(text, random)
    return "".join(lines)


def reworded(text, random):
    """In a sentence, or at a token."""
    places = [word.end() for word in re.finditer(r"[a-z] [a-z]+|specflow_\w+>?| (?=<specflow)", text)] or [0]
    at = random.choice(places)
    return text[:at] + random.choice(WORDS) + text[at:] if random.random() < 0.8 else text[: max(0, at - 1)] + text[at:]
