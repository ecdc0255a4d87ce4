"""The terminal viewer, driven through tmux."""

import json
import os
import shlex
import time

import pytest
from harness import STACKCLEW, run, stackclew

THREAD = ["Process work (7) Args: work", "Thread (7) CPU=100ms", "work!main"]
SAMPLES = [
    (50, [*THREAD, "work!parse", "work!lex"]),
    (30, [*THREAD, "/lib/libc.so.6!qsort", "/lib/libc.so.6!msort"]),
    (15, [*THREAD, "work!parse"]),
    (4, [*THREAD, "work!\x1b]2;owned\x07%n"]),
    (1, [*THREAD[:2], "BROKEN", "/lib/libz.so.1!inflate"]),
]
PATIENCE_S = 30


def write_profile(path, samples):
    listed = [
        {"Time": 10 * i, "Metric": weight, "Stack": stack[::-1]} for i, (weight, stack) in enumerate(samples)
    ]
    path.write_text(json.dumps({"StackSource": {"Samples": listed}}))
    return path


class Terminal:
    def __init__(self, folder):
        self.socket = folder / "tmux"
        self.profile = write_profile(folder / "work.json", SAMPLES)

    def tmux(self, *argv, **options):
        return run("tmux", "-u", "-f", "/dev/null", "-S", self.socket, *argv, **options).stdout

    def start(self, *argv, before=""):
        viewer = shlex.join(map(str, [STACKCLEW, "view", *(argv or [self.profile])]))
        self.tmux("new", "-d", "-x", 100, "-y", 30, f"{before} {viewer}; echo status $?; exec cat")
        self.shows("Trust:")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, *texts, without=None):
        """Waits for a screen with all these texts, where any run of spaces counts as one."""
        deadline = time.monotonic() + PATIENCE_S
        while True:
            screen = self.tmux("capture-pane", "-p")
            words = " ".join(screen.split())
            if all(text in words for text in texts) and not (without and without in words):
                return screen
            assert time.monotonic() < deadline, f"waited for {texts} without {without}:\n{screen}"
            time.sleep(0.02)


@pytest.fixture
def terminal(tmp_path_factory):
    terminal = Terminal(tmp_path_factory.mktemp("tui"))  # A socket's path must be short.
    yield terminal
    try:
        terminal.press("C-c")
        terminal.shows("status 0")
    finally:
        terminal.tmux("kill-server", status=None)


def test_every_view_is_one_key_away(terminal):
    terminal.start()
    terminal.shows("100 ms in 5 samples", "50 ms 50.0% 50 ms 50.0% work!lex", "> work!lex")
    terminal.press("Down", "Down", "Enter")
    terminal.shows("[3 ", "15.0% caller work!main", "focus work!parse", "50.0% callee work!lex")
    terminal.press("4")
    terminal.shows("[4 ", "65.0% ▾ Thread (7)", "65.0% ROOT")
    terminal.press("5")
    terminal.shows("[5 ", "50 ms 50.0% work!lex", without="work!main")
    terminal.press("6")
    terminal.shows("[6 ", "30.0% ▸ libc.so.6!msort")
    terminal.press("2")
    terminal.shows("[2 ", "99.0% ▾ work!main", "▸ libc.so.6!qsort", without="msort")
    terminal.press("+")
    terminal.shows("libc.so.6!msort")
    terminal.press("*", "Left", "Left")
    terminal.shows("▸ work!parse", "> work!parse", without="work!lex")


def test_one_key_folds_groups_excludes_or_drills_and_undo_takes_it_back(terminal):
    terminal.start()
    terminal.press("f")
    terminal.shows("Fold: work!lex", "65 ms 65.0% 65 ms 65.0% work!parse", "with 50 ms folded")
    terminal.press("Down", "g")
    terminal.shows("30.0% module libc.so.6", without="msort")
    terminal.press("d", "G")
    terminal.shows("Drilled into: module libc.so.6", "30 ms in 1 sample", "100.0% libc.so.6!msort")
    terminal.press("u", "u", "x")
    terminal.shows("70 ms in 4 samples", without="Drilled")
    terminal.press("u", "u", "u")
    terminal.shows("50.0% work!lex", without="Fold:")
    terminal.press("U", "Home", "i")
    terminal.shows("Include: work!parse", "65 ms in 2 samples")
    terminal.press("r", "Home", "t")
    terminal.shows("50 ms in 1 sample from 0 to 0 ms", without="Include:")


def test_filters_are_edited_in_place_and_a_fault_is_marked(terminal):
    terminal.start()
    terminal.press("e", "Tab", "Tab", "pa{rse", "Enter")
    lines = terminal.shows("this brace is not closed").splitlines()
    (field,) = [number for number, line in enumerate(lines) if "pa{rse" in line]
    assert lines[field + 1].index("^") == lines[field].index("{")
    terminal.press("DC", "Enter")
    terminal.shows("Include: parse", "65 ms in 2 samples")
    terminal.press("e", "C-u", "Up", "Up", "Up", "soon", "Enter")
    terminal.shows("this takes a number")
    terminal.press("C-e", "C-u", "10", "Enter")
    terminal.shows("80 ms in 2 samples from 0 to 10 ms")
    terminal.press("p", "Down", "Enter")
    terminal.shows("Group: modules (preset)", "module work")


