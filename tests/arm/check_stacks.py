"""Recordings made and exported in ARM guests. As on most devices, libc has no debug file there."""

import functools
import re
from dataclasses import dataclass

import pytest

from arm.device import ARM64, ARMHF, DEVICES, PROGRAMS
from harness import run, stackclew
from record import recording
from record.recording import assert_chain, holding, open_folder, read_stacks, whole_share

SHAPES = recording.PROGRAMS / "shapes.c"
CALLS = PROGRAMS / "calls.c"
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
UNNAMED = r"(?:\?|0x[0-9a-f]+)"
MAIN = ("_start", "__libc_start_main", UNNAMED, "main")
THREAD = ("_*clone", UNNAMED)
TRAMPOLINE = "__kernel_rt_sigreturn|__default_(rt_)?sa_restorer"
HANDLER = (*MAIN, "interrupted", ".*", TRAMPOLINE, "handler", "leaf")
SORT = ("sort", "(qsort;)?qsort_r", f"{UNNAMED}(;{UNNAMED})*", "compare")
BARE_HANDLER = (*MAIN, "interrupted", "syscall", f"{UNNAMED}|__kernel_rt_sigreturn", *SORT)
SAMPLERS = {
    "arm64": ("bpf", "perf", "ptrace"),
    "arm64-16k": ("bpf", "perf", "ptrace"),
    "arm64-64k": ("bpf", "perf", "ptrace"),
    "armhf": ("perf", "ptrace"),
    "armhf-programs-on-arm64": ("bpf", "perf", "ptrace"),
    "armhf-system-on-arm64": ("perf",),
}


@dataclass(frozen=True)
class Case:
    source: object
    arguments: str
    chain: tuple
    flags: tuple = ()
    ports: tuple = (ARM64, ARMHF)
    is_stripped: bool = False
    is_beyond_the_copy: bool = False
    tries_samplers: bool = False  # The others need only the device's best sampler.


CASES = {
    "main": Case(SHAPES, "plain", (*MAIN, "leaf"), tries_samplers=True),
    "thread": Case(SHAPES, "thread", (*THREAD, "worker", "leaf")),
    "signal": Case(SHAPES, "signal", HANDLER, tries_samplers=True),
    "coroutine": Case(SHAPES, "coroutine", (UNNAMED, "coroutine", "leaf")),
    "corrupt": Case(SHAPES, "corrupt 65", ("BROKEN", "overwrite_callers", "leaf")),
    "alternate-stack": Case(SHAPES, "alternate-stack", HANDLER, is_beyond_the_copy=True),
    "deep": Case(SHAPES, "deep 4 40000", (*MAIN, *["descend"] * 4, "leaf"), is_beyond_the_copy=True),
    "dwarf": Case(CALLS, "", (*MAIN, *SORT), ("-g",)),
    "ehabi": Case(CALLS, "", (*MAIN, *SORT), ("-funwind-tables",), (ARMHF,)),
    "no-tables": Case(CALLS, "", (*MAIN, *SORT), NO_TABLES),
    "signed": Case(CALLS, "", (*MAIN, *SORT), ("-mbranch-protection=pac-ret+leaf",), (ARM64,)),
    "signed-no-tables": Case(
        CALLS, "", (*MAIN, *SORT), ("-mbranch-protection=pac-ret+b-key", *NO_TABLES), (ARM64,)
    ),
    "stripped": Case(
        CALLS,
        "",
        (UNNAMED, "__libc_start_main", *[UNNAMED] * 2, f"{UNNAMED}(;qsort)?", "qsort_r"),
        ("-g",),
        is_stripped=True,
    ),
    "bare-signal": Case(CALLS, "signal", BARE_HANDLER),
    "bare-siginfo": Case(CALLS, "siginfo", BARE_HANDLER, ports=(ARMHF,)),
    "kernel-helper": Case(CALLS, "helper", (*MAIN, "use_kernel_helper"), ports=(ARMHF,)),
    "c++": Case(PROGRAMS / "words.cc", "", (*THREAD, UNNAMED, ".*", "count_words")),
}


