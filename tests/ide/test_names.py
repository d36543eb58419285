"""Navigation, rename and hover over names, in a workflow, its prompt file and its tests."""

import json
import re

import pytest

from specflow_ls.ide.actions import quick_fixes, refactoring_actions
from specflow_ls.ide.hover import hover
from specflow_ls.ide.inlays import inlays
from specflow_ls.ide.last_run import LastRun
from specflow_ls.ide.lenses import turn_lens
from specflow_ls.ide.rename import rename
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.rewriting import apply_edits
from specflow_ls.syntax.tree import Span
from tests.ide.flows import FLOW, PROMPT, TESTS, changed, source_of
from tests.support.simulation import Simulation
from tests.support.styles import STYLES, load

FILE = "prompts/fix.md"


def place(at, texts):
    """The file and the offset of the last letter of `at`."""
    return next((file, text.index(at) + len(at) - 1) for file, text in texts.items() if at in text)


def renamed(at, name, text=FLOW, prompt=PROMPT, tests=TESTS):
    texts = {"": text, FILE: prompt, "tests": tests}
    file, offset = place(at, texts)
    edits = rename(source_of(text, prompt), offset, name, file, {"tests": tests})
    return [apply_edits(one, edits.get(key, [])) for key, one in texts.items()]


def test_the_example_is_sound():
    assert source_of().analysis.findings == []


@pytest.mark.parametrize(
    ("at", "name", "replacements"),
    [
        ("to: first-look", "sort-out", {"first-look": "sort-out", "first_look": "sort_out"}),
        ("when: first_look", "sort_out", {"first-look": "sort-out", "first_look": "sort_out"}),
        ("path: [first-look, route", "pick-one", {r"route(?=\.)": "pick_one", "route": "pick-one"}),
        ("and rounds", "tries", {"rounds": "tries"}),
        ("<specflow_owner.email", "mail", {"email": "mail"}),
        ("which is <specflow_first-look.output.severity", "weight", {"severity": "weight"}),
        ('selectattr(\\"level', "grade", {"level": "grade"}),
        ("<specflow_worst.file", "at", {r"(?<=[{.])file": "at"}),
        ("        file", "at", {r'(?<=[ "])file': "at"}),
        ("<specflow_worst", "top", {"worst": "top"}),
        ("  count", "total", {"count": "total"}),
        ("      'urgent", "now", {"urgent": "now"}),
        ("<specflow_seen", "notes", {"seen": "notes"}),
        ("  found", "number", {"found": "number"}),
        ("from: [report", "tell", {"report": "tell"}),
    ],
)
def test_a_rename_reaches_every_use_and_nothing_else(at, name, replacements):
    expected = [FLOW, PROMPT, TESTS]
    for old, new in replacements.items():
        expected = [re.sub(old, new, text) for text in expected]
    assert renamed(at, name) == expected != [FLOW, PROMPT, TESTS]


@pytest.mark.parametrize("style", ["windows", "json"])
def test_a_rename_finds_its_way_through_escapes_and_line_ends(style):
    text = STYLES[style](FLOW)
    assert renamed("severity", "weight", text)[0] == text.replace("severity", "weight")
    assert renamed("urgent", "now", text)[0] == text.replace("urgent", "now")


def test_a_rename_reaches_the_json_inside_a_saved_reply():
    reply = 'cases: {one: {replies: {first-look: \'On severity: ```json {"NAME": "low"} ```\'}}}'
    assert renamed("severity", "weight", tests=reply.replace("NAME", "severity"))[2] == reply.replace("NAME", "weight")


def test_a_field_is_one_name_in_a_schema_given_as_text_and_in_all_its_choices():
    choices = [{"properties": {"a": {"properties": {"file": {"const": kind}}}}} for kind in "xy"]
    schema = json.dumps({"oneOf": choices, "properties": {"b": {}}})
    text = changed("{properties: {email: {type: string}}}\n    defaultValue: {email: a@b.c}", json.dumps(schema))
    text = changed("owner.email", "owner.a.file", text)
    assert renamed("owner.a.file", "at", text)[0] == text.replace('\\"file', '\\"at').replace("a.file", "a.at")


COMMAND = "kind: command\n    run: [jq, <specflow_first-look.output.findings>]"
REPORT = "kind: step\n    session: main\n    prompt: Report <specflow_first_look.output.findings.0.file>."


@pytest.mark.parametrize(
    ("old", "new", "at", "name", "words"),
    [
        ("", "", "        file", "severity", "already in use"),
        ("", "", "<specflow_worst", "seen", "already in use"),
        ("", "", "<specflow_worst", "rounds", "already in use"),
        ("", "", "to: route", "true", "would mean something else"),
        ("", "", "branch: error", "oops", "Every step has this branch"),
        ("", "", "route.branch", "x", "no name here"),
        ("Report ", "Report <specflow_gone.error> ", "to: fix", "gone", "would"),
        (REPORT, "kind: command\n    run: x\n    let: {a: route.output | tojson}", "level", "grade", "is given JSON"),
        (REPORT, COMMAND, "level", "grade", "is given JSON"),
        (
            "kind: step\n    session: main\n    prompt:",
            "kind: command\n    run: x\n    stdin:",
            "level",
            "x",
            "prints it",
        ),
        ("rounds > 0", "'file' in first_look.output", "        file", "at", "cannot be followed"),
        ("rounds > 0", "rounds >", "  first-look", "look", "cannot be read"),
        ("prompts/fix.md", "gone.md", "  first-look", "look", 'the prompt file "gone.md"'),
    ],
)
def test_a_rename_that_could_change_the_meaning_is_refused(old, new, at, name, words):
    with pytest.raises(Refusal, match=words):
        renamed(at, name, changed(old, new))


