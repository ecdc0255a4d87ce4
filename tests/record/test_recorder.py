"""How `record` starts and ends, and what it leaves alone."""

import json
import os
import pty
import pwd
import re
import resource
import shutil
import signal
import stat
import time
from pathlib import Path

import pytest

from harness import STACKCLEW, run, stackclew
from record.recording import (
    MAIN,
    as_ordinary_user,
    assert_chain,
    build,
    cpu_ms,
    holding,
    needs_perf_events,
    needs_root,
    open_folder,
    public_stackclew,
    read_stacks,
    started,
    wait_for_samples,
    wait_until,
)

UNUSED_GROUP = 59876


def is_finished(recording):
    return "is truncated" not in stackclew("report", recording).stderr


def own_cgroups(pid):
    return list(Path("/sys/fs/cgroup").glob(f"**/stackclew-{pid}"))


def test_the_command_keeps_its_streams_and_status(tmp_path):
    script = "cat; echo to-stderr >&2; exit 7"
    done = stackclew("record", "-q", "--", "sh", "-c", script, input="text", cwd=tmp_path, status=7)
    assert (done.stdout, done.stderr) == ("text", "to-stderr\n")


def test_the_command_inherits_what_it_would_alone(tmp_path):
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 4000))

    for probe in (
        ["grep", "-E", "^Sig(Blk|Ign)|open files", "/proc/self/status", "/proc/self/limits"],
        ["ls", "/proc/self/fd"],
        ["env"],
    ):
        alone = run(*probe, cwd=tmp_path, preexec_fn=prepare).stdout
        assert (
            stackclew("record", "--no-jit-flags", "--", *probe, cwd=tmp_path, preexec_fn=prepare).stdout
            == alone
        )


def test_a_command_that_is_killed_ends_the_recorder_alike(tmp_path):
    stackclew("record", "--", "sh", "-c", "kill -SEGV $$", cwd=tmp_path, status=-signal.SIGSEGV)
    assert is_finished(tmp_path / "trace.nettrace")


def test_the_summary_names_the_file_and_the_next_command(tmp_path):
    text = stackclew("record", "-o", "my trace.nettrace", "--", build("shapes"), "plain", cwd=tmp_path).stderr
    samples = int(re.search(r"(\d+) samples in .* [\d.]+% whole stacks, 0 lost", text)[1])
    report = stackclew("report", tmp_path / "my trace.nettrace", "--format", "json")
    assert samples == json.loads(report.stdout)["count"]
    assert "stackclew report 'my trace.nettrace'" in text
    assert "\033" not in text


def test_a_terminal_gets_a_status_line(tmp_path):
    terminal, line = pty.openpty()
    command = [STACKCLEW, "record", "--", build("shapes"), "forever"]
    with started(*command, cwd=tmp_path, stderr=line, env={**os.environ, "TERM": "xterm"}):
        shown = b""
        while not re.search(rb"\[\d+ s, \d+ samples, [\d.]+% whole\]", shown):
            shown += os.read(terminal, 1000)
            assert len(shown) < 5000


def test_a_recording_is_private_and_holds_no_secrets(tmp_path):
    environment = {**os.environ, "PASSWORD": "hunter2-in-environment"}
    command = ["--", build("shapes"), "plain", "hunter2-in-arguments"]
    stackclew("record", *command, cwd=tmp_path, env=environment, umask=0)
    recording = tmp_path / "trace.nettrace"
    assert stat.S_IMODE(recording.stat().st_mode) == 0o600
    assert b"hunter2" not in recording.read_bytes().replace(b"\0", b"")


def test_arguments_are_kept_on_request(tmp_path):
    stackclew("record", "--arguments", "--", build("shapes"), "linger", "a b", cwd=tmp_path)
    assert any(
        stack.process.endswith("shapes linger a b") for stack in read_stacks(tmp_path / "trace.nettrace")
    )


def test_a_default_name_never_replaces_a_recording(tmp_path):
    (tmp_path / "trace.nettrace").write_text("earlier")
    assert "trace-2.nettrace" in stackclew("record", "--", "true", cwd=tmp_path).stderr
    assert (tmp_path / "trace.nettrace").read_text() == "earlier"


