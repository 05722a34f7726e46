"""The command line of scripts/compare."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Collection
from typing import NamedTuple

from . import paired, plot, pytorch, report, tcp
from .commands import CompareError, progress
from .contenders import RANKS, Request, measure, peers_on
from .install import OPEN_MPI, prepare, prepare_gloo

COLLECTIVES = ("allreduce", "allgather", "reduce_scatter", "alltoall", "broadcast", "reduce")

# The limits of bench/method.h.
MOST_SIZES = 64
SIZE_RANGE = range(4, (32 << 20) + 1, 4)
MOST_RANKS = 256

EXAMPLES = """examples:
  scripts/compare
  scripts/compare --transport tcp
  scripts/compare --torch
  scripts/compare --ranks 8 --peers ob1,ucx,intel
  scripts/compare --registered --collectives allreduce --sizes 64K,1M,32M
  scripts/compare --collectives allreduce --plot allreduce.svg
  scripts/compare --paired --collectives allreduce --rounds 15
  scripts/compare --collectives allreduce --sizes 8,256,4K --peers ucx,mpich --rounds 51
"""


class Reports(NamedTuple):
    text: str
    json: str


def _names_from(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = list(dict.fromkeys(name.strip().lower() for name in text.split(",")))
        for name in names:
            if name not in known:
                raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(known)}")
        return names

    return parse


def _size(text: str) -> int:
    match = re.fullmatch(r"(\d+) ?(?:([km])i?)?b?", text.strip().lower())
    size = int(match[1]) << {None: 0, "k": 10, "m": 20}[match[2]] if match else 0
    if size not in SIZE_RANGE:
        raise argparse.ArgumentTypeError(
            f"'{text}' is not a size such as 4K: a multiple of {SIZE_RANGE.step} up to 32M"
        )
    return size


def _sizes(text: str) -> list[int]:
    sizes = sorted({_size(word) for word in text.split(",")})
    if len(sizes) > MOST_SIZES:
        raise argparse.ArgumentTypeError(f"at most {MOST_SIZES} sizes fit in one run")
    return sizes


def _rounds(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive whole number")
    return int(text)


def _ranks(text: str) -> int:
    if not text.isdecimal() or not RANKS <= int(text) <= MOST_RANKS:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from {RANKS} to {MOST_RANKS}")
    return int(text)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/compare",
        description="Times one MPI program on Open MPI, MPICH, Intel MPI, oneCCL and,\n"
        "preloaded, ccc. The peers are installed from conda-forge and PyPI into ~/.cache/ccc.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "--rounds", type=_rounds, default=7, help="runs of each contender (default: %(default)s)"
    )
    parser.add_argument(
        "--ranks",
        type=_ranks,
        default=RANKS,
        help="default: %(default)s; with more than there are cores, the peers are set to yield",
    )
    parser.add_argument(
        "--registered", action="store_true", help="give ccc buffers from cccHostAlloc"
    )
    parser.add_argument(
        "--transport",
        type=str.lower,
        choices=("shm", "tcp"),
        default="shm",
        help=f"tcp: allreduce over loopback, with the peers {' and '.join(tcp.PEERS)}",
    )
    parser.add_argument(
        "--torch",
        nargs="?",
        const="",
        metavar="PYTHON",
        help="dist.all_reduce and examples/ddp.py against PyTorch's Gloo, in this Python or in "
        "that of `scripts/setup-torch`",
    )
    # The transport decides what the other options may be.
    early = argparse.ArgumentParser(add_help=False)
    early.add_argument("--transport", type=str.lower, nargs="?")
    over_tcp = early.parse_known_args()[0].transport == "tcp"
    collectives, peers = (
        (("allreduce",), tcp.PEERS) if over_tcp else (COLLECTIVES, tuple(peers_on(RANKS)))
    )
    for flag, parse, default in (
        ("--collectives", _names_from(collectives), ", ".join(collectives)),
        ("--sizes", _sizes, "8, 256, 4K, 64K, 1M, 32M"),
        ("--peers", _names_from(peers), ", ".join(peers)),
    ):
        parser.add_argument(
            flag, type=parse, default=default, metavar="LIST", help="default: %(default)s"
        )
    parser.add_argument(
        "--paired",
        action="store_true",
        help="alternate ccc and each peer within one run; steadier on a virtual machine",
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with every sample")
    parser.add_argument(
        "--plot", type=plot.destination, metavar="FILE", help="also plot the medians, as SVG"
    )
    return parser.parse_args()


def _compare_over_tcp(arguments: argparse.Namespace) -> Reports:
    prepare([OPEN_MPI])
    versions = {"openmpi": OPEN_MPI.versions()["openmpi"]}
    if tcp.GLOO in arguments.peers:
        prepare_gloo()
        versions[tcp.GLOO] = tcp.gloo_version()
    if arguments.paired:
        pairs = tcp.measure_paired(arguments.peers, arguments.sizes, arguments.rounds)
        return Reports(paired.as_text(pairs, versions), paired.as_json(pairs, versions, "tcp"))
    samples, variants = tcp.measure(arguments.peers, arguments.sizes, arguments.rounds)
    results = (samples, versions, "tcp", variants)
    return Reports(report.as_text(*results), report.as_json(*results))


def _compare_in_shared_memory(arguments: argparse.Namespace) -> Reports:
    ranks = arguments.ranks
    peers = [peers_on(ranks)[name] for name in arguments.peers]
    if arguments.registered and arguments.paired and "oneccl" in arguments.peers:
        progress("oneCCL cannot be paired with registered buffers, and is left out")
        peers = [peer for peer in peers if peer.name != "oneccl"] or [peers_on(ranks)["intel"]]
    libraries = list(dict.fromkeys([OPEN_MPI, *(peer.mpi for peer in peers)]))
    prepare(libraries)
    versions = {name: version for mpi in libraries for name, version in mpi.versions().items()}
    request = Request(
        peers, arguments.collectives, arguments.sizes, arguments.rounds, arguments.registered
    )
    if arguments.paired:
        pairs = paired.measure(request)
        return Reports(
            paired.as_text(pairs, versions, ranks), paired.as_json(pairs, versions, ranks=ranks)
        )
    samples = measure(request)
    return Reports(
        report.as_text(samples, versions, ranks=ranks),
        report.as_json(samples, versions, ranks=ranks),
    )


def _compare(arguments: argparse.Namespace) -> Reports:
    if len(os.sched_getaffinity(0)) < RANKS:
        raise CompareError(f"{RANKS} pinned ranks need {RANKS} cores")
    is_mpi = arguments.torch is None and arguments.transport == "shm"
    if not is_mpi and (arguments.ranks != RANKS or arguments.registered):
        raise CompareError("--ranks and --registered go with neither --torch nor --transport tcp")
    if arguments.torch is not None:
        if arguments.transport == "tcp":
            raise CompareError("--torch runs over shared memory only")
        found = pytorch.measure(pytorch.prepare(arguments.torch), arguments.sizes, arguments.rounds)
        return Reports(pytorch.as_text(found), pytorch.as_json(found))
    if arguments.transport == "tcp":
        return _compare_over_tcp(arguments)
    return _compare_in_shared_memory(arguments)


def main() -> int:
    try:
        arguments = _parse_arguments()
        reports = _compare(arguments)
        print(reports.json if arguments.json else reports.text, flush=True)
        if arguments.plot:
            plot.write(reports.json, arguments.plot, plot.build_ccc())
    except CompareError as error:
        progress(f"compare: error: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
