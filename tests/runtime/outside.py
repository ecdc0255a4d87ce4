"""outside FOLDER [ARCH...]: runs the suites that fetch-outside has put in FOLDER.

Each test is built once, and must pass with the runtime preloaded wherever it passes with libgcc.
The tests of unw_*, which libgcc lacks, are linked with the runtime and must all pass.
"""

import collections
import fnmatch
import re
import resource
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, run
from runtime.machines import TRIPLES, Machine

CXXABI_TESTS = "catch_ unwind_ forced_unwind backtrace_ uncaught_ inherited_ cxa_bad_ test_vector".split()
# These read LLVM's internals, or need an architecture that the runtime does not support.
NOT_UNWINDER_TESTS = {"frameheadercache_test", "unwind_scalable_vectors", "alignment"}
NOT_FOR_ARM = {"bad_unwind_info", "signal_frame"}  # They are written in DWARF.


@dataclass
class Test:
    suite: str
    source: Path
    commands: list  # The first that builds it counts.
    needs_unw: bool = False


def directive_words(text, name, machine):
    """The arguments of the DejaGnu directives of that name that apply to the machine."""
    triple = machine.triple.replace("-linux", "-pc-linux")
    for words, rest in re.findall(rf'{{ *{name} +(?:{{ *)?"([^"]*)"(.*)', text):
        patterns = re.findall(r"[\w*?\[\]]+-[\w*]+-[\w*.-]+", rest)
        if not patterns or any(fnmatch.fnmatch(triple, pattern) for pattern in patterns) != ("!" in rest):
            yield from shlex.split(words)


def gcc_tests(folder, machine):
    for source in sorted(folder.glob("gcc/**/*.[Cc]")):
        text = source.read_text(errors="replace")
        if not re.search(r"dg-do +run", text):
            continue
        flags = [
            word
            for name in ("dg-options", "dg-additional-options")
            for word in directive_words(text, name, machine)
        ]
        flags += [source.parent / name for name in directive_words(text, "dg-additional-sources", machine)]
        compiler, standards = ("gcc", ["gnu11"]) if source.suffix == ".c" else ("g++", ["gnu++98", "gnu++17"])
        commands = [
            [machine.tool(compiler), f"-std={name}", "-O2", "-w", source, *flags] for name in standards
        ]
        yield Test("GCC", source, commands)


def llvm_tests(folder, machine):
    clang = ["clang++", f"--target={machine.triple}", "-w", "-funwind-tables"]
    for source in sorted(folder.glob("llvm/libcxxabi/test/*.pass.cpp")):
        if source.name.startswith(tuple(CXXABI_TESTS)):
            includes = [f"-I{folder}/llvm/libcxx/test/support", f"-idirafter{folder}/llvm/libcxxabi/include"]
            compilers = [*clang, "-std=c++14"], [*clang, "-std=c++17"], [machine.tool("g++"), "-w"]
            commands = [[*compiler, *includes, source] for compiler in compilers]
            yield Test("libc++abi", source, commands)
    for source in sorted(folder.glob("llvm/libunwind/test/*.pass.cpp")):
        name = source.name.partition(".")[0]
        if name in NOT_UNWINDER_TESTS or (machine.arch == "arm" and name in NOT_FOR_ARM):
            continue
        needs_unw = "libunwind.h" in source.read_text()
        flags = [f"-I{ROOT}/include", *machine.linked] if needs_unw else []
        compilers = clang, [machine.tool("g++"), "-w", "-funwind-tables"]
        commands = [[*compiler, "-rdynamic", source, *flags] for compiler in compilers]
        yield Test("libunwind", source, commands, needs_unw)


def is_built(test, program):
    return program.exists() or any(
        run(*command, "-pthread", "-o", program, status=None, timeout=600).returncode == 0
        for command in test.commands
    )


def passes(machine, program, preload):
    try:
        return machine.run(program, preload=preload, status=None, timeout=60).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def outcome(folder, machine, test):
    program = folder / machine.arch / f"{test.source.parent.name}-{test.source.name}.out"
    if not is_built(test, program):
        return "FAILED" if test.needs_unw else "not built"
    if not test.needs_unw and not passes(machine, program, None):
        return "failed with libgcc"
    return "passed" if passes(machine, program, machine.library) else "FAILED"


def main(folder, arches):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    total = collections.Counter()
    for machine in map(Machine, arches):
        assert machine.library.exists()
        (folder / machine.arch).mkdir(exist_ok=True)
        tests = [*gcc_tests(folder, machine), *llvm_tests(folder, machine)]
        with ThreadPoolExecutor(2) as pool:
            outcomes = list(pool.map(lambda test: outcome(folder, machine, test), tests))
        suites = collections.defaultdict(collections.Counter)
        for test, result in zip(tests, outcomes):
            suites[test.suite][result] += 1
            if result != "passed":
                print(f"  {result}: {test.source.relative_to(folder)}")
        for suite, counts in suites.items():
            print(
                f"{machine}, {suite}: {', '.join(f'{n} {what}' for what, n in counts.most_common())}",
                flush=True,
            )
        total.update(outcomes)
    print(f"{total['passed']} passed, {total['FAILED']} failed")
    return total["FAILED"] or not total["passed"]


if __name__ == "__main__":
    sys.exit(bool(main(Path(sys.argv[1]).resolve(), sys.argv[2:] or TRIPLES)))
