"""A worktree with the files that a tree had at an earlier snapshot."""

import os
import shutil
from pathlib import Path

from specflow_ls.workspace.git import git_folders
from specflow_ls.workspace.git.command import fields, git, joined
from specflow_ls.workspace.git.contents import EXECUTABLE, LINK, Disk, entry_of, placeholders
from specflow_ls.workspace.git.repository import GITLINK
from specflow_ls.workspace.git.versions import Manifest, Version, resized, unconverted
from specflow_ls.workspace.git.worktrees import Worktree, copy_entry

_WHOLE = ("-c", "core.sparseCheckout=false", "-c", "index.sparse=false")


class EarlierTree(Worktree):
    def make_as(self, view: str, real: Manifest, commit: str) -> str:
        """Copies the main tree's files, and then rewrites those that were otherwise. Gives the commit that it is on.

        `real` has the bytes that the view has filtered. A file that is too large for a snapshot stays as it is now.
        """
        self.discard()
        files, stand_ins, staging = self.store.files(view), placeholders(self.store), self._begin()
        disk, keeps_modes = Disk(self.main.top), self.main.keeps_modes()
        absent = {path for path, entry in files.items() if not copy_entry(disk, path, entry, staging, keeps_modes)}
        flags = fields(git(self.main.top, "ls-files", "-t", "-z")) if absent and self.main.is_sparse() else []
        sparse = absent & {line[2:] for line in flags if line.startswith("S ")} - real.keys()
        if not (commit and self.store.can_read(self.main, commit)):  # the user may have amended it since
            commit = self.store.commit(view)
        large = {path for path, entry in files.items() if entry.oid in stand_ins}
        git_folders.create(self.main, self.store, self.name, commit, hidden=large)
        git_folders.forbid_pushes(self.store, self.name)
        self._index(staging, view, [])
        git(staging, *_WHOLE, "update-index", "-q", "--refresh")
        changed = fields(git(staging, *_WHOLE, "diff-files", "--name-only", "--ignore-submodules=all", "-z"))
        sizes = {path: os.lstat(f"{staging}/{path}").st_size for path in files.keys() - absent - real.keys()}
        changed += resized(self.store, view, sizes)  # git does not see other line ends
        wanted = {path: one for path, one in real.items() if path in files and one.oid not in stand_ins}
        others = [(path, files[path]) for path in {*changed} - wanted.keys() - sparse - large]
        wanted |= {
            path: Version(entry.mode, oid) for (path, entry), oid in unconverted(self.main, self.store, others).items()
        }
        for path, version in wanted.items():
            if version.mode != GITLINK and entry_of(self.store, staging / path) != version.entry:
                self._write(staging / path, version)
        git(staging, *_WHOLE, "read-tree", "--reset", commit)
        if sparse := sparse and sparse.intersection(fields(git(staging, *_WHOLE, "ls-files", "-z"))):
            git(staging, "update-index", "--skip-worktree", "-z", "--stdin", input=joined(sorted(sparse)))
        staging.rename(self.path)
        return commit

    def discard(self) -> None:
        super().discard()
        shutil.rmtree(self._git_folder, ignore_errors=True)

    def _write(self, file: Path, version: Version) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        if version.mode == LINK:
            os.symlink(self.store.blob(version.oid), file)
            return
        file.touch(0o777 if version.mode == EXECUTABLE else 0o666)
        file.write_bytes(self.store.blob(version.oid))
        if version.permissions is not None:
            file.chmod(version.permissions)
