"""Fills in the graph's forms as its page does."""

from specflow_ls.ide.forms.filling import Subject, Typed, open_form, try_form
from specflow_ls.ide.forms.values import parts_of, shown
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.style import Style
from specflow_ls.syntax.tree import to_data


def typed_into(form, fields):
    """`fields` has data as a file would. A key that begins with "_" stands for one that begins with "@"."""
    shapes, value = parts_of(form["shape"]), dict(form["value"])
    for name, data in fields.items():
        key = "@" + name[1:] if name.startswith("_") else name
        is_as_typed = isinstance(data, str) or data is None
        value[key] = shown(shapes[key], data if is_as_typed else to_data(parse(Style("\n", 2, True).flow(data)).root))
    return value


def tried(source, section, name="", /, **fields):
    """Gives the draft and the verdict."""
    subject = Subject(section, name)
    form = open_form(source, subject, fields.get("kind", "") * (section == "newNode"))
    return try_form(source, subject, Typed(form["value"], typed_into(form, fields)))


def saved(source, section, name="", /, **fields):
    """Gives the new text, or raises a refusal with each error and its field."""
    draft, verdict = tried(source, section, name, **fields)
    if verdict["outcome"] != "sound":
        raise Refusal(f"{verdict['outcome']}: {errors_in(verdict)}")
    return draft.source.text


def errors_in(verdict):
    return {
        ".".join(map(str, one["path"])): one["message"] for one in verdict["problems"] if one["severity"] == "error"
    }
