"""What each of PyTorch's calls computes, where PyTorch's own suite does not look on CPUs."""

import unittest
from datetime import timedelta

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from ranks import built, fork_group, in_group
from torch.distributed import ReduceOp
from torch.testing import assert_close

import ccc.torch


def same(found, expected):
    assert_close(found, expected, rtol=0, atol=0)


def block(rank, length=4, dtype=torch.float32):
    return (torch.arange(length) % 3 + rank).to(dtype)


def strided(tensor):
    """A copy whose elements lie apart."""
    return torch.stack([tensor, tensor], dim=-1)[..., 0]


def each_way():
    """A way to lay out tensors, and one to make a call."""

    def later(function, *arguments, **named):
        function(*arguments, **named, async_op=True).wait()

    def now(function, *arguments, **named):
        function(*arguments, **named)

    return [(lay, call) for lay in (torch.clone, strided) for call in (now, later)]


class Calls(unittest.TestCase):
    @in_group(3)
    def test_every_type_and_operator(self, rank):
        integers = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
        floats = (torch.float8_e4m3fn, torch.half, torch.bfloat16, torch.float, torch.double)
        inputs = torch.stack([block(each, 6, torch.int64) for each in range(3)])
        for dtype in (*integers, *floats):
            a, b, c = exact = inputs.to(dtype).long()
            expected = {
                ReduceOp.SUM: a + b + c,
                ReduceOp.PRODUCT: a * b * c,
                ReduceOp.MIN: exact.amin(0),
                ReduceOp.MAX: exact.amax(0),
            }
            if dtype in integers:
                bits = {ReduceOp.BAND: a & b & c, ReduceOp.BOR: a | b | c, ReduceOp.BXOR: a ^ b ^ c}
                expected |= bits
            if dtype != torch.bool:
                expected[ReduceOp.AVG] = b
            for op, result in expected.items():
                for is_async in (False, True):
                    tensor = inputs[rank].to(dtype, copy=True)
                    if work := dist.all_reduce(tensor, op, async_op=is_async):
                        work.wait()
                    same(tensor.view(torch.uint8), result.to(dtype).view(torch.uint8))

    @in_group(2)
    def test_premultiplied_sums(self, rank):
        for factor in (rank + 2.0, torch.tensor([rank + 2.0])):
            op = dist._make_nccl_premul_sum(factor)
            tensor, out = block(rank), torch.empty(2)
            dist.reduce_scatter_tensor(out, tensor, op)
            dist.all_reduce(tensor, op)
            same(tensor, 2 * block(0) + 3 * block(1))
            same(out, tensor.chunk(2)[rank])

    @in_group(3)
    def test_single_tensors(self, rank):
        whole = torch.cat([block(each, 6) for each in range(3)])
        for lay, call in each_way():
            out = lay(torch.zeros(3, 6))
            call(dist.all_gather_into_tensor, out, lay(block(rank, 6)))
            same(out.flatten(), whole)
            out = lay(torch.zeros(6))
            call(dist.reduce_scatter_tensor, out, lay(whole + rank), ReduceOp.AVG)
            same(out, block(rank + 1, 6))
            call(dist.all_to_all_single, out, lay(10.0 * rank + torch.arange(6)))
            same(out, (10.0 * torch.arange(3)[:, None] + torch.arange(2) + 2 * rank).flatten())
            out = lay(torch.zeros(3 * rank, 2))
            call(dist.all_to_all_single, out, lay(torch.ones(3, 2) * rank), [rank] * 3, [0, 1, 2])
            same(out, torch.arange(3.0).repeat_interleave(2 * rank).view(-1, 2))
            tensor = lay(block(rank))
            call(dist.reduce, tensor, 1)
            same(tensor, 3 * block(1) if rank == 1 else block(rank))
            call(dist.broadcast, tensor, 2)
            call(dist.all_reduce, tensor)
            same(tensor, 3 * block(2))
        out = torch.zeros(18 if rank == 1 else 0)
        dist.group.WORLD.gather_single(out, block(rank, 6), 1).wait()
        same(out, whole[: len(out)])

    @in_group(3)
    def test_even_and_uneven_lists(self, rank):
        for lay, call in each_way():
            for lengths in ([4] * 3, [2, 0, 5]):
                blocks = [block(each, length) for each, length in enumerate(lengths)]
                outs = [lay(torch.zeros(length)) for length in lengths]
                call(dist.all_gather, outs, lay(blocks[rank]))
                same(outs, blocks)
                call(dist.reduce_scatter, outs[rank], list(map(lay, blocks)))
                same(outs[rank], 3 * blocks[rank])
                outs = [lay(torch.zeros(lengths[rank])) for _ in lengths]
                call(dist.all_to_all, outs, [lay(each + rank) for each in blocks])
                same(outs, [blocks[rank] + each for each in range(3)])
            outs, tensor = [lay(torch.zeros(4)) for _ in range(3)], lay(torch.zeros(4))
            call(dist.gather, lay(block(rank)), outs if rank == 2 else None, 2)
            call(dist.scatter, tensor, outs[::-1] if rank == 2 else None, 2)
            same(tensor, block(2 - rank))

    @in_group(2)
    def test_inputs_may_lie_anywhere_in_outputs(self, rank):
        for start in (0, 2, 4):
            whole = torch.zeros(8)
            whole[start : start + 4] = block(rank)
            dist.all_gather_into_tensor(whole, whole[start : start + 4])
            same(whole, torch.cat([block(0), block(1)]))
            dist.reduce_scatter_tensor(whole[start : start + 4], whole)
            same(whole[start : start + 4], 2 * block(rank))

    @in_group(2)
    def test_unusual_tensors(self, rank):
        weight = torch.nn.Parameter(strided(block(rank)))
        with torch.inference_mode():
            frozen = strided(block(rank))
        for tensor in (
            weight,
            frozen,
            functional.all_reduce(block(rank) / 2, "sum", dist.group.WORLD),
        ):
            dist.all_reduce(tensor, async_op=True).wait()
            same(tensor.detach() + 0, block(0) + block(1))
        opaque = torch.full((3,), rank + 1, dtype=torch.int32).view(torch.complex32)
        outs = torch.zeros(6, dtype=torch.int32)
        dist.group.WORLD.all_gather_single(outs.view(torch.complex32), opaque).wait()
        self.assertEqual(outs.tolist(), [1, 1, 1, 2, 2, 2])
        out = torch.zeros(1, dtype=torch.cfloat)
        dist.reduce_scatter_tensor(out, torch.tensor([1 + 2j, 1 + 2j]).conj())
        self.assertEqual(out.item(), 2 - 4j)
        dist.all_reduce(torch.empty(0))
        scalar = torch.tensor(rank + 1)
        dist.all_reduce(scalar)
        self.assertEqual(scalar.item(), 3)

    @in_group(3)
    def test_sparse_sums(self, rank):
        dense = [
            torch.eye(4)[:, :3] * each * (torch.arange(4)[:, None] <= each) for each in range(3)
        ]
        for sparse_dimensions in (1, 2):
            tensor = dense[rank].to_sparse(sparse_dimensions)
            (result,) = dist.all_reduce(tensor, async_op=True).get_future().wait()
            same([tensor.to_dense(), result.to_dense()], [sum(dense)] * 2)
        with self.assertRaisesRegex(ValueError, r"sparse tensor has the shape \["):
            dist.all_reduce(torch.ones(2 + rank).to_sparse())

    @in_group(2)
    def test_coalesced_forms_by_old_and_new_names(self, rank):
        group = dist.group.WORLD
        inputs = [block(rank, 2), block(rank, 4, torch.int64)]
        gathered = [torch.cat([each - rank, each - rank + 1]) for each in inputs]
        scattered = [(2 * (each - rank) + 1).chunk(2)[rank] for each in inputs]
        for expected, single, coalesced in (
            (gathered, "all_gather_single", "all_gather_single_coalesced"),
            (gathered, "_allgather_base", "allgather_into_tensor_coalesced"),
            (scattered, "reduce_scatter_single", "reduce_scatter_single_coalesced"),
            (scattered, "_reduce_scatter_base", "reduce_scatter_tensor_coalesced"),
        ):
            outs = list(map(torch.zeros_like, expected))
            same(getattr(group, coalesced)(outs, inputs).get_future().wait(), expected)
            same(getattr(group, single)(outs[0].zero_(), inputs[0]).result(), expected[:1])

        tensors = [block(rank), strided(block(rank))]
        with dist._coalescing_manager(device=torch.device("cpu"), async_ops=True) as manager:
            dist.broadcast(tensors[0], 1)
            dist.all_reduce(tensors[1])
        manager.wait()
        same(tensors, [block(1), block(0) + block(1)])

    @in_group(2)
    def test_functional_collectives_reach_it_from_cpp(self, rank):
        group, total = dist.group.WORLD, block(0) + block(1)
        same(functional.all_reduce(block(rank), "avg", group) + 0, total / 2)
        same(functional.broadcast(block(rank), 1, group) + 0, block(1))
        same(
            functional.all_gather_tensor(block(rank), 0, group) + 0, torch.cat([block(0), block(1)])
        )
        same(
            functional.reduce_scatter_tensor(block(rank), "sum", 0, group) + 0, total.chunk(2)[rank]
        )
        same(functional.all_reduce_coalesced([block(rank)] * 2, "sum", group)[1] + 0, total)
        exchanged = functional.all_to_all_single(torch.arange(2) + 2 * rank, None, None, group)
        self.assertEqual(exchanged.tolist(), [rank, rank + 2])

    @unittest.skipIf(torch.__version__ < "2.16", "this PyTorch may have no backends in Python")
    @in_group(2)
    def test_the_dispatchers_operators_reach_it(self, rank):
        tensor = block(rank)
        _, work = torch.ops.c10d.broadcast_([tensor], dist.group.WORLD.boxed(), 1, 0, True, -1)
        dist.Work.unbox(work).wait()
        same(tensor, block(1))

    @in_group(2)
    def test_the_methods_short_overloads(self, rank):
        group, tensor = dist.group.WORLD, block(rank)
        group.allreduce(tensor, ReduceOp.MAX).wait()
        group.allreduce([tensor], op=ReduceOp.SUM, timeout=timedelta(seconds=9)).wait()
        group.reduce(tensor, 1, ReduceOp.SUM).wait()
        group.broadcast(tensor, root=1).wait()
        group.barrier(timedelta(seconds=9)).wait()
        same(tensor, 4 * block(1))

    @in_group(2)
    def test_bad_arguments_leave_it_usable(self, rank):
        group, good = dist.group.WORLD, torch.ones(4)
        for call, message in (
            (lambda: dist.all_reduce(good, ReduceOp.BOR), "cccAllReduce"),
            (lambda: dist.all_reduce(good > 0, ReduceOp.AVG), "no average"),
            (lambda: dist.all_reduce(good.to(torch.float8_e5m2fnuz)), "cannot reduce"),
            (lambda: dist.all_reduce(good.to_sparse(), ReduceOp.MAX), "only be summed"),
            (lambda: dist.all_reduce(good.to("meta")), "not on meta"),
            (lambda: dist.broadcast(good.to_sparse(), 0), "dense tensors"),
            (lambda: group.broadcast(good, 2), "root is 2"),
            (lambda: group.allreduce([good, good]), "one tensor from each rank"),
            (lambda: dist.all_gather([good], good), "1 tensors for 2 ranks"),
            (lambda: dist.all_gather_into_tensor(good, good), "must have 8"),
            (lambda: dist.all_gather_into_tensor(good, good[:2].int()), "torch.int32 and of"),
            (lambda: dist.all_to_all_single(good, good, [1, 2]), "does not split"),
            (lambda: dist.isend(good, 1 - rank, tag=-1), "tag is -1"),
            (lambda: group.recv([good], 2, 0), "source is 2"),
        ):
            self.assertRaisesRegex(ValueError, message, call)
        dist.all_reduce(good)
        same(good, torch.full((4,), 2.0))


