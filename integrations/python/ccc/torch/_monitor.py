"""The monitored barrier: rank 0 hears from every rank, and tells them whether all came in time."""

import ctypes
import math
import time

import torch.distributed as dist

from .._calls import Call
from .._native import FUNCTIONS, Handle, Request

# The one tag that programs may not use.
TAG = 2**31 - 1


def _message(handle: Handle, function: str, peer: int, byte: ctypes.c_bool) -> Request:
    address = ctypes.addressof(byte)
    call = Call(FUNCTIONS[function], address, address, 1, peer=peer, tag=TAG)
    # The barrier has its own limit, and passing it must not break the communicator.
    return handle.start([call], math.inf, byte)


def _follow(handle: Handle, rank: int, patience: float) -> None:
    passed = ctypes.c_bool()
    try:
        arrival = _message(handle, "SendTagged", 0, ctypes.c_bool())
        if _message(handle, "RecvTagged", 0, passed).wait(patience) is None:
            cause = f"no answer came in {patience} s"
        else:
            arrival.wait(patience)
            cause = "some rank was late"
    except dist.DistBackendError as error:
        cause = str(error)
    if not passed:
        raise dist.DistBackendError(
            f"Rank {rank} successfully reached monitoredBarrier, but received errors while "
            f"waiting for send/recv from rank 0: {cause}"
        )


def _lead(handle: Handle, size: int, limit: float, wait_all_ranks: bool) -> None:
    deadline = time.monotonic() + limit
    peers = range(1, size)
    arrivals = {peer: _message(handle, "RecvTagged", peer, ctypes.c_bool()) for peer in peers}
    late, cause = [], ""
    for peer, arrival in arrivals.items():
        try:
            if arrival.wait(max(0.0, deadline - time.monotonic())) is None:
                late.append(peer)
        except dist.DistBackendError as error:
            late.append(peer)
            cause = f": {error}"
    passed = not late and limit > 0
    # Also a failure is told, so that every barrier uses up one message each way.
    if not cause:
        verdicts = [_message(handle, "SendTagged", peer, ctypes.c_bool(passed)) for peer in peers]
        for verdict in verdicts if passed else ():
            verdict.wait(math.inf)

    # The wording is Gloo's, which programs match.
    within = f"in {round(1000 * limit)} ms{cause}"
    if limit <= 0:
        raise dist.DistBackendError(f"Rank 0 timed out in monitoredBarrier {within}")
    if late:
        who = f"Ranks {', '.join(map(str, late))}" if wait_all_ranks else f"Rank {late[0]}"
        raise dist.DistBackendError(f"{who} failed to pass monitoredBarrier {within}")


def monitored_barrier(
    handle: Handle, rank: int, size: int, limit: float, patience: float, wait_all_ranks: bool
) -> None:
    """Rank 0 waits for `limit` seconds, and the others for `patience` more."""
    if rank == 0:
        _lead(handle, size, limit, wait_all_ranks)
    else:
        _follow(handle, rank, limit + patience)
