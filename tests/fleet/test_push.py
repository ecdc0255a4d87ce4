"""--push, against a server on the loopback interface."""

import base64
import email.utils
import os
import re
import signal
import socket
import time
from collections import Counter
from contextlib import contextmanager

import pytest

from fleet.backend import ENVIRONMENT, Answer, backend, partial_success
from fleet.pieces import pieces_in, report, worker
from harness import STACKCLEW, run, stackclew
from record.recording import MAIN, needs_kernel_sampler, needs_root, started, wait_until

TOKEN = "s3cr3t-t0ken"
WITH_TOKEN = {**ENVIRONMENT, "STACKCLEW_PUSH_TOKEN": TOKEN}
PYROSCOPE = "/ingest"


def push(url, folder, *options, command=None, env=ENVIRONMENT, status=0):
    command = command or [worker(), "spin", 50]
    return stackclew("record", "--push", url, "-o", folder, *options, "--", *command, env=env, status=status)


@contextmanager
def pushing(url, folder, *options):
    """A recorder that goes on until the block ends. Its messages are then in `said`."""
    command = ["record", "--push", url, "-o", folder, "--every", "200ms", *options]
    with started(STACKCLEW, *command, "--", worker(), "fault", 10**6, env=ENVIRONMENT) as recorder:
        yield recorder
        recorder.send_signal(signal.SIGTERM)
        recorder.said = recorder.communicate(timeout=60)[1]


def certificate(folder, address):
    path = folder / f"{address}.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout -"
    path.write_text(run(*request.split(), "-addext", f"subjectAltName=IP:{address}").stdout)
    return path


@pytest.mark.parametrize("path", ["", PYROSCOPE])
def test_the_server_gets_every_sample_once(tmp_path, path):
    with backend() as server:
        push(server.url + path, tmp_path, "--every", "100ms", command=[worker(), "spin", 400])
    starts = [request.profile.start_ns for request in server.requests]
    assert len(starts) >= 3 and starts == sorted(set(starts))
    stacks = sum((request.profile.stacks for request in server.requests), Counter())
    assert stacks.total() == pytest.approx(report(tmp_path)["total"], abs=0.01)
    assert stacks[(*MAIN, "spin")] > 0.7 * stacks.total()


def test_an_otlp_request_says_whose_it_is(tmp_path):
    labels = ["--label", "container=c1", "--label", "team=a,b={ü}", "--push-header", "X-Scope-OrgID: 7"]
    with backend() as server:
        push(server.url, tmp_path, *labels)
    (request,) = server.requests
    assert request.path == "/v1development/profiles" and request.profile.metric == "cpu"
    assert request.headers.items() >= {
        ("Content-Type", "application/x-protobuf"),
        ("Content-Encoding", "gzip"),
    }
    assert request.headers["X-Scope-OrgID"] == "7" and "Authorization" not in request.headers
    assert request.profile.labels == {
        "service.name": "worker",
        "host.name": socket.gethostname(),
        "container.id": "c1",
        "team": "a,b={ü}",
    }


def test_a_label_cannot_break_out_of_pyroscopes_name(tmp_path):
    labels = ["service=my app{", "host=h&until=0", "container=", "a b=x,admin=1}ü"]
    before = int(time.time())
    with backend() as server:
        push(server.url + "/team/ingest?key=1", tmp_path, *(f"--label={label}" for label in labels))
    (request,) = server.requests
    query = request.query
    assert (query["name"], query["format"], query["key"]) == (
        "my_app_{host_name=h&until_0,a_b=x_admin_1_ü}",
        "pprof",
        "1",
    )
    assert before <= int(query["from"]) <= int(query["until"]) <= time.time()


@needs_root
def test_each_metric_is_sent(tmp_path):
    with backend() as server:
        push(server.url, tmp_path, "--on-cpu", "--off-cpu", command=[worker(), "nap", 50])
    assert [request.profile.metric for request in server.requests] == ["cpu", "off-cpu"]


