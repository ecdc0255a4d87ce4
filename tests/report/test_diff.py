"""The diff command. tests/analysis/diff_test.c measures its false alarms."""

import json

import pytest
from harness import stackclew


@pytest.fixture
def run_of(tmp_path):
    def write(pid, **weights):
        path = tmp_path / f"{pid}.folded"
        base = f"Process app ({pid}) Args: app;Thread ({pid}) CPU={sum(weights.values())}ms;app!main"
        path.write_text("".join(f"{base};app!{name} {weight}\n" for name, weight in weights.items()))
        return path

    return write


@pytest.fixture
def before(run_of):
    return run_of(1, big=6000, parse=3000, rest=1000)


@pytest.fixture
def slower(run_of):
    return run_of(2, big=6100, parse=3600, rest=980)


def test_noise_is_no_regression_and_passes_any_gate(before, run_of):
    again = run_of(2, big=6100, parse=2950, rest=1040, stray=2)
    assert "No regression" in stackclew("diff", before, again, "--fail-above=0").stdout


def test_the_slower_function_comes_first(before, slower):
    lines = stackclew("diff", before, slower).stdout.splitlines()
    assert "Regression: 1 function grew beyond sampling noise." in lines
    assert lines[-3].split() == ["3,000", "3,600", "+600", "+20.0%", "worse", "app!parse"]
    assert lines[-2].split()[-2:] == ["noise", "app!big"]


def test_the_gate(before, slower):
    failed = stackclew("diff", before, slower, "--fail-above=10", "--format=json", status=1)
    assert "app!parse grew by 20.0%" in failed.stderr
    assert json.loads(failed.stdout)["regression"]
    stackclew("diff", before, slower, "--fail-above=25%")
    stackclew("diff", slower, before, "--fail-above=0")
    assert (
        "no sample"
        in stackclew("diff", before, slower, "--fail-above=50", "--inc-pats=typo", status=1).stderr
    )


def test_filters_that_leave_nothing_are_no_all_clear(before, slower):
    told = stackclew("diff", before, slower, "--inc-pats=typo").stdout
    assert "None passes --inc-pats 'typo'" in told and "No regression" not in told


def test_new_code_is_judged_against_the_whole(before, run_of):
    grown = run_of(2, big=6000, parse=3000, rest=1000, new=300)
    assert "app!new grew by 3.0%" in stackclew("diff", before, grown, "--fail-above=2", status=1).stderr
    stackclew("diff", before, grown, "--fail-above=5")


def test_an_empty_recording_does_not_pass(before, tmp_path):
    (tmp_path / "empty.json").write_text('{"StackSource": {"Samples": []}}')
    assert (
        "no samples" in stackclew("diff", before, tmp_path / "empty.json", "--fail-above=5", status=1).stderr
    )


def test_stack_views_show_the_difference_whatever_the_pids(before, slower):
    rows = json.loads(stackclew("diff", before, slower, "--view=tree", "--format=json").stdout)["rows"]
    assert [(row["name"], row["inclusive"]) for row in rows] == [
        *((name, 680) for name in ("ROOT", "Process app", "Thread", "app!main")),
        ("app!parse", 600),
        ("app!big", 100),
        ("app!rest", -20),
    ]


def test_perfviews_regression_report(before, run_of):
    after = run_of(2, big=6010, parse=3790, rest=1000, new=200)
    rows = json.loads(stackclew("diff", before, after, "--view=regression", "--format=json").stdout)["rows"]
    columns = [(row["name"], row["responsibility"], row["overweight"], row["interest"]) for row in rows]
    assert columns[:2] == [("app!parse", 79, pytest.approx(790 / 3), 5), ("app!new", 20, None, 4)]
    assert [column[1:] for column in columns[2:]] == [(100, pytest.approx(100), 2)] * 3
    assert "totals are equal" in stackclew("diff", before, before, "--view=regression").stdout


def test_pictures_and_the_safety_of_inputs(before, slower):
    assert "app!parse" in stackclew("diff", before, slower, "--format=svg").stdout
    kept = before.read_text()
    stackclew("diff", before, slower, "--format=html", "-o", before, status=1)
    assert before.read_text() == kept
    assert "two files" in stackclew("diff", before, status=2).stderr


def test_a_function_without_self_weight_is_not_called_new(before, slower):
    assert "app!main" not in stackclew("diff", before, slower, "--limit=9").stdout
    found = stackclew("diff", before, slower, "--find=main").stdout.splitlines()[-1]
    assert found.split() == ["0", "0", "0", "0.0%", "noise", "app!main"]


def test_a_truncated_file_does_not_pass(before, slower):
    slower.write_text(slower.read_text().partition("app!parse")[0])
    assert "is truncated" in stackclew("diff", before, slower).stderr
    assert "cannot judge" in stackclew("diff", before, slower, "--fail-above=5", status=1).stderr


def test_too_few_samples_are_no_all_clear(before, run_of):
    short, longer = run_of(3, parse=30, rest=20), run_of(4, parse=45, rest=20)
    told = stackclew("diff", short, longer, "--fail-above=5")
    assert "too few samples to tell: the total could grow by 55%" in told.stdout
    assert "would miss growth of 55%" in told.stderr
    assert json.loads(stackclew("diff", short, longer, "-f", "json").stdout)["inconclusive"]
    told = stackclew("diff", before, before, "--fail-above=5")
    assert "sampling noise, which is 3.6% of the total" in told.stdout and not told.stderr


@pytest.mark.parametrize(
    "suffix, start", [("html", "<!DOCTYPE"), ("SVG", "<?xml"), ("csv", "name,"), ("txt", "1.")]
)
def test_the_outputs_name_chooses_the_format(before, slower, tmp_path, suffix, start):
    stackclew("diff", before, slower, "-o", tmp_path / f"out.{suffix}")
    assert (tmp_path / f"out.{suffix}").read_text().startswith(start)


def test_a_waker_is_the_same_under_another_tid(tmp_path):
    for tid in (7, 8):
        (tmp_path / f"{tid}.folded").write_text(f"app!main;BLOCKED_TIME;WOKEN_BY pool (1) ({tid}) 5000\n")
    changes = json.loads(stackclew("diff", tmp_path / "7.folded", tmp_path / "8.folded", "-f", "json").stdout)
    assert not changes["regression"] and "WOKEN_BY pool (1)" in [row["name"] for row in changes["rows"]]
