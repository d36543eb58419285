"""Actions that make a prompt file, or take its text back into the workflow."""

from collections.abc import Iterator
from itertools import chain

from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.ide.forms.writing import writing_text
from specflow_ls.ide.readings import scalars_at
from specflow_ls.ide.source import Source
from specflow_ls.ide.symbols import file_key
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Put, Remove, RenameKey
from specflow_ls.syntax.rewriting import rewrite
from specflow_ls.syntax.tree import entries_around, keys_at
from specflow_ls.workflow.nodes import Step
from specflow_ls.workflow.tokens import delivered_tokens

_MOST_TRIES = 20


def missing_file(source: Source, finding: Finding) -> Iterator[tuple[str, str]]:
    """Its name, and a first text, which reads what the step is delivered."""
    for node in keys_at(source.root, "nodes") if finding.code == "bad-prompt-file" and source.graph else ():
        for name in scalars_at(source.root, "nodes", node, "promptFile"):
            if name.start == finding.span.start and not name.text.endswith("/") and _is_missing(source, name.text):
                tokens = delivered_tokens(source.graph, node) if source.graph else ()
                yield file_key(name.text), "".join(f"<{token}>\n" for token in tokens)


def moves(source: Source, offset: int, *, is_asked: bool) -> Iterator[tuple[Fix, dict[str, str]]]:
    """Each with the files that it creates. Unasked they are offered only on the key, or typing would try them."""
    graph, root = source.analysis.graph, source.analysis.tree.root
    around = [*entries_around(root, offset)][2:3] if graph and root else []
    match [path for path, _, value in around if is_asked or offset < value.start]:
        case [("nodes", str(name), key)] if graph and isinstance(step := graph.nodes.get(name), Step):
            at = ("nodes", name)
            if key == "prompt" and step.prompt.strip() and not step.prompt_file and (file := _free_file(source, name)):
                changes = Put((*at, "promptFile"), file, before="prompt"), Remove((*at, "prompt"))
                yield Fix(f"Move the prompt to {file}", *changes), {file: step.prompt.rstrip("\n") + "\n"}
            elif key == "promptFile" and step.prompt.strip() and "prompt" not in keys_at(root, *at):
                prompt = step.prompt + "\n" * ("\n" in step.prompt)
                first = RenameKey((*at, "promptFile"), "prompt"), Put((*at, "prompt"), "x")
                try:
                    then = writing_text(rewrite(source.text, first).text, (*at, "prompt"), prompt)
                except Refusal:
                    return
                yield Fix("Move the prompt into the workflow", *first, *then), {}


def _free_file(source: Source, node: str) -> str | None:
    """Workflows that share a folder each get one of their own."""
    stem = "/".join(filter(None, ["prompts", source.facts.workflow_id, node]))
    names = chain([f"{stem}.md"], (f"{stem}-{number}.md" for number in range(2, _MOST_TRIES)))
    return next((name for name in names if name not in source.readers and _is_missing(source, name)), None)


def _is_missing(source: Source, name: str) -> bool:
    try:
        if source.facts.read_prompt:
            source.facts.read_prompt(name)
    except Refusal as refusal:
        return refusal.code == "not-found"
    return False
