"""What perf records on a device is unwound and named on this machine."""

import functools
import shutil

import pytest

from arm.device import DEVICES, PROGRAMS
from arm.peers import PERF_RECORD, device_for_perf, installed
from harness import stackclew
from record.recording import MAIN, assert_chain, open_folder, read_stacks, whole_share

CHAIN = (*MAIN, "sort", ".*", "msort_with_tmp", "compare")
pytestmark = pytest.mark.parametrize("device", ["arm64", "armhf"])


@functools.cache
def recorded(device):
    """A perf.data, and a copy of the device's files."""
    port, folder = DEVICES[device].programs, open_folder()
    program = port.compile(PROGRAMS / "calls.c", folder / "calls")
    files = port.with_libraries({"/opt/programs/calls": program})
    result = device_for_perf(device).run(f"{PERF_RECORD} -- /opt/programs/calls", files | installed(port))
    (folder / "perf.data").write_bytes(result.files["perf.data"])
    for path, file in (files | port.libc_debug_file()).items():
        (folder / f"root{path}").parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder / f"root{path}")
    return folder / "perf.data", folder / "root"


@pytest.mark.parametrize("option", ["--sysroot", "--symbols"])
def test_the_devices_files_give_whole_named_stacks(device, option):
    data, root = recorded(device)
    stacks = read_stacks(data, option, root)
    assert_chain(stacks, *CHAIN, share=0.99)
    assert whole_share(stacks) > 0.98


def test_without_them_it_names_what_is_missing(device):
    assert "/opt/programs/calls could not be read" in stackclew("report", recorded(device)[0]).stderr