@pytest.mark.parametrize(
    "target, status, message",
    [
        (["--", "no-such-program"], 127, "cannot run no-such-program"),
        (["--", "ls -l"], 127, "leave out the quotes"),
        (["--", "/usr"], 126, "it is a folder"),
        (["--", "./a.nettrace"], 126, "chmod +x"),
        (["-e", "page-fualts", "--", "true"], 1, "did you mean page-faults?"),
        (["-o", "a.html", "--", "true"], 2, "stackclew export FILE -o a.html"),
        (["--", "/dev/null"], 126, "Permission denied"),
        (["--pid", "4194303"], 1, "no process 4194303"),
        (["-F", "0", "--", "true"], 2, "-F takes a whole number"),
    ],
)
def test_a_failed_start_leaves_the_earlier_recording(tmp_path, target, status, message):
    (tmp_path / "a.nettrace").write_text("earlier")
    assert message in stackclew("record", "-o", "a.nettrace", *target, cwd=tmp_path, status=status).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.nettrace", "earlier")]


def test_a_link_is_neither_followed_nor_replaced(tmp_path):
    (tmp_path / "target").write_text("earlier")
    (tmp_path / "link").symlink_to("target")
    assert "is a link" in stackclew("record", "-o", "link", "--", "true", cwd=tmp_path, status=1).stderr
    assert (tmp_path / "link").is_symlink() and (tmp_path / "target").read_text() == "earlier"


def test_waiting_for_the_reader_of_a_fifo_can_be_ended(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    done = run(
        "timeout", "0.5", STACKCLEW, "record", "-o", "fifo", "--", "echo", "ran", cwd=tmp_path, status=124
    )
    assert done.stdout == ""


def test_a_pipe_ends_when_the_command_closes_it(tmp_path):
    with started(STACKCLEW, "record", "--", "sh", "-c", "exec >&-; sleep 60", cwd=tmp_path) as recorder:
        assert recorder.stdout.read() == "" and recorder.poll() is None


def test_the_command_does_not_run_without_a_place_for_the_file(tmp_path):
    done = stackclew("record", "-o", tmp_path / "missing/a.nettrace", "--", "echo", "ran", status=1)
    assert done.stdout == "" and "missing/a.nettrace" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_finishes_the_file_and_reaches_the_command(tmp_path, number):
    with started(STACKCLEW, "record", "--", build("shapes"), "forever", cwd=tmp_path) as recorder:
        pid = int(recorder.stdout.readline())
        wait_until(lambda: cpu_ms(pid) >= 100)
        recorder.send_signal(number)
        assert recorder.wait(60) == -number
    assert is_finished(tmp_path / "trace.nettrace")
    assert_chain(read_stacks(tmp_path / "trace.nettrace"), *MAIN, "leaf")
    assert not own_cgroups(pid)


@pytest.mark.parametrize("name", ["a.nettrace", "a.nettrace.zst"])
def test_a_killed_recorder_leaves_a_named_recording_and_a_living_program(tmp_path, name):
    with started(STACKCLEW, "record", "-o", name, "--", build("shapes"), "serve", cwd=tmp_path) as recorder:
        pid = int(recorder.stdout.readline())
        print(file=recorder.stdin, flush=True)
        assert recorder.stdout.readline() == "done\n"
        wait_for_samples(tmp_path / name, "leaf")
        recorder.kill()
        print(file=recorder.stdin, flush=True)
        assert recorder.stdout.readline() == "done\n"
    assert not is_finished(tmp_path / name)
    assert_chain(read_stacks(tmp_path / name), ".*", "worker", "leaf", least=1)
    wait_until(lambda: stackclew("record", "--", "true", cwd=tmp_path) and not own_cgroups(pid))


def test_a_full_disk_stops_the_recording_and_not_the_program(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30000, 30000))

    command = [
        STACKCLEW,
        "record",
        "--",
        "sh",
        "-c",
        f"{build('shapes')} plain; sleep 1; g++ -fsyntax-only -xc++ - && echo finished",
    ]
    done = run(*command, input="#include <regex>", cwd=tmp_path, preexec_fn=limit_files, status=1)
    assert done.stdout == "finished\n" and "File too large" in done.stderr
    assert_chain(read_stacks(tmp_path / "trace.nettrace"), *MAIN, "leaf")


