"""What the tests of continuous recording share."""

import functools
import json
import tempfile
from pathlib import Path

from harness import run, stackclew
from record.recording import FLAGS, PUBLIC


@functools.cache
def worker():
    program = Path(tempfile.mkdtemp(dir=PUBLIC)) / "worker"
    program.parent.chmod(0o755)
    run("gcc", *FLAGS, Path(__file__).with_name("worker.c"), "-o", program)
    return program


def pieces_in(folder):
    return sorted(folder.glob("*.nettrace*"))


def report(path, *options):
    done = stackclew("report", path, "--format", "json", *options)
    assert "truncated" not in done.stderr
    return json.loads(done.stdout)
