"""Text formats, as tools write them and as people save them."""

import gzip
import io
import json
import lzma
import subprocess
import zipfile

import pytest
from formats.profiles import DATA, below_threads, folded, refusal, report, saved
from harness import run, stackclew

FOLDED = "main;parse args 2\nmain;libc.so.6!read 3\n"
XML_TABLES = """<?xml version="1.0" encoding="utf-16"?>
<StackWindow><StackSource>
<Frames Count="3"><Frame ID="0">main</Frame><Frame ID="5">parse&#32;args</Frame>
<Frame ID="2">/lib/libc.so.6!read</Frame></Frames>
<Stacks><Stack ID="1" CallerID="9" FrameID="5"/><Stack ID="9" CallerID="-1" FrameID="0"/>
<Stack ID="2" CallerID="9" FrameID="2"/></Stacks>
<Samples><Sample ID="0" Time="1.5" StackID="1" Metric="2"/><Sample StackID="2" Metric="3"/></Samples>
</StackSource></StackWindow>
"""
XML_SPELLED = """<StackSource><Samples>
<Sample Time="1" Metric="2">
  parse args
  main
</Sample>
<Sample Metric="3">libc.so.6!read
main</Sample>
</Samples></StackSource>
"""
SAMPLES = [
    {"Time": "1.5", "Metric": "2", "Stack": ["parse args", "main"]},
    {"Stack": ["libc.so.6!read", "main"], "Other": {"Stack": [1]}, "Metric": 3},
]
SPEEDSCOPE = {
    "shared": {
        "frames": [{"name": "main"}, {"name": "parse args"}, {"name": "libc.so.6!read", "line": None}]
    },
    "profiles": [{"type": "sampled", "unit": "none", "samples": [[0, 1], [0, 2]], "weights": [2, 3]}],
}
GO_TEXT = """goroutine profile: total 5
2 @ 0x12 0x22
# labels: {"a":"b"}
#\t0x11\tparse args+0x1\t/src/a.go:3
#\t0x21\tmain+0x1\t/src/a.go:9

3 @ 0x32 0x22
#\t0x31\tlibc.so.6!read+0x1\t/src/a.go:5
#\t0x21\tmain+0x1\t\t/src/a.go:9
"""
SAME_STACKS = {"main;parse args": 2, "main;libc.so.6!read": 3}
MAIN = "Process app (4711) Args: app;Thread (4711) CPU=2ms"
PERF_STACKS = {
    f"{MAIN};app!_start;libc.so.6!__libc_start_main;app!main;"
    "libc.so.6!read;[kernel.kallsyms]!do_syscall_64": 1,
    f"{MAIN};BROKEN;?!?;libz.so.1!?": 1,
    "Process app (4711) Args: app;Thread (4712) CPU=2ms;libc.so.6!__clone3;"
    "perf-4711.map!Ljava/lang/String:::hash;app (deleted)!Grid<int, 2>::step(double, int (*)(int)) const;"
    "app (deleted)!at": 2,
}
SPECIMENS = {
    "folded": (FOLDED, SAME_STACKS),
    "xml tables": (XML_TABLES, SAME_STACKS),
    "xml spelled": (XML_SPELLED, SAME_STACKS),
    "json": (json.dumps({"StackSource": {"Samples": SAMPLES}}, indent=1), SAME_STACKS),
    "speedscope": (json.dumps(SPEEDSCOPE, indent=1), SAME_STACKS),
    "go text": (GO_TEXT, SAME_STACKS),
    "evented": ((DATA / "evented.speedscope.json").read_text(), {"a": 5, "a;b.py!b": 4, "b.py!b": 2}),
    "cpuprofile": (
        (DATA / "small.cpuprofile").read_text(),
        {"app.js!(anonymous:1)": 2, "(garbage collector)": 3, "app.js!(anonymous:1);app.js!spin": 7},
    ),
    "perf script": ((DATA / "perf-script.txt").read_text(), PERF_STACKS),
}


class Pipe(io.BytesIO):
    """Makes zipfile put the sizes after the data, as PerfView does."""

    def seek(self, *_):
        raise OSError


def zipped(texts, method=zipfile.ZIP_DEFLATED, sink=io.BytesIO):
    out = sink()
    with zipfile.ZipFile(out, "w", method) as archive:
        for number, text in enumerate(texts):
            archive.writestr(f"{number}.perfView.xml", text)
    return out.getvalue()


def packed_by(packer, text, *options):
    return run(packer, "-c", *options, input=text.encode(), text=False).stdout


