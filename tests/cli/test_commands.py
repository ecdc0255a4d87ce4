"""What holds for every command."""

import re
import shlex

import pytest

from harness import ROOT, stackclew

COMMANDS = sorted(path.stem for path in (ROOT / "src/cli/commands").glob("*.c"))


def test_the_help_lists_every_command():
    assert re.findall(r"^  (?!stackclew)(\w+) ", stackclew("--help").stdout, re.MULTILINE) == COMMANDS


def test_the_version_is_the_projects():
    version = re.search(r"stackclew VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert stackclew("--version").stdout == f"stackclew {version}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_has_examples_whose_options_exist(command):
    text = stackclew("help", command).stdout
    options, _, notes = text.partition("\nExamples:\n")
    examples = re.findall(rf"\bstackclew {command}\b([^|\n]*)", notes)
    assert examples
    for example in examples:
        for word in shlex.split(example.partition(" -- ")[0].rstrip("\\")):
            assert not word.startswith("--") or word.partition("=")[0] in options


@pytest.mark.parametrize(
    "typed, meant", [("recrod", "record"), ("Report", "report"), ("-version", "--version")]
)
def test_a_mistyped_command_gets_a_suggestion(typed, meant):
    assert f"did you mean '{meant}'?" in stackclew(typed, status=2).stderr


def test_a_word_like_no_command_gets_the_way_to_the_list():
    assert "'stackclew --help' lists them" in stackclew("frobnicate", status=2).stderr


@pytest.mark.parametrize(
    "words, meant",
    [
        (["report", "x", "--veiw", "tree"], "view"),
        (["report", "--fold_pats=a", "x"], "fold-pats"),
        (["diff", "--hlep"], "help"),
    ],
)
def test_a_mistyped_option_gets_a_suggestion(words, meant):
    assert f"did you mean '--{meant}'?" in stackclew(*words, status=2).stderr


@pytest.mark.parametrize("words", [["--inc-pats", "--veiw", "missing"], ["--", "--veiw"]])
def test_a_value_or_a_file_is_no_mistyped_option(words):
    assert "No such file" in stackclew("report", *words, status=1).stderr


def test_the_doctor_agrees_with_the_recorder():
    answers = re.findall(r"^  (yes|no) .*\((--\S+)\)$", stackclew("doctor").stdout, re.MULTILINE)
    assert len(answers) > 2
    for answer, option in answers:
        tried = stackclew("record", option, "-o", "/dev/null", "--", "true", status=None)
        assert (tried.returncode == 0) == (answer == "yes")
