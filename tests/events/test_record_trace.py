"""The flags and the scripts that come from record-trace."""

import os
import re
import time
from xml.etree import ElementTree

import pytest

from events.scenes import Recording, play, program, record, weight
from harness import stackclew
from record.recording import needs_root, started

pytestmark = needs_root

COLLECT_LINUX = """\
// As dotnet-trace collect-linux writes it.
let flags = new_dotnet_provider_flags();
flags.with_callstacks();
record_dotnet_provider("Microsoft-Windows-DotNETRuntime", 0x8000_0000_0003_801D, 4, flags);
set_dotnet_filter_args("My-Provider", "key=\\"value\\"", "other=1");

/* One /* nested */ comment. */
let event = event_from_tracefs("syscalls", "sys_enter_write");
record_event(event);
"""


def test_several_pids_with_all_of_the_other_flags(tmp_path):
    with started(program(), "crowd", 60_000) as one, started(program(), "crowd", 60_000) as other:
        flags = "--on-cpu --duration 0.5 --format nettrace --per-cpu-buffer-size-mb 8 --max-memory 4000"
        more = "--clock-id monotonic --log-mode disabled --log-filter info --session-name test"
        pids = ("--pid", one.pid, "--pid", other.pid)
        stackclew(
            "record", *flags.split(), *more.split(), "--dotnet-cleanup-timeout", 0, *pids, "--out", tmp_path
        )
    stacks = Recording(tmp_path / "trace.nettrace").stacks("cpu")
    assert {stack.process.split()[2] for stack in stacks} == {f"({one.pid})", f"({other.pid})"}


@pytest.mark.parametrize("sampler", ["bpf", "perf"])
def test_cpu_leaves_out_the_other_cpus(sampler):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    events = ("--on-cpu", "--off-cpu", "-e", "syscalls:sys_enter_write", "--sampler", sampler)
    for chosen, is_there in ((cpus[0], True), (cpus[1], False)):
        recording = record(*events, "--cpu", chosen, "--", "taskset", "-c", cpus[0], program(), "waits", 4)
        for metric, function in (("cpu", "spin"), ("off-cpu", "nap"), ("syscalls:sys_enter_write", "give")):
            assert (weight(recording.stacks(metric), function) > 0) == is_there
    assert "no CPU 8000" in record("--cpu", "0,8000-8001", "--", "true", status=1).messages


def test_live_prints_each_sample():
    recording = play("sales", 2, "--live", "-e", "syscalls:sys_enter_write,bytes=count")
    lines = recording.output.splitlines()
    assert len(lines) == 6
    assert all(
        re.fullmatch(r"\+\d+\.\d{4}: syscalls:sys_enter_write\(events, PID=\d+\): 7 Bytes", x) for x in lines
    )
    assert re.search(
        r"^\+\d+\.\d{4}: cpu\(events, PID=\d+\): 1 Count$", play("crowd", 20, "--live").output, re.M
    )


def test_perfview_xml_is_a_file_for_each_process_name_and_replaces_none(tmp_path):
    options = ("--format", "perfview-xml", "--on-cpu", "--off-cpu", "--out", tmp_path)
    for prefix in ("t", "t-2"):
        stackclew("record", *options, "--", "sh", "-c", f"{program()} waits 3; sleep 0.01")
        for metric, function in (("CPU", "events!spin"), ("CSwitch", "events!nap")):
            frames = [
                frame.text
                for frame in ElementTree.parse(tmp_path / f"{prefix}.events.{metric}.PerfView.xml").iter(
                    "Frame"
                )
            ]
            assert any(frame.endswith(function) for frame in frames)
            assert not any(frame.startswith("Process sleep") for frame in frames)
        assert (tmp_path / f"{prefix}.sleep.CSwitch.PerfView.xml").exists()
    assert (
        "folder"
        in stackclew("record", *options[:2], "--out", tmp_path / "file", "--", "true", status=2).stderr
    )


@pytest.mark.parametrize(
    "options, clock", [((), time.CLOCK_MONOTONIC_RAW), (("-k", "monotonic"), time.CLOCK_MONOTONIC)]
)
def test_the_file_s_ticks_are_readings_of_the_clock(options, clock):
    before = time.clock_gettime_ns(clock)
    header = record(*options, "--", "true").path.read_bytes()
    sync_ticks_at = 20 + 4 + 16  # After the file's header, the block's, and the date.
    assert (
        before
        < int.from_bytes(header[sync_ticks_at : sync_ticks_at + 8], "little")
        < time.clock_gettime_ns(clock)
    )


def test_max_memory_ends_the_recording():
    with started(program(), "crowd", 60_000) as process:
        recording = record("--max-memory", 1, "--pid", process.pid)
        assert process.poll() is None
    assert "reached --max-memory" in recording.messages


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_script_of_collect_linux_records_its_tracepoints(encoding, newline, tmp_path):
    (tmp_path / "trace.script").write_text(COLLECT_LINUX, encoding, newline=newline)
    recording = play("sales", 2, "--script", "the file wins", "--script-file", tmp_path / "trace.script")
    assert recording.stacks("syscalls:sys_enter_write").total() == 6
    assert ".NET runtime events are not recorded" in recording.messages


def test_a_script_can_weigh_by_a_field():
    script = 'sample_event(event_from_tracefs("syscalls", "sys_enter_write"), "count", "bytes", true)'
    assert play("sales", 2, "--script", script).stacks("syscalls:sys_enter_write").total() == 6 * 7


@pytest.mark.parametrize(
    "script, message",
    [
        ('let t = new_timeline("x");', "line 1: 'new_timeline' is not supported"),
        ("\n\nif true { }", "line 3: 'if' is no variable"),
        ("let a = 1;\r\nlet b = a + 1;", "line 2: '+' is not supported"),
        ("let s = new_dotnet_scenario();\ns.with_magic();", "line 2: 'with_magic' is not supported"),
        ("record_event(\n1\n);", "line 1: 'record_event' does not take these arguments"),
        ("record_event(missing);", "line 1: 'missing' is no variable"),
        ('\nrecord_event(event_from_tracefs("sched", "nothing"));', "line 2: event 'sched:nothing'"),
        ("let a = 1\nlet b = 2;", "line 2: ';' is missing before 'let'"),
        ('let a = "text', "line 1: a text has no closing quote"),
        ("let a = 0x1_0000_0000_0000_0000;", "is no 64-bit number"),
        ("// nothing", "it chooses no event"),
        ("/* comment", "a comment has no end"),
        ("record_event(", "ends in the middle"),
        ("record_event(" * 1000, "nested more than"),
        ("set_dotnet_filter_args(" + '"a",' * 100 + ")", "too many arguments"),
    ],
)
def test_the_rest_of_the_language_is_refused_by_name_and_line(script, message):
    assert message in record("--script", script, "--", "true", status=1).messages


@pytest.mark.parametrize(
    "arguments",
    [
        "--pid 1 -- true",
        "--pid 1 --cgroup x",
        "--cpu 3-1",
        "--clockid tai",
        "--format pprof",
        "--max-memory 0",
        "--per-cpu-buffer-size-mb 0",
    ],
)
def test_bad_usage(arguments):
    # The event is bad too, so that nothing is recorded if the usage is let through.
    done = stackclew("record", "-e", "nothing", *arguments.split(), status=2)
    assert arguments.split()[0] in done.stderr
