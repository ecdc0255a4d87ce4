"""What the tests of `stack` share."""

import contextlib
import json
import re
import subprocess
from pathlib import Path

from harness import run, stackclew

SOURCE = Path(__file__).parent / "programs" / "waiter.c"
GDB = ["-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", "set backtrace past-main on"]

# gdb also makes up frames for tail calls, which are not on the stack.
LIST_FRAMES = """python
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame = gdb.newest_frame()
    while frame:
        if frame.type() != gdb.TAILCALL_FRAME:
            print("FRAME", thread.ptid[1], hex(frame.pc()), frame.find_sal().line, frame.name())
        frame = frame.older()
"""


def build(program, *flags, compiler="gcc"):
    run(compiler, "-O2", "-g", "-fno-optimize-sibling-calls", "-pthread", *flags, "-o", program, SOURCE)
    return program


@contextlib.contextmanager
def started(*command):
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def stack(*arguments, **options):
    return json.loads(stackclew("stack", "--format", "json", *arguments, **options).stdout)


def own_functions(one_stack):
    frames = one_stack["frames"]
    return [frame["function"] for frame in frames if frame.get("file", "").endswith(SOURCE.name)]


def assert_agrees_with_gdb(result, *arguments, gdb="gdb"):
    """Every thread's addresses and lines, inlined frames included."""
    theirs = {}
    listed = run(gdb, *GDB, *arguments, "-ex", LIST_FRAMES).stdout
    for tid, address, line in re.findall(r"^FRAME (\d+) (\w+) (\d+)", listed, re.MULTILINE):
        theirs.setdefault(int(tid), []).append((address, int(line)))
    ours = {
        thread["tid"]: [(frame["address"], frame.get("line", 0)) for frame in one["frames"]]
        for one in result["stacks"]
        for thread in one["threads"]
    }
    assert ours == theirs
    assert all(one["whole"] for one in result["stacks"])
