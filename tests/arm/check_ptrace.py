"""ARM kernels restart system calls in their own way, so the remedies for a ptrace stop run on them."""

import pytest
from arm.device import DEVICES
from harness import run
from ptrace.sampling import FLAGS, PROGRAMS
from stack.waiting import build

RECORD = "DELICATE_SECONDS=2 stackclew record -F 100 -o /tmp/out.nettrace -- /bin/delicate"
CASES = ["signals", "exec /tmp/privileged", "waits", "interruptions", "devices", "pipe", "socket"]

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
