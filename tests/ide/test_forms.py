"""The graph's forms: their fields, and what becomes of the text."""

import difflib
import json
import random
import re
from typing import Literal

import pytest
from pydantic import Field

from specflow_ls.checks.context import Facts, KnownAgents
from specflow_ls.ide import graph_edits
from specflow_ls.ide.forms import parts
from specflow_ls.ide.forms.filling import Subject, Typed, open_form, try_form
from specflow_ls.ide.forms.shapes import fields_of
from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import descend
from specflow_ls.workflow.fields import Flag, Model, Text, Whole
from specflow_ls.workflow.mcp_servers import McpServer, NamedValue
from specflow_ls.workflow.model import Budget, Edge, Session, Variable, Workflow
from specflow_ls.workflow.nodes import NODE_KINDS, Branch, Image, Wait
from tests.ide.flows import FLOW, PROMPT, source_of
from tests.support.forms import errors_in, saved, tried, typed_into
from tests.support.styles import STYLES, load


def source(text):
    return Source(text, Facts())


def samples(shape, key=""):
    """For each form that a field can have: what is typed into it, and the data that this stands for."""
    match shape["kind"]:
        case "text" if key in ("timeout", "idleTimeout", "time"):
            return [("90s", "90s")]
        case "text":
            return [("12", 12)] if shape.get("isBare") else [("a: b", "a: b"), ("one\ntwo", "one\ntwo")]
        case "flag":
            return [(not shape["blank"],) * 2]
        case "choice":
            return [(shape["options"][-1]["value"],) * 2]
        case "json":
            return [({"json": '{"a": [1, null, {}]}'}, {"a": [1, None, {}]})]
        case "either":
            return [one for form in shape["forms"] for one in samples(form, key)]
        case "list":
            return [([typed], [data]) for typed, data in samples(shape["item"])]
        case "map":
            rows = samples(shape["item"])
            return [({"rows": [{"key": "k", "was": None, "value": typed}]}, {"k": data}) for typed, data in rows]
    each = {one["key"]: samples(one["shape"], one["key"]) for one in shape["fields"] if one["key"][0] != "@"}
    return [
        tuple({name: ways[at % len(ways)][side] for name, ways in each.items()} for side in (0, 1))
        for at in range(max(map(len, each.values())))
    ]


def keys_in(shape):
    """Those of each group in it."""
    own = [{one["key"] for one in shape["fields"] if one["key"][0] != "@"}] if "fields" in shape else []
    inner = [*(one["shape"] for one in shape.get("fields", ())), *shape.get("forms", ()), shape.get("item")]
    return own + [keys for one in inner if one for keys in keys_in(one)]


def test_every_field_of_every_model_is_in_a_form_with_its_description():
    shapes = [parts.workflow_shape(), parts.edge_shape(), *map(parts.node_shape, NODE_KINDS)]
    groups = [keys for shape in shapes for keys in keys_in(shape)]
    models = [Workflow, Budget, Session, Variable, McpServer, NamedValue, Edge, Branch, Image, *NODE_KINDS.values()]
    assert {model.__name__ for model in models} == {"Workflow", *Workflow.model_json_schema()["$defs"]}
    for model in models:
        left_out = {Workflow: {"version", "nodes", "edges"}, Session: {"agent"}}.get(model, set())
        assert model.described_keys().keys() - left_out in groups
        assert all(one["help"] == model.described_keys()[one["key"]] for one in fields_of(model))


@pytest.mark.parametrize("part", ["workflow", "edge", *NODE_KINDS])
def test_every_field_is_written_in_each_of_its_forms_read_back_and_cleared(part):
    kind = part if part in NODE_KINDS else "wait"
    text = f"version: 2\nnodes:\n  n:\n    kind: {kind}\nedges:\n  - from: n\n    to: n\n"
    subject = Subject(*{"workflow": ["workflow"], "edge": ["edge", "n>pass>n"]}.get(part, ["node", "n"]))
    path = parts.path_of(source(text), *subject[:2])
    form = open_form(source(text), subject)
    for typed, data in samples(form["shape"]):
        own = {"kind": part} if part in NODE_KINDS else {}
        draft, _ = try_form(source(text), subject, Typed(form["value"], form["value"] | typed | own))
        assert [one for one in draft.faults if one["path"] != ["@agent"]] == []
        written = load(draft.source.text)
        for key in path:
            written = written[key]
        assert {key: written[key] for key in data} == data | own
        full = parts.value_at(draft.source, path, form["shape"])
        cleared, _ = try_form(
            draft.source, subject._replace(name=draft.edge or subject.name), Typed(full, form["value"])
        )
        if part != "edge":
            assert load(cleared.source.text)["nodes"] == load(text)["nodes"]
        assert part != "workflow" or cleared.source.text == text


