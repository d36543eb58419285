"""Works out the text edits for one change."""

import re

from specflow_ls.refusal import Refusal
from specflow_ls.syntax import changes
from specflow_ls.syntax.adding import Adding
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.places import SHARED
from specflow_ls.syntax.removing import Removing
from specflow_ls.syntax.style import column
from specflow_ls.syntax.tree import Mapping, Sequence, child, to_data


class Editor(Adding, Removing):
    def edits(self, change: changes.Change) -> list[Edit]:
        match change:
            case changes.Put(path=(str(section), str(key))) if self._is_empty_brackets(section):
                return self._put(changes.Put((section,), {key: change.value}))
            case changes.Append(path=(str(section),)) if self._is_empty_brackets(section):
                return self._put(changes.Put((section,), [change.value]))
            case changes.Put():
                return self._put(change)
            case changes.Append():
                if isinstance(holder := self._own(change.path), Sequence):
                    return [self._add_item(holder, change.value, change.after)]
                return self._put(changes.Put(change.path, [change.value]))
            case changes.Remove():
                is_there = child(self._root, *change.path)
                return self._remove(change.path, with_comments=change.with_comments) if is_there else []
            case changes.Reorder():
                return self._reorder(self._map(change.path), change.keys)
            case changes.RenameKey():
                holder = self._map(change.path[:-1])
                return [self._replace(holder.keys[str(change.path[-1])], change.name, holder.flow)]
            case changes.AddText():
                return self._add_text(change.path, change.text)
            case changes.PutBlock():
                return self._put_block(change.path, change.text)
            case changes.Move():
                return self._move(change)
        return [change]

    def _is_empty_brackets(self, section: str) -> bool:
        """`edges: []` in a block file says nothing about the style that its author wants."""
        value = child(self._root, section)
        written = self._text[value.start : value.end].replace(" ", "") if value else ""
        return written in ("[]", "{}") and not self._root.flow if isinstance(self._root, Mapping) else False

    def _reorder(self, holder: Mapping, keys: tuple[str, ...]) -> list[Edit]:
        entries = self._entries(holder)
        if not entries.keys() >= {*keys}:
            raise Refusal(SHARED)
        spans = [entries[key] for key in keys]
        if not holder.flow and all(self._starts_line(span.start) for span in spans):
            spans = [self._with_comments(*span) for span in spans]
        pairs = zip(sorted(spans), spans, strict=True)
        return [Edit(place, self._text[slice(*span)]) for place, span in pairs if place != span]

    def _move(self, move: changes.Move) -> list[Edit]:
        (section, key), text = move.path, self._text
        source, target, root = self._map((section,)), self._own((move.section,)), self._map(())
        if source.flow or (target and (not isinstance(target, Mapping) or target.flow)):
            put = changes.Put((move.section, key), to_data(source.values[key]), before=None if target else move.before)
            return self._put(put) + self._remove(move.path)
        span = self._entries(source, key)[key]
        start, end = self._with_comments_above(span.start), self._line_end(span.end)
        lines = re.split(r"\r\n?|\n", text[start:end])
        if isinstance(target, Mapping):
            shift = column(text, min(self._entries(target).values()).start) - column(text, span.start)
            added = self._lines_after(
                self._end_of(target), [line and " " * shift + line[max(0, -shift) :] for line in lines]
            )
        else:
            sections = self._entries(root)
            beside = sections.get(move.before or section) or sections[section]
            gap = [""] * self._is_spaced(sorted(sections.values()))
            added = self._lines_before(
                beside.start, [f"{' ' * column(text, beside.start)}{move.section}:", *lines, *gap]
            )
        return [added, Edit(self._whole_lines(start, end), "")]
