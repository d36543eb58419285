"""Reads files that may have come with a clone, where any name can be a link to a device or to a pipe."""

import errno
import io
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from specflow_ls.syntax.parse import MAX_BYTES

MB = 1024 * 1024
_LONGEST_LINE = 256 * MB  # a message of 64 MB, with room for its escapes
_MOST_NAMES = 1000


def read_bytes(path: Path, limit: int = MAX_BYTES, *, named: bool = False) -> bytes:
    """Every fault is an OSError with a `strerror`. A file that the user has `named` may be a pipe."""
    with path.open("rb") if named else _open_regular(path, limit) as file:
        data = file.read(limit + 1) or b""  # a file under /proc has more than its size says, or nothing yet
    if len(data) > limit:
        raise _too_large(path, limit)
    return data


def names_in(folder: Path) -> list[str]:
    """To choose from. Those of folders end in "/"."""
    with suppress(OSError, ValueError), os.scandir(folder) as entries:
        return sorted(entry.name + "/" * entry.is_dir() for entry in islice(entries, _MOST_NAMES))
    return []


def read_source(path: Path, *, errors: str = "strict", named: bool = False) -> str:
    """As an editor holds it: without a BOM, and with its own line ends. `writing.replace_text` puts it back."""
    return read_bytes(path, named=named).decode("utf-8-sig", errors)


def read_text(path: Path, limit: int = MAX_BYTES, *, errors: str = "strict", named: bool = False) -> str:
    """Without a BOM, and with "\\n" for every line end."""
    return io.TextIOWrapper(io.BytesIO(read_bytes(path, limit, named=named)), "utf-8-sig", errors).read()


def read_lines(path: Path, offset: int, limit: int) -> Iterator[bytes]:
    """With their ends, as far as the file reaches now. The last may lack its end."""
    with _open_regular(path, limit) as file:
        left = os.fstat(file.fileno()).st_size - file.seek(offset)
        while left > 0 and (line := file.readline(min(left, _LONGEST_LINE + 1))):
            if len(line) > _LONGEST_LINE:
                raise _too_large(path, _LONGEST_LINE, "A line of it")
            left -= len(line)
            yield line


def _open_regular(path: Path, limit: int) -> io.BufferedReader:
    status = path.stat()  # first, since opening a pipe waits, and opening a device may set it going
    if not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode):  # `open` has words for a folder
        raise OSError(errno.EINVAL, "It is not a regular file", str(path))
    if status.st_size > limit:
        raise _too_large(path, limit)
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NONBLOCK", 0)))


def _too_large(path: Path, limit: int, what: str = "It") -> OSError:
    return OSError(errno.EFBIG, f"{what} is larger than the limit of {limit // MB:,} MB", str(path))
