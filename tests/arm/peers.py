"""Debian's perf and some of its stripped programs, for a guest."""

from pathlib import Path

from arm.device import Port

PERF_RECORD = "perf record -q -e cpu-clock -F 1000 -m 8M --call-graph dwarf"


def installed(port: Port) -> dict[str, Path]:
    port.fetch("linux-perf", "sqlite3", "xz-utils")
    return {f"/usr/local/bin/{name}": port.file(f"/usr/bin/{name}") for name in ("perf", "sqlite3", "xz")}
