"""Real things for the names by which the manual speaks of a user's programs, files and servers."""

import functools
import http.server
import os
import re
import shutil
import threading
from contextlib import contextmanager

import pytest

from harness import BUILD, ROOT, STACKCLEW, run, stackclew
from record.recording import open_folder, started

THROWS = "int main() { try { throw 0; } catch (int status) { return status; } }\n"
ENOUGH_MS = 300


def write(text):
    return lambda path: path.write_text(text)


def link(target):
    return lambda path: path.symlink_to(target)


def copy_of(name):
    return lambda path: shutil.copy(made(name), path)


def compile_program(path, *flags):
    source = ROOT / "tests/cli/programs/stand_in.c"
    run("gcc", "-O2", "-g", f"-I{ROOT}/include", source, *flags, "-o", path)


def compile_java(path):
    if not shutil.which("javac"):
        pytest.skip("there is no JDK; 'scripts/setup runtimes' installs one")
    path.with_name("App.java").write_text("class App { public static void main(String[] words) {} }")
    run("javac", path.with_name("App.java"))


def fill_build_folder(path):
    path.mkdir()
    for built in STACKCLEW, *BUILD.glob("libstackclew*"), made("program"):
        (path / built.name).symlink_to(built)


def dump_core(path):
    run("gdb", "-nx", "-batch", "-ex", "break parse", "-ex", "run", "-ex", f"gcore {path}", made("server"))


def record_with_perf(path):
    run("perf", "record", "-N", "-F", 200, "--call-graph", "dwarf", "-o", path, made("program"), 100)


MAKERS = {
    "program": compile_program,
    "server": lambda path: compile_program(path, "-DPRINTS_ITS_STACK", BUILD / "libstackclew-unwind.a"),
    "program.cpp": write(THROWS),
    "app.js": write("for (let turn = 0; turn < 1e6; turn++);"),
    "app.py": write("sum(range(100000))"),
    "App.class": compile_java,
    "Makefile": write("all:\n\t@true\n"),
    "token": write("secret"),
    "examples": link(ROOT / "examples"),
    "rootfs": link("/"),
    "build": fill_build_folder,
    "trace.nettrace": lambda path: stackclew("record", "-o", path, "--", made("program"), ENOUGH_MS),
    **{f"{name}.nettrace": copy_of("trace.nettrace") for name in ("old", "new", "a", "b", "app")},
    "perf.data": record_with_perf,
    "core": dump_core,
    "core.zst": lambda path: run("zstd", made("core"), "-o", path),
    "device.core": copy_of("core"),
}
# Programs that open a file that the command line does not name.
IMPLIED = {"make": "Makefile", "java": "App.class", "script": "perf.data", "-Lbuild": "build"}


@functools.cache
def made(name):
    path = open_folder() / name
    MAKERS[name](path)
    return path


def provide_inputs(command, folder):
    """Gives the folder each stand-in that the command reads and that no earlier command has written."""
    words = re.findall(r"[\w.+-]+", re.sub(r"-o \S+", "", command))
    for name in {IMPLIED.get(word, word) for word in words} & MAKERS.keys():
        if (folder / name).exists():
            continue
        if made(name).is_dir():
            (folder / name).symlink_to(made(name))
        else:
            shutil.copy(made(name), folder)


@contextmanager
def running_program():
    """Pid 4711."""
    with started(made("program"), 600_000) as process:
        yield process


@functools.cache
def environment():
    """stackclew is installed, sudo changes nothing, and no browser opens."""
    prefix = open_folder()
    run("cmake", "--install", BUILD, "--prefix", prefix)
    (prefix / "bin/sudo").symlink_to(shutil.which("env"))
    libraries = next(prefix.rglob("libstackclew.so")).parent
    kept = {
        key: value for key, value in os.environ.items() if not re.search(r"(?i)_proxy$|^make|^sudo_", key)
    }
    return kept | {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": f"{libraries}/pkgconfig",
        "LD_LIBRARY_PATH": str(libraries),
        "BROWSER": "true",
        "PERF_BUILDID_DIR": str(open_folder()),
        "TERM": "xterm",
        "TMPDIR": str(open_folder()),
        "DEBUGINFOD_CACHE_PATH": str(open_folder()),
    }


class AnyServer(http.server.BaseHTTPRequestHandler):
    """It has no debug files, and accepts each profile."""

    def answer(self, status):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def do_GET(self):
        self.answer(404)

    def do_POST(self):
        self.answer(200)

    def log_message(self, *_):
        pass


@functools.cache
def server_url():
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), AnyServer)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def kept_inside(command):
    """The command with our server for each host, and its own folder for each temporary one."""
    command = re.sub(r"\b\w+://[^/\s]+", server_url(), command)
    return re.sub(r"(?<= )(/var)?/tmp/", "./", command)
