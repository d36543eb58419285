"""Files that were brought into a worktree for an agent to read. They are no work until it changes or stages them.

One that is ignored where it came from is private, and never becomes work.
"""

import filecmp
import json
import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from specflow_ls.workspace.git.command import fields, git, joined, said
from specflow_ls.workspace.git.ignored import read_beginning, record_beginning
from specflow_ls.workspace.git.repository import Repository
from specflow_ls.workspace.git.snapshots import View
from specflow_ls.workspace.git.store import Entry, Store

_HASH = "git hash-object --no-filters --"


@dataclass(frozen=True)
class Attachments:
    """Of one tree. Paths are from its top."""

    repository: Repository
    store: Store
    name: str

    def bring(self, sources: dict[str, Path], seen: dict[str, Entry], private: Collection[str]) -> None:
        """`seen` is the tree's last snapshot. A file that is there is set aside."""
        known = self._known()
        for path, source in sources.items():
            _copy(source, self._folder / "brought" / path)
            if path not in known and path in seen:
                _copy(self.repository.top / path, self._folder / "replaced" / path)
            known.setdefault(path, list(seen[path]) if path in seen else None)
        self._note(known)  # first, so that no snapshot takes one for work
        if private:
            head, earlier = said(git(self.repository.top, "rev-parse", "HEAD")), self._private()
            self.store.write(
                self._folder / "private",
                json.dumps(earlier | {path: head for path in private if path not in earlier}).encode(),
            )
            if beginning := read_beginning(self.store, self.name):
                record_beginning(self.store, self.name, replace(beginning, ignored=beginning.ignored | {*private}))
        for path in sources:
            _copy(self._folder / "brought" / path, self.repository.top / path)
        self.keep_from_git()

    def keep_from_git(self) -> None:
        """Has `git add -A` pass over the untouched and the private ones, and unstages the private ones."""
        if not self._folder.exists():
            return
        top, known, private = self.repository.top, self._known(), self._private()
        if staged := private and private.keys() & fields(git(top, "ls-files", "-z")):
            git(top, "update-index", "--force-remove", "-z", "--stdin", input=joined(staged))
        untouched, settings = self.untouched(), dict[str, str]()
        if new := {*private, *(path for path in untouched if not known[path])}:
            settings |= self._rules("core.excludesFile", "ignore", map(_literal, sorted(new)))
        # No rule ignores a tracked file. A filter shows git the version that it stands in for, until it is changed.
        if tracked := [_literal(path).replace("\\ ", "[[:space:]]") for path in untouched if known[path]]:
            settings |= self._rules("core.attributesFile", "attributes", (f"{one} filter=attached" for one in tracked))
            folder = shlex.quote(str(self._folder)).replace("%", "%%")
            settings["filter.attached.clean"] = (
                f'if [ "$({_HASH} %f 2>&1)" = "$({_HASH} {folder}/brought/%f)" ]; '
                f"then cat {folder}/replaced/%f; else cat; fi"
            )
        with self.store.scratch() as scratch:
            (file := scratch / "settings").touch()
            for name, value in settings.items():
                git(top, "config", "--file", file, name, value)
            file.replace(_settings_file(self.store, top))

    def _rules(self, setting: str, name: str, rules: Iterable[str]) -> dict[str, str]:
        """Git reads only one file for that setting, so ours repeats the user's."""
        named, users = said(git(self.repository.top, "config", "--type=path", setting, codes=(0, 1))), b""
        with suppress(OSError):
            usual = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", name)
            users = (self.repository.top / (named or usual)).read_bytes()
        self.store.write(self._folder / name, users + os.fsencode("".join(f"\n/{rule}\n" for rule in rules)))
        return {setting: str(self._folder / name)}

    def committed(self) -> dict[str, str]:
        """The private ones that a commit holds all the same, each with the last commit from before it was brought."""
        asked = ("--literal-pathspecs", "rev-list", "-1", "--full-history", "--ignore-missing", "HEAD")
        return {
            path: head
            for path, head in self._private().items()
            if git(self.repository.top, *asked, f"^{head}", "--", path).stdout
        }

    def untouched(self) -> list[str]:
        """Those that are in the tree as they were brought, and that neither its index nor a commit has taken up."""
        known, top = self._known(), self.repository.top
        same = [path for path in known if _is_same(top / path, self._folder / "brought" / path)]
        entries = (line.partition("\t") for line in (fields(git(top, "ls-files", "--stage", "-z")) if same else ()))
        staged = {path: about.split()[:2] for about, _, path in entries if path in known}
        return [path for path in same if staged.get(path) == known[path]]

    def take_back(self) -> None:
        """For good, unless they are attached again. Those that have become work stay."""
        if self._known():
            for path in self.untouched():
                if (replaced := self._folder / "replaced" / path).exists():
                    _copy(replaced, self.repository.top / path)
                else:
                    (self.repository.top / path).unlink()
                    for folder in (self.repository.top / one for one in Path(path).parents[:-1]):
                        if os.listdir(folder) or folder == self.repository.top / self.repository.prefix:
                            break
                        folder.rmdir()
            self._note({})
            shutil.rmtree(self._folder / "replaced", ignore_errors=True)
            self.keep_from_git()

    def hidden_in(self, view: View) -> View:
        if not (paths := self.untouched()):
            return view
        known, files = self._known(), self.store.files(view.tree)
        for path in paths:
            if entry := known[path]:
                files[path] = Entry(*entry)
            else:
                files.pop(path, None)
        return replace(view, tree=self.store.tree(files), dirty=view.dirty.difference(paths))

    @property
    def _folder(self) -> Path:
        return self.store.path / "attachments" / f"tree-{self.name}"

    def _known(self) -> dict[str, list[str] | None]:
        """Each with the entry that it stands in for."""
        return json.loads(note.read_bytes()) if (note := self._folder / "paths").exists() else {}

    def _private(self) -> dict[str, str]:
        return json.loads(note.read_bytes()) if (note := self._folder / "private").exists() else {}

    def _note(self, known: dict[str, list[str] | None]) -> None:
        self.store.write(self._folder / "paths", json.dumps(known).encode())


def git_variables(store: Store, top: Path, env: Mapping[str, str]) -> dict[str, str]:
    """For the programs in a worktree. A linked one shares `info/exclude` with the user, whose files must stay in sight.

    Git reads the settings anew at each call, only in that worktree, and does not mind that there are none.
    """
    folder = said(git(top, "rev-parse", "--absolute-git-dir"))
    setting = (f"includeIf.gitdir:{_literal(folder)}.path", str(_settings_file(store, top)))
    # Not GIT_CONFIG_KEY_0: some agents drop each variable with KEY in its name, and git would fail without it.
    own = "=".join("'" + part.replace("'", "'\\''") + "'" for part in setting)
    return {"GIT_CONFIG_PARAMETERS": " ".join(filter(None, [env.get("GIT_CONFIG_PARAMETERS"), own]))}


def _settings_file(store: Store, top: Path) -> Path:
    return store.note("git-settings", top.name)


def _literal(path: str) -> str:
    """As a pattern of git's."""
    return re.sub(r"[][*?\\ ]", r"\\\g<0>", path).replace("\n", "?")


def _is_same(file: Path, copy: Path) -> bool:
    filecmp.clear_cache()
    return not file.is_symlink() and os.path.isfile(file) and filecmp.cmp(file, copy, shallow=False)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copy(source, target)
