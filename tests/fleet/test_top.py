"""stackclew top, driven through tmux."""

import os
import re
import shlex
import signal
import time

import pytest

from fleet.pieces import worker
from harness import STACKCLEW, run, stackclew
from record.recording import MAIN, assert_chain, read_stacks, started, wait_until
from tui.test_viewer import Terminal


@pytest.fixture
def terminal(tmp_path_factory):
    terminal = Terminal(tmp_path_factory.mktemp("top"))
    terminal.folder = terminal.socket.parent
    yield terminal
    terminal.tmux("kill-server", status=None)


def start(terminal, *argv):
    top = shlex.join(map(str, [STACKCLEW, "top", *argv]))
    script = f"TMPDIR=$PWD {top}; echo status $?; exec cat"
    terminal.tmux("new", "-d", "-x", 110, "-y", 30, "-c", terminal.folder, script)


def leftovers(terminal):
    return list(terminal.folder.glob("stackclew-top-*"))


def test_it_follows_the_program_pauses_and_saves_what_it_shows(terminal):
    script = f"""echo noise; {worker()} spin 300; until [ -e go ]; do sleep 0.1; done
        {worker()} fault 1000000 & echo $! >pid; wait"""
    start(terminal, "--window", "1m", "--", "sh", "-c", script)
    terminal.shows("worker!spin", without="noise")
    terminal.press("z")
    paused = terminal.shows("[paused] sh").splitlines()[0]
    (terminal.folder / "go").touch()
    time.sleep(2.2)
    terminal.press("S")
    assert terminal.shows("saved trace.nettrace").splitlines()[0] == paused
    saved = terminal.folder / "trace.nettrace"
    assert_chain(read_stacks(saved), *MAIN, "spin", share=0.99)
    assert re.search(r"in [\d,]+ samples", paused)[0] in stackclew("report", saved).stdout
    terminal.press("z", "/", "worker!fault", "Enter")
    terminal.shows("Trust:", without=" ".join(paused.split()[1:]))
    terminal.press("S")
    terminal.shows("saved trace-2.nettrace")
    terminal.press("q")
    terminal.shows("status 0")
    assert not leftovers(terminal)
    child = (terminal.folder / "pid").read_text().strip()
    wait_until(lambda: run("ps", "-o", "state=", "-p", child, status=None).stdout.strip() in ("", "Z"))


def test_old_samples_leave_the_window_and_a_process_outlives_the_viewer(terminal):
    with started(worker(), "spin", 600000) as process:
        start(terminal, "--window", "1s", "--pid", process.pid)
        terminal.shows(f"pid {process.pid}", "worker!spin")
        process.send_signal(signal.SIGSTOP)
        terminal.shows("Trust:", without="worker!spin")
        process.send_signal(signal.SIGCONT)
        terminal.shows("worker!spin")
        terminal.tmux("kill-server")
        wait_until(lambda: not leftovers(terminal))
        assert os.waitpid(process.pid, os.WNOHANG) == (0, 0)


def test_the_profile_stays_when_the_program_has_ended(terminal):
    start(terminal, "--", worker(), "spin", 100)
    terminal.shows("[ended] worker", "worker!spin")
    terminal.press("q")
    terminal.shows("status 0")


def test_a_failure_to_start_is_told(terminal):
    start(terminal, "--", "no-such-program")
    terminal.shows("cannot run no-such-program", "status 1")
    assert not leftovers(terminal)
    assert "needs a terminal" in stackclew("top", "--", "true", status=1).stderr
