"""Runs a function as the ranks of a job. They are forked, so that nothing is imported twice."""

import faulthandler
import multiprocessing
import os
import signal
import tempfile
import time
import traceback
import unittest
from datetime import timedelta
from multiprocessing.connection import wait

FORK = multiprocessing.get_context("fork")
LIMIT_SECONDS = 60


def _run(body, rank, report):
    faulthandler.register(signal.SIGUSR1)
    try:
        body(rank)
    except BaseException:
        report.send(f"rank {rank}: {traceback.format_exc()}")


def fork_ranks(size, body, exit_codes=None):
    """Fails with the first error of any `body(rank)`."""
    errors, report = FORK.Pipe(duplex=False)
    ranks = [FORK.Process(target=_run, args=(body, rank, report)) for rank in range(size)]
    for rank in ranks:
        rank.start()
    deadline = time.monotonic() + LIMIT_SECONDS
    try:
        while (alive := [rank.sentinel for rank in ranks if rank.is_alive()]) and not errors.poll():
            if not wait([errors, *alive], deadline - time.monotonic()):
                for rank in filter(FORK.Process.is_alive, ranks):
                    os.kill(rank.pid, signal.SIGUSR1)
                    rank.join(0.5)
                raise AssertionError(f"the ranks still run after {LIMIT_SECONDS} s")
        if errors.poll():
            raise AssertionError(errors.recv())
        found = [rank.exitcode for rank in ranks]
        if found != (exit_codes or [0] * size):
            raise AssertionError(f"the ranks' exit codes are {found}")
    finally:
        for rank in ranks:
            rank.kill()
            rank.join()
        errors.close()
        report.close()


def fork_group(size, body, backend="ccc", timeout=30, exit_codes=None, **options):
    """As `fork_ranks`, within a default process group."""
    import torch
    import torch.distributed as dist

    import ccc.torch  # noqa: F401

    def in_group(rank):
        torch.set_num_threads(1)
        dist.init_process_group(
            backend,
            f"file://{folder}/store",
            timedelta(seconds=timeout),
            world_size=size,
            rank=rank,
            **options,
        )
        body(rank)
        if dist.is_initialized():
            dist.destroy_process_group()

    with tempfile.TemporaryDirectory() as folder:
        fork_ranks(size, in_group, exit_codes)


def in_group(size, **options):
    """Makes a test of a method that takes its rank."""

    def decorate(method):
        return lambda self: fork_group(size, lambda rank: method(self, rank), **options)

    return decorate


def built(variable):
    """The path that ctest gives."""
    path = os.environ.get(variable)
    if not path:
        raise unittest.SkipTest(f"{variable} is not set; run this test through ctest")
    return path


def eventually(condition):
    deadline = time.monotonic() + LIMIT_SECONDS / 2
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("the condition never came to hold")
        time.sleep(0.001)
