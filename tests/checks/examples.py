"""One example for each check. They are tests, and docs/checks.md is generated from them."""

from itertools import pairwise

from tests.checks.example import Example


def in_spec(code, about, marked, *changes):
    return Example(code, about, marked, changes, has_fix=False, file="login.md")


def in_tests(code, about, marked, case, name="flow"):
    text = f"cases:\n  it:\n    variables: {{task: Tidy up}}\n{case}"
    return Example(code, about, marked, has_fix=False, whole=text, file=f"tests/{name}.yaml")


def in_build(line):
    return "    session: builder\n", f"    session: builder\n    {line}\n"


def node(text):
    return "  done:\n", f"{text}\n  done:\n"


def edge(text):
    return "  - from: review\n", f"  - {text}\n  - from: review\n"


def via(name):
    return "    to: done\n", f"    to: {name}\n  - from: {name}\n    to: done\n"


NOTIFY = node("  notify:\n    kind: step\n    session: reviewer\n    prompt: Tell the team.")
NOTIFY_ENDS = (*NOTIFY, *edge("{from: notify, to: done}"))
WORK = "    transmit: true\n    outputTag: work\n"
FINDINGS = "    transmit: true\n    outputTag: findings\n"


SCORED = (
    '    prompt: "Review <specflow_work>."\n',
    '    prompt: "Review <specflow_work>."\n    outputSchema:\n      properties:\n'
    "        grade: {enum: [good, poor]}\n        findings: {type: array}\n",
)


def when(expression):
    """The gate decides by a condition on the review's JSON."""
    return (*SCORED, "      pass:\n", f"      pass:\n        when: {expression}\n")


def in_a_row(**nodes):
    """New nodes, between the verdict and the end."""
    names = [*nodes, "done"]
    edges = "".join(f"  - from: {one}\n    to: {other}\n" for one, other in pairwise(names))
    written = "\n".join(f"  {name}: {{{fields}}}" for name, fields in nodes.items())
    return *node(written), "    to: done\n", f"    to: {names[0]}\n{edges}"


def fixing(given="test: a", more="", workflow="fix-one"):
    return in_a_row(fix=f"kind: call, workflow: {workflow}, with: {{{given}}}{more and ', '}{more}")


def each(more="", source="[a, b]", **after):
    fields = f"kind: step, session: builder, prompt: Fix <specflow_item>., forEach: {source}{more and ', '}{more}"
    return in_a_row(fix=fields, **after)


def landing(fields, workspace="worktree"):
    return each(f"workspace: {workspace}", land=f"kind: merge{fields and ', '}{fields}")


def in_manifest(code, about, marked, frame):
    text = f'{{"frames": [\n  {{"id": "home", {frame}}}\n]}}\n'
    return Example(code, about, marked, has_fix=False, whole=text, file="manifest.json")


