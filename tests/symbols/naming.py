"""Building the sample programs, and naming addresses in them with our code and with llvm-symbolizer."""

import json
import os
import re
from collections import namedtuple
from pathlib import Path

from harness import BUILD, run

PROGRAMS = Path(__file__).parent / "programs"
C_FILES = [PROGRAMS / "main.c", PROGRAMS / "other.c"]
NAME_ADDRESSES = BUILD / "tests/symbols/name_addresses"
OFFLINE = {
    name: value for name, value in os.environ.items() if not re.search("DEBUGINFOD|_proxy", name, re.I)
}

Frame = namedtuple("Frame", "name file line")
Place = namedtuple("Place", "start size frames")


def build(folder, flags="gcc -g", sources=C_FILES, name="program"):
    folder.mkdir(parents=True, exist_ok=True)
    compiler, *options = flags.split()
    run(compiler, "-O2", *options, "-o", name, *sources, cwd=folder)
    return folder / name


def split_off(program, debug_file, link=False):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug_file)
    run("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug_file}"] if link else []), program)


def build_id(program):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]


def sections(program):
    """Each section's address, offset and size."""
    found = re.findall(r"\] (\S+) +\S+ +([0-9a-f]{8,}) (\w+) (\w+)", run("readelf", "-SW", program).stdout)
    return {name: [int(number, 16) for number in numbers] for name, *numbers in found}


def code(program, most=4000):
    start, _, size = sections(program)[".text"]
    return range(start, start + size, size // most | 1)


def symbols(program):
    lines = run("llvm-nm", "--defined-only", program).stdout.splitlines()
    return {name: int(address, 16) for address, _, name in (line.split(" ", 2) for line in lines)}


def as_input(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def ours(program, addresses, root="/", folders=(), warning=""):
    done = run(NAME_ADDRESSES, root, program, *folders, input=as_input(addresses), timeout=30)
    assert warning in done.stderr and bool(warning) == bool(done.stderr), done.stderr
    places = []
    for line in done.stdout.splitlines():
        start, size, *fields = line.split("\t")
        frames = [
            Frame(name, file and os.path.normpath(file), int(number))
            for name, file, number in zip(fields[::3], fields[1::3], fields[2::3])
        ]
        places.append(Place(int(start, 16), int(size, 16), frames))
    return places


def our_names(program, addresses, **options):
    return [">".join(frame.name for frame in place.frames) for place in ours(program, addresses, **options)]


def llvm(program, addresses):
    """The frames of each address, outermost first, with their names as the source spells them."""
    command = "llvm-symbolizer", f"--obj={program}", "--output-style=JSON", "--functions=short"
    lines = run(*command, input=as_input(addresses), env=OFFLINE).stdout.splitlines()
    return [
        [
            Frame(frame["FunctionName"], os.path.normpath(frame["FileName"]), frame["Line"])
            for frame in reversed(json.loads(line)["Symbol"])
        ]
        for line in lines
    ]
