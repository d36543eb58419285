"""The arguments of the requests, as far as they are read."""

from pydantic import Field

from specflow_ls.service.launching import Lenient


class Initialize(Lenient):
    lines_start_at1: bool = True
    columns_start_at1: bool = True


class Source(Lenient):
    path: str = ""


class SourceBreakpoint(Lenient):
    line: int
    condition: str | None = None


class SetBreakpoints(Lenient):
    source: Source
    breakpoints: list[SourceBreakpoint] | None = None
    unsaved_text: str | None = None  # that the lines are of


class SetExceptionBreakpoints(Lenient):
    filters: list[str] = Field([])


class OfThread(Lenient):
    thread_id: int = 0
    unsaved: list[str] = Field([])  # the paths of the files that the editor holds other text for


class OfFrame(Lenient):
    frame_id: int | None = None
    unsaved: list[str] = Field([])


class Evaluate(OfFrame):
    expression: str
    context: str | None = None


class Completions(OfFrame):
    text: str
    column: int


class Variables(Lenient):
    variables_reference: int
    filter: str | None = None
    start: int | None = Field(None, ge=0)
    count: int | None = Field(None, ge=0)


class Disconnect(Lenient):
    terminate_debuggee: bool | None = None
    restart: bool | None = None
