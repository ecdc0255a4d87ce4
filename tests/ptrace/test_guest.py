"""An ordinary user on Debian's own kernel, at its default settings."""

from guest.guest import boot, native_programs
from harness import STACKCLEW
from ptrace.sampling import build_programs, stacks, time_in

SCRIPT = """
cat /proc/sys/kernel/perf_event_paranoid
su user -c 'stackclew record -o out.nettrace -- sh -c "(shares &) | cat"'
su user -c 'DELICATE_SECONDS=1 stackclew record -q -F 2000 -o /tmp/other.nettrace -- delicate waits'
"""


def test_debians_default_needs_no_sudo(tmp_path):
    build_programs(tmp_path)
    result = boot(SCRIPT, native_programs(STACKCLEW, tmp_path / "shares", tmp_path / "delicate"))
    assert result.status == 0, result.output
    assert result.output.startswith("3\n") and result.output.endswith("undisturbed\n")
    assert "sampled through ptrace" in result.output
    (tmp_path / "out.nettrace").write_bytes(result.files["out.nettrace"])
    recorded = stacks(tmp_path)
    assert time_in(recorded, "much")
    assert all("BROKEN" not in frames for frames, _ in recorded if "much" in frames)
