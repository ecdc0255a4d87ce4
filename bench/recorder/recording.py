"""Runs a command under stackclew or perf, and tells the recorder's cost from the program's."""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from measure import ROOT, STACKCLEW, Command

_folder = tempfile.TemporaryDirectory(prefix="stackclew-bench-")
FOLDER = Path(_folder.name)
PERF: Command = ["perf", "--buildid-dir", FOLDER / "build-ids"]
OURS, THEIRS = FOLDER / "trace.nettrace", FOLDER / "perf.data"
RECORD: Command = [STACKCLEW, "record", "-o", OURS, "--"]
PERF_RECORD: Command = [
    *PERF,
    "record",
    "-e",
    "cpu-clock",
    "-F",
    "1000",
    "--call-graph",
    "dwarf",
    "-o",
    THEIRS,
    "--",
]
PERF_REPORT: Command = [*PERF, "report", "-i", THEIRS, "--stdio", "--no-inline"]
PYTHON: Command = ["/usr/bin/python3", ROOT / "bench/recorder/rounds.py"]


@dataclass(frozen=True)
class Recording:
    own_cpu_s: float
    program_cpu_s: float
    peak_mb: float
    samples: int
    messages: str


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def cpu_of_all_threads(pid: int) -> float:
    """Of a process that has ended and has not been waited for. Its children are left out."""
    process_cpu_clock = ~pid << 3 | 2
    return time.clock_gettime(process_cpu_clock)


def record(command: Command) -> Recording:
    with tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(command, cwd=FOLDER, stdout=subprocess.DEVNULL, stderr=errors)
        peak_kb = 0
        while not os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text()):
                peak_kb = int(found[1])
            time.sleep(0.01)
        own_cpu_s = cpu_of_all_threads(child.pid)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        errors.seek(0)
        messages = errors.read()
    samples = re.search(r"(\d+) samples", messages)
    if child.returncode or not samples:
        sys.exit(f"{command[0]} failed:\n{messages}")
    return Recording(
        own_cpu_s, usage.ru_utime + usage.ru_stime - own_cpu_s, peak_kb / 1024, int(samples[1]), messages
    )
