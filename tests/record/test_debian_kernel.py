"""Debian 12's own kernel, whose verifier is stricter and whose defaults forbid more."""

import pytest

from guest.guest import boot, native_programs
from harness import SANITIZED, STACKCLEW
from record.recording import MAIN, assert_chain, build, build_go, read_stacks

pytestmark = pytest.mark.skipif(SANITIZED, reason="the sanitizers are too slow under emulation")

# Deeper than the kernel's own copy, yet all its samples fit the ring however slow the guest is.
SCRIPT = """
mkdir -p /etc && echo user:x:1000:1000::/:/bin/sh >/etc/passwd && echo user:x:1000: >/etc/group
stackclew record --sampler bpf -o deep -- shapes deep 3 25000
stackclew record --sampler bpf -o alternate -- shapes alternate-stack
stackclew record --sampler bpf -o go -- cgo
su user -c 'stackclew record --sampler perf -o /dev/null -- true' 2>refusal || true
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    result = boot(SCRIPT, native_programs(STACKCLEW, build("shapes"), build_go("cgo")))
    assert result.status == 0, result.output
    for name, contents in result.files.items():
        (folder / name).write_bytes(contents)
    return folder


@pytest.mark.parametrize(
    "name, chain",
    [
        ("deep", [*MAIN[:2], ".*", "main", *["descend"] * 3, "leaf"]),
        ("alternate", [*MAIN[:2], ".*", "main", "interrupted", ".*", "handler", "leaf"]),
        ("go", ["runtime.goexit", ".*", "main.callC", ".*", "runtime.asmcgocall", ".*", "c_leaf"]),
    ],
)
def test_bpf_finds_every_kind_of_stack(results, name, chain):
    assert_chain(read_stacks(results / name), *chain, least=3, share=0.9)


def test_a_refusal_names_the_setting(results):
    refusal = (results / "refusal").read_text()
    assert "perf_event_paranoid is 3" in refusal and "sudo sysctl kernel.perf_event_paranoid=2" in refusal
