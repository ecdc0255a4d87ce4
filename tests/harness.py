"""What the tests of whole programs share."""

import os
import signal
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CLEW_BUILD", ROOT / "build"))
STACKCLEW = BUILD / "stackclew"
SANITIZED = "CLEW_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()

# nohup and a shell's & leave these ignored, and the programs under test would inherit that.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)


def run(*argv, status=0, **options):
    """Run a program, check its exit status (unless None) and return it with its output as text."""
    options = {"timeout": 120, "text": True, "errors": "surrogateescape", **options}
    if not options["text"]:
        del options["errors"]
    done = subprocess.run([str(word) for word in argv], capture_output=True, **options)
    assert status is None or done.returncode == status, f"{argv} gave {done.returncode}:\n{done.stderr}"
    return done


def stackclew(*argv, **options):
    return run(STACKCLEW, *argv, **options)
