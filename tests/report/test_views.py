"""Every view of random profiles under random filters, against the rules written out sample by sample."""

import json
import random
from collections import defaultdict

import pytest
from harness import stackclew

NAMES = [f"/lib/{module}!{function}" for module in ("app", "libx", "liby") for function in "abcd"]
NUMBERS = ("inclusive", "exclusive", "inclusive_count", "exclusive_count", "folded")


def short(name):
    return name.removeprefix("/lib/")


def grouped(name, query):
    """The name that filters see, and what must be equal for two frames to merge."""
    if query.get("entry", "none") in name:
        return f"E <<{short(name)}>>", "E"
    return ("G", "G") if query.get("group", "none") in name else (name, name)


def filtered(stack, query):
    kept, last, folded, included = [], None, False, "include" not in query
    for depth, frame in enumerate(stack):
        name, identity = grouped(frame, query)
        if query.get("exclude", "none") in name:
            return None
        if depth and query.get("fold", "none") in name:
            folded = True
        elif identity != last:
            kept.append(short(name))
            last, folded = identity, False
            included |= query.get("include", "none") in name
    return (("ROOT", *kept), folded) if included else None


def fold_small(samples, percent):
    threshold = abs(sum(weight for _, _, weight, _ in samples)) * percent / 100
    nodes, names = defaultdict(int), defaultdict(int)
    for stack, _, weight, _ in samples:
        for depth in range(len(stack)):
            nodes[stack[: depth + 1]] += weight
        for name in set(stack):
            names[name] += weight
    for stack, folded, weight, time in samples:
        small = [
            depth
            for depth in range(1, len(stack))
            if abs(nodes[stack[: depth + 1]]) < threshold and abs(names[stack[depth]]) < threshold
        ]
        yield (stack[: small[0]], True, weight, time) if small else (stack, folded, weight, time)


def shares(view, stack, focus):
    """Each row that a stack adds to, with its fraction and whether that is exclusive."""
    leaf = len(stack) - 1
    places = [depth for depth, name in enumerate(stack) if name == focus]
    if view == "by-name":
        return [((name,), 1, name == stack[leaf]) for name in set(stack)]
    if view == "caller-callee":
        neighbours = (("caller", -1, 0), ("focus", 0, 0), ("callee", 1, 1))
        return [
            ((relation, stack[place + step]), 1 / len(places), place + own == leaf)
            for place in places
            for relation, step, own in neighbours
            if 0 <= place + step <= leaf
        ]
    if view == "tree":
        path, own = stack, leaf
    elif view == "inverted":
        path, own = ("ROOT", *stack[:0:-1]), min(leaf, 1)
    elif not places:
        return []
    elif view == "callees":
        path, own = stack[places[-1] :], leaf - places[-1]
    else:
        path, own = stack[places[-1] :: -1], 0 if places[-1] == leaf else None
    return [(path[: depth + 1], 1, depth == own) for depth in range(len(path))]


def expected_rows(view, samples, focus):
    sums, times = defaultdict(lambda: [0] * len(NUMBERS)), defaultdict(list)
    for stack, folded, weight, time in samples:
        for key, fraction, own in shares(view, stack, focus):
            parts = (weight, weight * own, 1, own, weight * own * folded)
            sums[key] = [known + fraction * part for known, part in zip(sums[key], parts)]
            times[key].append(time)
    return {key: pytest.approx([*sums[key], min(times[key]), max(times[key])]) for key in sums}


def reported_rows(report):
    rows, path = {}, ()
    for row in report["rows"]:
        path = (*path[: row.get("depth", 0)], row["name"])
        key = (row["relation"], row["name"]) if "relation" in row else path
        assert key not in rows
        rows[key] = [row[number] for number in (*NUMBERS, "first", "last")]
    return rows


def random_query(rng):
    choices = {
        "entry": "libx!",
        "group": rng.choice(["liby!", "!a"]),
        "fold": rng.choice(["!b", "app!"]),
        "include": "!c",
        "exclude": "app!d",
        "percent": rng.choice([5, 30]),
        "range": (20, 70),
    }
    return {name: value for name, value in choices.items() if rng.random() < 0.4}


def options_for(query):
    rules = [query[kind] + arrow for kind, arrow in (("entry", "=>E"), ("group", "->G")) if kind in query]
    start, end = query.get("range", (0, 100))
    return [
        f"--group-pats={';'.join(rules)}",
        f"--fold-pats={query.get('fold', '')}",
        f"--inc-pats={query.get('include', '')}",
        f"--exc-pats={query.get('exclude', '')}",
        f"--fold-pct={query.get('percent', 0)}",
        f"--start={start}",
        f"--end={end}",
    ]


@pytest.mark.parametrize("seed", range(25))
def test_views_follow_the_rules(seed, tmp_path):
    rng = random.Random(seed)
    stacks = [[]]
    for _ in range(60):
        base = rng.choice(stacks)
        stacks.append(base[: rng.randint(0, len(base))] + rng.choices(NAMES, k=rng.randint(0, 4)))
    lightest = -3 * (seed % 2)  # Fold % takes another way where no weight is negative.
    raw = [(rng.choice(stacks), rng.randint(lightest, 12), rng.randint(0, 100)) for _ in range(150)]
    path = tmp_path / "random.perfView.json"
    listed = [{"Time": time, "Metric": weight, "Stack": stack[::-1]} for stack, weight, time in raw]
    path.write_text(json.dumps({"StackSource": {"Samples": listed}}))

    query = random_query(rng)
    start, end = query.get("range", (0, 100))
    kept = [(filtered(stack, query), weight, time) for stack, weight, time in raw if start <= time <= end]
    samples = [(*left, weight, time) for left, weight, time in kept if left]
    samples = list(fold_small(samples, query.get("percent", 0)))
    focus = rng.choice(rng.choice(samples)[0])
    for view in ("by-name", "tree", "inverted", "caller-callee", "callers", "callees"):
        options = options_for(query) + ["--focus", focus] * view.startswith("calle")
        report = json.loads(stackclew("report", path, "--view", view, "--format=json", *options).stdout)
        assert (report["total"], report["count"]) == (sum(sample[2] for sample in samples), len(samples))
        assert reported_rows(report) == expected_rows(view, samples, focus), (view, query, focus)
