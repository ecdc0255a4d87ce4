"""The manual against the program."""

import functools
import re
import shlex
import shutil

import pytest

from harness import ROOT, stackclew
from record.recording import build

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The names by which the manual speaks of a recording, and of a function in it.
RECORDINGS = ["trace.nettrace", "old.nettrace", "new.nettrace"]
FUNCTIONS = {"malloc", "libc.so.6!malloc", "hot_loop"}


def commands():
    for page in PAGES:
        for block in re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
            for line in block.replace("\\\n", " ").splitlines():
                if found := re.search(r"(?:^|[ /])stackclew ([a-z]+ [^|>&]*)", line.partition(" #")[0]):
                    yield shlex.split(found[1])


def reads_only_recordings(words):
    files = [
        word
        for before, word in zip(words, words[1:])
        if not before.startswith("-") and not word.startswith("-")
    ]
    return (
        words[0] in ("report", "export", "diff")
        and files
        and set(files) <= set(RECORDINGS)
        and "--metric" not in words
    )


@functools.cache
def options_of(command):
    return set(re.findall(r"(?<![\w-])--?[\w-]+", stackclew(command, "--help").stdout))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    stackclew("record", "--", build("shapes"), "plain", cwd=folder)
    (folder / "build").mkdir()
    for name in RECORDINGS[1:]:
        shutil.copy(folder / RECORDINGS[0], folder / name)
    return folder


def test_every_option_that_is_shown_exists():
    shown = list(commands())
    assert len(shown) > 30
    for command, *words in shown:
        own_words = words[: words.index("--")] if "--" in words else words
        options = {word.partition("=")[0] for word in own_words if re.match(r"--?[a-zA-Z]", word)}
        assert options <= options_of(command), (command, words)


@pytest.mark.parametrize("words", filter(reads_only_recordings, commands()), ids=" ".join)
def test_a_command_that_reads_a_recording_runs_as_shown(folder, words):
    stackclew(*("leaf" if word in FUNCTIONS else word for word in words), cwd=folder)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w-]", "", text.lower().replace(" ", "-")) for text in headings]
