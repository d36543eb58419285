import pytest

from specflow_ls.ide.completion import complete, complete_in_prompt
from specflow_ls.ide.vocabulary import ABOUT_FILTERS, ABOUT_TESTS
from specflow_ls.workflow.expressions import FILTERS, TESTS
from tests.checks.bases import FACTS
from tests.ide.flows import changed, source_of

WHEN, REPORT = (
    "first_look.output.severity == 'high' and rounds > 0",
    "Report <specflow_first_look.output.findings.0.file>.",
)
FIELDS = "severity has-tests file findings"


def offered(old, new):
    text = changed(old, new.replace("OUT", "first_look.output"))
    beside = {"": ["prompts/"], "prompts/": ["fix.md"]}.get
    found = complete(text.replace("$0", ""), text.index("$0"), FACTS.agents, list, None, beside)
    return {item.label: item for item in found if item.kind != "snippet"}


@pytest.mark.parametrize(
    ("old", "new", "labels"),
    [
        (REPORT, "<specflow_first-look.$0", "output status branch error activations streak"),
        (REPORT, "<specflow_OUT.$0", FIELDS),
        (REPORT, "a {{specflow_OUT.sev$0}} b", FIELDS),
        (REPORT, "<specflow_OUT.findings.$0", "0"),
        (REPORT, "<specflow_OUT.findings.0.$0>", "file level"),
        (REPORT, "<specflow_route.output.$0", FIELDS),
        (REPORT, "<specflow_owner.$0", "email"),
        (REPORT, "<specflow_run.$0", "id dir"),
        (REPORT, "<specflow_nobody.$0", ""),
        (REPORT, "The end.$0", ""),
        ("<specflow_count>", "<specflow_OUT.$0", FIELDS),
        ("{kind: end}", "{kind: end, message: <specflow_OUT.$0}", FIELDS),
        ("{kind: end}", "{kind: wait, duration: <specflow_OUT.$0}", FIELDS),
        ("{kind: end}", "{kind: command, run: [echo, <specflow_OUT.$0]}", FIELDS),
        ("{kind: end}", "{kind: command, run: echo <specflow_OUT.$0}", ""),
        ("outputTag: seen", "handoffPrompt: <specflow_OUT.$0", FIELDS),
        ("<specflow_rounds>", "$0", "<specflow_rounds> unlimited"),
        (WHEN, "$0", "rounds owner first_look run not true false null"),
        (WHEN, "rounds > 1 and fi$0", "rounds owner first_look run not true false null"),
        (WHEN, "OUT.$0", FIELDS),
        (WHEN, '"not OUT.findings[0].$0', "file level"),
        (WHEN, "(OUT.findings | first).$0", "file level"),
        (WHEN, "OUT['$0", FIELDS),
        (WHEN, "OUT.severity == $0", "'low' 'high'"),
        (WHEN, "'OUT.severity != $0'", '"low" "high"'),
        (WHEN, "OUT.severity not in ['low', '$0", "low high"),
        (WHEN, "OUT['has-tests'] == $0", "true false"),
        (WHEN, "first_look.status == '$0'", "success error skipped pending"),
        (WHEN, "OUT.findings | map(attribute='$0", "file level"),
        (WHEN, "OUT.findings | selectattr('level', 'eq', $0", "'minor' 'major'"),
        (WHEN, "OUT.file | $0", " ".join(sorted(FILTERS))),
        (WHEN, "OUT.file is not $0", " ".join(TESTS)),
        (WHEN, "OUT.file == 'a.$0'", ""),
        (WHEN, "rounds > 1 a$0", "and or == != in not in is is not"),
        ("    promptFile:", "      next: worst.$0\n    promptFile:", "file level"),
        ("    promptFile:", "      next: route.branch == $0\n    promptFile:", "'urgent' 'later' null"),
        ("prompts/fix.md", "$0", "prompts/"),
        ("prompts/fix.md", "[a.md, prompts/$0]", "fix.md"),
        ("branch: error", "branch: $0", "error"),
        ("error: {maxTraversals: <specflow_rounds>}", "$0", "error"),
        ("from: [report]", "from: [report, fix, $0]", "start first-look route"),
        ("  - {from: [report], to: [done]}", "  - to:\n      - fix\n      - $0", "first-look route report done"),
        ("{agentServerId: opencode}", "{agentServerId: opencode, fallback: [$0]}", "script"),
        (
            "{agentServerId: opencode}",
            "{deny: [read, edit, move, think, other, $0]}",
            "delete search execute fetch switch_mode",
        ),
        ("version: 2", "version: 2\nbudget: {whenSpent: $0}", "pause fail"),
    ],
)
def test_what_is_offered(old, new, labels):
    assert " ".join(offered(old, new)) == labels


def test_only_nodes_that_can_have_run_are_offered_with_their_types():
    found = offered(REPORT, "<specflow_$0")
    assert found["<specflow_fix.output>"].detail == "text · step, may have been skipped or have failed"
    severity = found["<specflow_first-look.output.severity>"]
    assert (severity.detail, severity.documentation) == ('one of "low", "high"', "How bad it is.")
    assert list(offered("Look, for", "<$0")) == [
        f"<specflow_{name}>" for name in ("rounds", "owner", "run.id", "run.dir")
    ]


@pytest.mark.parametrize(
    ("old", "new", "label", "result"),
    [
        (REPORT, "<specflow_OUT.se$0now", "severity", "<specflow_OUT.severity>now"),
        (REPORT, "<specflow_OUT.fi$0le.0>", "findings", "<specflow_OUT.findings.0>"),
        (WHEN, "OUT.ha$0 and true", "has-tests", "OUT['has-tests'] and true"),
        (WHEN, "OUT.severity == 'h$0", "high", "OUT.severity == 'high'"),
        (WHEN, "OUT.severity == 'l$0ow'", "high", "OUT.severity == 'high'"),
        (WHEN, "'OUT.severity == ''$0'", "high", "'OUT.severity == ''high'''"),
        (WHEN, "1-rou$0", "rounds", "1-rounds"),
    ],
)
def test_what_accepting_gives(old, new, label, result):
    text, item = changed(old, new.replace("OUT", "first_look.output")).replace("$0", ""), offered(old, new)[label]
    assert text[: item.span.start] + item.text + text[item.span.end :] == changed(
        old, result.replace("OUT", "first_look.output")
    )


def test_a_shared_prompt_file_says_what_only_some_of_its_steps_have():
    source = source_of(changed(f"prompt: {REPORT}", "promptFile: prompts/fix.md"), "Do <")
    found = {one.label: one.detail for one in complete_in_prompt(source, "prompts/fix.md", 4)}
    assert found["<specflow_seen>"] == "from route (only for fix)"
    assert found["<specflow_first-look.output>"] == "object · step"


def test_every_filter_and_test_is_described():
    assert (ABOUT_FILTERS.keys(), ABOUT_TESTS.keys()) == (FILTERS.keys(), TESTS.keys())
