"""OpenSpec's own command line, which has the last word on a change and its tasks."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from specflow_ls.refusal import Refusal
from specflow_ls.system.programs import startable, which
from specflow_ls.text import inert, listed, one_line, quoted
from specflow_ls.workspace.git.writer import settle_rewrites
from specflow_ls.workspace.writing import check_writable

_PROGRAMS = ("openspec", "openspec-cn")
_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Task:
    id: str  # its position, not its "1.2" label
    description: str
    done: bool


@dataclass(frozen=True)
class Change:
    name: str
    state: str
    tasks: list[Task]
    artifacts: dict[str, list[Path]]
    folder: Path
    lacking: str = ""  # why it is blocked
    context: str = ""  # this and the guidance are the project's, from its config.yaml
    guidance: tuple[str, ...] = ()

    @property
    def context_files(self) -> list[Path]:
        return [path for paths in self.artifacts.values() for path in paths]


@dataclass(frozen=True)
class OpenSpec:
    root: Path
    program: str
    store: str | None

    @classmethod
    def find(cls, root: Path, store: str | None) -> "OpenSpec":
        for program in (*_PROGRAMS, *(f"node_modules/.bin/{name}" for name in _PROGRAMS)):
            if _located(root, program):
                return cls(root, program, store)
        raise Refusal('Neither "openspec" nor "openspec-cn" is on PATH. Install @fission-ai/openspec with npm.')

    @property
    def is_the_repositorys(self) -> bool:
        """It was not found through an absolute folder on the user's PATH, so a clone may have brought it."""
        return self.program not in _PROGRAMS or not Path(_located(self.root, self.program) or "").is_absolute()

    def line(self, *arguments: str) -> list[str]:
        return [self.program, *arguments, *([f"--store={self.store}"] if self.store else [])]

    def active_changes(self) -> list[str]:
        return sorted(str(change["name"]) for change in self._ask("list").get("changes", []))

    def change(self, name: str) -> Change:
        answer = self._ask("instructions", "apply", f"--change={name}")
        try:
            missing, root = answer.get("missingArtifacts"), Path(answer.get("root", {}).get("path", self.root))
            if not self.store:  # OpenSpec follows links, and names only where they lead
                check_writable(root, root / "openspec" / "changes" / answer["changeName"])
            if unread := answer.get("unavailableTrackingFiles"):
                raise Refusal(f"{self.program} cannot read these tasks: {listed([one['path'] for one in unread])}.")
            return Change(
                name=answer["changeName"],
                state=answer["state"],
                tasks=[Task(str(task["id"]), task["description"], task["done"]) for task in answer["tasks"]],
                artifacts={
                    key: [Path(path) for path in ([paths] if isinstance(paths, str) else paths)]
                    for key, paths in answer["contextFiles"].items()
                },
                folder=Path(answer.get("changeDir") or root / "openspec" / "changes" / answer["changeName"]),
                lacking=f"It lacks: {listed(missing)}." if missing else one_line(answer.get("instruction", ""), 400),
                context=answer.get("context", "").strip(),
                guidance=tuple(map(str, answer.get("operationGuidance", ()))),
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise Refusal(
                f"The answer of {self.program} has a form that this release does not know: {error!r}."
            ) from error

    def validation(self, name: str) -> list[str]:
        return self.line("validate", name, "--type", "change", "--strict", "--no-interactive")

    def is_valid(self, name: str) -> bool:
        return self._run(self.validation(name)).returncode == 0

    def ready_change(self, name: str) -> Change:
        if settle_rewrites((change := self.change(name)).folder):
            change = self.change(name)
        if change.state == "blocked":
            raise Refusal(f"The change {quoted(name)} is blocked. {change.lacking}")
        return change

    def _run(self, line: list[str]) -> subprocess.CompletedProcess[bytes]:
        command = [_located(self.root, self.program) or self.program, *line[1:]]
        try:
            return subprocess.run(
                startable(command, self.root),
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PATIENCE_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Refusal(f"{self.program} could not be run: {error}", "unavailable") from error

    def _ask(self, *arguments: str) -> dict[str, Any]:
        result = self._run(self.line(*arguments, "--json"))
        try:
            answer = dict(json.loads(result.stdout))
        except (ValueError, TypeError) as error:
            printed = (result.stderr or result.stdout).decode(errors="replace")
            raise Refusal(f"{self.program} gave no JSON: {one_line(printed, 400)}") from error
        if result.returncode:
            messages = [str(status.get("message")) for status in answer.get("status", []) if isinstance(status, dict)]
            raise Refusal(f"{self.program} says: {inert(' '.join(messages) or json.dumps(answer))}")
        return answer


def _located(root: Path, program: str) -> str | None:
    return which(root / program if "/" in program else program)
