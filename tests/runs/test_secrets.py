"""Secrets reach the processes that they are for, and nobody else. Masking changes no work."""

import json

import pytest

from specflow_ls.refusal import Refusal
from specflow_ls.runs.masked_text import MaskedText
from specflow_ls.runs.store.snapshot import analyse_snapshot
from specflow_ls.syntax.lines import Lines
from specflow_ls.web.pictures import describe_picture
from tests.support.editing import SUPERVISE, ruling
from tests.support.editor import start_editor
from tests.support.flows import END, command, flow, gate, report, rule, sh, step, tagged, verdict
from tests.support.terminal import terminal


def chain(nodes, *edges, **top):
    """The nodes in a row. `edges` take the place of the plain ones that lead to the same node."""
    names, given = ["start", *nodes, "done"], {edge[0].split(" > ")[1]: edge for edge in edges}
    plain = [given.get(name, f"{names[at]} > {name}") for at, name in enumerate(names[1:])]
    return flow(nodes | {"done": END}, plain, **top)


def seen(project, agent):
    """All that is stored for people, shown to them, or sent to the model."""
    kept = ("secret-kept", "revised")
    events = [event | {"proposal": None} for event in project.events() if event["type"] not in kept]
    return json.dumps([project.status(), events, agent.calls("session/prompt")]) + project.folder().log.read_text()


def test_secrets_are_known_from_the_start_and_after_play_and_go_to_their_commands_alone(project):
    hidden = ["given-12345", "literal-12345", "server-12345", "header-12345", "in/url-12345", "in%2Furl-12345"]
    project.env["DATABASE_URL"] = "postgres://app:in%2Furl-12345@db.invalid/x"
    project.write({"notes": "Use literal-12345."})
    capabilities = {"mcpCapabilities": {"http": True}, "promptCapabilities": {"embeddedContext": True}}
    agent = project.fake_agent(rule("", " ".join(hidden)), capabilities=capabilities | {"loadSession": True})
    servers = [
        {"name": "a", "command": "true", "env": {"GH_TOKEN": "server-12345"}},
        {"name": "b", "type": "http", "url": "http://b.invalid", "headers": {"Authorization": "Bearer header-12345"}},
    ]
    env = {"DEPLOY_TOKEN": "<specflow_token>", "API_KEY": "literal-12345", "DB_PASS": "<specflow_word>"}
    nodes = {
        "early": step("<specflow_token> <specflow_word> <specflow_task>", paths=["notes"]),
        "ask": gate("Is <specflow_task> <specflow_word>?", {"decidedBy": "human"}, ok={}),
        "deploy": command(["sh", "-c", "echo $DEPLOY_TOKEN $API_KEY $DB_PASS $0 > got", "<specflow_word>"], env=env),
        "late": step("Again."),
    }
    variables = {"specflow_token": {}, "specflow_word": {}, "specflow_task": {}}
    project.workflow(
        chain(nodes, ("ask.ok > deploy", {}), sessions={"main": {"mcpServers": servers}}, variables=variables)
    )
    given = ["-Dtoken=given-12345", "-Dword=walrus", "-Dtask=try literal-12345"]
    shown = project.specflow("run", "flow", *given, expect=3).output
    project.wait_for_runner_exit()
    agent.script(rules=[rule("", " ".join(hidden))], capabilities=capabilities)  # so that it is told its history
    shown += project.specflow("answer", "last", "ok").output + project.specflow("save-test", "last").output
    shown += seen(project, agent) + "".join(path.read_text() for path in project.workspace.test_files())
    assert project.read("got") == "given-12345 literal-12345 walrus walrus\n"
    assert agent.prompts[0].startswith("[masked:DEPLOY_TOKEN] [masked:DB_PASS] try [masked:API_KEY]\n\nText such as")
    assert "<reply>\n[masked:DEPLOY_TOKEN] [masked:API_KEY] [masked:GH_TOKEN]" in agent.prompts[1]
    assert "server-12345" in json.dumps(agent.calls("session/new"))
    assert [secret for secret in [*hidden, "walrus"] if secret in shown] == []


