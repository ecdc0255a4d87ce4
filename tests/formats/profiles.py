"""What the tests of formats share."""

import json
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


def refusal(*arguments):
    done = stackclew("export", *arguments, status=1)
    assert not done.stdout
    return done.stderr
