"""The manual against the program."""

import functools
import os
import pty
import re
import select
import shlex
import subprocess
from contextlib import ExitStack

import pytest

from cli import manual, stand_ins
from harness import ROOT, SANITIZED, run, stackclew
from record.recording import cpu_ms, open_folder, started, wait_until

EXAMPLES = list(manual.examples())
SHOWN = [command for example in EXAMPLES for command in example.commands]
ALTERNATE_SCREEN = b"\x1b[?1049h"
PATIENCE_S = 120


def quit_once_drawn(terminal, process):
    screen = b""
    while process.poll() is None:
        if select.select([terminal], [], [], 0.05)[0]:
            was_drawn = ALTERNATE_SCREEN in screen
            screen += os.read(terminal, 65536)
            if ALTERNATE_SCREEN in screen and not was_drawn:
                os.write(terminal, b"q")
    assert ALTERNATE_SCREEN in screen or process.returncode


def end_once_recorded(target, process, log):
    """A recording of pid 4711 lasts as long as that does."""
    wait_until(lambda: "recording to" in log.read_text() or process.poll() is not None)
    begun = cpu_ms(target.pid)
    wait_until(lambda: cpu_ms(target.pid) > begun + 40)
    target.kill()


def type_command(command, folder):
    stand_ins.provide_inputs(command, folder)
    line = stand_ins.kept_inside(command)
    log = open_folder() / "log"
    with ExitStack() as stack:
        streams = dict.fromkeys(["stdout", "stderr"], stack.enter_context(log.open("w")))
        streams["stdin"] = subprocess.DEVNULL
        if "4711" in line:
            target = stack.enter_context(stand_ins.running_program())
            line = line.replace("4711", str(target.pid))
        if is_interactive := re.search(r"stackclew (top|view)\b(?!.*--web)", line):
            terminal, device = (stack.enter_context(open(end, "rb")) for end in pty.openpty())
            streams |= {"stdin": device, "stdout": device}
        shell = ["timeout", PATIENCE_S, "bash", "-o", "pipefail", "-c", line]
        place = ROOT if line.startswith("make ") else folder
        process = stack.enter_context(started(*shell, cwd=place, env=stand_ins.environment(), **streams))
        if is_interactive:
            quit_once_drawn(terminal.fileno(), process)
        elif "4711" in command and " record " in command:
            end_once_recorded(target, process, log)
        assert process.wait() == 0, f"{command}\n{log.read_text()}"


@pytest.mark.skipif(SANITIZED, reason="the examples use the installed libraries, which sanitizers change")
@pytest.mark.parametrize(
    "example",
    [example for example in EXAMPLES if not all(map(manual.excuse_for, example.commands))],
    ids=lambda example: example.place,
)
def test_an_example_runs_as_shown(example):
    folder = open_folder()
    for command in example.commands:
        if manual.excuse_for(command):
            continue
        assert manual.is_harmless(command), f"tests/cli/manual.py must allow or excuse: {command}"
        if command.startswith("sudo ") and os.geteuid():
            pytest.skip("needs root")
        type_command(command, folder)


@pytest.mark.parametrize("command", sorted(set(filter(manual.excuse_for, SHOWN))))
def test_a_command_that_is_not_run_is_counted(command):
    pytest.skip(f"not run, because {manual.excuse_for(command)}")


def test_each_excuse_is_needed_and_few_commands_have_one():
    excuses = list(filter(None, map(manual.excuse_for, SHOWN)))
    assert set(excuses) == {*manual.EXCEPTIONS, manual.WHOLE_MACHINE}
    assert len(excuses) < len(SHOWN) / 5


@pytest.mark.parametrize(
    "command",
    [
        "stackclew record",
        "sudo stackclew top -F 99",
        "stackclew record -a -- ./program",
        "stackclew record --cgroup /system.slice -- ./program",
        "stackclew record --pid 1",
        "./program && build/stackclew record --duration 1",
        "perf record -ag -- ./program",
    ],
)
def test_a_recording_of_more_than_a_stand_in_is_known_from_its_text(command):
    assert manual.excuse_for(command) == manual.WHOLE_MACHINE


@functools.cache
def options_of(name):
    return set(re.findall(r"(?<![\w-])--?[\w-]+", stackclew(name, "--help").stdout))


def test_the_options_exist_also_of_commands_that_are_not_run():
    for command in filter(manual.excuse_for, SHOWN):
        for name, rest in re.findall(rf"\bstackclew ({'|'.join(manual.COMMANDS)})\b([^|]*)", command):
            words = shlex.split(rest.partition(" -- ")[0])
            options = {word.partition("=")[0] for word in words if re.match(r"--?[a-zA-Z]", word)}
            assert options <= options_of(name), command


@pytest.mark.parametrize(
    "code",
    [pytest.param(code, id=place) for page in manual.PAGES for place, code in manual.blocks(page, "c")],
)
def test_a_c_example_compiles(code):
    headers = [f"-include{name}" for name in ("signal.h", "unistd.h", "stackclew/backtrace.h")]
    run("gcc", "-fsyntax-only", "-Werror", f"-I{ROOT}/include", *headers, "-xc", "-", input=code)


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w-]", "", text.lower().replace(" ", "-")) for text in headings]


def test_the_readme_links_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", manual.PAGES[0].read_text()))
    assert linked == {page.name for page in manual.PAGES[1:]}
