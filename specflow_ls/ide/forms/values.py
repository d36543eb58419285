"""A form's values, and the way between them and a file's data.

A text or a choice is a string, a flag a boolean, a list a list, and a group a dict with all its fields. JSON is
`{"json": text}`, as is a key that the group does not know. A map is `{"rows": [{"key", "was", "value"}]}`, where `was`
is the key that the row had when the form began, if any.
"""

import json
from collections import Counter
from collections.abc import Callable
from typing import Any

from specflow_ls.ide.forms.shapes import JSON, Shape
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Verbatim
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.style import exactly
from specflow_ls.syntax.tree import Bare, KeyPath, Scalar, to_data
from specflow_ls.text import quoted, whole_characters
from specflow_ls.workflow.fields import as_json

Value = Any
Complain = Callable[[KeyPath, str], None]


def parts_of(shape: Shape, *values: dict[str, Value]) -> dict[str, Shape]:
    """A group's fields, and then the other keys that its values have."""
    known = {one["key"]: one["shape"] for one in shape["fields"]}
    return known | {key: JSON for value in values for key in value if key not in known}


def fitting(shape: Shape, value: Value) -> Shape | None:
    """The form that the value has."""
    match shape["kind"], value:
        case "either", _:
            return next(filter(None, (fitting(form, value) for form in shape["forms"])), None)
        case ("text" | "choice", str()) | ("flag", bool() | str()) | ("list", list()) | ("group", dict()):
            return shape
        case ("json", {"json": str()}) | ("map", {"rows": list()}):
            return shape
    return None


def completed(shape: Shape, value: Value) -> Value:
    """With a blank for each field that it leaves out. Refuses what no form could have sent."""
    if (form := fitting(shape, value)) is None:
        raise Refusal(f"A form's value does not fit its {shape['kind']} field.", "invalid-input")
    match form["kind"]:
        case "group":
            return {key: completed(one, value.get(key, one["blank"])) for key, one in parts_of(form, value).items()}
        case "list":
            return [completed(form["item"], item) for item in value]
        case "map":
            return {"rows": [_completed_row(form["item"], row) for row in value["rows"]]}
    return whole_characters(value) if isinstance(value, str) else value


def _completed_row(shape: Shape, row: object) -> Value:
    match row:
        case {"key": str(key), "was": str() | None as was, "value": value}:
            return {"key": key if key == was else key.strip(), "was": was, "value": completed(shape, value)}
    raise Refusal("A form's row needs a key and a value.", "invalid-input")


def shown(shape: Shape, data: object) -> Value:
    """Data of the wrong type is shown as well as it can be, and stays as it is unless the person changes it."""
    match shape["kind"], data:
        case _, None:
            return shape["blank"]
        case "either", _:
            kinds = ("text",) if isinstance(data, str) else ("list",) if isinstance(data, list) else ("map", "group")
            forms = (form for kind in (*kinds, "json") for form in shape["forms"] if form["kind"] == kind)
            return shown(next(forms, shape["forms"][0]), data)
        case "json", _:
            is_json = type(data) is str and data.lstrip().startswith("{")
            return {"json": data if is_json else json.dumps(as_json(data), indent=2, ensure_ascii=False)}
        case "flag", str(text):
            return {"true": True, "false": False}.get(text.lower(), str(text))
        case "list", _:
            return [shown(shape["item"], item) for item in (data if isinstance(data, list) else [data])]
        case "map", dict(entries):
            return {"rows": [{"key": k, "was": k, "value": shown(shape["item"], v)} for k, v in entries.items()]}
        case "group", dict(entries):
            return {key: shown(one, entries.get(key)) for key, one in parts_of(shape, entries).items()}
        case "map" | "group", _:
            return shape["blank"]
    return str(data) if isinstance(data, str) else json.dumps(as_json(data), ensure_ascii=False)


def is_blank(shape: Shape, value: Value) -> bool:
    form = fitting(shape, value) or shape
    match form["kind"]:
        case "json":
            return not value["json"].strip()
        case "map":
            return all(_is_untouched(form, row) for row in value["rows"])
    return bool(value == form["blank"])


def written(shape: Shape, value: Value, complain: Complain, path: KeyPath = ()) -> object:
    """The data for the file, without blank fields and without the form's own."""
    form = fitting(shape, value) or shape
    match form["kind"]:
        case "group":
            for one in form["fields"]:
                if one["isRequired"] and is_blank(one["shape"], value[one["key"]]):
                    complain((*path, one["key"]), "This is needed.")
            parts = ((key, one) for key, one in parts_of(form, value).items() if not key.startswith("@"))
            return {k: written(v, value[k], complain, (*path, k)) for k, v in parts if not is_blank(v, value[k])}
        case "list":
            return [written(form["item"], item, complain, (*path, at)) for at, item in enumerate(value)]
        case "map":
            rows = [row for row in value["rows"] if not _is_untouched(form, row)]
            for key, times in Counter(row["key"] for row in rows).items():
                if times > 1 or not key:
                    complain((*path, key), f"{quoted(key)} is there twice." if key else "This needs a name.")
            return {row["key"]: written(form["item"], row["value"], complain, (*path, row["key"])) for row in rows}
        case "json":
            tree = parse(value["json"])
            for problem in tree.problems[:1]:
                complain(path, f"This is neither JSON nor YAML. {problem.message}")
            return exactly(to_data(tree.root))
        case "text":
            word = value.strip() if form.get("isBare") else value
            is_bare = isinstance(to_data(Scalar(0, 0, word, True)), Bare)
            return Verbatim(word) if is_bare and (form.get("isBare") or word in ("true", "false")) else value
    return value


def _is_untouched(shape: Shape, row: Value) -> bool:
    return row["was"] is None and row["key"] in ("", shape["keyStart"]) and is_blank(shape["item"], row["value"])
