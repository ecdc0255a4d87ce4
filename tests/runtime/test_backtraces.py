"""Backtraces, the crash printer and the unw_* interface."""

import os
import re

import pytest
from harness import run
from runtime.machines import ARM, BIONIC, GLIBC, LOCKING, MUSL, NATIVE, stand_in, unsanitized

pytestmark = unsanitized
LINE = re.compile(r"#(\d+) 0x\w+(?: in (\S+)\+0x\w+)? \((.+)\+(0x\w+)\)(?: \(BuildId: (\w+)\))?")


def passes_library(machine, path, *flags):
    return machine.build(path, "passes.c", "-shared", "-fPIC", *flags)


@pytest.mark.parametrize("machine", [*GLIBC, MUSL, BIONIC, LOCKING], ids=str)
def test_backtraces(machine, tmp_path):
    passes_library(machine, tmp_path / "passes.so", "-Wl,--eh-frame-hdr")
    libraries = machine.linked
    if machine == BIONIC:
        libraries.append(stand_in(tmp_path))
    program = machine.build(tmp_path / "backtraces", "backtraces.c", *libraries)
    if machine.variant:
        locking = {**os.environ, "LOOK_UP_LOCKS": "1"}
        machine.run_cases(program, cwd=tmp_path, env=locking, without=["coroutine_is_whole"])
    else:
        machine.run_cases(program, cwd=tmp_path)


@pytest.mark.parametrize("machine", [*GLIBC, MUSL], ids=str)
def test_backtraces_of_a_static_program(machine, tmp_path):
    program = machine.build(tmp_path / "backtraces", "backtraces.c", "-static", machine.archive)
    machine.run_cases(program, without=["late_module_is_met", *["coroutine_is_whole"] * (machine == MUSL)])


@pytest.mark.parametrize(
    "machine, flags", [(NATIVE, "-O2"), (ARM, "-O2"), (ARM, "-O0"), (ARM, "-marm")], ids=str
)
def test_signal_in_a_prologue_or_an_epilogue(machine, flags, tmp_path):
    program = machine.build(tmp_path / "interrupted", "interrupted.c", flags, *machine.linked)
    machine.run_cases(program, env={**os.environ, "QEMU_SINGLESTEP": "1"})  # Or only at branches.


@pytest.mark.parametrize("machine", [*GLIBC, MUSL], ids=str)
def test_cursor(machine, tmp_path):
    machine.run_cases(machine.build(tmp_path / "cursor", "cursor.c", "-rdynamic", *machine.linked))


def test_cursor_cases_hold_for_llvm(tmp_path):
    llvm = "/usr/lib/llvm-19/lib/libunwind.so.1"
    NATIVE.run_cases(NATIVE.build(tmp_path / "cursor", "cursor.c", "-rdynamic", llvm))


def crash_program(machine, folder, library_name="passes.so"):
    library = passes_library(machine, folder / library_name)
    return machine.build(folder / "crash", "crash.c", library, *machine.linked), library


@pytest.mark.parametrize("machine", GLIBC, ids=str)
def test_printed_frames_agree_with_binutils(machine, tmp_path):
    program, library = crash_program(machine, tmp_path)
    *lines, verdict = machine.run(program, 2).stdout.splitlines()
    frames = [LINE.fullmatch(line).groups() for line in lines]
    assert verdict == "stack is whole" and [int(frame[0]) for frame in frames] == list(range(len(frames)))
    wanted = [("recurse", program), ("recurse", program), ("pass", library), ("main", program)]
    for (_, name, path, offset, build_id), (function, module) in zip(frames, wanted):
        assert (name, path) == (function, str(module))
        assert run(machine.tool("addr2line"), "-fe", path, offset).stdout.split()[0] == function
        assert f"Build ID: {build_id}\n" in run("readelf", "-n", path).stdout
    assert len(frames) > len(wanted)


def test_program_that_the_loader_was_asked_to_run_is_named(tmp_path):
    program, _ = crash_program(NATIVE, tmp_path)
    loader = re.search(r"interpreter: (.*)]", run("readelf", "-l", program).stdout)[1]
    first = NATIVE.run(loader, program, 1).stdout.splitlines()[0]
    assert LINE.fullmatch(first).group(2, 3) == ("recurse", str(program))


def test_deep_stack_is_cut_short_in_print_but_still_judged(tmp_path):
    program, _ = crash_program(NATIVE, tmp_path)
    frame_count = len(NATIVE.run(program, 1).stdout.splitlines()) - 1 + 4999
    lines = NATIVE.run(program, 5000).stdout.splitlines()
    assert lines[256:] == [f"... {frame_count - 256} more frames", "stack is whole"]


def test_replaced_file_gives_no_wrong_name(tmp_path):
    program, library = crash_program(NATIVE, tmp_path)
    other = passes_library(NATIVE, tmp_path / "other.so", "-Dpass=impostor")
    _, name, path, _, build_id = LINE.fullmatch(
        NATIVE.run(program, 1, other, library).stdout.splitlines()[1]
    ).groups()
    assert (name, path) == (None, str(library)) and build_id


def test_control_characters_in_a_path_stay_text(tmp_path):
    program, _ = crash_program(NATIVE, tmp_path, "a\x1b[2J\n\x9bé.so")
    assert f"{tmp_path}/a?[2J??é.so+0x" in NATIVE.run(program, 1).stdout.splitlines()[1]


def test_broken_stack_is_printed_as_such(tmp_path):
    library = passes_library(NATIVE, tmp_path / "bare.so", "-fno-asynchronous-unwind-tables")
    program = NATIVE.build(tmp_path / "crash", "crash.c", library, *NATIVE.linked)
    assert NATIVE.run(program, 1).stdout.splitlines()[2:] == ["stack is BROKEN: no unwind information"]
