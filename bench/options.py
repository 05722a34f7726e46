"""Times calls with and without groups, registered buffers and reproducible sums.

Run it after a build: python3 bench/options.py [group | register | reproducible]...
"""

import argparse
import statistics
import sys
from typing import NamedTuple

from ccc_bench import time_call
from compare.commands import CompareError, progress


class Option(NamedTuple):
    rounds: int
    # Each is the arguments of `ccc bench` but for the size, and the sizes.
    cases: dict[str, str]
    flags: tuple[str, ...] = ()
    reproducible: bool = False


OPTIONS = {
    "group": Option(
        21,
        {
            "allreduce --ranks 2 --batch 64": "256",
            "allreduce --ranks 4 --batch 64": "256",
            "allreduce --ranks 2 --batch 64 --transport tcp": "256",
        },
        flags=("--group",),
    ),
    "register": Option(
        11,
        {
            f"{collective} --ranks 2": "64K 1M 32M"
            for collective in ("allreduce", "allgather", "reduce_scatter", "alltoall", "sendrecv")
        },
        flags=("--register",),
    ),
    "reproducible": Option(
        11,
        {
            f"allreduce {layout}": "256 64K 4M"
            for layout in ("--ranks 8", "--ranks 32", "--ranks 8 --nodes 2 --transport tcp")
        },
        reproducible=True,
    ),
}


def measure(option: Option, case: str, size: str) -> str:
    progress(f"Timing {case} at {size}")
    mode = {"CCC_REPRODUCIBLE": str(int(option.reproducible))}
    rounds = [
        (
            time_call(case.split(), size, {"CCC_REPRODUCIBLE": "0"}),
            time_call([*case.split(), *option.flags], size, mode),
        )
        for _ in range(option.rounds)
    ]
    ratios = [changed.microseconds / plain.microseconds for plain, changed in rounds]
    low, median, high = statistics.quantiles(ratios, n=4, method="inclusive")
    sides = (
        f"{statistics.median(each.microseconds for each in side):10.3f} {side[0].schedule:24}"
        for side in zip(*rounds, strict=True)
    )
    return f"{case:48} {size:>4} {' '.join(sides)} {median:.2f} ({low:.2f} to {high:.2f})"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("options", nargs="*", help="default: all")
    names = parser.parse_args().options or list(OPTIONS)
    if unknown := set(names) - set(OPTIONS):
        parser.error(f"'{min(unknown)}' is not one of {', '.join(OPTIONS)}")
    try:
        for name in names:
            option = OPTIONS[name]
            lines = [
                measure(option, case, size)
                for case, sizes in option.cases.items()
                for size in sizes.split()
            ]
            heading = f"{name:48} size {'without/us':35} {'   with/us':35} ratio (quartiles)"
            print(heading, *lines, sep="\n", flush=True)
    except CompareError as error:
        progress(f"error: {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