EXAMPLES = [
    Example("unreadable", "The file cannot be opened.", "", has_fix=False, whole=b""),
    Example("not-utf8", "The file is in another encoding.", "", has_fix=False, whole=b"version: 2\nname: caf\xe9\n"),
    Example("too-large", "The file passes a [limit](reference/limits.md).", "[", has_fix=False, whole="[" * 65),
    Example("syntax", "The text is not YAML. Nothing else is reported until it is.", "\t", ("  review:", "\treview:")),
    Example("duplicate-key", "A map has a key twice.", "session", in_build("session: reviewer"), False),
    Example("empty-file", "The file has no content.", "", has_fix=False, whole="# to do\n"),
    Example("not-a-workflow", "There is no map at the top.", "- build", has_fix=False, whole="- build\n"),
    Example(
        "version-1",
        "See [migration](guides/upgrading.md).",
        "1",
        whole="version: 1\nsessions: {s: {agentServerId: opencode}}\nnodes: {a: {kind: step, session: s}}\n",
    ),
    Example("unknown-version", "The file is for a later release.", "3", ("version: 2", "version: 3"), False),
    Example(
        "version-1-form",
        "`kind: input`, or `loopback` or `maxTraversals` on an edge.",
        "loopback",
        (FINDINGS, FINDINGS + "    loopback: true\n"),
    ),
    Example("missing-key", "A required field is absent.", "build", ("    session: builder\n", "")),
    Example(
        "wrong-type", "A value is of the wrong kind. In YAML 1.2, `yes` is text.", "yes", in_build("pauseAfterRun: yes")
    ),
    Example(
        "unknown-kind",
        "A node is a `start`, `step`, `gate`, `command`, `audit`, `merge` or `end`.",
        "stpe",
        ("kind: step", "kind: stpe"),
    ),
    Example(
        "bad-id",
        "An id, variable name or tag is misspelt. In the workflow folders, the file name is an id too.",
        "All_Done",
        ("  done:", "  All_Done:", "to: done", "to: All_Done"),
    ),
    Example("unknown-session", "The session is not defined.", "reviwer", ("session: reviewer", "session: reviwer")),
    Example("unknown-node", "The node is not defined.", "reveiw", ("to: review", "to: reveiw")),
    Example("unknown-branch", "The node has no such branch.", "passed", ("branch: pass", "branch: passed")),
    Example(
        "no-start",
        "A run needs a start.",
        "nodes",
        ("  start:\n    kind: start\n", "", "  - from: start\n    to: build\n", ""),
    ),
    Example("start-without-edge", "A start must lead somewhere.", "start", ("  - from: start\n    to: build\n", "")),
    Example(
        "start-target", "A start leads to steps and commands only.", "done", edge("{from: start, to: done}"), False
    ),
    Example(
        "start-session",
        "Two first steps share a session.",
        "notify",
        (
            *NOTIFY_ENDS,
            "session: reviewer\n    prompt: Tell",
            "session: builder\n    prompt: Tell",
            *edge("{from: start, to: notify}"),
        ),
        False,
    ),
    Example("edge-into-start", "A start runs once.", "start", edge("{from: review, to: start}")),
    Example("edge-from-end", "Nothing follows an end.", "done", edge("{from: done, to: build}")),
    Example("duplicate-edge", "An edge is listed twice.", "{from: start, to: build}", edge("{from: start, to: build}")),
    Example(
        "gate-without-branch",
        "A gate needs a choice.",
        "second",
        (*node("  second:\n    kind: gate\n    decisionCriteria: Sure?"), *edge("{from: review, to: second}")),
        False,
    ),
    Example(
        "gate-mode", "A gate has no mode of its own.", "modeId", ("kind: gate\n", "kind: gate\n    modeId: plan\n")
    ),
    Example("gate-inputs", "A gate judges one output.", "verdict", edge("{from: build, to: verdict}"), False),
    Example("missing-branch", "An edge from a gate names its branch.", "verdict", ("    branch: pass\n", "")),
    Example(
        "source-not-step",
        "A gate or handoff has no step whose agent could be asked.",
        "handoffPrompt",
        ("    to: build\n", "    to: build\n    handoffPrompt: Sum up.\n"),
        False,
    ),
    Example("missing-tag", "`transmit` needs `outputTag`.", "transmit", (WORK, "    transmit: true\n")),
    Example(
        "missing-transmit",
        "`outputTag`, `handoffPrompt` and `carry` need `transmit`.",
        "outputTag",
        (WORK, "    outputTag: work\n"),
    ),
    Example(
        "bad-transmit",
        "Text cannot go from a start, into a gate, audit, merge or end, or between steps of one conversation.",
        "transmit",
        ("    to: verdict\n", "    to: verdict\n" + WORK),
    ),
    Example(
        "duplicate-tag",
        "One tag reaches a node twice, other than by branches of one gate.",
        "work",
        (
            *NOTIFY,
            "reviewer\n    prompt: Tell",
            "builder\n    prompt: Tell",
            *edge("{from: build, to: notify}"),
            *edge("{from: notify, to: review, transmit: true, outputTag: work}"),
        ),
    ),
    Example(
        "token-in-shell",
        "A value would become shell code. This also goes for `[sh, -c, …]` and for `setup`.",
        "grep -r <specflow_task> .",
        (*node("  search:\n    kind: command\n    run: grep -r <specflow_task> ."), *via("search")),
        False,
    ),
    Example(
        "bad-schema", "`outputSchema` is no JSON Schema.", "outputSchema", in_build("outputSchema: {type: text}"), False
    ),
    Example(
        "bad-schema",
        "Each `$ref` must lead to a schema inside `outputSchema`, and not straight back to itself.",
        '"#/$defs/tsak"',
        in_build('outputSchema: {$defs: {task: {type: string}}, items: {$ref: "#/$defs/tsak"}}'),
    ),
    Example(
        "lost-guard",
        "An unknown key is within two edits of a [guard](reference/workflows.md#guards) that is absent there.",
        "pauseAfterRn",
        in_build("pauseAfterRn: true"),
    ),
    Example("lost-guard", "A guard stands where it has no effect.", "workspace", in_build("workspace: worktree")),
    Example(
        "audit-without-step",
        "An audit follows one step, directly or through gates and commands.",
        "proof",
        (*node("  proof:\n    kind: audit"), *via("proof"), *edge("{from: build, to: proof}")),
        False,
    ),
    Example(
        "merge-without-worktree",
        "The session works in the main tree.",
        "builder",
        (*node("  land:\n    kind: merge\n    session: builder"), *via("land")),
    ),
    Example(
        "audit-of-scratch",
        "A scratch tree keeps no changes to audit.",
        "proof",
        (
            *("  builder:\n", "  builder:\n    workspace: scratch\n"),
            *node("  proof:\n    kind: audit"),
            *edge("{from: build, to: proof}"),
            *edge("{from: proof, to: done}"),
        ),
    ),
    Example(
        "bad-baseline",
        "A baseline is the same command, run earlier and outside the loop.",
        "build",
        (*node("  test:\n    kind: command\n    run: make test\n    baseline: build"), *via("test")),
        False,
    ),
    Example(
        "idle-setup",
        "Only a worktree or a scratch tree is set up.",
        "setup",
        ("  builder:\n", "  builder:\n    setup: npm ci\n"),
    ),
    Example(
        "idle-restore",
        "`restore` goes with `retries`, with `fallback`, or on an `error` edge.",
        "restore",
        ("    session: builder\n", "    session: builder\n    restore: true\n"),
    ),
    Example(
        "restore-in-checkout",
        "`restore` asks nobody, so it needs a worktree, a scratch tree or a branch of the run's own.",
        "restore",
        ("    session: builder\n", "    session: builder\n    retries: 1\n    restore: true\n"),
    ),
    Example("bad-bound", "A bound is 1 or more.", "0", ("maxTraversals: 2", "maxTraversals: 0")),
    Example(
        "unbounded-loop",
        "Every cycle crosses a bounded branch.",
        "rework",
        ("        maxTraversals: 2\n        whenSpent: give-up\n", ""),
    ),
    Example("loop-entries", "A loop has one entry.", "review", edge("{from: start, to: review}"), False),
    Example(
        "headless-pause",
        "A headless agent has no conversation to chat in.",
        "pauseAfterRun",
        (*in_build("pauseAfterRun: true"), "opencode", "script"),
    ),
    Example(
        "broken-agent-file",
        "An agent file, or this agent's entry, cannot be read. A rehearsal still starts.",
        "faulty",
        ("opencode", "faulty"),
        False,
    ),
    Example(
        "denied-skill",
        "A text calls a [skill](guides/skills.md) that its session's rules deny.",
        "/test-first",
        ("      Do <", "      /test-first\n      Do <", "  reviewer:", '    skills: {"test-*": deny}\n  reviewer:'),
    ),
    Example(
        "broken-skill",
        "A text calls a skill whose file is malformed. That file has the finding too.",
        "/deploy",
        ("      Do <", "      /deploy\n      Do <"),
        has_fix=False,
    ),
    Example(
        "fixed-history",
        "An [edit to a run](guides/editing-runs.md#what-may-be-edited) changes what has happened.",
        "prompt",
        ("Review <", "Praise <"),
        has_fix=False,
        file="flow.run.specflow.yaml",
    ),
    Example(
        "run-not-editable",
        "The run is at work, has ended, or has been edited elsewhere since this text was made.",
        "",
        has_fix=False,
        file="flow.run.specflow.yaml",
    ),
    in_tests(
        "bad-case", "A [test case](guides/testing.md) has a wrong key, type or variable.", "expcet", "    expcet: {}\n"
    ),
    in_tests("missing-workflow", "No workflow has a test file's id.", "", "", "flwo"),
    in_spec(
        "spec-front-matter",
        "A [spec's](guides/compose.md#the-spec) key is missing or wrong.",
        "status",
        "designed",
        "done",
    ),
    in_spec(
        "spec-section", "A spec lacks anchors, tasks or its Report, or repeats an anchor.", "# Login", "## Report\n", ""
    ),
    in_spec(
        "spec-task",
        "A task lacks its id, work or acceptance, or repeats an id.",
        "T1",
        " — acceptance: it is stored",
        "",
    ),
    in_spec("spec-reference", "A section or task that is named does not exist.", "T3", "depends: T1", "depends: T3"),
    in_spec("spec-uncovered", "No task covers a design section.", "[S3]", "covers: S3", "covers: S2"),
    in_spec("spec-cycle", "Tasks depend on each other.", "T2", "(covers: S2)", "(covers: S2; depends: T2)"),
    in_spec("spec-tbd", "A spec leaves a point open.", "TBD", "A table.", "TBD"),
    Example(
        "unknown-key",
        "The key is ignored. Keys that start with `x-` are not reported.",
        "promt",
        ("prompt: |", "promt: |", "      <specflow_findings>\n", ""),
    ),
    Example(
        "unknown-token",
        "Nothing gives the token a value at this node.",
        "<specflow_work>",
        ("Do <specflow_task>.", "Do <specflow_task>. <specflow_work>"),
    ),
    Example(
        "unknown-agent",
        "It may be in a colleague's local file, but a run refuses to start.",
        "opencdoe",
        ("opencode", "opencdoe"),
    ),
    Example(
        "unused-tag", "The target never reads the transmitted text.", "findings", ("      <specflow_findings>\n", "")
    ),
    Example(
        "rework-without-findings",
        "A gate sends work back to a session that has not seen why.",
        "build",
        (FINDINGS, "", "      <specflow_findings>\n", ""),
    ),
    Example(
        "unused-variable",
        "No prompt reads the variable.",
        "specflow_goal",
        ("  specflow_task:\n", "  specflow_task:\n  specflow_goal:\n"),
    ),
    Example(
        "unused-session",
        "No step uses the session.",
        "tester",
        ("nodes:\n", "  tester:\n    agentServerId: opencode\nnodes:\n"),
    ),
    Example("unreachable-node", "No path from a start leads to the node.", "notify", NOTIFY_ENDS, False),
    Example(
        "branch-without-edge",
        "The run stops at this branch. Not reported in a workflow with no end node.",
        "unsure",
        ("      give-up:\n", "      give-up:\n      unsure:\n"),
    ),
    Example(
        "leads-to-no-end",
        "The run stops at this step, or cannot leave this loop. Not reported in a workflow with no end node.",
        "notify",
        (*NOTIFY, *edge("{from: verdict, branch: pass, to: notify}")),
    ),
    Example(
        "idle-when-spent", "`whenSpent` can never be taken.", "whenSpent", ("whenSpent: give-up", "whenSpent: rework")
    ),
    Example(
        "empty-prompt",
        "The agent would be asked nothing.",
        "prompt",
        (*NOTIFY_ENDS, "Tell the team.", '""', *edge("{from: review, to: notify}")),
        False,
    ),
    Example(
        "text-in-comment",
        "YAML takes the rest of an unquoted text for a comment.",
        "#12 in mind?",
        ("Is the review clean?", "Is the review clean, with issue #12 in mind?"),
    ),
    Example(
        "empty-criteria",
        "The agent has nothing to judge by. Not reported if every branch has a description.",
        "verdict",
        ("    decisionCriteria: Is the review clean?\n", ""),
        False,
    ),
    Example(
        "missing-image",
        "The step would fail. Not reported if another step's prompt names the file.",
        "mock.png",
        in_build("images: [{path: mock.png}]"),
        False,
    ),
    Example(
        "unsupported-mode",
        "The agent did not offer this mode when it last ran, or was checked with `specflow agents check`.",
        "plna",
        in_build("modeId: plna"),
    ),
    Example(
        "unsupported-option",
        "Likewise for an option or its value. With `model` set, other options are not judged.",
        "smal",
        in_build("configOptions: {model: smal}"),
    ),
    Example(
        "bad-expression",
        "An [expression](reference/expressions.md) cannot be read. Other languages' signs, such as `&&`, get a fix.",
        "||",
        when("review.output.grade == 'good' || not review.output.findings"),
    ),
    Example(
        "unknown-name", "A name is no variable, node or key of `let`.", "reveiw", when("reveiw.output.grade == 'good'")
    ),
    Example(
        "unknown-field",
        "A node has no such field, or its `outputSchema` lists others.",
        "grde",
        when("review.output.grde == 'good'"),
    ),
    Example(
        "not-in-enum", "A value is compared with one that it never has.", "'god'", when("review.output.grade == 'god'")
    ),
    Example(
        "unlike-types",
        "An expression compares or combines values of different types.",
        "review.output.findings",
        when("review.output.findings == 0"),
    ),
    Example(
        "not-a-condition",
        "A `when` gives something other than true or false.",
        "review.output.findings",
        when("review.output.findings"),
    ),
    Example(
        "bad-condition",
        "A `when` stands where none can, or a gate with conditions lacks its default branch.",
        "when",
        ("    to: build\n    transmit", "    to: build\n    when: review.status == 'success'\n    transmit"),
        False,
    ),
    Example(
        "name-too-early",
        "A name is that of a node that cannot have finished yet, or that may be at work at the same time.",
        "done",
        ("Review <specflow_work>.", "Review <specflow_work>. <specflow_done.status>"),
    ),
    Example(
        "may-be-absent",
        "An output may be absent where it is read. So may a tag in a command's `run` or `env`.",
        "review",
        (*in_build("let: {earlier: review.output}"), "      Do <", "      <specflow_earlier>\n      Do <"),
        False,
    ),
    Example(
        "status-of-check",
        "A condition takes the `status` of a command, audit or merge for its verdict, which is its `branch`.",
        "status == 'success'",
        (
            *node("  test: {kind: command, run: make test}"),
            *via("test"),
            *edge("{from: test, branch: fail, to: failed, when: test.status == 'success'}"),
        ),
    ),
    Example(
        "never-true",
        "A condition waits for a command to fail, but without an edge for `fail` that ends the run.",
        "test.exitCode == 3",
        (
            *node("  test: {kind: command, run: make test}"),
            *via("test"),
            *edge("{from: test, to: failed, when: test.exitCode == 3}"),
        ),
        False,
    ),
    Example(
        "exposed-secret",
        "A secret in `env` comes from `let`, a part of a variable or a JSON object, which the run stores and shows.",
        "<specflow_key>",
        (
            *node("  push: {kind: command, run: git push, let: {key: task | trim}, env: {TOKEN: <specflow_key>}}"),
            *via("push"),
        ),
        False,
    ),
    Example(
        "edge-bypasses-branch",
        "An edge that carries a text also runs its target, although a gate or check led elsewhere.",
        "notify",
        (
            *node('  notify:\n    kind: step\n    session: reviewer\n    prompt: "Tell of <specflow_news>"'),
            *via("notify"),
            *edge("{from: build, to: notify, transmit: true, outputTag: news}"),
        ),
    ),
    Example(
        "spent-becomes-pass",
        "`whenSpent` names a check's good branch, so a run goes on although its tests still fail.",
        "pass",
        (
            *node(
                "  test:\n    kind: command\n    run: make test\n"
                "    branches:\n      fail: {maxTraversals: 2, whenSpent: pass}"
            ),
            *via("test"),
        ),
    ),
    Example(
        "end-without-failure",
        "An end has a `message` or an `exitCode`, but it is a success.",
        "exitCode",
        ("  done:\n    kind: end\n", "  done:\n    kind: end\n    exitCode: 10\n"),
    ),
    Example(
        "bad-prompt-file",
        "A prompt file is missing, too large or outside the workspace, or its step also has a `prompt`.",
        "review.md",
        ('prompt: "Review <specflow_work>."', "promptFile: review.md"),
        False,
    ),
    Example(
        "headless-deny",
        "A session with `deny` has a headless agent, which tells nothing of its tools.",
        "deny",
        ("    agentServerId: opencode\n", "    agentServerId: script\n    deny: [fetch]\n"),
        False,
    ),
    Example("unsupported-image", "The agent takes no images.", "images", in_build("images: [{path: logo.png}]"), False),
    Example(
        "pauses-when-spent",
        "A bounded branch has no `whenSpent`. That is often what you want.",
        "maxTraversals",
        ("        whenSpent: give-up\n", ""),
    ),
    Example(
        "placeholder-agent",
        "A session names `your-agent` or `rehearsal`, which [stand for an agent](guides/setup.md#the-placeholder).",
        "your-agent",
        ("opencode", "your-agent"),
    ),
    Example(
        "unknown-skill",
        "A line is nearly the call of a skill.",
        "/test-frist",
        ("      Do <", "      /test-frist\n      Do <"),
    ),
    in_manifest(
        "bad-manifest", "A [design's manifest](guides/designer.md#frames) is malformed.", '"width"', '"width": "wide"'
    ),
    in_manifest(
        "missing-frame-file", "A frame names a file that its project lacks.", '"designPath"', '"designPath": "a.html"'
    ),
]

