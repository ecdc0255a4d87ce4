"""Recordings of programs whose true stacks are known."""

import json
import shutil

import pytest

from harness import ROOT, run, stackclew
from record.recording import (
    MAIN,
    as_ordinary_user,
    assert_chain,
    build,
    build_go,
    holding,
    needs_perf_events,
    needs_root,
    record,
    whole_share,
)

THREAD = ("_*clone3?", "start_thread")


@pytest.fixture(
    params=[pytest.param("root", marks=needs_root), pytest.param("user", marks=needs_perf_events)]
)
def how(request):
    """Both ways of sampling, each chosen by the recorder itself."""
    return as_ordinary_user() if request.param == "user" else {}


def shape(*words, **how):
    return record(build("shapes"), *words, **how)


def plugins():
    return [
        build("plugin", "-shared", "-fPIC", f"-DWORK={name}", f"-DFRAME_SIZE={size}")
        for name, size in [("audio", 200), ("video", 600)]
    ]


def test_the_main_thread_starts_at_start(how):
    stacks = shape("plain", **how)
    assert_chain(stacks, *MAIN, "leaf")
    assert {stack.frames[:2] for stack in holding(stacks, "leaf")} == {
        ("shapes!_start", "libc.so.6!__libc_start_main")
    }


def test_another_thread_starts_at_clone(how):
    assert_chain(shape("thread", **how), *THREAD, "worker", "leaf")


def test_a_handler_continues_the_interrupted_stack(how):
    assert_chain(shape("signal", **how), *MAIN, "interrupted", ".*__restore_rt", "handler", "leaf")


def test_a_coroutine_is_whole_at_its_entry(how):
    assert_chain(shape("coroutine", **how), "__start_context", "coroutine", "leaf")


@pytest.mark.parametrize("kind, entry", [("boost", ["make_fcontext"]), ("zero", [])])
def test_a_fiber_is_whole_at_its_entry(how, kind, entry):
    assert_chain(record(build("bare"), kind, **how), *entry, "fiber_body", least=10)


@needs_root
def test_a_zero_below_other_frames_starts_no_fiber():
    assert_chain(record(build("bare"), "lost"), "BROKEN", "fiber_body", least=10)


def test_generated_code_needs_no_frame_pointer(how):
    assert_chain(record(build("bare"), "code", **how), *MAIN, "enter_code", least=10, share=0.9)


@pytest.mark.parametrize("byte", [0, 65])
def test_an_overwritten_stack_is_broken_and_keeps_its_sound_frames(how, byte):
    assert_chain(shape("corrupt", byte, **how), "BROKEN", "overwrite_callers", "leaf")


@needs_root
def test_names_recover_from_a_flood_of_mappings():
    stacks = shape("flood", *plugins())
    assert_chain(stacks, *MAIN, ".*", "enter", "video")
    assert holding(stacks, "audio").total() < 1.5 * holding(stacks, "video").total()


