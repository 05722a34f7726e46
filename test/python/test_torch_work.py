"""Asynchronous work, futures, timeouts, aborts and dead ranks."""

import gc
import os
import signal
import threading
import time
import unittest
from datetime import timedelta
from pathlib import Path

import torch
import torch._dynamo  # Or else each rank that uses DDP imports it.
import torch.distributed as dist
from ranks import FORK, eventually, fork_group, in_group
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook

# More than a link holds.
LONG = 1_000_003
SHORTLY = timedelta(milliseconds=100)


class Case(unittest.TestCase):
    def setUp(self):
        # For two ranks to meet without the backend.
        self.meet = FORK.Barrier(2, timeout=30).wait


class Work(Case):
    @in_group(2)
    def test_work_ends_while_nobody_waits(self, rank):
        tensor, outs = torch.ones(LONG), [torch.zeros(3), torch.zeros(3)]
        if rank == 1:
            self.meet()
        work = dist.all_reduce(tensor, async_op=True)
        future = work.get_future().then(lambda done: done.value()[0].sum())
        dist.all_gather(outs, torch.ones(3), async_op=True)
        if rank == 0:
            self.assertFalse(work.is_completed() or future.done())
            self.assertRaisesRegex(dist.DistBackendError, "still running", work.wait, SHORTLY)
            self.meet()
        eventually(lambda: future.done() and outs[1].sum() == 3)
        self.assertEqual(future.value(), 2 * LONG)
        self.assertTrue(work.is_completed() and work.is_success())

    @in_group(2)
    def test_callbacks_run_in_order_and_may_wait_for_more(self, rank):
        def again(future, depth):
            (tensor,) = future.value()
            if depth:
                time.sleep(0.02 * rank)
                inner = dist.all_reduce(tensor, async_op=True).get_future()
                inner.then(lambda done: again(done, depth - 1)).wait()
            return tensor.item()

        if rank == 1:
            self.meet()
        seen = []
        works = [dist.all_reduce(torch.tensor([index]), async_op=True) for index in range(50)]
        for work in works:
            work.get_future().then(lambda done: seen.append(done.value()[0].item()))
        last = works[-1].get_future().then(lambda done: again(done, 2))
        if rank == 0:
            self.meet()
        self.assertEqual(last.wait(), 8 * 49)
        eventually(lambda: len(seen) == 50)
        if rank == 0:
            self.assertEqual(seen, list(range(0, 100, 2)))

    @in_group(2)
    def test_a_pending_receive_holds_up_nothing(self, rank):
        last, early = torch.zeros(LONG), torch.zeros(2)
        pending = dist.irecv(last, tag=9)
        for _ in range(100):
            dist.barrier()
        operations = [
            dist.P2POp(dist.isend, torch.ones(2), 1 - rank, tag=1),
            dist.P2POp(dist.irecv, early, 1 - rank, tag=1),
        ]
        for work in dist.batch_isend_irecv(operations):
            work.wait()
        self.assertEqual((early.sum(), pending.is_completed()), (2, False))
        dist.barrier()
        dist.send(torch.ones(LONG), 1 - rank, tag=9)
        pending.wait()
        self.assertEqual((last.sum(), pending._source_rank()), (LONG, 1 - rank))

    @in_group(2)
    def test_ddp_hooks(self, rank):
        state = powerSGD_hook.PowerSGDState(None, start_powerSGD_iter=2, min_compression_rate=0.5)
        for hook in (
            (None, default_hooks.fp16_compress_hook),
            (state, powerSGD_hook.powerSGD_hook),
        ):
            model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 8, bias=False))
            model.register_comm_hook(*hook)
            for _ in range(4):
                model.zero_grad()
                model(torch.ones(1, 8) * rank).sum().backward()
                torch.testing.assert_close(model.module.weight.grad, torch.full((8, 8), 0.5))

    @in_group(2)
    def test_groups_leave_no_thread_or_descriptor(self, rank):
        def cycle():
            group = dist.new_group()
            time.sleep(0.005 * rank)
            dist.all_reduce(torch.ones(LONG), group=group, async_op=True).get_future().wait()
            dist.destroy_process_group(group)

        def count():
            gc.collect()
            names = [each.read_text() for each in Path("/proc/self/task").glob("*/comm")]
            links = [os.path.realpath(each) for each in Path("/proc/self/fd").iterdir()]
            memory = [link for link in links if "eventfd" in link or "memfd" in link]
            return names.count("ccc-progress\n"), threading.active_count(), len(memory)

        cycle()
        before = count()
        for _ in range(5):
            cycle()
        # Rank 0 also keeps a listener for each recent id.
        self.assertEqual(count()[: 2 + rank], before[: 2 + rank])


