"""Time off the CPU: where it was spent, who ended it, and that it adds up."""

import re
from pathlib import Path

import pytest

from events.scenes import PROGRAMS, both_samplers, play, program, record, threads_of, weight
from harness import run
from record.recording import (
    PARANOIA,
    as_ordinary_user,
    needs_perf_events,
    needs_root,
    started,
    wait_until,
    whole_share,
)

NAPS, NAP_MS = 20, 40
WALL = ("--on-cpu", "--off-cpu")


def is_asleep(tid):
    return Path(f"/proc/{tid}/stat").read_text().rpartition(")")[2].split()[0] == "S"


def assert_lifetimes_add_up(recording):
    wall, numbers = recording.stacks("wall"), recording.numbers()
    for tid, least_ms, most_ms in (numbers[:3], numbers[3:]):
        assert 0.98 * least_ms < weight(wall, tid=tid) < 1.02 * most_ms


@needs_root
@both_samplers
def test_waits_are_on_their_stacks_and_add_up_to_lifetimes(sampler):
    recording = play("waits", NAPS, *WALL, "--sampler", sampler)
    waits = recording.stacks("off-cpu")
    assert weight(waits, "produce", "nap", "clock_nanosleep", "BLOCKED_TIME") > 0.99 * NAPS * NAP_MS
    assert weight(waits, "consume", "receive", "read", "BLOCKED_TIME") > 0.5 * NAPS * NAP_MS
    assert weight(waits, "_start", "main", "waits", "BLOCKED_TIME") > 0.9 * NAPS * NAP_MS
    assert whole_share(waits) > 0.99
    assert not [frame for stack in waits for frame in stack.frames if re.search("bpf_|traceiter", frame)]
    assert_lifetimes_add_up(recording)


@needs_root
def test_a_blocked_thread_shows_who_woke_it():
    waits = play("waits", 5, "--off-cpu").stacks("off-cpu")
    (producer,) = {stack.tid for stack in waits if "produce" in stack.functions}
    for function, waker in (("receive", f"producer ({producer})"), ("nap", "an interrupt")):
        blocked = weight(waits, function, "BLOCKED_TIME")
        assert weight(waits, function, "BLOCKED_TIME", f"WOKEN_BY {waker}") > 0.9 * blocked > 0


@needs_root
@both_samplers
def test_threads_that_share_a_cpu_are_runnable_and_not_blocked(sampler):
    wall = play("crowd", 150, *WALL, "--sampler", sampler).stacks("wall")
    runnable = weight(wall, "compete", "spin", "RUNNABLE_TIME")
    assert runnable > 1.5 * 150
    assert weight(wall, "spin", "BLOCKED_TIME") < 10
    assert weight(wall, "compete", "spin") - runnable > 0.9 * 2 * 150


@needs_root
@both_samplers
def test_threads_that_sleep_throughout_an_attached_recording_have_their_stacks(sampler):
    with started(program(), "sleepers") as process:
        assert process.stdout.readline() == "ready\n"
        wait_until(lambda: all(is_asleep(tid) for tid in threads_of(process.pid)))
        recording = record(*WALL, "--sampler", sampler, "--pid", process.pid, "--duration", 0.5)
        main, other = threads_of(process.pid)
    wall = recording.stacks("wall")
    assert weight(wall, tid=main) == pytest.approx(weight(wall, tid=other), rel=0.02)
    assert weight(wall, "_start", "main", "sleepers", "receive", "BLOCKED_TIME", tid=main) > 0.98 * 500
    assert weight(wall, "clone3", "sleep_for_ever", "nap", "BLOCKED_TIME", tid=other) > 0.98 * 500


@needs_root
def test_go_threads_that_sleep_in_the_scheduler_have_whole_stacks(tmp_path):
    run("go", "build", PROGRAMS / "idle.go", cwd=tmp_path)
    with started(tmp_path / "idle") as process:
        assert process.stderr.readline() == "ready\n"
        wait_until(lambda: all(is_asleep(tid) for tid in threads_of(process.pid)))
        waits = record("--off-cpu", "--pid", process.pid, "--duration", 0.3).stacks("off-cpu")
    assert weight(waits, "runtime.mcall", "runtime.schedule", "BLOCKED_TIME") > 0
    assert whole_share(waits) > 0.9


@needs_root
def test_rare_long_waits_among_very_many_short_ones_keep_their_own_stack():
    recording = play("switches", 5000, "--off-cpu")
    waits, (slow_ms,) = recording.stacks("off-cpu"), recording.numbers()
    assert 0.98 * 10 * 20 < weight(waits, "switches", "slow_request") < 1.02 * slow_ms
    assert weight(waits, "switches", "quick_request") > 0
    assert whole_share(waits) > 0.99


@needs_perf_events
def test_an_ordinary_user_gets_all_the_time_and_the_stacks_of_long_waits():
    recording = play("waits", NAPS, *WALL, **as_ordinary_user())
    assert_lifetimes_add_up(recording)
    assert weight(recording.stacks("off-cpu"), "produce", "nap", "BLOCKED_TIME") > 0.2 * NAPS * NAP_MS
    assert "wakers are unknown" in recording.messages and "sudo" in recording.messages
    assert ("only long ones have a stack" in recording.messages) == (PARANOIA == 2)