WAYS_TO_SAVE = {
    "clean": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "UTF-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: "\n\n" + text + "\n \n",
    "no final newline": lambda text: text.rstrip(),
    "tabs as spaces": lambda text: text.expandtabs(),
    "gzip in two members": lambda text: gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode()),
    "xz in two streams": lambda text: lzma.compress(text[:9].encode()) + lzma.compress(text[9:].encode()),
    "lz4 in two frames": lambda text: packed_by("lz4", text[:9]) + packed_by("lz4", text[9:]),
    "zstd after a skippable frame": lambda text: b"\x50\x2a\x4d\x18\1\0\0\0x" + packed_by("zstd", text),
    "zip": lambda text: zipped([text]),
    "stored zip": lambda text: zipped([text], zipfile.ZIP_STORED),
    "streamed zip": lambda text: zipped([text], sink=Pipe),
}


@pytest.mark.parametrize("specimen", SPECIMENS)
def test_reads_alike_however_it_was_saved(tmp_path, specimen):
    text, stacks = SPECIMENS[specimen]
    for way, save in WAYS_TO_SAVE.items():
        assert folded(saved(tmp_path, save(text), way)) == stacks, way
    assert folded("-", input=text) == folded(input=text) == stacks


def test_files_of_different_formats_merge(tmp_path):
    paths = [saved(tmp_path, SPECIMENS[name][0], name) for name in ("json", "xml tables", "folded")]
    assert folded(*paths, warning="another unit") == {stack: 3 * n for stack, n in SAME_STACKS.items()}


def test_a_file_without_the_metric_is_named(tmp_path):
    other = saved(tmp_path, "a 1 1.0: 7 cycles: \n\t1 _start (/a)\n")
    assert folded(DATA / "perf-script.txt", other, warning=f"{other} has no 'cpu'") == PERF_STACKS
    assert "it has: cycles" in refusal(other, "--metric", "cpu")


def test_folded_takes_comments_titles_fractions_and_odd_names(tmp_path):
    text = "# by hand 2027\nMy profile\n\n"
    text += "main;<[u8; 32]>::eq;a b\t1.5\n#hash;x 1e1\nmain;<[u8; 32]>::eq;a b  .25\n"
    rows = {row["name"]: row["inclusive"] for row in report(saved(tmp_path, text))["rows"]}
    assert rows == {"ROOT": 11.75, "main": 1.75, "<[u8; 32]>::eq": 1.75, "a b": 1.75, "#hash": 10, "x": 10}


def test_speedscope_frames_of_one_name_differ_by_their_files(tmp_path):
    frames = [
        {"name": "run", "file": "/src/a.py"},
        {"name": "run", "file": "b.py"},
        {"name": "m!f", "file": "f.c"},
    ]
    path = saved(tmp_path, json.dumps({**SPEEDSCOPE, "shared": {"frames": frames}}))
    assert folded(path) == {"a.py!run;b.py!run": 2, "a.py!run;m!f": 3}


@pytest.mark.parametrize("specimen", ["perf script", "folded"])
def test_a_long_header_of_comments_is_passed_over(tmp_path, specimen):
    text, stacks = SPECIMENS[specimen]
    assert folded(saved(tmp_path, "# CPU 191: Core ID 95, Die ID 0, Socket ID 1\n" * 5000 + text)) == stacks


def test_a_function_may_be_named_like_the_mark_of_another_format(tmp_path):
    path = saved(tmp_path, SPECIMENS["cpuprofile"][0].replace("spin", "traceEvents"))
    assert "app.js!(anonymous:1);app.js!traceEvents" in folded(path)


@pytest.mark.parametrize("record", ["2000 3", "10000 15"], ids=["old Go", "new Go"])
def test_a_mutex_profile_is_scaled_by_its_period_once(tmp_path, record):
    text = f"--- mutex:\ncycles/second=1000000\nsampling period=5\n{record} @ 0x2\n#\t0x1\tf+0x1\t/a.go:3\n"
    path = saved(tmp_path, text)
    assert (folded(path), folded(path, "--metric", "contentions")) == ({"f": 10}, {"f": 15})


def test_a_differential_file_is_pointed_out(tmp_path):
    assert sum(folded(saved(tmp_path, "a;b 1 2\na;c 3 4\n"), warning="two numbers").values()) == 6


def test_a_folded_stack_may_be_very_deep(tmp_path):
    stack = ";".join(f"f{depth}" for depth in range(100_000))
    assert folded(saved(tmp_path, f"{stack} 4\n")) == {stack: 4}


CHAIN = "\n\t            1189 main+0x19 (/bin/app)\n\t            1070 _start+0x20 (/bin/app)\n\n"
LEAF = "     55d0c0a01189 main+0x19 (/bin/app)\n"


