"""Faults, tracepoints, probes and counters: exact counts, on whole stacks."""

import signal
from pathlib import Path

import pytest

from events.scenes import Recording, both_samplers, play, program, record, weight
from harness import BUILD, STACKCLEW, stackclew
from record.recording import (
    as_ordinary_user,
    needs_perf_events,
    needs_root,
    open_folder,
    public_stackclew,
    started,
    wait_until,
    whole_share,
)

SALES, SELLERS = 10, 3
SELL = ("serve", "sell")
needs_uprobes = pytest.mark.skipif(
    not Path("/sys/bus/event_source/devices/uprobe").exists(), reason="this kernel has no uprobes"
)


@needs_root
def test_fault_counts_are_those_of_getrusage():
    folder = BUILD / "test-faults"  # The temporary folder may be in memory, where no fault is hard.
    folder.mkdir(exist_ok=True)
    recording = play("faults", 300, "--soft-page-faults", "--hard-page-faults", cwd=folder)
    soft, hard = recording.numbers()
    assert soft >= 300 and hard > 0
    assert weight(recording.stacks("soft-page-faults"), "_start", "main", "faults", "touch") == soft
    assert weight(recording.stacks("hard-page-faults"), "_start", "main", "faults", "touch") == hard


@needs_perf_events
def test_faults_that_an_ordinary_user_loses_stay_in_the_total():
    recording = play("faults", 5000, "--soft-page-faults", cwd=open_folder(), **as_ordinary_user())
    faults, soft = recording.stacks("soft-page-faults"), recording.numbers()[0]
    kept = weight(faults, "_start", "main", "faults", "touch")
    assert 0 < kept <= soft <= kept + weight(faults, "LOST_EVENTS")
    assert f" {weight(faults, 'LOST_EVENTS'):.0f} lost" in recording.messages


@needs_root
@both_samplers
def test_a_tracepoint_has_its_stack_and_its_fields(sampler):
    events = (
        "-e",
        "syscalls:sys_enter_write",
        "-e",
        "sched:sched_process_exec",
        "-e",
        "sched:sched_process_f*k",
    )
    recording = play("sales", SALES, *events, "--sampler", sampler)
    writes = recording.stacks("syscalls:sys_enter_write")
    assert weight(writes, *SELL, "write") == writes.total() == SELLERS * SALES
    assert whole_share(writes) == 1 and len({stack.tid for stack in writes}) == SELLERS
    assert [event["fields"]["count"] for event in recording.events("syscalls/")] == [7] * SELLERS * SALES
    assert [event["fields"]["filename"] for event in recording.events("sched/*exec")] == [str(program())]
    children = {event["fields"]["child_pid"] for event in recording.events("sched/*fork")}
    assert len(children) == 2 and children < {stack.tid for stack in writes}


@needs_root
def test_a_filtered_export_keeps_the_fields_of_the_events_that_it_keeps():
    recording = record(
        "-e", "syscalls:sys_enter_write", "--", "sh", "-c", f"echo one; {program()} sales 2; echo three"
    )
    copy = Recording(recording.path.with_name("copy.nettrace"))
    stackclew("export", recording.path, "--format", "nettrace", "--exc-pats", "!sell", "-o", copy.path)
    assert [event["fields"]["count"] for event in copy.events("syscalls/")] == [len("one\n"), len("three\n")]


@needs_root
def test_a_field_can_be_the_weight():
    recording = play("sales", SALES, "-e", "syscalls:sys_enter_write,bytes=count")
    assert recording.stacks("syscalls:sys_enter_write").total() == 7 * SELLERS * SALES


@needs_root
def test_another_process_s_events_are_left_out():
    with started(program(), "switches", 10**9), started(program(), "sleepers") as quiet:
        assert quiet.stdout.readline() == "ready\n"
        recording = record(
            "-e", "syscalls:sys_enter_write", "--off-cpu", "--pid", quiet.pid, "--duration", 0.2
        )
    assert not recording.stacks("syscalls:sys_enter_write")
    assert {stack.process.split()[2] for stack in recording.stacks("off-cpu")} == {f"({quiet.pid})"}


