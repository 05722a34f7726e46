"""Allreduce over loopback TCP. Each peer runs in many variants, and its best counts."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from .commands import CompareError, run
from .contenders import (
    OURS,
    PINNED,
    TIMEOUT_SECONDS,
    Cell,
    Contender,
    Samples,
    Variants,
    interleave,
    parse_times,
    time_mpi,
)
from .install import OPEN_MPI

GLOO = "gloo"
OB1 = "ob1"
PEERS = (OB1, GLOO)

_TCP = f"{PINNED} --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lo"
_FORCE = "--mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_allreduce_algorithm"
_ALGORITHMS = {
    "default": "",
    "doubling": f"{_FORCE} recursive_doubling",
    "ring": f"{_FORCE} ring",
    "segmented": f"{_FORCE} segmented_ring --mca coll_tuned_allreduce_algorithm_segmentsize 262144",
    "rabenseifner": f"{_FORCE} rabenseifner",
}
# No handshake before a message of up to 1 MiB.
_EAGER = " ".join(
    f"--mca btl_tcp_{limit} {(1 << 20) + 1024}"
    for limit in ("eager_limit", "rndv_eager_limit", "max_send_size")
)
# Open MPI allocates in every call, and would otherwise fault those pages in each time.
_KEEP_PAGES = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}

_OB1_VARIANTS = {
    f"{OB1}/{name}{suffix}": Contender(OB1, OPEN_MPI, f"{_TCP} {flags} {more}", _KEEP_PAGES)
    for name, flags in _ALGORITHMS.items()
    for suffix, more in (("", ""), ("_eager", _EAGER))
}
_PRELOADED = Contender(OB1, OPEN_MPI, _TCP).preloaded(CCC_TRANSPORTS="tcp", CCC_SOCKET_IFNAME="lo")


def gloo_version() -> str:
    return run(["dpkg-query", "--show", "--showformat=${Version}", "libgloo-dev"]).stdout


def _time(name: str, sizes: Sequence[int]) -> dict[tuple[str, int], float]:
    """By variant and size. One run of Gloo's program has all its variants."""
    if name != GLOO:
        contender = _PRELOADED if name == OURS else _OB1_VARIANTS[name]
        times = time_mpi(contender, ["allreduce"], sizes)
        return {(name, cell.size): time for cell, time in times.items()}
    command = [str(OPEN_MPI.program("gloo_latency")), "all", ",".join(map(str, sizes))]
    output = run(command, timeout=TIMEOUT_SECONDS).stdout
    times = parse_times(output)
    if {size for _, size in times} != set(sizes):
        raise CompareError(f"Gloo did not time every size:\n{output}")
    return {(f"{GLOO}/{variant}", size): time for (variant, size), time in times.items()}


def keep_best(samples: Samples) -> tuple[Samples, Variants]:
    """Of the contenders PEER/VARIANT, each peer's with the least median, as PEER."""
    kept: Samples = {cell: {} for cell in samples}
    variants: dict[Cell, dict[str, str]] = {cell: {} for cell in samples}
    for cell, times in samples.items():
        for peer in PEERS:
            own = {name: median(times[name]) for name in times if name.startswith(f"{peer}/")}
            if own:
                best = min(own, key=own.__getitem__)
                kept[cell][peer] = times[best]
                variants[cell][peer] = best.partition("/")[2]
        kept[cell][OURS] = times[OURS]
    return kept, variants


def measure(peers: Sequence[str], sizes: Sequence[int], rounds: int) -> tuple[Samples, Variants]:
    names = [*(_OB1_VARIANTS if OB1 in peers else []), *([GLOO] if GLOO in peers else []), OURS]
    samples: Samples = {Cell("allreduce", size): defaultdict(list) for size in sizes}
    for name in interleave(names, rounds):
        for (variant, size), time in _time(name, sizes).items():
            samples[Cell("allreduce", size)][variant].append(time)
    return keep_best(samples)
