"""A loopback server that stands in for a fleet's back end: it decodes what it gets, and fails on demand."""

import ast
import functools
import gzip
import http.server
import os
import ssl
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from harness import ROOT, run

PPROF_SCHEMA = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")
# OpenTelemetry's own Python package, which `make test-fleet` provides. Debian has no copy of the schema.
PUBLISHED_OTLP = os.environ.get("CLEW_OTLP_SCHEMA")
OTLP_SERVICE = "opentelemetry.proto.collector.profiles.v1development.ExportProfilesService"
ENVIRONMENT = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}


def compiled(schema):
    with tempfile.NamedTemporaryFile() as output:
        run("protoc", "-I", schema.parent, "-o", output.name, schema.name)
        return descriptor_pb2.FileDescriptorSet.FromString(output.read()).file[0].SerializeToString()


def embedded(name):
    """The schema in a generated module, which itself needs a newer protobuf than Debian's."""
    path = next(Path(PUBLISHED_OTLP).rglob(f"{name}_pb2.py"))
    constants = [
        node.value for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Constant)
    ]
    return max((value for value in constants if isinstance(value, bytes)), key=len)


@functools.cache
def message_types():
    if PUBLISHED_OTLP:
        files = [embedded(name) for name in ("common", "resource", "profiles", "profiles_service")]
        names = [OTLP_SERVICE + "Request", OTLP_SERVICE + "Response"]
    else:
        files = [compiled(ROOT / "src" / name) for name in ("formats/otlp.proto", "record/otlp_reply.proto")]
        names = ["otlp.Request", "otlp_reply.Success"]
    pool = descriptor_pool.DescriptorPool()
    for file in [*files, compiled(PPROF_SCHEMA)]:
        pool.AddSerializedFile(file)
    factory = message_factory.MessageFactory(pool)
    found = [pool.FindMessageTypeByName(name) for name in [*names, "perftools.profiles.Profile"]]
    return dict(zip(["request", "response", "pprof"], map(factory.GetPrototype, found)))


def decode(kind, body):
    message = message_types()[kind].FromString(gzip.decompress(body))
    size = message.ByteSize()
    message.DiscardUnknownFields()
    assert message.ByteSize() == size, "it has fields that the schema lacks"
    return message


def partial_success(rejected, words):
    partial = {"rejected_profiles": rejected, "error_message": words}
    return message_types()["response"](partial_success=partial).SerializeToString()


@dataclass
class Profile:
    metric: str
    labels: dict
    start_ns: int
    stacks: Counter  # Function names, root first, to milliseconds.


def read_otlp(body):
    request = decode("request", body)
    tables = request.dictionary
    texts = [text if isinstance(text, str) else text.decode() for text in tables.string_table]
    (resource,) = request.resource_profiles
    (profile,) = resource.scope_profiles[0].profiles
    stacks = Counter()
    for sample in profile.samples:
        places = [tables.location_table[i] for i in tables.stack_table[sample.stack_index].location_indices]
        functions = [tables.function_table[line.function_index] for place in places for line in place.lines]
        stacks[tuple(texts[f.name_strindex] for f in reversed(functions))] += sum(sample.values) / 1e6
    labels = {pair.key: pair.value.string_value for pair in resource.resource.attributes}
    return Profile(texts[profile.sample_type.type_strindex], labels, profile.time_unix_nano, stacks)


def read_pprof(body):
    profile = decode("pprof", body)
    names = {function.id: profile.string_table[function.name] for function in profile.function}
    places = {place.id: [names[line.function_id] for line in place.line] for place in profile.location}
    stacks = Counter()
    for sample in profile.sample:
        stacks[tuple(name for id in sample.location_id for name in places[id])[::-1]] += (
            sample.value[-1] / 1e6
        )
    return Profile(profile.string_table[profile.sample_type[-1].type], {}, profile.time_nanos, stacks)


@dataclass
class Answer:
    status: int = 200  # With 0, the server hangs up.
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    stalls: bool = False  # Until the test is over.


@dataclass
class Request:
    time: float
    path: str
    query: dict
    headers: dict
    body: bytes

    @functools.cached_property
    def profile(self):
        return (read_pprof if self.path.endswith("/ingest") else read_otlp)(self.body)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"]))
        request = Request(time.monotonic(), url.path, dict(parse_qsl(url.query)), dict(self.headers), body)
        self.server.requests.append(request)
        answer = self.server.answers.pop(0) if self.server.answers else self.server.usual
        if answer.stalls:
            self.server.is_over.wait()
        if answer.stalls or not answer.status:
            self.close_connection = True
            return
        self.send_response_only(answer.status)
        for name, value in {"Content-Length": len(answer.body), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)


@contextmanager
def backend(*answers, usual=Answer(), certificate=None):
    """Gives the answers in turn, and then the usual one."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.usual, server.requests = list(answers), usual, []
        server.is_over = threading.Event()
        server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.is_over.set()
            server.shutdown()
