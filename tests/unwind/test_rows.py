"""Every row of every FDE is what libdw computes."""

import re
from pathlib import Path

import pytest
from harness import BUILD, run


def check_rows(path):
    fdes, rows = map(int, run(BUILD / "tests/unwind/rows_oracle", path).stdout.split())
    print(f"{path}: {rows} rows of {fdes} FDEs")
    return fdes


def count_fdes(path):
    listing = run("readelf", "-wN", "--debug-dump=frames", path).stdout
    return sum(start != end for start, end in re.findall(r" FDE cie=\w+ pc=(\w+)\.\.(\w+)", listing))


@pytest.mark.parametrize("library", ["libc.so.6", "libstdc++.so.6"])
@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc"])
def test_libraries(compiler, library):
    path = run(compiler, f"-print-file-name={library}").stdout.strip()
    assert check_rows(path) == count_fdes(path)


def test_the_compiler():
    assert check_rows(run("g++", "-print-prog-name=cc1plus").stdout.strip()) > 10000


@pytest.mark.parametrize("compiler", ["gcc", "clang", "clang -gdwarf64", "arm-linux-gnueabihf-gcc"])
def test_debug_frame(tmp_path, compiler):
    flags = "-O2 -g -fno-asynchronous-unwind-tables -fno-unwind-tables -pthread".split()
    run(*compiler.split(), *flags, "-o", tmp_path / "program", Path(__file__).parent / "programs/stepped.c")
    assert ".debug_frame" in run("readelf", "-S", tmp_path / "program").stdout
    assert check_rows(tmp_path / "program") >= 10