@needs_kernel_sampler
def test_a_retry_waits_as_the_server_asks_or_ever_longer(tmp_path):
    answers = [Answer(0), Answer(502), Answer(429, headers={"Retry-After": 1})]
    with backend(*answers) as server, pushing(server.url, tmp_path, "--soft-page-faults") as recorder:
        wait_until(lambda: len(server.requests) > 4)
    tries, later = server.requests[:4], server.requests[4:]
    assert len({request.body for request in tries}) == 1 and tries[0].body not in [r.body for r in later]
    waits = [second.time - first.time for first, second in zip(tries, tries[1:])]
    assert waits[0] >= 0.5 and waits[1] >= 1 and waits[2] >= 1
    sent = sum(request.profile.stacks.total() * 1e6 for request in server.requests[3:])
    assert round(sent) == report(tmp_path)["total"]
    assert "answered 502, so pieces wait" in recorder.said and "takes pieces again" in recorder.said


@pytest.mark.parametrize("path, status", [("", 503), ("", 504), (PYROSCOPE, 500), (PYROSCOPE, 429)])
def test_a_piece_that_cannot_be_sent_in_time_goes_with_the_next_run(tmp_path, path, status):
    later = email.utils.formatdate(time.time() + 600, usegmt=True)
    with backend(Answer(status, headers={"Retry-After": later})) as server:
        said = push(server.url + path, tmp_path, "--quiet").stderr
        assert "waiting for the next run: 1" in said and len(server.requests) == 1
        if "cannot mark" in said:
            pytest.skip("this file system has no extended attributes")
        push(server.url + path, tmp_path, "--label", "service=other")
        push(server.url + path, tmp_path)
        push(server.url + path, tmp_path)
    first = server.requests[0].body
    assert [request.body == first for request in server.requests] == [True, False, True, False, False]


@pytest.mark.parametrize(
    "path, answer, words",
    [
        ("", Answer(400, b"\x08\x03\x12\x08bad data"), "400, so the piece is not sent again: bad data\n"),
        ("", Answer(500, b"\x1b]0;oops\x07"), "500, so the piece is not sent again: \\x1b]0;oops"),
        ("", Answer(307, headers={"Location": "/elsewhere"}), "307, so the piece is not sent again"),
        ("", Answer(200, b"<html>Sign in</html>"), "not an OTLP server's answer"),
        ("", Answer(200, bytes(5 << 20)), "longer than 4 MiB"),
        (PYROSCOPE, Answer(422, b"bad profile\n"), "422, so the piece is not sent again: bad profile\n"),
    ],
    ids=["400", "500", "redirect", "html", "huge", "422"],
)
def test_a_refusal_is_told_and_not_retried(tmp_path, path, answer, words):
    with backend(answer) as server:
        said = push(server.url + path, tmp_path).stderr
    assert words in said and "refused: 1" in said
    assert len(server.requests) == len(pieces_in(tmp_path)) == 1


@pytest.mark.parametrize("rejected, words", [(1, "1 rejected; too old"), (0, "with a warning: too old")])
def test_a_partial_success_is_told_and_not_retried(tmp_path, rejected, words):
    with backend(Answer(body=partial_success(rejected, "too old"))) as server:
        said = push(server.url, tmp_path).stderr
    assert words in said and len(server.requests) == 1
    assert ("and pushed 1" in said) == (not rejected)


@needs_root  # An ordinary user's rings hold too few page faults.
def test_a_server_that_hangs_holds_up_neither_sampling_nor_the_bound_nor_the_end(tmp_path):
    with backend(usual=Answer(stalls=True)) as server:
        with pushing(server.url, tmp_path, "--keep", "20K", "--soft-page-faults") as recorder:
            seen = set()
            wait_until(lambda: seen.update(pieces_in(tmp_path)) or (server.requests and len(seen) > 8))
    assert len(server.requests) == 1 and " 0 lost" in recorder.said
    left = pieces_in(tmp_path)
    assert sum(piece.stat().st_size for piece in left) <= 20_000 or len(left) == 1
    assert re.search(r"sent: 0, refused: 0, deleted unsent: [1-9]", recorder.said)


