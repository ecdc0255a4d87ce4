"""`stack --core`, on dumps from the kernel, gdb and qemu."""

import random
import re
import resource
import shutil
from pathlib import Path

import pytest
from harness import run, stackclew
from stack.waiting import GDB, assert_agrees_with_gdb, build, own_functions, stack, started

TRIPLES = {"aarch64": "aarch64-linux-gnu", "arm": "arm-linux-gnueabihf"}
FAULT = ["store", "fault", "act", "main"]


def allow_cores():
    highest = resource.getrlimit(resource.RLIMIT_CORE)[1]
    resource.setrlimit(resource.RLIMIT_CORE, (highest, highest))


def crash(folder, *command):
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    if not pattern.startswith("core") or not resource.getrlimit(resource.RLIMIT_CORE)[1]:
        pytest.skip("this machine does not write cores to the working folder")
    run(*command, cwd=folder, preexec_fn=allow_cores, status=None)
    return next(folder.glob("core*"))


def crash_under_qemu(folder, arch, program, how):
    (folder / "core").mkdir()  # In the way of qemu's own, much larger core.
    command = [f"qemu-{arch}", "-L", f"/usr/{TRIPLES[arch]}", program, how, 2]
    run(*command, cwd=folder, preexec_fn=allow_cores, status=None)
    return next(folder.glob("qemu_*.core"))


@pytest.fixture(scope="module")
def core(waiter, tmp_path_factory):
    return crash(tmp_path_factory.mktemp("core"), waiter, "fault", 2)


@pytest.mark.parametrize(
    "how, name, address, functions",
    [
        ("fault", "SIGSEGV", "0x8", FAULT),
        ("thread-fault", "SIGSEGV", "0x8", ["store", "fault", "faulting_thread"]),
        ("null-call", "SIGSEGV", "0x0", ["act", "main"]),
        ("handler", "SIGABRT", None, ["handler", *FAULT]),
    ],
)
def test_the_faulting_thread_comes_first_and_all_agree_with_gdb(
    waiter, tmp_path, how, name, address, functions
):
    dump = crash(tmp_path, waiter, how, 3)
    result = stack("--core", dump)
    first, got = result["stacks"][0], result["signal"]
    assert (got["name"], got.get("address"), got["tid"]) == (name, address, first["threads"][0]["tid"])
    assert own_functions(first) == functions
    assert_agrees_with_gdb(result, waiter, dump)


def test_a_stack_that_overflowed_is_whole(waiter, tmp_path):
    dump = crash(tmp_path, waiter, "overflow")
    result = stack("--core", dump)
    assert own_functions(result["stacks"][0])[-3:] == ["overflow", "act", "main"]
    assert_agrees_with_gdb(result, waiter, dump)


def test_a_program_that_was_started_by_naming_the_loader(waiter, tmp_path):
    loader = re.search(r"interpreter: (\S+)]", run("readelf", "-l", waiter).stdout)[1]
    program = shutil.copy(waiter, tmp_path)
    dump = crash(tmp_path, loader, program, "fault")
    assert own_functions(stack(dump)["stacks"][0]) == FAULT
    Path(program).unlink()
    assert own_functions(stack(dump, waiter)["stacks"][0]) == FAULT


def test_a_deleted_program_is_asked_for(waiter, tmp_path):
    program = shutil.copy(waiter, tmp_path)
    dump = crash(tmp_path, program, "fault")
    Path(program).unlink()
    result = stack("--core", dump)
    assert result["warnings"][0] == f"{program} is missing; name the program that ran after the core"
    assert result["signal"]["name"] == "SIGSEGV" and not result["stacks"][0]["whole"]
    assert own_functions(stack("--core", dump, waiter)["stacks"][0]) == FAULT


def test_text_tells_of_the_signal_and_of_inlining(core):
    lines = stackclew("stack", "--core", core).stdout.splitlines()
    assert lines[1].endswith(" got SIGSEGV (Segmentation fault) at address 0x8")
    assert " waiter!store at " in lines[4] and lines[4].endswith(" (inlined)")


@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-static"], ["-fuse-ld=lld"]])
def test_gcore(tmp_path, flags):
    program = build(tmp_path / "waiter", *flags)
    with started(program, "spin", 2) as process:
        run("gdb", *GDB, "-p", process.pid, "-ex", f"gcore {tmp_path / 'dump'}")
    result = stack("--core", tmp_path / "dump")
    assert "signal" not in result and not result["warnings"]
    assert_agrees_with_gdb(result, program, tmp_path / "dump")


@pytest.mark.parametrize("arch", TRIPLES)
def test_qemu_core_by_the_loaders_list(tmp_path, arch):
    program = build(tmp_path / "waiter", compiler=f"{TRIPLES[arch]}-gcc")
    dump = crash_under_qemu(tmp_path, arch, program, "handler")
    crashed, workers = stack("--core", dump, "--sysroot", f"/usr/{TRIPLES[arch]}")["stacks"]
    assert own_functions(crashed) == ["handler", *FAULT] and crashed["frames"][-1]["function"] == "_start"
    assert own_functions(workers) == ["worker"]
    assert crashed["whole"] and workers["whole"]

    assert (
        "libc.so.6 is missing; name the files that ran with --sysroot" in stack("--core", dump)["warnings"][0]
    )
    other = build(tmp_path / "other", "-O0", compiler=f"{TRIPLES[arch]}-gcc")
    assert f"{other} is of another build" in stackclew("stack", "--core", dump, other, status=1).stderr
    assert "another architecture" in stackclew("stack", "--core", dump, "/bin/true", status=1).stderr
    program.unlink()
    assert f"{program}, was not found" in stackclew("stack", "--core", dump, status=1).stderr


