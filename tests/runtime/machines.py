"""Builds and runs programs for each of the runtime's targets."""

import functools
import platform
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import BUILD, ROOT, SANITIZED, run

PROGRAMS = Path(__file__).parent / "programs"
TRIPLES = {"x86_64": "x86_64-linux-gnu", "aarch64": "aarch64-linux-gnu", "arm": "arm-linux-gnueabihf"}


unsanitized = pytest.mark.skipif(
    SANITIZED,
    reason="the runtime needs libc alone and is never sanitized, so this would repeat the plain run",
)


@functools.cache
def cross_build(name):
    return Path(run(ROOT / "tests/runtime/cross-build", name, timeout=600).stdout.strip())


@dataclass(frozen=True)
class Machine:
    arch: str
    variant: str = ""  # The name of a toolchain file, for a C library other than glibc.

    def __str__(self):
        return self.variant or self.arch

    @property
    def triple(self):
        return TRIPLES[self.arch]

    @property
    def is_native(self):
        return self.arch == platform.machine()

    @property
    def tree(self):
        return BUILD if self.is_native and not self.variant else cross_build(str(self))

    @property
    def library(self):
        return self.tree / "libstackclew-unwind.so"

    @property
    def archive(self):
        return self.tree / "libstackclew-unwind.a"

    @property
    def linked(self):
        """The flags that link the shared library."""
        return ["-Wl,--no-as-needed", self.library, f"-Wl,-rpath,{self.tree}"]

    def tool(self, name):
        return "musl-gcc" if self.variant == "musl" and name == "gcc" else f"{self.triple}-{name}"

    def build(self, output, source, *flags):
        compiler = self.tool("g++" if source.endswith(".cpp") else "gcc")
        common = [
            "-O2",
            "-g",
            "-pthread",
            "-fasynchronous-unwind-tables",
            "-D_GNU_SOURCE",
            f"-I{ROOT}/include",
        ]
        run(compiler, *common, "-o", output, PROGRAMS / source, *flags)
        return output

    def run(self, *argv, preload=None, **options):
        preloaded = [f"LD_PRELOAD={preload}"] if preload else []
        if self.is_native:
            return run("env", *preloaded, *argv, **options)
        # qemu's own pointer authentication is much quicker to emulate than the architecture's.
        processor = ["-cpu", "max,pauth-impdef=on"] if self.arch == "aarch64" else []
        settings = [word for setting in preloaded for word in ("-E", setting)]
        return run(f"qemu-{self.arch}", *processor, "-L", f"/usr/{self.triple}", *settings, *argv, **options)

    def run_cases(self, *command, without=(), **options):
        """Runs each case of a program made with check.h, in a process of its own."""
        cases = self.run(*command, **options).stdout.split()
        assert cases
        for case in cases:
            if case not in without:
                assert self.run(*command, case, **options).stdout == "ok\n", case


X86_64, AARCH64, ARM = map(Machine, TRIPLES)
GLIBC = [X86_64, AARCH64, ARM]
NATIVE = Machine(platform.machine())
MUSL = Machine(platform.machine(), "musl")
BIONIC = Machine("arm", "bionic-stand-in")
LOCKING = Machine(platform.machine(), "locking")


def stand_in(folder):
    return ARM.build(folder / "stand-in.so", "bionic_stand_in.c", "-shared", "-fPIC")