class Limits(Model):
    most: Whole = Field(1, description="At most.")


def test_a_new_field_needs_only_its_model(monkeypatch):
    class Nap(Wait):
        mood: Literal["calm", "restless"] = Field("calm", description="How it sleeps.")
        is_deep: Flag = Field(False, description="Whether nothing wakes it.")
        limits: dict[str, list[Limits]] | Text = Field({}, description="By name.")

    monkeypatch.setitem(NODE_KINDS, "wait", Nap)
    before = source("version: 2\nnodes:\n  n: {kind: wait}\n")
    fields = {one["key"]: one for one in open_form(before, Subject("node", "n"))["shape"]["fields"]}
    assert [fields["isDeep"][key] for key in ("label", "help", "isCommon")] == [
        "Is deep",
        "Whether nothing wakes it.",
        False,
    ]
    new = {"mood": "restless", "isDeep": True, "limits": {"day": [{"most": 3}]}}
    assert load(tried(before, "node", "n", **new)[0].source.text)["nodes"]["n"] == {"kind": "wait", **new}


def edited(before, subject, change, now=None):
    """`change` works on the form's value. `now` is the source by the time that the form is sent."""
    base = open_form(before, subject)["value"]
    change(value := json.loads(json.dumps(base)))
    return try_form(now or before, subject, Typed(base, value))


def test_a_changed_id_or_key_is_renamed_with_its_uses():
    draft, verdict = tried(source_of(), "node", "first-look", _id="triage", title="Triage")
    assert (verdict["outcome"], verdict["node"]) == ("sound", "triage")
    renamed = re.sub("first[-_]look", "triage", FLOW)
    assert draft.source.text == renamed.replace(
        "  triage:\n    kind: step\n", "  triage:\n    kind: step\n    title: Triage\n"
    )
    assert draft.others == {("", "prompts/fix.md"): (PROMPT, PROMPT.replace("first-look", "triage"))}

    def rename_rows(value):
        value["sessions"]["rows"][1]["key"] = "helper"
        value["variables"]["rows"][0]["key"] = "turns"
        value["let"]["rows"][0]["key"] = "total"

    after = edited(source_of(), Subject("workflow"), rename_rows)[0].source.text
    assert after == FLOW.replace("other", "helper").replace("rounds", "turns").replace("count", "total")
    draft, _ = edited(
        source_of(), Subject("node", "route"), lambda value: value["branches"]["rows"][0].update(key="now")
    )
    assert draft.source.text == FLOW.replace("urgent", "now")
    draft, _ = tried(source_of(), "edge", "route>urgent>fix", outputTag="found")
    assert draft.others["", "prompts/fix.md"][1] == PROMPT.replace("seen", "found")
    assert "already in use" in errors_in(tried(source_of(), "node", "fix", _id="report")[1])["@id"]


def test_branches_move_with_their_comments_and_a_removed_one_takes_its_edges():
    text = FLOW.replace("      later:\n", "      # if it can wait\n      later: # default\n")
    moved = edited(source_of(text), Subject("node", "route"), lambda value: value["branches"]["rows"].reverse())[0]
    assert "    branches:\n      # if it can wait\n      later: # default\n      urgent:\n" in moved.source.text
    after = edited(source_of(text), Subject("node", "route"), lambda value: value["branches"]["rows"].pop())[
        0
    ].source.text
    assert after == "".join(line for line in FLOW.splitlines(keepends=True) if "later" not in line)


