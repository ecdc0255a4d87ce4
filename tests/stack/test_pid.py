"""`stack --pid`."""

import os
import platform
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import STACKCLEW, run, stackclew
from stack.waiting import GDB, assert_agrees_with_gdb, build, own_functions, stack, started


def status_of(pid, key):
    return re.search(rf"^{key}:\s(\w+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)[1]


def await_status(pid, key, wanted):
    deadline = time.monotonic() + 30
    while status_of(pid, key) not in wanted:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_threads_agree_with_gdb_and_equal_ones_are_grouped(waiter):
    with started(waiter, "pause", 20) as process:
        await_status(process.pid, "State", "S")
        result = stack("--pid", process.pid)
        assert_agrees_with_gdb(result, "-p", process.pid)
    main, workers = result["stacks"]
    assert (result["pid"], result["name"]) == (process.pid, "waiter")
    assert own_functions(main) == ["act", "main"]
    assert [thread["name"] for thread in workers["threads"]] == ["worker"] * 20


def test_text_is_innermost_first_with_lines(waiter):
    with started(waiter, "pause", 2) as process:
        await_status(process.pid, "State", "S")
        text = stackclew("stack", process.pid).stdout
    assert text.startswith(f"Process {process.pid} (waiter), 3 threads\n\nThread {process.pid} (waiter)\n#0 ")
    assert re.search(r"\n#1 +0x\w+ waiter!act at \S+/waiter.c:\d+\n#2 +0x\w+ waiter!main at ", text)
    assert re.search(r"\n\n2 threads: \d+, \d+ \(worker\)\n", text)


@pytest.mark.skipif(platform.machine() == "aarch64", reason="a return address in a register needs a stop")
@pytest.mark.parametrize("flags", [[], ["-O0"], ["-fno-omit-frame-pointer"]])
def test_a_sleeping_thread_is_not_even_woken(tmp_path, flags):
    with started(build(tmp_path / "waiter", *flags), "pause") as process:
        await_status(process.pid, "State", "S")
        before = status_of(process.pid, "voluntary_ctxt_switches")
        result = stack("--pid", process.pid)
        assert status_of(process.pid, "voluntary_ctxt_switches") == before
        assert_agrees_with_gdb(result, "-p", process.pid)


def test_a_frame_whose_size_depends_on_the_path_gets_its_true_caller(tmp_path):
    one_call = "-freorder-blocks-algorithm=simple"  # Or each path gets a copy of it.
    with started(build(tmp_path / "waiter", "-fno-omit-frame-pointer", one_call), "alloca") as process:
        await_status(process.pid, "State", "S")
        [asleep] = stack("--pid", process.pid)["stacks"]
    assert asleep["whole"] and own_functions(asleep) == ["wait_under_alloca", "act", "main"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root is sure to have perf events")
def test_a_thread_that_is_on_a_cpu_is_not_stopped(waiter):
    with started(waiter, "spin") as process:

        def is_read_without_a_stop():
            before = status_of(process.pid, "voluntary_ctxt_switches")
            assert own_functions(stack("--pid", process.pid)["stacks"][0])[-2:] == ["act", "main"]
            return status_of(process.pid, "voluntary_ctxt_switches") == before

        assert any(is_read_without_a_stop() for _ in range(100))


def test_a_thread_that_must_be_stopped_sees_no_eintr(waiter):
    with started(waiter, "epoll") as process:
        await_status(process.pid, "State", "S")
        before = status_of(process.pid, "voluntary_ctxt_switches")
        assert own_functions(stack("--pid", process.pid)["stacks"][0]) == ["wait_for_input", "act", "main"]
        assert status_of(process.pid, "voluntary_ctxt_switches") != before
        assert process.communicate("\n")[0] == "epoll_wait gave 1\n"


def test_a_deep_running_thread_is_whole_and_runs_on(waiter):
    with started(waiter, "deep") as process:
        [deep] = stack("--pid", process.pid)["stacks"]
        assert (status_of(process.pid, "State"), status_of(process.pid, "TracerPid")) == ("R", "0")
    assert deep["whole"] and own_functions(deep).count("descend") == 5001


def test_a_stopped_process_stays_stopped(waiter):
    with started(waiter, "epoll") as process:
        process.send_signal(signal.SIGSTOP)
        await_status(process.pid, "State", "T")
        assert stack("--pid", process.pid)["stacks"][0]["whole"]
        await_status(process.pid, "State", "T")


def test_the_program_runs_on_if_stackclew_is_killed_while_it_is_stopped(waiter):
    with started(waiter, "deep") as process:
        before_release = ["-ex", "break clew_tracee_release", "-ex", "run"]
        look = ["-ex", f"shell grep State /proc/{process.pid}/status", "-ex", "kill"]
        gdb = ["gdb", "-nx", "-batch", *before_release, *look]
        assert "tracing stop" in run(*gdb, "--args", STACKCLEW, "stack", "--pid", process.pid).stdout
        await_status(process.pid, "State", "R")


def test_an_uninterruptible_thread_has_its_stack(waiter):
    with started(waiter, "vfork") as process:
        await_status(process.pid, "State", "D")
        [stuck] = stack("--pid", process.pid)["stacks"]
    assert "vfork" in stuck["frames"][0]["function"]


def test_a_process_that_a_debugger_holds_is_read_all_the_same(waiter):
    with started(waiter, "pause", 2) as process:
        ours = f"shell {STACKCLEW} stack --pid {process.pid}"
        text = run("gdb", *GDB, "-p", process.pid, "-ex", ours).stdout
    assert "waiter!act" in text and "waiter!worker" in text and "BROKEN" not in text


def test_the_first_thread_may_have_ended(waiter):
    with started(waiter, "leave", 2) as process:
        await_status(process.pid, "State", "Z")
        [workers] = stack("--pid", process.pid)["stacks"]
    assert workers["whole"] and own_functions(workers) == ["worker"] and len(workers["threads"]) == 2


def test_a_deleted_program_keeps_its_names_and_a_name_stays_text(tmp_path):
    program = build(tmp_path / "red\x1b[31m")
    with started(program, "spin") as process:
        program.unlink()
        text = stackclew("stack", "--pid", process.pid).stdout
    assert "red\\x1b[31m!act" in text and "\x1b" not in text


def test_refusals_name_the_cause():
    with subprocess.Popen(["true"]) as zombie:
        await_status(zombie.pid, "State", "Z")
        assert "it has ended" in stackclew("stack", "--pid", zombie.pid, status=1).stderr
    assert f"there is no process {zombie.pid}" in stackclew("stack", "--pid", zombie.pid, status=1).stderr
    for arguments in ([], ["--pid", 1, "--core", "core"], ["--pid", 1, "program"], ["--pid", "one"]):
        stackclew("stack", *arguments, status=2)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_another_users_process_needs_sudo(waiter):
    with started(waiter, "pause") as process, tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        done = run(shutil.copy(STACKCLEW, folder), "stack", "--pid", process.pid, user=65534, status=1)
    assert "is another user's" in done.stderr and "sudo" in done.stderr
