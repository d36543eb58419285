"""Whether a failed command visibly ran to its end. If not, the tests after its failure have never run."""

import os
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from specflow_ls.syntax.json_text import load_json
from specflow_ls.text import tail
from specflow_ls.workspace.testing.failures import Result, gave_up
from specflow_ls.workspace.testing.output import plain

# The programs that go on after a failure, and how each sums up.
_SUMMARIES = {
    "pytest": r"^[= ]*[0-9]+ (failed|passed|errors?)\b",
    "unittest": r"^FAILED \((failures|errors|unexpected)",
    "node|tsx|tap|tape": r"^(#|\u2139) (fail +[0-9]+|{ total)",
    "jest|react-scripts": r"^Tests: .*[0-9]+ total",
    "vitest": r"^\s*Tests +.*\([0-9]+\)",
    "mocha": r"^\s*[0-9]+ failing",
    "rspec": r"^[0-9]+ examples?, [0-9]+ failures?",
    "go": r"^FAIL\s",
    "cargo": r"^error: [0-9]+ targets? failed",  # only with --no-fail-fast
    "mvn|mvnw": r"^\[ERROR\] Tests run: [0-9]+, Failures: [0-9]+, Errors: [0-9]+, Skipped: [0-9]+$",
    "gradle|gradlew": r"^[0-9]+ tests? completed, [0-9]+ failed",
    "tsc|vue-tsc": r"\berror TS[0-9]+",
    "mypy": r"^Found [0-9]+ errors? in [0-9]+ files? \(checked",
    "ruff": r"^Found [0-9]+ errors?\.",
}
_FAIL_FAST = {
    "unittest": r"-[a-z]*f[a-z]*|--failfast",
    "jest|react-scripts": r"-b|--bail.*",
    "vitest": r"--bail.*",
    "mocha": r"-b|--bail",
    "rspec": r"--fail-fast.*",
    "go": r"--?failfast",
    "gradle|gradlew": r"--fail-fast",
}
_RUNS_NO_TEST = {"cd", "export", "source", ".", "echo", "mkdir", "rm", "cp", "eslint", "prettier", "flake8", "black"}
_MAKE_STOPPED = re.compile(r"(?m)^g?make(?:\[[0-9]+\])?: \*\*\* \[(?:(.+):([0-9]+): )?(.+)\] ")
_DEEPEST = 6


@dataclass(frozen=True)
class _Failed:
    output: str
    read: Callable[[str], str]  # a file of the tree that it ran in

    def ended(self, line: str, depth: int = 0) -> bool:
        """Only the last command of a chain can have left nothing undone."""
        *earlier, last = _chain(line)
        if depth > _DEEPEST or not last:
            return False
        if (script := self._script(last)) is not None:
            return self.ended(" && ".join([*map(shlex.join, earlier), script]), depth + 1)
        if os.path.basename(last[0]) in ("make", "gmake"):
            return all(one[:1] in (["echo"], ["export"], ["source"], ["."]) for one in earlier) and self._made(
                last, depth
            )
        if (runner := _runner(last)) is None or any(re.fullmatch(_FAIL_FAST.get(runner, "$^"), word) for word in last):
            return False
        if runner.startswith("gradle") and "--continue" not in last:
            return False
        others = [words for one in earlier for words in _chain(self._script(one) or shlex.join(one))]
        if any(words and _runner(words) is None and words[0] not in _RUNS_NO_TEST for words in others):
            return False  # the summary may be that one's
        found = re.compile(_SUMMARIES[runner], re.MULTILINE)
        if same := sum(_runner(words) == runner for words in others):
            return runner in ("pytest", "unittest") and len(re.findall(_ANY_END[runner], self.output)) > same
        return bool(found.search(tail(self.output, 2000)))

    def _script(self, words: list[str]) -> str | None:
        """The line that a package manager runs."""
        if words[:1] not in (["npm"], ["pnpm"], ["yarn"], ["bun"]):
            return None
        name, *rest = [word for word in words[1:] if word not in ("run", "run-script", "-s", "--silent")] or [""]
        with suppress(ValueError, AttributeError, KeyError, TypeError):
            scripts = load_json(self.read("package.json"))["scripts"]
            if words[0] != "npm" or rest[:1] in ([], ["--"]):
                own = f"{scripts[name]} {shlex.join(word for word in rest if word != '--')}"
                return " && ".join(filter(None, [scripts.get(f"pre{name}"), own, scripts.get(f"post{name}")]))
        return None

    def _made(self, words: list[str], depth: int) -> bool:
        """Make stops at the first failure, so that must be in the last line of its last goal."""
        goals = [word for word in words[1:] if not word.startswith("-") and "=" not in word]
        stops = _MAKE_STOPPED.findall(self.output)
        if len(stops) != 1 or stops[0][2] not in goals[-1:] or not stops[0][0] or "-C" in words:
            return False
        text = self.read(stops[0][0])
        recipe = re.match(r"(?:.*\\\n)*.*\n?", rest := "".join(text.splitlines(True)[int(stops[0][1]) - 1 :]))
        if not recipe or re.match(r"(\s*\n|#.*\n|\t\s*@?#.*\n)*(\t|if|else|endif)", rest[recipe.end() :]):
            return False
        values = dict(re.findall(r"(?m)^(\w+)\s*[:?]*=\s*(.*)$", text))
        line = re.sub(r"\$[({](\w+)[)}]", lambda found: values.get(found[1], found[0]), recipe[0].replace("\\\n", " "))
        return self.ended(line.strip().lstrip("@+"), depth + 1)


_ANY_END = {"pytest": f"(?m){_SUMMARIES['pytest']}", "unittest": r"(?m)^Ran [0-9]+ tests? in"}


def ran_to_its_end(line: str, output: str, read: Callable[[str], str]) -> bool:
    return not gave_up(output) and _Failed(plain(output), read).ended(line)


def _chain(line: str) -> list[list[str]]:
    """The commands that `&&` joins at the end of the line. A failure before a `;` stops nothing, unless told to."""
    lexer = shlex.shlex(line.strip().replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    try:
        words = list(lexer)
    except ValueError:
        return commands
    stops = not {"set", "exit"}.isdisjoint(words)
    for word in words:
        if word == "&&" or (word == ";" and stops):
            commands.append([])
        elif word == ";":
            commands = [[]]
        else:
            commands[-1].append(word)
    return commands


def _runner(words: list[str]) -> str | None:
    if not {"xargs", "for", "do", "exit", "-r", "--recursive", "foreach"}.isdisjoint(words[:3]):
        return None
    names = [os.path.basename(word).removesuffix(".js") for word in words]
    found = [runner for name in names for runner in _SUMMARIES if re.fullmatch(runner, name)]
    return next((runner for runner in found if not runner.startswith("node")), next(iter(found), None))


def result_of(line: str, exit_code: int | None, output: str, read: Callable[[str], str]) -> Result:
    """Without an exit code, the command timed out. `read` gives a file of the tree it ran in."""
    if exit_code == 0:
        return Result(True, "exit code 0", output)
    if exit_code is not None:
        return Result(False, f"exit code {exit_code}", output, ran_to_its_end(line, output, read))
    return Result(False, "it timed out", output, False)
