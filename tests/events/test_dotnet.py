"""Attaching to a real .NET program, which was started with no settings for profilers."""

import json
import os
import shutil
from pathlib import Path

import pytest

from events.scenes import PROGRAMS, record
from harness import run
from record.recording import needs_root, started, whole_share

DOTNET = shutil.which("dotnet") or shutil.which("dotnet", path=os.environ.get("DOTNET_ROOT", ""))
pytestmark = [needs_root, pytest.mark.skipif(not DOTNET, reason="needs a .NET SDK on PATH or in DOTNET_ROOT")]


@pytest.fixture(scope="module")
def assembly(tmp_path_factory):
    folder, root = tmp_path_factory.mktemp("dotnet"), Path(DOTNET).resolve().parent
    framework = max(root.glob("shared/Microsoft.NETCore.App/*"))
    names = ("System.Private.CoreLib", "System.Runtime", "System.Console")
    references = [f"-r:{framework / name}.dll" for name in names]
    compiler = max(root.glob("sdk/*/Roslyn/bincore/csc.dll"))
    run(DOTNET, compiler, "-optimize", *references, PROGRAMS / "Attach.cs", cwd=folder)
    settings = {"runtimeOptions": {"framework": {"name": framework.parent.name, "version": framework.name}}}
    (folder / "Attach.runtimeconfig.json").write_text(json.dumps(settings))
    return folder / "Attach.exe"


def share_with(stacks, text):
    return sum(n for stack, n in stacks.items() if any(text in f for f in stack.frames)) / stacks.total()


def test_attaching_names_compiled_and_precompiled_code_and_leaves_nothing(assembly, tmp_path):
    # Without tiers, precompiled code is never compiled again.
    environment = {**os.environ, "DOTNET_TieredCompilation": "0", "TMPDIR": str(tmp_path)}
    with started(DOTNET, assembly, env=environment) as process:
        assert process.stdout.readline() == "ready\n"
        unasked = record("--pid", process.pid, "--duration", 0.3).stacks("cpu")
        assert share_with(unasked, "Attach::Parse") == 0
        for _ in range(2):
            stacks = record("--pid", process.pid, "--duration", 1.5, asks_runtimes=True).stacks("cpu")
            assert share_with(stacks, "Attach::Parse") > 0.9
            assert share_with(stacks, "System.Version::ParseVersion") > 0.5
            assert whole_share(stacks) > 0.9
            assert not [
                *Path("/tmp").glob(f"perf*-{process.pid}.map"),
                *Path("/tmp").glob(f"jit-{process.pid}.dump"),
            ]
        assert process.poll() is None
