"""Whatever goes wrong around a recording, the program is unharmed, and what was sampled is kept."""

import os
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import SANITIZED, STACKCLEW, run, stackclew
from record.recording import (
    MAIN,
    assert_chain,
    build,
    needs_kernel_sampler,
    needs_root,
    read_stacks,
    started,
    wait_until,
)

SAMPLERS = [pytest.param("bpf", marks=needs_root), pytest.param("perf", marks=needs_kernel_sampler)]
THREAD = ("_*clone3?", "start_thread", "worker")


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    program = tmp_path_factory.mktemp("faults") / "target"
    source = Path(__file__).parent / "programs/target.c"
    run("gcc", "-O2", "-fno-optimize-sibling-calls", "-pthread", source, "-o", program)
    return program


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stacks():
    return read_stacks("trace.nettrace")


def test_a_closed_pipe_for_its_messages(target):
    reading, writing = os.pipe()
    os.close(reading)
    with started(STACKCLEW, "record", "--", target, "spin", stderr=writing) as recorder:
        os.close(writing)
        assert recorder.communicate(timeout=60)[0] == "done\n"
        assert recorder.returncode == 0
    assert_chain(stacks(), *MAIN, "spin")


def test_a_closed_pipe_for_its_file(target):
    os.mkfifo("pipe")
    with started(STACKCLEW, "record", "-o", "pipe", "--", target, "threads") as recorder:
        with open("pipe", "rb"):
            recorder.stdout.readline()
        output, messages = recorder.communicate("\n", timeout=60)
    assert (output, recorder.returncode) == ("done\n", 1) and "Broken pipe" in messages


def test_closed_standard_streams(target):
    run("sh", "-c", f"{STACKCLEW} record -- {target} spin <&- >&- 2>&-")
    assert_chain(stacks(), *MAIN, "spin")
    assert stackclew("report", "trace.nettrace").stderr == ""


@pytest.mark.skipif(SANITIZED, reason="the sanitizers need descriptors of their own")
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_few_descriptors_give_a_right_recording_or_the_reason(target, sampler):
    """From too few to start, up to the first number that gives no complaint."""
    for limit in range(5, 100 + 4 * os.cpu_count()):
        done = stackclew(
            *["record", "--sampler", sampler, "-o", "trace.nettrace", "--", target, "spin"],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)),
            status=None,
        )
        assert done.returncode in (0, 1) and (done.returncode or done.stdout == "done\n")
        if "descriptors" not in done.stderr and "Too many open files" not in done.stderr:
            break
    assert done.returncode == 0, done.stderr
    assert_chain(stacks(), *MAIN, "spin")


@needs_root
def test_bpf_refused(target):
    denied = ["setpriv", "--bounding-set=-bpf,-sys_admin", "--inh-caps=-all", STACKCLEW, "record"]
    refusal = run(*denied, "--sampler", "bpf", "--", target, "spin", status=1)
    assert refusal.stdout == "" and "BPF" in refusal.stderr
    assert "the kernel copied 64 KB" in run(*denied, "--", target, "spin").stderr
    assert_chain(stacks(), *MAIN, "spin")


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_recorder_killed_at_any_moment(target, sampler):
    """The program runs to its end or not at all, and a file that has been begun opens."""
    outputs = set()
    for delay_ms in 0, 5, 10, 20, 40, 80, None:
        path = Path(f"{delay_ms}.nettrace")
        with started(STACKCLEW, "record", "--sampler", sampler, "-o", path, "--", target, "spin") as recorder:
            if delay_ms is None:
                wait_until(lambda: path.exists() and path.stat().st_size)
            else:
                time.sleep(delay_ms / 1000)
            recorder.kill()
            outputs.add(recorder.stdout.read())
        if path.exists() and path.stat().st_size:
            stackclew("report", path)
    assert {"done\n"} <= outputs <= {"", "done\n"}


@needs_root
def test_a_recorder_that_is_stopped_for_a_while_loses_nothing():
    with started(STACKCLEW, "record", "--sampler", "bpf", "--", build("shapes"), "serve") as recorder:
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGSTOP)
        for _ in range(3):
            print(file=recorder.stdin, flush=True)
            assert recorder.stdout.readline() == "done\n"
        recorder.send_signal(signal.SIGCONT)
        assert " 0 lost" in recorder.communicate(timeout=60)[1]
    assert_chain(stacks(), *THREAD, "leaf", least=0.9 * 3 * 120)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_target_that_exits_during_attach(sampler):
    for life_ms in 0, 2, 5, 10, 20, 50, 100:
        with started("sleep", life_ms / 1000) as sleeper:
            done = stackclew("record", "--sampler", sampler, "--pid", sleeper.pid, status=None, timeout=30)
            assert sleeper.wait() == 0
        assert done.returncode == 0 or f"there is no process {sleeper.pid}" in done.stderr
    for recording in Path().iterdir():
        assert "cut short" not in stackclew("report", recording).stderr


