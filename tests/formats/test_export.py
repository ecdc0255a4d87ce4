"""The export command."""

import gzip
import resource
import signal

import pytest
from formats.profiles import DATA, folded, refusal, saved
from harness import STACKCLEW, run, stackclew

SCRIPT = DATA / "perf-script.txt"
READABLE = ["folded", "pprof", "speedscope", "perfview-xml", "perfview-json", "nettrace"]


@pytest.mark.parametrize("name", READABLE)
@pytest.mark.parametrize("suffix", ["", ".gz", ".zst"])
def test_processes_and_threads_survive(tmp_path, name, suffix):
    path = tmp_path / f"out{suffix}"
    stackclew("export", SCRIPT, "--format", name, "-o", path)
    assert folded(path) == folded(SCRIPT)
    assert path.stat().st_mode & 0o777 == 0o600
    assert path.read_bytes().startswith(b"\x28\xb5\x2f\xfd") == (suffix == ".zst")


@pytest.mark.parametrize("name", READABLE)
def test_filters_apply(tmp_path, name):
    path = tmp_path / "out"
    stackclew("export", SCRIPT, "-f", name, "-o", path, "--inc-pats", "!read", "--fold-pats", "libc_start")
    [(stack, weight)] = folded(path).items()
    assert (
        stack.endswith(";app!_start;app!main;libc.so.6!read;[kernel.kallsyms]!do_syscall_64") and weight == 1
    )


def test_a_thread_keeps_its_whole_cpu_time_under_a_filter():
    [stack] = folded(SCRIPT, "--start", "2")
    assert ";Thread (4711) CPU=2ms;" in stack


@pytest.mark.parametrize(
    "name, start",
    [("a.nettrace", b"Nettrace"), ("a.perfview.XML", b"<StackWindow"), ("a.svg", b"<"), ("a.html", b"<!")],
)
def test_the_name_of_the_output_tells_the_format(tmp_path, name, start):
    stackclew("export", SCRIPT, "-o", tmp_path / f"{name}.gz")
    assert gzip.decompress((tmp_path / f"{name}.gz").read_bytes()).startswith(start)


def test_usage_errors(tmp_path):
    assert "add --format" in stackclew("export", SCRIPT, "-o", tmp_path / "a.json", status=2).stderr
    assert "speedscope" in stackclew("export", SCRIPT, "--format", "pdf", status=2).stderr
    assert "only for" in stackclew("export", SCRIPT, "-f", "pprof", "--unit", "us", status=2).stderr
    assert "not times" in refusal(SCRIPT, "--metric", "page-faults", "--unit", "us")
    assert not list(tmp_path.iterdir())


def test_a_nettrace_keeps_every_metric_and_opens_with_the_chosen_one(tmp_path):
    path = tmp_path / "out.nettrace"
    stackclew("export", SCRIPT, "--metric", "page-faults", "-o", path)
    assert list(folded(path).values()) == [5]
    assert folded(path, "--metric", "cpu") == folded(SCRIPT)


def script_at(period_ns, count):
    return "".join(
        f"a 1 1.{n:03}: {period_ns} cpu-clock:\n\t1 f{n} (/a)\n\t2 _start (/a)\n\n" for n in range(count)
    )


def test_folded_weights_are_whole_and_keep_their_total(tmp_path):
    slow = saved(tmp_path, script_at(1_400_000, 10))
    assert sum(folded(slow).values()) == 14 and set(folded(slow).values()) == {1, 2}
    assert set(folded(slow, "--unit", "us").values()) == {1400}
    fast = saved(tmp_path, script_at(250_000, 8))
    assert set(folded(fast).values()) == {250}
    assert sum(folded(fast, "--unit", "ms").values()) == 2


@pytest.mark.parametrize("name", READABLE[:-1] + ["firefox"])
def test_names_stay_text(tmp_path, name):
    source = saved(tmp_path, b'{"StackSource":{"Samples":[{"Stack":["a\\u001b[2J\\n]]>\\"\xff","m"]}]}}')
    path = tmp_path / "out"
    stackclew("export", source, "--format", name, "-o", path)
    content = path.read_bytes()
    assert not {0x1B, 0xFF} & set(gzip.decompress(content) if name == "pprof" else content)
    assert name == "firefox" or folded(path) == {'m;a\\x1b[2J\\x0a]]>"\\xff': 1}


def test_an_input_is_never_replaced(tmp_path):
    source = saved(tmp_path, "a;b 1\n")
    (tmp_path / "link").symlink_to(source)
    assert "also an input" in refusal(source, "-f", "pprof", "-o", tmp_path / "link")
    with source.open() as piped:
        stackclew("export", "-", "-f", "pprof", "-o", source, stdin=piped, status=1)
    assert source.read_text() == "a;b 1\n"


def test_a_failed_export_leaves_the_earlier_file(tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    path = saved(tmp_path, "earlier")
    done = stackclew("export", SCRIPT, "-f", "folded", "-o", path, preexec_fn=limit_file_size, status=1)
    assert "File too large" in done.stderr
    assert (
        "negative" in stackclew("export", "-f", "speedscope", "-o", path, input="a;b -1\n", status=1).stderr
    )
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "earlier"


def test_filters_that_leave_nothing_are_pointed_out(tmp_path):
    assert not folded(saved(tmp_path, "a;b 1\n"), "--inc-pats=typo", warning="the filters leave no sample")


def test_traces_joined_by_cat_are_not_half_read(tmp_path):
    trace = stackclew("export", saved(tmp_path, "a;b 1\n"), "--format=nettrace", text=False).stdout
    assert f"another recording follows at offset {len(trace):#x}" in refusal(saved(tmp_path, trace * 2))


@pytest.mark.parametrize(
    "name, number", [("/dev/stdout", 1), ("/dev/stderr", 2), ("/dev/fd/5", 5), ("/proc/self/fd/1", 1)]
)
def test_the_name_of_a_descriptor_keeps_what_the_shell_appends_to(tmp_path, name, number):
    log, command = saved(tmp_path, "earlier\n", "log"), f'"$0" export "$1" -f folded -o {name} {number}>>log'
    run("sh", "-c", command, STACKCLEW, saved(tmp_path, "a;b 1\n"), cwd=tmp_path)
    assert log.read_text() == "earlier\na;b 1\n"
