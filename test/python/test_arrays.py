"""The package itself, on NumPy and DLPack arrays."""

import ctypes
import gc
import os
import signal
import subprocess
import sys
import threading
import time
import unittest
import weakref

import numpy as np
from numpy.testing import assert_array_equal
from ranks import FORK, built, eventually, fork_ranks

import ccc

# More than a link holds, so it cannot pass unless both ends keep moving it.
LONG = 3_000_001


def on_ranks(size, exit_codes=None, **config):
    def decorate(method):
        def test(self):
            def body(rank):
                with ccc.Communicator.join(id, rank, size, **{"timeout": 30, **config}) as comm:
                    method(self, comm)

            # In a child, since this process is forked again and should have no thread.
            ours, theirs = FORK.Pipe()
            fork_ranks(1, lambda _: theirs.send(ccc.unique_id()))
            id = ours.recv()
            self.meeting = FORK.Barrier(size, timeout=30)
            fork_ranks(size, body, exit_codes)

        return test

    return decorate


def block(rank, length, dtype=np.int32):
    return (np.arange(length) % 5 + rank + 1).astype(dtype)


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


class OldDlpack(OnlyDlpack):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream=None: array.__dlpack__()


class Collectives(unittest.TestCase):
    @on_ranks(3)
    def test_every_type_and_operator(self, comm):
        reducers = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}
        bitwise = {"band": np.bitwise_and, "bor": np.bitwise_or, "bxor": np.bitwise_xor}
        for dtype in map(np.dtype, "?bBhHiIlLefdgFD"):
            operators = reducers | bitwise if dtype.kind in "biu" else reducers
            for op, reducer in operators.items():
                if dtype.kind == "c" and op in ("min", "max"):
                    continue
                inputs = [(block(rank, 9) % 4).astype(dtype) for rank in range(3)]
                expected = reducer.reduce(inputs, dtype=dtype)
                comm.all_reduce(inputs[comm.rank], op=op)
                assert_array_equal(inputs[comm.rank], expected, f"{op} of {dtype}")

    @on_ranks(3)
    def test_averages_and_premultiplied_sums(self, comm):
        own, out = block(comm.rank, 4, "f"), np.empty(4, "f")
        comm.all_reduce(own, out, op="avg")
        assert_array_equal(out, block(1, 4))
        comm.all_reduce(own, out, op=ccc.PreMulSum(np.float32(comm.rank)))
        assert_array_equal(out, block(1, 4) + 2 * block(2, 4))
        assert_array_equal(own, block(comm.rank, 4))

    @on_ranks(3)
    def test_even_and_uneven_blocks(self, comm):
        for counts in (None, [2, 0, 5]):
            lengths = counts or [4] * 3
            blocks = [block(rank, length) for rank, length in enumerate(lengths)]
            own, whole = blocks[comm.rank], np.concatenate(blocks)
            out = np.zeros_like(whole)
            comm.all_gather(own, out, counts=counts)
            assert_array_equal(out, whole)
            out = np.zeros_like(whole) if comm.rank == 2 else None
            comm.gather(own, out, root=2, counts=counts)
            assert_array_equal(out, whole if comm.rank == 2 else None)
            out = np.zeros_like(own)
            comm.scatter(whole if comm.rank == 1 else None, out, root=1, counts=counts)
            assert_array_equal(out, own)
            comm.reduce_scatter(whole, out, counts=counts)
            assert_array_equal(out, 3 * own)

    @on_ranks(3)
    def test_roots_and_exchanges(self, comm):
        rank = comm.rank
        array = block(rank, 6)
        comm.reduce(array, root=1, op="max")
        assert_array_equal(array, block(2 if rank == 1 else rank, 6))
        comm.broadcast(array, root=0)
        assert_array_equal(array, block(0, 6))
        array = 10 * rank + np.arange(3)
        comm.all_to_all(array)
        assert_array_equal(array, 10 * np.arange(3) + rank)
        out = np.zeros(3 * rank, int)
        comm.all_to_all(np.full(3, rank), out, counts=[0, 1, 2], out_counts=[rank] * 3)
        assert_array_equal(out, np.repeat([0, 1, 2], rank))
        comm.barrier()

    @on_ranks(2)
    def test_dlpack_arrays(self, comm):
        for wrap in (OnlyDlpack, OldDlpack):
            for dtype in "?bHledD":
                whole = np.ones((4, 3), dtype)
                comm.all_reduce(wrap(whole[1:3]))
                assert_array_equal(whole[:, 0], np.array([1, 2, 2, 1]).astype(dtype))
            with self.assertRaisesRegex(ValueError, "array is not contiguous"):
                comm.all_reduce(wrap(np.ones((4, 3)).T))
        array = np.ones(3)
        alive = weakref.ref(array)
        comm.all_reduce(OnlyDlpack(array))
        del array
        self.assertIsNone(alive())

    @on_ranks(3)
    def test_shrinks(self, comm):
        if comm.rank == 1:
            return
        with comm.shrink() as rest:
            out = np.zeros(2, int)
            rest.all_gather(np.array([comm.rank]), out)
            assert_array_equal(out, [0, 2])

    @on_ranks(3)
    def test_splits_and_subsets(self, comm):
        child = comm.split(None if comm.rank == 1 else 7, key=-comm.rank)
        if comm.rank == 1:
            self.assertIsNone(child)
            return
        with child, comm.subset([0, 2]) as pair:
            for each, order in ((child, [2, 0]), (pair, [0, 2])):
                out = np.zeros(2, int)
                each.all_gather(np.array([comm.rank]), out)
                assert_array_equal(out, order)
        self.assertEqual(comm.node, ccc.NodeInfo(1, 0, 3, comm.rank, "shm"))

    @on_ranks(2)
    def test_registered_buffers_are_lent(self, comm):
        array = np.frombuffer(ccc.host_buffer(1 << 20), "f")
        out = np.empty(2 * len(array), "f")
        gc.collect()
        array[:] = comm.rank
        with comm.register(array):
            comm.all_gather(array, out)
            self.assertEqual(comm.last_call().protocol, "direct")
        assert_array_equal(out, np.repeat([0, 1], len(array)))

    def test_a_custom_bundle(self):
        @on_ranks(2, bundles=[built("CCC_TEST_BUNDLE")])
        def run(self, comm):
            out = np.zeros(2, int)
            comm.all_gather(np.array([comm.rank + 5]), out)
            assert_array_equal(out, [5, 6])
            self.assertEqual(comm.last_call().schedule, "my_allgather")

        run(self)

    def test_the_example_runs_under_the_launcher(self):
        example = os.path.dirname(__file__) + "/../../examples/arrays.py"  # noqa: PTH120
        command = [built("CCC_TEST_COMMAND"), "run", "-n", "3", "--nodes", "2", "--"]
        output = subprocess.check_output([*command, sys.executable, example], text=True, timeout=60)
        self.assertEqual(output, "the mean is [1. 1. 1. 1.], and rank 2 sent 2\n")


