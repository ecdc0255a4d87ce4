"""What the benchmarks share: running a command for its cost, and printing Markdown tables."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
STACKCLEW = BUILD / "stackclew"

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    """Of a command and the children that it waited for."""

    cpu_s: float
    wall_s: float
    peak_mb: float


def cost_of(command: Command, cwd: Path | None = None, output: Path | None = None) -> Cost:
    """Run a command, which must succeed. Its standard output goes to `output`, or nowhere."""
    # A forked child inherits this process's peak memory, so GNU time stands between the two.
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile("w+", errors="replace") as errors:
        with open(output or os.devnull, "wb") as out:
            start = time.perf_counter()
            timed: Command = ["/usr/bin/time", "-f", "%M", "-o", peak.name, *command]
            child = subprocess.Popen(timed, cwd=cwd, stdin=subprocess.DEVNULL, stdout=out, stderr=errors)
            _, child.returncode, usage = os.wait4(child.pid, 0)
            wall_s = time.perf_counter() - start
        if child.returncode:
            errors.seek(0)
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        return Cost(usage.ru_utime + usage.ru_stime, wall_s, int(peak.read()) / 1024)


def best_of(rounds: int, command: Command, cwd: Path | None = None, output: Path | None = None) -> Cost:
    return min((cost_of(command, cwd, output) for _ in range(rounds)), key=lambda cost: cost.cpu_s)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