@pytest.mark.parametrize(
    ("at", "line"),
    [
        ("output.severity", "severity: {enum"),
        ("findings.0.file", "finding: {properties"),
        ("<specflow_worst", "worst: "),
        ("{maxTraversals: <specflow_rounds", "specflow_rounds: {schema"),
        ('{"severity": "low", "file', "file: {type: string}"),
    ],
)
def test_a_name_leads_to_where_it_is_defined(at, line):
    file, offset = place(at, {"": FLOW, FILE: PROMPT, "tests": TESTS})
    symbols = source_of().symbols_with({"tests": TESTS})
    (found,) = symbols.definitions(symbols.at(offset, file).symbol)
    assert FLOW[FLOW.rindex("\n", 0, found.span.start) :].lstrip().startswith(line)


def run_of(**replies):
    look = json.dumps({"severity": "high", "findings": [{"file": "a.py", "level": "major"}]})
    inline = changed("promptFile: prompts/fix.md", f"prompt: {json.dumps(PROMPT)}")
    run = Simulation(inline, {"first-look": [look], **replies}, {"specflow_rounds": "3"}).run()
    return LastRun(run.state, lambda: run.events)


def hovered(at, run, text=FLOW):
    file, offset = place(at, {"": text, FILE: PROMPT})
    return hover(source_of(text), offset, lambda: run, file)[1].replace("\\", "").replace("```text\n", "")


@pytest.mark.parametrize(
    ("at", "phrases"),
    [
        ("output.severity", ['`first_look.output.severity`: one of "low", "high"', "How bad it is.", "run:\nhigh"]),
        ("when: first_look.output", ["object", "Fields: `severity`", '"level": "major"']),
        ("<specflow_worst.file", ["`worst.file`: text", "run:\na.py"]),
        ("      worst", ["**let** `worst`: object", '"file": "a.py"']),
        ("<specflow_count", ["**let** `count`: integer", "run:\n1"]),
        ("  found", ["**output**", "run:\n1"]),
        ("route.branch", ["The branch that it took.", "run:\nurgent"]),
        ("and rounds", ["Type: integer", "run:\n3"]),
        ("        when", ["An expression.", "In the last run: **true**", "high"]),
        ("route.branch ==", ["In the last run: **true**"]),
        ("| length", ["How many items"]),
        ("      error", ["as often as `specflow_rounds` says, by default 2", "the failure ends the run"]),
        ("  route", ["Its conditions decide"]),
        ("      later", ["when no condition is true"]),
    ],
)
def test_hover_has_the_type_and_the_last_value(at, phrases):
    said = hovered(at, run_of())
    assert [phrase for phrase in phrases if phrase not in said] == [], said


def test_hover_tells_of_a_handled_failure_and_claims_nothing_of_an_edited_text():
    run = run_of(fix=[RuntimeError("No credit.")])
    assert "and took its error edge:\n" in hovered("  fix", run) and "No credit." in hovered("  fix", run)
    assert hovered("route.branch ==", run) == "It was not evaluated in the last run."
    assert "not evaluated" in hovered("        when", run, changed("rounds > 0", "rounds > 9"))
    assert "last run" not in hovered("first_glance.output", run, re.sub("(?<=first.)look", "glance", FLOW))


def test_bounds_that_are_no_numbers_are_shown_as_such():
    source = source_of()
    assert [label for _, label in inlays(source, None)] == ["error up to 2 (rounds)"]
    assert "error 0 of 3 (rounds)" in [label for _, label in inlays(source, run_of().record)]
    assert turn_lens(source)[0].title.endswith("agent turns, with the default bounds")
    endless = source_of(changed("<specflow_rounds>}", "unlimited}") + "budget: {turns: 9}\n")
    assert [label for _, label in inlays(endless, None)] == ["error unlimited"]
    assert turn_lens(endless)[0].title.endswith("as many as the budget allows")


def test_a_fix_for_a_prompt_file_edits_that_file_alone():
    source = source_of(prompt=(wrong := PROMPT.replace("severity", "severty")))
    (finding,) = source.analysis.findings
    for selection, file in ((finding.span, ""), (finding.file.span, FILE)):
        (action,) = quick_fixes(source, selection, file)
        assert (action.edits, apply_edits(wrong, action.files[FILE])) == ([], PROMPT)
    assert [*quick_fixes(source, Span(0, 1), FILE)] == []


def test_a_missing_prompt_file_is_created_with_its_tags():
    source = source_of(changed("prompts/fix.md", "[prompts/fix.md, ./new.txt]"))
    (action,) = quick_fixes(source, source.analysis.errors[0].span)
    assert (action.title, action.created) == ("Create new.txt", {"new.txt": "<specflow_seen>\n"})


@pytest.mark.parametrize("style", ["plain", "windows", "json"])
def test_a_prompt_moves_to_a_file_and_back(style):
    text = STYLES[style](changed("prompts/fix.md", "[prompts/fix.md]"))

    def moved(at, node):
        (action,) = [one for one in refactoring_actions(source_of(text), text.index(at)) if "Move" in one.title]
        step = load(apply_edits(text, action.edits))["nodes"][node]
        return {key: value for key, value in step.items() if "prompt" in key}, action.created

    assert moved("promptFile", "fix") == ({"prompt": PROMPT}, {})
    assert moved("Look,", "first-look") == (
        {"promptFile": "prompts/first-look.md"},
        {"prompts/first-look.md": "Look, for <specflow_owner.email>.\n"},
    )
