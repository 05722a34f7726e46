"""Allreduce over loopback TCP. Each peer runs in many variants, and its best counts."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median

from .commands import CompareError, run
from .contenders import (
    KEEP_PAGES,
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
from .paired import PAIRED, Pair, Pairs, gain_over, parse_pairs, time_pairs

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

_OB1_VARIANTS = {
    f"{OB1}/{name}{suffix}": Contender(OB1, OPEN_MPI, f"{_TCP} {flags} {more}", KEEP_PAGES)
    for name, flags in _ALGORITHMS.items()
    for suffix, more in (("", ""), ("_eager", _EAGER))
}
_OVER_TCP = {"CCC_TRANSPORTS": "tcp", "CCC_SOCKET_IFNAME": "lo"}
_PRELOADED = Contender(OB1, OPEN_MPI, _TCP).preloaded(**_OVER_TCP)


def gloo_version() -> str:
    return run(["dpkg-query", "--show", "--showformat=${Version}", "libgloo-dev"]).stdout


def _names(peers: Sequence[str]) -> list[str]:
    """One run of Gloo's program has all its variants."""
    return [*(_OB1_VARIANTS if OB1 in peers else []), *([GLOO] if GLOO in peers else [])]


def _run_gloo(sizes: Sequence[int], environment: Mapping[str, str]) -> str:
    command = [str(OPEN_MPI.program("gloo_latency")), "all", ",".join(map(str, sizes))]
    output = run(command, environment, timeout=TIMEOUT_SECONDS).stdout
    if {int(size) for size in re.findall(r" (\d+) \d+\.", output)} != set(sizes):
        raise CompareError(f"Gloo did not time every size:\n{output}")
    return output


def _time(name: str, sizes: Sequence[int]) -> dict[tuple[str, int], float]:
    """By variant and size."""
    if name != GLOO:
        contender = _PRELOADED if name == OURS else _OB1_VARIANTS[name]
        times = time_mpi(contender, ["allreduce"], sizes)
        return {(name, cell.size): time for cell, time in times.items() if not cell.is_tail}
    times = parse_times(_run_gloo(sizes, {}))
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
    samples: Samples = {Cell("allreduce", size): defaultdict(list) for size in sizes}
    for name in interleave([*_names(peers), OURS], rounds):
        for (variant, size), time in _time(name, sizes).items():
            samples[Cell("allreduce", size)][variant].append(time)
    return keep_best(samples)


def _time_pairs(name: str, sizes: Sequence[int]) -> dict[tuple[str, int], Pair]:
    if name != GLOO:
        pairs = time_pairs(
            _OB1_VARIANTS[name].preloaded(**PAIRED, **_OVER_TCP), ["allreduce"], sizes
        )
        return {(name, cell.size): pair for cell, pair in pairs.items() if not cell.is_tail}
    pairs = parse_pairs(_run_gloo(sizes, PAIRED))
    return {(f"{GLOO}/{variant}", size): pair for (variant, size), pair in pairs.items()}


def keep_hardest(runs: Mapping[str, list[Pair]]) -> dict[str, list[Pair]]:
    """Of the contenders PEER/VARIANT, each peer's that leaves the least gain, as PEER."""
    own = {peer: [runs[name] for name in runs if name.startswith(f"{peer}/")] for peer in PEERS}
    return {peer: min(variants, key=gain_over) for peer, variants in own.items() if variants}


def measure_paired(peers: Sequence[str], sizes: Sequence[int], rounds: int) -> Pairs:
    pairs: Pairs = {Cell("allreduce", size): defaultdict(list) for size in sizes}
    for name in interleave(_names(peers), rounds):
        for (variant, size), pair in _time_pairs(name, sizes).items():
            pairs[Cell("allreduce", size)][variant].append(pair)
    return {cell: keep_hardest(runs) for cell, runs in pairs.items()}
