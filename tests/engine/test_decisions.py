import pytest

from specflow_ls.engine import events as ev
from specflow_ls.engine.question_view import view_of
from tests.support.composing import asking
from tests.support.flows import one_step
from tests.support.simulation import Simulation


def asked(*replies, most=2, **header):
    return Simulation(one_step("Plan.", maxQuestions=most), {"work": replies}, **header).run()


def test_one_decision_at_a_time_until_the_bound():
    run = asked(asking(), asking("How loud?", "low", low="Low", high="High"), asking(), "The plan.")
    [question] = run.record.questions.values()
    assert question.labels == {
        "same": "In greeting.py [recommended]",
        "own": "In a module of its own",
        "other": "in my own words",
    }
    assert (question.default, view_of(question).options[1].words) == (
        "same",
        "In a module of its own — The price of own.",
    )
    run.answer("own")
    run.add(ev.Answered(id="q2", choice="other", text="A whisper"))
    assert (run.run().status(), run.record.nodes["work"].output) == ("success", "The plan.")
    first, second, third, repair = run.prompts("work")
    assert "up to 2 decisions" in first and "Where does it go? → In a module of its own" in second
    assert "How loud? → A whisper" in third and "ask no more" in third and repair == third


@pytest.mark.parametrize("reply", [asking(destructive=["same"]), asking(same="Drop the table", own="Keep it")])
def test_enter_takes_no_destructive_option_and_a_trade_off_may_be_missing(reply):
    [question] = asked(reply.replace("tradeOff", "note")).record.questions.values()
    assert (question.default, question.trade_offs) == (None, {})


@pytest.mark.parametrize(
    ("reply", "answer", "why"),
    [
        (asking(recommended="own"), "In a module of its own", "recommended option: It is small."),
        (asking("?", "c", "ac", a="Reset", b="Keep both", c="Replace", d="Move"), "Keep both", "smallest that is not"),
        (asking("?", "a", a="Add a delete button", b="No"), "Add a delete button", "recommended"),
        (asking("?", "a", "ab", a="Reset", b="Replace"), None, None),
        (asking("?", "a", a="Copy the rows, then drop the table", b="Keep"), None, None),
        (asking("?", "a", a="Yes: drop the database", b="Keep"), None, None),
        (asking("?", "a", a="Remove the users table", b="Keep"), None, None),
    ],
)
def test_without_a_person_only_a_safe_option_is_taken(reply, answer, why):
    run = asked(reply, "The plan.", never_ask=True)
    assert run.status() == ("success" if answer else "paused")
    assert [(made.answer, why in made.why) for made in run.record.nodes["work"].decisions] == [(answer, True)] * bool(
        answer
    )


@pytest.mark.parametrize(
    "faulty",
    [asking(recommended="none"), asking()[:-3], asking(other="Taken", same="Same"), '{"ask": {"question": "?"}}'],
)
def test_an_unusable_question_gets_one_repair_and_never_becomes_the_result(faulty):
    assert asked(faulty, asking()).status() == "paused"
    assert "Its question is unusable" in asked(faulty).record.ending.error


def test_a_step_that_keeps_asking_fails_and_one_that_may_not_ask_only_replies():
    assert "keeps asking" in asked(asking(), never_ask=True).record.ending.error
    assert asked(asking(), most=0).status() == "success"
