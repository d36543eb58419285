"""Lenses as the rows of a menu, for an editor that has none."""

from collections.abc import Callable, Iterator

from specflow_ls.engine.question_view import READ_AND_ANSWER, view_of
from specflow_ls.ide.lens import SHOW_QUESTION, Lens, RunView, answer_lens


def for_menu(found: list[Lens], run: RunView, was_shown: Callable[[str], bool]) -> Iterator[Lens]:
    """A menu cuts, scrolls and filters its rows. So an answer that allows is there only once its question was shown."""
    approvals = {one.id: (one, view) for one in run.waiting if (view := view_of(one)).is_approval}
    for lens in found:
        about = lens.argument
        if about.get("runId") != run.id or about.get("id") not in approvals or "file" in about:
            yield lens
        elif lens.command == SHOW_QUESTION:
            question, view = approvals[about["id"]]
            ending = f" ({question.id})"  # as in its file's name, since a node may have several
            yield Lens(lens.span, READ_AND_ANSWER + ending, SHOW_QUESTION, about)
            for option in sorted(view.options, key=lambda one: one.allows):
                if was_shown(question.id) or not option.allows:
                    yield answer_lens(lens.span, run, question, option, ending)
            if not lens.title.startswith(READ_AND_ANSWER):
                yield Lens(lens.span, lens.title)
