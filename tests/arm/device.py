"""Debian's ARM architectures: their compilers, their files, and guests that run programs under stackclew."""

import functools
import os
import re
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from guest.guest import Result, boot

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).parent / "programs"
FLAGS = ("-O2", "-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-D_GNU_SOURCE", "-Wno-psabi")
# The guest's clock gains 4 ns for each instruction, so this machine's load does not change its samples.
COUNTED_TIME = ("-smp", "1", "-icount", "shift=2,sleep=off")


def _readelf(file: Path) -> str:
    return subprocess.run(["readelf", "-dlnW", file], capture_output=True, text=True).stdout


@dataclass(frozen=True)
class Port:
    name: str
    triplet: str

    @property
    def sysroot(self) -> Path:
        return ROOT / "build/sysroot" / self.name

    @property
    def stackclew(self) -> Path:
        return ROOT / "build/cross" / self.name / "stackclew"

    def compile(self, source: Path, program: Path, *flags: str) -> Path:
        compiler = f"{self.triplet}-{'g++' if source.suffix == '.cc' else 'gcc'}"
        subprocess.run([compiler, *FLAGS, *flags, source, "-o", program], check=True)
        return program

    def fetch(self, *packages: str) -> None:
        subprocess.run([ROOT / "scripts/sysroot", self.name, *packages], check=True)

    def kernel_image(self, package: str) -> Path:
        self.fetch(package)
        return max(self.sysroot.glob("boot/vmlinuz-*"), key=os.path.getmtime)

    @functools.cache
    def needed_by(self, file: Path) -> frozenset[str]:
        """The paths in the sysroot of the loader and the libraries that `file` needs."""
        headers = _readelf(file)
        paths = set(re.findall(r"program interpreter: (\S+)]", headers))
        for name in re.findall(r"\(NEEDED\).*\[(.+)]", headers):
            places = (f"{prefix}/lib/{self.triplet}/{name}" for prefix in ("", "/usr"))
            paths.update(path for path in places if self.file(path).exists())
        return frozenset(paths).union(*(self.needed_by(self.file(path)) for path in paths))

    def file(self, path: str) -> Path:
        return self.sysroot / path.lstrip("/")

    def with_libraries(self, files: Mapping[str, Path]) -> dict[str, Path]:
        return {path: self.file(path) for file in files.values() for path in self.needed_by(file)} | {**files}

    def libc_debug_file(self) -> dict[str, Path]:
        build_id = re.findall(r"Build ID: (\w+)", _readelf(self.file(f"/lib/{self.triplet}/libc.so.6")))[0]
        path = f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
        return {path: self.file(path)}


ARM64 = Port("arm64", "aarch64-linux-gnu")
ARMHF = Port("armhf", "arm-linux-gnueabihf")


@dataclass(frozen=True)
class Device:
    kernel: Port
    recorder: Port
    programs: Port
    qemu_options: tuple[str, ...] = COUNTED_TIME
    other_kernel: Callable[[], Path] | None = None  # In place of Debian's usual one.

    def run(self, script: str, files: Mapping[str, Path]) -> Result:
        """Run `script` as root, with stackclew on the PATH. The programs' libraries come along."""
        recorder = self.recorder.with_libraries({"/usr/local/bin/stackclew": self.recorder.stackclew})
        everything = recorder | self.programs.with_libraries(files)
        image = ["-kernel", str(self.other_kernel())] if self.other_kernel else []
        result = boot(script, everything, self.kernel.name, qemu_options=[*self.qemu_options, *image])
        if result.status:
            raise RuntimeError(f"the guest's script gave {result.status}:\n{result.output}")
        return result


DEVICES = {
    "arm64": Device(ARM64, ARM64, ARM64),
    "arm64-16k": Device(
        ARM64, ARM64, ARM64, other_kernel=lambda: ARM64.kernel_image("linux-image-6.12-arm64-16k")
    ),
    "armhf": Device(ARMHF, ARMHF, ARMHF),
    "armhf-programs-on-arm64": Device(ARM64, ARM64, ARMHF),
    "armhf-system-on-arm64": Device(ARM64, ARMHF, ARMHF),
}
if image_64k := os.environ.get("KERNEL_64K"):
    DEVICES["arm64-64k"] = Device(ARM64, ARM64, ARM64, other_kernel=Path(image_64k).resolve)


def files_under(folder: Path, guest_folder: str) -> dict[str, Path]:
    return {
        f"{guest_folder}/{path.relative_to(folder)}": path for path in folder.rglob("*") if path.is_file()
    }
