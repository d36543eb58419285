"""The tests that come with an `apply` workflow, so that an edited one can be held to what it did."""

from typing import Any

from specflow_ls.recipes.openspec.plan import ApplyPlan


def cases_for(plan: ApplyPlan) -> dict[str, Any]:
    def case(replies: dict[str, Any], status: str, **prompts: str) -> dict[str, Any]:
        return {"replies": replies, "expect": {"status": status, **({"prompts": prompts} if prompts else {})}}

    def each(what: str, reply: object) -> dict[str, Any]:
        return {f"{group.node}/{what}": reply for group in plan.groups}

    finding = {"branch": "fail", "text": "A finding."}
    cases = {
        "all-goes-well": case({}, "success"),
        "an-invalid-change-waits-for-a-person": case({"validate": "fail", "take-back-spec": "fail"}, "paused"),
    }
    if plan.groups:
        cases["a-failed-audit-goes-back-to-its-worker"] = case(
            each("build/audit", ["fail", "pass"]) | each("build/check", [finding, "pass"]),
            "success",
            **each("build/work", "A finding."),
        )
        cases["findings-that-stay-wait-for-a-person"] = case(each("build/check", "fail"), "paused")
        cases["unfinished-tasks-are-taken-up-again"] = case(
            each("tick", ["fail", "fail", "fail", "pass"])
            | each("unfinished", ["work-on", "tick-again", "leave-open"]),
            "success",
        )
    if plan.groups and plan.git:
        cases["a-fixed-conflict-is-merged"] = case(each("merge", ["conflict", "merged"]), "success")
    if plan.verify:
        failing = {f"verify-{number}": ["fail", "pass"] for number in range(1, len(plan.verify) + 1)}
        cases["a-failing-whole-is-fixed"] = case(
            failing | {"take-back": finding, "audit-fix": ["fail", "pass"]}, "success", fix="A finding."
        ) | {"answers": {"take-back": ["fail"] * len(plan.verify)}}
    return cases
