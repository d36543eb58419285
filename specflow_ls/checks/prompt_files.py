"""The files that steps take their prompts from."""

from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Remove
from specflow_ls.text import quoted
from specflow_ls.workflow.nodes import Step


def check(context: CheckContext) -> Iterator[Finding]:
    for name, node in context.workflow.nodes.items():
        if type(node) is Step and node.prompt_file:
            if not context.is_absent("nodes", name, "prompt"):
                fixes = [Fix(f"Remove {key}", Remove(("nodes", name, key))) for key in ("prompt", "promptFile")]
                message = f'Step {quoted(name)} has both "prompt" and "promptFile". Keep one.'
                yield Finding("bad-prompt-file", message, context.key("nodes", name, "promptFile"), fixes)
            for place, file in enumerate(node.prompt_file):
                if fault := context.file_faults.get(file):
                    yield Finding("bad-prompt-file", fault, context.value("nodes", name, "promptFile", place))
