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
from .contenders import PEERS, RANKS, Cell, Contender, run_benchmark
from .report import format_line, format_size, format_time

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
    peer: Contender, collectives: Sequence[str], sizes: Sequence[int], **settings: str
) -> dict[Cell, Pair]:
    output = run_benchmark(peer.preloaded(**PAIRED, **settings), collectives, sizes)
    pairs = parse_pairs(output)
    if set(pairs) != {Cell(name, size) for name in collectives for size in sizes}:
        raise CompareError(f"{peer.name} did not time every size:\n{output}")
    return pairs


def measure(
    peers: Sequence[str], collectives: Sequence[str], sizes: Sequence[int], rounds: int
) -> Pairs:
    pairs: Pairs = {
        Cell(name, size): {peer: [] for peer in peers} for name in collectives for size in sizes
    }
    for index in range(rounds):
        progress(f"Round {index + 1} of {rounds}")
        for peer in peers:
            for cell, pair in time_pairs(PEERS[peer], collectives, sizes).items():
                pairs[cell][peer].append(pair)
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


def as_text(pairs: Pairs, versions: Mapping[str, str]) -> str:
    lines = [
        f"float32 on {RANKS} pinned ranks. A gain is a peer's time over ccc's in the same run;",
        "each is the median of the rounds, as is ccc's time in microseconds.",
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
    losses = sum(_least_gain(by_peer) < 1 for by_peer in pairs.values())
    return "\n".join([*lines, "", f"ccc loses {losses} of {len(pairs)} cells."])


def as_json(pairs: Pairs, versions: Mapping[str, str], transport: str = "shm") -> str:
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
        "ranks": RANKS,
        "transport": transport,
        "versions": versions,
        "cells": cells,
        "geometric_mean_gain": _mean_gains(pairs),
    }
    return json.dumps(document, indent=2)
