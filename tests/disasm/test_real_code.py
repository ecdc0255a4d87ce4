"""Rows derived from the instructions of real code say what that code's tables say."""

import re

import pytest
from harness import BUILD, ROOT, run

ARM = "arm-linux-gnueabihf-gcc"


def counted(program, *arguments):
    """The counts on the program's last line, their sum, and the faults before it."""
    *faults, last = run(BUILD / "tests/disasm" / program, *arguments).stdout.splitlines()
    print(last)
    counts = {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", last)}
    return counts, sum(counts.values()), faults


def of_kind(kind, faults):
    return [fault for fault in faults if fault.startswith(kind)][:20]


@pytest.mark.parametrize("symbols", ["named", "stripped"])
@pytest.mark.parametrize("library", ["libc.so.6", "libstdc++.so.6"])
@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc"])
def test_derived_rows_agree_with_tables(compiler, library, symbols):
    path = run(compiler, f"-print-file-name={library}").stdout.strip()
    counts, total, faults = counted("compare_rows", path, 41, symbols)
    # Every instruction counts alike here, also landing pads and the ways to abort(), which seldom run.
    assert counts["same"] > 0.85 * total > 3000, faults[:20]
    # Without symbols, nothing tells where one of x86's cold parts ends and the next one starts.
    limit = 0.02 if (compiler, library, symbols) == ("gcc", "libstdc++.so.6", "stripped") else 0.004
    assert counts["different"] < limit * total, of_kind("different", faults)


@pytest.mark.parametrize("flags", ["-mthumb -O2", "-marm -Os"])
def test_rows_of_stripped_arm_code_agree_with_its_debug_frame(tmp_path, flags):
    """These sources are full of jump tables."""
    sources = [ROOT / "src/unwind" / name for name in ("expression.c", "cfi_program.c", "ehabi_opcodes.c")]
    library, folders = tmp_path / "library.so", [f"-I{ROOT / name}" for name in ("src", "include")]
    run(ARM, *flags.split(), "-g1", "-shared", "-fPIC", *folders, "-o", library, *sources)
    counts, total, faults = counted("compare_rows", library, 1, "stripped", library)
    assert counts["same"] > 0.995 * total > 1500, faults[:20]


def test_arm_code_is_never_surely_taken_for_thumb_code_or_the_reverse(tmp_path):
    """glibc is Thumb code, with ARM assembly in between."""
    archive, program = run(ARM, "-print-file-name=libc.a").stdout.strip(), tmp_path / "program"
    whole = ("-Wl,--whole-archive", archive, "-Wl,--no-whole-archive,-z,muldefs")
    run(ARM, "-marm", "-static", "-o", program, ROOT / "tests/unwind/programs/stepped.c", *whole)
    counts, total, faults = counted("guess_modes", program, program)
    assert not counts["wrong"], of_kind("wrong", faults)
    assert counts["right"] > 0.999 * total > 200_000