@pytest.mark.parametrize("arch", TRIPLES)
def test_qemu_core_agrees_with_gdb(tmp_path, arch):
    # gdb finds neither the libraries nor a position-independent program in qemu's cores.
    program = build(tmp_path / "waiter", "-static", compiler=f"{TRIPLES[arch]}-gcc")
    dump = crash_under_qemu(tmp_path, arch, program, "fault")
    assert_agrees_with_gdb(stack("--core", dump, program), program, dump, gdb="gdb-multiarch")


@pytest.mark.parametrize("packer", ["gzip", "lz4", "xz", "zstd"])
def test_compressed_whole_and_cut(core, tmp_path, packer):
    packed = run(packer, "-1", "-c", *(["-B4"] if packer == "lz4" else []), core, text=False).stdout
    (tmp_path / "packed").write_bytes(packed)
    whole = stack("--core", core)
    assert stack("--core", tmp_path / "packed") == whole
    (tmp_path / "packed").write_bytes(packed[: len(packed) * 2 // 3])
    cut = stack("--core", tmp_path / "packed")
    assert cut["signal"] == whole["signal"] and "the core is cut short" in cut["warnings"][0]


def test_zstd_through_a_pipe(core):
    packed = run("zstd", "-c", core, text=False).stdout
    assert stack("--core", "-", input=packed, text=False) == stack("--core", core)


def test_a_truncated_core_gives_what_it_has(core, tmp_path):
    data = core.read_bytes()
    (tmp_path / "cut").write_bytes(data[: len(data) - (100 << 10)])  # The main thread's stack comes last.
    result = stack("--core", tmp_path / "cut")
    crashed, workers = result["stacks"]
    assert (crashed["verdict"], own_functions(crashed)) == ("stack cut", ["store", "fault"])
    assert workers["whole"] and "the core is cut short" in result["warnings"][0]
    assert "\nBROKEN: stack cut\n" in stackclew("stack", "--core", tmp_path / "cut").stdout


def test_a_program_of_another_build_is_refused_by_name(tmp_path):
    program = build(tmp_path / "waiter")
    dump = crash(tmp_path, program, "fault")
    (tmp_path / "kept").mkdir()
    kept = shutil.copy(program, tmp_path / "kept" / "renamed")
    build(program, "-Wl,--build-id=0xabcd")
    for named in ([], [program]):
        done = stackclew("stack", "--core", dump, *named, status=1)
        assert f"{program} is of another build: its build id is abcd, and the core's is " in done.stderr
        assert not done.stdout
    for right in ([kept], ["--symbols", tmp_path / "kept"]):
        assert own_functions(stack("--core", dump, *right)["stacks"][0]) == FAULT


def test_a_library_of_another_build_is_refused_by_name(core, waiter, tmp_path):
    libc = Path(stack("--core", core)["stacks"][1]["frames"][0]["module"])
    impostor = tmp_path / libc.relative_to("/")
    impostor.parent.mkdir(parents=True)
    shutil.copy(waiter, impostor)
    result = stack("--core", core, "--sysroot", tmp_path)
    assert f"{libc} is of another build" in result["warnings"][0]
    innermost = result["stacks"][1]["frames"][0]
    assert (
        innermost["module"] == str(libc) and "function" not in innermost and not result["stacks"][1]["whole"]
    )


def test_what_is_no_core_says_so(core, waiter, tmp_path):
    for data, words in (
        (b"", "it is empty"),
        (b"text\n", "not a core dump"),
        (waiter.read_bytes(), "it is a program"),
        (core.read_bytes()[:1000], "cut short after 1000 bytes"),
    ):
        (tmp_path / "input").write_bytes(data)
        said = stackclew("stack", "--core", tmp_path / "input", status=1).stderr
        assert said.startswith(f"stackclew: reading {tmp_path / 'input'}: ") and words in said
    assert "No such file" in stackclew("stack", "--core", core, tmp_path / "absent", status=1).stderr


def test_damaged_headers_and_notes_never_crash(core, tmp_path):
    chance, data = random.Random(1), core.read_bytes()
    for _ in range(40):
        damaged = bytearray(data)
        for _ in range(20):
            damaged[chance.randrange(5000)] = chance.choice([0, 0xFF, chance.randrange(256)])
        (tmp_path / "damaged").write_bytes(damaged)
        done = stackclew("stack", "--core", tmp_path / "damaged", status=None)
        assert done.returncode == 0 or (done.returncode == 1 and done.stderr.startswith("stackclew: reading"))
        assert "Sanitizer" not in done.stderr
