"""The tests that come with the Compose workflow, so that a fork can be held to what the original does."""

from typing import Any

from specflow_ls.recipes.compose.workflow import Shape


def cases_for(shape: Shape) -> dict[str, Any]:
    base, verify = ([f"{prefix}-{n}" for n in range(1, len(shape.verify) + 1)] for prefix in ("base", "verify"))
    variables = {"goal": "Add a health check", **({"spec": "health-check.md"} if shape.has_spec else {})}
    briefed, writing = ["begin", "grill", *base, *["baseline"] * bool(base), "brief"], ["spec", "check-spec"]
    built = [*briefed, *[*writing, "approval", "open"] * shape.has_spec, "implement"]
    reviewed, reworked = [*verify, "compare", "evidence", "review", "judge"], ["another-round", "rework"]
    stuck = [*built, *[*reviewed, *reworked] * 2, *reviewed, "another-round", "impasse"]
    delivered = ["unchanged", "subjects", "message", "check-message", "report", "finalize", "delivered"]

    def case(replies: dict[str, Any], status: str, path: list[str], **expect: Any) -> dict[str, Any]:
        return {"variables": variables, "replies": replies, "expect": {"status": status, "path": path, **expect}}

    cases = {
        "the-reviewer-hears-nothing-from-the-builder": case(
            {"implement": "Trust me.", "evidence": {"text": "The diff."}},
            "success",
            [*built, *reviewed, *delivered],
            prompts={"review": "The diff."},
            notInPrompts={"review": "Trust me."},
        ),
        "a-new-failure-is-fixed-before-any-review": case(
            {**dict.fromkeys(base + verify, "fail"), "compare": [{"branch": "fail", "text": "A new failure."}, "pass"]},
            "success",
            [*built, *verify, "compare", "debug", *reviewed, *delivered],
            prompts={"debug": "A new failure."},
        ),
        "failures-that-stay-wait-for-a-person": case(
            {"compare": "fail"}, "paused", [*built, *[*verify, "compare", "debug"] * 3, *verify, "compare"]
        ),
        "rework-is-verified-before-the-next-review": case(
            {"judge": ["fail", "pass"], "another-round": {"text": "A finding."}},
            "success",
            [*built, *reviewed, *reworked, *reviewed, *delivered],
            prompts={"rework": "A finding."},
        ),
        "what-is-saved-during-a-review-is-verified-and-reviewed": case(
            {"unchanged": ["fail", "pass"]}, "success", [*built, *reviewed, "unchanged", *reviewed, *delivered]
        ),
        "an-unusable-commit-message-is-repaired": case(
            {
                "subjects": {"text": "fix: an earlier one"},
                "check-message": [{"branch": "fail", "text": "Too long."}, "pass"],
            },
            "success",
            [*built, *reviewed, *delivered[:-3], "reword", *delivered[-4:]],
            prompts={"message": "fix: an earlier one", "reword": "Too long."},
        ),
        "two-rounds-then-the-impasse": case({"judge": "fail", "impasse": "fail"}, "error", stuck),
        "what-a-person-fixes-is-verified-and-reviewed": case(
            {"judge": [*["fail"] * 4, "pass"]},
            "success",
            [*stuck, *reviewed, "another-round", "impasse", *reviewed, *delivered],
        ),
    }
    if base:
        before = [*briefed[:-1], "blind"]
        cases["commands-that-test-nothing-can-end-it"] = case({"baseline": "fail", "blind": "abandon"}, "error", before)
        cases["or-it-goes-on-without-them"] = case(
            {"baseline": "fail", "blind": "go-on"},
            "success",
            [*before, *built[len(before) - 1 :], *reviewed, *delivered],
        )
    if shape.has_spec:
        revise, shown = {"branch": "revise", "text": "Make it smaller."}, ["check-spec", "approval"]
        cases["nothing-is-built-without-approval"] = case(
            {"check-spec": ["fail", "pass"], "approval": [revise, "approve", "abandon"], "open": "fail"},
            "error",
            [*briefed, *writing, "mend-spec", *shown, "revise", *shown, "open", *shown],
            prompts={"revise": revise["text"]},
            notInPrompts=dict.fromkeys(["mend-spec", "revise"], variables["goal"]),
        )
    return cases
