import re
from collections import Counter
from dataclasses import replace

import pytest

from specflow_ls.checks.analysis import analyse
from specflow_ls.checks.finding import HINTS, WARNINGS
from specflow_ls.ide.actions import quick_fixes
from specflow_ls.ide.source import Source
from specflow_ls.syntax.rewriting import apply_edits
from specflow_ls.syntax.tree import Span
from tests.checks.bases import BASE, FACTS
from tests.checks.example import fixes_of
from tests.checks.examples import EXAMPLES
from tests.support.project import REPOSITORY
from tests.support.styles import STYLES, load

# Where one mistake truly is two.
ALSO = {
    "missing-image": ["unsupported-image"],
    "source-not-step": ["missing-transmit"],
    ("source-not-step", "verdict"): [],
    "missing-tag": ["unknown-token"],
}
OF_CALLED_FILES = {"unknown-workflow", "error-in-called", "recursive-call", "call-too-deep"}


def codes(text):
    return [finding.code for finding in analyse(text, FACTS).findings]


def test_every_code_has_an_example_and_the_base_is_clean():
    source = "".join(path.read_text() for path in (REPOSITORY / "specflow_ls").rglob("*.py"))
    in_source = set(re.findall(r'(?:[Ff]inding|Problem|Abandoned|TypeFault|_fault)\(\s*"([a-z0-9-]+)"', source))
    assert in_source | WARNINGS | HINTS | {"unreadable", "not-utf8", "missing-frame-file"} | OF_CALLED_FILES == {
        example.code for example in EXAMPLES
    }
    assert codes(BASE) == []


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.code)
def test_an_example_gives_its_finding_and_no_other(example):
    analysis = example.analysis()
    found = {finding.code: analysis.text[slice(*finding.span)] for finding in analysis.findings}
    assert found.pop(example.code) == example.marked
    assert list(found) == ALSO.get((example.code, example.marked), ALSO.get(example.code, []))


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    "example", [one for one in EXAMPLES if one.has_fix and one.code != "syntax"], ids=lambda one: one.code
)
def test_each_fix_mends_its_finding_in_any_style_and_keeps_the_rest(example, style):
    if (example.code, style) == ("text-in-comment", "json"):
        style = "plain"  # JSON has no comments
    styled = replace(example, whole=STYLES[style](example.text))
    plain = {fix.title: load(apply_edits(example.text, fix.edits)) for fix in fixes_of(example)}
    fixes = fixes_of(styled)
    assert any(not title.startswith("Ignore") for title in plain)
    assert [fix.title for fix in fixes if "Ignore" not in fix.title] == [
        title for title in plain if "Ignore" not in title
    ]
    for fix in fixes:
        text = apply_edits(styled.text, fix.edits)
        after = analyse(text, FACTS)
        assert example.code not in [finding.code for finding in after.findings], fix.title
        assert not Counter(one.code for one in after.errors) - Counter(codes(styled.text))
        assert ("# any agent will do" in text) == ("# any agent will do" in styled.text)
        assert not re.search("(?<!\r)\n", text) if style == "windows" else "\r" not in text
        if style != "json":
            assert load(text) == plain[fix.title]


@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        ("  spare: {kind: end}", "  spare: {kind: end} # specflow: ignore[unreachable-node]", ["unknown-token"]),
        ("  spare:", "  # specflow: ignore[x, unreachable-node]\n  # why\n  spare:", ["unknown-token"]),
        ("prompt: |", "prompt: | # specflow: ignore[unknown-token]", ["unreachable-node"]),
        ("  build:", "  build: # specflow: ignore[unknown-token, unreachable-node]", ["unreachable-node"]),
        ("version: 2", "# specflow: ignore[unknown-token,unreachable-node]\nversion: 2", []),
        ("<specflow_x>", "<specflow_x> # specflow: ignore[unknown-token]", ["unknown-token", "unreachable-node"]),
        ("to: review", "to: nowhere # specflow: ignore[unknown-node]", ["unknown-token", "unknown-node"]),
    ],
)
def test_a_comment_silences_warnings_in_its_scope(old, new, left):
    text = BASE.replace("Do <", "<specflow_x>\n      Do <").replace("  done:", "  spare: {kind: end}\n  done:")
    assert codes(text.replace(old, new, 1)) == left


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("<specflow_findings>", "<specflow_findigns>", ["unknown-token"]),
        ("<specflow_task>", "<specflow_tsak>", ["unknown-token"]),
        ("edges:", "egdes:", ["missing-key"]),
        ("kind: gate", "kind: [", ["syntax"]),
        ("    session: builder\n", "    session: builder\n    configOptions: {model: small, effort: high}\n", []),
    ],
)
def test_one_slip_brings_no_flood(old, new, found):
    assert codes(BASE.replace(old, new, 1)) == found


