"""What happens between turns, and the agent has to know. It is kept in the log, so it outlasts a restart."""

from contextlib import closing

from specflow_ls.conversations.store import SESSION, Stored
from specflow_ls.runs.store.log import LogReader, LogWriter, exchanges

HEARD = "heard"  # the kind of entry which says that the agent has had all the news before it


def add_news(stored: Stored, *, shown: str, told: str) -> None:
    """The person is `shown` a mark at once, and the agent is `told` with the next message."""
    with closing(LogWriter(stored.log)) as log:
        log.write("notice", session=SESSION, purpose="chat", text=shown, news=told)


def owed_news(stored: Stored) -> list[str]:
    owed = list[str]()
    for entry in LogReader(stored.log).read():
        if entry["kind"] == HEARD:
            owed.clear()
        elif "news" in entry:
            owed.append(entry["news"])
    return owed


def history_with_news(stored: Stored) -> list[tuple[str, str]]:
    """The prompts and replies, each prompt with the news that the agent heard with it."""
    heard, owed, turn = dict[int, list[str]](), list[str](), -1
    for entry in LogReader(stored.log).read():
        if entry["kind"] == "prompt":
            turn += 1
        elif entry["kind"] == HEARD:
            heard[turn], owed = owed, []
        elif "news" in entry:
            owed.append(entry["news"])
    turns = enumerate(exchanges(stored.log, SESSION))
    return [(with_news(prompt, heard.get(turn, [])), reply) for turn, (prompt, reply) in turns]


def with_news(prompt: str, news: list[str]) -> str:
    return "\n\n".join([prompt, *news] if may_be_command(prompt) else [*news, prompt])


def may_be_command(prompt: str) -> bool:
    """An agent's own command has to come first, and what follows it may never reach the model."""
    return prompt.startswith("/")
