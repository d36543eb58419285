import html
import itertools
import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pygraphviz import AGraph

from specflow_ls.checks.analysis import analyse
from specflow_ls.checks.context import Facts
from specflow_ls.diagram import layout
from specflow_ls.diagram.text_metrics import width, wrapped
from specflow_ls.refusal import Refusal
from specflow_ls.web.diagrams import draw_workflow
from tests.benchmarks.workload import chain
from tests.support import flows
from tests.support.flows import END, flow, gate, step, tagged
from tests.support.project import SAMPLES
from tests.support.styles import STYLES

FIX_BUG = next(SAMPLES.rglob("agentflows/fix-bug.yaml")).read_text()
HOSTILE = [
    '</text><script>alert("x")</script>',
    '"]; evil -> x [label="\\N\\',
    '"] --> x; click x `**b**` %%{init}%% #35; &amp; $$a$$ fa:fa-x',
    "\x1b[2J\x07\u202e\uffff",
]


def draw(text, form="svg"):
    return draw_workflow(analyse(text, Facts()), form)


def parts(text):
    """The SVG's nodes and edges, by id."""
    elements = ElementTree.fromstring(draw(text)).iter()
    return {key: one for one in elements if (key := one.get("data-node") or one.get("data-edge"))}


def words(element):
    return [said for one in element.findall(".//{*}text") if (said := "".join(one.itertext()))]


def classes(element):
    return {name for one in element.iter() for name in one.get("class", "").split()}


def test_cards_and_labels_say_in_words_what_colour_and_shape_show():
    found = parts(FIX_BUG.replace("title: Fix\n", "title: Fix\n    alias: 02\n"))
    assert words(found["fix"]) == ["02 Fix", "fixer · opencode"]
    assert words(found["reproduce"]) == ["Reproduce", "fixer · opencode", "pauses"]
    assert words(found["fixed"]) == ["Fixed?", "checker decides"]
    assert words(found["unresolved"]) == ["unresolved", "ends in failure"]
    assert words(found["fixed>retry>fix"]) == ["retry", "up to 2", "<objections>"]
    assert words(found["fix>>check"]) == ["<fix> handoff"]
    assert [key for key in found if "closing" in classes(found[key])] == ["fixed>retry>fix"]
    assert [key for key in found if "session-1" in classes(found[key])] == ["check", "fixed"]


@pytest.mark.parametrize("style", STYLES)
def test_the_way_of_writing_does_not_change_the_picture(style):
    text = FIX_BUG.replace("  # ", " # ")
    assert draw(STYLES[style](text)) == draw(text)


@pytest.mark.parametrize(
    ("old", "new", "marked"),
    [
        ("session: checker", "session: checkr", {"check": "error"}),
        ("    kind: gate\n    title: Fixed?", "    kind: gat\n    title: Fixed?", {"fixed": "error"}),
        ("branch: give-up\n    to: unresolved", "branch: give-up\n    to: nowhere", {"fixed": "error"}),
        ("    transmit: true\n    outputTag: objections", "    outputTag: objections", {"fixed>retry>fix": "error"}),
        ("<specflow_bug>\n      Write", "<specflow_bgu>\n      Write", {"reproduce": "warning"}),
    ],
)
def test_a_mistake_is_marked_where_it_is_and_every_node_stays(old, new, marked):
    found = parts(FIX_BUG.replace(old, new))
    assert {key: level for key in found for level in classes(found[key]) & {"error", "warning"}} == marked
    assert sum(">" not in key for key in found) == 8


@pytest.mark.parametrize("text", HOSTILE)
def test_text_stays_text_in_each_format(text):
    nodes = {"work": step("Go.", title=text), text: gate(ok={"label": text}), "end": END}
    edges = [{"from": "start", "to": "work"}, {"from": "work", "to": text}, {"from": text, "branch": "ok", "to": "end"}]
    source = json.dumps(json.loads(flow(nodes, [], name=text)) | {"edges": edges})
    shown = text.replace("\x1b", r"\x1b").replace("\x07", r"\x07").replace("\u202e", r"\u202e")

    svg = ElementTree.fromstring(draw(source))
    assert not svg.findall(".//{*}script")
    assert any(title.text.startswith(shown.replace("\uffff", "\ufffd")) for title in svg.findall(".//{*}title"))

    by_graphviz = AGraph(string=draw(source, "dot"))
    assert (len(by_graphviz.nodes()), len(by_graphviz.edges())) == (4, 3)
    drawn = re.findall(r">([^<]*)</text>", by_graphviz.draw(format="svg", prog="dot").decode())
    assert list(map(html.unescape, drawn)).count(shown) == 3

    mermaid = draw(source, "mermaid")
    labels = re.findall(r'"([^"]*)"', mermaid)
    assert not re.search(r"""[<>"'`%$&*\x1b]""", "".join(labels).replace("<br/>", ""))
    decoded = [re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label.split("<br/>")[0]) for label in labels]
    assert decoded.count(shown) == 3


def test_mermaid_and_dot_show_the_whole_loop():
    assert draw(flows.review_loop(), "mermaid").splitlines()[4:10] == [
        '  n4_verdict{{"verdict<br/>reviewer decides"}}:::session1',
        '  n5_done((("done")))',
        "  n1_start --> n2_build",
        '  n2_build -->|"#60;work#62;"| n3_review',
        "  n3_review --> n4_verdict",
        '  n4_verdict -->|"ok"| n5_done',
    ]
    assert r'n4_verdict -> n2_build [label="rework\nup to 2\n<findings>" style=dashed]' in draw(
        flows.review_loop(), "dot"
    )