class Groups(unittest.TestCase):
    @in_group(3)
    def test_subgroups_and_splits(self, rank):
        pair = dist.new_group([0, 2])
        split = dist.group.WORLD.split_group([2, 0], group_name="reversed")
        if rank == 1:
            self.assertIsNone(split)
            return
        for group, order in ((pair, [0, 2]), (split, [2, 0])):
            out = torch.zeros(2, dtype=torch.int64)
            group.all_gather_single(out, torch.tensor([rank])).wait()
            self.assertEqual((out.tolist(), group.name()), (order, "ccc"))
        self.assertEqual(split.group_name, "reversed")
        split.shutdown()

    @unittest.skipIf(torch.__version__ < "2.16", "this PyTorch may split only groups on GPUs")
    @in_group(3)
    def test_split_group(self, rank):
        group, tensor = dist.split_group(split_ranks=[[0, 1], [2]]), torch.tensor([rank + 1])
        dist.all_reduce(tensor, group=group)
        self.assertEqual(tensor.item(), 3)

    @in_group(2)
    def test_a_store_serves_one_group_after_another(self, rank):
        store = dist.distributed_c10d._get_default_store()
        for round in range(10):
            dist.destroy_process_group()
            dist.init_process_group("ccc", store=store, rank=rank, world_size=2)
            tensor = torch.tensor([round])
            dist.all_reduce(tensor)
            self.assertEqual(tensor.item(), 2 * round)

    def test_custom_bundles(self):
        bundle = built("CCC_TEST_BUNDLE")

        def body(rank):
            outs = [torch.zeros(4) for _ in range(3)]
            dist.all_gather(outs, block(rank))
            same(outs, [block(each) for each in range(3)])
            self.assertEqual(dist.group.WORLD.last_call().schedule, "my_allgather")
            forced = dist.new_group(pg_options=ccc.torch.Options(schedule="ring"))
            dist.all_reduce(outs[0], group=forced)
            self.assertEqual(forced.last_call().schedule, "ring_allreduce")

        fork_group(3, body, pg_options=ccc.torch.Options(bundles=bundle))
