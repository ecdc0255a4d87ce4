"""Other tools' .nettrace files, built here byte by byte, for what the format allows."""

import calendar
import json
import os
import struct
import uuid

import pytest
from formats.profiles import DATA, below_threads, folded, refusal, report, saved
from harness import stackclew


def varint(*numbers):
    out = bytearray()
    for number in numbers:
        while number >= 0x80:
            out.append(number & 0x7F | 0x80)
            number >>= 7
        out.append(number)
    return bytes(out)


def text(value):
    return varint(len(value)) + value.encode()


def sized(data):
    return struct.pack("<H", len(data)) + data


def wide(*values):
    return "".join(value + "\0" for value in values).encode("utf-16-le")


EVENT_HEADER = struct.pack("<HHQQ", 20, 0, 0, 0)  # Rows are not compressed.


def clock(minute=0):
    """A tick is a millisecond."""
    return struct.pack("<8Hqq", 2020, 1, 4, 2, 10, minute, 0, 0, 0, 1000)


def stack_block(stack_id, addresses, word):
    body = struct.pack(f"<{len(addresses)}{word}", *reversed(addresses))
    return struct.pack("<III", stack_id, 1, len(body)) + body


class Trace:
    """Version 6, with 32-bit addresses. All events are on thread 7 of process 7."""

    def __init__(self, minute=0):
        self.data = b"Nettrace" + struct.pack("<III", 0, 6, 0)
        self.count = 0
        self.block(1, clock(minute) + struct.pack("<ii", 4, 0))
        self.block(6, sized(varint(1, 2, 7, 3, 7)))

    def block(self, kind, body):
        self.data += struct.pack("<I", kind << 24 | len(body)) + body

    def event(self, provider, event_id, name, time, payload, stack=(), fields=(), lost=0):
        self.count += 1 + lost
        described = struct.pack("<H", len(fields)) + b"".join(sized(text(n) + bytes(t)) for n, t in fields)
        row = varint(self.count) + text(provider) + varint(event_id) + text(name) + described + sized(b"")
        self.block(3, sized(b"") + sized(row))
        stack_id = 1000 * self.count
        self.block(5, stack_block(stack_id, stack, "I"))
        row = (
            struct.pack("<IIQQIIQII", self.count, self.count, 1, 1, 0, stack_id, time, 0, len(payload))
            + payload
        )
        self.block(2, EVENT_HEADER + struct.pack("<I", len(row)) + row)

    def process(self, time, name):
        self.event(
            "Universal.System", 1, "ProcessCreate", time, varint(7) + sized(name.encode()) + sized(b"")
        )

    def code(self, time, path, start, name, more=b""):
        mapping = self.count + 1
        place = varint(mapping, start, start + 0x100, 0) + sized(path.encode()) + varint(0)
        self.event("Universal.System", 3, "ProcessMapping", time, place + more)
        symbol = varint(mapping, mapping, start, start + 0xF) + sized(name.encode())
        self.event("Universal.System", 4, "ProcessSymbol", time, symbol)

    def sample(self, time, stack, value=1, name="cpu", lost=0):
        self.event("Universal.Events", 1, name, time, varint(value), stack, lost=lost)

    def save(self, folder, name="profile"):
        return saved(folder, self.data + bytes(4), name)


def test_addresses_resolve_by_the_mapping_at_the_time(tmp_path):
    trace = Trace()
    trace.process(0, "app")
    trace.sample(5, [0x1000, 0x200F])
    trace.sample(15, [0x1000, 0x200F], 2)
    trace.sample(16, [0x1000, 0x2010], 4)
    trace.process(20, "next")
    trace.sample(25, [0x1000], 8)
    trace.code(0, "/app", 0x1000, "_start")
    trace.code(10, "/b.so", 0x2000, "b")
    trace.code(1, "/a.so", 0x2000, "a")
    trace.code(20, "/next", 0x1000, "_start")
    app = "Process app (7) Args: app;Thread (7) CPU=7ms;app!_start"
    assert folded(trace.save(tmp_path)) == {
        f"{app};a.so!a": 1,
        f"{app};b.so!b": 2,
        f"{app};b.so!?": 4,
        "Process next (7) Args: next;Thread (7) CPU=8ms;next!_start": 8,
    }


