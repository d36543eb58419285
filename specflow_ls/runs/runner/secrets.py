"""The runner's secrets. Every event passes them on its way into the journal."""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from specflow_ls.agents.masking import Secrets
from specflow_ls.checks.context import KnownAgents
from specflow_ls.engine import events as ev
from specflow_ls.engine.evaluation import part_of
from specflow_ls.engine.replies import read_output
from specflow_ls.engine.secrets import SecretUse, fitted
from specflow_ls.engine.state import State
from specflow_ls.runs.secrets import of_processes
from specflow_ls.workflow.secrets import MASK, Secret, command_secrets, mask_for
from specflow_ls.workflow.value_types import as_text

# The fields of any event that hold free text. The others are ids and paths, which the run works with.
_TEXTS = ("text", "output", "error", "reason", "detail", "question", "answer", "why", "lost", "refused")
_VALUES = ("values", "outputs")  # those that hold JSON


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
        found = read_output(text, {}) if any(use.path for use in uses) else None
        for path in dict.fromkeys(use.path for use in uses):
            part: Any = json.loads(found.text) if found and path and not found.faults else text
            for key in path:
                part = part_of(part, key, "")
            if isinstance(part, str) and (name := self._kept(part, [use for use in uses if use.path == path])):
                if not path:
                    return text.replace(part.strip(), mask_for(name))
                for spelling in (
                    json.dumps(part.strip(), ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)
                ):
                    text = re.sub(rf'(?<=[":\s]){re.escape(spelling)}(?=(?:\s|\\[nrt])*")', mask_for(name), text)
        return self.mask(text)

    def _kept(self, text: str, uses: list[SecretUse]) -> str | None:
        """Gives the name of its mask, if it is a secret."""
        variables, value, found = self._state.record.header.variables, text.strip(), list[Secret]()
        for command, token, _ in uses:
            without = set(command_secrets(command, variables))
            found += [one for one in command_secrets(command, {token: text} | variables) if one not in without]
        if not (found and value) or self.names_in(text):  # an agent may repeat a mask that it was shown
            return None
        taken = self._state.kept | self._unstored
        names = (MASK.findall(mask_for(f"{found[0].name}.{number}"))[0] for number in count(1))
        self._unstored[name := next(name for name in names if name not in taken)] = value
        self.add([*fitted(self._state.graph.workflow, found), Secret(name, value, is_common=True)])
        return str(name)

    def for_journal(self, event: ev.Event) -> Iterator[ev.Event]:
        """What is stored for an event. Apply each before taking the next."""
        while self._unstored:
            name, text = self._unstored.popitem()
            yield ev.SecretKept(name=name, text=text)
        keys = ("reason",) if isinstance(event, ev.Revised) else _TEXTS  # the run goes on with that text
        texts = {key: self.mask(value) for key, value in vars(event).items() if key in keys and isinstance(value, str)}
        texts |= {key: self.mask_all(value) for key, value in vars(event).items() if key in _VALUES and value}
        if conditions := getattr(event, "conditions", None):
            masked = {key: one.model_copy(update={"why": self.mask(one.why)}) for key, one in conditions.items()}
            event = event.model_copy(update={"conditions": masked})
        for name in (name for text in texts.values() for name in self.names_in(as_text(text))):
            if name not in self._state.masked:
                yield ev.SecretMasked(name=name)
        yield event.model_copy(update=texts) if texts else event
        if isinstance(event, ev.Revised):
            self.learn(self._agents)
