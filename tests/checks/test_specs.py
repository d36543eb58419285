import pytest

from specflow_ls.checks.specs import check_spec
from specflow_ls.recipes.compose.spec_editing import stamped, with_report
from specflow_ls.workflow.spec_document import SpecDocument
from tests.checks.bases import SPEC


def found(text):
    return [(finding.code, text[slice(*finding.span)]) for finding in check_spec(text)]


@pytest.mark.parametrize(
    "text",
    [
        SPEC,
        "\ufeff" + SPEC.replace("\n", "\r\n"),
        SPEC.replace("—", "-").replace("- [ ]", "* [x]"),
        SPEC.replace("T2:", "**T2**：")
        .replace("acceptance:", "**Acceptance:**")
        .replace("(covers: S2)", "（covers：[S2]）"),
        SPEC.replace(" — acceptance", "\n  - acceptance").replace("(covers: S2)", "(covers: S2; depends: none)"),
        SPEC.replace(" — acceptance", "\nacceptance").replace("\n", "\r\n"),
        SPEC.replace(" — acceptance", "\n\n\tacceptance"),
        SPEC.replace("(covers: S2)", "\n  - covers: S2\n  - depends: none\n  - A note."),
        SPEC.replace("[S2] Storage", "Storage [S2]"),
        SPEC.replace(
            "A table.", "`TBD` is a value, as in [S1].\n\n```\n## [S9] TBD\n- [ ] T1: x\n```\n<!-- TBD -->\n- [ ] a box"
        ),
        SPEC.replace("A table.", "### [S2.1] Columns"),
        SPEC + "TBD, see [S9].\n- [ ] T7: later\n",
    ],
)
def test_a_sound_spec_is_sound_however_it_is_typed(text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("depends: T1", "depends: T9", ("spec-reference", "T9")),
        ("depends: T1", "depends: T2", ("spec-cycle", "T2")),
        ("## Report", "## [S4] Report", ("spec-uncovered", "[S4]")),
        ("A table.", "See [S7].", ("spec-reference", "[S7]")),
        ("A table.", "表名待定。", ("spec-tbd", "待定")),
        ("A table.", "表名TBD。", ("spec-tbd", "TBD")),
        ("acceptance: it is stored", "acceptance:", ("spec-task", "T1")),
        ("## Report", "- [ ] Tidy up\n\n## Report", ("spec-task", "Tidy up")),
        ("## Report", "- [ ] T1: x — acceptance: y\n\n## Report", ("spec-task", "T1")),
        ("A table.", "## [S2] Again", ("spec-section", "[S2]")),
        ("status: designed", "status: delivered", ("spec-front-matter", "commits")),
        ("branch: login\n", "", ("spec-front-matter", "feature")),
        ("---\n", "", ("spec-front-matter", "feature: login")),
    ],
)
def test_a_mistake_is_marked_where_it_is(old, new, expected):
    assert expected in found(SPEC.replace(old, new, 1))


def test_a_persons_note_under_report_stays():
    once = stamped(with_report(SPEC + "\nMy note.\n", "First."), {"status": "delivered"})
    again = with_report(once, "Second.")
    assert "My note." in again and "First." not in again and again.endswith("Second.\n")


def test_stamping_and_reporting_keep_the_rest_and_can_be_repeated():
    text = (SPEC.replace("branch:", "owner: me # mine\nbranch:") + "\n## Notes\n\nKept.\n").replace("\n", "\r\n")
    once = stamped(with_report(text, "Line one.\n\nLine two."), {"status": "delivered", "commits": "a..b"})
    assert once == stamped(with_report(once, "Line one.\n\nLine two."), {"status": "delivered", "commits": "a..b"})
    assert "owner: me # mine\r\n" in once and "commits: a..b\r\n" in once and once.count("[x]") == 2
    assert once.endswith("## Report\r\n\r\nLine one.\r\n\r\nLine two.\r\n\r\n## Notes\r\n\r\nKept.\r\n")
    assert SpecDocument(once).design == SpecDocument(text).design and found(once) == []
