"""What the tests of formats share."""

import json
import struct
from collections import Counter
from pathlib import Path

from harness import stackclew

DATA = Path(__file__).parent / "data"


def parse_folded(text):
    stacks = Counter()
    for line in text.splitlines():
        stack, _, weight = line.rpartition(" ")
        stacks[stack] += int(weight)
    return dict(stacks)


def folded(*arguments, warning=None, **options):
    """The stacks of files with their weights. No warning but the expected one may be given."""
    done = stackclew("export", *arguments, "--format", "folded", **options)
    assert warning in done.stderr if warning else not done.stderr, done.stderr
    return parse_folded(done.stdout)


def below_threads(stacks):
    """The same without process and thread frames."""
    sums = Counter()
    for stack, weight in stacks.items():
        sums[";".join(f for f in stack.split(";") if not f.startswith(("Process ", "Thread (")))] += weight
    return dict(sums)


def report(*arguments):
    return json.loads(stackclew("report", *arguments, "--format", "json").stdout)


def by_function(*arguments, column):
    """The total, and the non-zero weights in a column of By Name, without the modules' names."""
    result = report(*arguments)
    sums = Counter()
    for row in result["rows"]:
        if not row["name"].startswith(("ROOT", "Process ", "Thread (")):
            sums[row["name"].split("!", 1)[-1]] += row[column]
    return result["total"], {name: weight for name, weight in sums.items() if weight}


def saved(folder, content, name="profile"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def perf_record(kind, body, mode=2):
    """One of perf's records, from user mode, padded to whole words."""
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, mode, 8 + len(body)) + body


def perf_pipe(fields, *records, branch_fields=0, registers=0):
    """A perf.data in pipe mode. Its one event is a clock, and process 7 has anonymous code at 0x1000."""
    attr = struct.pack("<IIQQQ40xQQ40x", 1, 128, 0, 1_000_000, fields, branch_fields, registers)
    code = struct.pack("<IIQQQ", 7, 7, 0x1000, 0x1000, 0) + b"//anon\0"
    start = b"PERFILE2" + struct.pack("<Q", 16) + perf_record(64, attr) + perf_record(1, code)
    return start + b"".join(records)


def refusal(*arguments):
    done = stackclew("export", *arguments, status=1)
    assert not done.stdout
    return done.stderr
