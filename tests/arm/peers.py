"""Debian's perf and some of its stripped programs, for a guest."""

import dataclasses
from pathlib import Path

from arm.device import DEVICES, Device, Port

PERF_RECORD = "perf record -q -e cpu-clock -F 1000 -m 8M --call-graph dwarf"


def device_for_perf(name: str) -> Device:
    """With SVE, perf asks for a register that the kernel gives to no software event."""
    device = DEVICES[name]
    without_sve = ("-cpu", "max,pauth-impdef=on,sve=off") if name == "arm64" else ()
    return dataclasses.replace(device, qemu_options=device.qemu_options + without_sve)


def installed(port: Port) -> dict[str, Path]:
    port.fetch("linux-perf", "sqlite3", "xz-utils")
    return {f"/usr/local/bin/{name}": port.file(f"/usr/bin/{name}") for name in ("perf", "sqlite3", "xz")}