def test_jitted_code_is_shown_under_its_own_module(tmp_path):
    trace = Trace()
    trace.code(0, "/libc.so.6", 0x1000, "f() [clone .a] [clone .b] [clone .c]")
    trace.code(
        0, "/memfd:doublemapper", 0x2000, "class [System.Runtime]System.String [App] P::M(int32[])[Tier1]"
    )
    trace.sample(1, [0x1000, 0x2000])
    expected = "libc.so.6!f() [clone .a] [clone .b] [clone .c];App!P::M(int32[])"
    assert below_threads(folded(trace.save(tmp_path))) == {expected: 1}


@pytest.mark.parametrize("record_trace_fields, start", [(b"", 70), (sized(b"") * 2, 100)])
def test_waits_faults_and_wall_time(tmp_path, record_trace_fields, start):
    trace = Trace()
    trace.code(0, "/app", 0x1000, "_start", record_trace_fields)
    trace.sample(100, [0x1000], 30, "cswitch")
    trace.sample(200, [0x1000], 2)
    trace.sample(201, [0x1000], 5, "soft_page_fault")
    path = trace.save(tmp_path)
    totals = [report(path, "--metric", name)["total"] for name in ("off-cpu", "wall", "soft-page-faults")]
    assert totals == [30, 32, 5] and report(path)["total"] == 2
    assert report(path, "--metric", "off-cpu", "--end", start + 10)["total"] == pytest.approx(10, abs=0.01)


def test_the_recordings_of_a_folder_keep_their_places_in_time(tmp_path):
    for minute in range(20):
        trace = Trace(minute)
        trace.process(0, "app")
        trace.code(0, "/app", 0x1000 * (minute + 1), "_start")
        trace.sample(5, [0x1000 * (minute + 1)], 2**minute)
        ended = calendar.timegm((2020, 1, 2, 10, minute, 30))
        os.utime(trace.save(tmp_path, f"{minute}.nettrace"), (ended, ended))
    saved(tmp_path, "not a recording", "notes.txt")
    saved(tmp_path, "", "newest.nettrace")
    total = 2**20 - 1
    assert folded(tmp_path) == {f"Process app (7) Args: app;Thread (7) CPU={total}ms;app!_start": total}
    assert report(tmp_path, "--start", 120_005, "--end", 180_005)["total"] == 4 + 8
    assert report(tmp_path, "--view", "events", "--start", 1_140_001)["rows"][0]["time"] == 1_140_005
    assert "also an input" in refusal(tmp_path, "-o", tmp_path / "3.nettrace")

    with (tmp_path / "9.nettrace").open("r+b") as damaged:
        damaged.seek(-4, os.SEEK_END)
        damaged.write(struct.pack("<I", 2 << 24))
    assert "9.nettrace: block at" in refusal(tmp_path)
    assert list(folded(tmp_path, "--start", 120_000, "--end", 130_000).values()) == [4]


def test_lost_events_are_shown(tmp_path):
    trace = Trace()
    trace.sample(1, [1])
    trace.sample(2, [1], lost=41)
    assert "41" in stackclew("report", trace.save(tmp_path), "--view", "trust").stdout


@pytest.fixture
def with_fields(tmp_path):
    trace = Trace()
    fields = [
        ("Small", [5]),
        ("Text", [18]),
        ("List", [19, 20]),
        ("Pair", [1, 1, 0, *sized(text("On") + bytes([26]))]),
        ("Far", [24, 23]),
    ]
    payload = b"\xfe" + wide("né \x1b") + b"\2\0" + varint(3, 4) + b"\1" + struct.pack("<HH", 0, 2) + b"hi"
    trace.event("Mine", 9, "Rich", 8, payload, fields=fields)
    trace.sample(3, [1], 5)
    return trace.save(tmp_path)


