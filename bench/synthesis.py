"""The results in docs/synthesis.md: what `ccc synth` finds, and how it does in the simulator.

The exit status is 1 if a schedule stays below 99% of the simulator's lower bound.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from ccc_bench import CCC
from compare.commands import run

JOBS = (
    ("dgx-1", 1),
    ("dgx-a100", 1),
    ("dgx-h100", 1),
    ("mi250x", 1),
    ("mi300x", 1),
    ("dgx-a100", 2),
)
COLLECTIVES = ("allgather", "reduce_scatter", "allreduce", "broadcast")
GOAL = 0.99


def measure(topology: str, nodes: int, sizes: list[str], folder: Path) -> float:
    """Prints a line for each collective, and returns the least share at the last size."""
    job = ["--topology", topology, "--nodes", str(nodes)]
    found = {}
    for collective in COLLECTIVES:
        start = time.monotonic()
        source = folder / f"{collective}.mlir"
        report = json.loads(run([CCC, "synth", collective, *job, "-o", source, "--json"]).stdout)
        found[collective] = report, time.monotonic() - start
    bundle = folder / "all.cccb"
    shape = ["--ranks", str(report["ranks"]), "--nodes", str(nodes)]
    run([CCC, "compile", *folder.glob("*.mlir"), *shape, "-o", bundle])
    least = 1.0
    for collective, (report, seconds) in found.items():
        call = [collective, *job, "--bundle", str(bundle), "--schedule", "bandwidth", "--json"]
        shares = [
            json.loads(run([CCC, "simulate", *call, "--size", size]).stdout)["results"][0][
                "fraction_of_bound"
            ]
            for size in sizes
        ]
        least = min(least, shares[-1])
        print(
            f"| {topology} x {nodes} | {collective} | {report['trees']} | {report['layout']} |"
            f" {report['bound_algbw']:.1f} |",
            *(f"{share:.2%} |" for share in shares),
            f"{seconds:.1f} s |",
            flush=True,
        )
    return least


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["1G", "16G"], help="[1G 16G]")
    sizes = parser.parse_args().sizes
    print(
        "| Nodes | Collective | Trees | Layout | Bound, GB/s |", " | ".join(sizes), "| Found in |"
    )
    with tempfile.TemporaryDirectory() as folder:
        least = min(measure(topology, nodes, sizes, Path(folder)) for topology, nodes in JOBS)
    return int(least < GOAL)


if __name__ == "__main__":
    sys.exit(main())
