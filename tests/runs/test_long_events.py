"""A long text goes into the journal in pieces."""

import json
import tracemalloc

from specflow_ls.engine import events as ev
from specflow_ls.engine.state import header_without_run
from specflow_ls.runs.store.journal import JournalReader, JournalWriter, journal_bytes
from specflow_ls.workflow.reading import graph_in
from tests.support.flows import one_step


def test_a_long_text_is_stored_as_a_short_one_is_and_never_copied_whole(tmp_path):
    header = header_without_run(graph_in(one_step(), {}, 2), {})
    (path := tmp_path / "journal.jsonl").write_bytes(journal_bytes(header))
    writer, text = JournalWriter(JournalReader(path)), ('"é\\\n' + "x" * 997) * 20_000
    events = [ev.Noticed(text="before"), ev.Checked(node="work", branch="pass", reason="r", output=text), ev.Paused()]
    tracemalloc.start()
    stored = [writer.add(event) for event in events]
    writer.commit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    writer.close()
    assert peak < len(text) / 2
    assert path.read_bytes() == journal_bytes(header, stored)
    assert json.loads(path.read_bytes().splitlines()[2])["output"] == text
    assert list(JournalReader(path).read()) == stored
