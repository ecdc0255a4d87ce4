"""The command symbolize on crash logs, and debuginfod against a server on loopback."""

import http.server
import os
import re
import select
import subprocess
import threading

import pytest

from harness import STACKCLEW, stackclew
from symbols.naming import OFFLINE, PROGRAMS, build, build_id, code, our_names, split_off


@pytest.fixture
def crash(tmp_path):
    """A stripped program's crash log. Its debug file is in the folder `store`."""
    program = build(tmp_path / "my programs (old)")
    address = code(program)[our_names(program, code(program)).index("outer>middle>innermost")]
    split_off(program, tmp_path / "store/release-1")
    log = tmp_path / "crash.log"
    log.write_text(
        "Segmentation fault\n"
        f"12:00:01 #0 0x55aa0000 ({program}+{address:#x}) (BuildId: {build_id(program)})\n"
        "12:00:01 #1 0x7f001000 in _ZN3lib3runEv+0x1c (/gone/lib.so+0x1000) (BuildId: 0a1b2c)\n"
        "12:00:01 #2 0x10\n"
        "stack is BROKEN: unknown code"
    )
    return log


def named(log):
    module = re.search(r" \(/.*", log.read_text())[0]
    return (
        "Segmentation fault\n"
        f"12:00:01 #0 0x55aa0000 in innermost {PROGRAMS}/shared.h:10 (inlined)\n"
        f"12:00:01 #0 0x55aa0000 in middle {PROGRAMS}/shared.h:16 (inlined)\n"
        f"12:00:01 #0 0x55aa0000 in outer {PROGRAMS}/main.c:12{module}\n"
        "12:00:01 #1 0x7f001000 in lib::run (/gone/lib.so+0x1000) (BuildId: 0a1b2c)\n"
        "12:00:01 #2 0x10\n"
        "stack is BROKEN: unknown code"
    )


def test_a_crash_log_gains_names_and_keeps_its_other_lines(crash):
    done = stackclew("symbolize", crash, "--symbols", crash.parent / "store")
    assert done.stdout == named(crash)
    assert "/gone/lib.so: no file has the build id 0a1b2c" in done.stderr


def test_a_crash_log_from_a_pipe_with_windows_line_endings(crash):
    text = b"\xef\xbb\xbf" + crash.read_bytes().replace(b"\n", b"\r\n")
    done = stackclew("symbolize", "-", "--symbols", crash.parent / "store", input=text, text=False)
    assert done.stdout.decode() == named(crash).replace("\n", "\r\n")


def test_a_running_program_s_log_passes_line_by_line_with_or_without_frames(crash):
    command = [STACKCLEW, "symbolize", "-", "--symbols", crash.parent / "store"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as running:
        for line in ("listening on port 80\n", "ok\n"):
            print(line, end="", file=running.stdin, flush=True)
            assert select.select([running.stdout], [], [], 30)[0]
            assert running.stdout.readline() == line
        assert running.communicate(crash.read_text())[0] == named(crash)
    assert stackclew("symbolize", "-", input="no crash\n").stdout == "no crash\n"


def test_a_recording_in_a_pipe_is_refused():
    done = stackclew("symbolize", "-", input=b"Nettrace\0\0\0\0", text=False, status=1)
    assert b"name its file" in done.stderr and not done.stdout


def test_another_build_names_no_crash(crash):
    build(crash.parent / "my programs (old)", "gcc -g -O1")
    done = stackclew("symbolize", crash, "--symbols", crash.parent / "my programs (old)")
    assert done.stdout.splitlines()[1] == crash.read_text().splitlines()[1]


def test_a_program_without_a_build_id_is_only_taken_from_the_user_s_folders(crash):
    program = build(crash.parent / "my programs (old)", "gcc -g -Wl,--build-id=none")
    address = code(program)[our_names(program, code(program)).index("outer")]
    crash.write_text(f"#0 0x1 ({program}+{address:#x})\n")
    assert stackclew("symbolize", crash).stdout == crash.read_text()
    for named_by_user in program.parent, program:
        assert " in outer " in stackclew("symbolize", crash, "--symbols", named_by_user).stdout


def test_mistakes_are_named_and_lose_nothing(crash, tmp_path):
    text = crash.read_text()
    assert "is also an input" in stackclew("symbolize", crash, "-o", crash, status=1).stderr
    assert crash.read_text() == text
    assert "nowhere" in stackclew("symbolize", crash, "--symbols", tmp_path / "nowhere", status=1).stderr
    assert "absent" in stackclew("symbolize", tmp_path / "absent", status=1).stderr
    done = stackclew("symbolize", PROGRAMS / "main.c", status=1)
    assert "neither a recording nor" in done.stderr and not done.stdout
    stackclew("symbolize", status=2)


@pytest.fixture
def server(crash):
    """It answers every request for a debug file with `server.file`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(self.path)
            body = served.file.read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.requests, served.file = [], crash.parent / "store/release-1"
        served.url = f"http://127.0.0.1:{served.server_port}"
        served.environment = {**OFFLINE, "DEBUGINFOD_CACHE_PATH": os.fspath(crash.parent / "cache")}
        thread = threading.Thread(target=served.serve_forever, args=[0.02])
        thread.start()
        yield served
        served.shutdown()
        thread.join()


def test_debuginfod_is_asked_only_on_request(crash, server):
    stackclew("symbolize", crash, env={**server.environment, "DEBUGINFOD_URLS": server.url})
    assert not server.requests
    done = stackclew("symbolize", crash, "--debuginfod", server.url, env=server.environment)
    assert done.stdout == named(crash)
    assert f"/buildid/{build_id(server.file)}/debuginfo" in server.requests


def test_debuginfod_serves_a_program_that_is_not_here(crash, server):
    (crash.parent / "my programs (old)/program").unlink()
    assert stackclew("symbolize", crash, "--debuginfod", server.url, env=server.environment).stdout == named(
        crash
    )
