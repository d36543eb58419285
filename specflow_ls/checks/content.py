"""What a node would send: its prompt or criteria, and its images."""

from collections.abc import Iterator

from specflow_ls.checks.finding import Finding
from specflow_ls.checks.subject import Subject
from specflow_ls.wording import quoted
from specflow_ls.workflow.model import Gate, Step


def check(subject: Subject) -> Iterator[Finding]:
    for name, node in subject.workflow.nodes.items():
        if type(node) is Step:
            if not node.prompt.strip() and not subject.has_misfit("nodes", name):
                message = f'Step {quoted(name)} has no prompt. Say under "prompt" what the agent is to do.'
                yield Finding("empty-prompt", message, subject.key("nodes", name, "prompt"))
            if node.images:
                yield from _missing_images(subject, name, node)
        elif type(node) is Gate and node.decided_by == "agent" and not node.decision_criteria.strip():
            described = node.branches and all(branch.description.strip() for branch in node.branches.values())
            if not described and not subject.has_misfit("nodes", name):
                message = f'Gate {quoted(name)} has no criteria. Say under "decisionCriteria" how to choose.'
                yield Finding("empty-criteria", message, subject.key("nodes", name, "decisionCriteria"))


def _missing_images(subject: Subject, name: str, step: Step) -> Iterator[Finding]:
    exists = subject.facts.file_exists
    for place, image in enumerate(step.images):
        if exists is None or exists(image.path):
            continue
        file_name = image.path.replace("\\", "/").rpartition("/")[2]
        others = (node for other, node in subject.workflow.nodes.items() if other != name and isinstance(node, Step))
        if not any(file_name in other.prompt for other in others):  # or that step may be the one to make it
            message = f"The image {quoted(image.path)} does not exist. Its path starts at the workspace's root."
            yield Finding("missing-image", message, subject.value("nodes", name, "images", place, "path"))