@pytest.mark.parametrize("sampler", [*SAMPLERS, "ptrace"])
def test_5000_threads(target, sampler):
    assert (
        stackclew("record", "--sampler", sampler, "--", target, "threads", input="\n").stdout
        == "ready\ndone\n"
    )
    assert_chain(stacks(), *THREAD, "spin", least=100)


def test_attaching_to_5000_threads(target):
    """Each thread takes two descriptors for each CPU."""
    has_room = resource.getrlimit(resource.RLIMIT_NOFILE)[1] > 2 * 5050 * os.cpu_count()
    with started(target, "threads") as server:
        server.stdout.readline()
        with started(STACKCLEW, "record", "--pid", server.pid) as recorder:
            assert ("Ctrl-C" if has_room else "raise 'ulimit -Hn'") in recorder.stderr.readline()
            assert server.communicate("\n")[0] == "done\n"
            assert recorder.wait(60) == (0 if has_room else 1)
    if has_room:
        assert_chain(stacks(), *THREAD, "spin", least=100)


@pytest.mark.parametrize("sampler", [*SAMPLERS, "ptrace"])
def test_a_storm_of_forks(target, sampler):
    assert stackclew("record", "--sampler", sampler, "--", target, "forks").stdout == "done\n"
    assert_chain(stacks(), *MAIN, "run_forks", "spin", least=100)


def test_a_binary_truncated_while_mapped(target):
    library = shutil.copy(build("plugin", "-shared", "-fPIC", "-DWORK=work", "-DFRAME_SIZE=8"), ".")
    os.utime(library, (0, 0))  # The recorder would copy a fresh one.
    with started(STACKCLEW, "record", "--", target, "library", library) as recorder:
        recorder.stdout.readline()
        os.truncate(library, 0)
        assert recorder.communicate("\n", timeout=60)[0] == "done\n"
        assert recorder.returncode == 0
    assert_chain(stacks(), *MAIN, "spin", least=100)


def test_a_table_that_never_ends_gives_a_broken_stack(target):
    stackclew("record", "--", target, "endless-table")
    assert_chain(stacks(), "BROKEN", "spin_under_endless_table", "spin")


def record_in_own_root(target, make_map):
    """Runs generated code in a root that has only the system's folders, and returns all names."""
    script = f"""
        mkdir -p root/usr root/tmp && cp {target} root && mount --bind /usr root/usr
        ln -s usr/lib root/lib && ln -s usr/lib64 root/lib64
        map=root/tmp/perf-$$.map && {make_map}
        exec chroot root /target generated
    """
    Path("outside").write_text("10000000 10 named_by_the_map\n")
    assert stackclew("record", "--", "unshare", "--mount", "sh", "-ec", script).stdout == "done\n"
    assert stacks().total() > 100
    return {function for stack in stacks() for function in stack.functions}


@needs_root
@pytest.mark.parametrize(
    "make_map, is_read",
    [
        ("cp outside $map", True),
        ("(printf '1 1 %03000000d\\n' 0; cat outside) >$map", True),
        ("mkfifo $map", False),
        ("ln -s $PWD/outside $map", False),
        ("ln -s ../../outside $map", False),
    ],
)
def test_a_perf_map_is_read_only_as_a_file_in_its_container(target, make_map, is_read):
    assert ("named_by_the_map" in record_in_own_root(target, make_map)) == is_read


def on_small_disk(script, **options):
    """Runs a script with a file system of 64 KB in the folder `disk`."""
    Path("disk").mkdir()
    return run(
        "unshare", "--mount", "sh", "-c", f"mount -t tmpfs -o size=64k none disk && {script}", **options
    )


@needs_root
def test_a_disk_that_fills_up(target):
    compiler = "echo '#include <regex>' | g++ -fsyntax-only -xc++ -"
    command = f"{target} spin; sleep 1; cat /dev/zero >disk/filler; {compiler} && echo finished"
    done = on_small_disk(
        f'{STACKCLEW} record -o disk/trace.nettrace -- sh -c "{command}"; echo $?; cp disk/trace.nettrace .'
    )
    assert done.stdout == "done\nfinished\n1\n" and "trace.nettrace: No space left" in done.stderr
    assert_chain(stacks(), *MAIN, "spin")


@needs_root
def test_an_export_to_a_full_disk_keeps_the_earlier_file():
    Path("in.folded").write_text("main;work 1\n")
    export = f"{STACKCLEW} export in.folded -o disk/page.html"
    done = on_small_disk(f"echo earlier >disk/page.html; {export}; echo $?; ls -A disk; cat disk/*")
    assert done.stdout == "1\npage.html\nearlier\n" and "No space left" in done.stderr


def test_a_report_into_a_closed_pipe_or_a_full_device():
    Path("in.folded").write_text("".join(f"main;work{i} 1\n" for i in range(20000)))
    assert run("sh", "-c", f"{STACKCLEW} report in.folded --format csv --limit 0 | head -1").stderr == ""
    assert "No space left" in run("sh", "-c", f"{STACKCLEW} report in.folded >/dev/full", status=1).stderr
