"""At every instruction of a program, the walk gives the true stack or says that it is broken."""

import itertools
import os
import platform
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import BUILD, SANITIZED, run

SOURCE = Path(__file__).parent / "programs/stepped.c"
A64 = "aarch64-linux-gnu-gcc"
ARM = "arm-linux-gnueabihf-gcc"
CLANG_A64 = "clang --target=aarch64-linux-gnu"
CLANG_ARM = "clang --target=arm-linux-gnueabihf -march=armv7-a"
# Pointer authentication is there, with the quicker of its algorithms.
QEMU_A64 = "qemu-aarch64 -cpu max,sve=off,sme=off,pauth-impdef=on -L /usr/aarch64-linux-gnu"
QEMU_ARM = "qemu-arm -cpu cortex-a15 -L /usr/arm-linux-gnueabihf"
QEMU_LOG = "-U LD_PRELOAD -singlestep -d cpu,nochain,strace -D"

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the oracle runs on x86-64")
under_qemu = pytest.mark.skipif(SANITIZED, reason="the oracle runs inside qemu, which has no room for ASan")


@dataclass
class Steps:
    whole: float
    wrong: float
    faults: list


def slow(*values):
    """Only `make test-stepping` has these cases."""
    return list(values) if os.environ.get("CLEW_STEP_ALL") else []


def blank_tables(program):
    """Overwrite the unwind tables, which leaves every address as it is."""
    image = bytearray(program.read_bytes())
    pattern = r"\.(eh_frame\S*|ARM\.exidx) +\S+ +\w+ (\w+) (\w+)"
    for name, offset, size in re.findall(pattern, run("readelf", "-SW", program).stdout):
        start, count = int(offset, 16), int(size, 16)
        # In .ARM.exidx, 1 is EXIDX_CANTUNWIND.
        image[slice(start, start + count)] = b"\1\0\0\0" * (count // 4) if "ARM" in name else bytes(count)
    program.write_bytes(image)


def step_through(folder, build):
    """`build` is a compiler's command. The word "blank" in it stands for blank_tables()."""
    program, report = folder / "stepped", folder / "report.steps"
    compiler, *flags = (word for word in build.split() if word != "blank")
    run(compiler, "-O2", *flags, "-pthread", "-Wl,-z,lazy", "-o", program, SOURCE)
    if "blank" in build:
        blank_tables(program)
    if "linux-gnu" in build:
        qemu = QEMU_A64 if "aarch64" in build else QEMU_ARM
        oracle = {"LD_PRELOAD": BUILD / "tests/unwind/libqemu_oracle.so", "PATH": os.environ["PATH"]}
        run(*qemu.split(), *QEMU_LOG.split(), report, program, env=oracle)
    else:
        run(BUILD / "tests/unwind/step_oracle", report, program, timeout=600)
    *faults, last = report.read_text().splitlines()
    counts = {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", last)}
    total = sum(counts.values())
    print(f"{build}: {counts['whole'] / total:.2%} of {total} whole, {counts['wrong']} wrong")
    assert total > 3000
    return Steps(counts["whole"] / total, counts["wrong"] / total, Counter(faults).most_common(12))


def test_a_dynamic_program_with_its_tables(tmp_path):
    steps = step_through(tmp_path, "gcc -fomit-frame-pointer")
    assert steps.wrong == 0 and steps.whole > 0.999, steps.faults


@pytest.mark.parametrize(
    "build",
    [
        "gcc -static -s -fstack-clash-protection -fcf-protection",
        "clang -static",
        "musl-gcc -static -s",
        *slow("gcc -static", "clang -static -s -fno-omit-frame-pointer", "musl-gcc -static", "musl-gcc"),
    ],
)
def test_a_program_without_tables(tmp_path, build):
    steps = step_through(tmp_path, f"{build} blank")
    assert steps.wrong < 0.001 and steps.whole > 0.99, steps.faults


def every(*choices):
    return slow(*(" ".join(words) for words in itertools.product(*choices)))


LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os")


@under_qemu
@pytest.mark.parametrize(
    "build",
    [
        f"{A64} -mbranch-protection=standard",
        f"{A64} -static -s -fomit-frame-pointer blank",
        f"{CLANG_A64} -static",
        f"{ARM} -mthumb -s",
        f"{ARM} -marm -static -s blank",
        f"{CLANG_ARM} -mthumb -static -g -funwind-tables",
        *every((A64, CLANG_A64), LEVELS, ("", "-static", "-static blank", "-static -s blank")),
        *every(
            (ARM, f"{CLANG_ARM} -funwind-tables"),
            ("-marm", "-mthumb"),
            LEVELS,
            ("-s", "-static -g", "-static -s -funwind-tables", "-static blank", "-static -s blank"),
        ),
    ],
)
def test_an_arm_program(tmp_path, build):
    steps = step_through(tmp_path, build)
    assert steps.wrong < 0.001 and steps.whole > 0.99, steps.faults
