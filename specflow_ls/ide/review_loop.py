"""The review step, gate and edges that the editor writes around a step."""

from collections.abc import Container
from dataclasses import dataclass

from specflow_ls.workflow.model import free_name


@dataclass(frozen=True)
class ReviewLoop:
    step: str
    review: str
    gate: str
    reviewer: str
    tag: str

    @classmethod
    def around(cls, step: str, nodes: Container[str], sessions: Container[str], session: str, tag: str) -> "ReviewLoop":
        reviewer = "reviewer" if session != "reviewer" else free_name("reviewer", sessions)
        return cls(step, free_name(f"review-{step}", nodes), free_name(f"{step}-verdict", nodes), reviewer, tag)

    def nodes(self) -> dict[str, object]:
        prompt = (
            "Review this work, and change nothing.\n<specflow_reviewed>\nList each defect, or say that there is none.\n"
        )
        criteria = "Pick pass only if the review found no defect."
        return {
            self.review: {"kind": "step", "session": self.reviewer, "prompt": prompt},
            self.gate: {
                "kind": "gate",
                "decisionCriteria": criteria,
                "branches": {"pass": None, "rework": {"maxTraversals": 2}},
            },
        }

    def edges(self) -> list[dict[str, object]]:
        return [
            {"from": self.step, "to": self.review, "transmit": True, "outputTag": "reviewed"},
            {"from": self.review, "to": self.gate},
            {"from": self.gate, "branch": "rework", "to": self.step, "transmit": True, "outputTag": self.tag},
        ]
