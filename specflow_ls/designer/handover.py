"""Hands a design to a run, as a copy that nothing changes afterwards."""

import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from specflow_ls.designer.contents import Contents, read_contents
from specflow_ls.designer.frames import design_files
from specflow_ls.designer.messages import wording
from specflow_ls.designer.projects import DesignProject
from specflow_ls.designer.saving import keep_unsaved
from specflow_ls.designer.skipping import by_reason
from specflow_ls.refusal import Refusal
from specflow_ls.runs.given import new_copy_folder, release_copies, remove_copy, seal_copy
from specflow_ls.service.start import Plan, start_run
from specflow_ls.text import listed
from specflow_ls.workspace.git.command import GitMissing


def copy_design(project: DesignProject, *, saves: bool) -> list[str]:
    """Gives the paths to attach. They are absolute, since git ignores them and so no worktree has them."""
    attached, contents = design_files(project), read_contents(project)
    if saves:
        _save(project)
    folder = None
    try:
        folder = new_copy_folder(project.workspace)
        _copy(contents, copy := folder / project.name)
        (note := folder / f"{project.name}.handover.md").write_text(_note(project, contents, copy), "utf-8", "replace")
        note.chmod(0o444)
        if read_contents(project).stamps != contents.stamps:
            raise Refusal("The design changed while it was being copied, so no run was started. Start again.", "busy")
        seal_copy(folder)
    except (Refusal, OSError) as error:
        if folder:
            remove_copy(folder)
        if isinstance(error, Refusal):
            raise
        raise Refusal(f"The design could not be copied, so no run was started. {error}.", "storage") from error
    inside = (copy / path.relative_to(project.file("")) for path in attached)
    return [str(path) for path in (note, copy, *inside) if path.exists()]


def start_with(plan: Plan, values: Mapping[str, str], paths: list[str]) -> str:
    try:
        return start_run(plan, values, paths=paths).id
    except Exception:
        release_copies(plan.workspace, paths)
        raise


def _save(project: DesignProject) -> None:
    try:
        keep_unsaved(project, "before a hand-over")
    except GitMissing:
        pass  # there are no versions then, and the copy does not need one
    except (Refusal, OSError) as error:
        raise Refusal(
            f"The design could not be saved as a version, so no run was started. {error}", "storage"
        ) from error


def _copy(contents: Contents, copy: Path) -> None:
    """Its folders stay writable, or `rm -r` and `git clean` would stop at them."""
    copy.mkdir()
    for name, source in contents.files.items():
        (target := copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
        target.chmod(0o555 if source.stat().st_mode & 0o100 else 0o444)


def _note(project: DesignProject, contents: Contents, copy: Path) -> str:
    """It does not say where the design itself is."""
    kind = wording("handover_html")
    if project.is_react:
        dev = project.config().dev_command
        command = shlex.join(part.replace("{port}", "5173") for part in (dev.command, *dev.args))
        kind = wording("handover_react", command=command)
    lines = [f"- {one['why']}: {listed(one['paths'])}" for one in by_reason(contents.skipped)]
    skipped = wording("handover_skipped", lines="\n".join(lines)) if lines else ""
    return wording("handover", name=project.name, folder=str(copy), kind=kind, skipped=skipped) + "\n"
