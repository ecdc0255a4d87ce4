"""Inlined functions, files and lines, with llvm-symbolizer as the oracle."""

import os
import re
import shutil

import pytest

from harness import run
from symbols.naming import PROGRAMS, build, code, llvm, our_names, ours, symbols


def stem(name):
    return re.match(r"~?\w*", name)[0]


def assert_agrees(program, oracle=None, whole_paths=True, least_inlined=20):
    """`oracle` is a copy of the program in a form that llvm-symbolizer reads."""
    addresses = code(program)
    inlined = 0
    for address, place, theirs in zip(
        addresses, ours(program, addresses), llvm(oracle or program, addresses), strict=True
    ):
        if not theirs[-1].line and len(theirs) == 1:
            assert not place.frames[-1].line, hex(address)
            continue
        shorten = str if whole_paths else os.path.basename
        lines = [
            [(shorten(f.file), f.line) if f.line else 0 for f in frames] for frames in (place.frames, theirs)
        ]
        assert lines[0] == lines[1], hex(address)
        for our_frame, their_frame in zip(place.frames[1:], theirs[1:]):
            assert stem(their_frame.name) in our_frame.name, hex(address)
        inlined += len(theirs) > 1
    assert inlined >= least_inlined


def unsplit(folder, flags):
    """llvm-symbolizer 14 misreads the ranges of split units."""
    return build(folder / "plain", flags.replace("-gsplit-dwarf", ""))


@pytest.mark.parametrize(
    "flags",
    [
        "gcc -gdwarf-2",
        "gcc -gdwarf-4",
        "gcc -gdwarf-5",
        "gcc -gdwarf-4 -gdwarf64 -gno-as-loc-support",
        "gcc -g1",
        "gcc -g -flto",
        "gcc -g -gz",
        "gcc -g -gz=zlib-gnu",
        "gcc -gdwarf-4 -gsplit-dwarf",
        "gcc -gdwarf-5 -gsplit-dwarf",
        "clang -gdwarf-4",
        "clang -gdwarf-5",
        "clang -gdwarf-5 -gdwarf64 -ffunction-sections",
        "clang -gline-tables-only",
        "clang -g -flto -fuse-ld=lld",
        "clang -g -flto=thin -fuse-ld=lld",
        "clang -gdwarf-4 -gsplit-dwarf",
        "clang -gdwarf-5 -gsplit-dwarf -ffunction-sections",
        "aarch64-linux-gnu-gcc -g",
        "arm-linux-gnueabihf-gcc -g -gz",
    ],
)
def test_c_agrees_with_llvm(tmp_path, flags):
    program = build(tmp_path / "ours", flags)
    assert_agrees(program, unsplit(tmp_path, flags) if "-gsplit-dwarf" in flags else None)


@pytest.mark.parametrize("flags", ["g++ -g", "g++ -gdwarf-4 -flto", "clang++ -g"])
def test_cplusplus_agrees_with_llvm_and_has_qualified_names(tmp_path, flags):
    program = build(tmp_path, flags, [PROGRAMS / "shapes.cc"])
    assert_agrees(program, least_inlined=1000)
    names = set(our_names(program, code(program)))
    assert "shapes::tally>(anonymous namespace)::Hidden::touch" in names
    assert not [name for name in names if re.search(r"(^|>)_Z|\.cold|\.isra|\[clone", name)]


def test_the_c_library_agrees_with_llvm():
    library = os.path.realpath(run("gcc", "-print-file-name=libc.so.6").stdout.strip())
    assert_agrees(library, whole_paths=False, least_inlined=300)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_code_that_the_linker_dropped_names_nothing(tmp_path, linker):
    program = build(tmp_path, f"gcc -g -ffunction-sections -Wl,--gc-sections -fuse-ld={linker}")
    table = symbols(program)
    assert "never_called" not in table
    assert ours(program, [table["_start"] + 4])[0].frames == [("_start", "", 0)]
    assert {name for name in our_names(program, code(program)) if ">" in name} == {
        "main>atoi",
        "outer>middle",
        "outer>middle>innermost",
        "from_other_file>middle",
        "from_other_file>middle>innermost",
    }


