"""Medians and ratios, as a table or as JSON.

A ratio is the best peer's time over a contender's, so above 1 is faster.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

from .contenders import FLOOR, OURS, RANKS, TAIL, Cell, Samples, Variants, is_crowded


@dataclass(frozen=True)
class Result:
    cell: Cell
    samples: Mapping[str, Sequence[float]]

    def time(self, contender: str) -> float:
        return median(self.samples[contender])

    @property
    def best_peer(self) -> str:
        return min((name for name in self.samples if name not in (OURS, FLOOR)), key=self.time)

    @property
    def ratios(self) -> dict[str, float]:
        """Ours and, where there is one, the floor's."""
        best = self.time(self.best_peer)
        return {name: best / self.time(name) for name in (OURS, FLOOR) if name in self.samples}

    @property
    def quartile_ratio(self) -> float:
        """Ours, between lower quartiles.

        A virtual machine's cores may be near each other in some runs and far apart
        in others. A median can fall in either group; this nearly always in the first.
        """
        quartiles = {name: sorted(times)[len(times) // 4] for name, times in self.samples.items()}
        best = min(time for name, time in quartiles.items() if name not in (OURS, FLOOR))
        return best / quartiles[OURS]


def _by_collective(samples: Samples) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for cell, times in samples.items():
        groups.setdefault(cell.collective, []).append(Result(cell, times))
    return groups


def _mean_ratios(results: Sequence[Result]) -> dict[str, float]:
    return {
        name: geometric_mean(result.ratios[name] for result in results)
        for name in (OURS, FLOOR)
        if all(name in result.ratios for result in results)
    }


def format_size(size: int) -> str:
    for unit, shift in (("MiB", 20), ("KiB", 10)):
        if size % (1 << shift) == 0:
            return f"{size >> shift} {unit}"
    return f"{size} B"


def format_ranks(ranks: int) -> str:
    return f"{ranks} ranks that share cores" if is_crowded(ranks) else f"{ranks} pinned ranks"


def format_time(microseconds: float) -> str:
    return f"{microseconds:.{2 if microseconds < 100 else 0}f}"


def format_line(label: str, columns: Iterable[str]) -> str:
    return f"{label:>18}" + "".join(f"{column:>11}" for column in columns)


def _table(collective: str, results: Sequence[Result]) -> list[str]:
    names = list(results[0].samples)
    means = _mean_ratios(results)
    gains = [f"{name} gain" for name in means]
    lines = [format_line(collective, [*names, "best peer", *gains, "ccc at Q1"])]
    for result in results:
        times = [format_time(result.time(name)) for name in names]
        ratios = [f"{ratio:.2f}x" for ratio in (*result.ratios.values(), result.quartile_ratio)]
        lines.append(
            format_line(format_size(result.cell.size), [*times, result.best_peer, *ratios])
        )
    blanks = [""] * (len(names) + 1)
    at_quartile = geometric_mean(result.quartile_ratio for result in results)
    totals = [f"{mean:.2f}x" for mean in (*means.values(), at_quartile)]
    lines.append(format_line("geometric mean", [*blanks, *totals]))
    return lines


def _variant_lines(variants: Variants) -> list[str]:
    return [
        f"{format_size(cell.size):>18}    " + ", ".join(" ".join(pair) for pair in chosen.items())
        for cell, chosen in variants.items()
    ]


def as_text(
    samples: Samples,
    versions: Mapping[str, str],
    transport: str = "shm",
    variants: Variants | None = None,
    ranks: int = RANKS,
) -> str:
    groups = _by_collective(samples)
    results = [result for group in groups.values() for result in group if not result.cell.is_tail]
    rounds = len(results[0].samples[OURS])
    lines = [
        f"float32 on {format_ranks(ranks)} over {transport}; microseconds, the median of {rounds} "
        + ("round." if rounds == 1 else "interleaved rounds."),
        "A gain is the best peer's time over ccc's"
        + (" or the floor's." if FLOOR in results[0].samples else "."),
        "Q1 compares lower quartiles. If it differs much, the machine is noisy: add --rounds.",
        f"A table NAME{TAIL} compares the 99th percentiles of single calls.",
        "Peers: " + ", ".join(f"{name} {version}" for name, version in versions.items()),
    ]
    for collective, group in groups.items():
        lines += ["", *_table(collective, group)]
    if variants:
        lines += ["", "Each peer's best variant:", *_variant_lines(variants)]
    losses = [result for result in results if result.ratios[OURS] < 1]
    lines += [
        "",
        f"Geometric mean over all cells: {_mean_ratios(results)[OURS]:.2f}x",
        f"ccc loses {len(losses)} of {len(results)} cells" + (":" if losses else "."),
    ]
    lines += [
        f"  {loss.cell.collective} at {format_size(loss.cell.size)}: "
        f"{loss.ratios[OURS]:.2f}x of {loss.best_peer}"
        for loss in losses
    ]
    return "\n".join(lines)


def _cell_as_json(result: Result, variants: Variants | None) -> dict[str, object]:
    return {
        **result.cell._asdict(),
        "median_us": {name: result.time(name) for name in result.samples},
        "best_peer": result.best_peer,
        **({"variants": variants[result.cell]} if variants else {}),
        "gain": result.ratios,
        "lower_quartile_gain": result.quartile_ratio,
        "samples_us": result.samples,
    }


def as_json(
    samples: Samples,
    versions: Mapping[str, str],
    transport: str = "shm",
    variants: Variants | None = None,
    ranks: int = RANKS,
) -> str:
    groups = _by_collective(samples)
    results = [result for group in groups.values() for result in group if not result.cell.is_tail]
    document = {
        "ranks": ranks,
        "transport": transport,
        "versions": versions,
        "cells": [_cell_as_json(result, variants) for result in results],
        "p99_cells": [
            _cell_as_json(Result(cell, times), variants)
            for cell, times in samples.items()
            if cell.is_tail
        ],
        "geometric_mean_gain": {
            name: _mean_ratios(group) for name, group in {**groups, "all": results}.items()
        },
        "losses": [result.cell._asdict() for result in results if result.ratios[OURS] < 1],
    }
    return json.dumps(document, indent=2)
