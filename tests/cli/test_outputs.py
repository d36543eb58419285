"""Typed variables, chosen agents, outputs, exit codes and handled failures, in the terminal."""

import json

import pytest

from specflow_ls.cli.arguments import build_parser, parse_arguments
from specflow_ls.runs.observe import open_run
from specflow_ls.runs.report import report_of
from specflow_ls.service.options import RunOptions
from specflow_ls.web.diagrams import draw_run
from specflow_ls.web.timeline import Timeline
from tests.support import flows
from tests.support.terminal import terminal

MODELS = {"models": {"currentModelId": "large", "availableModels": [{"modelId": "large"}, {"modelId": "small"}]}}


@pytest.mark.parametrize(
    ("line", "agent", "agents", "models"),
    [
        ("run f --agent a --agent s=b --model x/y?v=1", None, {"": "a", "s": "b"}, {"": "x/y?v=1"}),
        ("continue --model s=m --model =k=v", None, {}, {"s": "m", "": "k=v"}),
        ("compose goal --agent a --agent reviewer=b", "a", {"reviewer": "b"}, {}),
        ("apply --model m", None, {}, {"": "m"}),
    ],
)
def test_a_choice_is_for_one_session_or_all_and_a_recipe_keeps_its_agent(line, agent, agents, models):
    given = vars(parse_arguments(build_parser(), line.split()))
    options = RunOptions.among(given)
    assert (given.get("agent"), options.agents, options.models) == (agent, agents, models)


def test_a_failure_end_gives_its_code_and_outputs_and_every_summary_names_the_handled_failure(project):
    path = flows.set_up_verdicts(project)
    project.write({"docs.md": "From an earlier run."})
    assert 'Did you mean "tests"?' in project.specflow("run", "flow", "--output", "test=x", expect=2).stderr
    assert not project.workspace.runs.exists()

    files = ["--output=tests=out/tests.json", "--output=severity=severity", "--output=docs=docs.md"]
    ran = project.specflow("run", "flow", "-Dmode=strict", *files, expect=12)
    assert (json.loads(project.read("out/tests.json")), project.read("severity")) == (["a_test"], "high")
    assert project.read("docs.md") == "From an earlier run." and '"docs" has no value' in ran.stderr
    live, summary = ran.stdout.split(": error (exit code 12), with 1 handled failure\nNot fixed: high.\n")
    for words in (
        "triage: edge to docs is not taken, as triage.output.tests | length > 5 is false: triage.output.tests is",
        'fix: agent "spare" takes session "fixer" over.',
        "fix: error, which its error edge handles",
        "rest: waited 0.2s",
        "blocked: ends in failure",
    ):
        assert live.count(words) == 1, words
    assert "fix: success" not in live and "could not be loaded" not in live
    assert summary.startswith('Outputs:\n  tests: ["a_test"]\n  severity: high\n  docs: null\n')
    assert summary.count("its error edge was taken") == summary.count('took session "fixer" over') == 1

    run = open_run(project.folder())
    report = report_of(run)
    assert report.count("error edge") == 1 and "### Handled failures\n\n- `fix` took its error edge" in report
    assert "- `severity`: `high`" in report and "`edge to docs`: **not taken**" in report
    assert "error, with 1 handled failure" in project.specflow("runs").stdout
    edges = Timeline(run).overlay().edges
    assert [(edges[key].taken, edges[key].declined) for key in ("triage>>docs", "fix>>done")] == [(0, True), (0, False)]
    assert '==x|"error"|' in draw_run(run, path, "mermaid")

    full = project.specflow("wait", "--output", "tests=/dev/full", "--output", "severity=/dev/stdout", expect=2)
    assert '"tests" cannot be written' in full.stderr and full.stdout.endswith("high")

    (path.parent / "prompts/fix.md").write_text("Fix it another way.")
    again = project.specflow("continue", "--from", "fix", "--agent", "main=spare", "--ci", expect=12)
    assert "has been edited since" in again.stderr
    assert project.status()["sessions"]["main"]["agentServerId"] == "spare"


def test_a_typed_value_is_asked_for_until_it_fits_and_the_choices_are_confirmed(project):
    flows.set_up_verdicts(project, offer=MODELS)
    with terminal(
        project, "run", "flow", "-Drounds=", "--agent", "main=spare", "--model", "small", "--print"
    ) as screen:
        screen.sees("  1. quick\n  2. strict\n")
        screen.prompted("specflow_mode:", "slow\n")
        screen.sees('must be one of "quick", "strict"')
        screen.prompted("specflow_mode:", "1\n")
        screen.prompted("specflow_rounds [integer]:", "3\n")
        screen.sees("Agent spare, for main, fixer as a fallback\n")
        screen.sees("Model small, for main, fixer\n")
        screen.prompted("[Y/n]", "\n")
        assert screen.exit_code() == 0
        printed = json.loads(screen.text[screen.text.rindex("\n{") :])
    assert printed == {"tests": ["a_test"], "severity": "high", "docs": None}
    assert '"modelId": "small"' in (project.base / "agent-spare/calls.jsonl").read_text()


def test_the_result_is_written_only_by_a_run_that_came_to_an_end(project):
    project.fake_agent(flows.rule("^Second", {"exit": 1}, times=1))
    project.workflow(flows.two_steps())
    project.write({"answer": "Stale."})
    project.specflow("run", "flow", "--output", "result=answer", expect=1)
    assert project.read("answer") == "Stale."
    project.fake_agent()
    project.specflow("continue", "--output", "result=answer")
    assert project.read("answer") == project.status()["outputs"]["result"]


def test_findings_are_at_their_lines_in_a_prompt_file_which_can_be_named_itself(project):
    prompt = flows.set_up_verdicts(project).parent / "prompts/fix.md"
    prompt.write_bytes("Fix.\r\n😀 <specflow_triage.output.test>\r\n".encode())
    name = project.workspace.relative(prompt)
    for named in ([], [name], ["flow", name]):
        [line] = (one for one in project.specflow("validate", *named, expect=1).stdout.splitlines() if " error " in one)
        assert line.startswith(f"{name}:2:")
    [found] = json.loads(project.specflow("validate", name, "--format=json", expect=1).stdout)
    assert (found["path"], found["range"]["start"]["line"]) == (name, 1)
    assert f"::error file={name},line=2," in project.specflow("validate", "--format=github", expect=1).stdout
    assert "Fixes what is urgent." in project.specflow("list").stdout


def test_a_success_writes_null_over_an_earlier_runs_value(project):
    project.fake_agent(flows.rule("Triage", json.dumps({"severity": "low", "tests": []})))
    project.workflow(flows.triage(outputs={"fix": "<specflow_fix.output>"}))
    project.write({"fix": "Stale."})
    project.specflow("run", "flow", "--output", "fix=fix")
    assert project.read("fix") == "null\n"


def test_an_output_file_is_not_replaced_by_a_rehearsal_and_its_masks_are_named(project):
    project.env["MY_API_KEY"] = "sk-dummy-1234567890"
    project.fake_agent(flows.rule("Work", {"say_env": "MY_API_KEY"}))
    project.workflow(flows.one_step())
    assert (
        "has a mask in place of a secret: MY_API_KEY"
        in project.specflow("run", "flow", "--output", "result=out").stderr
    )
    assert "is not written" in project.specflow("run", "flow", "--rehearse", "--output", "result=out").stderr
    assert project.read("out") == "[masked:MY_API_KEY]"