REVIEWER = "opencode # any agent will do\n"
EXAMPLES += [  # calls
    Example("unknown-workflow", "A call names a workflow that does not exist.", "fix-on", fixing(workflow="fix-on")),
    Example("error-in-called", "The called file has an error.", "broken", fixing(workflow="broken"), False),
    Example("recursive-call", "Workflows call one another in a circle.", "ping", fixing("", workflow="ping"), False),
    Example("call-too-deep", "Calls lie more than 8 deep.", "level-1", fixing("", workflow="level-1"), False),
    Example("missing-input", "A call leaves out a required variable.", "fix-one", fixing("care: quick")),
    Example("unknown-input", "A key of `with` is no variable of the called file.", "tset", fixing("tset: a")),
    Example("wrong-type", "A value of `with` does not fit its schema.", "many", fixing("test: a, rounds: many"), False),
    Example(
        "wrong-type",
        "A name in `with` has another type than its variable.",
        "<specflow_review.output.findings>",
        (*SCORED, *fixing("test: a, rounds: <specflow_review.output.findings>")),
        False,
    ),
    Example("not-in-enum", "A value of `with` is outside its `enum`.", "quik", fixing("test: a, care: quik")),
    Example(
        "unknown-session",
        "A call shares a session that its file lacks.",
        "fixr",
        fixing(more="sessions: {fixr: builder}"),
        False,
    ),
    Example(
        "bad-shared-session",
        "A shared session has another `workspace` than the called file's, or lacks its `deny` or `skills` rules.",
        "builder",
        fixing(more="sessions: {fixer: builder}"),
    ),
    Example(
        "bad-shared-session",
        "A call with `forEach` or a tree of its own shares a session.",
        "sessions",
        fixing(more="forEach: [a, b], sessions: {fixer: builder}"),
    ),
    Example(
        "restore-in-checkout",
        "The called file has `restore: true`, and the call works in your checkout.",
        "restoring",
        fixing(workflow="restoring"),
    ),
    Example(
        "called-in-checkout",
        "The called file has `workspace: worktree`, which a call ignores.",
        "on-a-branch",
        fixing(workflow="on-a-branch"),
    ),
    Example(
        "exposed-secret",
        "A call makes a secret of an item, a `let`, or the output of a call or for-each node.",
        "<specflow_item>",
        fixing("test: a, key: <specflow_item>", "forEach: [a, b]"),
        False,
    ),
]
EXAMPLES += [  # items, and their merges
    Example("not-a-list", "`forEach` is sure to give no list.", "review.output", each(source="review.output")),
    Example(
        "bad-expression",
        "`forEach` has a token in the place of an expression.",
        "<specflow_review.output.findings>",
        (*SCORED, *each(source="<specflow_review.output.findings>")),
    ),
    Example(
        "outside-item",
        "`item`, `index` or a key of `let` is read in `forEach` itself, or on an edge that leaves the node.",
        "index",
        (*each(), "  - from: fix\n", "  - from: fix\n    when: index > 0\n"),
        False,
    ),
    Example(
        "unknown-token", "A node without `forEach` reads an item.", "<specflow_item>", ("Do <", "Do <specflow_item> <")
    ),
    Example(
        "needs-for-each", "A key for items is on a node without `forEach`.", "maxParallel", in_build("maxParallel: 3")
    ),
    Example("idle-setup", "A node has `setup`, but no tree of its own.", "setup", each("setup: npm ci")),
    Example(
        "shadowed-item", "A variable, tag or `let` hides `item` or `index`.", "index", each("let: {index: '1'}"), False
    ),
    Example(
        "unknown-agent",
        "An item names an agent that is not defined.",
        "opencod",
        each("agent: <specflow_item>", "[opencod]"),
    ),
    Example(
        "lost-guard",
        "The items of a read-only session get trees in which they could write.",
        "workspace",
        ("opencode\n", "opencode\n    workspace: read-only\n", *each("workspace: scratch")),
    ),
    Example(
        "source-not-step",
        "An agent's gate or a `handoffPrompt` follows a call or a for-each node, which has no one conversation.",
        "verdict",
        ("    session: reviewer\n", "    session: reviewer\n    forEach: [style, safety]\n"),
    ),
    Example(
        "bad-baseline",
        "A command or its baseline has `forEach`.",
        "before",
        in_a_row(before="kind: command, run: make, forEach: [a]", after="kind: command, run: make, baseline: before"),
    ),
    Example(
        "items-take-turns",
        "Items may write in one tree, so `maxParallel` is idle.",
        "maxParallel",
        each("maxParallel: 3"),
    ),
    Example("unmerged-worktree", "No merge takes a node's worktrees.", "worktree", each("workspace: worktree")),
    Example("missing-key", "A merge does not say what it takes.", "land", landing("")),
    Example(
        "bad-merge",
        "A merge has both `session` and `items`, or `where` or `discardRest` without `items`.",
        "items",
        (REVIEWER, f"{REVIEWER}    workspace: worktree\n", *landing("items: fix, session: reviewer")),
    ),
    Example("unknown-node", "`items` names no node.", "fixx", landing("items: fixx")),
    Example(
        "merge-without-worktree", "`items` names a node without worktrees.", "fix", landing("items: fix", "scratch")
    ),
    Example("unknown-session", "`resolveWith` names no session.", "bilder", landing("items: fix, resolveWith: bilder")),
]
