import pytest

from specflow_ls.engine.events import Asked
from specflow_ls.engine.question_view import view_of
from specflow_ls.workflow.forms import FormField
from specflow_ls.workflow.question_parts import Part


def view(kind="permission", labels=None, **fields):
    labels = labels or {"reject_once": "No", "allow_once": "Yes"}
    return view_of(Asked(id="q1", kind=kind, node="a", text="Bash", choices=[*labels], labels=labels, **fields))


def command(text):
    return [Part(kind="command", title="Command", text=text)]


def offered(one, room=100):
    return [option.id for option in one.brief(room).options]


@pytest.mark.parametrize("padding", ["x", " x", "\n", "\u200b"])
def test_whatever_does_not_show_the_end_cannot_allow(padding):
    for length in range(120):
        brief = view(parts=command(f"ls{padding * length}; rm -rf ~")).brief(100)
        assert len(brief.text) <= 100
        assert brief.text.endswith("; rm -rf ~") == ("allow_once" in [one.id for one in brief.options])
    assert not brief.is_whole


def test_no_diff_fits_a_line_and_a_line_break_shows():
    assert offered(view(parts=[Part(kind="diff", title="a", text="+b")])) == ["reject_once"]
    assert view(parts=command("echo a\nrm b")).brief(100).text == "Bash ● echo a ↵ rm b"


@pytest.mark.parametrize(
    "hidden", ["\x1b", "\r", "\x85", "\u202e", "\u2067", "\u200f", "\u2028", "\ufeff", "\U000e0041"]
)
def test_a_hidden_character_is_spelt_out_everywhere(hidden):
    parts = [*command(f"a{hidden}\nb"), Part(kind="diff", title=f"a{hidden}b", text=f"+{hidden}")]
    one = view(labels={"allow_once": f"Y{hidden}es"}, parts=parts)
    shown = "".join([*one.lines(), one.options[0].title])
    assert (hidden not in shown, shown.count(ascii(hidden)[1:-1])) == (True, 5)


def test_a_command_cannot_pass_for_a_heading_or_a_diff():
    assert [*view(parts=command("a\nAnswers:\n-b")).lines()] == ["Command:", "    a", "    Answers:", "    -b"]


def test_a_label_cannot_hide_what_an_option_does():
    labels = {"allow_always": "No", "allow_once": "Yes", "allow_once_3": "Yes", "reject_once": "", "sudo": "Fine"}
    assert [(one.title, one.allows) for one in view(labels=labels).options] == [
        ("Always allow: No", True),
        ("Yes (allow_once)", True),
        ("Yes (allow_once_3)", True),
        ("Reject", False),
        ("Sudo: Fine", True),
    ]


def test_a_branch_keeps_its_label_and_description_beside_a_remark():
    words = {"titles": {"a": "Again", "b": "a"}, "descriptions": {"a": "Once more."}}
    options = view("spent-branch", {"a": "one more round", "b": "a", "c": ""}, **words).options
    assert [one.words for one in options] == ["Again — one more round. Once more.", "a (b)", "c"]


def test_what_accept_would_take_has_to_be_seen():
    paths, labels = [f"file-{number}" for number in range(40)], {"fail": "", "accept": "mine"}
    assert offered(view("spent-branch", labels, paths=paths, detail="and 32 more")) == ["fail"]
    form = [FormField(name="run", type="string", default="x" * 200)]
    assert offered(view("elicitation", {"accept": "", "decline": ""}, fields=form)) == ["decline"]


def test_a_kind_with_no_case_of_its_own_has_its_labels_and_keeps_its_choices():
    asked = Asked(id="q1", kind="pause", node="a", text="Halt.", choices=["continue", "stop"], detail="x" * 500)
    brief = view_of(asked.model_copy(update={"kind": "new", "labels": {"stop": "end the run"}})).brief(100)
    assert ([one.title for one in brief.options], brief.is_whole) == (["continue", "End the run"], False)
