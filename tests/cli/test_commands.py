"""What holds for every command."""

import re

import pytest

from cli.manual import COMMANDS
from harness import ROOT, STACKCLEW, run, stackclew


def test_the_help_lists_every_command():
    assert re.findall(r"^  (?!stackclew)(\w+) ", stackclew("--help").stdout, re.MULTILINE) == COMMANDS


def test_the_version_is_the_projects():
    version = re.search(r"stackclew VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert stackclew("--version").stdout == f"stackclew {version}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_has_examples_and_no_stray_lines(command):
    text = stackclew(command, "-h").stdout
    assert text == stackclew("help", command).stdout
    assert f"stackclew {command}" in text.partition("\nExamples:\n")[2]
    assert not re.search(r"^ +$", text, re.MULTILINE)


@pytest.mark.parametrize("words", ["--help", "--version", "report --help"])
def test_help_that_cannot_be_written_is_an_error(words):
    assert "No space left" in run("sh", "-c", f'"$0" {words} >/dev/full', STACKCLEW, status=1).stderr


@pytest.mark.parametrize(
    "typed, meant", [("recrod", "record"), ("Report", "report"), ("-version", "--version")]
)
def test_a_mistyped_command_gets_a_suggestion(typed, meant):
    assert f"did you mean '{meant}'?" in stackclew(typed, status=2).stderr


@pytest.mark.parametrize("mode, meant", [(0o755, "record --"), (0o644, "report")])
def test_a_file_in_place_of_a_command_gets_the_command(tmp_path, mode, meant):
    (tmp_path / "file").touch(mode)
    assert f"'stackclew {meant} ./file'" in stackclew("./file", status=2, cwd=tmp_path).stderr


def test_a_word_like_no_command_gets_the_way_to_the_list():
    assert "'stackclew --help' lists them" in stackclew("frobnicate", status=2).stderr


@pytest.mark.parametrize(
    "words, meant",
    [
        (["report", "x", "--veiw", "tree"], "view"),
        (["report", "--fold_pats=a", "x"], "fold-pats"),
        (["diff", "--hlep"], "help"),
        (["report", "x", "-view", "tree"], "view"),
    ],
)
def test_a_mistyped_option_gets_a_suggestion(words, meant):
    assert f"did you mean '--{meant}'?" in stackclew(*words, status=2).stderr


@pytest.mark.parametrize(
    "option, said",
    [("-z", "'stackclew report --help' lists them"), ("--fold", "--fold-pct"), ("--when=1", "argument")],
)
def test_an_option_that_is_no_slip_gets_its_own_cause(option, said):
    assert said in stackclew("report", "x", option, status=2).stderr


@pytest.mark.parametrize("words", [["--inc-pats", "--veiw", "missing"], ["--", "--veiw"]])
def test_a_value_or_a_file_is_no_mistyped_option(words):
    assert "No such file" in stackclew("report", *words, status=1).stderr


def test_the_doctor_agrees_with_the_recorder():
    answers = re.findall(r"^  (yes|no) .*\(record (--\S+)\)$", stackclew("doctor").stdout, re.MULTILINE)
    assert len(answers) > 5
    for answer, option in answers:
        if option != "--pid":
            tried = stackclew("record", option, "--no-cgroup", "-o", "/dev/null", "--", "true", status=None)
            assert (tried.returncode == 0) == (answer == "yes"), option


def test_the_doctor_gives_the_remedy_once_where_perf_events_are_forbidden(tmp_path):
    run("gcc", ROOT / "tests/ptrace/programs/without_perf.c", "-o", tmp_path / "without_perf")
    text = run(tmp_path / "without_perf", STACKCLEW, "doctor").stdout
    assert re.search(r"^  no .*--sampler=perf\)\n.*(seccomp|paranoid)", text, re.MULTILINE)
    assert re.search(r"^  yes .*--sampler=ptrace", text, re.MULTILINE)
    assert len(re.findall("--cap-add PERFMON|sudo sysctl", text)) == 1
