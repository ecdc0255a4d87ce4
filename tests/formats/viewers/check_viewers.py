"""Exports in the viewers that they are for, with no network. `make test-viewers` runs this."""

import base64
import html
import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest
from formats.profiles import DATA, by_function, report
from harness import run, stackclew

MODULES = Path(__file__).parent / "node_modules"
RECORDING = DATA / "format-1.nettrace"
WITHOUT_NETWORK = ["unshare", "--map-root-user", "--net"]


def speedscope_table(folder, path):
    """Each function's total and own weight in the Sandwich view, as numbers without their unit."""
    loader = folder / "load.js"
    loader.write_text(
        f"speedscope.loadFileFromBase64('{path.name}', '{base64.b64encode(path.read_bytes()).decode()}')"
    )
    page = (MODULES / "speedscope/dist/release/index.html").as_uri()
    browser = [
        "chromium",
        "--headless",
        "--no-sandbox",
        f"--user-data-dir={folder}/browser",
        "--window-size=1200,3000",
    ]
    url = f"{page}#localProfilePath={loader}&view=sandwich"
    document = run(*WITHOUT_NETWORK, *browser, "--virtual-time-budget=20000", "--dump-dom", url).stdout
    table = {}
    for row in re.findall(r"<tr\b.*?</tr>", document):
        cells = [html.unescape(re.sub(r"<[^>]*>", "", cell)) for cell in re.findall(r"<td\b.*?</td>", row)]
        if cells:
            table[cells[2].split("!")[-1]] = [float(re.match(r"[\d.]+", cell)[0]) for cell in cells[:2]]
    return table


@pytest.mark.parametrize("name", ["speedscope", "folded"])
def test_speedscope_agrees_with_report(tmp_path, name):
    [thread, *_] = (row["name"] for row in report(RECORDING, "--view", "tree")["rows"] if row["depth"] == 2)
    selection = [RECORDING, "--thread", re.search(r"\d+", thread)[0]]
    stackclew("export", *selection, "--format", name, "-o", tmp_path / "profile")
    table = speedscope_table(tmp_path, tmp_path / "profile")
    total, own = by_function(*selection, column="exclusive")
    assert {function: weights[1] for function, weights in table.items() if weights[1]} == own
    assert sum(weights[1] for weights in table.values()) == total
    assert table["main"][0] == by_function(*selection, column="inclusive")[1]["main"]


def test_the_firefox_profiler_agrees_with_report(tmp_path):
    version = run("node", "--version").stdout.strip()
    if int(version[1:].split(".")[0]) < 24:
        pytest.skip(f"the Firefox Profiler's command line needs Node 24, not {version}")
    stackclew("export", RECORDING, "--format", "firefox", "-o", tmp_path / "profile.json")
    thread_count = len(json.loads((tmp_path / "profile.json").read_text())["threads"])
    commands = ["ip link set lo up", "profiler-cli load profile.json"]
    commands += [
        f"profiler-cli thread functions --thread t-{n} --limit 0 --json >{n}.out" for n in range(thread_count)
    ]
    environment = {
        **os.environ,
        "PATH": f"{MODULES}/.bin:{os.environ['PATH']}",
        "PROFILER_CLI_SESSION_DIR": str(tmp_path),
        "PROFILER_CLI_NO_SYMBOLICATE": "1",
    }
    script = " && ".join(commands) + "; status=$?; profiler-cli stop; exit $status"
    run(*WITHOUT_NETWORK, "sh", "-c", script, cwd=tmp_path, env=environment)
    for theirs, ours in [("selfSamples", "exclusive"), ("totalSamples", "inclusive")]:
        sums = Counter()
        for path in tmp_path.glob("*.out"):
            for function in json.loads(path.read_text())["functions"]:
                sums[function["name"]] += function[theirs]
        assert +sums == pytest.approx(by_function(RECORDING, column=ours)[1])
