"""Recording a whole machine or a cgroup, and every BPF program, on Debian 12's kernel in a guest."""

import platform
import re
import shutil
from pathlib import Path

import pytest

from events.scenes import Recording, program, weight
from guest.guest import boot, native_programs
from harness import SANITIZED, STACKCLEW, run, stackclew
from record.recording import whole_share

pytestmark = [
    pytest.mark.skipif(
        platform.machine() != "x86_64" or not shutil.which("qemu-system-x86_64"),
        reason="needs qemu for x86-64",
    ),
    pytest.mark.skipif(SANITIZED, reason="the sanitizers are too slow under emulation"),
]

CONTAINER = "0123456789abcdef" * 4
SCRIPT = """
mkdir -p /sys/fs/cgroup/shop/docker-$CONTAINER.scope
in_cgroup='echo $$ >$(echo /sys/fs/cgroup/shop/docker-*)/cgroup.procs; exec events "$@"'
mkfifo input ready
sh -c "$in_cgroup" inside sleepers <>input >ready &
read line <ready; echo $! >inside
events sleepers <>input >ready &
read line <ready; echo $! >outside
rm input ready

all='--on-cpu -F 200 --off-cpu -e syscalls:sys_enter_write -e uprobe:events:sell'
stackclew record -q --sampler bpf -o machine --all $all -- sh -c 'events sales 5; events crowd 100'
stackclew record -q --sampler bpf -o cgroup --cgroup /shop $all -- \\
    sh -c "events sales 1; sh -c '$in_cgroup' inside sales 5"
stackclew record -q --sampler perf -o cgroup-perf --cgroup /sys/fs/cgroup/shop --off-cpu --duration 0.3
stackclew record -q --sampler perf -o machine-perf --off-cpu --duration 0.3
stackclew record -q --sampler bpf -o attached --on-cpu --off-cpu --pid $(cat inside) --duration 0.1
stackclew record -q --sampler bpf -o command $all -- events sales 5

/usr/local/bin/setpriv --reuid 999 --inh-caps +perfmon,+bpf --ambient-caps +perfmon,+bpf \\
    stackclew record -o refused 2>service-refusal || true
sysctl -q kernel.perf_event_paranoid=1
su user -c 'stackclew record -q -o level-1 --off-cpu -- events waits 3'
su user -c 'stackclew record -o refused' 2>refusal || true
stackclew record --cgroup /nothing 2>no-cgroup || true
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, setpriv = tmp_path_factory.mktemp("guest"), Path(shutil.which("setpriv"))
    result = boot(f"CONTAINER={CONTAINER}{SCRIPT}", native_programs(STACKCLEW, program(), setpriv))
    assert result.status == 0, result.output
    for name, contents in result.files.items():
        (folder / name).write_bytes(contents)
    return folder


def sleepers(results, name):
    waits = Recording(results / name).stacks("off-cpu")
    return {s.tid for s in waits if {"_start", "sleepers", "receive", "BLOCKED_TIME"} <= set(s.functions)}


def pids(results, *names):
    return {int((results / name).read_text()) for name in names}


@pytest.mark.parametrize("name", ["machine", "machine-perf"])
def test_the_whole_machine_has_old_processes_and_kernel_threads(results, name):
    assert sleepers(results, name) == pids(results, "inside", "outside")
    processes = {stack.process.split()[1] for stack in Recording(results / name).stacks("off-cpu")}
    assert "kthreadd" in processes and "idle" not in processes


def test_the_whole_machine_has_new_processes_and_no_idle_time(results):
    cpu = Recording(results / "machine").stacks("cpu")
    assert weight(cpu, "compete", "spin") > 100
    assert not [stack for stack in cpu if stack.tid == 0]


@pytest.mark.parametrize("name", ["cgroup", "cgroup-perf", "attached"])
def test_a_cgroup_has_only_the_sleepers_below_it(results, name):
    assert sleepers(results, name) == pids(results, "inside")


@pytest.mark.parametrize("name", ["machine", "cgroup", "command"])
@pytest.mark.parametrize("metric", ["syscalls:sys_enter_write", "events:sell"])
def test_each_event_counts_once(results, name, metric):
    hits = Recording(results / name).stacks(metric)
    assert weight(hits, "serve", "sell") == 3 * 5


def test_paranoia_1_gives_an_ordinary_user_the_stack_of_every_wait(results):
    waits = Recording(results / "level-1").stacks("off-cpu")
    assert weight(waits, "produce", "nap", "BLOCKED_TIME") > 0.9 * 3 * 40
    assert whole_share(waits) > 0.99


def test_refusals_name_the_remedy(results):
    assert re.search("whole machine needs privileges.*sudo.*--pid", (results / "refusal").read_text())
    assert "no version 2 cgroup /nothing" in (results / "no-cgroup").read_text()
    service = (results / "service-refusal").read_text()
    assert "grant CAP_SYS_ADMIN" in service and "sudo" not in service


def test_each_process_of_a_whole_machine_has_its_container(results):
    exported = results / "machine.pb.gz"
    stackclew("export", results / "machine", "--metric", "off-cpu", "--format", "pprof", "-o", exported)
    tags = run("go", "tool", "pprof", "-tags", "-tagfocus", f"container_id={CONTAINER}", exported).stdout
    (inside,) = pids(results, "inside")
    assert re.findall(r"\): (\d+)", tags.split("pid:")[1].split("\n\n")[0]) == [str(inside)]
