"""What a run hands back to whoever started it."""

import json
from typing import Any

from specflow_ls.runs.observe import Run

RESULT = "result"  # the only output of a workflow that declares none


def final_outputs(run: Run) -> dict[str, Any]:
    """Empty until the run has ended. What an earlier step said is no result of a run that then broke down."""
    has_outputs = run.finished and not run.damage and (run.header.outputs or not run.record.can_continue)
    return run.record.outputs if has_outputs else {}


def declared_outputs(run: Run) -> dict[str, Any]:
    """For a summary. A run that was cut short and computed nothing has none to show."""
    outputs = final_outputs(run) if run.header.outputs else {}
    return outputs if run.status == "success" or any(value is not None for value in outputs.values()) else {}


def output_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def own_exit_code(run: Run) -> int | None:
    """That of the failure end which it reached."""
    return run.record.ending.exit_code if run.record.ending else None
