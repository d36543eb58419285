"""Commits on the branch that is checked out, as its user would."""

from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

from specflow_ls.text import tail
from specflow_ls.workspace.git.branches import worktrees_of
from specflow_ls.workspace.git.command import GitError, git, joined, said, version
from specflow_ls.workspace.git.repository import Repository

_FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")


def check_identity(repository: Repository) -> None:
    if git(repository.top, "var", "GIT_COMMITTER_IDENT", codes=(0, 128)).returncode:
        raise GitError('Git does not know who commits. Set "user.name" and "user.email" with "git config".')


def without_changes_to(repository: Repository, tree: str, base: str, paths: Collection[str]) -> str:
    """`tree`, with these paths as `base` has them."""
    if not paths:
        return tree
    with TemporaryDirectory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        repository.git("read-tree", tree, env=env)
        repository.git("--literal-pathspecs", "reset", "-q", base, *_FROM_STDIN, input=joined(paths), env=env)
        return said(repository.git("write-tree", env=env))


def commit_paths(repository: Repository, paths: Collection[str], message: str) -> None:
    """These alone, as they are on disk. The user's hooks run, and the commit is signed if theirs are."""
    git(repository.top, "update-index", "--add", "--remove", "--replace", "-z", "--stdin", input=joined(paths))
    with TemporaryDirectory() as scratch:
        with open(file := f"{scratch}/message", "w", encoding="utf-8") as opened:
            opened.write(message)
        arguments = ("--literal-pathspecs", "commit", "--only", "--cleanup=whitespace", "--file", file, *_FROM_STDIN)
        result = git(
            repository.top, *_hooks(repository), *arguments, input=joined(paths), codes=range(256), as_user=True
        )
    if result.returncode:
        printed = tail((result.stdout + result.stderr).decode(errors="replace"), 200)
        raise GitError(f"{printed}\nGit or a hook refused the commit. Fix that or commit by hand, and then Continue.")


def objection_to(repository: Repository, message: str) -> str | None:
    """What the user's hooks say against it. An older git cannot ask them before the commit."""
    hooks = _hooks(repository)
    with TemporaryDirectory() as scratch:
        (file := Path(scratch, "COMMIT_EDITMSG")).write_text(message, "utf-8")
        calls = {"prepare-commit-msg": [str(file), "message"], "commit-msg": [str(file)]}
        for name, given in calls.items() if version(repository.top) >= (2, 36) else ():
            arguments = (*hooks, "hook", "run", "--ignore-missing", name, "--", *given)
            result = git(repository.top, *arguments, env={"GIT_EDITOR": ":"}, codes=range(256), as_user=True)
            if result.returncode:
                return tail((result.stdout + result.stderr).decode(errors="replace")) or "It gives no reason."
    return None


def _hooks(repository: Repository) -> tuple[str, ...]:
    """A hooks folder that git ignores, as husky's, is only in the main checkout."""
    folder = said(git(repository.top, "config", "--type=path", "core.hooksPath", codes=(0, 1), as_user=True))
    if not folder or (repository.top / folder).exists():
        return ()
    return "-c", f"core.hooksPath={worktrees_of(repository)[0].path / folder}"


def last_commit_beside(repository: Repository, base: str, path: str | None) -> str:
    """The last one since `base` that changed anything but `path`, or else `base`."""
    others = ("--", ".", f":(exclude,literal){path}") if path else ()
    return said(git(repository.top, "rev-list", "-1", f"{base}..HEAD", *others)) or base