class Failures(Case):
    @in_group(2)
    def test_a_timeout_names_the_late_rank(self, rank):
        dist.group.WORLD.set_timeout(SHORTLY)
        message = r"timed out after 0.1 s .* rank 1 \(.*\) has not arrived"
        if rank == 0:
            work = dist.all_reduce(torch.ones(1), async_op=True)
            self.assertRaisesRegex(RuntimeError, message, work.get_future().wait)
            self.assertRaisesRegex(dist.DistBackendError, message, work.wait)
            self.assertRegex(str(work.exception()), message)
        self.meet()
        self.assertRaisesRegex(dist.DistBackendError, message, dist.barrier)

    @in_group(2)
    def test_a_call_may_have_a_timeout_of_its_own(self, rank):
        group = dist.group.WORLD
        group.set_timeout(SHORTLY)
        time.sleep(0.4 * rank)
        group.barrier(timedelta(seconds=30)).wait()
        group.set_timeout(timedelta(seconds=30))
        self.meet()
        if rank == 0:
            work = group.barrier(SHORTLY)
            self.assertRaisesRegex(dist.DistBackendError, "timed out after 0.1 s", work.wait)
        self.meet()

    @in_group(2)
    def test_an_abort_from_another_thread_ends_every_wait(self, rank):
        pending = dist.irecv(torch.zeros(1), 1 - rank).get_future()
        self.meet()
        if rank == 0:
            aborter = threading.Timer(0.05, dist.distributed_c10d._abort_process_group)
            aborter.start()
            self.assertRaisesRegex(dist.DistBackendError, "abort|closed", dist.barrier)
            aborter.join()
        self.assertRaisesRegex(RuntimeError, "rank 0 .*abort", pending.wait)

    @in_group(2)
    def test_a_mismatch_is_named(self, rank):
        with self.assertRaisesRegex(dist.DistBackendError, "does not match.*409598"):
            dist.all_reduce(torch.ones(409600 - 2 * rank))

    def test_a_dead_rank_fails_ddps_backward(self):
        def body(rank):
            model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))
            loss = model(torch.ones(2))
            self.meet()
            if rank == 1:
                time.sleep(0.1)
                os.kill(os.getpid(), signal.SIGKILL)
            self.assertRaisesRegex(RuntimeError, r"rank 1 \(.*\) died", loss.sum().backward)

        fork_group(2, body, exit_codes=[0, -signal.SIGKILL])

    @in_group(2)
    def test_a_failed_monitored_barrier_leaves_it_usable(self, rank):
        group = dist.group.WORLD
        if rank == 1:
            self.meet()
        with self.assertRaisesRegex(RuntimeError, ("Rank 1 failed", "some rank was late")[rank]):
            group.monitored_barrier(SHORTLY)
        if rank == 0:
            self.meet()
        group.monitored_barrier(timedelta(seconds=30))

    @in_group(2)
    def test_destroying_waits_for_collectives_but_not_for_receives(self, rank):
        tensor = torch.ones(LONG)
        if rank == 1:
            self.meet()
        dist.all_reduce(tensor, async_op=True)
        if rank == 0:
            never = dist.irecv(torch.zeros(1), 1)
            self.meet()
            dist.destroy_process_group()
            self.assertRaisesRegex(dist.DistBackendError, "abort", never.wait)
        self.meet()
        self.assertEqual(tensor.sum(), 2 * LONG)
