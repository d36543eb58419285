"""Writes the files that derive from the code. A test fails while one of them is stale."""

from specflow_ls.workflow.schemas import schema_files
from tests.support.project import REPOSITORY


def generated():
    return {REPOSITORY / "schemas" / name: text for name, text in schema_files().items()}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8")