class Messages(unittest.TestCase):
    @on_ranks(3)
    def test_a_ring_in_a_group_that_runs_twice(self, comm):
        out, previous = np.zeros(LONG, np.int32), (comm.rank - 1) % 3
        array = block(comm.rank, LONG)
        with comm.group() as group:
            group.send(array, (comm.rank + 1) % 3)
            group.recv(out, previous)
        assert_array_equal(out, block(previous, LONG))
        array += 1
        group.run()
        assert_array_equal(out, block(previous + 1, LONG))

    @on_ranks(2)
    def test_tags_and_envelopes(self, comm):
        if comm.rank == 0:
            for tag in (4, 5, 6):
                comm.send(np.full(tag, tag), 1, tag=tag)
            return
        out = np.zeros((3, 8), int)
        self.assertEqual(comm.recv(out[0], ccc.ANY, tag=6), ccc.Envelope(0, 6, 6))
        group = comm.group()
        group.recv(out[1], 0, tag=ccc.ANY)
        group.recv(out[2], 0, tag=ccc.ANY)
        self.assertEqual(group.start().wait(), [(0, 4, 4), (0, 5, 5)])
        assert_array_equal(out.sum(axis=1), [36, 16, 25])

    @on_ranks(2)
    def test_a_thread_sends_while_another_receives(self, comm):
        out = np.zeros(LONG, np.int32)
        receiver = threading.Thread(target=comm.recv, args=(out, 1 - comm.rank))
        receiver.start()
        time.sleep(0.02)
        comm.send(block(comm.rank, LONG), 1 - comm.rank)
        receiver.join()
        assert_array_equal(out, block(1 - comm.rank, LONG))

    def test_progress_needs_no_gil(self):
        pipe_out, pipe_in = os.pipe()

        @on_ranks(2)
        def run(self, comm):
            array = np.ones(LONG)
            group = comm.group()
            group.all_reduce(array)
            if comm.rank == 0:
                request = group.start()
                self.assertFalse(request.done())
                # These calls keep the GIL, and the read lasts until the peer has its result.
                libc = ctypes.PyDLL(None)
                libc.sem_post(ctypes.c_void_p(go._semlock.handle))
                libc.read(pipe_out, ctypes.create_string_buffer(1), 1)
                request.wait()
            else:
                go.acquire()
                group.run()
                os.write(pipe_in, b"x")
            assert_array_equal(array, 2)

        go = FORK.Semaphore(0)
        self.addCleanup(os.close, pipe_out)
        self.addCleanup(os.close, pipe_in)
        run(self)

    @on_ranks(2)
    def test_a_dropped_request_keeps_its_arrays_until_it_ends(self, comm):
        array = block(comm.rank, LONG)
        if comm.rank == 0:
            alive = weakref.ref(array)
            group = comm.group()
            group.send(array, 1)
            with self.assertRaisesRegex(TimeoutError, "still running"):
                group.start().wait(0.01)
            del group, array
            self.assertIsNotNone(alive())
        self.meeting.wait()
        if comm.rank == 1:
            comm.recv(array, 0)
            assert_array_equal(array, block(0, LONG))
        comm.barrier()
        if comm.rank == 0:
            self.assertIsNone(alive())


