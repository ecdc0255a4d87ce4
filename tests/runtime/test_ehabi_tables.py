"""The decoder's reading of every entry of Debian's armhf libraries, against readelf's."""

import re

import pytest
from harness import BUILD, run

WORD, DOUBLE = 4, 8


def popped(registers):
    """Numbers, from a list such as "r4, r5" or "D8-D11"."""
    for part in registers.split(", "):
        ends = [int(number) for number in re.findall(r"\d+", part)]
        yield from range(ends[0], ends[-1] + 1)


def operation(opcode, text):
    if found := re.fullmatch(r"vsp = vsp ([+-]) (\d+)", text):
        return f"add {int(found[1] + found[2])}"
    if found := re.fullmatch(r"vsp = r(\d+)", text):
        return f"set {found[1]}"
    if found := re.fullmatch(r"pop \{(.*)\}", text):
        numbers = list(popped(found[1]))
        is_vfp, is_vfpx = found[1][0] == "D", opcode == 0xB3 or 0xB8 <= opcode <= 0xBF
        size = len(numbers) * (DOUBLE if is_vfp else WORD) + is_vfpx * WORD
        return f"{'vfp' if is_vfp else 'core'} {sum(1 << number for number in numbers):#x} {size}"
    return {"finish": "finish", "Refuse to unwind": "refuse"}[text]


def readelf_entries(path):
    """In the words of ehabi_dump. readelf shows a generic entry's opcodes only if it can name the routine."""
    for block in re.split(r"\n(?=0x)", run("readelf", "-Wu", path).stdout)[1:]:
        start, place = re.match(r"(0x\w+).*: (.*)", block).groups()
        words = [start, place if place[0] == "@" else "cantunwind" if "cantunwind" in place else "inline"]
        words += [f"pr{index}" for index in re.findall(r"Compact model index: (\d)", block)]
        words += re.findall(r"Personality routine: (0x\w+)", block)
        lines = re.findall(r"^  (0x\w\w)(?: 0x\w\w)* +(.*)$", block, re.MULTILINE)
        operations = [operation(int(opcode, 16), text) for opcode, text in lines]
        yield words, [text for text in operations if text != "finish"], bool(lines)


@pytest.mark.parametrize("name", ["libc.so.6", "libstdc++.so.6", "libgcc_s.so.1", "libstdc++.a"])
def test_every_entry_agrees_with_readelf(name, tmp_path):
    path = run("arm-linux-gnueabihf-g++", f"-print-file-name={name}").stdout.strip()
    if name.endswith(".a"):  # Linked statically, it has the names that readelf needs.
        whole = ["-Wl,--whole-archive", path, "-Wl,--no-whole-archive,--unresolved-symbols=ignore-all"]
        path = tmp_path / "linked"
        run("arm-linux-gnueabihf-g++", "-static", *whole, "-o", path)
    theirs = list(readelf_entries(path))
    ours = [line.split("; ") for line in run(BUILD / "tests/runtime/ehabi_dump", path).stdout.splitlines()]
    assert len(ours) == len(theirs) > 10
    for (head, *operations), (words, expected, shows_opcodes) in zip(ours, theirs):
        assert head.split() == words
        assert operations == expected or not (shows_opcodes or name.endswith(".a")), head