def test_a_delivered_secret_arrives_whole_after_play_and_continue_and_is_never_shown(project):
    agent = project.fake_agent(rule("Fetch", "pg://u:from-", "agent-123@db"))
    project.write({"vault": "from-command-123\n"})
    env = {"A_TOKEN": "<specflow_a>", "DB_URL": "<specflow_b>", "OTP_SECRET": "<specflow_c>"}
    nodes = {
        "login": command("cat vault"),
        "fetch": step("Fetch."),
        "think": step("Think.", "second"),
        "ask": gate(fields={"decidedBy": "human"}, ok={}),
        "use": command('echo "$A_TOKEN|$DB_URL|$OTP_SECRET" > got; cat got', env=env),
        "done": END,
    }
    edges = ["start > login", "start > fetch", "start > think", "think > ask", "use > done"]
    edges += [tagged("ask.ok > use", "c", carry="answer"), tagged("login > use", "a"), tagged("fetch > use", "b")]
    project.workflow(flow(nodes, edges, ["main", "second"]))
    shown = project.specflow("run", "flow", expect=3).output
    project.wait_for_runner_exit()
    shown += project.specflow("answer", "last", "ok", "-Dtext=from-person-123").output + seen(project, agent)
    (project.root / "got").unlink()
    shown += project.specflow("continue", "last", "--from", "use").output + seen(project, agent)
    assert project.read("got") == "from-command-123|pg://u:from-agent-123@db|from-person-123\n"
    assert "-123" not in shown


def test_a_mask_never_reaches_a_command_even_in_a_runner_that_lacks_the_secret(project):
    project.env["NPM_TOKEN"] = "inherited-12345"
    typed = "image: postgres:16 # [masked] [masked:OTHER] unused-12345"
    agent = project.fake_agent(rule("Write", typed), rule("Leak", {"say_env": "NPM_TOKEN"}))
    unused = {"type": "custom", "command": "true", "env": {"API_KEY": "unused-12345"}}
    project.agents(fake=agent.entry | {"env": {"POSTGRES_PASSWORD": "postgres"}}, other=unused)
    nodes = {
        "write": step("Write."),
        "save": command("cat > saved", stdin="<specflow_t>"),
        "leak": step("Leak.", pauseAfterRun=True),
        "spoil": command("echo $X > spoiled", env={"X": "<specflow_t>"}),
    }
    project.workflow(chain(nodes, tagged("write > save", "t"), tagged("leak > spoil", "t")))
    project.specflow("run", "flow", expect=3)
    project.wait_for_runner_exit()
    del project.env["NPM_TOKEN"]
    assert "<specflow_t> held the value of NPM_TOKEN" in project.specflow("play", "last", expect=1).output
    assert project.read("saved") == typed and not (project.root / "spoiled").exists()


def test_audits_verdicts_and_schemas_are_not_misled_by_masks(project):
    project.use_git({"a": ""})
    project.fake_agent(
        rule("^Build", sh("echo > shop-db-1.sql"), report(["shop-db-1.sql"])),
        verdict("all-good"),
        rule("^Count", '{"n": 123456789012345}'),
        entry={"env": {"DB_PASSWORD": "shop-db-1", "A_TOKEN": "all-good", "B_KEY": "123456789012345"}},
    )
    nodes = {
        "build": step("Build."),
        "judge": gate(**{"all-good": {}}),
        "audit": {"kind": "audit", "tasks": ["1"]},
        "count": step("Count.", outputSchema={"type": "object"}),
    }
    project.workflow(chain(nodes, ("judge.all-good > audit", {})))
    assert "only with the value of B_KEY" in project.specflow("run", "flow", expect=1).output
    assert project.status()["nodes"]["audit"]["branch"] == "pass"


