"""Times dist.all_reduce, and the step of examples/ddp.py, on Gloo and on ccc in turn.

    python torch_latency.py pinned|free BYTES...

It forks two ranks. As in method.h, a figure is the median of several batches, each rank rewrites
its input before every call, and only the calls are timed. Each line of output is a name, a size,
and the microseconds of ccc and of Gloo.
"""

import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial

import ddp
import torch
import torch._dynamo  # Or else each rank's optimizer imports it.
import torch.distributed as dist

import ccc.torch  # noqa: F401

RANKS = 2
BATCHES = 5
STEPS_IN_BATCH = 6


def calls_in_batch(size: int) -> int:
    return 100 if size <= 64 << 10 else 20 if size <= 1 << 20 else 3


def time_all_reduce(group: dist.ProcessGroup, tensor: torch.Tensor) -> float:
    calls, total, rank = calls_in_batch(tensor.nbytes), 0.0, dist.get_rank()
    # Filling through NumPy leaves less between the calls.
    values = tensor.numpy()
    for call in range(calls):
        values.fill(call + rank)
        start = time.perf_counter()
        dist.all_reduce(tensor, group=group)
        total += time.perf_counter() - start
    if not (values == 2 * calls - 1).all():
        raise RuntimeError(f"{group.name()} gave a wrong sum")
    return total / calls


def time_steps(trainer: ddp.Trainer) -> float:
    start = time.perf_counter()
    for _ in range(STEPS_IN_BATCH):
        trainer.step()
    return (time.perf_counter() - start) / STEPS_IN_BATCH


def report(name: str, size: int, timers: Mapping[str, Callable[[], float]]) -> None:
    times: dict[str, list[float]] = {backend: [] for backend in timers}
    for _ in range(1 + BATCHES):
        for backend, timer in timers.items():
            dist.barrier()
            times[backend].append(timer())
    if dist.get_rank() == 0:
        medians = (1e6 * statistics.median(times[backend][1:]) for backend in ("ccc", "gloo"))
        print(name, size, *(f"{each:.3f}" for each in medians), flush=True)


def run_rank(rank: int, store: str, is_pinned: bool, sizes: list[int]) -> None:
    if is_pinned:
        os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[rank]])
    # As under torchrun.
    torch.set_num_threads(1)
    dist.init_process_group("ccc", f"file://{store}", rank=rank, world_size=RANKS)
    groups = {backend: dist.new_group(backend=backend) for backend in ("ccc", "gloo")}
    for size in sizes:
        tensor = torch.zeros(size // 4)
        timers = {name: partial(time_all_reduce, group, tensor) for name, group in groups.items()}
        report("allreduce", size, timers)
    trainers = {name: ddp.Trainer(torch.device("cpu"), group) for name, group in groups.items()}
    gradients = sum(each.nbytes for each in trainers["ccc"].model.parameters())
    report("ddp", gradients, {name: partial(time_steps, each) for name, each in trainers.items()})
    dist.destroy_process_group()


def main() -> int:
    print("torch", torch.__version__, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        request = (f"{folder}/store", sys.argv[1] == "pinned", list(map(int, sys.argv[2:])))
        fork = multiprocessing.get_context("fork")
        ranks = [fork.Process(target=run_rank, args=(rank, *request)) for rank in range(RANKS)]
        for rank in ranks:
            rank.start()
        for rank in ranks:
            rank.join()
    return int(any(rank.exitcode for rank in ranks))


if __name__ == "__main__":
    sys.exit(main())
