"""Runs a folder of workloads, with their own `check` as the judge, in a guest."""

import argparse
import dataclasses
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from arm.device import DEVICES, files_under
from harness import stackclew

PYTHON = "/usr/bin/python3"
C_TOOLS = {"gcc", "musl-gcc", "objcopy", "unshare", "mount", PYTHON}
MUSL = {"arm64": "aarch64-linux-musl", "armhf": "arm-linux-musleabihf"}
# What glibc and the kernel call on ARM the frames that the chains know from x86-64.
NAMES = {
    "thread_start": "clone",
    "startcontext": "start_context",
    "kernel_rt_sigreturn": "restore_rt",
    "default_sa_restorer": "restore_rt",
    "default_rt_sa_restorer": "restore_rt",
}
# The kernel's copy cannot hold these stacks. They may be broken there, but not wrong.
BEYOND_THE_COPY = {"big-frames", "deep-alternating", "sigaltstack", "untouched-array"}
# On so slow a machine, short work overruns and start-up takes long, which changes these ones' shares.
TOO_FINE = {"short-threads", "python-c"}
NEEDS_KERNEL_FRAMES = {"syscalls"}


def write_tools(port, folder):
    """Scripts with the native tools' names."""
    port.fetch("musl-dev")
    libraries = port.file(f"/usr/lib/{MUSL[port.name]}")
    headers = port.file(f"/usr/include/{MUSL[port.name]}")
    start = f"{libraries}/crt1.o {libraries}/crti.o"
    end = f"-Wl,--start-group {libraries}/libc.a -lgcc -lgcc_eh -Wl,--end-group {libraries}/crtn.o"
    commands = {
        "gcc": 'gcc -w "$@"',
        "objcopy": 'objcopy "$@"',
        "musl-gcc": f'gcc -nostdinc -isystem {headers} -nostdlib {start} "$@" {end}',
    }
    folder.mkdir()
    for name, command in commands.items():
        (folder / name).write_text(f"#!/bin/sh\nexec {port.triplet}-{command}\n")
        (folder / name).chmod(0o755)


def build(check, workload, tools, folder):
    shutil.copytree(workload.folder, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    shutil.copy(check["HEADER"], folder)
    environment = {**os.environ, **check["BUILD_ENV"], "PATH": f"{tools}:{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", workload.build], cwd=folder, env=environment, check=True)


def python_with_ctypes(port):
    port.fetch("python3.11")
    library = "/usr/lib/python3.11"
    patterns = (
        "os.py",
        "struct.py",
        "types.py",
        "ctypes/*.py",
        "lib-dynload/_ctypes.*",
        "encodings/[_au]*.py",
    )
    files = (file for pattern in patterns for file in port.file(library).glob(pattern))
    return {PYTHON: port.file(f"{PYTHON}.11")} | {
        f"/{file.relative_to(port.sysroot)}": file for file in files
    }


def record(check, device, workloads, samplers, folder):
    write_tools(device.programs, folder / "tools")
    script = ""
    for workload in workloads:
        name = workload.folder.name
        build(check, workload, folder / "tools", folder / "built" / name)
        for sampler in samplers:
            options = f"-q --sampler {sampler} -o /out/{name}.{sampler}"
            script += f"cd /built/{name}; stackclew record {options} -- {workload.run}\n"
    files = files_under(folder / "built", "/built") | device.programs.libc_debug_file()
    if any(PYTHON in workload.needs for workload in workloads):
        files |= python_with_ctypes(device.programs)
    return device.run(script, files)


def with_tail_callers(stack):
    """On AArch64, musl's entry point and libffi's ffi_call only jump, so they leave no frame."""
    if stack[:1] == ("libc_start_main_stage2",):
        return ("start", *stack)
    if "native_entry" in stack and "ffi_call" not in stack:
        at = stack.index("native_entry") - len(("ffi_call_int", "ffi_call_SYSV"))
        return (*stack[:at], "ffi_call", *stack[at:])
    return stack


def judge(workload, sampler, recording):
    stacks, _ = sys.modules["profiles"].parse_folded(
        stackclew("export", recording, "--format", "folded").stdout
    )
    profile = Counter()
    for stack, count in stacks.items():
        profile[tuple(NAMES.get(frame, frame) for frame in with_tail_callers(stack))] += count
    eased = {"min_percent": 0} if sampler == "perf" and workload.folder.name in BEYOND_THE_COPY else {}
    if workload.folder.name in TOO_FINE:
        eased["share"] = None
    results = [dataclasses.replace(expected, **eased).judge(profile) for expected in workload.expect]
    passed = all(passed for passed, _ in results)
    figures = "; ".join(figure for _, figure in results)
    verdict = "PASS" if passed else "FAIL"
    print(f"{verdict} {workload.folder.name:20} {sampler:6} {profile.total():.0f} samples; {figures}")
    for stack, count in [] if passed else profile.most_common(6):
        print(f"{count:10.0f} {' > '.join(stack)[-400:]}")
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("device", choices=DEVICES)
    parser.add_argument("samplers", help="separated by commas")
    parser.add_argument("names", nargs="*", help="default: all that are written in portable C")
    args = parser.parse_args()
    sys.path.append(str(args.folder))
    check = runpy.run_path(str(args.folder / "check"))
    workloads = [
        workload
        for workload in (check["Workload"].load(path.parent) for path in sorted(args.folder.glob("*/*.toml")))
        if set(workload.needs) <= C_TOOLS and "x86_64" not in workload.only_if
        if not args.names or workload.folder.name in args.names
    ]
    samplers = args.samplers.split(",")
    with tempfile.TemporaryDirectory() as name:
        recordings = record(check, DEVICES[args.device], workloads, samplers, Path(name)).files
        verdicts = []
        for workload in workloads:
            for sampler in samplers:
                if sampler == "ptrace" and workload.folder.name in NEEDS_KERNEL_FRAMES:
                    continue
                recording = Path(name) / "recording.nettrace"
                recording.write_bytes(recordings[f"{workload.folder.name}.{sampler}"])
                verdicts.append(judge(workload, sampler, recording))
    print(f"{args.device}: {sum(verdicts)} of {len(verdicts)} passed")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
