"""What the product itself says in a conversation. Each package has its texts in `templates/`."""

from importlib.resources import files
from string import Template


def filled_template(package: str, name: str, /, **values: str) -> str:
    return Template((files(package) / "templates" / f"{name}.md").read_text("utf-8")).substitute(values).strip()
