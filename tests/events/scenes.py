"""Records the scenes of programs/events.c, and reads a metric's stacks back."""

import functools
import json
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import run, stackclew
from record.recording import FLAGS, PUBLIC, open_folder, parse_stack, public_stackclew

PROGRAMS = Path(__file__).parent / "programs"
both_samplers = pytest.mark.parametrize("sampler", ["bpf", "perf"])


@functools.cache
def program():
    run("gcc", *FLAGS, PROGRAMS / "events.c", "-o", PUBLIC / "events")
    return PUBLIC / "events"


@dataclass(frozen=True)
class Recording:
    path: Path
    output: str = ""
    messages: str = ""

    def stacks(self, metric):
        """Times are in milliseconds."""
        unit = ["--unit", "us"] if metric in ("cpu", "off-cpu", "wall", "task-clock") else []
        stacks = Counter()
        for line in stackclew(
            "export", self.path, "--format", "folded", "--metric", metric, *unit
        ).stdout.splitlines():
            text, _, weight = line.rpartition(" ")
            stacks[parse_stack(text)] += int(weight) / (1000 if unit else 1)
        return stacks

    def events(self, pattern):
        listed = stackclew("report", self.path, "--view", "events", "--inc-pats", pattern, "--format", "json")
        return json.loads(listed.stdout)["rows"]

    def numbers(self):
        return [float(word) for word in self.output.split()]


def record(*arguments, asks_runtimes=False, **how):
    path = open_folder() / "test.nettrace"
    done = run(
        public_stackclew(),
        "record",
        *([] if asks_runtimes else ["--no-jit-flags"]),
        "-o",
        path,
        *arguments,
        **how,
    )
    return Recording(path, done.stdout, done.stderr)


def play(scene, count, *options, **how):
    return record(*options, "--", program(), scene, count, **how)


def weight(stacks, *functions, tid=None):
    """Of the stacks that have these functions in this order."""

    def has_all(stack):
        rest = iter(stack.functions)
        return all(function in rest for function in functions)

    return sum(amount for stack, amount in stacks.items() if has_all(stack) and tid in (None, stack.tid))


def threads_of(pid):
    return sorted(int(tid) for tid in os.listdir(f"/proc/{pid}/task"))
