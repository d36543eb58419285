"""What the product adds to a workflow's own words. It is in `templates/`, where a person can read it."""

from functools import cache
from importlib.resources import files
from string import Template


@cache
def template(name: str) -> Template:
    return Template((files("specflow_ls.engine") / "templates" / f"{name}.md").read_text("utf-8").rstrip())
