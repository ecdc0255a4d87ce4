"""What report prints, and how it answers mistakes."""

import csv
import io
import json
import os
import pty
import subprocess

import pytest
from harness import STACKCLEW, run, stackclew

THREAD = ["Process work (7) Args: work", "Thread (7) CPU=1000ms", "work!_start", "work!main"]
LONG = "work!shop::db::Index<std::map<std::string, std::vector<long> > >::find(std::string const&) const"
HOSTILE = [
    "=cmd|' -C calc'!A0",
    "@SUM(1)",
    '-1,"x"',
    "\x1b]0;title\x07\x1b[2J",
    "a\nb\u202ec",
    "</script>%s%n",
]


@pytest.fixture
def profile_of(tmp_path):
    def write(*samples):
        path = tmp_path / "work.perfView.json"
        listed = [
            {"Time": i, "Metric": weight, "Stack": stack[::-1]} for i, (weight, stack) in enumerate(samples)
        ]
        path.write_text(json.dumps({"StackSource": {"Samples": listed}}))
        return path

    return write


@pytest.fixture
def work(profile_of):
    return profile_of(
        (600, [*THREAD, "work!hot_loop"]),
        (300, [*THREAD, "/lib/libc.so.6!qsort", "/lib/libc.so.6!msort"]),
        (99, [*THREAD, LONG]),
        (1, [*THREAD[:2], "BROKEN", "/lib/libz.so.1!?"]),
    )


def rows_of(*argv):
    return json.loads(stackclew("report", *argv, "--format=json").stdout)["rows"]


def test_the_tree_has_times_shares_and_two_spaces_a_level(work):
    assert stackclew("report", work, "--view=tree", "--width=90").stdout.splitlines() == [
        "work.perfView.json, cpu: 1,000 ms in 4 samples over 0.003 s, 1 thread",
        "Trust: 99.9% of stacks whole, 99.9% named",
        "",
        "   Total       %      Self       %  Name",
        "1,000 ms  100.0%                    Process work (7) Args: work",
        "1,000 ms  100.0%                      Thread (7) CPU=1000ms",
        "  999 ms   99.9%                        work!_start",
        "  999 ms   99.9%                          work!main",
        "  600 ms   60.0%    600 ms   60.0%          work!hot_loop",
        "  300 ms   30.0%                            libc.so.6!qsort",
        "  300 ms   30.0%    300 ms   30.0%            libc.so.6!msort",
        "   99 ms    9.9%     99 ms    9.9%          work!shop::db::Index<…>::find(…) const",
        "    1 ms    0.1%                        BROKEN",
        "    1 ms    0.1%      1 ms    0.1%        libz.so.1!?",
    ]


def test_without_options_come_the_hottest_functions_and_the_hot_path(work):
    _, functions, path, _ = stackclew("report", work).stdout.split("\n\n")
    assert [line.split("%  ")[-1] for line in functions.splitlines()[1:3]] == [
        "work!hot_loop",
        "libc.so.6!msort",
    ]
    assert LONG in functions
    assert [line.split("  ")[-1] for line in path.splitlines()[1:]] == [*THREAD, "work!hot_loop"]


def on_a_terminal(path, **environment):
    ours, theirs = pty.openpty()
    environment = {"TERM": "xterm", "COLUMNS": "72", **environment}
    subprocess.run([STACKCLEW, "report", path], stdout=theirs, env=environment, check=True)
    os.close(theirs)
    text = b""
    with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
        while True:
            text += terminal.read(4096)
    return text.decode()


def test_colour_is_for_terminals_that_want_it_and_lines_fit(work):
    assert "\x1b[31m" in on_a_terminal(work)
    assert "\x1b" not in stackclew("report", work).stdout
    plain = on_a_terminal(work, NO_COLOR="1")
    assert "\x1b" not in plain
    assert max(map(len, plain.splitlines())) <= 72


