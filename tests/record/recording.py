"""Builds programs, records them, and reads their stacks back."""

import functools
import os
import pwd
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import STACKCLEW, run

PROGRAMS = Path(__file__).parent / "programs"
FLAGS = ["-O2", "-g", "-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-D_GNU_SOURCE", "-pthread"]
MAIN = ("_start", "__libc_start_main", "__libc_start_call_main", "main")
PARANOIA = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
needs_kernel_sampler = pytest.mark.skipif(
    PARANOIA > 2 and os.geteuid() != 0, reason="this kernel denies this user perf events"
)
needs_perf_events = pytest.mark.skipif(PARANOIA > 2, reason="this kernel denies ordinary users perf events")

_public = tempfile.TemporaryDirectory(prefix="stackclew-tests-")
PUBLIC = Path(_public.name)
PUBLIC.chmod(0o755)


@functools.cache
def public_stackclew():
    """A copy that any user can run, wherever the checkout is."""
    return shutil.copy(STACKCLEW, PUBLIC)


@functools.cache
def build(name, *flags, compiler="gcc"):
    program = Path(tempfile.mkdtemp(dir=PUBLIC)) / name
    program.parent.chmod(0o755)
    run(compiler, *FLAGS, *flags, PROGRAMS / f"{name}.c", "-o", program)
    return program


@functools.cache
def build_go(name, link_flags=""):
    program = Path(tempfile.mkdtemp(dir=PUBLIC)) / name
    environment = {**os.environ, "GOCACHE": str(PUBLIC / "go-cache"), "CGO_ENABLED": str(int(name == "cgo"))}
    run("go", "build", f"-ldflags={link_flags}", "-o", program, PROGRAMS / f"{name}.go", env=environment)
    return program


def open_folder():
    folder = Path(tempfile.mkdtemp(dir=PUBLIC))
    folder.chmod(0o777)
    return folder


def as_ordinary_user():
    """Options for subprocess."""
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}


@dataclass(frozen=True)
class Stack:
    process: str
    tid: int
    frames: tuple  # As "module!function", root first.

    @property
    def functions(self):
        return tuple(frame.rpartition("!")[2] for frame in self.frames)


def parse_stack(text):
    """Of a folded line. One of no thread, such as that of lost events, has the tid 0."""
    if not text.startswith("Process "):
        return Stack("", 0, tuple(text.split(";")))
    process, thread, *frames = text.split(";")
    return Stack(process, int(re.match(r"Thread \((\d+)\)", thread)[1]), tuple(frames))


def read_stacks(recording, *options):
    stacks = Counter()
    for line in run(STACKCLEW, "export", recording, "--format", "folded", *options).stdout.splitlines():
        text, _, weight = line.rpartition(" ")
        stacks[parse_stack(text)] += int(weight)
    return stacks


def record(*command, options=(), **how):
    recording = open_folder() / "test.nettrace"
    run(public_stackclew(), "record", "-o", recording, *options, "--", *command, **how)
    return read_stacks(recording)


def holding(stacks, function):
    return Counter({stack: weight for stack, weight in stacks.items() if function in stack.functions})


def assert_chain(stacks, *chain, least=20, share=1.0):
    """The stacks that hold the chain's last function begin with the chain. Each step is a regex."""
    pattern = re.compile(";".join(f"(?:{step})" for step in chain) + ";")
    held = holding(stacks, chain[-1])
    wrong = Counter(
        {s.functions: n for s, n in held.items() if not pattern.match(";".join(s.functions) + ";")}
    )
    assert held.total() >= least, stacks.most_common(3)
    assert wrong.total() <= (1 - share) * held.total(), str(wrong.most_common(2))[:2000]


def whole_share(stacks):
    return sum(n for stack, n in stacks.items() if stack.frames[0] != "BROKEN") / stacks.total()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def wait_for_samples(recording, function):
    """In a file that is still being written."""
    wait_until(lambda: function in run(STACKCLEW, "report", recording, status=None).stdout)


def cpu_ms(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) * 1000 / os.sysconf("SC_CLK_TCK")


@contextmanager
def started(*argv, **how):
    """A process in a group of its own, all of which ends with the block."""
    how = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "text": True,
        **how,
    }
    with subprocess.Popen([str(word) for word in argv], start_new_session=True, **how) as process:
        try:
            yield process
        finally:
            try:
                os.killpg(process.pid, 9)
            except ProcessLookupError:
                pass
