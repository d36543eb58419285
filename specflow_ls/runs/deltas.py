"""What a stretch of work did to each file, in real bytes."""

import posixpath
from collections.abc import Iterable
from functools import cache, partial

from specflow_ls.engine import events as ev
from specflow_ls.engine.evidence import WorkInterval, changed_paths
from specflow_ls.runs.observe import Run
from specflow_ls.runs.trees import RunTrees, trees_of
from specflow_ls.workspace.git.contents import LARGE_BYTES, is_unreadable, placeholders
from specflow_ls.workspace.git.replaying import FileDelta
from specflow_ls.workspace.git.repository import GITLINK
from specflow_ls.workspace.git.versions import Manifest, Version, read_manifest, resized, unconverted

Span = tuple[ev.Snapshot, ev.Snapshot]

LARGE = f"No copy is kept of a file over {LARGE_BYTES // 1_000_000} MB"
UNREADABLE = "These could not be read"
NESTED = "These are repositories of their own"


def work_of(run: Run) -> list[WorkInterval]:
    """In order. Work whose runner died before the snapshot lasts until somebody first looks at it."""
    found, trees = [*run.record.evidence.intervals], trees_of(run)
    for began in run.record.evidence.working.values() if not run.record.needs_runner or run.abandoned else ():
        if not (note := trees.store.note("late", began.key.replace("/", "+"))).exists():
            if not trees.top_of(began.tree).exists():
                continue
            trees.store.write(note, trees.look(began.tree)[0].model_dump_json().encode())
        after, node = ev.Snapshot.model_validate_json(note.read_bytes()), run.record.nodes.get(began.node)
        paths = frozenset(changed_paths(trees.changes(began.snapshot, after), began.snapshot, after))
        found.append(
            WorkInterval(
                began.node, began.tree, paths, began, after, note.stat().st_mtime, node.activations if node else None
            )
        )
    return found


def span_of(work: WorkInterval) -> Span:
    return work.began.snapshot, work.after


def viewed_deltas(trees: RunTrees, spans: Iterable[Span], left_out: dict[str, str]) -> list[FileDelta]:
    """As git sees them, for a patch. `left_out` gets the paths that no snapshot holds, each with the cause."""
    found = list[FileDelta]()
    for before, after in spans:
        found += map(FileDelta.of, trees.history.differences(before.tree, after.tree))
        left_out |= dict.fromkeys(_nested(trees, before, after), NESTED)
    return _held(trees, found, left_out)


def real_deltas(trees: RunTrees, spans: Iterable[Span], left_out: dict[str, str]) -> list[FileDelta]:
    manifest = cache(partial(read_manifest, trees.store))
    found, converted, stand_ins = list[FileDelta](), set[tuple[str, Version]](), placeholders(trees.store)

    def real(path: str, seen: Version | None, known: Manifest, is_exact: bool) -> Version | None:
        if seen and path in known and known[path].oid not in stand_ins:
            return known[path]._replace(mode=seen.mode)
        if seen and not is_exact:
            converted.add((path, seen))
        return seen

    for before, after in spans:
        was, now, is_exact = manifest(before.real), manifest(after.real), bool(before.exact and after.exact)
        views = (before.exact or "", after.exact or "") if is_exact else (before.tree, after.tree)
        seen = [*map(FileDelta.of, trees.history.differences(*views))]
        left_out |= dict.fromkeys(_nested(trees, before, after), NESTED)
        for one in _held(trees, seen, left_out):
            if GITLINK in (side.mode for side in (one.old, one.new) if side):
                left_out[one.new_path] = NESTED
            else:
                old, new = real(one.old_path, one.old, was, is_exact), real(one.new_path, one.new, now, is_exact)
                found.append(one._replace(old=old, new=new))
        # What a filter hides from git, and permissions.
        unseen = (was.keys() & now.keys()).difference(*(one.paths for one in seen))
        found += _held(
            trees,
            [FileDelta(path, path, was[path], now[path]) for path in sorted(unseen) if was[path] != now[path]],
            left_out,
        )
        # Line ends alone, of a file that git had vouched for until then.
        new_here = now.keys() - was.keys() - {path for one in seen for path in one.paths} if not is_exact else set()
        sizes = {path: len(trees.store.blob(now[path].oid)) for path in new_here if now[path].oid not in stand_ins}
        for path, entry in sorted(resized(trees.store, before.tree, sizes).items()):
            found.append(FileDelta(path, path, real(path, Version(*entry), was, False), now[path]))
    blobs = unconverted(trees.main, trees.store, [(path, one.entry) for path, one in converted])

    def unfiltered(path: str, one: Version | None) -> Version | None:
        return one._replace(oid=blobs[path, one.entry]) if one and (path, one) in converted else one

    return [one._replace(old=unfiltered(one.old_path, one.old), new=unfiltered(one.new_path, one.new)) for one in found]


def _held(trees: RunTrees, deltas: list[FileDelta], left_out: dict[str, str]) -> list[FileDelta]:
    stand_ins, held = placeholders(trees.store), []
    for delta in deltas:
        if lacking := next((one.oid for one in (delta.old, delta.new) if one and one.oid in stand_ins), None):
            left_out |= dict.fromkeys(delta.paths, UNREADABLE if is_unreadable(trees.store, lacking) else LARGE)
        else:
            held.append(delta)
    return held


def _nested(trees: RunTrees, before: ev.Snapshot, after: ev.Snapshot) -> set[str]:
    return {from_top(trees, path) for path, _ in (before.nested or {}).items() ^ (after.nested or {}).items()}


def from_top(trees: RunTrees, path: str) -> str:
    return posixpath.normpath(trees.home.prefix + path)
