"""What the library exports, needs and reserves."""

import re

import pytest
from harness import run
from runtime.machines import AARCH64, GLIBC, MUSL, NATIVE, unsanitized

pytestmark = unsanitized
OWN = {
    f"clew_{name}@@STACKCLEW_0.1"
    for name in ("backtrace", "backtrace_from", "print_backtrace", "refresh_modules")
}
LLVM = "/usr/lib/llvm-19/lib/libunwind.so.1"


def exports(path, pattern):
    symbols = re.findall(r"^\w+ [TWDB] (\S+)$", run("nm", "-D", path).stdout, re.MULTILINE)
    return {symbol for symbol in symbols if re.match(pattern, symbol)}


def system_file(machine, name):
    return run(machine.tool("gcc"), f"-print-file-name={name}").stdout.strip()


@pytest.mark.parametrize("machine", GLIBC, ids=str)
def test_exports_are_those_of_libgcc_glibc_and_llvm(machine):
    libgcc = exports(
        system_file(machine, "libgcc_s.so.1"),
        "_Unwind_|__(de)?register_frame|__frame_state|__gcc_personality|__(aeabi|gnu)_unwind",
    )
    glibc = exports(system_file(machine, "libc.so.6"), "(__)?backtrace@")
    llvm = exports(LLVM, "unw_" if machine.arch == "arm" else "(__)?unw_")
    arm_llvm = {"unw_save_vfp_as_X", "_Unwind_VRS_Interpret"} if machine.arch == "arm" else set()
    assert exports(machine.library, "") == libgcc | glibc | llvm | arm_llvm | OWN


@pytest.mark.parametrize("machine", [*GLIBC, MUSL], ids=str)
def test_it_needs_libc_alone_and_binds_at_once(machine):
    dynamic = run("readelf", "-d", machine.library).stdout
    assert re.findall(r"NEEDED.*\[(\w+)", dynamic) == ["libc"] and "BIND_NOW" in dynamic
    assert " TLS " not in run("readelf", "-lW", machine.library).stdout


@pytest.mark.parametrize("machine", GLIBC, ids=str)
def test_all_its_memory_fits_in_a_megabyte(machine):
    _, data, zeroed = map(int, run("size", machine.library).stdout.splitlines()[1].split()[:3])
    assert data + zeroed <= 1 << 20


def test_archive_keeps_its_inner_names_to_itself():
    names = re.findall(r" [TDBR] (clew_\w+)", run("nm", NATIVE.archive).stdout)
    assert sorted(names) == sorted(name.partition("@")[0] for name in OWN)


def test_it_does_not_turn_branch_protection_off():
    assert "AArch64 feature: BTI, PAC" in run("readelf", "-n", AARCH64.library).stdout
