"""What the tests of the ptrace sampler share."""

from pathlib import Path

from harness import run, stackclew

PROGRAMS = Path(__file__).parent / "programs"
FLAGS = "-O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls -pthread".split()


def build_programs(folder):
    for source in PROGRAMS.glob("*.c"):
        run("gcc", *FLAGS, "-o", folder / source.stem, source)


def stacks(folder):
    """Each stack's function names, root first, with its milliseconds."""
    lines = stackclew("export", "--format", "folded", folder / "out.nettrace").stdout.splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines)
    return [([frame.split("!")[-1] for frame in stack.split(";")], int(ms)) for stack, ms in pairs]


def time_in(recorded, function):
    return sum(ms for frames, ms in recorded if function in frames)
