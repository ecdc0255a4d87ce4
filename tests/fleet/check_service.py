"""The systemd unit's command and capabilities, on Debian 12's own kernel. `make test-fleet` runs this."""

import re
from pathlib import Path

from fleet.pieces import worker
from guest.guest import boot, native_programs
from harness import ROOT, STACKCLEW, run

UNIT = (ROOT / "packaging" / "stackclew.service").read_text()
SETTINGS = dict(re.findall(r"^(\w+)=(.*)", UNIT, re.MULTILINE))
CAPABILITIES = [name.removeprefix("CAP_").lower() for name in SETTINGS["AmbientCapabilities"].split()]

# Another user's programs, whose C libraries are private: one is there, and one was deleted.
SCRIPT = """
for name in private deleted; do
  mkdir -m 700 /tmp/$name && cp /usr/local/bin/worker /lib/x86_64-linux-gnu/libc.so.6 /tmp/$name
  mv /tmp/$name/worker /tmp/$name/$name && chown -R user /tmp/$name
  su user -c "LD_LIBRARY_PATH=/tmp/$name exec /tmp/$name/$name spin 900000" &
  until grep -qs /tmp/$name/libc /proc/$!/maps; do sleep 0.1; done
done
rm /tmp/deleted/libc.so.6
serve() {{
  STATE_DIRECTORY=/tmp/pieces-$1 STACKCLEW_OPTIONS='--duration 1 --every 600ms -q'
  /usr/local/bin/setpriv --reuid 999 --regid 999 --clear-groups --no-new-privs --bounding-set -all,$2 \\
    --inh-caps $2 --ambient-caps $2 {command} || true
  stackclew export $STATE_DIRECTORY --format folded >$1 || true
}}
"""


def serve(name, capabilities):
    return f"serve {name} {','.join('+' + capability for capability in capabilities)}\n"


def is_whole(folded):
    """Both programs' stacks reach _start, and the kernel's frames have names."""
    text = folded.decode()
    roots = all(re.search(f";{name}!_start;.*;{name}!spin", text) for name in ("private", "deleted"))
    return roots and "vmlinux!?" not in text


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "stackclew.service"
    unit.write_text(UNIT.replace("ExecStart=stackclew", f"ExecStart={STACKCLEW}"))
    assert "stackclew.service" not in run("systemd-analyze", "verify", "--man=no", unit).stderr
    assert SETTINGS["CapabilityBoundingSet"] == SETTINGS["AmbientCapabilities"]


def test_its_capabilities_suffice_and_none_can_be_spared():
    script = SCRIPT.format(command=SETTINGS["ExecStart"])
    script += serve("debian", CAPABILITIES) + serve("debian-admin", [*CAPABILITIES, "sys_admin"])
    script += "echo 2 >/proc/sys/kernel/perf_event_paranoid\n" + serve("all", CAPABILITIES)
    for spared in CAPABILITIES:
        script += serve(f"without-{spared}", set(CAPABILITIES) - {spared})
    result = boot(script, native_programs(STACKCLEW, worker(), Path("/usr/bin/setpriv")))
    assert result.status == 0 and len(result.files) == 3 + len(CAPABILITIES), result.output
    assert {name for name, folded in result.files.items() if is_whole(folded)} == {"all", "debian-admin"}
