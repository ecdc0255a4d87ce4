"""Real JIT runtimes, launched with no flags of their own. `make test-jit` brings those that Debian lacks."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import STACKCLEW, run, stackclew
from record.recording import (
    FLAGS,
    cpu_ms,
    holding,
    needs_root,
    read_stacks,
    started,
    wait_for_samples,
    wait_until,
    whole_share,
)

PROGRAMS = Path(__file__).parent / "programs"
JAVA = [
    "java",
    "-XX:-UsePerfData",
    "-Xcomp",
    "-XX:CompileCommand=quiet",
    "-XX:CompileCommand=compileonly,Work::*",
    "-XX:-Inline",
    "-XX:-TieredCompilation",
]
pytestmark = needs_root


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}; see 'make test-jit'")


def left_behind(stacks, folder):
    pids = {re.search(r"\((\d+)\)", stack.process)[1] for stack in stacks}
    patterns = [
        name
        for pid in pids
        for name in (f"perf-{pid}.map", f"perfinfo-{pid}.map", f"jit-{pid}.dump", f".java_pid{pid}")
    ]
    return [path for path in (Path("/tmp", name) for name in patterns) if path.exists()] + list(
        folder.glob("*.log")
    )


def assert_named_between_native_frames(folder, outer, leaf):
    stacks = read_stacks(folder / "trace.nettrace")
    held = {
        ";".join(stack.frames): weight
        for stack, weight in stacks.items()
        if any(leaf in frame for frame in stack.frames)
    }
    right = sum(
        weight
        for text, weight in held.items()
        if re.match(rf"[^;]*;libc.so.6!\w*start_(main|thread);.*{outer}.*{leaf}", text)
    )
    assert right >= max(100, 0.97 * sum(held.values())), stacks.most_common(2)
    assert whole_share(stacks) > 0.98
    assert left_behind(stacks, folder) == []


@pytest.mark.parametrize("sampler", ["bpf", "perf"])
def test_after_a_fork_each_process_names_its_own_code(tmp_path, sampler):
    run("gcc", *FLAGS, PROGRAMS / "forking.c", "-o", tmp_path / "forking")
    done = stackclew("record", "--sampler", sampler, "--", "./forking", cwd=tmp_path)
    parent, child = map(int, done.stdout.split())
    for pid in parent, child:
        Path(f"/tmp/perf-{pid}.map").unlink()
    chains = {
        (stack.tid, *(frame for frame in stack.frames if frame.startswith("[jit]")))
        for stack in holding(read_stacks(tmp_path / "trace.nettrace"), "leaf")
    }
    assert chains == {
        (parent, "[jit]!shared", "[jit]!of_parent"),
        (child, "[jit]!shared", "[jit]!of_child"),
    }


@needs("node")
def test_node(tmp_path):
    assert (
        "--no-jit-flags"
        in stackclew("record", "--", "node", "--no-turbo-inlining", PROGRAMS / "work.js", cwd=tmp_path).stderr
    )
    assert_named_between_native_frames(tmp_path, "outerWork", "leafWork")


@needs("node")
def test_node_runs_where_it_could_write_no_map():
    script = 'mount -o rbind,ro /tmp /tmp && exec "$0" record -o /dev/null -- node -p 6*7'
    assert run("unshare", "--mount", "sh", "-c", script, STACKCLEW).stdout == "42\n"


@needs("node")
def test_nothing_is_asked_of_a_runtime_on_request(tmp_path):
    stackclew("record", "--no-jit-flags", "--", "node", PROGRAMS / "work.js", cwd=tmp_path)
    report = stackclew("export", tmp_path / "trace.nettrace", "--format", "folded").stdout
    assert "[jit]!?" in report and "leafWork" not in report


@needs("node")
def test_files_that_the_user_asked_for_stay(tmp_path):
    stackclew("record", "--", "node", "--perf-basic-prof", PROGRAMS / "work.js", cwd=tmp_path)
    files = left_behind(read_stacks(tmp_path / "trace.nettrace"), tmp_path)
    assert sorted(path.suffix for path in files) == [".log", ".map"]
    for path in files:
        path.unlink()


@pytest.fixture(scope="module")
def java_classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("java")
    run("javac", "-J-Xshare:auto", "-J-XX:TieredStopAtLevel=1", "-d", folder, PROGRAMS / "Work.java")
    return folder


@needs("javac")
def test_java(tmp_path, java_classes):
    stackclew("record", "--", *JAVA, "-cp", java_classes, "Work", cwd=tmp_path)
    assert_named_between_native_frames(tmp_path, "outerWork", "leafWork")


@needs("javac")
def test_a_java_that_a_script_starts_is_asked_while_it_runs(tmp_path, java_classes):
    command = ["timeout", "--foreground", "600", *JAVA, "-cp", java_classes, "Work", "forever"]
    with started(STACKCLEW, "record", "--", *command, cwd=tmp_path) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        wait_for_samples(tmp_path / "trace.nettrace", "leafWork")
        recorder.terminate()
        assert recorder.communicate(timeout=60)[0] == ""
    assert_named_between_native_frames(tmp_path, "outerWork", "leafWork")


@pytest.mark.parametrize("java", ["java", os.environ.get("OLD_JAVA", "")], ids=["usual", "8"])
def test_java_judges_flags_as_it_does_alone(tmp_path, java):
    if not shutil.which(java):
        pytest.skip("needs that Java; see 'make test-jit'")
    stackclew("record", "--", java, "-version", cwd=tmp_path)
    refusal = stackclew("record", "--", java, "-XX:+NoSuchFlag", "-version", cwd=tmp_path, status=1)
    assert "Unrecognized VM option 'NoSuchFlag'" in refusal.stderr


@needs("javac")
@pytest.mark.parametrize("flag", ["-XX:+PreserveFramePointer", "-XX:-PreserveFramePointer"])
def test_a_java_that_runs_on_is_asked_for_its_names(tmp_path, java_classes, flag):
    with started(*JAVA, flag, "-cp", java_classes, "Work", "forever") as java:
        assert java.stdout.readline() == "ready\n"
        with started(STACKCLEW, "record", "--pid", java.pid, cwd=tmp_path) as recorder:
            recorder.stderr.readline()
            before = cpu_ms(java.pid)
            wait_until(lambda: cpu_ms(java.pid) > before + 300)
            recorder.terminate()
            assert recorder.wait(60) == 0
        java.terminate()
        assert java.communicate()[0] == ""
    assert_named_between_native_frames(tmp_path, "outerWork.*middleWork", "leafWork")


@needs("javac")
@needs("perf")
@pytest.mark.parametrize("keeps", [True, False])
def test_a_java_in_a_perf_recording_has_every_frame_or_is_broken(tmp_path, java_classes, keeps):
    flags = f"-XX:{'-+'[keeps]}PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
    perf = "perf record -N -o perf.data -e cpu-clock -F 500 --call-graph dwarf".split()
    run(*perf, *JAVA, *flags.split(), "-cp", java_classes, "Work", cwd=tmp_path)
    stacks = read_stacks(tmp_path / "perf.data")
    for path in left_behind(stacks, tmp_path):
        path.unlink()
    in_leaf = {stack: weight for stack, weight in stacks.items() if "leafWork" in "".join(stack.frames)}
    whole = [stack for stack in in_leaf if stack.frames[0] != "BROKEN"]
    assert sum(in_leaf.values()) > 50
    complete = sum(
        in_leaf[stack] for stack in whole if re.search("outerWork.*middleWork", "".join(stack.frames))
    )
    assert complete >= 0.97 * sum(in_leaf[stack] for stack in (in_leaf if keeps else whole))


def works(program):
    return shutil.which(program) and run(program, "--version", status=None).returncode == 0


@pytest.mark.parametrize("python", ["python3.12", "python3.13"])
def test_python(tmp_path, python):
    if not works(python):
        pytest.skip(f"needs {python}; see 'make test-jit'")
    stackclew("record", "--", python, PROGRAMS / "work.py", cwd=tmp_path)
    assert_named_between_native_frames(tmp_path, "py::outer_work", "py::leaf_work")


@needs("dotnet")
def test_dotnet(tmp_path):
    root = Path(shutil.which("dotnet")).resolve().parent
    framework = max(root.glob("shared/Microsoft.NETCore.App/*"))
    references = [f"-r:{framework / name}.dll" for name in ("System.Private.CoreLib", "System.Runtime")]
    run(
        "dotnet",
        max(root.glob("sdk/*/Roslyn/bincore/csc.dll")),
        "-optimize",
        *references,
        PROGRAMS / "Work.cs",
        cwd=tmp_path,
    )
    settings = {"runtimeOptions": {"framework": {"name": framework.parent.name, "version": framework.name}}}
    (tmp_path / "Work.runtimeconfig.json").write_text(json.dumps(settings))
    stackclew(
        "record",
        "--",
        "dotnet",
        "Work.exe",
        cwd=tmp_path,
        env={**os.environ, "DOTNET_TC_QuickJitForLoops": "0"},
    )
    assert_named_between_native_frames(tmp_path, "OuterWork", "LeafWork")
