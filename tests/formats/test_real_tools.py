"""Files that Go and Node write, and our pprof files in Go's reader."""

import ast
import gzip
import json
import re
from collections import Counter, defaultdict

import pytest
from formats.profiles import DATA, by_function, folded, report, saved
from harness import ROOT, run, stackclew


def pprof(*arguments):
    return run("go", "tool", "pprof", "-symbolize=none", *arguments).stdout


def pprof_top(path, unit, *options):
    """The total and each function's own weight."""
    text = pprof("-top", "-nodefraction=0", "-nodecount=0", f"-unit={unit}", *options, path)
    rows = re.findall(
        r"^ *(\d+)\w* +\S+% +\S+% +\S+ +\S+% +(.*?)(?: \((?:partial-)?inline\))?$", text, re.MULTILINE
    )
    return int(re.search(r"of (\d+)\w* total", text)[1]), {name: int(own) for own, name in rows if int(own)}


@pytest.fixture(scope="module")
def go_profiles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    run("go", "build", DATA.parent / "programs/profiled.go", cwd=folder)
    run(folder / "profiled", folder)
    return folder


@pytest.mark.parametrize(
    "name, metric, unit",
    [
        ("cpu", None, "ms"),
        ("cpu", "samples", "count"),
        ("heap", None, "B"),
        ("heap", "alloc_objects", "count"),
    ],
)
def test_go_profiles_read_as_in_go(go_profiles, name, metric, unit):
    ours = by_function(go_profiles / name, *(["--metric", metric] if metric else []), column="exclusive")
    assert ours == pprof_top(go_profiles / name, unit, *([f"-sample_index={metric}"] if metric else []))
    assert ours[0] > 0


@pytest.mark.parametrize(
    "name, metric, unit",
    [
        ("heap", "inuse_space", "B"),
        ("heap", "alloc_objects", "count"),
        ("block", "delay", "ns"),
        ("block", "contentions", "count"),
        ("goroutine", "goroutine", "count"),
    ],
)
def test_go_text_profiles_read_as_in_go(go_profiles, name, metric, unit):
    path = go_profiles / f"{name}.txt"
    options = [
        "-top",
        "-nodefraction=0",
        f"-unit={unit}",
        f"-sample_index={metric}",
        go_profiles / "profiled",
    ]
    theirs = run("go", "tool", "pprof", *options, path).stdout
    [total] = re.findall(r"of (\d+)\w* total", theirs)
    [in_main] = re.findall(r"(\d+)\w* +\S+% +main.main$", theirs, re.MULTILINE)
    ours, inclusive = by_function(path, "--metric", metric, column="inclusive")
    scale, rounding = (1e6, 10) if unit == "ns" else (1, 0)  # pprof cuts each sample to a nanosecond.
    assert [ours * scale, inclusive["main.main"] * scale] == pytest.approx(
        [int(total), int(in_main)], abs=rounding
    )


def test_go_reads_its_profile_back_with_the_same_stacks(go_profiles, tmp_path):
    def traces(path):
        samples = pprof("-lines", "-top", "-cum", "-nodefraction=0", "-nodecount=0", "-unit=ms", path)
        return sorted(re.sub(r"\S+%", "", line).split() for line in samples.partition("cum%")[2].splitlines())

    stackclew("export", go_profiles / "cpu", "-o", tmp_path / "out.pb.gz")
    assert traces(tmp_path / "out.pb.gz") == traces(go_profiles / "cpu")


def test_a_truncated_go_profile_keeps_its_samples(go_profiles, tmp_path):
    whole = gzip.decompress((go_profiles / "cpu").read_bytes())
    stacks = folded(saved(tmp_path, whole[:-3]), warning="is truncated")
    assert sum(stacks.values()) == report(go_profiles / "cpu")["total"]


def test_mangled_names_read_as_in_go(tmp_path):
    text = """
        sample_type { type: 1 } string_table: ["", "calls", "_ZN6shapes5tallyEi", "main.cold"]
        function { id: 1 name: 2 system_name: 2 } location { id: 1 line { function_id: 1 } }
        function { id: 2 name: 3 system_name: 3 } location { id: 2 line { function_id: 2 } }
        sample { location_id: 1 value: 3 } sample { location_id: 2 value: 4 }
    """
    schema = ["-I", ROOT / "src/formats", "--encode=pprof.Profile", "pprof.proto"]
    path = saved(tmp_path, run("protoc", *schema, input=text.encode(), text=False).stdout)
    assert folded(path) == {"shapes::tally": 3, "main.cold": 4}
    assert re.search(r" shapes::tally$", run("go", "tool", "pprof", "-top", path).stdout, re.MULTILINE)


