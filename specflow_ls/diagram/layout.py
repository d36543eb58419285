"""Places boxes and routes edges, in a process of its own: Graphviz holds the interpreter's lock, and may take long."""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from specflow_ls.refusal import Refusal

Point = tuple[float, float]
PATIENCE_SECONDS = 20.0


class Box(NamedTuple):
    width: int
    height: int


class Arrow(NamedTuple):
    origin: int
    target: int
    label: Box | None
    closing: bool


class Route(NamedTuple):
    curves: list[list[Point]]  # Bézier splines. A label lies between two
    label: Point | None


class Layout(NamedTuple):
    size: Point
    centres: list[Point]
    routes: list[Route]


class _Worker:
    """It exits when its input closes, and so with this process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, question: bytes) -> bytes:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                command = [sys.executable, "-P", "-m", "specflow_ls.diagram.layout_worker"]
                self._process = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
                )
            process, answer = self._process, b""
            assert process.stdin and process.stdout
            timer = threading.Timer(PATIENCE_SECONDS, process.kill)
            timer.daemon = True
            timer.start()
            with suppress(OSError):
                process.stdin.write(question + b"\n")
                process.stdin.flush()
                answer = process.stdout.readline()
            timer.cancel()
            if not answer.endswith(b"\n"):
                process.kill()
                process.communicate()
                raise Refusal(f"Graphviz found no layout in {PATIENCE_SECONDS:g} seconds. Split the workflow.")
            return answer


_worker = _Worker()


@lru_cache(maxsize=16)
def lay_out(boxes: tuple[Box, ...], arrows: tuple[Arrow, ...]) -> Layout:
    """Most keystrokes change no size, and so find their layout here."""
    answer = json.loads(_worker.ask(json.dumps([boxes, arrows]).encode()))
    if isinstance(answer, str):
        raise Refusal(f"Graphviz could not lay out this graph: {answer}")
    size, centres, routes = answer
    return Layout(size, centres, [Route(*route) for route in routes])