def test_names_stay_text(profile_of):
    path = profile_of(*((1, [name]) for name in HOSTILE))
    for view in ([], ["--view=tree"], ["--format=csv"], ["--format=json"], ["--focus=a"]):
        done = stackclew("report", path, *view, status=None)
        assert not set("\x1b\x07\u202e") & set(done.stdout + done.stderr)
    cells = [
        row["name"] for row in csv.DictReader(io.StringIO(stackclew("report", path, "--format=csv").stdout))
    ]
    assert cells[:3] == [f"'{name}" for name in HOSTILE[:3]]
    assert cells[4:6] == ["a\\x0ab\\xe2\\x80\\xaec", "</script>%s%n"]


def test_csv_has_the_numbers_of_json(work):
    table = list(csv.DictReader(io.StringIO(stackclew("report", work, "--view=tree", "--format=csv").stdout)))
    assert table == [{key: str(value) for key, value in row.items()} for row in rows_of(work, "--view=tree")]


def test_rows_can_be_limited_and_found(work):
    assert len(rows_of(work, "--limit=2")) == 2
    assert max(row["depth"] for row in rows_of(work, "--view=tree", "--depth=2")) == 2
    assert min(row["inclusive"] for row in rows_of(work, "--min-pct=20") if row["name"] != "BROKEN") == 300
    assert [row["name"] for row in rows_of(work, "--find=sort")] == ["libc.so.6!msort", "libc.so.6!qsort"]
    assert [row["name"] for row in rows_of(work, "--view=tree", "--find=hot")] == [
        "ROOT",
        *THREAD,
        "work!hot_loop",
    ]


def test_a_long_tree_says_that_it_hides_small_rows(profile_of):
    path = profile_of((1000, ["main", "big"]), *((1, ["main", f"small{i}"]) for i in range(300)))
    text = stackclew("report", path, "--view=tree").stdout
    assert "big" in text and "small" not in text and "--min-pct 0" in text
    assert stackclew("report", path, "--view=tree", "--min-pct=0").stdout.count("small") == 300


def test_stray_samples_do_not_clutter_a_tree(profile_of):
    path = profile_of(
        *[(1, ["main", "work"])] * 500, (1, ["main", "work", "interrupt"]), (1, ["BROKEN", "f"])
    )
    text = stackclew("report", path, "--view=tree").stdout
    assert "interrupt" not in text and "BROKEN" in text


def test_drilling_opens_a_group(work):
    rows = rows_of(work, "--preset=modules", "--drill=module libc.so.6")
    assert (rows[0]["name"], rows[0]["exclusive"], rows[1]["exclusive"]) == ("libc.so.6!msort", 300, 0)


def test_spelled_processes_and_threads_can_be_chosen(profile_of):
    path = profile_of((1, THREAD), (2, ["Process32 cc (8) Args: cc", "Thread (9)", "f"]))
    assert rows_of(path, "--view=tree", "--process=cc")[0]["inclusive"] == 2
    assert rows_of(path, "--view=tree", "--thread=7")[0]["inclusive"] == 1
    assert "The filters leave no sample" in stackclew("report", path, "--thread=1").stdout


def test_a_focus_needs_no_module_and_a_wrong_one_gets_suggestions(work):
    assert rows_of(work, "--view=callers", "--focus=qsort")[0]["name"] == "libc.so.6!qsort"
    assert "did you mean:\n  work!hot_loop" in stackclew("report", work, "--focus=hot_lop", status=1).stderr
    assert rows_of(work, "--preset=my-code", "--focus=qsort")[1]["name"] == "OTHER <<libc.so.6!qsort>>"
    assert "needs --focus" in stackclew("report", work, "--view=callers", status=2).stderr


def test_a_bad_pattern_is_shown_with_a_mark(work):
    done = stackclew("report", work, "--fold-pats", "ok;a{b", status=2)
    assert done.stderr.startswith("stackclew: --fold-pats: this brace is not closed")
    assert done.stderr.splitlines()[1:] == ["  ok;a{b", "      ^"]
    assert done.stdout == ""


def test_a_range_needs_times(tmp_path):
    (tmp_path / "a.folded").write_text("main;f 3\n")
    assert "have no times" in stackclew("report", tmp_path / "a.folded", "--start=1", status=1).stderr


def test_trust_blames_a_module(work):
    text = stackclew("report", work, "--view=trust").stdout
    assert "0.1%  no reason stored in /lib/libz.so.1" in text and "-dbgsym" in text
    assert [row["topic"] for row in rows_of(work, "--view=trust")] == ["broken", "unnamed"]


