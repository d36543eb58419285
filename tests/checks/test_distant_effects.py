"""Changes that make a rule find something away from the edit, which random edits seldom hit."""

from dataclasses import replace

import pytest

from specflow_ls.checks import context
from specflow_ls.checks.analysis import analyse
from specflow_ls.checks.context import KnownAgents
from specflow_ls.checks.memory import Memory
from specflow_ls.ide import lenses
from specflow_ls.ide.source import Source
from tests.checks.bases import BASE, FACTS, FIX_ONE, calling
from tests.checks.test_memory import facts_of, result

STEP, COMMAND = "kind: step, session: one, prompt: Work.", "kind: command, run: make"
ASK = "kind: gate, decidedBy: human, branches: {a: {}, b: {}}"
JUDGE = "kind: gate, decisionCriteria: Pick., branches: {a: {}}"
READER = "kind: step, session: two, prompt: Read <specflow_text>."
SENT = "transmit: true, outputTag: text"


def flow(edges, **nodes):
    """Each entry has a second line, so that an edit leaves the entries beside it alone."""
    text = "version: 2\nsessions:\n  one: {agentServerId: opencode}\n  two: {agentServerId: opencode}\nnodes:\n"
    for name, node in {"start": "kind: start", **nodes}.items():
        text += f"  {name}:\n    {{{node}}}\n  {name}-spacer:\n    {{kind: end}}\n"
    text += "edges:\n"
    for origin, target, *rest in (edge.split(" ", 2) for edge in edges):
        text += f"  - from: {origin}\n    to: {target}\n"
        text += "".join(f"    {key}\n" for keys in rest for key in keys.split(", "))
    return text


def gained(before, after, facts_before=FACTS, facts_after=FACTS):
    """The codes that only the second check finds. It must equal a fresh one."""
    memory = Memory()
    first = analyse(before, replace(facts_before, memory=memory))
    second = analyse(after, replace(facts_after, memory=memory))
    assert result(second) == result(analyse(after, facts_after))
    return {one.code for one in second.findings} - {one.code for one in first.findings}


GATES = flow(
    ["start work", "work ask", "ask again branch: a", "again judge branch: a"],
    work=STEP,
    ask=ASK,
    again=ASK,
    judge=JUDGE,
)
JOINED = flow(
    ["start make", "make ask", "work ask", f"ask read branch: a, {SENT}, handoffPrompt: Sum up."],
    make=COMMAND,
    work=STEP,
    ask=ASK,
    read=READER,
)
EITHER = flow(
    ["start ask", "ask left branch: a", "ask right branch: b", f"left read {SENT}", f"right read {SENT}", "far away"],
    ask=ASK,
    left=STEP,
    right=STEP,
    read=READER,
    far=STEP,
    away=STEP,
)
UNREAD = flow(["start work", "work odd"], work=STEP, odd="kind: stop")
BLANK = flow(["start work handoffPrompt: ''"], work=STEP)


@pytest.mark.parametrize(
    ("text", "old", "new", "code"),
    [
        pytest.param(GATES, STEP, COMMAND, "source-not-step", id="at the last of a run of gates"),
        pytest.param(JOINED, STEP, "kind: end", "source-not-step", id="behind a gate that loses an edge with its node"),
        pytest.param(JOINED, "work\n    to: ask", "work\n    to: make", "source-not-step", id="or with the edge alone"),
        pytest.param(EITHER, "to: away", "to: nowhere", "duplicate-tag", id="at edges that share a tag"),
        pytest.param(UNREAD, "  odd:", "  odder:", "unknown-node", id="at the edge to a node of no known kind"),
        pytest.param(GATES, "  one:", "  three:", "unknown-session", id="at a step whose session is renamed"),
        pytest.param(BLANK, "''", "' '", "missing-transmit", id="at a handoff that is blank and no longer empty"),
    ],
)
def test_an_edit_is_noticed(text, old, new, code):
    assert code in gained(text, text.replace(old, new))


def test_a_change_outside_the_text_is_noticed():
    assert gained(BASE, BASE, facts_after=replace(FACTS, agents=KnownAgents())) == {"unknown-agent"}
    assert gained(BASE, BASE, facts_after=replace(FACTS, workflow_id="Not an id")) == {"bad-id"}
    early = BASE.replace("Do <", "Do <specflow_done.status> <")
    assert gained(early, early, replace(FACTS, literal_tokens={"specflow_done.status"})) == {"name-too-early"}


def test_a_change_in_a_called_file_is_noticed():
    needy = FIX_ONE
    content = needy.replace("specflow_test:\n", "specflow_test: {required: false}\n")
    caller = calling("./inner.yaml")
    assert gained(caller, caller, *(facts_of({"inner.yaml": one}) for one in (content, needy))) == {"missing-input"}


def test_a_rule_that_is_not_run_again_still_uses_up_its_suggestions(monkeypatch):
    text = BASE.replace("Review <", "Review <specflow_buld.output> <").replace("opencode #", "opencod #")
    for budget in range(24):
        monkeypatch.setattr(context, "_SPELLING_BUDGET", budget)
        assert not gained(text, text.replace("Is the review", "Is this review"))


def test_turns_are_counted_again_only_when_more_than_words_have_changed(monkeypatch):
    counted, count = [], lenses.turn_range
    monkeypatch.setattr(lenses, "turn_range", lambda graph: counted.append(graph) or count(graph))
    facts = replace(FACTS, memory=Memory())
    texts = BASE, BASE.replace("Do <", "Please do <"), BASE.replace("maxTraversals: 2", "maxTraversals: 5")
    first, reworded, longer = (lenses.turn_lens(Source(text, facts))[0].title for text in texts)
    assert first == reworded != longer and len(counted) == 2
