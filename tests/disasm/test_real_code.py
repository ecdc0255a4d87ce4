"""Rows derived from the instructions of real libraries say what those libraries' tables say."""

import re

import pytest
from harness import BUILD, run


@pytest.mark.parametrize("symbols", ["named", "stripped"])
@pytest.mark.parametrize("library", ["libc.so.6", "libstdc++.so.6"])
@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc"])
def test_derived_rows_agree_with_tables(compiler, library, symbols):
    path = run(compiler, f"-print-file-name={library}").stdout.strip()
    *faults, last = run(BUILD / "tests/disasm/compare_rows", path, 41, symbols).stdout.splitlines()
    print(last)
    counts = {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", last)}
    total = sum(counts.values())
    # Every instruction counts alike here, also landing pads and the ways to abort(), which seldom run.
    assert counts["same"] > 0.85 * total > 3000, faults[:20]
    # Without symbols, nothing tells where one cold part ends after __cxa_throw@plt and the next one starts.
    limit = 0.025 if (library, symbols) == ("libstdc++.so.6", "stripped") else 0.004
    assert counts["different"] < limit * total, [fault for fault in faults if "different" in fault][:20]