class Failures(unittest.TestCase):
    @on_ranks(2)
    def test_bad_arguments_leave_it_usable(self, comm):
        good, frozen = np.zeros(4), np.zeros(4)
        frozen.flags.writeable = False
        for call, kind, message in (
            (lambda: comm.all_reduce([1.0]), TypeError, "array is a list, not a NumPy"),
            (lambda: comm.all_reduce(frozen), ValueError, "array is read-only"),
            (lambda: comm.all_reduce(OnlyDlpack(frozen)), ValueError, "array is read-only"),
            (lambda: comm.all_reduce(np.float32(1)), ValueError, "array is read-only"),
            (lambda: comm.all_reduce(good[::2]), ValueError, "not contiguous"),
            (lambda: comm.all_reduce(good.astype(">f8")), TypeError, "type >f8"),
            (lambda: comm.all_reduce(good.astype(object)), TypeError, "type object"),
            (lambda: comm.all_reduce(good, np.zeros(4, "f")), TypeError, "out is float32"),
            (lambda: comm.all_reduce(good, np.zeros(3)), ValueError, "out has 3 elements"),
            (lambda: comm.all_reduce(good, op="mean"), ValueError, "op is 'mean'"),
            (lambda: comm.all_reduce(good, op="bor"), ccc.InvalidArgumentError, "cccAllReduce"),
            (lambda: comm.all_reduce(good > 0, op="avg"), ValueError, "no average"),
            (lambda: comm.all_reduce(good[:3], good[1:]), ccc.InvalidArgumentError, "overlap"),
            (lambda: comm.all_gather(good, good), ValueError, "not the 8 of 2 blocks"),
            (lambda: comm.all_gather(good, good, counts=[4]), ValueError, "not 2 lengths"),
            (lambda: comm.all_to_all(good[:3]), ValueError, "not 2 blocks"),
            (lambda: comm.gather(good, None, root=comm.rank), ValueError, "out is None"),
            (lambda: comm.broadcast(good, root=2), ValueError, "root is 2"),
            (lambda: comm.send(good, 5), ccc.InvalidArgumentError, "peer"),
            (lambda: comm.send(good, 0, tag=2**40), OverflowError, "32 bits"),
        ):
            with self.assertRaisesRegex(kind, message):
                call()
        group = comm.group()
        group.barrier()
        group.send(good, 5)
        self.assertRaisesRegex(ccc.InvalidArgumentError, "peer", group.run)
        comm.all_reduce(frozen + 1, good)
        assert_array_equal(good, 2)

    def test_bad_settings(self):
        for config, kind, message in (
            ({"bundle": "x"}, TypeError, "no setting 'bundle'"),
            ({"timeout": 0}, ValueError, "must be positive"),
            ({"bundles": "/no/such.cccb"}, ccc.InvalidUsageError, "/no/such.cccb"),
        ):

            def join(_, config=config, kind=kind, message=message):
                with self.assertRaisesRegex(kind, message):
                    ccc.Communicator.join(ccc.unique_id(), 0, 1, **config)

            fork_ranks(1, join)
        self.assertRaisesRegex(ValueError, "128 bytes, not 2", ccc.Communicator.join, b"id", 0, 1)

    @on_ranks(2)
    def test_a_mismatch_breaks_it(self, comm):
        for call in (lambda: comm.all_reduce(np.zeros(3 + comm.rank)), comm.check, comm.close):
            self.assertRaisesRegex(ccc.InvalidUsageError, "allreduce #1 does not match", call)
        self.assertRaisesRegex(ccc.InvalidUsageError, "has been closed", comm.barrier)

    @on_ranks(2)
    def test_an_interrupt_aborts_a_blocked_call(self, comm):
        if comm.rank == 0:
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            self.assertRaises(KeyboardInterrupt, comm.barrier)
        self.meeting.wait()
        self.assertRaisesRegex(ccc.Error, "abort", comm.barrier)
        self.assertRaisesRegex(ccc.Error, "abort", comm.close)

    @on_ranks(2)
    def test_a_forked_child_is_refused_and_does_no_harm(self, comm):
        group, array = comm.group(), np.zeros(1)
        group.recv(array, 1 - comm.rank)
        request = group.start()

        def child(_):
            self.assertRaisesRegex(ccc.InvalidUsageError, "forked child", comm.barrier)
            self.assertRaisesRegex(ccc.InvalidUsageError, "forked child", request.wait)

        fork_ranks(1, child)
        comm.send(np.ones(1), 1 - comm.rank)
        eventually(request.done)
        assert_array_equal(array, 1)