@needs_root
@needs_uprobes
@both_samplers
def test_probes_fire_in_threads_and_children_and_the_program_can_fork(sampler):
    probes = ("-e", f"uprobe:{program()}:sell", "-e", f"usdt:{program()}:shop:sale")
    recording = play("sales", SALES, *probes, "--sampler", sampler)
    if "later children" in recording.messages:
        pytest.skip("the recorder cannot make a cgroup here")
    for metric in ("events:sell", "shop:sale"):
        hits = recording.stacks(metric)
        assert weight(hits, *SELL) == hits.total() == SELLERS * SALES
        assert whole_share(hits) == 1


@needs_root
@needs_uprobes
def test_no_probe_outlives_a_killed_recorder():
    def probed_places(shop):
        print(file=shop.stdin, flush=True)
        return shop.stdout.readline()

    with started(program(), "shop", 1) as shop:
        assert shop.stdout.readline() == "ready\n"
        before = probed_places(shop)
        probes = ("-e", "uprobe:events:sell", "-e", "usdt:events:sale")
        with started(STACKCLEW, "record", "-o", open_folder(), *probes, "--pid", shop.pid) as recorder:
            assert "recording to" in recorder.stderr.readline()
            assert probed_places(shop).split()[0] == "1"
            recorder.send_signal(signal.SIGKILL)
            recorder.wait()
        wait_until(lambda: probed_places(shop) == before)


@needs_root
def test_a_counter_s_samples_stand_for_its_period():
    recording = play("crowd", 100, "-e", "task-clock,period=500000", "-e", "faults,period=7")
    assert weight(recording.stacks("task-clock"), "compete", "spin") == pytest.approx(200, rel=0.45)
    faults = recording.stacks("page-faults")
    assert faults and all(count % 7 == 0 for count in faults.values())


@needs_root
@pytest.mark.parametrize(
    "event, cause",
    [
        ("cycels", "no such counter"),
        ("", "no such counter"),
        ("faults,cs", "an --event of its own"),
        ("faults,period=0", "period=N"),
        ("faults,period=-1", "period=N"),
        ("sched:nothing", "no such tracepoint"),
        ("sched:../sched/sched_switch", "no such tracepoint"),
        ("nothing:*", "no such tracepoint"),
        ("sched:sched_switch,bytes=prev_comm", "no numeric field 'prev_comm'"),
        ("sched:sched_switch,period=3", "count=FIELD"),
        ("uprobe:libc", "uprobe:FILE:FUNCTION"),
        ("uprobe:libc:nothing", "has no function nothing"),
        ("uprobe:libc:strlen", "several versions"),
        ("uprobe:/etc/passwd:main", "no ELF"),
        ("uprobe:/dev/null:main", "not a regular file"),
        ("uprobe:no-such-program:main", "No such file"),
        ("usdt:libc:nothing", "no such USDT probe"),
    ],
)
def test_a_bad_event_is_refused_before_the_command_runs(event, cause, tmp_path):
    done = stackclew("record", "-e", event, "--", "touch", "ran", cwd=tmp_path, status=1)
    assert f"event '{event}': " in done.stderr and cause in done.stderr
    assert not list(tmp_path.iterdir())


@needs_perf_events
def test_an_ordinary_user_is_told_what_needs_sudo():
    for event in ("sched:sched_switch", f"uprobe:{program()}:sell"):
        assert "sudo" in record("-e", event, "--", "true", status=1, **as_ordinary_user()).messages


@needs_root
def test_list_shows_what_record_takes():
    kinds = dict(line.split(maxsplit=1) for line in stackclew("list").stdout.splitlines())
    assert kinds["soft-page-faults"] == "software counter" and kinds["sched:sched_switch"] == "tracepoint"
    cycles = record("-e", "cycles", "--", "true", status=0 if "cycles" in kinds else 1)
    assert "cycles" in kinds or "no counter of cycles" in cycles.messages
    assert "prev_comm, prev_pid" in stackclew("list", "--fields", "SCHED:sched_sw*").stdout
    assert stackclew("list", "--file", program()).stdout.split()[0] == f"usdt:{program()}:shop:sale"
    assert "no event matches" in stackclew("list", "no such thing", status=1).stderr


@needs_perf_events
def test_list_tells_an_ordinary_user_what_is_missing():
    with started(public_stackclew(), "list", **as_ordinary_user()) as listing:
        output, messages = listing.communicate()
    assert "page-faults" in output and ("sched:" in output or "sudo" in messages)
