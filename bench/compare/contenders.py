"""Who is timed, with which flags, and the rounds that time them."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .commands import CompareError, progress, run
from .install import MPICH, OPEN_MPI, Mpi

OURS = "ccc"
FLOOR = "floor"
RANKS = 2
TIMEOUT_SECONDS = 600


class Cell(NamedTuple):
    collective: str
    size: int


# Microseconds, one for each round, by contender.
Samples = dict[Cell, dict[str, list[float]]]
# Which of a contender's settings its samples are of.
Variants = Mapping[Cell, Mapping[str, str]]


@dataclass(frozen=True)
class Contender:
    name: str
    mpi: Mpi
    flags: str
    # Of the ranks alone, not of mpirun.
    environment: Mapping[str, str] = field(default_factory=dict)

    def preloaded(self, **more: str) -> "Contender":
        """ccc, in front of this library."""
        preload = {"LD_PRELOAD": str(self.mpi.interposer), "CCC_LOG": "info"}
        return Contender(OURS, self.mpi, self.flags, {**self.environment, **preload, **more})

    def command(self) -> list[str | Path]:
        return [
            self.mpi.prefix / "bin" / "mpirun",
            *f"-n {RANKS} {self.flags}".split(),
            "env",
            *(f"{name}={value}" for name, value in self.environment.items()),
            self.mpi.program("mpi_latency"),
        ]


PINNED = "--allow-run-as-root --bind-to hwthread --map-by hwthread --mca mpi_yield_when_idle 0"
_OB1 = f"{PINNED} --mca pml ob1"
_UCX = f"{PINNED} --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any"
_UCC = f"{_UCX} --mca coll_ucc_enable 1 --mca coll_ucc_priority 100"

PEERS = {
    peer.name: peer
    for peer in (
        Contender("ob1", OPEN_MPI, _OB1),
        Contender("ucx", OPEN_MPI, _UCX, {"UCX_TLS": "sm,self"}),
        Contender("ucc", OPEN_MPI, _UCC, {"UCX_TLS": "sm,self"}),
        Contender("mpich", MPICH, "-bind-to hwthread"),
    )
}
_PRELOADED = PEERS["ob1"].preloaded()


def parse_times(output: str) -> dict[Cell, float]:
    lines = re.findall(r"^(\w+) (\d+) (\d+\.\d+)$", output, re.MULTILINE)
    return {Cell(name, int(size)): float(time) for name, size, time in lines}


def check_not_forwarded(log: str) -> None:
    """Without this, a preload that failed would pass Open MPI's times off as ours."""
    counts = re.findall(r"ccc-mpi: rank \d+ ran (\d+) calls and forwarded (\d+)", log)
    if len(counts) != RANKS or any(ran == "0" or forwarded != "0" for ran, forwarded in counts):
        raise CompareError(f"libccc-mpi.so did not run every call itself:\n{log}")


def check_transport(log: str, expected: str) -> None:
    found = re.search(r"reaches \d+ other nodes? by (\w+)", log)
    if (found[1].lower() if found else "shm") != expected:
        raise CompareError(f"ccc did not run over {expected}:\n{log}")


def run_benchmark(contender: Contender, collectives: Sequence[str], sizes: Sequence[int]) -> str:
    request = [",".join(collectives), ",".join(map(str, sizes))]
    output = run([*contender.command(), *request], timeout=TIMEOUT_SECONDS)
    if contender.name == OURS:
        check_not_forwarded(output.stderr)
        check_transport(output.stderr, contender.environment.get("CCC_TRANSPORTS", "shm"))
    return output.stdout


def time_mpi(
    contender: Contender, collectives: Sequence[str], sizes: Sequence[int]
) -> dict[Cell, float]:
    output = run_benchmark(contender, collectives, sizes)
    times = parse_times(output)
    if set(times) != {Cell(name, size) for name in collectives for size in sizes}:
        raise CompareError(f"{contender.name} did not time every size:\n{output}")
    return times


def _time_floor(sizes: Sequence[int]) -> dict[Cell, float]:
    """The better of the two ways that, like MPI, start from private buffers."""
    command = [str(OPEN_MPI.program("floor")), "flagged,staged", ",".join(map(str, sizes))]
    times = parse_times(run(command, timeout=TIMEOUT_SECONDS).stdout)
    return {
        Cell("allreduce", size): min(time for cell, time in times.items() if cell.size == size)
        for size in sizes
    }


def interleave(names: Sequence[str], rounds: int) -> Iterator[str]:
    """Every contender once a round, so that all see the machine's slow spells."""
    for index in range(rounds):
        # A run inherits where the one before left the cores, so none always follows another.
        order = random.Random(index).sample(names, len(names))
        progress(f"Round {index + 1} of {rounds}: {' '.join(order)}")
        yield from order


def measure(
    peers: Sequence[str], collectives: Sequence[str], sizes: Sequence[int], rounds: int
) -> Samples:
    names = [*peers, OURS, *([FLOOR] if "allreduce" in collectives else [])]
    contenders = {**PEERS, OURS: _PRELOADED}
    samples: Samples = {
        Cell(name, size): defaultdict(list) for name in collectives for size in sizes
    }
    for name in interleave(names, rounds):
        if name == FLOOR:
            times = _time_floor(sizes)
        else:
            times = time_mpi(contenders[name], collectives, sizes)
        for cell, time in times.items():
            samples[cell][name].append(time)
    return {
        cell: {name: times[name] for name in names if name in times}
        for cell, times in samples.items()
    }
