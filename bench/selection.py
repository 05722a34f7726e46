"""Times the untuned and the tuned choice against every forced schedule, and checks the simulator.

One run of every schedule finds the three fastest at each size. Those, the untuned and the tuned
choice then take turns for several rounds, and their medians count. The settings with a slow link
need root, or `unshare --map-root-user`.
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


def list_schedules(ccc: str, setting: Setting, collective: str) -> list[str]:
    explained = json.loads(output_of([ccc, "explain", collective, "--json", *setting.described()]))
    candidates = explained["results"][0]["candidates"]
    return [each["schedule"] for each in candidates if each["predicted_us"] is not None]


def medians(runs: Sequence[Mapping[int, float]]) -> dict[int, float]:
    return {size: statistics.median(run[size] for run in runs) for size in runs[0]}


def measure(ccc: str, setting: Setting, collective: str, rounds: int) -> dict[str, Any]:
    call = [collective, "-b", "16", "-e", setting.largest, "--json"]
    runs: dict[str, list[dict[int, float]]] = defaultdict(list)
    simulated = []
    with launcher(ccc, setting) as launch, tempfile.TemporaryDirectory() as folder:

        def time(settings: Mapping[str, str]) -> dict[int, float]:
            report = launch(["bench", *call, "--out-of-place"], settings)
            return by_size(report, lambda row: row["out_of_place"]["time_us"])

        tuning = str(Path(folder) / "ccc.tuning")
        launch(["tune", *call, "-o", tuning], {})
        first = {
            name: time({"CCC_SCHEDULE": name}) for name in list_schedules(ccc, setting, collective)
        }
        finalists = {
            size: [name for _, name in sorted((first[name][size], name) for name in first)[:3]]
            for size in next(iter(first.values()))
        }
        contenders = {name: {"CCC_SCHEDULE": name} for best in finalists.values() for name in best}
        contenders |= {UNTUNED: {}, TUNED: {"CCC_TUNING_FILE": tuning}}
        for number in range(rounds):
            for name, settings in contenders.items():
                runs[name].append(time(settings))
            if number % 2 == 0:
                report = output_of([ccc, "simulate", *call, *setting.described()])
                simulated.append(by_size(report, lambda row: row["time_us"]))
    times = {name: medians(each) for name, each in runs.items()}
    best = {size: min(times[name][size] for name in names) for size, names in finalists.items()}
    return summarise(times, best, medians(simulated))


def summarise(times: Times, best: dict[int, float], simulated: dict[int, float]) -> dict[str, Any]:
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
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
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
