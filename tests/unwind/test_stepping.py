"""At every instruction of a program, the walk gives the true stack or says that it is broken."""

import os
import platform
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, run

SOURCE = Path(__file__).parent / "programs/stepped.c"
ORACLE = BUILD / "tests/unwind/step_oracle"
A64 = "aarch64-linux-gnu-gcc -static"
ARM = "arm-linux-gnueabihf-gcc -static"
CLANG_ARM = "clang --target=arm-linux-gnueabihf -march=armv7-a -static"

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the oracle runs on x86-64")


def slow(*values):
    is_wanted = os.environ.get("CLEW_STEP_ALL")
    return pytest.param(*values, marks=pytest.mark.skipif(not is_wanted, reason="in make test-stepping"))


def blank_tables(program):
    """Overwrite the DWARF tables with zeros, which leaves every address as it is."""
    image = bytearray(program.read_bytes())
    pattern = r"\.eh_frame\S* +\S+ +\w+ (\w+) (\w+)"
    for offset, size in re.findall(pattern, run("readelf", "-SW", program).stdout):
        start, count = int(offset, 16), int(size, 16)
        image[slice(start, start + count)] = bytes(count)
    program.write_bytes(image)


def step_through(folder, compiler, qemu=None, blank=False):
    program = folder / "stepped"
    run(*compiler.split(), "-O2", "-pthread", "-o", program, SOURCE)
    if blank:
        blank_tables(program)
    *faults, last = run(ORACLE, *filter(None, [qemu]), program, cwd=folder, timeout=600).stdout.splitlines()
    counts = {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", last)}
    total = sum(counts.values())
    print(f"{compiler}: {counts['whole'] / total:.2%} of {total} whole, {counts['wrong']} wrong")
    assert total > 3000
    return counts["whole"] / total, counts["wrong"] / total, Counter(faults).most_common(12)


def test_a_dynamic_program_with_its_tables(tmp_path):
    whole, wrong, faults = step_through(tmp_path, "gcc -fomit-frame-pointer -Wl,-z,lazy")
    assert wrong == 0 and whole > 0.999, faults


@pytest.mark.parametrize(
    "compiler",
    [
        slow("gcc -static"),
        "gcc -static -s -fstack-clash-protection -fcf-protection",
        "clang -static",
        slow("clang -static -s -fno-omit-frame-pointer"),
        slow("musl-gcc -static"),
        "musl-gcc -static -s",
        slow("musl-gcc"),
    ],
)
def test_a_program_without_tables(tmp_path, compiler):
    whole, wrong, faults = step_through(tmp_path, compiler, blank=True)
    assert wrong < 0.001 and whole > 0.99, faults


@pytest.mark.parametrize(
    "compiler, blank",
    [
        slow(f"{A64} -mbranch-protection=standard", False),
        slow(A64, True),
        (f"{A64} -s -fomit-frame-pointer", True),
        (f"{ARM} -mthumb -funwind-tables", False),
        slow(f"{ARM} -marm", False),
        # Without the tables, clang does not even save the return address of a function that never returns.
        slow(f"{CLANG_ARM} -mthumb -funwind-tables -s", False),
    ],
)
def test_an_arm_program(tmp_path, compiler, blank):
    qemu = "qemu-aarch64" if "aarch64" in compiler else "qemu-arm"
    whole, wrong, faults = step_through(tmp_path, compiler, qemu, blank)
    assert wrong < 0.001 and whole > 0.99, faults
