"""VS Code's server, with the built extension installed. Tests share one where they can."""

import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

from tests.real.shared import until_the_end
from tests.support.project import REPOSITORY, plain_environment
from tests.support.waiting import until

EDITORS = REPOSITORY / ".tools" / "editors" / "bin"
VSIX = REPOSITORY / "vscode-client" / "specflow-ls.vsix"
# Of the ninety that come with the editor, which each window would scan and partly start.
BUILT_IN = ["json", "json-language-features", "markdown-basics", "theme-defaults", "theme-seti", "yaml"]


@dataclass
class CodeServer:
    process: psutil.Process
    url: str
    data: Path


@contextmanager
def code_server(project, *, trusted):
    """Trust and the environment are fixed when a server starts, so a test that changes either gets its own."""
    assert VSIX.exists(), 'the extension is not built: run "make vsix"'
    if not trusted or project.env != plain_environment(project.base):
        with _started(project.base / "vscode", project.base, project.env, trusted) as server:
            yield server
        return
    server, base = _shared()
    base.symlink_to(project.base)
    try:
        yield server
    finally:
        _end_windows(server)
        base.unlink()
        shutil.rmtree(server.data / "User" / "globalStorage", ignore_errors=True)


@cache
def _shared():
    """Its PATH and HOME lead through a link, which each test points at its own folder."""
    folder = Path(until_the_end.enter_context(tempfile.TemporaryDirectory(prefix="vscode-")))
    (base := folder / "test").symlink_to(folder)
    server = until_the_end.enter_context(_started(folder / "data", base, plain_environment(base), trusted=True))
    base.unlink()
    return server, base


@contextmanager
def _started(data, base, env, trusted):
    # Not through its launcher script, which needs the machine's PATH and splits arguments at spaces.
    command = [EDITORS / "node", EDITORS.parent / "share/code-server/out/node/entry.js"]
    command += ["--config", data / "config.yaml", "--user-data-dir", data, "--extensions-dir", data / "extensions"]
    # Without VSCODE_CLI it takes its environment from a login shell, and so gets the machine's PATH.
    env = env | {"EXTENSIONS_GALLERY": "{}", "SHELL": str(base / "bin" / "sh"), "VSCODE_CLI": "1"}
    data.mkdir()
    if trusted:  # this is seconds quicker. The test of restricted mode has the whole editor, which installs it
        (data / "built-in").mkdir()
        for name in BUILT_IN:
            (data / "built-in" / name).symlink_to(EDITORS.parent / "share/code-server/lib/vscode/extensions" / name)
        command += ["--builtin-extensions-dir", data / "built-in"]
        shutil.unpack_archive(VSIX, data / "unpacked", "zip")
        shutil.move(data / "unpacked" / "extension", data / "extensions" / "specflow-ls")
    else:
        subprocess.run([*command, "--install-extension", VSIX], env=env, check=True)
    command += ["--auth", "none", "--bind-addr", "127.0.0.1:0"]
    command += [f"--disable-{what}" for what in ("telemetry", "update-check", "proxy", *["workspace-trust"] * trusted)]
    log = data / "code-server.log"
    with log.open("w") as file:
        process = psutil.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
    try:
        url = until(lambda: re.search(r"listening on (http\S+)/", log.read_text()), "code-server to listen")[1]
        yield CodeServer(process, url, data)
    finally:
        _kill([process, *process.children(recursive=True)])
        process.wait()


def _end_windows(server):
    """A closed window's extensions and terminals would wait hours for it to come back."""
    for process in server.process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "--type=extensionHost" in process.cmdline():
                _kill([process, *process.children(recursive=True)])
            elif "--type=ptyHost" in process.cmdline():
                _kill(process.children(recursive=True))


def _kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