def test_a_node_of_another_kind_loses_only_what_that_kind_cannot_have():
    text = "version: 2\nnodes:\n  n:\n    kind: step\n    title: T\n    session: s\n    prompt: P\n    x-mine: 1\n"
    subject = Subject("node", "n")
    base, blank = (open_form(source(text), subject, kind)["value"] for kind in ("", "wait"))
    value = blank | {"kind": "wait", "@id": "n", "title": "T", "x-mine": base["x-mine"]}
    after = try_form(source(text), subject, Typed(base, value))[0].source.text
    assert after == "version: 2\nnodes:\n  n:\n    kind: wait\n    title: T\n    x-mine: 1\n"


@pytest.mark.parametrize("kind", ["comand", "wait"])
def test_a_node_that_gets_the_kind_which_its_keys_are_for_keeps_them(kind):
    before, subject = source(f"version: 2\nnodes:\n  n: {{kind: {kind}, run: make}}\n"), Subject("node", "n")
    base, fresh = (open_form(before, subject, one)["value"] for one in ("", "command"))
    held = {"run": base["run"]} if kind == "comand" else {}
    draft, _ = try_form(before, subject, Typed(base, fresh | held | {"kind": "command", "@id": "n"}))
    assert draft.source.text == before.text.replace(kind, "command")


def test_a_stale_form_keeps_newer_edits_and_stops_at_one_to_the_same_field():
    newer = FLOW.replace("  other: {", "  new: {agentServerId: x}\n  other: {fresh: true, ").replace(
        "Report <", "Tell <"
    )

    def change(value):
        value["sessions"]["rows"][1]["value"]["agentServerId"] = "codex"
        value["name"] = "Mine"

    draft, verdict = edited(source_of(), Subject("workflow"), change, source_of(newer))
    assert verdict["outcome"] == "sound"
    assert draft.source.text == newer.replace("true, agentServerId: opencode", "true, agentServerId: codex").replace(
        "version: 2\n", "version: 2\nname: Mine\n"
    )

    subject = Subject("node", "report")
    _, verdict = edited(source_of(), subject, lambda value: value.update(prompt="Mine.", title="T"), source_of(newer))
    assert (verdict["outcome"], "It now reads: Tell <" in errors_in(verdict)["prompt"]) == ("blocked", True)
    for side, prompt in (("mine", "Mine."), ("theirs", load(newer)["nodes"]["report"]["prompt"])):
        draft, again = try_form(
            source_of(newer), subject, Typed(verdict["conflict"]["base"], verdict["conflict"][side])
        )
        assert again["outcome"] == "sound"
        assert load(draft.source.text)["nodes"]["report"].items() >= {"prompt": prompt, "title": "T"}.items()


@pytest.mark.parametrize("gone_from", ["file", "form"])
def test_a_row_that_one_side_removed_and_the_other_changed_is_a_conflict(gone_from):
    line = "  found: <specflow_count>\n"
    newer = FLOW.replace(line, "" if gone_from == "file" else "  found: Newer\n")

    def change(value):
        rows = value["outputs"]["rows"]
        rows.pop() if gone_from == "form" else rows[1].update(value="Mine")

    _, verdict = edited(source_of(), Subject("workflow"), change, source_of(newer))
    assert (verdict["outcome"], [*errors_in(verdict)]) == ("blocked", ["outputs.found"])


def test_a_prompt_file_is_edited_in_the_form_unless_it_has_changed():
    subject = Subject("node", "fix")
    value = open_form(source_of(), subject)["value"]
    typed = Typed(value, value, {"prompts/fix.md": (PROMPT, PROMPT + "<specflow_nope.output.x>")})
    draft, verdict = try_form(source_of(), subject, typed)
    assert (draft.source.text, verdict["files"], "prompt" in verdict["hidden"]) == (
        FLOW,
        {"prompts/fix.md": PROMPT},
        True,
    )
    assert [one["path"] for one in verdict["problems"] if "nope" in one["message"]] == [["promptFile"]]
    assert (
        "changed meanwhile"
        in errors_in(try_form(source_of(prompt="Newer."), subject, typed)[1])["@files.prompts/fix.md"]
    )