@pytest.mark.parametrize(
    "text, process, tid, metric, weight",
    [
        ("app  12  1.5:    3000000 cpu-clock: " + CHAIN, "app (12)", 12, "cpu", 3),
        ("app 12 [003] 1.5: cpu-clock:u: " + CHAIN, "app (12)", 12, "cpu", 1),
        (
            "Web Content 2  12/13  [003] U  1.5:  70 cycles:ppp: " + CHAIN,
            "Web Content 2 (12)",
            13,
            "cycles",
            70,
        ),
        ("tmux: server    12 cpu_core/cycles/: " + CHAIN, "tmux: server (12)", 12, "cpu_core/cycles/", 1),
        ("worker 1    12        400 cycles: " + CHAIN, "worker 1 (12)", 12, "cycles", 400),
        ("123    12 " + CHAIN, "123 (12)", 12, "cpu", 1),
        (
            "kworker/0:1 12 [000] 1.5: sched:sched_switch: prev_pid=1 a: 2.0:" + CHAIN,
            "kworker/0:1 (12)",
            12,
            "sched:sched_switch",
            1,
        ),
        ("              dd    12  1.5:    2000000 task-clock: " + LEAF, "dd (12)", 12, "cpu", 2),
        ("              dd    12 " + LEAF, "dd (12)", 12, "cpu", 1),
    ],
)
def test_perf_script_with_other_fields(tmp_path, text, process, tid, metric, weight):
    [(stack, total)] = folded(saved(tmp_path, text * 2), "--metric", metric).items()
    frames = stack.split(";")
    assert frames[0].startswith(f"Process {process} Args") and frames[1].startswith(f"Thread ({tid})")
    assert frames[2:] == (["app!_start", "app!main"] if CHAIN in text else ["app!main"])
    assert total == 2 * weight


def test_a_scope_is_not_taken_for_a_field_of_perf_script(tmp_path):
    path = saved(
        tmp_path, "dd 12 1.5: 1 cycles: " + LEAF.replace("main", "insn::decode").rstrip() + " insn: 90\n"
    )
    assert below_threads(folded(path)) == {"app!insn::decode": 1}


def test_perf_script_with_source_lines_and_other_records(tmp_path):
    text = (
        "app 12 1.0: PERF_RECORD_MMAP2 12/12: [0x1000(0x1000) @ 0]: r-xp /bin/app\n"
        "PERF_RECORD_FINISHED_ROUND\n"
        "app 12 1.5: 1 cycles:\n\t1189 add+0x1\n  add.h:3 (inlined)\n"
        "\t1189 _start+0x1 (/bin/app)\n  app[1189]\n"
    )
    assert below_threads(folded(saved(tmp_path, text))) == {"app!_start;app!add": 1}


@pytest.mark.parametrize(
    "root, is_whole",
    [
        ("f (/lib/libc-2.31.so)", True),
        ("f (/lib/libc-client.so.2007e)", False),
        ("f (/lib/libcrypto.so.3)", False),
        ("f (/lib/ld-musl-x86_64.so.1)", True),
        ("f (/lib/ld-linux-x86-64.so.2)", True),
        ("runtime.goexit.abi0 (/bin/other)", True),
        ("[unknown] (/bin/a_long_program_name)", True),
        ("[unknown] (/bin/other)", False),
        ("main (/bin/a_long_program_name)", False),
        ("ret_from_fork_asm ([kernel.kallsyms])", True),
        ("do_syscall_64 ([kernel.kallsyms])", False),
    ],
)
def test_verdicts_are_guessed_from_the_outermost_frame(tmp_path, root, is_whole):
    [stack] = folded(saved(tmp_path, f"a_long_program_ 12 1.5: 1 cycles:\n\t1 leaf (/x)\n\t2 {root}\n"))
    assert ("BROKEN" not in stack) == is_whole


def test_no_verdict_is_guessed_without_modules(tmp_path):
    path = saved(tmp_path, "app 12 1.5: 1 cycles:\n\t1189 work\n\t2070 start_thread\n\n")
    assert below_threads(folded(path)) == {"start_thread;work": 1}


@pytest.mark.parametrize(
    "specimen, last_words, total",
    [
        ("folded", "libc.so", 2),
        ("xml tables", '<Sample StackID="2', 2),
        ("json", '"Other', 2),
        ("cpuprofile", '"timeDeltas": [0, 50', 12),
        ("perf script", "1234 [unknown] (/usr", 3),
        ("go text", "main+0x1\t/src/a.go:9\n\n", 2),
        ("go text", "0x31\tlibc", 2),
    ],
)
def test_a_truncated_file_shows_what_it_holds(tmp_path, specimen, last_words, total):
    text = SPECIMENS[specimen][0]
    path = saved(tmp_path, text[: text.index(last_words) + len(last_words)])
    assert sum(folded(path, warning="is truncated").values()) == total


