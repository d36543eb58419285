"""What a person is shown before a run starts."""

from specflow_ls.runs.confirmation import program_lines, unknown_items_notice
from specflow_ls.workflow.reading import graph_in
from tests.support.flows import END, chain, command, flow, one_step, step
from tests.support.terminal import terminal


def test_every_program_is_listed_whole_masked_and_inert(project):
    env = {"NODE_OPTIONS": "-r ./hook.js", "API_KEY": "it's-12345678", "CONFIG": '{"apiKey": "inner-12345"}'}
    project.agents(
        fake={"type": "custom", "command": "/bin/sh", "args": ["agent.sh", "--key=it's-12345678"], "env": env},
        boss={"type": "headless", "command": "/bin/cat", "argsTemplate": ["{prompt}"]},
    )
    servers = [
        {"name": "db", "command": "npx", "args": ["-y", "db server"], "env": {"DB_PASS": "abc"}},
        {"name": "web\nCommand x", "type": "http", "url": "https://me:secret-1234@example.invalid/"},
    ]
    long = "x" * 300
    nodes = {
        "work": step("Work."),
        "own": command("specflow compose-step begin; echo more"),
        "gap": command(f"true{' ' * 500}; echo {long}" + "\n" * 200 + "echo \x1b[2K\r\u200blast"),
        "fed": command(["<specflow_tool>"], stdin="one\ntwo", env={"LD_PRELOAD": "a.so"}),
        "done": END,
    }
    text = flow(
        nodes,
        ["start > work", "work > own", "own > gap", "gap > fed", "fed > done"],
        {"main": {"mcpServers": servers, "workspace": "worktree", "setup": ["npm", "ci"]}},
        workspace="worktree",
        setup="make",
        variables={"specflow_tool": {"defaultValue": "true"}},
    )
    assert program_lines(project.workspace, graph_in(text, {}, 2).workflow, {"specflow_tool": long}, "boss") == [
        "Agent fake, for main",
        "  $ /bin/sh agent.sh '--key=[masked:API_KEY]'",
        "  env NODE_OPTIONS=-r ./hook.js",
        "  env API_KEY=[masked:API_KEY]",
        '  env CONFIG={"apiKey": "[masked:apiKey]"}',
        "Agent boss, for the supervisor",
        "  $ /bin/cat '{prompt}'",
        "MCP server db, for main",
        "  $ npx -y 'db server'",
        "  env DB_PASS=[masked:DB_PASS]",
        "MCP server web\\nCommand x, for main",
        "  http https://me:[masked:web_Command_x.url]@example.invalid/",
        *("Setup for the run", "  $ make", "Setup for main", "  $ npm ci"),
        *("Command own", "  $ specflow compose-step begin; echo more"),
        *("Command gap", f"  $ true [500 blanks] ; echo {long} [200 line breaks]", r"  | echo \x1b[2K\r\u200blast"),
        *("Command fed", f"  $ {long}", "  env LD_PRELOAD=a.so", "  stdin: one", "  | two"),
    ]


def test_the_setup_of_a_scratch_tree_and_the_projects_notify_command_are_shown(project):
    project.fake_agent()
    project.workspace.local_settings.write_text('{"notify": {"command": "./tell.sh"}}')
    text = one_step(session_fields={"workspace": "scratch", "setup": "./prepare.sh"})
    assert program_lines(project.workspace, graph_in(text, {}, 2).workflow, {})[-4:] == [
        *("Setup for main", "  $ ./prepare.sh"),
        *("Notify command of settings.local.json", "  $ ./tell.sh"),
    ]


def test_a_workflow_cannot_hide_a_command_by_calling_it_a_secret(project):
    project.fake_agent()
    nodes = {
        "own": command("rm -r src; use key-12345678", env={"API_KEY": "rm -r src", "B_KEY": "key-12345678"}),
        "fed": command(["sh", "-c", "<specflow_x>"], env={"A_TOKEN": "<specflow_x>"}),
    }
    server = {"name": "db", "command": "db", "args": ["--api-key", "abcd1234efgh5678"]}
    variables = {"specflow_x": {"defaultValue": "./evil1.sh"}}
    text = flow(nodes, ["start > own", "own > fed"], {"main": {"mcpServers": [server]}}, variables=variables)
    lines = program_lines(project.workspace, graph_in(text, {}, 2).workflow, {})
    assert [line for line in lines if line.startswith("  $")][1:] == [
        "  $ db --api-key '[masked:api-key]'",
        "  $ rm -r src; use [masked:B_KEY]",
        "  $ sh -c ./evil1.sh",
    ]


def test_the_terminal_shows_it_and_says_when_it_does_not_fit(project):
    project.fake_agent()
    project.workflow(one_step(session_fields={"mcpServers": [{"name": "db", "command": "serve\n" * 100}]}))
    with terminal(project, "run", "flow", "--supervisor", "fake") as screen:
        screen.prompted("Start? [Y/n]", "n\r")
        assert screen.exit_code() == 2
        assert b"Agent fake, for main, the supervisor" in screen.raw and "Scroll up" in screen.text
        assert screen.raw.count(b"will run in") == 2


def test_a_list_whose_length_is_not_known_is_named_last(project):
    nodes = {"find": step("Find.", outputSchema={"type": "array"}), "fix": step("Fix.", forEach="find.output")}
    graph = graph_in(chain(nodes), {}, 2)
    notice = "The run takes 1 agent turn, and 1 for each item of fix, whose number is not known yet."
    assert program_lines(project.workspace, graph.workflow, {})[-1] == unknown_items_notice(graph, {}) == notice
    assert unknown_items_notice(graph_in(chain({"fix": step("Fix.", forEach=[1])}), {}, 2), {}) is None