def test_a_secret_is_masked_in_a_form_and_stays_in_the_file():
    env = {"API_KEY": "literal-12345", "DB_PASSWORD": "walrus", "URL": "pg://me:otter@db"}
    text = f"version: 2\nnodes:\n  n: {{kind: command, run: echo literal-12345, env: {json.dumps(env)}}}\n"
    form = open_form(source(text), Subject("node", "n"))
    assert not re.search("literal|walrus|otter", json.dumps(form))

    def change(value):
        value["run"] += " twice"
        value["env"]["rows"].reverse()

    node = load(edited(source(text), Subject("node", "n"), change)[0].source.text)["nodes"]["n"]
    assert (node["run"], [*node["env"].items()]) == ("echo literal-12345 twice", [*env.items()][::-1])

    def replace_key(value):
        value["env"]["rows"][0]["value"] = "mine-12345"

    newer = source(text.replace("literal-12345", "rotated-12345"))
    _, verdict = edited(source(text), Subject("node", "n"), replace_key, newer)
    assert ([*errors_in(verdict)], "rotated" in json.dumps(verdict)) == (["env.API_KEY"], False)


def test_a_problem_that_quotes_a_secret_has_its_mask():
    text = "version: 2\nnodes:\n  n: {kind: command, run: x, env: {API_KEY: literal-12345}}\n"

    def paste(value):
        value["timeout"] = value["env"]["rows"][0]["value"]
        value["@id"] = value["timeout"] + "!"

    told = json.dumps(edited(source(text), Subject("node", "n"), paste)[1])
    assert ("masked:API_KEY" in told, "literal" in told) == (True, False)


def test_fields_offer_what_completion_does():
    known = Source(FLOW, Facts(KnownAgents({}), read_prompt=lambda _: PROMPT))

    def offered(section, name, *path, is_key=False, **fields):
        form = open_form(known, subject := Subject(section, name))
        typed = Typed(form["value"], typed_into(form, fields), asked=[(path, is_key)])
        return [one["text"] for one in try_form(known, subject, typed)[1]["choices"][0]]

    assert offered("node", "fix", "session") == ["main", "other"]
    assert {"<specflow_seen>", "<specflow_first-look.output.severity>"} <= {
        *offered("node", "fix", "@files", "prompts/fix.md")
    }
    assert "first_look.output.severity" in offered("node", "route", "branches", "urgent", "when")
    assert offered("node", "report", "branches", is_key=True) == ["error"]
    assert (
        offered("newEdge", "route", "branch") == offered("edge", "route>later>report", "branch") == ["urgent", "later"]
    )
    assert offered("newNode", "fix", "@agent", session="new") == ["your-agent"]


@pytest.mark.parametrize("value", [{"title": 1}, {"paths": "a"}, {"let": {"rows": [1]}}, {"x": []}])
def test_a_value_that_no_form_sends_is_refused(value):
    with pytest.raises(Refusal, match="A form's"):
        try_form(source_of(), Subject("node", "fix"), Typed({"kind": "step"}, {"kind": "step"} | value))


ODD = """\
# head
version: 2 # version
x-base: &base {kind: step, session: main}
sessions:
  # of main
  main: &agent
    agentServerId: fake # agent
  other: *agent
nodes:
  start: {kind: start} # start

  # of a
  a:
    <<: *base
    prompt: &same 'Do it.' # a
    paths: &paths [x, "y"]

  b: {<<: *base, prompt: *same, paths: *paths}
  c: # c
    kind: step
    session: other
    prompt: >+
      Folded
      text.

    retries: 0x2
    paths:
    - x # x
    # of y
    - y
  d:
      kind: command
      run: [make,
        test] # d
      env: {
        A: "1", # A
        B: two
      }
  e: {kind: step, session: other, prompt: E.}
  done: {kind: end}
edges:
  # first
  - {from: start, to: a}
  - from: a # from
    to: [b, c]
    when: 1 < 2
  -
    from: [b, c]
    to: d
  - {from: d, to: e} # last but one
  - {from: e, to: done}
"""
CHANGES = {
    "title": ["T", "two: words # three", "01"],
    "prompt": ["New.", "One\ntwo\n", " odd\n\tlines", ""],
    "paths": [["x"], ["z", "x", "y"], ["y", "x"], ["x", "new one"], []],
    "retries": [3, None],
    "run": ["make", ["make", "lint"]],
    "env": [{"B": "two", "A": "1"}, {"A": "3"}, {"A": "1", "B": "two", "C": "x\ny"}],
    "outputSchema": [{"type": "object", "required": ["a"]}],
}