def test_tls_is_verified(tmp_path):
    right, wrong = certificate(tmp_path, "127.0.0.1"), certificate(tmp_path, "127.0.0.2")
    for served, options in [(right, []), (wrong, ["--push-ca", wrong])]:
        with backend(certificate=served) as server:
            command = ["record", "-q", "--push", server.url, "-o", tmp_path / "refused", *options]
            with started(STACKCLEW, *command, "--", worker(), "spin", 50, env=WITH_TOKEN) as recorder:
                assert any(re.search("cannot be reached.*certificate", line) for line in recorder.stderr)
        assert not server.requests
    with backend(certificate=right) as server:
        push(server.url, tmp_path / "sent", "--push-ca", right, env=WITH_TOKEN)
    assert server.requests[0].headers["Authorization"] == f"Bearer {TOKEN}"


@pytest.mark.parametrize("user", [None, "4711"])
def test_the_token_reaches_the_server_and_nothing_else(tmp_path, user):
    credentials = (
        f"Basic {base64.b64encode(f'{user}:{TOKEN}'.encode()).decode()}" if user else f"Bearer {TOKEN}"
    )
    script = f"env; cat /proc/$PPID/environ /proc/$PPID/cmdline; {worker()} spin 50"
    options = ["--arguments", *(["--push-user", user] if user else [])]
    with backend(Answer(401, f"rejected {credentials}".encode())) as server:
        done = push(server.url + PYROSCOPE, tmp_path, *options, command=["sh", "-c", script], env=WITH_TOKEN)
    assert server.requests[0].headers["Authorization"] == credentials
    assert "[token]" in done.stderr and "PATH=" in done.stdout
    stored = "".join(piece.read_text("latin-1") for piece in pieces_in(tmp_path))
    assert not any(secret in done.stdout + done.stderr + stored for secret in (TOKEN, credentials[6:]))


@needs_kernel_sampler
def test_a_token_file_is_read_again_when_it_is_replaced(tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbffirst\r\n\r\n")
    (tmp_path / "next").write_text("second")
    with backend() as server:
        with pushing(server.url, tmp_path, "--push-token-file", tmp_path / "token", "--soft-page-faults"):
            wait_until(lambda: server.requests)
            os.replace(tmp_path / "next", tmp_path / "token")
            wait_until(lambda: server.requests[-1].headers["Authorization"] == "Bearer second")
    assert server.requests[0].headers["Authorization"] == "Bearer first"


@pytest.mark.parametrize(
    "url, options, words",
    [
        ("127.0.0.1:{port}", [], "not a URL like"),
        ("ftp://127.0.0.1:{port}", [], "not a URL like"),
        (f"http://me:{TOKEN}@127.0.0.1:{{port}}", [], "password in a URL"),
        # It leads to this test's server too, but is not known to stay on the machine.
        ("http://0.0.0.0:{port}", [], "in the clear"),
        (
            "http://127.0.0.1:{port}",
            ["--push-token-file", "two-lines"],
            "two-lines: it must hold the token alone",
        ),
        ("http://127.0.0.1:{port}", ["--push-token-file", "missing"], "missing: No such file"),
        ("http://127.0.0.1:{port}", ["--push-ca", "missing"], "missing: No such file"),
        ("http://127.0.0.1:{port}", ["--push-header", "A: b\r\nC: d"], "on one line"),
        ("http://127.0.0.1:{port}", ["--push-header", f"authorization: {TOKEN}"], "--push-token-file"),
        ("http://127.0.0.1:{port}", ["--label", "=x"], "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_refused_before_the_command_runs(tmp_path, url, options, words):
    (tmp_path / "two-lines").write_text(f"{TOKEN}\nX-Evil: 1\n")
    with backend() as server:
        command = ["record", "--push", url.format(port=server.server_port), *options, "--", "touch", "ran"]
        done = stackclew(*command, env=WITH_TOKEN, cwd=tmp_path, status=None)
    assert done.returncode in (1, 2) and words in done.stderr and TOKEN not in done.stderr
    assert os.listdir(tmp_path) == ["two-lines"] and not server.requests


def test_other_commands_do_not_load_libcurl():
    assert "libcurl" not in run("ldd", STACKCLEW).stdout