def test_a_very_deep_tree_is_printed_in_proportion(profile_of):
    path = profile_of((1, [f"f{i}" for i in range(100_000)]))
    lines = stackclew("report", path, "--view=tree", "--width=100").stdout.splitlines()
    assert lines[-1].split()[-2:] == ["[100000]", "f99999"]
    assert max(map(len, lines)) <= 100
    assert "(99970 more frames)" in stackclew("report", path).stdout


def test_the_hot_path_ends_where_it_is_no_longer_hot(profile_of):
    chain = [f"work!f{depth}" for depth in range(40)]
    fading = profile_of(*((0.6**depth, [*THREAD, *chain[:depth]]) for depth in range(40)))
    path = stackclew("report", fading).stdout.split("\n\n")[2]
    assert path.split()[-1] == "work!f4"


def test_a_range_past_the_end_is_not_shown_backwards(work):
    assert "samples from 5,000 ms\n" in stackclew("report", work, "--start=5000").stdout


@pytest.mark.parametrize("name", ["=cmd|' /C calc'!A0", "app/user.rb:save!", "a<4/2>::operator!=(a)"])
def test_only_the_folder_of_a_module_is_left_out(profile_of, name):
    assert rows_of(profile_of((1, ["main", name])))[0]["name"] == name


def test_my_code_keeps_a_script_and_groups_the_modules_of_node(profile_of):
    node = profile_of((2, ["node:internal/main!run", "node:vm!eval", "[eval]!fib"]), (1, ["[vdso]!time"]))
    names = {row["name"] for row in rows_of(node, "--preset=my-code")}
    assert names == {"ROOT", "[eval]!fib", "OTHER <<main!run>>", "OTHER <<[vdso]!time>>"}


@pytest.mark.parametrize(
    "name, namespace, kind",
    [
        ("a!System.IO.Reader.Read(class System.String)", "namespace System", "class System.IO.Reader"),
        ("a!System.List`1[System.Int32].Add(!0)", "namespace System", "class System.List`1"),
        ("a!net/http.(*Server).Serve", "namespace net/http", "class net/http.(*Server)"),
        ("a!github.com/x/y.Set.Add", "namespace github.com/x/y", "class github.com/x/y.Set"),
        ("a!sort.partition", "namespace sort", "a!sort.partition"),
        ("a!main.run.func1", "namespace main", "a!main.run.func1"),
        ("a!msort.part.0", "a!msort.part.0", "a!msort.part.0"),
    ],
)
def test_namespaces_and_classes_are_found_in_dotted_names(profile_of, name, namespace, kind):
    profile = profile_of((1, ["main", name]))
    assert rows_of(profile, "--preset=namespaces")[0]["name"] == namespace
    assert rows_of(profile, "--preset=classes")[0]["name"] == kind


@pytest.mark.parametrize(
    "typed", ["find", "Index::find", "work!…::Index<…>::find(…) const", "wo…!db::Index::find"]
)
def test_a_focus_may_be_as_short_as_the_views_show_it(work, typed):
    assert rows_of(work, "--view=callees", "--focus", typed)[0]["name"] == LONG


@pytest.mark.parametrize("typed", ["ind", "shop::find", "libc.so.6!find"])
def test_a_focus_is_whole_words_of_one_module(work, typed):
    assert "no stack has" in stackclew("report", work, "--focus", typed, status=1).stderr


def test_patterns_and_the_focus_take_names_as_they_are_shown(tmp_path):
    (tmp_path / "latin1.folded").write_bytes(b"main;/caf\xe9/lib.so!f\x1b 2\nmain 1\n")
    rows = rows_of(tmp_path / "latin1.folded", r"--inc-pats=caf*!f\x1b", r"--focus=f\x1b", "--view=callees")
    assert [(row["name"], row["inclusive"]) for row in rows] == [(r"lib.so!f\x1b", 2)]


