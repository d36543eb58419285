import pytest

from tests.support import flows


@pytest.fixture
def journal(project):
    project.fake_agent()
    project.workflow(flows.two_steps(pauseAfterRun=True))
    project.specflow("run", "flow", expect=3)
    project.wait_for_runner_exit()
    return project.folder().journal


def test_a_torn_last_line_is_ignored_and_replaced(project, journal):
    journal.write_bytes(journal.read_bytes() + b'{"n": 9, "type": "run-ended", "status": "succ')
    assert project.status()["status"] == "paused"
    project.specflow("play", "last")
    assert [event["n"] for event in project.events()] == list(range(1, len(project.events()) + 1))


@pytest.mark.parametrize("replacement", [[b"\x00\x00garbage"], []], ids=["garbled", "missing"])
def test_damage_is_reported_and_the_file_left_as_it_is(project, journal, replacement):
    lines = journal.read_bytes().split(b"\n")
    line = len(lines) - 1
    lines[-2:-1] = [*replacement, lines[-2].replace(b'"n":', b'"n":1')]
    journal.write_bytes(damaged := b"\n".join(lines))
    for command, code in (("status", 1), ("play", 2), ("stop", 2)):
        assert f"is damaged at line {line}" in project.specflow(command, "last", expect=code).output
    assert project.status()["nodes"]["first"]["output"] == "did: First."
    assert "did: First." in project.specflow("logs", "last").stdout
    assert journal.read_bytes() == damaged


def test_a_newer_format_is_refused_and_hides_no_other_run(project, journal):
    journal.write_bytes(journal.read_bytes().replace(b'"format":2', b'"format":99'))
    assert "newer format 99" in project.specflow("play", "last", expect=2).stderr
    project.specflow("run", "flow", expect=3)
    result = project.specflow("runs")
    assert "paused" in result.stdout
    assert "newer format 99" in result.stderr


def test_the_listing_follows_the_journal_and_not_the_kept_status(project, journal):
    project.specflow("play", "last")
    project.wait_for_runner_exit()
    assert project.folder().kept_status.exists()
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:-1]))
    assert "interrupted" in project.specflow("runs").stdout


def test_a_whole_last_line_with_a_wrong_byte_is_damage(project, journal):
    head, mark, tail = journal.read_bytes().rpartition(b'"type":')
    journal.write_bytes(damaged := head + mark.replace(b":", b";") + tail)
    assert "is damaged at line" in project.specflow("play", "last", expect=2).stderr
    assert journal.read_bytes() == damaged
