import re

import pytest

from harness import BUILD, ROOT, SANITIZED, run


def test_the_example_walks_its_own_stack_to_the_root():
    *frames, verdict = run(BUILD / "examples/own_stack").stdout.splitlines()
    assert [line.rpartition("/")[2] for line in frames] == [
        "own_stack",
        "own_stack",
        "libc.so.6",
        "libc.so.6",
        "own_stack",
    ]
    assert verdict == "verdict: root"


def test_the_library_exports_its_header_and_nothing_else():
    declared = re.findall(
        r"^CLEW_API [^(]*?(\w+)\(", (ROOT / "include/stackclew/stackclew.h").read_text(), re.MULTILINE
    )
    exported = re.findall(r" T (\w+)", run("nm", "-D", "--defined-only", BUILD / "libstackclew.so").stdout)
    assert sorted(exported) == sorted(declared) != []


@pytest.mark.skipif(SANITIZED, reason="the sanitizers add their own calls and state")
def test_the_core_is_freestanding():
    listing = run("nm", BUILD / "src/unwind/libclew_unwind.a", BUILD / "src/elf/libclew_elf.a").stdout
    needed = {name for name in re.findall(r" U (\w+)", listing) if not name.startswith("clew_")}
    assert needed <= {
        "memcpy",
        "memmove",
        "memset",
        "memcmp",
        "_GLOBAL_OFFSET_TABLE_",
    }  # Any C compiler may call these.
    assert not re.findall(r" [bBC] \w+", listing)
