"""`record` under a seccomp filter that refuses perf events."""

import os
import platform
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import STACKCLEW, run, stackclew
from ptrace.sampling import FLAGS, PROGRAMS, build_programs, stacks, time_in

NOBODY = 65534
IS_X86 = platform.machine() == "x86_64"
DELICATE = ["delicate", "delicate-32"] if IS_X86 else ["delicate"]
OFTEN = ("-F", 2000)
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


@pytest.fixture(scope="module")
def folder():
    """One that any user may enter and write to, with the programs and a copy of stackclew."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        shutil.copy(STACKCLEW, name)
        build_programs(Path(name))
        if IS_X86:  # The kernel's headers serve both word sizes.
            narrow = ["-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"]
            run("gcc", *FLAGS, *narrow, "-o", Path(name) / "delicate-32", PROGRAMS / "delicate.c")
        yield Path(name)


def recorder(*command, options=()):
    words = ["./without_perf", "./stackclew", "record", "--no-jit-flags", "-o", "out.nettrace", *options]
    return [str(word) for word in (*words, "--", *command)]


def record(folder, *command, options=(), user=None, **more):
    (folder / "out.nettrace").unlink(missing_ok=True)
    return run(*recorder(*command, options=options), cwd=folder, user=user, **more)


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]


def await_state(pid, states):
    deadline = time.monotonic() + 30
    while state_of(pid) not in states:
        assert time.monotonic() < deadline, f"{pid} is in state {state_of(pid)}"
        time.sleep(0.01)


@pytest.mark.parametrize("user", [None, pytest.param(NOBODY, marks=as_root)])
def test_it_falls_back_says_so_and_weighs_by_cpu_time(folder, user):
    said = record(folder, "./shares", user=user).stderr
    assert "sampled through ptrace; sudo" in said
    recorded = stacks(folder)
    for function, truth in (("much", 300), ("little", 100), ("naps", 200)):
        assert time_in(recorded, function) == pytest.approx(truth, rel=0.5)
    assert time_in(recorded, "usleep") < time_in(recorded, "naps") / 2
    for frames, _ in recorded:
        assert "burn" not in frames or frames[2] in ("_start", "clone3")


def test_threads_that_are_shorter_than_a_tick_get_their_time(folder):
    record(folder, "./shares", "brief")
    assert time_in(stacks(folder), "brief") == pytest.approx(300, rel=0.6)


@pytest.mark.parametrize("descriptors", [None, 100])
def test_one_thread_that_wakes_among_thousands_gets_its_time(folder, descriptors):
    def limit():
        if descriptors:
            resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))

    record(folder, "./shares", "crowd", preexec_fn=limit)
    assert time_in(stacks(folder), "after_long_sleep") == pytest.approx(200, rel=0.3)


def test_the_child_of_a_thread_that_has_ended_is_followed(folder):
    record(folder, "./shares", "bequest")
    assert time_in(stacks(folder), "little") == pytest.approx(100, rel=0.5)


def test_a_stack_of_megabytes_under_a_handler_on_another_stack_is_whole(folder):
    record(folder, "./shares", "deep")
    in_handler = [frames for frames, _ in stacks(folder) if "handler" in frames]
    assert in_handler
    assert all(frames[2] == "_start" and frames.count("descend") == 3000 for frames in in_handler)


def test_children_and_orphans_are_followed(folder):
    record(folder, "sh", "-c", "./shares little; (./shares little &) | cat; exec ./shares little")
    in_little = [(frames, ms) for frames, ms in stacks(folder) if "little" in frames]
    assert len({frames[0] for frames, _ in in_little}) == 3
    assert all(frames[0].startswith("Process shares ") for frames, _ in in_little)


@pytest.mark.parametrize(
    "what", ["waits", "interruptions", "signals", "devices", "pipe", "socket", "batches"]
)
@pytest.mark.parametrize("program", DELICATE)
def test_system_calls_and_signals_are_undisturbed(folder, program, what):
    done = record(folder, f"./{program}", what, options=OFTEN)
    assert done.stdout == "undisturbed\n"
    assert "sampled through ptrace" in done.stderr


def test_a_cut_write_is_finished_after_the_recording_has_ended(folder):
    command = ["env", "DELICATE_STALL=1", "./delicate", "pipe"]
    assert record(folder, *command, options=[*OFTEN, "--duration", 0.2]).stdout == "undisturbed\n"


def test_exec_from_one_of_several_running_threads(folder):
    done = record(folder, "./delicate", "thread-exec", "/bin/true", options=OFTEN)
    assert done.stdout == "undisturbed\n" and "not sampled" not in done.stderr


@as_root
@pytest.mark.parametrize("program", DELICATE)
def test_a_setuid_program_gets_its_privileges(folder, program):
    if os.statvfs(folder).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    for name in (program, "shares"):
        shutil.copy(folder / name, folder / f"setuid-{name}")
        os.chown(folder / f"setuid-{name}", NOBODY - 1, NOBODY)
        os.chmod(folder / f"setuid-{name}", 0o4755)
    (folder / "out.nettrace").unlink(missing_ok=True)
    # An ordinary user can install a filter only by giving up setuid programs, so root installs it.
    script = f"./delicate exec ./setuid-{program} && ./setuid-shares little"
    filter, *rest = recorder("sh", "-c", script, options=OFTEN)
    done = run(
        filter, "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *rest, cwd=folder
    )
    assert done.stdout == "undisturbed\n"
    assert "setuid-shares was not sampled: it is setuid" in done.stderr


def test_a_debugger_is_left_alone(folder):
    gdb = ["gdb", "-nx", "-batch", "-ex", "break little", "-ex", "run", "-ex", "continue"]
    done = record(folder, *gdb, "--args", "./shares", "little", options=OFTEN)
    assert "Breakpoint 1, little" in done.stdout and "exited normally" in done.stdout
    assert "gdb was not sampled: it is a debugger" in done.stderr


def test_leak_sanitizer_is_left_alone_unless_it_is_off(folder):
    run("gcc", *FLAGS, "-fsanitize=address", "-o", folder / "sanitized", PROGRAMS / "shares.c")
    done = record(folder, "./sanitized", "little", options=OFTEN)
    assert "sanitized was not sampled: LeakSanitizer" in done.stderr and "fatal error" not in done.stderr
    record(folder, "env", "ASAN_OPTIONS=detect_leaks=0", "./sanitized", "little")
    assert time_in(stacks(folder), "little")


@pytest.mark.parametrize("ending, status", [("exit 7", 7), ("kill -TERM $$", -signal.SIGTERM)])
def test_the_exit_status_is_the_commands(folder, ending, status):
    busy = "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done"
    record(folder, "sh", "-c", f"{busy}; {ending}", options=OFTEN, status=status)


@pytest.fixture
def busy_shell(folder):
    """The recorder, and the pid of a shell that runs until the file `enough` exists."""
    for name in ("enough", "out.nettrace"):
        (folder / name).unlink(missing_ok=True)
    command = recorder("sh", "-c", "echo $$; until [ -e enough ]; do :; done; echo finished", options=OFTEN)
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True, process_group=0) as process:
        try:
            yield process, int(process.stdout.readline())
        finally:
            (folder / "enough").touch()
            process.send_signal(signal.SIGCONT)


def test_a_stopped_program_stays_stopped_and_a_stopped_job_goes_on(folder, busy_shell):
    process, pid = busy_shell
    for _ in range(10):
        os.kill(pid, signal.SIGSTOP)
        await_state(pid, "T")
        time.sleep(0.01)
        assert state_of(pid) in "Tt"
        os.kill(pid, signal.SIGCONT)
        await_state(pid, "R")
        os.killpg(process.pid, signal.SIGTSTP)
        await_state(process.pid, "T")
        await_state(pid, "Tt")
        os.killpg(process.pid, signal.SIGCONT)
        await_state(pid, "R")
    (folder / "enough").touch()
    assert process.stdout.read() == "finished\n" and process.wait() == 0


def test_the_program_survives_a_recorder_that_dies_in_the_middle_of_a_sample(folder, busy_shell):
    process, pid = busy_shell
    deadline = time.monotonic() + 60
    while True:
        process.send_signal(signal.SIGSTOP)
        await_state(process.pid, "T")
        if f"TracerPid:\t{process.pid}\n" in Path(f"/proc/{pid}/status").read_text():
            break
        assert time.monotonic() < deadline
        process.send_signal(signal.SIGCONT)
        time.sleep(0.002)
    process.kill()
    (folder / "enough").touch()
    assert process.stdout.read() == "finished\n"


def test_what_ptrace_cannot_do_is_refused_with_the_remedy(folder):
    said = record(folder, "true", options=["--sampler", "perf"], status=1).stderr
    assert "seccomp filter forbids perf_event_open" in said
    said = stackclew("record", "--sampler", "ptrace", "--pid", os.getpid(), cwd=folder, status=1).stderr
    assert "only the CPU time of a command" in said