NAMES = ["start", "a", "b", "g", "h", "done"]


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(["", ".x", ".y"]), st.sampled_from(NAMES)), max_size=14)
)
def test_no_card_or_label_covers_another_in_any_graph_valid_or_not(edges):
    nodes = {
        "a": step(title="长" * 40),
        "b": step(),
        "g": gate(x={"maxTraversals": 12}, y={}),
        "h": gate(x={}),
        "done": END,
    }
    written = [tagged(f"{a}{way} > {b}", "tag") if way == ".y" else f"{a}{way} > {b}" for a, way, b in edges]
    svg = ElementTree.fromstring(draw(flow(nodes, written)))
    boxes = []
    for group in svg.findall(".//{*}g"):
        if group.get("data-node") or group.get("class") == "label":
            (x, y), rect = map(float, re.findall(r"[\d.]+", group.get("transform"))), group.find("{*}rect")
            left, top = x + float(rect.get("x")), y + float(rect.get("y"))
            boxes.append((left, top, left + float(rect.get("width")), top + float(rect.get("height"))))
    assert len(svg.findall(".//{*}g[@data-edge]")) == len(edges)
    for one, other in itertools.combinations(boxes, 2):
        assert one[2] <= other[0] or other[2] <= one[0] or one[3] <= other[1] or other[3] <= one[1]


@given(st.text("ai W-长。😀", min_size=1, max_size=120))
def test_a_title_is_wrapped_to_fit(title):
    lines = wrapped(title, 15, 200, 3)
    assert len(lines) <= 3
    assert all(width(line, 15) <= 200 for line in lines)
    assert title.replace(" ", "").startswith("".join(lines).replace(" ", "").removesuffix("…"))


def test_lines_break_between_words_and_between_cjk_characters():
    assert wrapped("Review the proposed change", 10, 130, 3) == ["Review the proposed", "change"]
    assert wrapped("检查代码，然后提交", 10, 45, 3) == ["检查代", "码，然后", "提交"]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (chain(1002), "1,004 nodes.*up to 1,000 nodes"),
        ("version: 2\nnodes: [", "not closed"),
        ("version: 1", "migrate"),
    ],
    ids=["too large", "broken", "old"],
)
def test_what_cannot_be_drawn_says_why(text, why):
    with pytest.raises(Refusal, match=why):
        draw(text)


def test_a_layout_that_takes_too_long_is_given_up_and_the_next_one_works(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Refusal, match="no layout"):
        patch.setattr(layout, "PATIENCE_SECONDS", 0)
        draw(chain(900))
    assert "verdict-3" in parts(chain(12))


def test_conditions_error_edges_waits_and_lists_are_drawn():
    text = flows.verdicts().replace('"later": {}', '"later": {"maxTraversals": "<specflow_rounds>"}')
    found = parts(text)
    assert words(found["route"]) == ["route", "conditions decide"]
    assert words(found["fix"]) == ["fix", "fixer · fake → spare", "prompt file"]
    assert words(found["rest"]) == ["rest", "waits 0.<rounds>s"]
    assert words(found["blocked"]) == ["blocked", "ends in failure, exit code 12"]
    assert words(found["route>later>done"]) == ["later", "otherwise", "up to <rounds>"]
    assert words(found["route>urgent>fix"])[1].startswith("if triage.output")
    assert "== 'high' and mode == 'strict'" in found["route>urgent>fix"].find("{*}title").text
    assert [key for key in found if "on-error" in classes(found[key])] == ["fix>error>rest"]
    assert {"fix>>done", "docs>>done"} <= found.keys()
    assert re.findall(r'-> .*label="(\w+)" color=', draw(text, "dot")) == ["error"]
    mermaid = draw(text, "mermaid")
    assert '--x|"error"|' in mermaid and "length #62; 5" in mermaid


def test_a_mistake_in_a_list_marks_only_its_own_edge():
    text = json.loads(flows.two_steps())
    text["edges"][-1]["from"] = ["second", "nobody"]
    found = parts(json.dumps(text))
    assert "error" in classes(found["done"]) and "finding" not in classes(found["second>>done"])


def test_calls_for_each_nodes_and_merges_of_items_say_what_they_do():
    nodes = {
        "fix": flows.call("fix-one", forEach="names", workspace="worktree", maxParallel=3),
        "ask": step("Go.", forEach=["x", "<specflow_who>"], agent="<specflow_item>"),
        "land": {"kind": "merge", "items": "fix", "where": "index < 2", "resolveWith": "main"},
    }
    drawn = parts(text := flows.chain(nodes, more=["fix.error > done"]))
    assert words(drawn["fix"])[:5] == ["fix", "calls fix-one", "for each names", "worktree", "3 at once"]
    assert words(drawn["ask"])[1:3] == ["main · <item>", "for each of x, <who>"]
    assert words(drawn["land"])[1:] == ["merges the items of fix", "where index < 2", "main resolves conflicts"]
    assert [name for name in nodes if "sheet" in classes(drawn[name])] == ["fix", "ask"]
    assert "on-error" in classes(drawn["fix>error>done"])
    assert 'n2_fix>"fix<br/>calls fix-one<br/>for each names<br/>' in draw(text, "mermaid")
    assert draw(text, "dot").count("shape=box3d") == 2
