"""C++ exceptions, however the program is built and gets the runtime."""

import os
import shutil

import pytest
from harness import run
from runtime.machines import (
    AARCH64,
    ARM,
    BIONIC,
    GLIBC,
    LOCKING,
    MUSL,
    NATIVE,
    PROGRAMS,
    X86_64,
    stand_in,
    unsanitized,
)

pytestmark = unsanitized
each_machine = pytest.mark.parametrize("machine", GLIBC, ids=str)


def language_objects(machine, folder, *flags):
    return [
        machine.build(folder / "language.o", "language.cpp", "-c", *flags),
        machine.build(folder / "cleanup.o", "cleanup.c", "-c", "-fexceptions", *flags),
    ]


def link(machine, folder, *arguments, driver="g++"):
    run(machine.tool(driver), "-pthread", "-o", folder / "program", *arguments)
    return folder / "program"


def defines_runtime(program):
    return " T clew_backtrace\n" in run("nm", program).stdout


@each_machine
def test_preloaded_linked_and_static(machine, tmp_path):
    objects = language_objects(machine, tmp_path)
    program = link(machine, tmp_path, *objects)
    machine.run_cases(program)  # With libgcc, which shows that the cases expect the right things.
    machine.run_cases(program, preload=machine.library)
    machine.run_cases(link(machine, tmp_path, *objects, *machine.linked))
    for kind in "-static", "-static-libstdc++":
        program = link(machine, tmp_path, kind, *objects, machine.archive)
        assert defines_runtime(program)
        machine.run_cases(program)


@pytest.mark.parametrize(
    "machine, flags",
    [
        (X86_64, "-O0"),
        (X86_64, "-no-pie -fno-pie"),
        (AARCH64, "-mbranch-protection=standard"),
        (AARCH64, "-mbranch-protection=pac-ret+b-key"),
        (ARM, "-marm -fno-omit-frame-pointer"),
        (ARM, "-no-pie -fno-pie -Wl,--long-plt"),
    ],
    ids=str,
)
def test_other_code_generation(machine, flags, tmp_path):
    program = link(machine, tmp_path, *language_objects(machine, tmp_path, *flags.split()), *flags.split())
    machine.run_cases(program, preload=machine.library)


def test_cxx_library_that_comes_with_a_plugin(tmp_path):
    library = link(NATIVE, tmp_path, "-shared", *language_objects(NATIVE, tmp_path, "-fPIC"))
    NATIVE.run_cases(NATIVE.build(tmp_path / "host", "host.c"), library, preload=NATIVE.library)


def test_libcxxabi_links_against_it(tmp_path):
    objects = language_objects(NATIVE, tmp_path, "-DWITHOUT_EXCEPTION_PTR")
    libraries = ["/usr/lib/llvm-19/lib/libc++abi.a", *NATIVE.linked]
    program = link(NATIVE, tmp_path, "-nodefaultlibs", *objects, *libraries, "-lc", driver="gcc")
    assert "libgcc_s" not in run("readelf", "-d", program).stdout
    NATIVE.run_cases(program, without=["stored_exception_is_thrown_again"])


@pytest.mark.parametrize("static", [False, True], ids=["dynamic", "static"])
def test_musl(static, tmp_path):
    """Debian has no C++ library for musl, but GCC's ABI library needs so little of libc that it serves."""
    support = run("g++", "-print-file-name=libsupc++.a").stdout.strip()
    objects = [*language_objects(NATIVE, tmp_path), MUSL.build(tmp_path / "glue.o", "musl_glue.c", "-c")]
    runtime = ["-static", MUSL.archive] if static else MUSL.linked
    program = link(MUSL, tmp_path, *objects, support, *runtime, driver="gcc")
    assert defines_runtime(program) == static
    # The frames of musl itself have no tables.
    MUSL.run_cases(program, without=["glibc_unwinds_threads_and_once", "handler_throws"])


@pytest.mark.parametrize("machine", [*GLIBC, BIONIC, LOCKING], ids=str)
def test_plugins(machine, tmp_path):
    def plugin(name, frame, caught, *flags):
        flags = ["-shared", "-fPIC", "-Wl,-Ttext-segment=0x30000000,--build-id=none", *flags]
        machine.build(tmp_path / f"{name}.so", "plugin.cpp", f"-DFRAME={frame}", f"-DCAUGHT={caught}", *flags)

    plugin("small-int", 160, "int")
    plugin("large-int", 240, "int")
    plugin("large-char", 240, "char")
    plugin("static-libgcc", 160, "char", "-static-libgcc")
    plugin("static-cxx", 160, "int", "-static-libgcc", "-static-libstdc++", "-Wl,--exclude-libs,ALL")
    around_plugins = ["-no-pie", "-Wl,-Tbss=0x38000000"] * machine.is_native  # Under qemu, the gap is taken.
    program = machine.build(tmp_path / "plugins", "plugins.cpp", *around_plugins)
    preload = f"{machine.library}:{stand_in(tmp_path)}" if machine == BIONIC else machine.library
    machine.run_cases(program, preload=preload, cwd=tmp_path)


