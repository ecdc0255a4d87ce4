"""ARM kernels restart system calls and write cores in their own way."""

import pytest
from arm.device import DEVICES
from harness import run
from ptrace.sampling import FLAGS, PROGRAMS
from stack.waiting import assert_agrees_with_gdb, build, own_functions, stack

RECORD = "DELICATE_SECONDS=2 stackclew record -F 100 -o /tmp/out.nettrace -- /bin/delicate"
CASES = ["signals", "exec /tmp/privileged", "waits", "interruptions", "devices", "pipe", "socket", "batches"]
CASES += ["interruptions-on-own-stack"]  # There, a return from a handler looks like one from a call.

STACK = """
mkfifo /tmp/input
waiter epoll </tmp/input >/tmp/output &
exec 3>/tmp/input
until grep -q ready /tmp/output; do sleep 1; done
sleep 1
stackclew stack --pid $!
echo >&3
wait
cat /tmp/output
"""


@pytest.mark.parametrize("name", ["arm64", "armhf", "armhf-programs-on-arm64", "armhf-system-on-arm64"])
def test_a_stopped_thread_is_undisturbed(tmp_path, name):
    device = DEVICES[name]
    compiler = f"{device.programs.triplet}-gcc"
    run(compiler, *FLAGS, "-DFILLERS=1500", "-o", tmp_path / "delicate", PROGRAMS / "delicate.c")
    programs = {
        "/bin/delicate": tmp_path / "delicate",
        "/bin/waiter": build(tmp_path / "waiter", compiler=compiler),
    }
    script = "cp /bin/delicate /tmp/privileged; chmod 4755 /tmp/privileged\n"
    script += "".join(f"su user -c '{RECORD} {case}'\n" for case in CASES)
    output = device.run(script + STACK, programs | device.programs.libc_debug_file()).output
    assert output.count("undisturbed\n") == output.count("sampled through ptrace") == len(CASES)
    assert "waiter!wait_for_input" in output and output.endswith("epoll_wait gave 1\n")


CRASH = """
ulimit -c unlimited
ulimit -s 256
for how in thread-fault null-call handler; do
    waiter $how 2 || mv core $how
done
"""


@pytest.mark.parametrize("name", ["arm64", "armhf", "armhf-programs-on-arm64"])
def test_the_kernels_cores_are_read_on_this_machine(tmp_path, name):
    port = DEVICES[name].programs
    signing = ["-mbranch-protection=pac-ret"] if port.name == "arm64" else []
    program = build(tmp_path / "waiter", *signing, compiler=f"{port.triplet}-gcc")
    cores = DEVICES[name].run(CRASH, {"/bin/waiter": program}).files
    for how, signal, functions in (
        ("thread-fault", "SIGSEGV", ["store", "fault", "faulting_thread"]),
        ("null-call", "SIGSEGV", ["act", "main"]),
        ("handler", "SIGABRT", ["handler", "store", "fault", "act", "main"]),
    ):
        (tmp_path / how).write_bytes(cores[how])
        result = stack("--core", tmp_path / how, program, "--sysroot", port.sysroot)
        assert (result["signal"]["name"], own_functions(result["stacks"][0])) == (signal, functions)
        places = [f"set sysroot {port.sysroot}", f"set debug-file-directory {port.sysroot}/usr/lib/debug"]
        options = [word for place in places for word in ("-iex", place)]
        assert_agrees_with_gdb(result, *options, program, tmp_path / how, gdb="gdb-multiarch")