def test_a_supervisor_edits_around_secrets_and_one_that_an_edit_adds_is_known_at_once(project):
    edits = [{"old": '"[masked:API_KEY]"', "new": '"[masked:API_KEY]", "NEW_TOKEN": "added-12345"'}]
    agent = project.fake_agent(
        rule(SUPERVISE, ruling("edit", "More.", edits), times=1),
        rule(SUPERVISE, ruling("continue")),
        rule("^Second", "added-12345"),
        capabilities={},  # so that its process outlives the edit
    )
    env = {"DB_PASS": "<specflow_word>", "API_KEY": "literal-12345"}
    nodes = {"first": step("First."), "second": step("Second."), "use": command("echo $API_KEY > got", env=env)}
    project.workflow(chain(nodes, variables={"specflow_word": {"defaultValue": "walrus"}}))
    asked = project.specflow("run", "flow", "--supervisor", "fake", expect=3).output
    assert '"NEW_TOKEN": "[masked:NEW_TOKEN]"' in asked
    project.specflow("answer", "last", "accept")
    assert project.read("got") == "literal-12345\n"
    assert project.status()["nodes"]["second"]["output"] == "[masked:NEW_TOKEN]"
    assert not any(secret in asked + seen(project, agent) for secret in ("literal-12345", "walrus"))


async def test_the_confirmation_the_page_and_hovers_show_no_secret(project):
    env = {"DB_PASS": "<specflow_word>", "API_KEY": "literal-12345"}
    nodes = {"use": command(["sh", "-c", ": literal-12345", "<specflow_task>"], env=env)}
    variables = {"specflow_word": {"defaultValue": "walrus"}, "specflow_task": {"defaultValue": "a literal-12345"}}
    path = project.workflow(text := chain(nodes, sessions=(), variables=variables))
    with terminal(project, "run", "flow", "-Dword=seal") as screen:
        screen.prompted("Start? [Y/n]", "\r")
        assert screen.exit_code() == 0
        shown = screen.text
    shown += json.dumps(describe_picture(analyse_snapshot(text, {})))
    async with start_editor(project) as editor:
        await editor.diagnostics(uri := editor.open(path))
        line, column = Lines(text).position(text.index("<specflow_word>") + 2)
        place = {"textDocument": {"uri": uri}, "position": {"line": line, "character": column}}
        hover = (await editor.raw_request(method="textDocument/hover", params=place))["contents"]["value"]
    assert hover.count("[masked:DB_PASS]") == 2  # its default, and its value in the last run
    assert "specflow_task = a [masked:API_KEY]" in shown
    assert not any(secret in shown for secret in ("literal-12345", "walrus", "seal"))


WRITTEN = """\
version: 2
name: &shared 'it''s-zq-12345'
variables: {specflow_w: {defaultValue: zqa}}
sessions: {s: {agentServerId: a, mcpServers: [{name: m, command: c, env: [{value: zqb, name: PASS}]}]}}
nodes:
  one: {kind: command, run: "echo [masked:A_KEY]", env: {A_KEY: *shared, PASSWORD: <specflow_w>}}
  two:
    kind: command
    run: echo
    env:
      A_KEY: "\\x7aq-other-zq"
      B_KEY: |
        a-first-line-zq-0123456789
        zq
      C_KEY: zq-plain-123
"""


def test_a_workflow_is_shown_without_secrets_however_they_are_spelled_and_is_put_back_exactly():
    text = MaskedText(WRITTEN)
    assert "zq" not in text.shown and text.restored(text.shown + "# x\n") == WRITTEN + "# x\n"
    assert "zq-plain" not in MaskedText("a: b: c\n" + WRITTEN).shown
    with pytest.raises(Refusal, match="lay open"):
        text.restored(text.shown.replace("      C_KEY:", "      PUBLIC:"))
    with pytest.raises(Refusal, match="cannot be put back"):
        text.restored(text.shown.replace("run: echo", "run: echo [masked:OTHER]"))