@pytest.mark.parametrize("option", ["--sort=total", "--view=tree", "--view=by-name"])
@pytest.mark.parametrize("limit", [1, 2])
def test_the_root_that_text_leaves_out_does_not_use_up_the_limit(work, option, limit):
    rows = stackclew("report", work, option, "-n", limit).stdout.split("Name\n")[1].splitlines()
    assert sum("%" in row for row in rows) == limit


@pytest.mark.parametrize("ending, tool", [("gz", "gzip"), ("zst", "zstd")])
@pytest.mark.parametrize("format", ["json", "CSV", "svg"])
def test_the_name_of_a_compressed_output_tells_its_format(work, tmp_path, format, ending, tool):
    output = tmp_path / f"out.{format}.{ending}"
    stackclew("report", work, "-o", output)
    assert run(tool, "-dc", output).stdout == stackclew("report", work, "-f", format.lower()).stdout


@pytest.mark.parametrize("name", ["out.pb.gz", "out.nettrace", "out.speedscope.json", "out.folded.zst"])
def test_an_output_named_as_a_profile_is_left_to_export(work, tmp_path, name):
    for command in (["report", work], ["diff", work, work]):
        assert "stackclew export" in stackclew(*command, "-o", tmp_path / name, status=2).stderr
    assert not (tmp_path / name).exists()
    stackclew("report", work, "-o", tmp_path / name, "--format=json")


@pytest.mark.parametrize("time", ["1.5min", "90 S", "0.025h", "90000000us"])
def test_a_range_takes_the_units_of_any_other_time(work, time):
    assert "samples from 90,000 ms\n" in stackclew("report", work, f"--start={time}").stdout


def test_sorting_comes_before_the_limit(work):
    assert [row["name"] for row in rows_of(work, "--sort=name", "-n2")] == ["BROKEN", "libc.so.6!msort"]
    assert [row["inclusive"] for row in rows_of(work, "--sort=total", "--find=!", "-n3")] == [999, 999, 600]
    stackclew("report", work, "--sort=name", "--view=tree", status=2)


@pytest.mark.parametrize(
    "option, cause",
    [
        ("--start=2s", "None is in that time range; the last ends at 3 ms."),
        ("--process=wrok", "None passes --process 'wrok'. There are: work (7)."),
        ("--thread=8", "None passes --thread '8'. There are: (7)."),
        ("--exc-pats=Thread", "None passes --exc-pats 'Thread'."),
        ("--find=absent", "No row matches --find."),
    ],
)
def test_an_empty_report_names_its_cause(work, option, cause):
    assert cause in stackclew("report", work, "--inc-pats=main", option).stdout


def test_times_and_shares_take_their_units(work):
    assert rows_of(work, "--start=0.001s", "--end=2000us", "--fold-pct=30%") == rows_of(
        work, "--start=1", "--end=2", "--fold-pct=30"
    )
    assert "milliseconds" in stackclew("report", work, "--start=soon", status=2).stderr


def test_narrow_text_keeps_shares_and_counts_columns_as_a_terminal_does(profile_of):
    path = profile_of((1, ["⌚" * 30]), (3, ["ก\u0e34" * 30]))
    assert stackclew("report", path, "--view=by-name", "--width=41").stdout.splitlines()[-3:] == [
        "    Self     Total  Name",
        "   75.0%     75.0%  " + "ก\u0e34" * 20 + "…",
        "   25.0%     25.0%  " + "⌚" * 10 + "…",
    ]


def test_the_hot_path_of_a_pool_is_that_of_all_its_threads(profile_of):
    pool = [(20, [THREAD[0], f"Thread ({tid})", "work!serve"]) for tid in range(8, 12)]
    text = stackclew("report", profile_of((30, THREAD), *pool), "--exc-pats=Thread (11)").stdout
    assert [
        line.split()[:3] + line.split()[-1:]
        for line in text.partition("outermost first\n")[2].splitlines()[:3]
    ] == [
        ["90", "ms", "100.0%", "work"],
        ["90", "ms", "100.0%", "Threads"],
        ["60", "ms", "66.7%", "work!serve"],
    ]


def test_a_limit_leaves_callers_the_focus_and_callees(work):
    assert [row["name"] for row in rows_of(work, "--focus=main", "-n1")] == [
        "work!_start",
        "work!main",
        "work!hot_loop",
    ]
