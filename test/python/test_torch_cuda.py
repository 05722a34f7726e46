"""The stream rules, with ccc's kernels on the emulator and a stand-in for torch.cuda."""

import time
import unittest
import weakref
from datetime import timedelta

import fake_cuda as cuda
import torch
import torch.distributed as dist
from ranks import FORK, built, eventually, fork_group

import ccc

# More than an emulated link holds.
LONG = 40_000


def on_gpus(size, connected=True, **options):
    def decorate(method):
        def test(self):
            driver = built("CCC_TEST_DRIVER")
            self.meet = FORK.Barrier(size, timeout=30).wait

            def body(rank):
                cuda.install(driver, rank)
                if connected:
                    dist.all_reduce(cuda.tensor([1, 2]))
                    cuda.current_stream().synchronize()
                method(self, rank)

            fork_group(size, body, **options)

        return test

    return decorate


def is_busy(stream):
    event = stream.record_event()
    time.sleep(0.05)
    return not event.query()


class Streams(unittest.TestCase):
    @on_gpus(2)
    def test_a_call_follows_the_current_stream_and_the_host_goes_on(self, rank):
        for current in (cuda.current_stream(), cuda.Stream()):
            for is_async in (False, True):
                with cuda.stream(current):
                    release = current.hold()
                    tensor = cuda.tensor([rank, 5])
                    if work := dist.all_reduce(tensor, async_op=is_async):
                        work.wait()
                        time.sleep(0.05)
                        self.assertFalse(work.is_completed())
                    self.assertEqual(tensor.on_host().tolist(), [-1, -1])
                    release()
                    self.assertEqual(tensor.read(), [1, 10])

    @on_gpus(2)
    def test_only_a_wait_holds_the_waiters_stream(self, rank):
        tensor, by_future = cuda.tensor([rank, 5]), cuda.Stream()
        if rank == 1:
            self.meet()
        work = dist.all_reduce(tensor, async_op=True)
        cuda.current_stream().synchronize()
        work.wait()
        with cuda.stream(by_future):
            (result,) = work.get_future().wait()
        if rank == 0:
            self.assertTrue(is_busy(cuda.current_stream()) and is_busy(by_future))
            self.meet()
        with cuda.stream(by_future):
            self.assertEqual(result.read(), [1, 10])
        self.assertTrue(work.is_completed())

    @on_gpus(2)
    def test_tensors_are_kept_until_their_memory_may_be_reused(self, rank):
        tensor = cuda.empty(2)
        memory = weakref.ref(tensor.memory)
        if rank == 1:
            self.meet()
        end = dist.all_reduce(tensor, async_op=True).end
        del tensor
        dist.all_reduce(cuda.empty(2), async_op=True)
        if rank == 0:
            self.assertIsNotNone(memory())
            self.meet()
        end.synchronize()
        dist.all_reduce(cuda.empty(2))
        self.assertIsNone(memory())

    @on_gpus(2)
    def test_copies_around_a_call_are_on_its_stream(self, rank):
        for is_async in (False, True):
            release = cuda.current_stream().hold()
            outs, apart = [cuda.empty(2), cuda.empty(2)], cuda.tensor([[rank, 9], [3, 9]])
            time.sleep(0.05 * rank)
            work = dist.all_gather(outs, apart[:, 0], async_op=is_async)
            release()
            if work:
                work.wait()
            self.assertEqual([each.read() for each in outs], [[0, 3], [1, 3]])

    @on_gpus(2)
    def test_a_captured_call_is_replayed(self, rank):
        tensor = cuda.tensor([1, 2])
        dist.all_reduce(tensor, async_op=True).wait()
        cuda.current_stream().synchronize()
        with cuda.stream(cuda.Stream()):
            with cuda.graph() as replay:
                dist.all_reduce(tensor, async_op=True).wait()
                dist.all_reduce(tensor)
            self.assertEqual(tensor.read(), [2, 4])
            replay()
            replay()
            self.assertEqual(tensor.read(), [32, 64])

    @on_gpus(2)
    def test_a_barrier_waits_for_the_gpu(self, rank):
        tensor = cuda.tensor([1, 2])
        cuda.current_stream().put(lambda: time.sleep(0.1))
        dist.all_reduce(tensor, dist._make_nccl_premul_sum(3.0), async_op=True)
        dist.barrier()
        self.assertEqual(tensor.on_host().tolist(), [6, 12])


