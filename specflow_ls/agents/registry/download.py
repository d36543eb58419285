"""Downloads an agent's archive, verifies it, and unpacks it without letting anything leave its folder."""

import hashlib
import http.client
import shutil
import stat
import tarfile
import tempfile
import urllib.request
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from specflow_ls import __version__
from specflow_ls.refusal import Refusal
from specflow_ls.text import quoted

_LARGEST_ARCHIVE = 2 * 1024**3
_LARGEST_UNPACKED = 8 * 1024**3
_SILENCE_SECONDS = 20
_ARCHIVE_ENDINGS = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz")


@contextmanager
def download(url: str, folder: Path, largest: int) -> Iterator[Path]:
    """A temporary file in a temporary folder inside `folder`, so that it can be renamed into place."""
    if not url.startswith(("https://", "http://")):
        raise Refusal(f"{quoted(url)} is not an http or https address.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            path = Path(scratch, "download")
            request = urllib.request.Request(url, headers={"User-Agent": f"specflow-ls/{__version__}"})
            with urllib.request.urlopen(request, timeout=_SILENCE_SECONDS) as response, path.open("wb") as file:
                while piece := response.read(1024 * 1024):
                    if file.write(piece) and file.tell() > largest:
                        raise Refusal(f"{url} is larger than the limit of {largest // 1024**2} MB.")
                if response.length:
                    raise Refusal(f"The download of {url} broke off.")
            yield path
    except (OSError, http.client.HTTPException) as error:
        raise Refusal(f"{url} could not be fetched: {getattr(error, 'reason', error)}.", "unavailable") from error


def install_archive(url: str, sha256: str | None, command: str, folder: Path) -> Path:
    """Gives the program. `folder` appears whole or not at all."""
    command = command.replace("\\", "/")
    if not folder.exists():
        with download(url, folder.parent, _LARGEST_ARCHIVE) as archive:
            with archive.open("rb") as file:
                found = hashlib.file_digest(file, "sha256").hexdigest()
            if sha256 and found != sha256.lower():
                raise Refusal(f"{url} has the checksum {found}, but the registry gives {sha256}. It was not installed.")
            unpacked = archive.parent.resolve() / "unpacked"
            unpacked.mkdir()
            if url.partition("?")[0].endswith(_ARCHIVE_ENDINGS):
                _unpack(archive, unpacked, url)
            else:
                archive.rename(_inside(unpacked, command))  # a bare program
            if not (program := _inside(unpacked, command)).is_file():
                raise Refusal(f"{url} does not hold the program {quoted(command)}.")
            program.chmod(0o755)
            if not folder.exists():  # another process may have been quicker
                unpacked.rename(folder)
    return folder / command


def _unpack(archive: Path, folder: Path, url: str) -> None:
    room = _LARGEST_UNPACKED
    try:
        for name, mode, size, content in _members(archive):
            if (room := room - size) < 0:
                raise Refusal(f"{url} unpacks to more than {_LARGEST_UNPACKED // 1024**3} GB. It was not installed.")
            path = _inside(folder, name)
            if isinstance(content, str):
                path.symlink_to(content)
            else:
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
                path.chmod(0o755 if mode & stat.S_IXUSR else 0o644)
        for link in (path for path in folder.rglob("*") if path.is_symlink()):
            _inside(folder, str(link.relative_to(folder)))
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError) as error:
        raise Refusal(f"{url} is not a sound archive: {error}") from error


def _members(archive: Path) -> Iterator[tuple[str, int, int, IO[bytes] | str]]:
    """Files and links: name, mode, size, and the content or the link's target."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for entry in (entry for entry in zipped.infolist() if not entry.is_dir()):
                mode = entry.external_attr >> 16
                content = zipped.read(entry).decode() if stat.S_ISLNK(mode) else zipped.open(entry)
                yield entry.filename, mode, entry.file_size, content
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.issym():
                yield member.name, 0, 0, member.linkname
            elif file := tar.extractfile(member):
                yield member.name, member.mode, member.size, file


def _inside(folder: Path, name: str) -> Path:
    """Links are followed, so that an earlier member cannot lead a later one outside."""
    path = (folder / name).resolve()
    if not path.is_relative_to(folder) or path == folder:
        raise Refusal(f"The archive's path {quoted(name)} leads outside its folder. It was not installed.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
