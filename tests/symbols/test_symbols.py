"""Symbol tables, PLT stubs, the search for debug files, and damaged files."""

import os
import random
import re
import shutil

import pytest

from harness import run
from symbols.naming import (
    NAME_ADDRESSES,
    PROGRAMS,
    as_input,
    build,
    build_id,
    code,
    our_names,
    ours,
    sections,
    split_off,
    symbols,
)


def awkward_library(folder):
    return build(folder, "gcc -shared -nostdlib", [PROGRAMS / "awkward.s"])


def test_sizeless_nested_and_aliased_symbols(tmp_path):
    library = awkward_library(tmp_path)
    start = symbols(library)["sizeless"]
    places = ours(library, range(start + 8, start + 9 * 16, 16))
    assert [(place.frames[0].name, place.size) for place in places] == [
        ("sizeless", 16),
        ("hidden", 16),
        ("outer", 32),
        ("outer", 32),
        ("nested", 16),
        ("outer", 16),
        ("", 0),
        ("after_gap", 16),
        ("", 0),
    ]


@pytest.mark.parametrize("strip", ["--strip-all", "--strip-sections"])
def test_a_stripped_library_keeps_its_exported_names(tmp_path, strip):
    library = build(tmp_path, "gcc -shared -fPIC")
    table = symbols(library)
    run("llvm-objcopy", strip, library)
    assert our_names(library, [table["from_other_file"] + 1, table["outer"]]) == ["from_other_file", ""]


def test_the_c_library_s_functions_have_the_names_that_programs_call():
    library = os.path.realpath(run("gcc", "-print-file-name=libc.so.6").stdout.strip())
    exported = re.findall(r"(\w+) \w (\w+)@@", run("nm", "-D", "--defined-only", library).stdout)
    addresses = {name: int(address, 16) for address, name in exported}
    wanted = ["__libc_start_main", "read", "malloc", "calloc", "free", "fopen", "clock_gettime"]
    places = ours(library, [addresses[name] for name in wanted])
    assert [place.frames[0].name for place in places] == wanted


def test_thumb_functions_start_at_even_addresses(tmp_path):
    program = build(tmp_path, "arm-linux-gnueabihf-gcc -mthumb")
    start = symbols(program)["outer"] & ~1
    place = ours(program, [start])[0]
    assert (place.start, place.frames[0].name) == (start, "outer")


@pytest.mark.parametrize("compiler, jump", [("gcc", "{disp32} jmp"), ("aarch64-linux-gnu-gcc", "b")])
def test_the_body_behind_a_vdso_s_thunk_has_its_name(tmp_path, compiler, jump):
    (tmp_path / "vdso.s").write_text(
        "body: .rept 16; nop; .endr; ret\n"
        ".globl __vdso_time\n.weak time\n"
        f"time:\n__vdso_time: {jump} body\n"
        ".size __vdso_time, . - time\n.size time, . - time\n"
    )
    library = build(tmp_path, f"{compiler} -shared -nostdlib", [tmp_path / "vdso.s"])
    table = symbols(library)
    run("llvm-strip", library)
    assert our_names(library, [table["body"] + 8, table["time"]]) == ["__vdso_time"] * 2


def test_minidebuginfo(tmp_path):
    program = build(tmp_path, "gcc -rdynamic")
    table = symbols(program)
    run("objcopy", "--only-keep-debug", program, tmp_path / "mini")
    run("objcopy", "--strip-all", "--keep-symbol=outer", tmp_path / "mini")
    run("xz", tmp_path / "mini")
    run("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={tmp_path}/mini.xz", program)
    assert our_names(program, [table["outer"], table["main"]]) == ["outer", "main"]


@pytest.mark.parametrize(
    "flags, objdump",
    [
        ("gcc", "objdump"),
        ("gcc -fcf-protection -Wl,-z,ibtplt,-z,now", "objdump"),
        ("gcc -fuse-ld=lld -no-pie", "objdump"),
        ("clang -m32 -fPIC -shared -nostdlib", "objdump"),
        ("aarch64-linux-gnu-gcc", "aarch64-linux-gnu-objdump"),
        ("aarch64-linux-gnu-gcc -no-pie -Wl,-z,force-bti", "aarch64-linux-gnu-objdump"),
        ("arm-linux-gnueabihf-gcc", "arm-linux-gnueabihf-objdump"),
    ],
)
def test_plt_stubs_have_objdump_s_names(tmp_path, flags, objdump):
    (tmp_path / "calls.c").write_text(
        "int puts(const char *), rand(void), getpid(void);\n"
        'int main(void) { return puts("") + rand() + getpid(); }\n'
    )
    program = build(tmp_path, flags, [tmp_path / "calls.c"])
    stubs = re.findall(r"^(\w+) <(\w+@plt)>:", run(objdump, "-d", program).stdout, re.MULTILINE)
    assert len(stubs) >= 3
    for offset in (0, 5):
        assert our_names(program, [int(start, 16) + offset for start, _ in stubs]) == [n for _, n in stubs]


