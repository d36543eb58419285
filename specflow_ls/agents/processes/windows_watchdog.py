"""The watchdog on Windows, where no handler runs in a process that is terminated.

It joins a job object, which its descendants cannot leave. The system ends them all when the watchdog ends in any way.
"""

import ctypes
import json
import os
import subprocess
import sys
from ctypes import wintypes
from pathlib import Path

from specflow_ls.agents.processes import ENV_VARIABLE
from specflow_ls.refusal import Refusal
from specflow_ls.system.programs import startable

assert sys.platform == "win32"

import _winapi  # noqa: E402

_EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE, _UTF_8 = 9, 0x2000, 65001
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = wintypes.HANDLE


class _BasicLimits(ctypes.Structure):
    """JOBOBJECT_BASIC_LIMIT_INFORMATION."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
    )


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (("basic", _BasicLimits), ("io", ctypes.c_uint64 * 6), ("memory", ctypes.c_size_t * 4))


def main(runner: int, argv: list[str]) -> int:
    # Output is read as UTF-8. Most programs print in their console's code page, and Python in the locale's.
    _kernel.SetConsoleCP(_UTF_8)
    _kernel.SetConsoleOutputCP(_UTF_8)
    os.environ.setdefault("PYTHONIOENCODING", "utf-8")
    try:
        os.environ.update(json.loads(os.environ.pop(ENV_VARIABLE, "{}")))
        _join_new_job()
        watched = [_handle(runner)]
        agent = subprocess.Popen(startable(argv, Path.cwd()), stdin=0, stdout=1, stderr=2)
    except (OSError, ValueError, Refusal) as error:
        sys.stderr.buffer.write(f"Could not start {argv[0]}: {getattr(error, 'strerror', error)}\n".encode())
        return 127
    _winapi.WaitForMultipleObjects([*watched, _handle(agent.pid)], False, _winapi.INFINITE)
    code = agent.poll()
    return 1 if code is None else ctypes.c_int32(code).value  # `sys.exit` takes it signed


def _join_new_job() -> None:
    """Its only handle stays open for as long as this process lives."""
    job, limits = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None)), _Limits(_BasicLimits(flags=_KILL_ON_JOB_CLOSE))
    if not (
        job
        and _kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))
        and _kernel.AssignProcessToJobObject(job, wintypes.HANDLE(_winapi.GetCurrentProcess()))
    ):
        raise ctypes.WinError(ctypes.get_last_error())


def _handle(pid: int) -> int:
    return _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
