"""The files and folders that steps attach, and those that hold their prompts."""

from collections.abc import Iterator

from specflow_ls.ide.readings import scalars_at
from specflow_ls.ide.symbols import file_key
from specflow_ls.syntax.tree import Node, Scalar, Span, child, items_at, keys_at


def attached_paths(root: Node | None) -> Iterator[tuple[Span, str]]:
    for name in keys_at(root, "nodes"):
        images = (child(image, "path") for image in items_at(root, "nodes", name, "images"))
        for path in (*items_at(root, "nodes", name, "paths"), *images):
            if isinstance(path, Scalar) and path.text:
                yield Span(path.start, path.end), path.text


def prompt_links(root: Node | None) -> Iterator[tuple[Span, str]]:
    """Each with its `file_key`."""
    for name in keys_at(root, "nodes"):
        for file in scalars_at(root, "nodes", name, "promptFile"):
            if file.text:
                yield Span(file.start, file.end), file_key(file.text)
