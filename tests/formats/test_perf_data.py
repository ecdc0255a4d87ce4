"""Recordings of the real perf, checked against what it reads from them itself."""

import gzip
import os
import random
import re
import shutil
import struct
import subprocess
import time
from collections import Counter

import pytest
from formats import profiles
from formats.profiles import DATA, below_threads, folded, refusal, report, saved
from harness import run, stackclew

MAIN = (
    "workload!_start;libc.so.6!__libc_start_main;libc.so.6!__libc_start_call_main;workload!main;workload!spin"
)
DWARF = ["--call-graph", "dwarf"]
CLOCK = ["-e", "cpu-clock", "-c", "1000000"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    path = tmp_path_factory.mktemp("perf") / "workload"
    run(
        "gcc",
        "-O2",
        "-g",
        "-fno-omit-frame-pointer",
        "-pthread",
        DATA.parent / "programs/workload.c",
        "-o",
        path,
    )
    probe = run("perf", "record", "-N", *CLOCK, "-o", path.with_name("probe"), "true", status=None)
    if probe.returncode:
        pytest.skip(f"perf may not record here: {probe.stderr}")
    return path


@pytest.fixture
def program(built, tmp_path, monkeypatch):
    """A copy that the test may change, and a build-id cache of the test's own."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("PERF_BUILDID_DIR", raising=False)
    return tmp_path / shutil.copy(built, tmp_path)


def perf_record(output, *arguments, **options):
    return run("perf", "record", "--no-bpf-event", "-o", output, *arguments, **options)


def record(program, *options, then=()):
    path = program.with_name("perf.data")
    perf_record(path, *options, program, 60, *then)
    return path


def samples_by_tid(path):
    return Counter(run("perf", "script", "-G", "-F", "tid", "-i", path).stdout.split())


def ours_by_tid(stacks):
    sums = Counter()
    for stack, weight in stacks.items():
        sums[re.search(r"Thread \((\d+)\)", stack)[1]] += weight
    return sums


def weight_under(stacks, start):
    return sum(weight for stack, weight in below_threads(stacks).items() if stack.startswith(start))


def assert_unwound(stacks):
    total = sum(stacks.values())
    assert weight_under(stacks, MAIN + ";workload!stir") > total / 4
    assert (
        sum(weight for stack, weight in stacks.items() if "start_thread;workload!worker;" in stack)
        > total / 4
    )
    assert weight_under(stacks, "BROKEN") < total / 10


@pytest.mark.parametrize(
    "options", [[], ["-z"], ["--buildid-mmap"], ["-s", "-d", "--sample-cpu", "-m", "64"]]
)
def test_dwarf_stacks_are_unwound(program, options):
    path = record(program, *CLOCK, *DWARF, *options)
    stacks = folded(path)
    assert ours_by_tid(stacks) == samples_by_tid(path)
    assert_unwound(stacks)


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_pipe_mode(program, options):
    data = perf_record("-", *CLOCK, *DWARF, *options, program, 60, text=False).stdout
    path = saved(program.parent, data)
    assert_unwound(folded(path))
    assert ours_by_tid(folded(path)) == samples_by_tid(path)
    assert (
        stackclew("export", "-", input=data, text=False).stdout.decode() == stackclew("export", path).stdout
    )


def test_a_file_may_be_compressed_or_piped(program):
    path = record(program, *CLOCK, *DWARF)
    assert folded(saved(program.parent, gzip.compress(path.read_bytes(), 1))) == folded(path)
    assert (
        stackclew("export", input=path.read_bytes(), text=False).stdout.decode()
        == stackclew("export", path).stdout
    )


def test_frame_pointer_chains_are_those_of_perf_script(program):
    path = record(program, *CLOCK, "-g")
    script = saved(program.parent, run("perf", "script", "--no-inline", "-i", path).stdout)

    def calls_of_spin(stacks):
        sums = Counter()
        for stack, weight in below_threads(stacks).items():
            if "!spin" in stack:
                sums[stack[: stack.index("!spin")]] += weight
        return sums

    assert calls_of_spin(folded(path)) == calls_of_spin(folded(script))
    assert sum(calls_of_spin(folded(path)).values()) > 60
    assert "guess" in stackclew("report", path, "--view", "trust").stdout


@pytest.mark.parametrize("chains", [[], ["-g"]])
def test_other_fields_of_perf_script_change_no_stack(program, chains):
    program = program.rename(program.with_name("my app 2"))
    path = record(
        program, "-e", "cpu-clock:u", "-F", "200", "--sample-cpu", "--user-regs", "-k", "monotonic", *chains
    )

    def read_with(*options):
        return folded(input=run("perf", "script", "--no-inline", "-i", path, *options).stdout)

    plain = read_with()
    for option in ["-L", "-F+tod,+misc", "-F+uregs", "-F+insn,+insnlen", "-F+srccode"]:
        assert read_with(option) == plain, option


def test_without_call_graphs_a_sample_is_its_function(program):
    path = record(program, *CLOCK)
    stacks = folded(path)
    assert ours_by_tid(stacks) == samples_by_tid(path)
    assert weight_under(stacks, "workload!spin") > 60 and not weight_under(stacks, ("BROKEN", "[kernel]"))


def test_each_event_is_a_metric(program):
    path = record(
        program, "-e", "page-faults/period=1/,cpu-clock/period=1000000/,task-clock/period=2000000/", *DWARF
    )
    periods = periods_by_event(path)
    assert report(path)["total"] == periods["page-faults"] > 0
    assert report(path, "--metric", "cpu")["total"] == periods["cpu-clock"] / 1e6
    assert "task-clock" in refusal(path, "--metric", "other")


def periods_by_event(path):
    periods = Counter()
    for line in run("perf", "script", "-G", "-F", "period,event", "-i", path).stdout.splitlines():
        periods[re.split("[/:]", line.split()[1])[0]] += int(line.split()[0])
    return periods


def test_the_members_of_a_sampled_group_weigh_what_they_counted(program):
    path = record(program, "-e", "{cpu-clock,page-faults,task-clock}:S", *DWARF)
    periods = periods_by_event(path)
    assert report(path, "--metric", "page-faults")["total"] == periods["page-faults"] > 0
    for metric, event in [("cpu", "cpu-clock"), ("task-clock", "task-clock")]:
        assert report(path, "--metric", metric)["total"] == pytest.approx(periods[event] / 1e6, abs=0.001)


def test_a_clock_with_a_name_of_its_own_is_still_time(program):
    path = record(program, "-e", "cpu-clock/name=mine,period=2000000/")
    assert report(path, "--metric", "mine")["total"] == 2 * sum(samples_by_tid(path).values())


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_the_folder_of_several_threads(program, options):
    second = shutil.copy(program, program.with_name("second"))
    path = record(program, *CLOCK, *DWARF, "--threads=cpu", *options, then=[second, 120])
    stacks = folded(path)
    assert ours_by_tid(stacks) == samples_by_tid(path)
    assert weight_under(stacks, MAIN) > 40 and weight_under(stacks, "second!_start") > 40
    assert "name the whole folder" in refusal(shutil.copy(path / "data", program.with_name("alone")))


@pytest.mark.parametrize("is_piped", [False, True])
def test_recordings_joined_by_cat_are_refused(program, is_piped):
    if is_piped:
        data = perf_record("-", *CLOCK, program, 10, text=False).stdout
    else:
        data = record(program, *CLOCK).read_bytes()
        folded(saved(program.parent, data + b"more"), warning=f"its end at offset {len(data):#x}")
    assert f"another recording follows at offset {len(data):#x}" in refusal(saved(program.parent, data * 2))


def test_the_records_of_newer_kernels(tmp_path):
    ip, tid, branches, registers, stack, branch_counters = 1, 2, 1 << 11, 1 << 12, 1 << 13, 1 << 19
    one_branch, sp_and_pc = (1, 0, 0, 0, 0xFFFF), (2, 0x8000, 0x1004)
    words = struct.pack("<QII11Q", 0x1004, 7, 7, *one_branch, *sp_and_pc, 8, 0, 8)
    fields = ip | tid | branches | registers | stack
    data = profiles.perf_pipe(
        fields, profiles.perf_record(9, words), branch_fields=branch_counters, registers=0x180
    )
    (tmp_path / "tmp").mkdir()
    saved(tmp_path, "1000 10 jitted\n", "tmp/perf-7.map")
    [stack] = folded(saved(tmp_path, data), "--sysroot", tmp_path)
    assert stack.endswith("[jit]!jitted")
    assert "deferred" in refusal(saved(tmp_path, data + profiles.perf_record(22, bytes(16))))


def test_modules_are_not_named_from_the_stale_list_in_the_cache(tmp_path, monkeypatch):
    text, module, build_id, in_kernel = 0xFFFFFFFF81000000, 0xFFFFFFFFC0000000, b"\xab" * 20, 1
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path))
    for folder, age in [(f".build-id/ab/{'ab' * 19}", "old"), ("proc", "new")]:
        (tmp_path / folder).mkdir(parents=True)
        names = f"{text:x} T _text\n{text + 16:x} T core\n{module:x} t {age}_function\t[{age}]\n"
        saved(tmp_path / folder, names, "kallsyms")
    records = [
        (67, bytes(4) + build_id + bytes(4) + b"[kernel.kallsyms]\0"),
        (1, struct.pack("<iIQQQ", -1, 0, text, 0x1000, text) + b"[kernel.kallsyms]_text\0"),
        (9, struct.pack("<QII", text + 16, 7, 7)),
        (9, struct.pack("<QII", module, 7, 7)),
    ]
    data = profiles.perf_pipe(3, *(profiles.perf_record(kind, body, in_kernel) for kind, body in records))
    stacks = folded(saved(tmp_path, data), "--sysroot", tmp_path)
    assert sorted(stack.rpartition("!")[2] for stack in stacks) == ["core", "new_function"]


def test_kernel_frames_have_names(program):
    path = record(
        program,
        "-e",
        "cpu-clock",
        "-c",
        "100000",
        "-g",
        then=["/bin/dd", "if=/dev/zero", "of=/dev/null", "count=50000"],
    )
    theirs = run("perf", "script", "-F", "ip,sym", "-i", path).stdout
    if "vfs_read" not in theirs:
        pytest.skip("perf gets no named kernel frames here")
    [row] = [row for row in report(path)["rows"] if row["name"] == "vmlinux!vfs_read"]
    samples = sum(bool(re.search(r" vfs_read$", sample, re.MULTILINE)) for sample in theirs.split("\n\n"))
    assert row["inclusive_count"] == samples


def test_exec_starts_another_process(program):
    second = shutil.copy(program, program.with_name("second"))
    stacks = folded(record(program, *CLOCK, *DWARF, then=[second, 120]))
    for name in ("workload", "second"):
        assert (
            sum(
                n
                for stack, n in stacks.items()
                if stack.startswith(f"Process {name} ") and f"{name}!main" in stack
            )
            > 20
        )


def test_a_process_that_was_running_before(program):
    path = program.with_name("perf.data")
    with subprocess.Popen([program, "100000"]) as running:
        try:
            perf_record(path, *CLOCK, *DWARF, "-p", running.pid, "sleep", "0.5")
        finally:
            running.kill()
    stacks = folded(path)
    assert all(stack.startswith(f"Process workload ({running.pid})") for stack in stacks)
    assert weight_under(stacks, MAIN) > 0


def test_a_replaced_program_is_found_in_the_cache_or_a_sysroot(program, built, tmp_path):
    path = record(program, *CLOCK, *DWARF)
    before = folded(path)
    program.unlink()
    shutil.copy("/bin/true", program)
    assert folded(path) == before
    shutil.rmtree(tmp_path / ".debug")
    assert not weight_under(folded(path, warning=f"{program} could not be read"), MAIN)

    root = tmp_path / "root"
    for file in run("perf", "buildid-list", "-i", path).stdout.split()[1::2]:
        if file.startswith("/") and os.path.isfile(file):
            (root / file[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(built if file == str(program) else file, root / file[1:])
    for options in (["--sysroot", root], ["--symbols", root]):
        assert "workload!main;workload!spin;workload!stir" in stackclew("export", path, *options).stdout


def test_a_program_that_changed_is_pointed_out_without_build_ids(program):
    path = record(program, *CLOCK, *DWARF, "--no-buildid")
    os.utime(program, (time.time() + 10,) * 2)
    folded(path, warning=f"{program} is newer")


def test_a_truncated_file_shows_what_it_holds(program):
    path = record(program, *CLOCK, *DWARF)
    data = path.read_bytes()
    stacks = folded(saved(program.parent, data[: len(data) // 2]), warning="is truncated")
    assert 20 < sum(stacks.values()) < sum(folded(path).values())
    assert "events is truncated" in refusal(saved(program.parent, data[:110]))
    assert "big-endian" in refusal(saved(program.parent, data[7::-1] + data[8:]))


@pytest.mark.parametrize("options", [["--call-graph", "dwarf,256"], ["-g", "-z"]])
def test_damage_gives_a_result_or_an_error(program, options):
    data = record(program, "-e", "cpu-clock:u", "-c", "10000000", *options).read_bytes()
    chance = random.Random(1)
    for _ in range(15):
        damaged = bytearray(data)
        for _ in range(8):
            damaged[chance.randrange(len(data) // 2)] = chance.randrange(256)
        done = stackclew("export", saved(program.parent, bytes(damaged)), status=None)
        assert done.returncode == 0 or done.stderr.startswith("stackclew: reading"), done.stderr
