"""A process's peak memory."""

import re
import time
from contextlib import suppress
from pathlib import Path


def peak_megabytes(pid):
    """Linux's own high-water mark, or 0 once the process has ended."""
    with suppress(OSError, TypeError):
        return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
    return 0


def peak_until_exit(pid):
    peak = 0
    while now := peak_megabytes(pid):
        peak = now
        time.sleep(0.02)
    return peak
