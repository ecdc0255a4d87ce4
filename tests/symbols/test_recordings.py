"""symbolize and the annotated views, on real recordings of a stripped program."""

import json
import re
import shutil

import pytest

from harness import stackclew
from symbols.naming import PROGRAMS, build, build_id, split_off

WHOLE_CHAIN = "program!main;program!outer;program!middle;program!innermost"


def record(folder, flags):
    program = build(folder / "run", flags)
    shutil.copy(program, folder / "unstripped")
    split_off(program, folder / "store/deep/app.sym")
    stackclew("record", "-o", folder / "trace.nettrace", "--", program, "150000000")
    return folder


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return record(tmp_path_factory.mktemp("recorded"), "gcc -g")


@pytest.fixture
def trace(recorded, tmp_path):
    return shutil.copy(recorded / "trace.nettrace", tmp_path / "trace.nettrace")


def folded(*arguments):
    return stackclew("export", *arguments, "--format", "folded").stdout


def total(text):
    return sum(int(line.split()[-1]) for line in text.splitlines())


def test_a_recording_is_named_in_place_and_its_original_is_kept(recorded, trace):
    original, before = trace.read_bytes(), folded(trace)
    assert re.search(r"program!0x\w+;program!0x\w+", before)
    trace.chmod(0o640)
    earlier = trace.with_suffix(".nettrace.orig")
    earlier.write_text("an earlier one")
    stackclew("symbolize", trace, "--symbols", recorded / "store")
    after = folded(trace)
    assert WHOLE_CHAIN in after and "program!0x" not in after and total(after) == total(before)
    assert earlier.read_text() == "an earlier one"
    assert trace.with_suffix(".nettrace.orig2").read_bytes() == original
    assert trace.stat().st_mode & 0o777 == 0o640


def test_with_an_output_or_in_a_report_the_recording_stays(recorded, trace, tmp_path):
    original = trace.read_bytes()
    stackclew("symbolize", trace, "--symbols", recorded / "store", "-o", tmp_path / "named.nettrace")
    assert WHOLE_CHAIN in folded(tmp_path / "named.nettrace")
    assert WHOLE_CHAIN in folded(trace, "--symbols", recorded / "store")
    assert trace.read_bytes() == original


def test_another_build_is_refused_with_the_id_that_is_needed(recorded, trace, tmp_path):
    original = trace.read_bytes()
    other = build(tmp_path / "other", "gcc -g -Wl,--build-id=md5")
    done = stackclew("symbolize", trace, "--symbols", other.parent, status=1)
    assert build_id(recorded / "unstripped") in done.stderr
    assert trace.read_bytes() == original


def test_without_a_build_id_the_functions_must_lie_where_they_did(tmp_path):
    trace = record(tmp_path, "gcc -g -Wl,--build-id=none") / "trace.nettrace"
    other = build(tmp_path / "other", "gcc -g -O0 -Wl,--build-id=none")
    stackclew("symbolize", trace, "--symbols", other.parent, status=1)
    shutil.copy(tmp_path / "unstripped", other)
    stackclew("symbolize", trace, "--symbols", other.parent)
    assert WHOLE_CHAIN in folded(trace)


def test_split_dwarf_that_comes_later_adds_inlines_and_ends_the_warning(tmp_path):
    program, trace = build(tmp_path / "run", "gcc -g -gsplit-dwarf"), tmp_path / "trace.nettrace"
    for part in program.parent.glob("*.dwo"):
        part.rename(tmp_path / part.name)
    stackclew("record", "-o", trace, "--", program, "150000000")
    before = stackclew("report", trace, "--view=trust", "--format=json")
    assert "main.dwo is missing" in before.stdout and ".dwo" not in before.stderr
    stackclew("symbolize", trace, "--symbols", tmp_path)
    assert WHOLE_CHAIN in folded(trace) and ".dwo" not in stackclew("report", trace, "--view=trust").stdout


def rows(recorded, view, focus):
    options = "--symbols", recorded / "store", "--view", view, "--focus", focus, "--format", "json"
    return json.loads(stackclew("report", recorded / "trace.nettrace", *options).stdout)["rows"]


def test_the_hottest_line_of_source(recorded):
    hottest = max(rows(recorded, "source", "program!outer"), key=lambda row: row["inclusive"])
    assert (hottest["line"], hottest["text"].strip()) == (12, "middle(&totals, value);")
    assert hottest["inclusive_percent"] > 50 and hottest["exclusive"] == 0


def test_instructions_carry_the_same_samples_as_lines(recorded):
    instructions, lines = rows(recorded, "assembly", "outer"), rows(recorded, "source", "outer")
    assert sum(row["inclusive"] for row in instructions) == sum(row["inclusive"] for row in lines)
    assert any(row["text"].startswith("imul") and row["inlined"] == "innermost" for row in instructions)


def test_an_unknown_function_is_an_error(trace):
    assert "absent" in stackclew("report", trace, "--view", "source", "--focus", "absent", status=1).stderr


def test_a_symbol_without_a_size_does_not_name_the_code_after_its_own(tmp_path):
    library = build(tmp_path, "gcc -shared -nostdlib -s", [PROGRAMS / "sizeless.s"], "asm.so")
    (tmp_path / "main.c").write_text("void exported(long); int main(void) { exported(200000000); }")
    program = build(tmp_path, "gcc", ["main.c", library])
    stackclew("record", "-o", tmp_path / "trace.nettrace", "--", program)
    inside = set(re.findall(r"program!main;((?:asm\.so![^; ]+;?)+) ", folded(tmp_path / "trace.nettrace")))
    assert inside == {"asm.so!exported", "asm.so!exported;asm.so!?"}
