"""A sleeper wakes for each change of what it watches, however the change comes to be known."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest
from watchfiles import _rust_notify

from specflow_ls.system import watching
from specflow_ls.system.sleeping import Sleeper, tell_all
from tests.support.waiting import PATIENCE, until

NEVER, OFTEN = watching._Pace(10 * PATIENCE, 1), watching._Pace(0.01, 10_000)


@pytest.fixture(params=["notified", "notified of trees", "silent", "at the limit"])
def disk(request, monkeypatch):
    """With notifications there is no polling to fall back on."""
    real = _rust_notify.RustNotify

    def refused(*_):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(watching, "_observer", observer := watching._Observer())
    monkeypatch.setattr(watching, "_COARSEST_CLOCK_SECONDS", 0)
    monkeypatch.setattr(watching, "_IDLE_STEP_MS", 5)
    monkeypatch.setattr(watching, "_NOTIFIED", OFTEN if request.param == "silent" else NEVER)
    monkeypatch.setattr(watching, "_UNNOTIFIED", NEVER if "notified" in request.param else OFTEN)
    if request.param == "notified of trees":
        monkeypatch.setattr(watching, "_WATCHES_TREES", True)
    elif request.param == "silent":
        monkeypatch.setattr(_rust_notify, "RustNotify", lambda _, *rest: real([], *rest))
    elif request.param == "at the limit":
        monkeypatch.setattr(_rust_notify, "RustNotify", refused)
    yield request.param
    until(lambda: observer._thread is None, "the thread to end with the last watch")


@contextmanager
def observing(read, *paths):
    """Gives a function that waits until an observer, which reads only when it is woken, has read some value."""
    seen, is_done = [], False

    def observe():
        while not is_done:
            try:
                seen.append(read())
            except OSError:
                seen.append(None)
            sleeper.watch(paths)
            sleeper.sleep()

    with Sleeper() as sleeper:
        (thread := threading.Thread(target=observe)).start()
        try:
            until(lambda: len(seen) > 1, "the look that follows the start of watching")
            yield lambda value: until(lambda: seen[-1] == value, repr(value))
        finally:
            is_done = True
            sleeper.wake()
            thread.join()


def test_a_file_is_written_replaced_and_removed(disk, tmp_path):
    with observing((file := tmp_path / "a").read_text, file) as sees:
        file.write_text("1")
        sees("1")
        file.write_text("22")
        sees("22")
        (tmp_path / "new").write_text("333")
        (tmp_path / "new").replace(file)
        sees("333")
        file.unlink()
        sees(None)


def test_folders_come_and_are_replaced(disk, tmp_path):
    folder = tmp_path / ("a" if watching._WATCHES_TREES else "a/b/c")  # there, deeper ones are only polled
    with observing(lambda: sorted(os.listdir(folder)), folder) as sees:
        for names in (["1", "2"], ["3", "4"], ["5", "6"]):
            folder.mkdir(parents=True)
            for count, name in enumerate(names, 1):
                (folder / name).touch()
                sees(names[:count])
            shutil.rmtree(tmp_path / "a")
            until(lambda: not os.listdir(tmp_path), "its name to be free")  # Windows keeps it while it is being read


@pytest.mark.parametrize("disk", ["notified of trees"], indirect=True)
def test_the_top_of_a_watched_tree_can_be_removed(disk, tmp_path):
    (folder := tmp_path / "prompts").mkdir()
    (file := folder / "a").touch()
    with observing(file.exists, file):
        shutil.rmtree(folder)
        until(lambda: not os.listdir(tmp_path), "its name to be free")


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_a_link_is_followed_to_wherever_it_leads(disk, tmp_path):
    for name in ("here", "one", "two"):
        (tmp_path / name).mkdir()
    (link := tmp_path / "here" / "link").symlink_to(tmp_path / "one" / "file")
    with observing(link.read_text, link) as sees:
        (tmp_path / "one" / "file").write_text("1")
        sees("1")
        link.unlink()
        link.symlink_to(tmp_path / "two" / "file")
        sees(None)
        (tmp_path / "two" / "file").write_text("22")
        sees("22")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_odd_names_stop_nothing(disk, tmp_path):
    (odd := tmp_path / os.fsdecode(b"\xff")).mkdir()
    (tmp_path / "loop").symlink_to("loop")
    file = tmp_path / "a"
    with observing(file.read_text, file, odd / "file", tmp_path / "a\0b" / "c", tmp_path / "loop" / "d") as sees:
        for text in ("1", "22"):
            (tmp_path / os.fsdecode(b"\xfe" + text.encode())).touch()
            file.write_text(text)
            sees(text)


@pytest.mark.parametrize("disk", ["notified"], indirect=True)
def test_other_files_and_what_is_deeper_wake_nobody(disk, tmp_path):
    (deep := tmp_path / "watched" / "node_modules").mkdir(parents=True)
    with Sleeper() as sleeper, observing((last := tmp_path / "last").exists, last) as sees:
        sleeper.watch([tmp_path / "a", deep.parent])
        assert sleeper.sleep(PATIENCE)
        (tmp_path / "b").touch()
        (deep / "c").touch()
        last.touch()
        sees(True)
        assert not sleeper.sleep(0)
        os.utime(deep.parent, (1, 1))  # a folder's own time does, which is how a run is heralded
        assert sleeper.sleep(PATIENCE)


@pytest.mark.parametrize("disk", ["silent"], indirect=True)
def test_a_change_within_one_tick_of_a_coarse_clock_is_seen_later(disk, tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "_COARSEST_CLOCK_SECONDS", PATIENCE)
    (file := tmp_path / "a").touch()
    with Sleeper() as sleeper:
        sleeper.watch([file])
        assert sleeper.sleep(PATIENCE)
        monkeypatch.setattr(watching, "_COARSEST_CLOCK_SECONDS", 0)  # the tick is over
        assert sleeper.sleep(PATIENCE)


@pytest.mark.parametrize("disk", ["at the limit"], indirect=True)
def test_without_notifications_a_change_puts_its_watch_on_the_alert(disk, tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "_ALERT_SECONDS", PATIENCE)
    with observing((file := tmp_path / "a").read_text, file) as sees:
        file.write_text("1")
        sees("1")
        monkeypatch.setattr(watching, "_UNNOTIFIED", NEVER)
        for text in ("22", "333"):
            file.write_text(text)
            sees(text)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no signals for a thread")
def test_a_signal_that_another_thread_gets_ends_a_sleep():
    began = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGINT)).start()
        Sleeper().sleep(PATIENCE)
    assert time.monotonic() - began < PATIENCE


async def test_a_task_is_woken_from_a_thread_and_misses_nothing_between_waits():
    with Sleeper(listeners := set()) as sleeper:
        assert not await sleeper.wait(0)
        tell_all(listeners)
        assert await sleeper.wait()
        threading.Timer(0.01, tell_all, [listeners]).start()
        assert await sleeper.wait()
    assert not listeners


def test_the_thread_has_ended_before_python_shuts_down(tmp_path):
    program = (
        "import atexit, pathlib, threading; atexit.register(lambda: print(threading.active_count()))\n"
        "from specflow_ls.system.sleeping import Sleeper\n"
        "sleeper = Sleeper(); sleeper.watch([pathlib.Path.cwd()]); sleeper.sleep()"
    )
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "1\n", "")
