"""Runs a shell script as root on Debian 12's own kernel, in a qemu guest without a network.

The guest is the place for whatever concerns a whole machine: its sysctls, and events on all its processes.
"""

import base64
import fcntl
import io
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(__file__).resolve().parents[2] / "build" / "guest"


@dataclass(frozen=True)
class Machine:
    flavour: str
    console: str
    qemu: str


MACHINES = {
    "amd64": Machine("amd64", "ttyS0", "qemu-system-x86_64 -cpu max"),
    "arm64": Machine("arm64", "ttyAMA0", "qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on"),
    "armhf": Machine("armmp", "ttyAMA0", "qemu-system-arm -M virt -cpu cortex-a15"),
}

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/usr/local/bin:/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
# New cgroups have no perf controller until this file has been written, as any init does.
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
dmesg -n 1
cd /out
sh -e /script </dev/null >/output 2>&1
status=$?
echo "RESULT $status"
tar cz -C / output out | base64
echo END
poweroff -f
"""


@dataclass(frozen=True)
class Result:
    status: int
    output: str  # Standard output and error.
    files: dict[str, bytes]  # Those that the script left in its working folder.


def _call(command: Iterable[str | Path], folder: Path, stdin: bytes = b"") -> bytes:
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=folder, input=stdin, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stderr.decode(errors='replace')}")
    return done.stdout


def _download(arch: str, destination: Path) -> None:
    """With an apt state of its own, so that dpkg need not know the architecture."""
    with tempfile.TemporaryDirectory(dir=CACHE) as name:
        folder = Path(name)
        (folder / "lists" / "partial").mkdir(parents=True)
        (folder / "status").touch()
        options = [
            f"-oDir::State::Lists={folder}/lists",
            f"-oDir::State::status={folder}/status",
            f"-oDir::Cache={folder}",
            f"-oAPT::Architectures::={arch}",
        ]
        _call(["apt-get", *options, "update"], folder)
        newest = _call(
            ["apt-cache", *options, "depends", f"linux-image-{MACHINES[arch].flavour}:{arch}"], folder
        )
        kernel = re.findall(r"linux-image-[0-9][^:>\s]*", newest.decode())[0]
        _call(["apt-get", *options, "download", f"{kernel}:{arch}", f"busybox-static:{arch}"], folder)
        (folder / "kept").mkdir()
        for package, member, kept in (
            ("linux", "boot/vmlinuz-*", "kernel"),
            ("busybox", "bin/busybox", "busybox"),
        ):
            unpack = f"dpkg-deb --fsys-tarfile {package}-*.deb | tar x --occurrence --wildcards './{member}'"
            _call(["sh", "-c", f"{unpack} && mv {member} kept/{kept}"], folder)
        (folder / "kept").rename(destination)


def _fetch(arch: str) -> Path:
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{arch}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (CACHE / arch).exists():
            _download(arch, CACHE / arch)
    return CACHE / arch


def native_programs(*programs: Path) -> dict[str, Path]:
    """The files that put programs of this machine on the guest's PATH, with their libraries."""
    files = {f"/usr/local/bin/{program.name}": program for program in programs}
    listed = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    return files | {path: Path(path) for path in re.findall(r"(/\S+) \(0x", listed)}


def _pack(root: Path, files: Mapping[str, Path], script: str) -> bytes:
    for folder in ("proc", "sys", "dev", "etc", "tmp", "out"):
        (root / folder).mkdir(parents=True)
    for folder in ("tmp", "out"):
        (root / folder).chmod(0o1777)
    for path, source in files.items():
        copy = root / path.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
    (root / "etc" / "passwd").write_text("root:x:0:0::/:/bin/sh\nuser:x:1000:1000::/tmp:/bin/sh\n")
    (root / "script").write_text(script)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    return _call(["sh", "-c", "find . | cpio -o -H newc -R 0:0 --quiet"], root)


def _read_result(console: str) -> Result:
    found = re.search(r"RESULT (\d+)\s(.*)^END\s", console, re.DOTALL | re.MULTILINE)
    if not found:
        raise RuntimeError(f"the guest did not finish:\n{console}")
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(found[2]))) as archive:
        files = {member.name: file.read() for member in archive if (file := archive.extractfile(member))}
    output = files.pop("output").decode(errors="replace")
    return Result(int(found[1]), output, {name.removeprefix("out/"): data for name, data in files.items()})


def boot(
    script: str,
    files: Mapping[str, Path],
    arch: str = "amd64",
    timeout_s: float = 600,
    qemu_options: Iterable[str] = (),
) -> Result:
    """Run `script` in busybox's `sh -e`, on two CPUs. `su user -c COMMAND` is an ordinary user.

    `files` maps paths in the guest to files here. The first call downloads the kernel.
    """
    machine, downloads = MACHINES[arch], _fetch(arch)
    with tempfile.TemporaryDirectory() as name:
        initrd = Path(name) / "initrd"
        initrd.write_bytes(
            _pack(Path(name) / "root", {"/bin/busybox": downloads / "busybox", **files}, script)
        )
        command = [
            *f"{machine.qemu} -smp 2 -m 1024 -nographic -no-reboot -nic none".split(),
            *("-kernel", str(downloads / "kernel"), "-initrd", str(initrd)),
            *("-append", f"console={machine.console} quiet panic=-1 mitigations=off cryptomgr.notests"),
            *qemu_options,
        ]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout_s)
    return _read_result((done.stdout + done.stderr).decode(errors="replace"))
