"""Makes changes that must reach nothing but their own place, in a text that may share values through anchors."""

from collections.abc import Iterable

from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import AddText, Change, Edit, Move, Put, PutBlock, Remove, RenameKey
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.rewriting import Rewritten, rewrite
from specflow_ls.syntax.style import exactly
from specflow_ls.syntax.tree import KeyPath, Mapping, Node, Scalar, Tree, child, to_data

_REACHES_OTHERS = "Other parts take this from here through a YAML anchor, so it has to be changed in the text."


def rewrite_alone(text: str, changes: Iterable[Change]) -> Rewritten:
    """What an alias stands for is written out before it is changed. A change that aliases would show is refused."""
    first = tree = parse(text)
    if not tree.anchored:
        return rewrite(text, changes, tree)
    done, now = list[Change](), text
    for change in changes:
        for step in (*_own_copy(tree.root, change), change):
            before, tree = tree, parse(now := rewrite(now, [step], tree).text)
            if not tree.complete or _reaches_others(before, tree, step):
                raise Refusal(_REACHES_OTHERS)
            done.append(step)
    return rewrite(text, done, first)


def _own_copy(root: Node | None, change: Change) -> list[Put]:
    if isinstance(change, Edit | Move):
        return []
    is_replaced = isinstance(change, Put | PutBlock | Remove)
    holder = root
    for depth, part in enumerate(change.path[:-1] if is_replaced else change.path):
        if holder is None or isinstance(holder, Scalar) or (value := child(holder, part)) is None:
            break
        is_merged = isinstance(holder, Mapping) and holder.keys[str(part)].start < holder.start
        if (is_merged or part in (holder.aliases or ())) and (not isinstance(value, Scalar) or type(change) is AddText):
            return [Put(change.path[: depth + 1], exactly(to_data(value)))]
        holder = value
    return []


def _reaches_others(before: Tree, after: Tree, change: Change) -> bool:
    if isinstance(change, Edit | Move):
        return False
    changes_holder = isinstance(change, RenameKey) or (isinstance(change, Remove) and type(change.path[-1]) is int)
    return _differ_outside(to_data(before.root), to_data(after.root), change.path[: -1 if changes_holder else None])


def _differ_outside(old: object, new: object, path: KeyPath) -> bool:
    if not path or not isinstance(old, dict | list):
        return False
    olds, news = (dict(enumerate(one)) if isinstance(one, list) else one for one in (old, new or {}))
    if not (isinstance(olds, dict) and isinstance(news, dict)):
        return True
    inner = olds.pop(path[0], None), news.pop(path[0], None)
    return olds != news or _differ_outside(*inner, path[1:])
