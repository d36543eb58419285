"""What the filters and tests of expressions do, in a line each."""

from specflow_ls.workflow.expressions import COMPARISONS, FILTERS

ABOUT_FILTERS = {
    "abs": "The number without its sign.",
    "count": "The same as length.",
    "default": "The given value, if this one is absent. With true as well, also if it is empty or false.",
    "first": "The first item.",
    "float": "The value as a number.",
    "from_json": "The value that the text holds as JSON.",
    "int": "The value as a whole number.",
    "join": "The items as one text, with the given text between them.",
    "last": "The last item.",
    "length": "How many items or characters it has.",
    "list": "The value as a list.",
    "lower": "The text in lower case.",
    "map": "One field of each item, as in map(attribute='file'), or each item through a filter.",
    "max": "The largest item.",
    "min": "The smallest item.",
    "reject": "The items that fail a test.",
    "rejectattr": "The items whose field fails a test.",
    "replace": "The text, with each occurrence of one text replaced by another.",
    "reverse": "In the opposite order.",
    "round": "The number, rounded to so many digits.",
    "select": "The items that pass a test.",
    "selectattr": "The items whose field passes a test, as in selectattr('level', 'eq', 'major').",
    "slice": "The list, cut into so many lists of nearly equal length.",
    "sort": "The items in order.",
    "split": "The parts of the text, as a list.",
    "string": "The value as text.",
    "sum": "The sum of the items.",
    "tojson": "The value as JSON text.",
    "trim": "The text without white space at its ends.",
    "unique": "The items without repeats.",
    "upper": "The text in upper case.",
}
ABOUT_TESTS = {
    "defined": "It has a value.",
    "undefined": "It is absent.",
    "none": "It is null.",
    "mapping": "It is an object.",
    "sequence": "It is a list.",
    "string": "It is text.",
    "integer": "It is a whole number.",
    "startingwith": "The text begins with the given one.",
    "endingwith": "The text ends with the given one.",
    **{name: f"It is {name}." for name in ("true", "false", "even", "odd")},
    **{name: f"It is a {name}." for name in ("boolean", "number")},
    **{name: f"Compares as {sign} does." for name, sign in COMPARISONS.items()},
}


def signature(name: str) -> str:
    parameters = ", ".join(one.replace("*", "…") for one in FILTERS[name])
    return f"{name}({parameters})" if parameters else "filter"
