"""What the product itself writes into a spec. The rest of the text stays as it is."""

import difflib
import re

from specflow_ls.syntax.changes import Put
from specflow_ls.syntax.rewriting import rewrite
from specflow_ls.syntax.style import Style
from specflow_ls.syntax.tree import text_at
from specflow_ls.text import BOM
from specflow_ls.workflow.front_matter import BadFrontMatter
from specflow_ls.workflow.spec_document import SpecDocument

_OURS = "<!-- Specflow writes the rest of this section. -->"


def stamped(text: str, values: dict[str, str]) -> str:
    """Front matter that is broken is left for the check to name."""
    style = Style.of(text, None)
    if not text.lstrip("\ufeff \r\n").startswith("---"):
        lines = (line for key, value in values.items() for line in style.entry(key, value or None, 0))
        return style.newline.join(["---", *lines, "---", "", text.lstrip(BOM)])
    if isinstance(front := SpecDocument(text).front, BadFrontMatter):
        return text
    changes = [Put((key,), value) for key, value in values.items() if text_at(front.root, key) != value]
    return text[: front.span.start] + rewrite(text[slice(*front.span)], changes).text + text[front.span.end :]


def with_report(text: str, report: str) -> str:
    """Every task is ticked too. What someone else has written under Report stays."""
    spec, newline = SpecDocument(text), Style.of(text, None).newline
    letters = list(text)
    for task in spec.tasks:
        letters[task.mark] = "x"
    if spec.report is None:
        return "".join(letters) + f"\n## Report\n\n{report}\n".replace("\n", newline)
    kept, marker, _ = text[spec.report.heading.end : spec.report.end].replace("\r\n", "\n").partition(_OURS)
    is_ours = (
        not marker and not isinstance(spec.front, BadFrontMatter) and text_at(spec.front.root, "status") == "delivered"
    )
    report = f"{kept.strip()}\n\n{_OURS}\n\n{report}" if kept.strip() and not is_ours else report
    body = f"\n\n{report}\n" + "\n" * (spec.report.end < len(text))
    letters[spec.report.heading.end : spec.report.end] = body.replace("\n", newline)
    return "".join(letters)


def design_changes(before: list[str], after: list[str]) -> list[str]:
    """The lines that went and came, under the headings of their sections."""
    lines, told = list[str](), ""
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after, False).get_opcodes():
        if kind != "equal":
            heading = next((line for line in reversed(after[:new_start]) if re.match("#+ ", line)), "")
            lines += [f"  {heading}"] * (heading != told)
            for sign, changed in (("-", before[start:end]), ("+", after[new_start:new_end])):
                lines += [f"{sign} {line.removeprefix('- [ ] ')}" for line in changed]
            told = heading
    return lines


def as_paragraphs(text: str) -> str:
    """An agent's words must not end the Report section, or swallow what follows it."""
    fences = re.findall(r"(?m)^[ \t]*(?:```|~~~)", text)
    opening = r"#|```|~~~" if len(fences) % 2 else "#"
    return re.sub(rf"(?m)^([ \t]*)(?={opening})", r"\1\\", text.strip()).replace("<!--", "&lt;!--")