@pytest.mark.parametrize("packer, options", [("gzip", []), ("lz4", ["-B4"])])
def test_a_truncated_archive_shows_only_whole_lines(tmp_path, packer, options):
    packed = packed_by(packer, "".join(f"main;f{n} 1000\n" for n in range(20000)), *options)
    stacks = folded(saved(tmp_path, packed[: len(packed) // 2]), warning="is truncated")
    assert set(stacks.values()) == {1000} and 5000 < len(stacks) < 15000


def test_gzip_members_with_every_optional_field_cross_the_window_anywhere(tmp_path):
    plain = gzip.compress(b"main;f 1\n")
    header = plain[:3] + b"\x1c" + plain[4:10] + b"\3\0xyz" + b"name\0" + b"comments\0"
    members = [header + plain[10:], plain] * 100_000
    assert folded(saved(tmp_path, b"".join(members))) == {"main;f": len(members)}


def with_wrong_checksum(packed):
    return packed[:-8] + bytes([packed[-8] ^ 1]) + packed[-7:]


@pytest.mark.parametrize(
    "content, words",
    [
        ("", "is empty"),
        (b"\x7fELF\x02\x01\x01" + bytes(100), "it is a program"),
        (b"\x7fELF\x02\x01\x01" + bytes(9) + b"\4\0", "stack --core"),
        ("<!doctype html><html>", "in a browser"),
        ('{"head":{"callFrame":{},"selfSize":0},"samples":[{}]}', "V8 heap profile"),
        ('{"shared": {"frames": []}}', 'no "profiles"'),
        ('{"profile": {"nodes": [{"callFrame": {}}]}}', 'no "nodes"'),
        ("goroutine profile: total 1\n1 @ 0x1\n#\t0x1\nWarning\n", "line 4: it is neither"),
        ("Dear reader,\nthis is a letter.\n", "any known format"),
        ('{"traceEvents": [{"callFrame": {}}]}', "DevTools trace"),
        (FOLDED.replace("\n", "\r"), "CR alone"),
        (SPECIMENS["perf script"][0].replace("\n", "\r"), "CR alone"),
        (FOLDED + "main;oops\n" + FOLDED, "line 3: no weight"),
        (FOLDED + "main;comma 1,5\n", "line 3: no weight"),
        (SPECIMENS["perf script"][0] + "Warning: lost chunks\n\n", "line 25: it is neither"),
        ('{"StackSource": {"Samples": [{"Metric": "many"}]}}', 'in "Metric": a number is expected'),
        ('{"StackSource": {"Samples": [{"Stack": "main"}]}}', 'in "Stack": a list is expected'),
        ('{"StackSource": {"Samples": [}}', "offset 30: malformed JSON"),
        (XML_TABLES.replace('CallerID="-1"', 'CallerID="1"'), "line 7: a stack is its own caller"),
        (XML_TABLES.replace('StackID="2"', 'StackID="7"'), "line 7: a sample's stack is not declared"),
        ("<!DOCTYPE a><StackSource/>", "DOCTYPE"),
        (SPECIMENS["speedscope"][0].replace('"name": "main"\n   },\n   {', ""), "not among the 2"),
        (SPECIMENS["evented"][0].replace('"C", "frame": 1', '"C", "frame": 0'), "not the innermost"),
        (SPECIMENS["cpuprofile"][0].replace("[2, 3, 4, 3]", "[2]"), 'but 4 "timeDeltas"'),
        (with_wrong_checksum(gzip.compress(zipped([FOLDED])[:20])), "checksum is wrong"),
        (zipped([XML_TABLES] * 2), "several members"),
        (with_wrong_checksum(gzip.compress(FOLDED.encode())), "checksum is wrong"),
        (gzip.compress(FOLDED.encode()) + b"main;more 1\n", "other bytes follow"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_bad_input_is_refused_with_its_place_and_cause(tmp_path, content, words):
    path = saved(tmp_path, content)
    message = refusal(path)
    assert str(path) in message and words in message


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent")
    assert "without .nettrace files" in refusal(tmp_path)
    path = saved(tmp_path, FOLDED, "trace.nettrace")
    assert f"did you mean {path}?" in refusal(tmp_path / "trace")
    assert "such as -o" in refusal(path, "out.html")
    assert "the sysroot absent" in refusal(path, "--sysroot", "absent")
    bare = stackclew("export", status=2, stdin=subprocess.DEVNULL, cwd=tmp_path)
    assert "name a profile to read, such as trace.nettrace" in bare.stderr
