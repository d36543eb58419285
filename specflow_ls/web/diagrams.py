"""A workflow or a run as text in one of the graph formats, for `specflow graph` and `specflow.graph`."""

from collections.abc import Callable
from pathlib import Path

from specflow_ls.checks.analysis import Analysis
from specflow_ls.diagram.notations import to_dot, to_mermaid
from specflow_ls.diagram.overlay import Overlay
from specflow_ls.diagram.picture import Picture, picture_of
from specflow_ls.diagram.svg import to_svg
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.text import quoted
from specflow_ls.web.timeline import Timeline

_FORMATS: dict[str, Callable[[Picture, Overlay], str]] = {"svg": to_svg, "mermaid": to_mermaid, "dot": to_dot}


def draw_workflow(analysis: Analysis, form: str) -> str:
    return _FORMATS[form](picture_of(analysis), Overlay())


def draw_run(run: Run, path: Path, form: str) -> str:
    """The run's own snapshot, since the workflow at `path` may have changed."""
    if run.path != path:
        raise Refusal(f"Run {run.id} is a run of {quoted(run.header.path)}, not of this workflow.")
    overlay = (timeline := Timeline(run)).overlay()
    return _FORMATS[form](picture_of(timeline.snapshot, timeline.agents), overlay)