def test_the_duration_ends_the_recording_and_the_command_runs_on(tmp_path):
    with started(
        STACKCLEW, "record", "--duration", "100ms", "--", "sh", "-c", "read line; exit 3", cwd=tmp_path
    ) as recorder:
        assert any("waiting for sh" in line for line in recorder.stderr)
        assert is_finished(tmp_path / "trace.nettrace")
        recorder.stdin.close()
        assert recorder.wait(60) == 3


@pytest.mark.parametrize("rate", [100, 4000])
def test_weights_are_time_at_any_rate(tmp_path, rate):
    stackclew("record", "-F", rate, "--", build("shapes"), "plain", cwd=tmp_path)
    assert 70 <= holding(read_stacks(tmp_path / "trace.nettrace", "--unit", "ms"), "leaf").total() <= 200


@pytest.mark.parametrize(
    "user", [pytest.param(False, marks=needs_root), pytest.param(True, marks=needs_perf_events)]
)
def test_attaching_follows_later_threads_and_ends_with_the_process(user):
    folder, how = open_folder(), as_ordinary_user() if user else {}
    with started(build("shapes"), "serve", **how) as server:
        server.stdout.readline()
        with started(public_stackclew(), "record", "--pid", server.pid, cwd=folder, **how) as recorder:
            assert "Ctrl-C" in recorder.stderr.readline()
            server.communicate("\n\n")
            assert recorder.wait(60) == 0
    stacks = read_stacks(folder / "trace.nettrace")
    assert_chain(stacks, "_*clone3?", "start_thread", "worker", "leaf", least=150)
    assert len({stack.tid for stack in holding(stacks, "leaf")}) == 2


def attach_and_serve(server, rounds, folder):
    pid = int(server.stdout.readline())
    with started(STACKCLEW, "record", "-o", "a.nettrace", "--pid", pid, cwd=folder) as recorder:
        assert "Ctrl-C" in recorder.stderr.readline()
        server.communicate("\n" * rounds)
        assert recorder.wait(60) == 0
    return read_stacks(folder / "a.nettrace")


@needs_perf_events
def test_attaching_to_a_process_whose_first_thread_has_ended(tmp_path):
    with started(build("shapes"), "serve-without-leader") as server:
        wait_until(lambda: "zombie" in Path(f"/proc/{server.pid}/status").read_text())
        stacks = attach_and_serve(server, 1, tmp_path)
    assert_chain(stacks, "_*clone3?", "start_thread", "worker", "leaf")
    assert {stack.process.split()[1] for stack in stacks} == {"shapes"}


@needs_root
def test_attaching_in_a_cgroup_gives_short_threads_their_share_and_others_none(tmp_path):
    shapes = build("shapes")
    script = f"{shapes} forever >/dev/null & {shapes} serve-briefly; kill $!"
    in_own_cgroup = [STACKCLEW, "record", "-F", 1, "-o", "/dev/null", "--"]
    with started(*in_own_cgroup, "sh", "-c", script) as server:
        stacks = attach_and_serve(server, 500, tmp_path)
    assert holding(stacks, "worker").total() > 0.6 * 500 * 0.3
    assert len({stack.process for stack in stacks}) == 1


@needs_root
@pytest.mark.parametrize("start", ["exec ", ""], ids=["itself", "its child"])
def test_a_process_that_leaves_the_cgroup_is_followed(tmp_path, start):
    leave = "echo $$ >$(dirname $(find /sys/fs/cgroup -name stackclew-$$))/cgroup.procs"
    script = f"{leave} && {start}{build('shapes')} forever; exit 1"
    with started(STACKCLEW, "record", "--", "sh", "-c", script, cwd=tmp_path) as recorder:
        pid = int(recorder.stdout.readline())
        assert "stackclew-" not in Path(f"/proc/{pid}/cgroup").read_text()
        wait_for_samples(tmp_path / "trace.nettrace", "leaf")
    stacks = read_stacks(tmp_path / "trace.nettrace")
    assert_chain(stacks, *MAIN, "leaf", least=1)
    assert {stack.process.split()[1] for stack in holding(stacks, "leaf")} == {"shapes"}