def random_edit(rng, text):
    """Gives the new text, the nodes that may differ in it, and those of which edges may."""
    before, nodes = source(text), load(text)["nodes"]
    name = rng.choice([name for name, node in nodes.items() if node["kind"] in ("step", "command")] or ["start"])
    index = rng.randrange(len(before.graph.edges))
    edge = before.graph.edges[index]
    match rng.randrange(8):
        case 0:
            return graph_edits.remove_node(before, name).text, {name}, {name}
        case 1:
            return graph_edits.remove_edge(before, index).text, set(), {edge.from_}
        case 2:
            draft, _ = tried(before, "newNode", edge.id, prompt="A\nB", session="main", _place=f"edge {edge.id}")
            return draft.source.text, {draft.node}, {edge.from_}
        case 3:
            draft, _ = tried(before, "newEdge", name, to=rng.choice([*nodes][1:]), _tell=False)
            return draft.source.text, {name, draft.examples.get("@gate")}, {name}
        case 4:
            return tried(before, "edge", edge.id, when=rng.choice(["", "2 > 1"]))[0].source.text, set(), {edge.from_}
    keys = [key for key in CHANGES if key in NODE_KINDS[nodes[name]["kind"]].described_keys()]
    fields = {key: rng.choice(CHANGES[key]) for key in rng.sample(keys, min(2, len(keys)))}
    draft, _ = tried(before, "node", name, **fields)
    assert all("anchor" in fault["message"] for fault in draft.faults)
    if draft.faults:
        return text, set(), set()
    assert load(draft.source.text)["nodes"][name] == {k: v for k, v in (nodes[name] | fields).items() if v}
    return draft.source.text, {name}, set()


def lines_of_others(text, nodes, origins):
    """Each other part as it is written, with the comments above it and after it."""
    root, data = parse(text).root, load(text)
    paths = [(key,) for key in data if key not in ("nodes", "edges")]
    paths += [("nodes", name) for name in data["nodes"] if name not in nodes]
    ends = ({*one["from"], *one["to"], str(one["from"]), str(one["to"])} for one in data["edges"])
    paths += [("edges", at) for at, own in enumerate(ends) if not own & origins]
    for key, value in (descend(root, path) for path in paths):
        start, end = (key or value).start, len(text[: value.end].rstrip())
        above = re.search(r"(?m)(^ *#.*\n)*^[ -]*\Z", text[:start])
        yield text[above.start() if above else start : end] + re.match(r"( +#[^\r\n]*)?", text[end:])[0]


@pytest.mark.parametrize("style", ["plain", "windows", "json"])
@pytest.mark.parametrize("seed", range(12))
def test_each_edit_changes_only_its_own_lines(style, seed):
    rng, text, done = random.Random(f"{style} {seed}"), STYLES[style](ODD), 0
    for _ in range(6):
        try:
            after, nodes, origins = random_edit(rng, text)
        except Refusal as refusal:
            assert re.search('anchor|another "when"', str(refusal))
            continue
        story = "".join(difflib.unified_diff(text.splitlines(keepends=True), after.splitlines(keepends=True)))
        assert [part for part in lines_of_others(text, nodes, origins) if part not in after] == [], story
        old, new = (
            {**one, "nodes": {k: v for k, v in one["nodes"].items() if k not in nodes}, "edges": 0}
            for one in map(load, (text, after))
        )
        assert old == new, story
        assert ("\n" not in after.replace("\r\n", "")) if style == "windows" else "\r" not in after
        assert style != "json" or json.loads(after)
        text, done = after, done + (after != text)
        if not load(text).get("edges"):
            break
    assert done


def test_an_alias_is_written_out_to_be_changed_and_an_anchor_that_others_use_is_not_changed():
    after = load(saved(source(ODD), "node", "b", prompt="Own.", paths=["x", "y", "z"]))["nodes"]
    assert (after["a"], after["b"]["paths"]) == (load(ODD)["nodes"]["a"], ["x", "y", "z"])
    assert "anchor" in errors_in(tried(source(ODD), "node", "a", prompt="Own.")[1])["prompt"]
    draft, _ = edited(
        source(ODD), Subject("workflow"), lambda value: value["sessions"]["rows"][1]["value"].update(fresh=True)
    )
    assert load(draft.source.text)["sessions"] == {
        "main": {"agentServerId": "fake"},
        "other": {"agentServerId": "fake", "fresh": True},
    }
