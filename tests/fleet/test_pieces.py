"""--every and --keep."""

import os
import re
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

from fleet.pieces import pieces_in, report, worker
from harness import STACKCLEW, run, stackclew
from record.recording import (
    MAIN,
    as_ordinary_user,
    assert_chain,
    holding,
    needs_perf_events,
    needs_root,
    open_folder,
    public_stackclew,
    read_stacks,
    started,
    wait_until,
)


def record(folder, *options, work=("spin", 400), **how):
    return run(
        public_stackclew(), "record", "--every", "100ms", "-o", folder, *options, "--", worker(), *work, **how
    )


def total_size(files):
    return sum(file.stat().st_size for file in files)


@pytest.mark.parametrize(
    "sampler",
    [pytest.param("bpf", marks=needs_root), pytest.param("perf", marks=needs_perf_events), "ptrace"],
)
def test_each_piece_stands_alone_and_together_they_hold_every_sample(tmp_path, sampler):
    summary = record(tmp_path, "--sampler", sampler).stderr
    pieces = pieces_in(tmp_path)
    assert f"wrote {len(pieces)} pieces" in summary and len(pieces) >= 3
    assert {piece.stat().st_mode & 0o777 for piece in pieces} == {0o600}
    apart = sum((read_stacks(piece) for piece in pieces), Counter())
    assert_chain(apart, *MAIN, "spin", least=200, share=0.99)
    assert {stack.process.split()[1] for stack in holding(apart, "spin")} == {"worker"}
    counts = [report(piece)["count"] for piece in pieces]
    assert sum(counts) == report(tmp_path)["count"] == int(re.search(r"(\d+) samples", summary)[1])


@pytest.mark.parametrize(
    "sampler", [pytest.param("bpf", marks=needs_root), pytest.param("perf", marks=needs_perf_events)]
)
def test_no_event_is_lost_or_counted_twice_at_a_cut(tmp_path, sampler):
    summary = record(tmp_path, "--sampler", sampler, "--soft-page-faults", work=("fault", 2000)).stderr
    counts = [holding(read_stacks(piece), "touch").total() for piece in pieces_in(tmp_path)]
    assert sum(count > 0 for count in counts) >= 4
    # On a starved machine a ring can fill, which has nothing to do with cuts and is counted.
    assert 2000 - int(re.search(r"(\d+) lost", summary)[1]) <= sum(counts) <= 2000


@needs_root
def test_a_wait_is_shared_among_the_pieces_that_it_lasts_through(tmp_path):
    record(tmp_path, "--off-cpu", work=("nap", 800))
    naps = [holding(read_stacks(piece), "nap") for piece in pieces_in(tmp_path)]
    assert sum(bool(stacks) for stacks in naps) >= 4
    assert_chain(sum(naps, Counter()), *MAIN, "nap", least=790)
    assert sum(stacks.total() for stacks in naps) <= report(tmp_path)["end"] + 10


def test_pieces_can_be_named_and_compressed(tmp_path):
    record(tmp_path / "new" / "web.nettrace.zst")
    for piece in pieces_in(tmp_path / "new"):
        assert re.fullmatch(r"web-\d{8}T\d{6}\.\d{3}Z\.nettrace\.zst", piece.name)
        assert piece.read_bytes().startswith(b"\x28\xb5\x2f\xfd")
    assert_chain(read_stacks(tmp_path / "new"), *MAIN, "spin", share=0.99)


def test_a_program_that_has_ended_is_let_go(tmp_path):
    """The recorder would otherwise hold every deleted binary, and the disk space with it."""
    program = shutil.copy(worker(), tmp_path / "gone")
    script = f"{program} spin 30; rm {program}; echo ran; exec cat"
    # With pieces that are cut early, one cut is the whole time for which an idle binary is spared.
    options = ["--every", "2m", "--keep", "10K", "-F", 5000, "-o", tmp_path / "pieces"]
    busy = f"({worker()} spin 60000 &); {script}"
    with started(STACKCLEW, "record", *options, "--", "sh", "-c", busy) as recorder:
        assert recorder.stdout.readline() == "ran\n"
        wait_until(lambda: str(program) not in Path(f"/proc/{recorder.pid}/maps").read_text())
        assert recorder.poll() is None


def test_keep_bounds_the_size_and_deletes_only_its_own(tmp_path):
    record(tmp_path, work=("spin", 100))
    not_kept = pieces_in(tmp_path)
    record(tmp_path, "--keep", "1G", work=("spin", 600))
    copied, renamed, changed, *disposable = pieces_in(tmp_path)[len(not_kept) :]
    others = [*not_kept, changed, tmp_path / "notes.txt", tmp_path / "trace-20000101T000000.000Z.nettrace"]
    shutil.copy2(copied, others[-1])  # With its attributes.
    others[-2].write_text("mine")
    changed.write_bytes(not_kept[0].read_bytes())
    others.append(renamed.rename(tmp_path / "trace-20000101T000001.000Z.nettrace"))
    before = {file: file.read_bytes() for file in others}

    summary = record(tmp_path, "--keep", "10K", work=("spin", 900)).stderr
    assert {file: file.read_bytes() for file in others} == before
    left = set(pieces_in(tmp_path)) - set(others)
    assert 0 < len(left) < int(re.search(r"wrote (\d+) pieces", summary)[1])
    assert total_size(left) <= 10_000 or len(left) == 1
    if "cannot mark" not in summary:
        assert not left & {copied, *disposable}


def test_what_a_killed_recorder_wrote_opens_and_counts_toward_the_next_bound(tmp_path):
    command = [
        "record",
        "--every",
        "1h",
        "--keep",
        "1G",
        "-o",
        tmp_path,
        "--no-cgroup",
        "--",
        worker(),
        "spin",
        60000,
    ]
    with started(STACKCLEW, *command) as recorder:
        wait_until(lambda: total_size(pieces_in(tmp_path)) > 2000)
        refused = stackclew(*command, status=1).stderr
        assert "another recorder keeps its pieces" in refused
        recorder.send_signal(signal.SIGKILL)
    (unfinished,) = pieces_in(tmp_path)
    assert holding(read_stacks(unfinished), "spin")
    summary = record(tmp_path, "--keep", "10K", work=("spin", 800)).stderr
    assert "cannot mark" in summary or not unfinished.exists()


def test_a_failure_to_start_deletes_nothing_and_leaves_nothing(tmp_path):
    record(tmp_path, "--keep", "1G")
    before = pieces_in(tmp_path)
    for folder in (tmp_path, tmp_path / "new"):
        stackclew(
            "record", "--every", "1s", "--keep", "10K", "-o", folder, "--", "no-such-program", status=127
        )
    assert sorted(tmp_path.iterdir()) == before


@needs_root
def test_under_sudo_the_folder_and_the_pieces_are_the_callers():
    folder, uid = open_folder() / "new", as_ordinary_user()["user"]
    record(folder, "--keep", "1M", env={**os.environ, "SUDO_UID": str(uid), "SUDO_GID": str(uid)})
    assert {path.stat().st_uid for path in [folder, *pieces_in(folder)]} == {uid}
    assert folder.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    "options, words",
    [
        (["--every", "0"], "from 100ms"),
        (["--every", "10 parsecs"], "such as 10s"),
        (["--every", "nan"], "such as 10s"),
        (["--every", "1s", "--keep", "5"], "total size"),
        (["--keep", "1G"], "goes with --every"),
        (["--label", "a=b"], "go with --push"),
        (["--every", "1s", "--format", "perfview-xml"], "stackclew export"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, words):
    assert words in stackclew("record", *options, "--", "true", status=2, cwd=tmp_path).stderr
