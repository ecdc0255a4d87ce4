"""rounds.py N: ordinary Python work, about a second for each N."""

import json
import random
import re
import sys


def one_round(rng: random.Random) -> int:
    rows = [{"id": i, "name": f"row {rng.random()}", "tags": list(range(i % 7))} for i in range(5000)]
    text = json.dumps(sorted(rows, key=lambda row: str(row["name"])))
    return sum(len(re.findall(r"\d+", row["name"])) for row in json.loads(text))


generator = random.Random(1)
for _ in range(110 * int(sys.argv[1])):
    one_round(generator)
