"""The lines that a command reaches: in Makefile recipes, other tools' tasks and the project's shell scripts."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from specflow_ls.workspace.environments.task_runners import just_recipes, package_scripts, text_of, tox_commands

_SEPARATORS = {"&&", "||", ";", "|", "&", "(", ")"}
_SHELLS = ("sh", "bash", "zsh", "dash")
_ASSIGNMENT = re.compile(r"(?m)^(export +)?(\w+) *(\?|:*)= *(.*)$")
_RULE = re.compile(r"(?m)^([^\s:=#][^:=\n]*)::?(?!=)([^;\n]*);?(.*)((?:\n(?:\t.*|#.*|if.*|else.*|endif.*|$))*)")
_DEEPEST = 8


def commands_in(line: str) -> list[list[str]]:
    """The words of each."""
    lexer = shlex.shlex(line.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        words = line.split()
    commands: list[list[str]] = [[]]
    for word in words:
        if word in _SEPARATORS:
            commands.append([])
        else:
            commands[-1].append(word)
    return list(filter(None, commands))


def expanded(text: str, env: Mapping[str, str]) -> str:
    """As the shell would."""
    text = re.sub(r"(?<![^:])~(?=/)", "${HOME}", text)
    variable = r"\$(?:(\w+)|\{(\w+)(?::?([-+])([^}]*))?\})"

    def value(found: re.Match[str]) -> str:
        own = env.get(found[1] or found[2], "")
        other = expanded(found[4] or "", env)
        return (own and other) if found[3] == "+" else own or other

    return re.sub(variable, value, text)


def reached(folder: Path, env: Mapping[str, str], line: str) -> Iterator[tuple[list[str], dict[str, str], Path]]:
    """Each command, with the variables that it gets and the folder that it runs in."""
    return _Reader().read(folder, dict(env), line, 0)


class _Reader:
    def __init__(self) -> None:
        self._seen = set[tuple[Path, str, str, str]]()

    def read(
        self, folder: Path, env: dict[str, str], line: str, depth: int
    ) -> Iterator[tuple[list[str], dict[str, str], Path]]:
        """It changes `env` as the shell would."""
        key = (folder, line, env.get("PATH", ""), env.get("PYTHONPATH", ""))
        if depth > _DEEPEST or key in self._seen:
            return
        self._seen.add(key)
        for command in commands_in(re.sub(r"\$\(pwd\)|`pwd`", "${PWD}", line)):
            own, words = env | {"PWD": str(folder)}, list[str]()
            for word in command:
                if not words and (found := re.fullmatch(r"(\w+)=(.*)", word)):
                    own[found[1]] = expanded(found[2], own)
                elif words or word not in ("export", "env", "cross-env", "exec", "if", "then", "else", "do"):
                    words.append(expanded(word, own))
            yield words, own, folder
            first, argument = [*words, "", ""][:2]
            if not words:
                env.update(own)
            elif first == "unset":
                env.update(dict.fromkeys(words[1:], ""))
            elif first == "cd":
                folder = Path(os.path.normpath(folder / argument))
            elif first in (".", "source") and Path(argument).name == "activate":
                env["PATH"] = os.pathsep.join([str((folder / argument).parent), env.get("PATH", "")])
            elif first in (".", "source"):
                yield from self.read(folder, env, _shell_text(folder / argument), depth + 1)
            else:
                for place, inner in _called(folder, own, words):
                    yield from self.read(place, dict(own), inner, depth + 1)


def _called(folder: Path, env: Mapping[str, str], words: list[str]) -> Iterator[tuple[Path, str]]:
    program, operands = os.path.basename(words[0]), [word for word in words[1:] if not word.startswith("-")]
    if program in ("make", "gmake"):
        yield from _recipes(folder, env, words[1:])
    elif program in ("npm", "pnpm", "yarn", "bun"):
        yield from package_scripts(folder, words[1:])
    elif program == "just":
        yield from just_recipes(folder, env, words[1:])
    elif "tox" in (names := [os.path.basename(word) for word in words]) and "install" not in names:  # or `uvx tox`
        yield from tox_commands(folder, words[names.index("tox") + 1 :])
    elif program in _SHELLS and operands:
        is_inline = any(re.fullmatch("-[a-z]*c", word) for word in words)
        yield folder, operands[0] if is_inline else _shell_text(folder / operands[0])
    elif os.sep in words[0] and not os.path.isabs(words[0]) and re.match(r"#!.*sh\b", text_of(folder / words[0])):
        yield folder, _shell_text(folder / words[0])


def _recipes(folder: Path, env: Mapping[str, str], arguments: list[str]) -> Iterator[tuple[Path, str]]:
    """Of the goals and of all that they need, whatever conditions they are under."""
    goals, given, names, rest = list[str](), dict[str, str](), ["GNUmakefile", "makefile", "Makefile"], iter(arguments)
    for word in rest:
        if word == "-C":
            folder = Path(os.path.normpath(folder / next(rest, "")))
        elif word == "-f":
            names = [next(rest, "")]
        elif "=" in word:
            given[word.partition("=")[0]] = word.partition("=")[2]
        elif not word.startswith("-"):
            goals.append(word)
    text = next(filter(None, (text_of(folder / name) for name in names)), "")
    included = (name for line in re.findall(r"(?m)^-?include +(.*)", text) for name in line.split())
    text = "\n".join([text, *(text_of(folder / name) for name in included)]).replace("\\\n", " ")
    values = {**env, "CURDIR": str(folder), "shell pwd": str(folder), "MAKE": "make"}

    def filled(part: str, depth: int = 0) -> str:
        def value(found: re.Match[str]) -> str:
            known = given.get(found[1], values.get(found[1] or "", "" if (found[1] or "").isidentifier() else None))
            return found[0] if known is None or depth > _DEEPEST else filled(known, depth + 1)

        return re.sub(r"\$\$|\$[({]([\w ]+)[)}]", value, part)

    exported = {"PATH", "PYTHONPATH"} & env.keys() | {*re.findall(r"(?m)^export +(\w+)", text)}
    for _, name, how, value in _ASSIGNMENT.findall(text):
        if how != "?" or name not in values:
            value = value.partition("#")[0].strip()
            values[name] = filled(value) if how.startswith(":") else value
    changed = {name: value for name in sorted(exported) if (value := filled(f"$({name})")) != env.get(name, "")}
    exports = "".join(f"export {name}={shlex.quote(value.replace('$$', '$'))}; " for name, value in changed.items())
    rules = [
        (filled(names).split(), filled(needs).split(), own + more) for names, needs, own, more in _RULE.findall(text)
    ]
    goals = goals or [name for targets, _, _ in rules for name in targets if not name.startswith(".")][:1]
    for goal in goals:  # which grow meanwhile
        for _, needs, recipe in (rule for rule in rules if goal in rule[0]):
            goals += [name for name in needs if name not in goals]
            lines = [filled(line).strip().lstrip("@+-").replace("$$", "$") for line in recipe.splitlines()]
            lines = [line for line in lines if line and not line.startswith("#")]
            yield from ((folder, exports + line) for line in (["\n".join(lines)] if ".ONESHELL" in text else lines))


def _shell_text(file: Path) -> str:
    return re.sub(r"(?m)(^|\s)#.*", "", text_of(file)).replace("\\\n", " ")
