"""The profiles that the viewer's benchmarks read."""

from pathlib import Path

from measure import BUILD, STACKCLEW, cost_of

MILLION = 1_000_000
STACKS = 100_000
COMPILED = """#include <bits/stdc++.h>
int main(int, char **argv) { return std::regex_search(argv[1], std::regex(argv[2])); }
"""


def generate(folder: Path, samples: int, stacks: int = STACKS) -> Path:
    path = folder / f"{samples}-{stacks}.nettrace"
    cost_of([BUILD / "bench/views/views_generate", str(samples), str(stacks), path])
    return path


def record_compiler(folder: Path, compiler: str, hertz: int) -> Path:
    (folder / "regex.cc").write_text(COMPILED)
    path = folder / "compiler.nettrace"
    cost_of(
        [STACKCLEW, "record", "-F", str(hertz), "-o", path, "--", compiler, "-O2", "-c", "regex.cc"], folder
    )
    return path


def converted(path: Path, to: str, suffix: str) -> Path:
    cost_of([STACKCLEW, "export", path, "--format", to, "-o", path.with_suffix(suffix)])
    return path.with_suffix(suffix)
