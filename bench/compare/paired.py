"""ccc against each peer within one process, a batch of each in turn.

A virtual machine's cores may be near each other in one run and far apart in the next.
Only times from the same run are then comparable.
"""

import json
import re
from collections.abc import Mapping, Sequence
from statistics import geometric_mean, median
from typing import NamedTuple

from .commands import CompareError, progress
from .contenders import RANKS, TAIL, Cell, Contender, Request, cells_of, run_benchmark
from .report import format_line, format_ranks, format_size, format_time

PAIRED = {"LATENCY_PAIRED": "1"}


class Pair(NamedTuple):
    """Microseconds."""

    ours: float
    peer: float


# One for each round, by peer.
Pairs = dict[Cell, dict[str, list[Pair]]]


def parse_pairs(output: str) -> dict[Cell, Pair]:
    lines = re.findall(r"^(\w+) (\d+) (\d+\.\d+) (\d+\.\d+)$", output, re.MULTILINE)
    return {Cell(name, int(size)): Pair(float(a), float(b)) for name, size, a, b in lines}


def time_pairs(
    both: Contender, collectives: Sequence[str], sizes: Sequence[int]
) -> dict[Cell, Pair]:
    """`both` is ccc beside a peer, with the settings PAIRED."""
    output = run_benchmark(both, collectives, sizes)
    pairs = parse_pairs(output)
    if set(pairs) != set(cells_of(collectives, sizes)):
        raise CompareError(f"{both.program} did not time every size:\n{output}")
    return pairs


def measure(request: Request) -> Pairs:
    pairs: Pairs = {
        cell: {peer.name: [] for peer in request.peers}
        for cell in cells_of(request.collectives, request.sizes)
    }
    for index in range(request.rounds):
        progress(f"Round {index + 1} of {request.rounds}")
        for peer in request.peers:
            both = request.ours_beside(peer, **PAIRED)
            for cell, pair in time_pairs(both, request.collectives, request.sizes).items():
                pairs[cell][peer.name].append(pair)
    return pairs


def gain_over(runs: Sequence[Pair]) -> float:
    return median(pair.peer / pair.ours for pair in runs)


def _gains(by_peer: Mapping[str, Sequence[Pair]]) -> dict[str, float]:
    return {name: gain_over(runs) for name, runs in by_peer.items()}


def _least_gain(by_peer: Mapping[str, Sequence[Pair]]) -> float:
    return min(_gains(by_peer).values())


def _mean_gains(pairs: Pairs) -> dict[str, float]:
    return {
        name: geometric_mean(_least_gain(pairs[cell]) for cell in pairs if cell.collective == name)
        for name in dict.fromkeys(cell.collective for cell in pairs)
    }


def _overall_gain(pairs: Pairs) -> float:
    return geometric_mean(_least_gain(pairs[cell]) for cell in pairs if not cell.is_tail)


def as_text(pairs: Pairs, versions: Mapping[str, str], ranks: int = RANKS) -> str:
    lines = [
        f"float32 on {format_ranks(ranks)}. A gain is a peer's time over ccc's in the same run;",
        "each is the median of the rounds, as is ccc's time in microseconds.",
        f"A table NAME{TAIL} compares the 99th percentiles of single calls.",
        "Peers: " + ", ".join(f"{name} {version}" for name, version in versions.items()),
    ]
    peers = list(next(iter(pairs.values())))
    for collective, mean in _mean_gains(pairs).items():
        lines += ["", format_line(collective, ["ccc", *peers, "least gain"])]
        for cell, by_peer in pairs.items():
            if cell.collective == collective:
                time = format_time(median(pair.ours for runs in by_peer.values() for pair in runs))
                gains = [
                    f"{gain:.2f}x" for gain in (*_gains(by_peer).values(), _least_gain(by_peer))
                ]
                lines.append(format_line(format_size(cell.size), [time, *gains]))
        lines.append(format_line("geometric mean", [""] * (len(peers) + 1) + [f"{mean:.2f}x"]))
    least = {cell: _least_gain(by_peer) for cell, by_peer in pairs.items() if not cell.is_tail}
    losses = [
        f"  {cell.collective} at {format_size(cell.size)}: {gain:.2f}x"
        for cell, gain in least.items()
        if gain < 1
    ]
    lines += [
        "",
        f"Geometric mean over all cells: {_overall_gain(pairs):.2f}x",
        f"ccc loses {len(losses)} of {len(least)} cells" + (":" if losses else "."),
    ]
    return "\n".join(lines + losses)


def as_json(
    pairs: Pairs, versions: Mapping[str, str], transport: str = "shm", ranks: int = RANKS
) -> str:
    cells = [
        {
            **cell._asdict(),
            "median_us": {
                "ccc": median(pair.ours for runs in by_peer.values() for pair in runs),
                **{name: median(pair.peer for pair in runs) for name, runs in by_peer.items()},
            },
            "gain": _gains(by_peer),
            "least_gain": _least_gain(by_peer),
            "samples_us": {
                name: [pair._asdict() for pair in runs] for name, runs in by_peer.items()
            },
        }
        for cell, by_peer in pairs.items()
    ]
    document = {
        "ranks": ranks,
        "transport": transport,
        "versions": versions,
        "cells": [cell for cell in cells if not str(cell["collective"]).endswith(TAIL)],
        "p99_cells": [cell for cell in cells if str(cell["collective"]).endswith(TAIL)],
        "geometric_mean_gain": {**_mean_gains(pairs), "all": _overall_gain(pairs)},
    }
    return json.dumps(document, indent=2)