def test_bionic_finds_tables_by_exidx_alone(tmp_path):
    size = "-DFUNCTIONS=20000"
    ARM.build(tmp_path / "large.so", "large_library.S", "-shared", size)
    program = BIONIC.build(tmp_path / "bionic", "bionic.cpp", size, *BIONIC.linked, stand_in(tmp_path))
    BIONIC.run_cases(program, cwd=tmp_path)


@pytest.mark.parametrize("machine", [NATIVE, ARM], ids=str)
def test_wrapped_personality_sees_what_it_sees_with_libgcc(machine, tmp_path):
    program = machine.build(tmp_path / "wrapper", "wrapper.cpp")
    expected = machine.run(program).stdout
    assert len(set(expected.split())) == 4
    assert machine.run(program, preload=machine.library).stdout == expected


def test_ehabi_opcodes_and_descriptors(tmp_path):
    program = ARM.build(tmp_path / "ehabi", "ehabi.cpp", PROGRAMS / "ehabi_frames.S", "-std=gnu++14", "-w")
    ARM.run_cases(program)
    ARM.run_cases(program, preload=ARM.library)


@pytest.mark.parametrize("machine", [X86_64, AARCH64], ids=str)
def test_generated_code(machine, tmp_path):
    machine.build(tmp_path / "passes.so", "passes.c", "-shared", "-fPIC")
    machine.run_cases(machine.build(tmp_path / "generated", "generated.cpp", *machine.linked), cwd=tmp_path)


def test_cxx_in_llvms_jit(tmp_path):
    run("clang++", "-O1", "-S", "-emit-llvm", "-o", tmp_path / "code.ll", PROGRAMS / "jitted.cpp")
    cxx = run("g++", "-print-file-name=libstdc++.so").stdout.strip()
    for kind in "mcjit", "orc-lazy":
        done = NATIVE.run(
            "lli", f"--jit-kind={kind}", f"--dlopen={cxx}", tmp_path / "code.ll", preload=NATIVE.library
        )
        assert done.stdout == "0 1 2 caught 7\n" * 3


def test_gdb_next_follows_an_exception(tmp_path):
    program = NATIVE.build(tmp_path / "wrapper", "wrapper.cpp", "-O0", *NATIVE.linked)
    source = (PROGRAMS / "wrapper.cpp").read_text().splitlines()
    commands = [f"tbreak {1 + source.index(3 * chr(9) + 'descend(3);')}", "run", "next"]
    options = [word for command in commands for word in ("-ex", command)]
    shown = run("gdb", "-nx", "-batch", *options, program, env={**os.environ, "DEBUGINFOD_URLS": ""}).stdout
    assert "catch (int)" in shown.splitlines()[-1]


REAL_PROGRAMS = {
    "gdb": (
        ["-nx", "-batch", "-ex", "p 1/0", "-ex", "p $_[", "-ex", "x/x 0", "-ex", "p 6*7"],
        "",
        "Division by zero",
    ),
    "cmake": (
        ["-P", "input"],
        'string(JSON a ERROR_VARIABLE e GET "[1]" x)\nmessage(${e})\nmath(EXPR b "1/0")\n',
        "divide by zero",
    ),
    "rustc": (["--crate-type=lib", "input"], 'fn f() -> u8 { "unterminated }\n', "unterminated double quote"),
}


@pytest.mark.parametrize("name", REAL_PROGRAMS)
def test_real_program_is_unchanged(name, tmp_path):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    arguments, text, complaint = REAL_PROGRAMS[name]
    (tmp_path / "input").write_text(text)
    plain = NATIVE.run(name, *arguments, cwd=tmp_path, status=None)
    bindings = {**os.environ, "LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": tmp_path / "bindings"}
    ours = NATIVE.run(
        name, *arguments, cwd=tmp_path, status=plain.returncode, preload=NATIVE.library, env=bindings
    )
    assert complaint in plain.stderr and (ours.stdout, ours.stderr) == (plain.stdout, plain.stderr)
    lines = [line for log in tmp_path.glob("bindings.*") for line in log.read_text().splitlines()]
    assert any("_Unwind_RaiseException" in line and f" to {NATIVE.library}" in line for line in lines)
