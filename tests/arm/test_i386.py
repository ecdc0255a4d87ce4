"""A 32-bit process on this machine's 64-bit kernel."""

import platform

import pytest

from record.recording import assert_chain, build, needs_perf_events, needs_root, record

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")

MAIN = ("_start", "__libc_start_main", "[^;]+", "main")  # This libc has no debug file.
HANDLER = ("interrupted", ".*", "__kernel_sigreturn", "handler")
BPF = pytest.param("bpf", marks=needs_root)


def shape(sampler, *words):
    # The kernel's headers serve both word sizes.
    program = build("shapes", "-m32", "-idirafter", "/usr/include/x86_64-linux-gnu")
    return record(program, *words, options=["--sampler", sampler])


@pytest.mark.parametrize("sampler", [BPF, pytest.param("perf", marks=needs_perf_events), "ptrace"])
@pytest.mark.parametrize(
    "name, chain",
    [
        ("thread", ("[^;]+", "[^;]+", "worker")),
        ("signal", (*MAIN, *HANDLER)),
        ("coroutine", ("makecontext", "coroutine")),
    ],
)
def test_stacks_are_whole(sampler, name, chain):
    assert_chain(shape(sampler, name), *chain, "leaf", share=0.95)


@needs_root
def test_privileges_reach_the_stack_under_an_alternate_one():
    assert_chain(shape("bpf", "alternate-stack"), *MAIN, *HANDLER, "leaf", share=0.95)


@needs_root
def test_privileges_give_any_depth():
    assert_chain(shape("bpf", "deep", 20, 100_000), *MAIN, *["descend"] * 20, "leaf", share=0.9)
