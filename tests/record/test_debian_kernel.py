"""Debian 12's own kernel, whose verifier is stricter and whose defaults forbid more."""

import pytest

from guest.guest import boot, native_programs
from harness import SANITIZED, STACKCLEW
from record.recording import MAIN, assert_chain, build, read_stacks

# Deeper than the kernel's own copy, yet all its samples fit the ring however slow the guest is.
SCRIPT = """
mkdir -p /etc && echo user:x:1000:1000::/:/bin/sh >/etc/passwd && echo user:x:1000: >/etc/group
stackclew record --sampler bpf -o deep.nettrace -- shapes deep 3 25000
su user -c 'stackclew record --sampler perf -o /dev/null -- true' || echo refused
"""


@pytest.mark.skipif(SANITIZED, reason="the sanitizers are too slow under emulation")
def test_bpf_loads_and_a_refusal_names_the_setting(tmp_path):
    result = boot(SCRIPT, native_programs(STACKCLEW, build("shapes")))
    assert result.status == 0 and result.output.endswith("refused\n"), result.output
    assert "perf_event_paranoid is 3" in result.output
    assert "sudo sysctl kernel.perf_event_paranoid=2" in result.output
    (tmp_path / "deep.nettrace").write_bytes(result.files["deep.nettrace"])
    assert_chain(
        read_stacks(tmp_path / "deep.nettrace"),
        *MAIN[:2],
        ".*",
        "main",
        *["descend"] * 3,
        "leaf",
        least=3,
        share=0.9
    )