REWORK_EDGE = "  - from: verdict\n    branch: rework\n    to: build\n    transmit: true\n    outputTag: findings\n"


@pytest.mark.parametrize(
    ("old", "new", "title"),
    [
        ("outputTag: work", "outputTag: specflow_work", "Change the edge's tag to work"),
        ("outputTag: work", "outputTag: result", "Change the edge's tag to work"),
        ("outputTag: work", "outputTag: wrok", "Change the edge's tag to work"),
        ("<specflow_work>", "<specflow_result>", "Change to <specflow_work>"),
        ("<specflow_work>", "<specflow_input>", "Change to <specflow_work>"),
        ("<specflow_task>", "{{ specflow_task }}", "Change to <specflow_task>"),
        ("<specflow_task>", "<specflow_task", "Change to <specflow_task>"),
        ("<specflow_task>", "${specflow_task}", "Change to <specflow_task>"),
        ("  specflow_task:", "  task:", "Rename to specflow_task"),
        ("  - from: review\n    to: verdict\n", "", "Add an edge from review to verdict"),
        ("Is the review clean?", "Is <specflow_review> clean?", "Change to <specflow_input>"),
        ("Is the review clean?", "Decide: is it clean?", "Put the text in quotes"),
    ],
)
def test_a_common_slip_is_mended_whole_by_one_fix(old, new, title):
    text = BASE.replace(old, new, 1)
    fixes = {fix.title: fix for fix in quick_fixes(Source(text, FACTS), Span(0, len(text)))}
    assert codes(apply_edits(text, fixes[title].edits)) == []
    assert not any(title.startswith("Remove the variable") for title in fixes)


def test_a_bounded_branch_without_an_edge_is_offered_the_way_back():
    text = BASE.replace(REWORK_EDGE, "")
    titles = [fix.title for fix in quick_fixes(Source(text, FACTS), Span(0, len(text)))]
    assert "Add an edge from verdict (rework) to build" in titles


def test_rework_by_way_of_another_step_needs_the_findings_too():
    text = BASE.replace(REWORK_EDGE, "  - {from: verdict, branch: rework, to: fix}\n  - {from: fix, to: review}\n")
    text = text.replace("      <specflow_findings>\n", "")
    text = text.replace("  done:", "  fix: {kind: step, session: builder, prompt: Mend it.}\n  done:")
    assert codes(text) == ["rework-without-findings"]
    assert codes(text.replace("session: builder, prompt", "session: reviewer, prompt")) == []


def test_a_token_in_a_path_and_an_empty_edge_get_one_finding_each():
    text = BASE.replace("Do <specflow_task>.", "Do.").replace("  review:", "    paths: [<specflow_task>]\n  review:")
    assert codes(text) == ["unknown-token"]
    (finding,) = analyse(BASE + "  - \n", FACTS).findings
    assert (BASE + "  - \n")[slice(*finding.span)] == "-"


@pytest.mark.parametrize("section", ["sessions", "nodes", "edges"])
def test_a_misspelt_section_keeps_the_workflow_from_running(section):
    (error,) = analyse(BASE.replace(f"\n{section}:", f"\n{section[:-1]}:"), FACTS).errors
    assert error.message == f'The workflow has no "{section}". Did you mean that by "{section[:-1]}"?'
