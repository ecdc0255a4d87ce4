"""Recursion through map(), so that the native stack grows with the Python stack."""

import json
import time


def nested(depth: int) -> int:
    size = len(json.dumps(list(range(200))))
    return size + sum(map(nested, [depth - 1])) if depth else size


while time.process_time() < 1.5:
    nested(300)