def runs_on(device):
    for name, case in CASES.items():
        samplers = SAMPLERS[device]
        if case.is_beyond_the_copy:
            samplers = [sampler for sampler in samplers if sampler != "perf"]
        if DEVICES[device].programs in case.ports:
            yield from ((name, sampler) for sampler in samplers[: None if case.tries_samplers else 1])


@functools.cache
def compiled(port, source, flags):
    return port.compile(source, open_folder() / source.stem, *flags)


def program_of(device, name):
    return compiled(DEVICES[device].programs, CASES[name].source, CASES[name].flags)


def shipped(device, name):
    program = program_of(device, name)
    if not CASES[name].is_stripped:
        return program
    run(f"{DEVICES[device].programs.triplet}-strip", program, "-o", stripped := open_folder() / name)
    return stripped


@functools.cache
def results(device):
    """The folder with all that one boot of the device left."""
    script = "".join(
        f"stackclew record -q --sampler {sampler} -o {name}.{sampler} "
        f"-- /opt/programs/{name} {CASES[name].arguments}\n"
        for name, sampler in runs_on(device)
    )
    script += """
        stackclew export main.perf --format folded >folded
        stackclew report main.perf >report
        cat /proc/cpuinfo /proc/self/smaps >machine
    """
    programs = {f"/opt/programs/{name}": shipped(device, name) for name, _ in runs_on(device)}
    folder = open_folder()
    for name, data in DEVICES[device].run(script, programs).files.items():
        (folder / name).write_bytes(data)
    return folder


@pytest.mark.parametrize("device, name, sampler", [(d, *pair) for d in DEVICES for pair in runs_on(d)])
def test_the_chain_is_the_true_one(device, name, sampler):
    stacks = read_stacks(results(device) / f"{name}.{sampler}")
    assert_chain(stacks, *CASES[name].chain, share=0.99)
    broken = [(stack.frames, n) for stack, n in stacks.items() if stack.frames[0] == "BROKEN"]
    assert name == "corrupt" or whole_share(stacks) > 0.98, str(broken)


@pytest.mark.parametrize("device", DEVICES)
def test_the_device_reads_its_recording_as_the_desktop_does(device):
    path = results(device) / "main.perf"
    assert (results(device) / "folded").read_text() == stackclew("export", path, "--format", "folded").stdout
    assert (results(device) / "report").read_text() == stackclew("report", path.name, cwd=path.parent).stdout


@pytest.mark.parametrize("device", ["arm64", "armhf"])
def test_the_desktop_names_a_stripped_devices_recording(device):
    folders = program_of(device, "stripped").parent, DEVICES[device].programs.sysroot / "usr/lib/debug"
    stacks = read_stacks(
        results(device) / f"stripped.{SAMPLERS[device][0]}", *(f"--symbols={f}" for f in folders)
    )
    assert_chain(stacks, *recording.MAIN, "sort", ".*", "msort_with_tmp", "compare", share=0.99)


@pytest.mark.parametrize(
    "device, function, texts",
    [
        ("arm64", "compare", ("stp x", "bl #0x.* <weigh>", "ret")),
        ("armhf", "compare", ("push {", "blx #0x.* <weigh>", "pop {.*pc}")),
        ("armhf", "weigh", ("push(.w)? {", "blx #0x.* <leaf>", "pop(.w)? {.*pc}")),
    ],
)
def test_the_desktop_lists_a_devices_instructions(device, function, texts):
    path = results(device) / f"dwarf.{SAMPLERS[device][0]}"
    options = ("--view=assembly", f"--focus={function}", f"--symbols={program_of(device, 'dwarf')}")
    assert re.search(".*".join(texts), stackclew("report", path, *options).stdout, re.DOTALL)


def test_the_arm64_guest_signs_return_addresses():
    assert "paca" in (results("arm64") / "machine").read_text().split()


@pytest.mark.parametrize("device", [name for name in DEVICES if name.endswith("k")])
def test_the_guest_has_larger_pages(device):
    size = device.removeprefix("arm64-").removesuffix("k")
    assert re.search(f"KernelPageSize: +{size} kB", (results(device) / "machine").read_text())


def test_armhf_samples_fall_in_the_kernels_helpers():
    stacks = holding(read_stacks(results("armhf") / "kernel-helper.perf"), "use_kernel_helper")
    assert any(frame.startswith("[vectors]") for stack in stacks for frame in stack.frames), stacks
