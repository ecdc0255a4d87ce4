"""The recorder's peak memory on a 32-bit device with four busy cores."""

import dataclasses
import tempfile
from pathlib import Path

from arm.device import ARMHF, DEVICES, PROGRAMS

LIMIT_MB = 20
LOAD = "sh -c 'for i in 1 2 3 4; do /bin/words & /bin/calls & done; wait'"


def peaks_mb() -> dict[str, float]:
    """By sampler."""
    device = dataclasses.replace(DEVICES["armhf"], qemu_options=("-smp", "4"))
    samplers = ("perf", "ptrace")
    script = "".join(f"peak stackclew record -q --sampler {name} -- {LOAD} >{name}\n" for name in samplers)
    with tempfile.TemporaryDirectory() as folder:
        sources = [PROGRAMS / name for name in ("peak.c", "calls.c", "words.cc")]
        programs = {f"/bin/{s.stem}": ARMHF.compile(s, Path(folder) / s.stem, "-g") for s in sources}
        left = device.run(script, programs).files
    return {name: int(left[name]) / 1024 for name in samplers}