@pytest.mark.parametrize("options", [[], ["--sampler", "ptrace"]], ids=["default", "ptrace"])
@pytest.mark.parametrize("link_flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_program_that_is_written_over_gets_no_names_of_the_next(tmp_path, link_flag, options):
    first, second = (build("shapes", link_flag, f"-Dleaf={name}") for name in ("first_leaf", "second_leaf"))
    script = f"cp {first} a; ./a plain; sleep 0.1; cp {second} a; ./a linger"
    stacks = record("sh", "-c", script, options=options, cwd=tmp_path)
    first_pids, second_pids = (
        {stack.tid for stack in holding(stacks, name)} for name in ("first_leaf", "second_leaf")
    )
    assert len(second_pids) == 1 and second_pids.isdisjoint(first_pids)


def test_libraries_that_share_an_address_keep_their_own_names(how):
    stacks = shape("plugins", *plugins(), **how)
    assert_chain(stacks, *MAIN, "use_plugin", "enter", "audio")
    assert_chain(stacks, *MAIN, "use_plugin", "enter", "video")


def test_a_child_is_followed_through_fork_and_exec(how):
    other = shutil.copy(build("shapes"), build("shapes").with_name("other"))
    stacks = shape("fork-exec", other, "plain", **how)
    names = {stack.process.split()[1]: stack.functions for stack in holding(stacks, "leaf")}
    assert names["shapes"][:6] == (*MAIN, "worker", "leaf")
    assert names["other"][:5] == (*MAIN, "leaf")


@needs_root
def test_a_stack_whose_newest_page_is_not_there_yet_is_cut_and_not_absent():
    stacks = shape(
        "new-pages", options=["--sampler", "perf", "--soft-page-faults", "--per-cpu-buffer-size-mb=32"]
    )
    assert holding(stacks, "touch_new_pages").total() >= 150


def test_a_program_without_a_file_is_named(how):
    assert_chain(shape("memfd", **how), *MAIN, "leaf")


def test_code_that_was_copied_over_itself_keeps_its_names(how):
    assert_chain(shape("copied-code", **how), *MAIN, "leaf")


def test_code_that_was_moved_is_found(how):
    assert_chain(shape("moved-code", **how), *MAIN, "enter_moved_code", r"\?", "leaf")


@needs_root
@pytest.mark.parametrize("depth, frame_size", [(20000, 16), (30, 100_000)], ids=["many frames", "megabytes"])
def test_privileges_give_any_depth(depth, frame_size):
    assert_chain(
        shape("deep", depth, frame_size), *MAIN, f"(descend;){{{depth - 1}}}descend", "leaf", share=0.9
    )


@needs_root
def test_a_stack_larger_than_the_ring_names_the_remedy(tmp_path):
    command = ["--", "sh", "-c", f"ulimit -s 30000; {build('shapes')} deep 20 1000000"]
    assert "raise --per-cpu-buffer-size-mb" in stackclew("record", *command, cwd=tmp_path).stderr
    assert_chain(
        record(*command[1:], options=["--per-cpu-buffer-size-mb=128"]),
        *MAIN,
        "(descend;){19}descend",
        "leaf",
        share=0.5,
    )


@needs_root
def test_privileges_reach_past_untouched_pages():
    assert_chain(shape("deep", 3, 1_000_000, "untouched"), *MAIN, *["descend"] * 3, "leaf")


@needs_root
def test_privileges_reach_the_stack_under_an_alternate_one():
    assert_chain(shape("alternate-stack"), *MAIN, "interrupted", ".*__restore_rt", "handler", "leaf")


@needs_root
def test_privileges_add_kernel_frames():
    stacks = record("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=20000")
    assert_chain(stacks, ".*", "__libc_start_main", ".*", "read", ".*", "vfs_read", least=5)


@needs_root
def test_privileges_give_short_threads_their_share():
    assert holding(shape("short-threads"), "leaf").total() > 0.6 * 500 * 0.3


@needs_perf_events
def test_the_kernels_copy_holds_what_fits_and_says_when_it_is_cut(tmp_path):
    assert_chain(shape("deep", 50, 1000, **as_ordinary_user()), *MAIN, *["descend"] * 50, "leaf")
    recording = tmp_path / "cut.nettrace"
    stackclew("record", "--sampler", "perf", "-o", recording, "--", build("shapes"), "deep", 100, 1000)
    assert "stack cut" in stackclew("report", recording, "--view", "trust").stdout


def test_the_examples_shares_are_right(tmp_path):
    run("gcc", "-O2", "-fomit-frame-pointer", ROOT / "examples/workload.c", "-o", tmp_path / "workload")
    stackclew("record", "-o", tmp_path / "a.nettrace", "--", tmp_path / "workload")
    report = json.loads(stackclew("report", tmp_path / "a.nettrace", "--format", "json").stdout)
    shares = {row["name"]: 100 * row["inclusive"] / report["total"] for row in report["rows"]}
    for name, share in [("hot_loop", 60), ("warm_loop", 30), ("cold_loop", 10)]:
        assert shares[f"workload!{name}"] == pytest.approx(share, abs=6)


def test_a_compiler_is_whole(how):
    source = "#include <regex>\nstd::regex pattern;"
    stacks = record("g++", "-fsyntax-only", "-xc++", "-", input=source, **how)
    assert whole_share(stacks) > 0.97
    assert_chain(stacks, *MAIN, "toplev::main", share=0.99)


@needs_root
@pytest.mark.parametrize("link_flags", ["", "-s -w"], ids=["plain", "stripped"])
def test_go_is_whole_on_both_of_its_stacks(link_flags):
    stacks = record(build_go("garbage", link_flags))
    assert whole_share(stacks) > 0.99
    assert_chain(stacks, "runtime.goexit", "runtime.main", "main.main", "main.tellTime", least=5)
    assert_chain(
        stacks,
        "runtime.goexit",
        "runtime.gcBgMarkWorker",
        "runtime.systemstack",
        ".*",
        "runtime.gcDrain",
        least=5,
    )


@needs_root
def test_c_code_goes_on_into_the_goroutine_that_called_it():
    assert_chain(
        record(build_go("cgo")),
        "runtime.goexit",
        ".*",
        "main.callC",
        ".*",
        "runtime.asmcgocall",
        ".*",
        "c_leaf",
    )