class Messages(unittest.TestCase):
    @on_gpus(3, connected=False)
    def test_two_ranks_need_no_third(self, rank):
        if rank == 2:
            dist.send(cuda.tensor([4, 5]), 1)
        elif rank == 1:
            tensor = cuda.empty(2)
            dist.recv(tensor, 2)
            self.assertEqual(tensor.read(), [4, 5])
        self.meet()

    @on_gpus(3, connected=False)
    def test_a_batch_is_one_launch(self, rank):
        out = cuda.empty(LONG)
        operations = [
            dist.P2POp(dist.isend, cuda.tensor([rank] * LONG), (rank + 1) % 3),
            dist.P2POp(dist.irecv, out, (rank - 1) % 3),
        ]
        (work,) = dist.batch_isend_irecv(operations)
        work.wait()
        self.assertEqual(set(out.read()), {(rank - 1) % 3})


class Failures(unittest.TestCase):
    @on_gpus(2)
    def test_a_wait_with_a_timeout_aborts(self, rank):
        if rank == 0:
            work = dist.all_reduce(cuda.empty(2), async_op=True)
            with self.assertRaisesRegex(dist.DistBackendError, "aborted after 0.1 s"):
                work.wait(timedelta(milliseconds=100))
            eventually(work.is_completed)
        self.meet()
        self.assertRaisesRegex(dist.DistBackendError, "abort", dist.all_reduce, cuda.empty(2))

    @on_gpus(2)
    def test_a_failed_kernel_fails_the_next_call(self, rank):
        with self.assertRaisesRegex(dist.DistBackendError, "does not match"):
            dist.all_reduce(cuda.empty(2 + rank))
            cuda.current_stream().synchronize()
            dist.all_reduce(cuda.empty(2))

    @on_gpus(2)
    def test_wrong_devices_are_refused(self, rank):
        on_gpu = cuda.empty(2)
        self.assertRaisesRegex(ValueError, "any source", dist.irecv, on_gpu)
        self.assertRaisesRegex(
            ValueError, "on cpu", dist.all_gather_into_tensor, torch.ones(4), on_gpu
        )
        cuda.here = torch.device("cuda", 7)
        self.assertRaisesRegex(ValueError, "the tensor on cuda:7", dist.all_reduce, on_gpu)

    @on_gpus(1, connected=False, backend="cpu:ccc,cuda:gloo")
    def test_another_backends_device_is_refused(self, rank):
        self.assertRaisesRegex(ValueError, "cannot share a group", dist.all_reduce, cuda.empty(2))


class Arrays(unittest.TestCase):
    @on_gpus(2, connected=False)
    def test_a_gpus_dlpack_array_goes_on_the_stream(self, rank):
        class Exporter:
            def __dlpack_device__(self):
                return 2, rank

            def __dlpack__(self, stream):
                asked.append(stream)
                return tensor.on_host().__dlpack__()

        id = [ccc.unique_id()]
        dist.broadcast_object_list(id)
        with ccc.Communicator.join(id[0], rank, 2, device=f"emulator:{rank}") as comm:
            asked, stream = [], cuda.Stream()
            comm.stream = stream.cuda_stream
            with cuda.stream(stream):
                release = stream.hold()
                tensor = cuda.tensor([rank, 4])
                comm.all_reduce(Exporter())
                release()
                self.assertEqual((tensor.read(), asked, comm.device), ([1, 8], [comm.stream], rank))