def test_a_stub_of_a_static_program_has_its_indirect_function_s_name(tmp_path):
    program = build(tmp_path, "gcc -static")
    start, _, size = sections(program)[".plt"]
    assert "strlen@plt" in our_names(program, range(start, start + size, 8))


@pytest.fixture
def stripped(tmp_path):
    """A program inside a root, the address of a static function, and its debug file outside."""
    program = build(tmp_path / "root/bin")
    address = symbols(program)["outer"]
    split_off(program, tmp_path / "program.debug", link=True)
    return program, address, tmp_path / "program.debug"


def place(file, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, path)


def is_named(tmp_path, address, **options):
    frame = ours("/bin/program", [address], root=tmp_path / "root", **options)[0].frames[0]
    return frame.name == "outer" and frame.line > 0


@pytest.mark.parametrize(
    "where",
    [
        "bin/program.debug",
        "bin/.debug/program.debug",
        "usr/lib/debug/bin/program.debug",
        "usr/lib/debug/.build-id/{id[0]}{id[1]}/{rest}.debug",
    ],
)
def test_debug_files_are_found_inside_the_root_and_must_match(tmp_path, stripped, where):
    program, address, debug_file = stripped
    path = tmp_path / "root" / where.format(id=build_id(program), rest=build_id(program)[2:])
    place(build(tmp_path / "rebuilt", "gcc -g -Wl,--build-id=md5"), path)
    assert not is_named(tmp_path, address)
    place(debug_file, path)
    assert is_named(tmp_path, address)


def test_a_folder_is_searched_by_build_id_whatever_the_names(tmp_path, stripped):
    _, address, debug_file = stripped
    place(debug_file, tmp_path / "store/release/1.2/anything")
    assert is_named(tmp_path, address, folders=[tmp_path / "store"])


def test_a_debug_link_leads_neither_out_of_the_root_nor_into_a_fifo(tmp_path, stripped):
    program, address, debug_file = stripped
    os.mkfifo(program.parent / "program.debug")
    (program.parent / ".debug").symlink_to(debug_file.parent)
    assert not is_named(tmp_path, address)


def test_without_a_build_id_the_link_s_checksum_decides(tmp_path):
    program = build(tmp_path / "root/bin", "gcc -g -Wl,--build-id=none")
    address = symbols(program)["outer"]
    split_off(program, program.parent / "program.debug", link=True)
    assert is_named(tmp_path, address)
    with open(program.parent / "program.debug", "ab") as debug_file:
        debug_file.write(b"changed")
    assert not is_named(tmp_path, address)


def damage(original, parts, generator):
    data = bytearray(original)
    if generator.random() < 0.05:
        return data[: generator.randrange(len(data))]
    offset, size = generator.choice(parts)
    for _ in range(generator.choice([1, 3, 20])):
        at = offset + generator.randrange(size)
        data[at : at + 1] = bytes([generator.choice([0, 1, 0x7F, 0x80, 0xFF, generator.randrange(256)])])
    return data


def assert_survives_damage(program, parts, addresses):
    original, generator = program.read_bytes(), random.Random(1)
    for _ in range(60):
        program.write_bytes(damage(original, parts, generator))
        done = run(NAME_ADDRESSES, "/", program, input=as_input(addresses), timeout=30)
        assert done.stdout.count("\n") >= len(addresses)


@pytest.mark.parametrize("flags", ["gcc -gdwarf-4", "gcc -g -gz", "clang -g -ffunction-sections"])
def test_damaged_files_give_an_answer_for_every_address(tmp_path, flags):
    program = build(tmp_path, flags)
    table = sections(program)
    parts = [place[1:] for name, place in table.items() if re.search("debug|sym|str|plt", name)]
    headers = table[".shstrtab"][1] + table[".shstrtab"][2]
    parts += [(0, 64), (headers, program.stat().st_size - headers)]
    addresses = range(table[".plt"][0], code(program).stop, 3)
    assert_survives_damage(program, parts, addresses)


def test_damaged_go_tables_give_an_answer_for_every_address(tmp_path):
    program = tmp_path / "program"
    run("go", "build", "-ldflags=-s -w", "-o", program, PROGRAMS / "main.go")
    _, offset, size = sections(program)[".gopclntab"]
    assert_survives_damage(program, [(offset, 72), (offset, size)], code(program, 1000))