@needs_root
def test_another_users_process_is_refused_with_the_remedy():
    with started("sleep", "60") as sleeper:
        done = run(
            public_stackclew(),
            "record",
            "--pid",
            sleeper.pid,
            cwd=open_folder(),
            status=1,
            **as_ordinary_user(),
        )
    assert "sudo" in done.stderr


@needs_root
def test_under_sudo_the_command_and_the_file_are_the_callers():
    nobody, folder = pwd.getpwnam("nobody"), open_folder()
    environment = {**os.environ, "SUDO_UID": str(nobody.pw_uid), "SUDO_GID": str(nobody.pw_gid)}
    assert stackclew("record", "--", "id", "-un", cwd=folder, env=environment).stdout == "nobody\n"
    assert (folder / "trace.nettrace").stat().st_uid == nobody.pw_uid
    assert stackclew("record", "--as-root", "--", "id", "-un", cwd=folder, env=environment).stdout == "root\n"


@needs_perf_events
def test_samples_lost_while_the_recorder_is_stopped_are_counted(tmp_path):
    with started(
        STACKCLEW, "record", "--sampler", "perf", "--", build("shapes"), "forever", cwd=tmp_path
    ) as recorder:
        pid = int(recorder.stdout.readline())
        recorder.send_signal(signal.SIGSTOP)
        wait_until(lambda: cpu_ms(pid) >= 400)
        recorder.send_signal(signal.SIGCONT)
        recorder.terminate()
        lost = int(re.search(r"(\d+) lost", recorder.communicate()[1])[1])
    assert lost >= 100
    assert re.search(
        rf"\b{lost}\b.* lost", stackclew("report", tmp_path / "trace.nettrace").stdout.replace(",", "")
    )


@needs_perf_events
def test_little_locked_memory_is_enough():
    def limit_locked_memory():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (65536, 65536))

    folder = open_folder()
    run(
        public_stackclew(),
        "record",
        "--",
        build("shapes"),
        "plain",
        cwd=folder,
        preexec_fn=limit_locked_memory,
        **as_ordinary_user(),
    )
    assert_chain(read_stacks(folder / "trace.nettrace"), *MAIN, "leaf", least=5)


@needs_root
@pytest.mark.parametrize("shift_s", [-5, 100000])
def test_a_time_namespace_shifts_no_sample(tmp_path, shift_s):
    shifted = ["unshare", "--time", "--fork", f"--monotonic={shift_s}", STACKCLEW, "record"]
    start = time.monotonic()
    run(*shifted, "--", build("shapes"), "thread", cwd=tmp_path)
    within = ["--start", 1, "--end", 1000 * (time.monotonic() - start)]
    report = stackclew("report", "trace.nettrace", "--format", "json", *within, cwd=tmp_path)
    assert json.loads(report.stdout)["total"] > 100


@needs_root
def test_the_proc_of_another_pid_namespace_is_refused(tmp_path):
    done = run("unshare", "--pid", "--fork", STACKCLEW, "record", "--", "echo", "ran", cwd=tmp_path, status=1)
    assert done.stdout == "" and "--mount-proc" in done.stderr


@pytest.fixture
def privileged_shapes():
    """It is set-group-ID, to a group that owns nothing."""
    program = Path(shutil.copy(build("shapes"), open_folder()))
    os.chown(program, 0, UNUSED_GROUP)
    program.chmod(0o2755)
    return program


@needs_root
@pytest.mark.parametrize("through", [[], ["env"]], ids=["at once", "later"])
def test_root_follows_a_privileged_program_without_a_cgroup(tmp_path, privileged_shapes, through):
    with started(
        STACKCLEW, "record", "--no-cgroup", "--", *through, privileged_shapes, "forever", cwd=tmp_path
    ) as recorder:
        recorder.stdout.readline()
        wait_for_samples(tmp_path / "trace.nettrace", "leaf")
    assert_chain(read_stacks(tmp_path / "trace.nettrace"), *MAIN, "leaf", least=1)


@needs_root
@needs_perf_events
def test_a_user_is_told_that_a_privileged_program_is_not_sampled(privileged_shapes):
    done = run(
        public_stackclew(),
        "record",
        "--",
        privileged_shapes,
        "linger",
        cwd=open_folder(),
        **as_ordinary_user(),
    )
    assert "privileged program, and was not sampled from then on: sudo" in done.stderr
