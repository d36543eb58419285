"""What a run and its nodes changed, as git stored it."""

from collections import defaultdict
from typing import Literal, NamedTuple

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import MAIN_TREE, Address, TreeId, scope_of
from specflow_ls.engine.evidence import WorkInterval
from specflow_ls.refusal import Refusal
from specflow_ls.runs.deltas import from_top, span_of, viewed_deltas, work_of
from specflow_ls.runs.observe import Run
from specflow_ls.runs.trees import trees_of
from specflow_ls.text import counted, listed, quoted
from specflow_ls.workspace.git.command import GitError
from specflow_ls.workspace.git.replaying import replay
from specflow_ls.workspace.git.repository import Repository
from specflow_ls.workspace.git.versions import Version

Form = Literal["patch", "binary", "stat"]
Which = int | Literal["all"] | None  # of a node's activations. None is the last

_LARGEST_TEXT = 2_000_000
_OPTIONS = {"patch": ("-p",), "binary": ("-p", "--binary"), "stat": ("--stat=100", "--summary")}


class Patch(NamedTuple):
    data: bytes
    notes: list[str]  # what it lacks

    @property
    def text(self) -> str:
        """For reading."""
        return self.data.decode(errors="replace") + "".join(f"{note}\n" for note in self.notes)


def changes_of(run: Run, node: Address, activation: Which) -> list[ev.FileChange]:
    numbers, attempt = _activations(run, node, activation), run.header.attempt
    if run.record.is_container(node):
        return [] if _has_many_trees(_work_inside(run, node, numbers)) else _changes(run, node, activation)
    if len(numbers) > 1:
        return _changes(run, node, activation)
    return [] if attempt and not attempt.keeps_changes else run.record.evidence.changes_of(node, numbers[0])


def _activations(run: Run, node: Address, which: Which) -> range:
    count = run.node_called(node).activations
    run.check_has_snapshots()
    if which == "all":
        return range(min(1, count), count + 1)
    if which is not None and not 1 <= which <= count:
        raise Refusal(f"{quoted(node)} has had {counted(count, 'activation')}.", "not-found")
    return range(which or count, (which or count) + 1)


def patch_of(
    run: Run, node: Address | None = None, activation: Which = None, form: Form = "patch", only: str | None = None
) -> Patch:
    """Of a node's activations, or of all work in the main tree, without what others changed in between.

    Its paths are from the top of the repository, as `git apply` takes them. `only` is a path of the run's changes.
    """
    old, new, notes = _sides(run, node, activation, only)
    return Patch(trees_of(run).store.git("diff-tree", "-r", "-M", *_OPTIONS[form], old, new).stdout, notes)


def all_changes(run: Run) -> list[ev.FileChange]:
    """The files of the whole run's patch."""
    return _changes(run, None, None)


def _changes(run: Run, node: Address | None, activation: Which) -> list[ev.FileChange]:
    old, new, _ = _sides(run, node, activation, None)
    return trees_of(run).changes(ev.Snapshot(tree=old, head=""), ev.Snapshot(tree=new, head=""))


def _sides(run: Run, node: Address | None, activation: Which, only: str | None) -> tuple[str, str, list[str]]:
    """Two trees in the store, and what they lack."""
    run.check_has_snapshots()
    if (attempt := run.header.attempt) and node is None:
        node = attempt.node
    trees, left_out = trees_of(run), dict[str, str]()
    if node is None:
        work = [one for one in work_of(run) if one.tree == MAIN_TREE]
    elif (numbers := _activations(run, node, activation)) and run.record.is_container(node):
        if _has_many_trees(work := _work_inside(run, node, numbers)):
            first = min((one.node for one in work if one.paths), key=len)
            raise Refusal(
                f"What is inside {quoted(run.shown(node))} has worked in several trees. "
                f"Name one, such as {quoted(run.shown(first))}.",
                "ambiguous",
            )
    else:
        work = [one for one in work_of(run) if one.node == node and one.activation in numbers]
    own = {from_top(trees, path) for one in work for path in trees.workflow_file(one.tree)}
    spans = () if attempt and not attempt.keeps_changes else map(span_of, work)
    deltas = [one for one in viewed_deltas(trees, spans, left_out) if one.paths.isdisjoint(own)]
    if only is not None:
        deltas = [one for one in deltas if only in trees.named(one.paths)]
        left_out = {path: cause for path, cause in left_out.items() if trees.home.relative(path) == only}
    before = dict[str, Version | None]()
    for delta in deltas:
        before.setdefault(delta.old_path, delta.old)
        before.setdefault(delta.new_path, None)
    sides = (before, replay(trees.store, before, deltas).files)
    old, new = (trees.store.tree({path: one.entry for path, one in side.items() if one}) for side in sides)
    lacking = defaultdict[str, list[str]](list)
    for path, cause in sorted(left_out.items()):
        lacking[cause].append(trees.home.relative(path))
    notes = [f"{cause}, so the patch lacks their changes: {listed(paths)}." for cause, paths in lacking.items()]
    return old, new, notes


def _work_inside(run: Run, node: Address, activations: range) -> list[WorkInterval]:
    """In the outermost trees in which it has changed a file. What it has merged from the others shows there."""
    scopes = tuple(f"{scope_of(node, number)}/" for number in activations)
    work = [one for one in work_of(run) if one.node.startswith(scopes) and one.activation and one.paths]
    depth = min((_depth(one.tree) for one in work), default=0)
    return [one for one in work if _depth(one.tree) == depth]


def _depth(tree: TreeId) -> int:
    return len(tree.rstrip("/").split("/")) if tree else 0


def _has_many_trees(work: list[WorkInterval]) -> bool:
    return len({one.tree for one in work}) > 1


def text_of(repository: Repository, blob: str | None) -> str:
    if blob == ev.CLEAN:
        return "(A submodule with no uncommitted work)\n"
    try:
        data = repository.blob(blob) if blob else b""
    except GitError:
        return f"(No file that git has, such as the state of a submodule: {blob})\n"
    if b"\0" in data or len(data) > _LARGEST_TEXT:
        return f"(A binary or large file of {len(data):,} bytes, {str(blob)[:10]})\n"
    return data.decode(errors="replace")
