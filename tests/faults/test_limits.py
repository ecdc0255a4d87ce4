"""Each limit of docs/limits.md that other tests leave: real use passes, and excess is refused quickly."""

import gzip
import re
import resource
import struct

import pytest

from formats.profiles import perf_pipe, perf_record
from harness import SANITIZED, run, stackclew
from symbols.naming import NAME_ADDRESSES, build, sections, symbols

MIB = 1 << 20
MEMORY, CPU_SECONDS = 512 * MIB, 60 if SANITIZED else 10
CPUPROFILE = b'{"nodes":[{"id":1,"hitCount":1,"callFrame":{"functionName":'
NETTRACE = b"Nettrace\x14\0\0\0!FastSerialization.1\5\5\1" + struct.pack("<III", 2, 2, 10) + b"EventBlock\6"
PPROF = b"\x0a\x04\x08\x01\x10\x02" + b"\x32\x00" * 40000


def cap(memory=MEMORY):
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    if not SANITIZED:  # The sanitizers reserve terabytes.
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))


@pytest.fixture
def report(tmp_path):
    def report(contents, *options, status=1, memory=MEMORY):
        (tmp_path / "profile").write_bytes(contents)
        done = stackclew(
            "report", tmp_path / "profile", *options, preexec_fn=lambda: cap(memory), status=status
        )
        return done.stderr if status else done.stdout

    return report


