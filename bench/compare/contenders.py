"""Who is timed, with which flags, and the rounds that time them."""

import os
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from .commands import CompareError, progress, run
from .install import INTEL, MPICH, OPEN_MPI, Mpi

OURS = "ccc"
FLOOR = "floor"
RANKS = 2
# Ends the name of a collective whose times are 99th percentiles, and not medians.
TAIL = "_p99"
TIMEOUT_SECONDS = 600


class Cell(NamedTuple):
    collective: str
    size: int

    @property
    def is_tail(self) -> bool:
        return self.collective.endswith(TAIL)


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
    program: str = "mpi_latency"
    ranks: int = RANKS

    def preloaded(self, **more: str) -> "Contender":
        """ccc, in front of this library."""
        preload = {"LD_PRELOAD": str(self.mpi.interposer), "CCC_LOG": "info"}
        return replace(self, name=OURS, environment={**self.environment, **preload, **more})

    def registered(self, **more: str) -> "Contender":
        """ccc on registered buffers, started by this library."""
        environment = {**self.environment, **more}
        return replace(self, name=OURS, environment=environment, program="registered_latency")

    def command(self) -> list[str | Path]:
        return [
            *("env", f"PATH={self.mpi.prefix / 'bin'}:{os.environ['PATH']}"),
            *("mpirun", *f"-n {self.ranks} {self.flags}".split()),
            *("env", *(f"{name}={value}" for name, value in self.environment.items())),
            self.mpi.program(self.program),
        ]


PINNED = "--allow-run-as-root --bind-to hwthread --map-by hwthread --mca mpi_yield_when_idle 0"
_YIELDING = "--allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1"
# Some peers allocate in every call, and would otherwise fault those pages in each time.
KEEP_PAGES = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}


def is_crowded(ranks: int) -> bool:
    return ranks > len(os.sched_getaffinity(0))


def peers_on(ranks: int) -> dict[str, Contender]:
    """Pinned and spinning if each rank has a core, and else set to yield."""
    crowded = is_crowded(ranks)
    open_mpi = _YIELDING if crowded else PINNED
    ucx = f"{open_mpi} --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any"
    ucc = f"{ucx} --mca coll_ucc_enable 1 --mca coll_ucc_priority 100"
    ucx_settings = {**KEEP_PAGES, "UCX_TLS": "sm,self"}
    intel = {**KEEP_PAGES, "I_MPI_ROOT": str(INTEL.prefix), "I_MPI_FABRICS": "shm"}
    intel |= {"LD_LIBRARY_PATH": str(INTEL.prefix / "lib")}
    mpich = dict(KEEP_PAGES)
    if crowded:
        # It sleeps instead: its settings for yielding apply only between threads.
        throttle = "MPIR_CVAR_CH4_PROGRESS_THROTTLE"
        mpich |= {throttle: "1", f"{throttle}_NO_PROGRESS_COUNT": "1"}
        intel |= {"I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1"}
    oneccl = {**intel, "CCL_ROOT": str(INTEL.prefix), "CCL_ATL_TRANSPORT": "mpi"}
    if crowded:
        # Without a worker thread it never yields.
        cores = ",".join(map(str, islice(cycle(sorted(os.sched_getaffinity(0))), ranks)))
        oneccl |= {"CCL_YIELD": "sched_yield", "CCL_SPIN_COUNT": "1", "CCL_WORKER_AFFINITY": cores}
    else:
        # A worker thread would need a core of its own.
        oneccl |= {"CCL_YIELD": "pause", "CCL_WORKER_OFFLOAD": "0"}
    peers = (
        Contender("ob1", OPEN_MPI, f"{open_mpi} --mca pml ob1", KEEP_PAGES),
        Contender("ucx", OPEN_MPI, ucx, ucx_settings),
        Contender("ucc", OPEN_MPI, ucc, ucx_settings),
        Contender("mpich", MPICH, "" if crowded else "-bind-to hwthread", mpich),
        Contender("intel", INTEL, "", intel),
        Contender("oneccl", INTEL, "", oneccl, program="oneccl_latency"),
    )
    return {peer.name: replace(peer, ranks=ranks) for peer in peers}


class Request(NamedTuple):
    peers: Sequence[Contender]
    collectives: Sequence[str]
    sizes: Sequence[int]
    rounds: int
    is_registered: bool = False

    def ours_beside(self, peer: Contender, **settings: str) -> Contender:
        return peer.registered(**settings) if self.is_registered else peer.preloaded(**settings)


def cells_of(collectives: Sequence[str], sizes: Sequence[int]) -> list[Cell]:
    return [Cell(name + end, size) for end in ("", TAIL) for name in collectives for size in sizes]


def parse_times(output: str) -> dict[Cell, float]:
    lines = re.findall(r"^(\w+) (\d+) (\d+\.\d+)$", output, re.MULTILINE)
    return {Cell(name, int(size)): float(time) for name, size, time in lines}


def check_not_forwarded(log: str, ranks: int = RANKS) -> None:
    """Without this, a preload that failed would pass Open MPI's times off as ours."""
    counts = re.findall(r"ccc-mpi: rank \d+ ran (\d+) calls and forwarded (\d+)", log)
    if len(counts) != ranks or any(ran == "0" or forwarded != "0" for ran, forwarded in counts):
        raise CompareError(f"libccc-mpi.so did not run every call itself:\n{log}")


def check_transport(log: str, expected: str) -> None:
    found = re.search(r"reaches \d+ other nodes? by (\w+)", log)
    if (found[1].lower() if found else "shm") != expected:
        raise CompareError(f"ccc did not run over {expected}:\n{log}")


def run_benchmark(contender: Contender, collectives: Sequence[str], sizes: Sequence[int]) -> str:
    request = [",".join(collectives), ",".join(map(str, sizes))]
    output = run([*contender.command(), *request], timeout=TIMEOUT_SECONDS)
    if "LD_PRELOAD" in contender.environment:
        check_not_forwarded(output.stderr, contender.ranks)
        check_transport(output.stderr, contender.environment.get("CCC_TRANSPORTS", "shm"))
    return output.stdout


def time_mpi(
    contender: Contender, collectives: Sequence[str], sizes: Sequence[int]
) -> dict[Cell, float]:
    output = run_benchmark(contender, collectives, sizes)
    times = parse_times(output)
    if set(times) != set(cells_of(collectives, sizes)):
        raise CompareError(f"{contender.name} did not time every size:\n{output}")
    return times


def _time_floor(sizes: Sequence[int], is_registered: bool) -> dict[Cell, float]:
    """The best of the ways that such buffers allow."""
    ways = "all" if is_registered else "flagged,staged"
    command = [str(OPEN_MPI.program("floor")), ways, ",".join(map(str, sizes))]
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


def measure(request: Request) -> Samples:
    ranks = request.peers[0].ranks
    contenders = {peer.name: peer for peer in request.peers}
    contenders[OURS] = request.ours_beside(peers_on(ranks)["ob1"])
    has_floor = "allreduce" in request.collectives and ranks == RANKS
    names = [*contenders, *([FLOOR] if has_floor else [])]
    samples: Samples = {
        cell: defaultdict(list) for cell in cells_of(request.collectives, request.sizes)
    }
    for name in interleave(names, request.rounds):
        if name == FLOOR:
            times = _time_floor(request.sizes, request.is_registered)
        else:
            times = time_mpi(contenders[name], request.collectives, request.sizes)
        for cell, time in times.items():
            samples[cell][name].append(time)
    return {
        cell: {name: times[name] for name in names if name in times}
        for cell, times in samples.items()
    }
