"""The runner's secrets. Every event passes them on its way into the journal."""

import json
from collections.abc import Iterator
from functools import reduce
from itertools import count
from random import randrange
from typing import Any

from specflow_ls.agents.masking import Secrets
from specflow_ls.checks.context import KnownAgents
from specflow_ls.engine import events as ev
from specflow_ls.engine.evaluation import Absent, part_of
from specflow_ls.engine.replies import ARRAY, OBJECT, pieces_of
from specflow_ls.engine.secrets import SecretUse, fitted
from specflow_ls.engine.state import State
from specflow_ls.runs.secrets import of_processes
from specflow_ls.workflow.question_parts import as_detail
from specflow_ls.workflow.secrets import MASK, Secret, command_secrets, mask_for, secrets_in
from specflow_ls.workflow.value_types import as_text

# The fields of any event that hold free text. The others are ids and paths, which the run works with.
_TEXTS = ("text", "output", "error", "reason", "detail", "question", "answer", "why", "lost", "refused")
_VALUES = ("values", "outputs", "items", "arguments")  # those that hold JSON
_WORDS = ("labels", "titles", "descriptions", "trade_offs")  # those of a question that word its choices


class RunSecrets(Secrets):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        state.mask = self.mask
        self._agents = KnownAgents()
        self._unstored: dict[str, str] = {}  # kept texts, until the event that holds their mask

    def learn(self, agents: KnownAgents) -> None:
        self._agents = agents
        self.add(of_processes(self._state, agents))

    def is_awaited(self, uses: list[SecretUse]) -> bool:
        """Whether a command may make a secret of a text that goes to these. Then none of it is shown as it comes."""
        return not self._state.record.header.rehearsal and bool(uses)

    def keep(self, text: str, uses: list[SecretUse]) -> str:
        """Masks a text that has yet to be delivered. What a command makes a secret of is kept for that."""
        if any(use.is_stored_first for use in uses):
            self.add(secrets_in([("URL", text)]))
        uses = [use for use in uses if not use.is_stored_first]
        if name := self._kept(text, [use for use in uses if not use.path]):
            return text.replace(text.strip(), mask_for(name))
        return self._keep_fields(text, fields) if (fields := [use for use in uses if use.path]) else self.mask(text)

    def _keep_fields(self, text: str, uses: list[SecretUse]) -> str:
        """All else stays as it is, so that the text fits its schema no better and no worse than before."""
        pieces = pieces_of(text, ARRAY if str(uses[0].path[0]).isdigit() else OBJECT)
        places = [place for piece in pieces for place in _places(piece.value, uses)]
        is_bare = len(pieces) == 1 and text.strip() == text[pieces[0].start : pieces[0].end]
        if any(piece.fault for piece in pieces) or not (places or is_bare):  # the secret may be anywhere in it
            name = self._kept(text, uses)
            return text.replace(text.strip(), mask_for(name)) if name else self.mask(text)
        names = dict[str, str | None]()
        for holder, key, alike in places:
            if (value := as_text(holder[key])) not in names:
                names[value] = self._kept(value, alike)
            holder[key] = mask_for(name) if (name := names[value]) else holder[key]
        if not any(names.values()):
            return self.mask(text)
        parts, done = [], 0
        for piece in pieces:  # JSON has many spellings of one value, so it is written anew
            parts += [self.mask(text[done : piece.start]), json.dumps(self.mask_all(piece.value), ensure_ascii=False)]
            done = piece.end
        return "".join([*parts, self.mask(text[done:])])

    def _kept(self, text: str, uses: list[SecretUse]) -> str | None:
        """Gives the name of its mask, if it is a secret."""
        variables, value, found = self._state.record.header.variables, text.strip(), list[Secret]()
        for command, token, *_ in uses:
            without = set(command_secrets(command, variables))
            found += [one for one in command_secrets(command, variables | {token: text}) if one not in without]
        if not (found and value) or self.names_in(text):  # an agent may repeat a mask that it was shown
            return None
        taken = self._state.kept | self._unstored
        # An attempt does not know the names of the run that may adopt it.
        first = randrange(10**8, 10**9) if self._state.record.header.attempt else 1
        names = (MASK.findall(mask_for(f"{found[0].name}.{number}"))[0] for number in count(first))
        self._unstored[name := next(name for name in names if name not in taken)] = value
        self.add([*fitted(self._state.graph.workflow, found), Secret(name, value, is_common=True)])
        return str(name)

    def for_journal(self, event: ev.Event) -> Iterator[ev.Event]:
        """What is stored for an event. Apply each before taking the next."""
        while self._unstored:
            name, text = self._unstored.popitem()
            yield ev.SecretKept(name=name, text=text)
        keys = ("reason",) if isinstance(event, ev.Revised) else _TEXTS  # the run goes on with that text
        texts: dict[str, Any] = {
            key: self.mask(value) for key, value in vars(event).items() if key in keys and isinstance(value, str)
        }
        texts |= {key: self.mask_all(value) for key, value in vars(event).items() if key in _VALUES and value}
        if isinstance(event, ev.Asked):  # whose keys are choices, which have to stay as they are
            texts |= {key: {one: self.mask(text) for one, text in getattr(event, key).items()} for key in _WORDS}
        if conditions := getattr(event, "conditions", None):
            masked = {key: one.model_copy(update={"why": self.mask(one.why)}) for key, one in conditions.items()}
            event = event.model_copy(update={"conditions": masked})
        parts = event.parts if isinstance(event, ev.Asked) else []  # masked before they were compared or indented
        for name in (name for text in (*texts.values(), as_detail(parts)) for name in self.names_in(as_text(text))):
            if name not in self._state.masked:
                yield ev.SecretMasked(name=name)
        yield event.model_copy(update=texts) if texts else event
        if isinstance(event, ev.Revised):
            self.learn(self._agents)


def _places(whole: Any, uses: list[SecretUse]) -> Iterator[tuple[Any, str | int, list[SecretUse]]]:
    """The list or object that holds each of these fields, its key, and the uses of that field."""
    for *way, last in dict.fromkeys(use.path for use in uses):
        holder = reduce(lambda part, key: part_of(part, key, ""), way, whole)
        if not isinstance(part_of(holder, last, ""), Absent):
            yield (
                holder,
                int(last) if isinstance(holder, list) else str(last),
                [use for use in uses if use.path == (*way, last)],
            )
