"""What a node would send: its prompt or criteria, and its images."""

import json
import re
from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.tree import KeyPath, Scalar, Span, child
from specflow_ls.text import quoted
from specflow_ls.workflow.nodes import Gate, Step
from specflow_ls.workflow.tokens import TOKEN

# As in "Fix issue #12 first". A comment that is meant as one has a space after its mark.
_LOST_TEXT = re.compile(r" +(#(?:[0-9]|[^\s#][^\r\n]*?<specflow_)[^\r\n]*)")


def check(context: CheckContext) -> Iterator[Finding]:
    for name, node in context.workflow.nodes.items():
        if type(node) is Step and node.images:
            yield from _missing_images(context, name, node)
    for name, node in context.to_check.nodes:
        if type(node) is Step:
            if not node.prompt.strip() and not context.has_violation("nodes", name) and not context.lacks_prompt(name):
                message = f'Step {quoted(name)} has no prompt. Say under "prompt" what the agent is to do.'
                yield Finding("empty-prompt", message, context.key("nodes", name, "prompt"))
            yield from _cut_by_comment(context, ("nodes", name, "prompt"))
        elif type(node) is Gate and node.decision_criteria.strip():
            yield from _cut_by_comment(context, ("nodes", name, "decisionCriteria"))
        elif type(node) is Gate and node.decider == "agent":
            described = node.branches and all(branch.description.strip() for branch in node.branches.values())
            if not described and not context.has_violation("nodes", name):
                message = f'Gate {quoted(name)} has no criteria. Say under "decisionCriteria" how to choose.'
                yield Finding("empty-criteria", message, context.key("nodes", name, "decisionCriteria"))


def _cut_by_comment(context: CheckContext, path: KeyPath) -> Iterator[Finding]:
    value = child(context.root, *path)
    if isinstance(value, Scalar) and value.plain and value.text and (rest := _LOST_TEXT.match(context.text, value.end)):
        whole = Edit(Span(value.start, rest.end()), json.dumps(value.text + rest[0].rstrip(), ensure_ascii=False))
        message = 'A "#" after a space starts a comment, so the agent never sees this. Put the whole text in quotes.'
        yield Finding("text-in-comment", message, Span(*rest.span(1)), [Fix("Put the text in quotes", whole)])


def _missing_images(context: CheckContext, name: str, step: Step) -> Iterator[Finding]:
    exists = context.facts.file_exists
    for place, image in enumerate(step.images):
        if exists is None or exists(image.path) or TOKEN.search(image.path):
            continue
        file_name = image.path.replace("\\", "/").rpartition("/")[2]
        others = (node for other, node in context.workflow.nodes.items() if other != name and isinstance(node, Step))
        if not any(file_name in other.prompt for other in others):  # or that step may be the one to make it
            message = f"The image {quoted(image.path)} does not exist. Its path starts at the workspace's root."
            yield Finding("missing-image", message, context.value("nodes", name, "images", place, "path"))