def test_a_cold_part_has_its_function_s_name(tmp_path):
    program = build(tmp_path)
    assert ours(program, [symbols(program)["outer.cold"]])[0].frames[0].name == "outer"


def test_units_of_clang_are_found_beside_those_of_gcc(tmp_path):
    other = build(tmp_path, "clang -g -c", [PROGRAMS / "other.c"], "other.o")
    assert_agrees(build(tmp_path, "gcc -g", [PROGRAMS / "main.c", other]))


def test_zstd_sections(tmp_path):
    plain = build(tmp_path)
    run("objcopy", "--compress-debug-sections=zstd", plain, tmp_path / "packed")
    assert "ZSTD" in run("readelf", "-t", tmp_path / "packed").stdout
    assert_agrees(tmp_path / "packed", plain)


@pytest.mark.parametrize("options", [[], ["--dwarf-5"]])
def test_dwz_with_its_shared_file_and_without(tmp_path, options):
    plain = build(tmp_path)
    program, twin = shutil.copy(plain, tmp_path / "first"), shutil.copy(plain, tmp_path / "second")
    run("dwz", *options, "-m", "common.debug", program, twin, cwd=tmp_path)
    assert_agrees(program, plain)
    (tmp_path / "common.debug").unlink()
    assert set(our_names(program, [symbols(program)["outer"] + 32], warning="common.debug")) == {"outer"}
    run("objcopy", "--remove-section=.debug_info", program)
    assert our_names(program, [symbols(program)["outer"]], warning="") == ["outer"]


@pytest.mark.parametrize(
    "flags, packer", [("gcc -gdwarf-4", "dwp"), ("clang -gdwarf-5 -ffunction-sections", "llvm-dwp")]
)
def test_a_package_of_split_units(tmp_path, flags, packer):
    program = build(tmp_path, f"{flags} -gsplit-dwarf")
    parts = list(tmp_path.glob("*.dwo"))
    run(packer, "-o", "program.dwp", *parts, cwd=tmp_path)
    for part in parts:
        part.unlink()
    assert_agrees(program, unsplit(tmp_path, flags))


def test_split_units_of_another_build_are_not_used(tmp_path):
    program = build(tmp_path / "one", "gcc -g -gsplit-dwarf")
    build(tmp_path / "two", "gcc -g -gsplit-dwarf -O1")
    addresses = code(program)
    expected = ours(program, addresses)
    (tmp_path / "moved").mkdir()
    for part in (tmp_path / "one").glob("*.dwo"):
        part.rename(tmp_path / "moved" / part.name)
        shutil.copy(tmp_path / "two" / part.name, part)
    assert all(len(place.frames) == 1 for place in ours(program, addresses, warning=".dwo"))
    assert ours(program, addresses, folders=[tmp_path / "moved"]) == expected


@pytest.mark.parametrize(
    "mode, arch, linker",
    [
        ("exe", "amd64", ""),
        ("pie", "amd64", ""),
        ("exe", "arm", ""),
        ("pie", "amd64", "bfd"),
        ("pie", "amd64", "lld"),
    ],
)
def test_a_stripped_go_program_agrees_with_its_dwarf(tmp_path, mode, arch, linker):
    plain, stripped = tmp_path / "plain", tmp_path / "stripped"
    environment = {**os.environ, "CGO_ENABLED": str(int(bool(linker))), "GOARCH": arch, "GOPROXY": "off"}
    linking = linker and f"-linkmode=external -extldflags=-fuse-ld={linker}"
    for program, flags in (plain, ""), (stripped, "-s -w"):
        command = "go", "build", f"-buildmode={mode}", f"-ldflags={linking} {flags}", "-o", program
        run(*command, PROGRAMS / "main.go", env=environment)
    start = symbols(plain)["main.cold"]
    addresses = range(start, start + ours(stripped, [start])[0].size, 4)
    places = ours(stripped, addresses)
    assert "main.cold>main.middle>main.innermost" in our_names(stripped, addresses)
    for place, theirs in zip(places, llvm(plain, addresses)):
        assert place.frames == theirs or not place.frames[0].line