def test_go_reads_a_recording(tmp_path):
    source, path = DATA / "format-1.nettrace", tmp_path / "out.pb.gz"
    stackclew("export", source, "-o", path)
    total, own = by_function(source, column="exclusive")
    assert pprof_top(path, "ms") == (total, own)
    raw = pprof("-raw", path)
    assert re.search(r"^1: .* \S+/workload [0-9a-f]{40} \[FN\]", raw, re.MULTILINE)
    assert re.search(r" M=1 main \S*workload\.c:\d+", raw)
    assert "(inline)" in pprof("-top", "-nodefraction=0", path)
    assert {"pid", "tid", "process"} <= set(re.findall(r"(\w+): Total", pprof("-tags", path)))


def test_a_profile_from_node(tmp_path):
    script = saved(tmp_path, "function spin() { for (let i = 0; i < 1e8; i++); }\nspin();\n", "app.js")
    run("node", "--cpu-prof", "--cpu-prof-name=app.cpuprofile", script, cwd=tmp_path)
    raw = json.loads((tmp_path / "app.cpuprofile").read_text())
    result = report(tmp_path / "app.cpuprofile")
    [spin] = [row for row in result["rows"] if row["name"] == "app.js!spin"]
    ids = {node["id"] for node in raw["nodes"] if node["callFrame"]["functionName"] == "spin"}
    assert result["count"] == len(raw["samples"])
    assert spin["exclusive_count"] == sum(sample in ids for sample in raw["samples"]) > 0
    assert result["total"] == pytest.approx(
        (raw["endTime"] - raw["startTime"] - raw["timeDeltas"][0]) / 1e3, abs=1
    )


def decoded_otlp(path):
    """A request as nested dictionaries, whose values are lists. A field outside the schema fails."""
    schema = ROOT / "src/formats"
    with path.open() as request:
        text = run("protoc", "-I", schema, "--decode=otlp.Request", "otlp.proto", stdin=request).stdout
    open_messages = [defaultdict(list)]
    for line in map(str.strip, text.splitlines()):
        assert not line[0].isdigit()
        if line == "}":
            open_messages.pop()
        elif line.endswith("{"):
            open_messages[-1][line.split()[0]].append(defaultdict(list))
            open_messages.append(open_messages[-1][line.split()[0]][-1])
        else:
            key, value = line.split(": ", 1)
            open_messages[-1][key].append(ast.literal_eval(value))
    return open_messages[0]


def test_protoc_reads_an_otlp_request(tmp_path):
    source, path = DATA / "format-1.nettrace", tmp_path / "out.otlp"
    stackclew("export", source, "-o", path, "--label", "service.name=a=b")
    request = decoded_otlp(path)
    [tables], [resource] = request["dictionary"], request["resource_profiles"]
    [profile] = resource["scope_profiles"][0]["profiles"]
    assert resource["resource"] == [
        {"attributes": [{"key": ["service.name"], "value": [{"string_value": ["a=b"]}]}]}
    ]
    assert not any(
        tables[f"{name}_table"][0] for name in "mapping location function string attribute stack".split()
    )

    def entry(table, indexes):
        return tables[f"{table}_table"][indexes[0]]

    own = Counter()
    [start], [duration] = profile["time_unix_nano"], profile["duration_nano"]
    for sample in profile["samples"]:
        leaf = entry("location", entry("stack", sample["stack_index"])["location_indices"])
        function = entry("function", leaf["lines"][0]["function_index"])
        own[entry("string", function["name_strindex"])] += sum(sample["values"]) / 1e6
        assert [start <= time < start + duration for time in sample["timestamps_unix_nano"]] == [True] * len(
            sample["values"]
        )
        keys = [entry("string", entry("attribute", [i])["key_strindex"]) for i in sample["attribute_indices"]]
        assert {"process.pid", "thread.id"} <= set(keys)
    assert own == by_function(source, column="exclusive")[1]