def test_events_are_listed_in_order_with_their_fields(with_fields):
    rows = report(with_fields, "--view", "events")["rows"]
    assert [(row["time"], row["pid"], row["event"]) for row in rows] == [(3, 7, "cpu"), (8, 7, "Rich")]
    fields = {"Small": -2, "Text": "né \\x1b", "List": "[-2, 2]", "Pair": "{On=true}", "Far": "hi"}
    assert rows[1]["fields"] == fields
    assert 'Mine/Rich Small=-2 Text="né \\x1b"' in stackclew("report", with_fields, "--view", "events").stdout
    assert (
        len(stackclew("report", with_fields, "--view", "events", "--format", "csv").stdout.splitlines()) == 3
    )


def test_arrays_that_all_point_at_the_same_bytes_end_quickly(tmp_path):
    trace, size = Trace(), 30000
    payload = struct.pack("<HH", 4, size) + struct.pack("<HH", 4 + size, size) * (size // 4) + bytes(size)
    for time in range(40):
        trace.event("Mine", 9, "Nested", time, payload, fields=[("Texts", [25, 25, 23])])
    done = stackclew("report", trace.save(tmp_path), "--view", "events", "--format", "json", timeout=20)
    assert [list(row["fields"]) for row in json.loads(done.stdout)["rows"]] == [["Bytes"]] * 40


@pytest.mark.parametrize(
    "options, count",
    [
        ("--inc-pats=^mine/;small=-2", 1),
        ("--exc-pats=Rich|cpu", 0),
        ("--start=4", 1),
        ("--thread=8", 0),
        ("--process=7", 2),
    ],
)
def test_events_are_filtered(with_fields, options, count):
    assert report(with_fields, "--view", "events", options)["count"] == count


def test_the_events_of_other_formats_are_their_samples():
    rows = report(DATA / "perf-script.txt", "--view", "events", "--inc-pats", "page-faults")["rows"]
    assert [row["fields"] for row in rows] == [{"Weight": 5, "Function": "app!_start"}]


class OldTrace:
    """Version 4, as the .NET runtime writes it."""

    def __init__(self):
        self.data = b"Nettrace" + struct.pack("<I", 20) + b"!FastSerialization.1"
        self.count = 0
        self.begin("Trace")
        self.data += clock() + struct.pack("<4i", 8, 42, 2, 1_000_000) + b"\6"

    def begin(self, name):
        self.data += b"\5\5\1" + struct.pack("<iii", 4, 4, len(name)) + name.encode() + b"\6"

    def block(self, name, body):
        self.begin(name)
        self.data += struct.pack("<i", len(body)) + bytes(-len(self.data) % 4) + body + b"\6"

    def row(self, block, metadata_id, stack_id, payload):
        row = (
            struct.pack("<IIQQIIQ32xI", metadata_id, self.count, 43, 43, 0, stack_id, 1, len(payload))
            + payload
        )
        self.block(block, EVENT_HEADER + struct.pack("<I", len(row)) + row + bytes(-len(row) % 4))

    def event(self, provider, event_id, payload, stack=(), tags=b""):
        self.count += 1
        described = struct.pack("<i", self.count) + wide(provider) + struct.pack("<i", event_id) + wide("")
        self.row("MetadataBlock", 0, 0, described + bytes(20) + tags)
        self.block("StackBlock", stack_block(self.count, stack, "Q"))
        self.row("EventBlock", self.count, self.count, payload)


def test_managed_frames_are_named_by_the_rundown(tmp_path):
    trace, rundown = OldTrace(), "Microsoft-Windows-DotNETRuntimeRundown"
    trace.event("Microsoft-DotNETCore-SampleProfiler", 0, struct.pack("<i", 2), [0x1000, 0x200F, 0x2010])
    for module, start, name in [(5, 0x1000, "Main"), (6, 0x2000, "Größe")]:
        method = struct.pack("<QQQIII", 1, module, start, 0x10, 0, 0) + wide("App.P", name, "void  (int32)")
        trace.event(rundown, 144, method)
    trace.event(rundown, 154, struct.pack("<QQII", 5, 0, 0, 0) + wide("C:\\bin\\My.App.dll", ""))
    trace.event("Microsoft-DotNETCore-EventPipe", 1, wide('"C:\\Program Files\\app.exe" -v'))
    stack = (
        'Process app (42) Args: "C:\\Program Files\\app.exe" -v;Thread (43);'
        "My.App!App.P.Main(int32);ManagedModule!App.P.Größe(int32);?!?"
    )
    assert folded(saved(tmp_path, trace.data + b"\1")) == {stack: 1}
    assert folded(saved(tmp_path, trace.data), warning="is truncated") == {stack: 1}
    rows = report(saved(tmp_path, trace.data + b"\1"), "--view", "events", "--inc-pats", "DCStopVerbose")[
        "rows"
    ]
    assert [row["fields"]["MethodName"] for row in rows] == ["Main", "Größe"]


def test_the_fields_of_version_5(tmp_path):
    def fields(*named_types):
        bodies = [wide(name) + kind for name, kind in named_types]
        return struct.pack("<i", len(bodies)) + b"".join(struct.pack("<i", 4 + len(b)) + b for b in bodies)

    def codes(*numbers):
        return struct.pack(f"<{len(numbers)}i", *numbers)

    described = fields(
        ("List", codes(19, 7)), ("Id", codes(17)), ("Pair", codes(1) + fields(("Half", codes(13))))
    )
    trace = OldTrace()
    payload = struct.pack("<Hhh", 2, -1, 2) + bytes(range(16)) + struct.pack("<f", 0.5)
    trace.event("Mine", 1, payload, tags=struct.pack("<iB", len(described), 2) + described)
    [row] = report(saved(tmp_path, trace.data + b"\1"), "--view", "events")["rows"]
    assert row["fields"] == {
        "List": "[-1, 2]",
        "Id": str(uuid.UUID(bytes_le=bytes(range(16)))),
        "Pair": "{Half=0.5}",
    }


def test_a_recording_keeps_its_warnings_and_refuses_an_outer_stack_that_is_not_there(tmp_path):
    trace = Trace()
    trace.event("Stackclew", 1, "Format", 0, varint(1), [1, 2])
    trace.event("Stackclew", 13, "Warning", 0, sized(b"mind the gap"), [3])
    trace.event("Stackclew", 11, "OuterStack", 0, varint(1000, 2000))
    assert not folded(trace.save(tmp_path, "whole"), warning="mind the gap")
    trace.event("Stackclew", 11, "OuterStack", 0, varint(999, 2000))
    assert "malformed" in refusal(trace.save(tmp_path))


def test_what_cannot_be_read_says_why(tmp_path):
    trace = Trace()
    assert "inside its header" in refusal(saved(tmp_path, trace.data[:30]))
    assert "version 7" in refusal(saved(tmp_path, trace.data.replace(b"\6", b"\7", 1)))
    assert ".netperf" in refusal(saved(tmp_path, OldTrace().data[8:]))
    offset = len(trace.data)
    trace.block(2, EVENT_HEADER + b"\xff" * 9)
    assert f"block at offset {offset:#x}" in refusal(trace.save(tmp_path))


def test_a_recording_of_format_1_still_opens():
    assert stackclew("export", DATA / "format-1.nettrace").stdout == (DATA / "format-1.folded").read_text()


def test_a_block_that_is_cut_short_gives_its_whole_events(tmp_path):
    data, whole = (DATA / "format-1.nettrace").read_bytes(), report(DATA / "format-1.nettrace")["total"]
    assert not folded(saved(tmp_path, data[:200]), warning="before the cut")
    stacks = folded(saved(tmp_path, data[: len(data) * 4 // 5]), warning="is truncated")
    assert 0 < sum(stacks.values()) < whole
    assert set(below_threads(stacks)) <= set(below_threads(folded(DATA / "format-1.nettrace")))


def test_a_recording_of_a_later_format_is_refused(tmp_path):
    trace = Trace()
    trace.event("Stackclew", 1, "Format", 0, varint(2))
    assert "use a newer one" in refusal(trace.save(tmp_path))
