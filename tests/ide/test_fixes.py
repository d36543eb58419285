"""Which quick fixes are offered when a file has more than one mistake, and the fix of a pasted fence."""

import pytest

from specflow_ls.checks.analysis import analyse
from specflow_ls.ide.actions import quick_fixes
from specflow_ls.ide.source import Source
from specflow_ls.syntax.rewriting import apply_edits
from tests.checks.bases import BASE, FACTS


def fixes(text, code):
    """The text that each fix of the first such finding gives, by its title."""
    source = Source(text, FACTS)
    finding = next(one for one in source.analysis.findings if one.code == code)
    offered = (one for one in quick_fixes(source, finding.span) if one.finding == finding)
    return {one.title: apply_edits(text, one.edits) for one in offered}


def errors(text):
    return [one.code for one in analyse(text, FACTS).errors]


HEADLESS = BASE.replace("agentServerId: opencode\n", "agentServerId: script\n", 1).replace(
    "session: builder\n", "session: builder\n    pauseAfterRun: true\n"
)
UNBOUNDED = BASE.replace("        maxTraversals: 2\n        whenSpent: give-up\n", "")


@pytest.mark.parametrize(
    ("meant", "right", "wrong", "code", "title"),
    [
        (HEADLESS, "session: builder", "session: biulder", "unknown-session", "Change to builder"),
        (HEADLESS, "agentServerId: script", "agentServerId: scirpt", "unknown-agent", "Change to script"),
        (HEADLESS, "pauseAfterRun", "puaseAfterRun", "lost-guard", "Change to pauseAfterRun"),
        (HEADLESS, "kind: step", "knid: step", "missing-key", "Change to kind"),
        (HEADLESS, "kind: step", "kind: stpe", "unknown-kind", "Change to step"),
        (HEADLESS, "pauseAfterRun: true", "pauseAfterRun: yes", "wrong-type", "Change to true"),
        (HEADLESS, "  review:", "\treview:", "syntax", "Indent with spaces"),
        (UNBOUNDED, "to: review", "to: reveiw", "unknown-node", "Change to review"),
        (UNBOUNDED, "edges:", "egdes:", "missing-key", "Change to edges"),
        (BASE.replace("    session: builder\n", ""), "    kind: step\n", "", "missing-key", "Add kind: step"),
    ],
    ids=lambda value: "" if len(value) > 100 else None,
)
def test_the_right_fix_is_offered_though_it_uncovers_another_error(meant, right, wrong, code, title):
    text = meant.replace(right, wrong, 1)
    assert {*analyse(meant, FACTS).errors} and not {one.message for one in analyse(meant, FACTS).errors} <= {
        one.message for one in analyse(text, FACTS).errors
    }
    assert next(iter(fixes(text, code).items())) == (title, meant)


def test_a_syntax_fix_may_uncover_a_later_syntax_error():
    text = BASE.replace("Is the review clean?", "Decide: is it clean?").replace("outcome: failure", "outcome: [")
    assert errors(fixes(text, "syntax")["Put the text in quotes"]) == ["syntax"]


def test_a_guess_that_causes_an_error_is_not_offered_beside_one_that_does_not():
    offered = fixes(BASE.replace("session: builder", "session: xyz"), "unknown-session")
    assert [*offered] == ["Change to builder", "Declare the session xyz"]


WITH_CODE = BASE.replace("      <specflow_findings>\n", "      ```\n      <specflow_findings>\n      ```\n")
HEAD, NODE = WITH_CODE.split("  review:\n")[0], WITH_CODE[WITH_CODE.index("  review:\n") :]
TOP, EDGES = WITH_CODE[: WITH_CODE.index("edges:")], WITH_CODE[WITH_CODE.index("edges:") :]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("pasted", "mended"),
    [
        ("```yaml\n{}```\n", "{}"),
        ("```\n{}```", "{}"),
        ("\ufeff~~~~ yml title=x\n{}~~~~\n\n", "\ufeff{}\n"),
        ("```yaml\n{}", "{}"),
        ("{}```\n", "{}"),
        (
            "Here it is:\n\n```yaml\n{}```\n\n## Use\n```sh\nrun\n```",
            "# Here it is:\n\n{}\n## Use\n# ```sh\n# run\n# ```",
        ),
        ("```sh\nls\n```\n```yaml\n{}```\n", "# ```sh\n# ls\n# ```\n{}"),
        (f"{HEAD}```yaml\n{NODE}```\n", "{}"),
        (f"Here:\n```yaml\n{TOP}```\n{EDGES}", "# Here:\n{}"),
        (f"```yaml\n{HEAD}```\n{NODE}", "{}"),
        (f"```yaml\n{TOP}```\nThen:\n```yaml\n{EDGES}```\n- Enjoy\n", f"{TOP}# Then:\n{EDGES}# - Enjoy\n"),
        ("```yaml\n{}```\nbudget: {turns: 9}\n", "{}budget: {turns: 9}\n"),
        ("```yaml\n{}```\n```yaml\nedges: []\n```\n", "{}# ```yaml\n# edges: []\n# ```\n"),
        ("```yaml\n{}```\n    Run it.\n", "{}#     Run it.\n"),
        ("      ```yaml\n{}```\n", "{}"),
    ],
    ids=range(15),
)
def test_a_pasted_fence_is_removed_and_all_else_is_kept(pasted, mended, newline):
    text, meant = (one.replace("{}", WITH_CODE).replace("\n", newline) for one in (pasted, mended))
    (finding,) = analyse(text, FACTS).findings
    assert "Markdown" in finding.message and text[finding.span.start] in "`~"
    assert [*fixes(text, "syntax").values()] == [meant]
    assert errors(meant) == []


@pytest.mark.parametrize("body", [UNBOUNDED, BASE.replace("outcome: failure", "outcome: [")], ids=["error", "syntax"])
def test_a_fence_is_removed_from_a_workflow_that_has_a_mistake(body):
    assert [*fixes(f"```yaml\n{body}```\n", "syntax").values()] == [body]


@pytest.mark.parametrize(
    "inner",
    [
        "      ```yaml\n      version: 2\n      ```\n\tx\n",
        "```\nprint(1)\n```\n",
        "```\n      print(1)\n```\n",
        "    ```\n      print(1)\n      ```\n",
        "      ```\n      print(1)\n     ```\n",
    ],
)
def test_a_prompts_own_fence_is_not_taken_for_a_pasted_one(inner):
    (finding,) = analyse(BASE.replace("  review:\n", f"{inner}  review:\n"), FACTS).findings
    assert "Markdown" not in finding.message
