"""ccc against Gloo within PyTorch, a batch of each in turn, with ranks pinned and free."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

from .commands import ROOT, CompareError, progress, run
from .contenders import RANKS, TIMEOUT_SECONDS, Cell, interleave
from .paired import Pair, Pairs, gain_over, parse_pairs
from .report import format_line, format_size, format_time

# Gloo has threads of its own, so either may suit it better.
PLACEMENTS = ("pinned", "free")


class Findings(NamedTuple):
    version: str
    # By placement.
    pairs: Pairs


def prepare(python: str) -> str:
    if not python:
        progress("Installing PyTorch, unless it is there")
        run(["scripts/setup-torch"])
    progress("Building ccc")
    run(["cmake", "--preset", "default"])
    run(["cmake", "--build", "build", "--target", "ccc-python"])
    return python or str(ROOT / ".cache" / "torch" / "bin" / "python")


def measure(python: str, sizes: Sequence[int], rounds: int) -> Findings:
    path = os.pathsep.join(str(ROOT / folder) for folder in ("build/python", "examples"))
    environment = {"PYTHONPATH": path, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    # Without bytecode, each import of PyTorch takes ten times as long.
    environment["PYTHONDONTWRITEBYTECODE"] = ""
    pairs: Pairs = defaultdict(lambda: defaultdict(list))
    for placement in interleave(PLACEMENTS, rounds):
        command = [python, "bench/torch_latency.py", placement, *map(str, sizes)]
        output = run(command, environment, TIMEOUT_SECONDS).stdout
        found, version = parse_pairs(output), re.search(r"^torch (\S+)", output, re.MULTILINE)
        if len(found) != len(sizes) + 1 or not version:
            raise CompareError(f"PyTorch did not time every size:\n{output}")
        for cell, pair in found.items():
            pairs[cell][placement].append(pair)
    assert version
    return Findings(version[1], pairs)


def _best_for_gloo(runs: Mapping[str, Sequence[Pair]]) -> str:
    return min(runs, key=lambda placement: median(pair.peer for pair in runs[placement]))


def _medians(runs: Sequence[Pair]) -> dict[str, float]:
    return {
        "ccc": median(pair.ours for pair in runs),
        "gloo": median(pair.peer for pair in runs),
    }


def _label(cell: Cell) -> str:
    return "DDP step" if cell.collective == "ddp" else format_size(cell.size)


def as_text(findings: Findings) -> str:
    lines = [
        f"PyTorch {findings.version}: dist.all_reduce of float32 on {RANKS} ranks, and the step of "
        "examples/ddp.py.",
        "Times are microseconds. A gain is Gloo's time over ccc's in the same run; each is the",
        "median of the rounds. The last column is that of the placement in which Gloo is faster.",
        "",
        format_line("", [word for each in PLACEMENTS for word in (each, "", "")]).rstrip(),
        format_line("", [*(["ccc", "Gloo", "gain"] * len(PLACEMENTS)), "gain"]),
    ]
    losses = 0
    for cell, runs in findings.pairs.items():
        columns = []
        for placement in PLACEMENTS:
            columns += [format_time(median(side)) for side in zip(*runs[placement], strict=True)]
            columns.append(f"{gain_over(runs[placement]):.2f}x")
        gain = gain_over(runs[_best_for_gloo(runs)])
        losses += gain < 1
        lines.append(format_line(_label(cell), [*columns, f"{gain:.2f}x"]))
    return "\n".join([*lines, "", f"ccc loses {losses} of {len(findings.pairs)} cells."])


def as_json(findings: Findings) -> str:
    cells = [
        {
            **cell._asdict(),
            "placement": _best_for_gloo(runs),
            "median_us": _medians(runs[_best_for_gloo(runs)]),
            "gain": gain_over(runs[_best_for_gloo(runs)]),
            "samples_us": {name: [pair._asdict() for pair in each] for name, each in runs.items()},
        }
        for cell, runs in findings.pairs.items()
    ]
    document = {"ranks": RANKS, "versions": {"torch": findings.version}, "cells": cells}
    return json.dumps(document, indent=2)
