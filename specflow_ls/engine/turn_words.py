"""A range of agent turns in words, for a lens and for a confirmation."""

from specflow_ls.engine.turn_range import TurnRange
from specflow_ls.text import listed, one_line

_MOST_TOLD = 3


def in_words(turns: TurnRange) -> str:
    """Such as "3 agent turns, and 2 to 6 for each item of fix, whose number is not known yet"."""
    words = _span(turns, "agent turn")
    if turns.defaults and not turns.open_ended:
        words += f", with the default {' and '.join(sorted(turns.defaults))}"
    if not (costly := [(path, each) for path, each in turns.per_item if each.most or each.open_ended]):
        return words
    parts = [f"{_span(each)} for each item of {one_line(path, 80)}" for path, each in costly[:_MOST_TOLD]]
    parts += ["more for the items of other nodes"] * (len(costly) > _MOST_TOLD)
    numbers = "number is" if len(costly) == 1 else "numbers are"
    return f"{words}, and {' and '.join(parts)}, whose {numbers} not known yet"


def as_notice(turns: TurnRange) -> str:
    """Also names the lists whose items take no turn."""
    free = [path for path, each in turns.per_item if not (each.most or each.open_ended)]
    unknown = f" The number of items of {listed(free)} is not known yet." * bool(free)
    return f"The run takes {in_words(turns)}.{unknown}"


def _span(turns: TurnRange, noun: str = "") -> str:
    fewest, most = (
        f"{number:,} {noun}{'s' * (number != 1)}" if noun else f"{number:,}" for number in (turns.fewest, turns.most)
    )
    if turns.open_ended:
        allows = "the budget allows" if turns.open_ended == "budget" else "the variables allow"
        return f"at least {fewest}" + f", and as many as {allows}" * bool(noun)
    if noun and not turns.exact:
        return f"at least {turns.fewest:,}, at most {most}"
    return most if turns.fewest == turns.most else f"{turns.fewest:,} to {most}"