def test_search_opens_the_tree(terminal):
    terminal.start()
    terminal.press("2", "/", "sort")
    terminal.shows("2 names match, in 30.0% of the total")
    terminal.press("Enter", "n")
    terminal.shows("> libc.so.6!msort")
    terminal.press("N")
    terminal.shows("> libc.so.6!qsort")


def test_the_flame_graph_has_widths_and_zooms(terminal):
    terminal.start()
    terminal.press("7")
    (line,) = [line for line in terminal.shows("▏work!parse").splitlines() if "parse" in line]
    assert line.index("▏qsort") == 65
    terminal.press("Down", "Down", "Down", "Down", "Right", "Enter")
    terminal.shows("▏libc.so.6!msort", without="parse")
    terminal.press("Escape")
    terminal.shows("▏work!parse")


def test_broken_is_one_step_from_its_reasons(terminal):
    terminal.start()
    terminal.press("/", "BROKEN", "Enter", "Enter")
    terminal.shows("[8 Trust]", "1.0% no reason stored in /lib/libz.so.1")


def test_help_and_resizing(terminal):
    terminal.start(before="COLUMNS=100 LINES=30")
    terminal.press("?")
    terminal.shows("drill into its total")
    terminal.press("x")
    terminal.tmux("resize-window", "-x", 160, "-y", 20)
    terminal.shows("When", "K_______________________________ work!lex")
    for width, height in ((3, 2), (20, 7)):
        terminal.tmux("resize-window", "-x", width, "-y", height)
        terminal.press(*"2+7j8?jxe\rp\r1")
    terminal.tmux("resize-window", "-x", 60, "-y", 20)
    terminal.shows("[1 Names]", "50.0% 50.0% work!lex")


def test_names_stay_text_and_no_color_is_kept(terminal):
    terminal.start("-", before=f"cat {terminal.profile} | NO_COLOR=1")
    terminal.press("7", "1")
    terminal.shows("work!\\x1b]2;owned\\x07%n")
    assert "owned" not in terminal.tmux("display", "-p", "#{pane_title}")
    assert "\x1b[31m" not in terminal.tmux("capture-pane", "-e", "-p")


def test_a_diff(terminal):
    terminal.start(
        terminal.profile, "--baseline", write_profile(terminal.profile.with_name("old.json"), SAMPLES[1:])
    )
    terminal.shows("50 ms before, 100 ms after", "+50 ms +100.0% work!lex")
    terminal.press("7")
    terminal.shows("▏Process work")


def test_a_stack_of_100000_frames(terminal):
    terminal.start(write_profile(terminal.profile, [(1, [f"f{i}" for i in range(100_000)])]))
    terminal.press("4", "*")
    terminal.shows("> ROOT", "▾ f0")
    for view in "27":
        terminal.press(view, "*")
        terminal.shows(f"[{view} ", "> f99999", "f99998")


def test_a_recordings_source_and_assembly(terminal):
    source, program, trace = (
        terminal.profile.with_name(name) for name in ("spin.c", "spin", "spin.nettrace")
    )
    source.write_text("int main(void) {\n for (volatile long i = 0; i < 200000000; i++);\n return 0;\n}\n")
    run("cc", "-O2", "-g", source, "-o", program)
    stackclew("record", "-o", trace, "--", program)
    assert (
        "2  " + source.read_text().splitlines()[1]
        in stackclew("report", trace, "--view=source", "--focus=main").stdout
    )
    terminal.start(trace)
    terminal.press("/", "spin!main", "Enter", "a")
    terminal.shows("of CPU time sampled", "% 2 for (volatile long")
    terminal.press("A")
    terminal.shows("spin.c:2", without="volatile")
    terminal.press("Escape")
    terminal.shows("> spin!main")


def test_a_pipe_is_sent_to_report(tmp_path):
    assert (
        "stackclew report" in stackclew("view", write_profile(tmp_path / "a.json", SAMPLES), status=1).stderr
    )


def test_web_writes_a_private_page_and_opens_it(tmp_path):
    profile, folder = write_profile(tmp_path / "a.json", SAMPLES), tmp_path / "a; b $(c)"
    folder.mkdir()
    done = stackclew("view", "--web", profile, env={**os.environ, "TMPDIR": str(folder), "BROWSER": "ls -d"})
    (page,) = folder.iterdir()
    assert done.stdout == f"{page}\n"
    assert page.read_text().lower().startswith("<!doctype html>") and page.stat().st_mode & 0o077 == 0
    done = stackclew(
        "view", "--web", profile, "-o", tmp_path / "b.html", env={**os.environ, "BROWSER": "false"}
    )
    assert "b.html" in done.stderr and "no browser started" in done.stderr


def test_a_low_window_scrolls_the_form_and_a_range_must_ascend(terminal):
    terminal.start()
    terminal.tmux("resize-window", "-x", 60, "-y", 9)
    terminal.press("e", "Up", "10", "Up", "30")
    terminal.shows("Start ms 30", without="Group")
    terminal.press("Enter")
    terminal.shows("the time range starts after its end")