def bomb(start, filler=b"a"):
    """A few MB of gzip that unpack to the start and 4 GiB of filler."""
    return gzip.compress(start) + gzip.compress(filler * (MIB // len(filler))) * 4096


@pytest.mark.parametrize(
    "start",
    [
        pytest.param(b"main;work 1\n", id="line"),
        pytest.param(CPUPROFILE + b'"', id="JSON text"),
        pytest.param(b'<StackSource><Frames><Frame ID="0">', id="XML text"),
        pytest.param(b'<StackSource><Frames><Frame ID="', id="XML attribute"),
        pytest.param(PPROF + b"\x32\xff\xff\xff\xff\x07", id="pprof field"),
        pytest.param(NETTRACE + struct.pack("<I", 0x7FFFFFF0), id="nettrace block"),
    ],
)
def test_an_endless_piece_is_refused(report, start):
    assert "is longer than 64 MiB" in report(bomb(start))


@pytest.mark.parametrize("start, filler", [(CPUPROFILE + b'"f","other":', b"["), (b"<StackSource>", b"<a>")])
def test_endless_nesting_is_refused(report, start, filler):
    assert "nested more than 1000 deep" in report(bomb(start, filler))


def test_endless_comments_are_refused(report):
    assert "known format" in report(bomb(b"", b"# a\n"))


def test_a_long_value_below_the_limit_is_read(report):
    assert "work" in report(CPUPROFILE + b'"work","other":"' + b"a" * 20 * MIB + b'"}}]}', status=0)


def test_memory_does_not_follow_the_unpacked_size(report):
    line = b"main;" + b"w" * (MIB - 8) + b" 1\n"
    assert "150" in report(gzip.compress(line) * 150, status=0, memory=100 * MIB)


@pytest.mark.parametrize("view", ["by-name", "tree", "inverted"])
def test_a_stack_of_a_million_frames_is_read(report, view):
    assert "odd" in report(b"even;odd;" * 500000 + b"odd 1\n", "--view", view, status=0)


def test_packing_upon_packing_ends(report):
    contents = b"main;work 1\n"
    for _ in range(3):
        contents = gzip.compress(contents)
    assert "work" in report(contents, status=0)
    assert "known format" in report(gzip.compress(contents))


@pytest.mark.parametrize("packer", [["xz", "--lzma2=dict=512MiB,mf=hc3"], ["zstd", "--long=29"]])
def test_a_window_that_needs_too_much_memory_is_refused(report, packer):
    assert "too much memory" in report(run(*packer, "-c", input=b"main;work 1\n", text=False).stdout)


@pytest.mark.parametrize(
    "event",
    [b"a 1 1.0: 1 e%d:\n\t1 f (/a)\n\n", b"\x32\x00\x0a\x00\x32\x05%05d"],
    ids=["perf script", "pprof"],
)
def test_too_many_kinds_of_events_are_refused(report, event):
    assert "10000 kinds of events" in report(b"".join(event % number for number in range(90000)))


def test_an_endless_line_of_a_perf_map_is_cut(report, tmp_path):
    (tmp_path / "tmp").mkdir()
    with (tmp_path / "tmp/perf-7.map").open("wb") as names:
        names.write(b"1000 10 " + b"x" * 2 * MIB)
        names.seek(200 * MIB)
        names.write(b"\n1010 10 next\n")
    samples = [perf_record(9, struct.pack("<QII", pc, 7, 7)) for pc in (0x1000, 0x1010)]
    shown = report(
        perf_pipe(3, *samples), "--sysroot", tmp_path, "--format", "json", status=0, memory=200 * MIB
    )
    assert "[jit]!next" in shown and MIB // 2 < len(max(re.findall("x+", shown), key=len)) <= MIB


def test_a_number_beyond_any_measure_is_refused(report):
    assert "number" in report(b'<StackSource><Samples><Sample Metric="1e31"/></Samples></StackSource>')


@pytest.mark.parametrize(
    "pattern, status, words",
    [
        ("@(a+)+b$", 1, "takes too long"),
        ("@a{65536}", 2, "65535"),
        ("@" + "(" * 5000 + ")" * 5000, 2, "too complex"),
        (";".join("a" * length for length in range(1, 34)), 1, "more than 32 patterns"),
    ],
    ids=["backtracking", "repeats", "nesting", "count"],
)
def test_a_costly_pattern_is_refused(report, pattern, status, words):
    stacks = b"".join(b"main;%sb%d 1\n" % (b"a" * 50, i) for i in range(1000))
    assert words in report(stacks, "--inc-pats", pattern, status=status)


@pytest.mark.parametrize(
    "option, words",
    [("--script-file=/dev/zero", "at most"), ("--script=" + "record_event(" * 5000, "more than 32 deep")],
    ids=["size", "nesting"],
)
def test_an_endless_script_is_refused(tmp_path, option, words):
    assert words in stackclew("record", option, "--", "true", cwd=tmp_path, preexec_fn=cap, status=1).stderr


def name_main(program):
    return run(NAME_ADDRESSES, "/", program, input=hex(symbols(program)["main"]), preexec_fn=cap).stdout


def test_a_section_that_claims_a_terabyte_is_left_out(tmp_path):
    program = build(tmp_path, "gcc -g -gz")
    assert "main.c" in name_main(program)
    contents = bytearray(program.read_bytes())
    struct.pack_into("<Q", contents, sections(program)[".debug_info"][1] + 8, 1 << 40)
    program.write_bytes(contents)
    assert "main" in name_main(program) and "main.c" not in name_main(program)


# Each template argument is a pair of the one before it.
DOUBLING = "_Z1fI1pIiiE%sEvv" % "".join(f"S0_IS{n}_S{n}_E" for n in "123456789ABCDEFGHIJKLMNOPQRSTUVWXY")
LONG = "_Z1f" + "P" * 100000 + "i"


@pytest.mark.parametrize("name, end", [(LONG, "PPi"), (DOUBLING, "...")], ids=["long", "exponential"])
def test_a_name_too_large_to_spell_out_stays_mangled_or_is_cut(tmp_path, name, end):
    (tmp_path / "main.c").write_text(f'int f(void) asm("{name}"); int f(void) {{ return 1; }}')
    library = build(tmp_path, "gcc -shared", ["main.c"])
    place = run(NAME_ADDRESSES, "/", library, input=hex(symbols(library)[name]), preexec_fn=cap).stdout
    assert place.split("\t")[2].endswith(end)
