"""Times the untuned and the tuned choice against every forced schedule, and checks the simulator.

Each contender runs all sizes in turn, several times over, and its median counts. The settings
with a slow link need root, or `unshare --map-root-user`.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from namespaces import BITS_A_SECOND, NO_NAMESPACES, RunError, SetupError, run_job, slow_pair

COLLECTIVES = ["allreduce", "allgather", "reduce_scatter", "alltoall", "broadcast", "reduce"]
SHORTEST_SIMULATED = 64 << 10
UNTUNED, TUNED = "(untuned)", "(tuned)"

# Runs a subcommand as a job, with these settings, and returns its output.
Launch = Callable[[Sequence[str], Mapping[str, str]], str]
# Microseconds by contender and size.
Times = dict[str, dict[int, float]]


@dataclass(frozen=True)
class Setting:
    ranks: int
    is_slow: bool
    largest: str

    def described(self) -> list[str]:
        """For `ccc explain` and `ccc simulate`."""
        network = ["--nodes", "2", "--net-gbps", str(BITS_A_SECOND / 1e9)]
        return ["--ranks", str(self.ranks), *(network if self.is_slow else [])]


SETTINGS = {
    "shm-2": Setting(2, False, "16M"),
    "shm-4": Setting(4, False, "16M"),
    "slow-2": Setting(2, True, "4M"),
    "slow-4": Setting(4, True, "4M"),
}


def output_of(command: Sequence[str], settings: Mapping[str, str] | None = None) -> str:
    environment = {**os.environ, **(settings or {})}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RunError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
    return done.stdout


@contextmanager
def launcher(ccc: str, setting: Setting) -> Iterator[Launch]:
    if not setting.is_slow:
        yield lambda words, more: output_of([ccc, *words, "--ranks", str(setting.ranks)], more)
        return
    with slow_pair() as nodes:
        yield lambda words, more: run_job(
            nodes, setting.ranks // 2, [ccc, *words, "--launched", "--transport", "tcp"], more
        )


def by_size(report: str, time_of: Callable[[Any], float]) -> dict[int, float]:
    return {row["size"]: time_of(row) for row in json.loads(report)["results"]}


def measure(ccc: str, setting: Setting, collective: str, rounds: int) -> dict[str, Any]:
    call = [collective, "-b", "16", "-e", setting.largest, "--json"]
    explained = json.loads(output_of([ccc, "explain", collective, "--json", *setting.described()]))
    contenders: dict[str, dict[str, str]] = {
        each["schedule"]: {"CCC_SCHEDULE": each["schedule"]}
        for each in explained["results"][0]["candidates"]
        if each["predicted_us"] is not None
    }
    runs: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    simulated: dict[int, list[float]] = defaultdict(list)
    with launcher(ccc, setting) as launch, tempfile.TemporaryDirectory() as folder:
        tuning = str(Path(folder) / "ccc.tuning")
        launch(["tune", *call, "-o", tuning], {})
        contenders |= {UNTUNED: {}, TUNED: {"CCC_TUNING_FILE": tuning}}
        for _ in range(rounds):
            for name, settings in contenders.items():
                report = launch(["bench", *call, "--out-of-place"], settings)
                for size, time in by_size(report, lambda r: r["out_of_place"]["time_us"]).items():
                    runs[name][size].append(time)
            report = output_of([ccc, "simulate", *call, *setting.described()])
            for size, time in by_size(report, lambda row: row["time_us"]).items():
                simulated[size].append(time)
    times = {
        name: {size: statistics.median(each) for size, each in sizes.items()}
        for name, sizes in runs.items()
    }
    return summarise(times, {size: statistics.median(each) for size, each in simulated.items()})


def summarise(times: Times, simulated: dict[int, float]) -> dict[str, Any]:
    forced = [sizes for name, sizes in times.items() if name not in (UNTUNED, TUNED)]
    best = {size: min(each[size] for each in forced) for size in times[UNTUNED]}

    def over_best(name: str) -> float:
        return statistics.geometric_mean(times[name][size] / best[size] for size in best)

    return {
        "untuned": over_best(UNTUNED),
        "tuned": over_best(TUNED),
        "simulated_over_measured": {
            size: simulated[size] / measured
            for size, measured in times[UNTUNED].items()
            if size >= SHORTEST_SIMULATED
        },
        "times_us": times,
    }


def as_line(setting: str, collective: str, found: dict[str, Any]) -> str:
    ratios = " ".join(f"{ratio:.2f}" for ratio in found["simulated_over_measured"].values())
    return f"{setting:<8}{collective:<16}{found['untuned']:>8.2f}{found['tuned']:>8.2f}  {ratios}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parents[1] / "build" / "bin" / "ccc"
    parser.add_argument("--ccc", default=str(built), help="default: %(default)s")
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--collectives", nargs="+", default=COLLECTIVES)
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write all times there")
    arguments = parser.parse_args()
    print(f"{'':<24}{'untuned':>8}{'tuned':>8}  simulated over measured, from 64 KiB")
    everything: dict[str, dict[str, Any]] = defaultdict(dict)
    try:
        for name in arguments.settings:
            for collective in arguments.collectives:
                found = measure(arguments.ccc, SETTINGS[name], collective, arguments.rounds)
                everything[name][collective] = found
                print(as_line(name, collective, found), flush=True)
    except (SetupError, FileNotFoundError) as error:
        print(f"selection: cannot make the network: {error}", file=sys.stderr)
        return NO_NAMESPACES
    except (RunError, subprocess.TimeoutExpired) as error:
        print(f"selection: error: {error}", file=sys.stderr)
        return 1
    if arguments.json:
        arguments.json.write_text(json.dumps(everything, indent=2))
    return 0


if __name__ == "__main__":
    sys.exit(main())
