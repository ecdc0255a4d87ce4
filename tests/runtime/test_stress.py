"""The runtime's caches under threads, dlopen, generated code, fork and signals.

Each target gets one short round. STRESS_SECONDS makes it go on with further seeds for that long.
"""

import itertools
import os
import time

import pytest
from runtime.machines import AARCH64, ARM, BIONIC, LOCKING, NATIVE, Machine, stand_in, unsanitized

pytestmark = unsanitized
SECONDS = float(os.environ.get("STRESS_SECONDS", 0))
SANITIZED = [Machine(NATIVE.arch, f"{prefix}thread-sanitizer") for prefix in ("", "locking-")]
SHORT = [NATIVE, SANITIZED[0], BIONIC]
LONG = [*SHORT, LOCKING, SANITIZED[1], AARCH64, ARM]


def build_plugins(machine, folder):
    """The first four differ only in their tables. The last two have those in another place."""
    frames = ["-DFRAME=160"], ["-DFRAME=240"], ["-DFRAME=400", "-Wl,-z,noseparate-code"]
    for number, (flags, caught) in enumerate(itertools.product(frames, ["int", "char"])):
        if machine == AARCH64:  # qemu reuses an address there only if it is asked to.
            flags = [*flags, "-Wl,-Ttext-segment=0x30000000"]
        machine.build(
            folder / f"plugin{number}.so", "plugin.cpp", "-shared", "-fPIC", f"-DCAUGHT={caught}", *flags
        )


@pytest.mark.parametrize("machine", LONG if SECONDS else SHORT, ids=str)
def test_results_are_right_while_code_comes_and_goes(machine, tmp_path):
    build_plugins(machine, tmp_path)
    flags = [*machine.linked, stand_in(tmp_path)] if machine == BIONIC else machine.linked
    command = []
    if machine in SANITIZED:
        flags = ["-fsanitize=thread", *flags]
        command = ["setarch", "--addr-no-randomize"]  # It fails to start where addresses vary widely.
    command.append(machine.build(tmp_path / "stress", "stress.cpp", "-O1", *flags))
    # The code that binds lazily may have no table.
    environment = {**os.environ, "TSAN_OPTIONS": "halt_on_error=1", "LD_BIND_NOW": "1"}
    if machine in (LOCKING, SANITIZED[1], BIONIC):
        environment["LOOK_UP_LOCKS"] = "1"
    # Elsewhere a child can inherit a lock of the loader's, ThreadSanitizer's or qemu's.
    if machine == NATIVE:
        environment["MAY_FORK"] = "1"
    rounds = (1000 if machine in (NATIVE, LOCKING) else 100) * (10 if SECONDS else 1)

    end = time.monotonic() + SECONDS
    for seed in itertools.count(1):
        lines = machine.run(
            *command, seed, rounds, cwd=tmp_path, env=environment, timeout=600
        ).stdout.splitlines()
        counts = {what: int(count) for count, what in map(str.split, lines)}
        print(machine, seed, counts)
        assert [what for what, count in counts.items() if not count] == ["forks"] * (machine != NATIVE)
        if time.monotonic() >= end:
            break
