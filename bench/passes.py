"""Times a schedule with and without each compiler pass, on two pinned ranks.

Run it after a build: python3 bench/passes.py
"""

import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from ccc_bench import CCC, time_call
from compare.commands import ROOT, CompareError, progress, run

SOURCES = [ROOT / "bench/passes.mlir", *sorted(ROOT.glob("schedules/allreduce/*.mlir"))]
ROUNDS = 21


class Experiment(NamedTuple):
    name: str
    schedule: str
    size: str
    flags: tuple[str, ...] = ()


EXPERIMENTS = [
    Experiment("inline", "composed", "4M"),
    Experiment("fuse", "ring", "1M"),
    Experiment("chunk", "wide", "4K"),
    Experiment("pipeline", "ring", "1M"),
    Experiment("channels", "tree", "1M", ("--channels", "2")),
    Experiment("protocols", "one_shot", "256"),
]


def compile_bundle(bundle: Path, *flags: str) -> Path:
    run([CCC, "compile", *SOURCES, "--ranks", "2", "-o", bundle, *flags])
    return bundle


def microseconds(collective: str, schedule: str, size: str, *flags: str | Path) -> float:
    arguments = [collective, "--ranks", "2", "--schedule", schedule, *flags]
    return time_call(arguments, size).microseconds


def time_without(experiment: Experiment, bundle: Path | None) -> float:
    if bundle:
        return microseconds("allreduce", experiment.schedule, experiment.size, "--bundle", bundle)
    # Calls must be inlined, so the alternative is to make them through the API.
    return sum(
        microseconds(each, "ring", experiment.size) for each in ("reduce_scatter", "allgather")
    )


def measure(experiment: Experiment, full: Path) -> str:
    name, schedule, size, flags = experiment
    progress(f"Timing {name}")
    lacking = None if name == "inline" else compile_bundle(full.with_stem(name), "--without", name)
    rounds = [
        (
            time_without(experiment, lacking),
            microseconds("allreduce", schedule, size, "--bundle", full, *flags),
        )
        for _ in range(ROUNDS)
    ]
    slow, fast = (statistics.median(times) for times in zip(*rounds, strict=True))
    return f"{name:10} {schedule:9} {size:>5} {slow:11.2f} {fast:9.2f} {slow / fast:5.2f}x"


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        try:
            full = compile_bundle(Path(folder) / "full.cccb")
            lines = [measure(experiment, full) for experiment in EXPERIMENTS]
        except CompareError as error:
            progress(f"error: {error}")
            return 1
    print("pass       allreduce bytes  without/us   with/us  gain", *lines, sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
