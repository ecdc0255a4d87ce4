"""An ordinary user on Debian's own kernel, at its default settings and then with Ubuntu's limit on ptrace."""

import pytest
from guest.guest import boot, native_programs
from harness import SANITIZED, STACKCLEW
from ptrace.sampling import build_programs, stacks, time_in

SCRIPT = """
cat /proc/sys/kernel/perf_event_paranoid
su user -c 'DELICATE_SECONDS=1 stackclew record -F 200 -o /tmp/other.nettrace -- delicate waits'
echo 1 >/proc/sys/kernel/yama/ptrace_scope
su user -c 'stackclew record -F 100 -o out.nettrace -- sh -c "(shares &) | cat"'
su user -c 'sleep 60 & stackclew stack --pid $! || true'
"""


@pytest.mark.skipif(
    SANITIZED, reason="sanitizers under emulation are slow, and the other tests run the same code"
)
def test_debians_default_needs_no_sudo(tmp_path):
    build_programs(tmp_path)
    result = boot(SCRIPT, native_programs(STACKCLEW, tmp_path / "shares", tmp_path / "delicate"))
    assert result.status == 0, result.output
    assert result.output.startswith("3\n") and "undisturbed\n" in result.output
    assert result.output.count("sampled through ptrace") == 2
    assert "kernel.yama.ptrace_scope is 1" in result.output
    (tmp_path / "out.nettrace").write_bytes(result.files["out.nettrace"])
    recorded = stacks(tmp_path)
    # A starved emulator's clock jumps, so any one thread may be done within a tick.
    assert time_in(recorded, "burn")
    assert all("BROKEN" not in frames for frames, _ in recorded if "burn" in frames)
