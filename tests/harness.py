"""What the tests of whole programs share."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CLEW_BUILD", ROOT / "build"))
STACKCLEW = BUILD / "stackclew"
SANITIZED = "CLEW_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()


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
