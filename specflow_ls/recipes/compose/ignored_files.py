"""Ignored files that an agent wrote. They are never committed, so the work must pass without them."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import PurePosixPath

from specflow_ls.engine.addresses import MAIN_TREE
from specflow_ls.recipes.compose.aside import Aside, copy, is_same
from specflow_ls.recipes.compose.outside import step_times
from specflow_ls.recipes.compose.progress import Progress
from specflow_ls.system.programs import shell, startable
from specflow_ls.workflow.nodes import Command, shown_line
from specflow_ls.workspace.git.command import fields, git
from specflow_ls.workspace.git.ignored import is_disposable_folder, looks_generated, read_beginning, walk
from specflow_ls.workspace.layout import FOLDER
from specflow_ls.workspace.testing.failures import Verdict, judge_command

_MANIFESTS = (
    *("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "pom.xml", "go.mod", "composer.json", "Makefile"),
    *("build.gradle", "build.gradle.kts", "CMakeLists.txt", "Gemfile", "mix.exs", "conf.py"),
)
_CACHE_ENDINGS = (".pyc", ".o", ".class", ".tsbuildinfo", ".coverage", ".eslintcache", ".DS_Store")
_LARGEST_COPY = 1_000_000


class IgnoredFiles:
    """Paths are from the top."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._top = progress.repository.top
        self._own = progress.store.note("compose", "ignored")
        self._listing = self._own / "listing"
        self._aside = Aside(self._top, self._own, progress.store.kept / "verified-without")
        self._originals = self._aside.originals

    @property
    def may_move(self) -> bool:
        """Not in a tree that the person had before the run, where they and their programs may be using a file."""
        checkout = self._progress.run.header.checkout
        return bool(checkout and checkout.is_new)

    def remember(self) -> None:
        """Those that the setup and the baseline made. In the user's own checkout, nothing is copied."""
        if not self._listing.exists():
            paths = self._present()
            for path in paths if self._progress.run.header.checkout else ():
                with suppress(OSError):
                    if (self._top / path).lstat().st_size <= _LARGEST_COPY:
                        copy(self._top / path, self._originals / path)
            self._own.mkdir(exist_ok=True)
            self._progress.store.write(self._listing, json.dumps(paths).encode())

    def written(self) -> list[str]:
        """The new ones, and the older ones that a step has changed."""
        beginning, steps = read_beginning(self._progress.store, MAIN_TREE), list(step_times(self._progress))
        before = set(json.loads(self._listing.read_bytes()) if self._listing.exists() else [])

        def counts(path: str) -> bool:
            if path not in before and not (beginning and beginning.withholds(path)):
                return True
            changed, original = (self._top / path).lstat().st_mtime, self._originals / path
            by_step = any(began <= changed <= ended for began, ended in steps)
            return by_step and os.path.lexists(original) and not is_same(original, self._top / path)

        return list(filter(counts, self._present()))

    def verify_without(self, paths: list[str]) -> list[Verdict]:
        """Runs again each command that showed something. Gives those that then fail anew."""
        progress, baseline = self._progress, self._progress.baseline
        telling = {verdict.line for verdict in progress.verification if verdict.state != "new"}
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
        with self._aside.without(paths, progress.rewritten_by_checks):
            verdicts = [
                judge_command(line, progress.result(line, *self._run(node), progress.now), baseline.get(line))
                for node in progress.checks("verify").values()
                if (line := shown_line(node.run)) in telling
            ]
        return [verdict for verdict in verdicts if verdict.state == "new"]

    def put_back(self) -> None:
        self._aside.put_back()

    def _run(self, node: Command) -> tuple[int | None, str]:
        """Gives its fault and its output, in the runner's words."""
        root, env = self._top / self._progress.repository.prefix, self._progress.environment | node.env
        with (self._own / "output").open("w+b") as output:
            try:
                code: int | None = subprocess.run(
                    startable(shell(node.run) if isinstance(node.run, str) else node.run, root, env),
                    cwd=root,
                    env=env,
                    input=node.stdin.encode(),
                    stdout=output,
                    stderr=output,
                    timeout=node.timeout,
                ).returncode
            except subprocess.TimeoutExpired:
                code = None
            except OSError:
                code = 127
            output.seek(0)
            text = output.read().decode(errors="replace")
        (self._own / "output").unlink()
        return code, self._progress.secrets.mask(text)

    def _present(self) -> list[str]:
        """Outside dependency, cache and build folders."""
        listed = fields(git(self._top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"))
        ours = (f"{self._progress.repository.prefix}{FOLDER.as_posix()}/", ".worktrees/")
        seen, found = self._progress.store.files(self._progress.now), set[str]()
        for path in (path for path in listed if not path.startswith(ours) and not self._is_made_again(path)):
            found.update(walk(self._top, path) if path.endswith("/") else [path])
        files = (path for path in found if not path.endswith("/") and not path.startswith(ours) and path not in seen)
        return sorted(path for path in files if not self._is_made_again(path))

    def _is_made_again(self, path: str) -> bool:
        """A folder such as `build` counts only beside a project's manifest. Deeper down it is often source."""
        for folder in PurePosixPath(f"{path}x").parents[:-1]:
            full = self._top / folder
            if is_disposable_folder(full) or ".egg-info" in folder.name or os.path.exists(full / ".git"):
                return True
            is_at_a_root = full.parent == self._top or any((full.parent / name).exists() for name in _MANIFESTS)
            if is_at_a_root and looks_generated(f"{folder.name}/x"):
                return True
        return path.endswith(_CACHE_ENDINGS)
