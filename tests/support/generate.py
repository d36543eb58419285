"""Writes the files that derive from the code. A test fails while one of them is stale."""

from specflow_ls.cli.arguments import GROUPS, build_parser
from specflow_ls.schemas import schema_files
from tests.checks.page import page
from tests.docs.command_page import command_page
from tests.docs.field_pages import field_pages
from tests.support.project import REPOSITORY
from tests.typescript import declaration_files


def generated():
    schemas = {REPOSITORY / "schemas" / name: text for name, text in schema_files().items()}
    pages = field_pages(schema_files()) | {"commands.md": command_page(build_parser(), GROUPS)}
    reference = {REPOSITORY / "docs" / "reference" / name: text for name, text in pages.items()}
    typescript = {REPOSITORY / path: text for path, text in declaration_files().items()}
    return schemas | reference | typescript | {REPOSITORY / "docs" / "checks.md": page()}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8")
