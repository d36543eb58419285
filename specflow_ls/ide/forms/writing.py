"""Changes only those places of the text at which the new data differs from the old."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from specflow_ls.ide.forms.draft import Draft
from specflow_ls.refusal import Refusal
from specflow_ls.syntax import tree
from specflow_ls.syntax.anchors import rewrite_alone
from specflow_ls.syntax.changes import Append, Change, Put, PutBlock, Remove, Reorder
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import KeyPath, Scalar, child, keys_at, text_at
from specflow_ls.workflow.tokens import texts_in

_Data = dict[str, object]


def update(draft: Draft, path: KeyPath, old: _Data, new: _Data, order: Sequence[str], field: KeyPath = ()) -> None:
    """Of the map at `path`. A new key goes next to its neighbour in `order`."""
    for key in new:
        with draft.at(*field, key):
            if key in old:
                _update(draft, (*path, key), old[key], new[key], (*field, key))
            else:
                there, place = keys_at(draft.root, *path), order.index(key) if key in order else len(order)
                after = next((one for one in reversed(order[:place]) if one in there), None)
                before = None if after else next((one for one in order[place + 1 :] if one in there), None)
                put(draft, Put((*path, key), new[key], after, before))
    for key in (key for key in old if key not in new):
        with draft.at(*field, key):
            draft.change(Remove((*path, key), with_comments=isinstance(old[key], dict | list)))


def _update(draft: Draft, path: KeyPath, old: object, new: object, field: KeyPath) -> None:
    if repr(old) == repr(new):  # which, unlike ==, minds the order of keys
        return
    present = child(draft.root, *path)
    if isinstance(old, dict) and isinstance(new, dict) and isinstance(present, tree.Mapping):
        if (kept := [key for key in new if key in old]) != [key for key in old if key in new]:
            draft.change(Reorder(path, tuple(kept)))
        update(draft, path, old, new, [*new], field)
    elif isinstance(old, list) and isinstance(new, list) and new and isinstance(present, tree.Sequence):
        _update_list(draft, path, old, new, field)
    else:
        put(draft, Put(path, new))


def _update_list(draft: Draft, path: KeyPath, old: list[object], new: list[object], field: KeyPath) -> None:
    stretches = SequenceMatcher(None, [*map(repr, old)], [*map(repr, new)], autojunk=False).get_opcodes()
    for _, start, end, first, last in reversed(stretches):  # so that no index moves before its turn
        paired = min(end - start, last - first)
        for step in range(paired):
            _update(draft, (*path, start + step), old[start + step], new[first + step], (*field, first + step))
        for step in range(paired, last - first):
            draft.change(Append(path, _on_one_line(new[first + step]), after=start + step - 1))
            _write_texts(draft, (*path, start + step), new[first + step])
        for index in reversed(range(start + paired, end)):
            draft.change(Remove((*path, index), with_comments=True))


def put(draft: Draft, change: Put) -> None:
    """Each text in the value is written in the most readable way that reads back as it was typed."""
    if not (isinstance(change.value, str) and isinstance(child(draft.root, *change.path), Scalar)):
        draft.change(Put(change.path, _on_one_line(change.value), change.after, change.before))
    _write_texts(draft, change.path, change.value)


def _on_one_line(value: object) -> object:
    if isinstance(value, dict):
        return {key: _on_one_line(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_on_one_line, value)]
    return "x" if isinstance(value, str) and not value.isprintable() else value


def _write_texts(draft: Draft, path: KeyPath, value: object) -> None:
    root = draft.root
    for at, text in texts_in(value, path):
        if text_at(root, *at) != text or (at == path and type(tree.to_data(child(root, *at))) is not str):
            draft.change(*writing_text(draft.source.text, at, text))


def writing_text(text: str, path: KeyPath, value: str) -> list[Change]:
    for changes in _ways(text, path, value):
        after = parse(rewrite_alone(text, changes).text)
        if after.complete and text_at(after.root, *path) == value:
            return changes
    raise Refusal("This has a character that YAML does not allow.")


def _ways(text: str, path: KeyPath, value: str) -> Iterator[list[Change]]:
    if "\n" in value and isinstance(path[-1], str):
        yield [*[Put(path, "x")] * (not text_at(parse(text).root, *path)), PutBlock(path, value)]
    yield [Put(path, value)]
