"""Operators that bundles define, and narrow wire types."""

import unittest

import numpy as np
import test_arrays
from numpy.testing import assert_allclose, assert_array_equal
from ranks import built

import ccc

BEST = np.dtype([("value", "f4"), ("index", "i4")])


def with_operators(size):
    def decorate(method):
        def test(self):
            bundles = [built("CCC_TEST_OPERATOR_BUNDLE")]
            test_arrays.on_ranks(size, bundles=bundles)(method)(self)

        return test

    return decorate


class Operators(unittest.TestCase):
    @with_operators(3)
    def test_records_are_structured_arrays(self, comm):
        best = np.array([(comm.rank, comm.rank), (-comm.rank, comm.rank), (1, 5 - comm.rank)], BEST)
        part = np.zeros(1, BEST)
        comm.reduce_scatter(best, part, op="argmax")
        comm.all_reduce(best, op="argmax")
        self.assertEqual(best.tolist(), [(2, 2), (0, 0), (1, 3)])
        self.assertEqual(part[0], best[comm.rank])

    @with_operators(3)
    def test_scalars_and_rows_of_one_type_in_a_group(self, comm):
        logits = np.float32([comm.rank, 1000, -np.inf])
        maps = np.int32([[2, comm.rank]])
        with comm.group() as group:
            group.all_reduce(logits, op="logsumexp")
            group.reduce(maps, root=1, op="compose")
        assert_allclose(logits, [np.logaddexp.reduce([0, 1, 2]), 1000 + np.log(3), -np.inf], 1e-6)
        assert_array_equal(maps, [[8, 4]] if comm.rank == 1 else [[2, comm.rank]])

    @with_operators(1)
    def test_padding_counts(self, comm):
        fields = [("a", "u1"), ("b", "f2"), ("c", "V2"), ("d", "i8")]
        comm.all_reduce(np.zeros(2, np.dtype(fields, align=True)), op="medley")
        with self.assertRaisesRegex(TypeError, "float16 at 1, .* but medley takes .*float16 at 2"):
            comm.all_reduce(np.zeros(2, fields), op="medley")

    @with_operators(1)
    def test_bad_calls(self, comm):
        floats = np.zeros(4, "f")
        for error, message, array, options in [
            (ValueError, "'argmin', not one of sum.* they have argmax", floats, {"op": "argmin"}),
            (TypeError, "elements of float32, but argmax takes", floats, {"op": "argmax"}),
            (
                ValueError,
                "12 bytes, and an element of compose 8",
                np.zeros(3, "i"),
                {"op": "compose"},
            ),
            (ValueError, "wire is 'int8'", floats, {"wire": "int8"}),
            (TypeError, "only float32 can be sent", np.zeros(4), {"wire": "float16"}),
            (ValueError, "wire is only for", floats, {"op": "logsumexp", "wire": "float16"}),
        ]:
            with self.assertRaisesRegex(error, message):
                comm.all_reduce(array, **options)


class WireTypes(unittest.TestCase):
    @test_arrays.on_ranks(2)
    def test_values_are_rounded_only_on_request(self, comm):
        for wire, expected in [(None, 2 + 2**-8 + 2**-19), ("float16", 2 + 2**-8), ("bfloat16", 2)]:
            values = np.full(3, 1 + 2**-9 + 2**-20, "f")
            comm.all_reduce(values, wire=wire)
            assert_array_equal(values, expected)

    @test_arrays.on_ranks(3)
    def test_all_ranks_get_the_same_bits(self, comm):
        inputs = np.random.default_rng(1).standard_normal((3, 100_003), "f")
        values, results = inputs[comm.rank].copy(), np.empty_like(inputs)
        comm.all_reduce(values, op="avg", wire="bfloat16")
        comm.all_gather(values, results)
        self.assertEqual({row.tobytes() for row in results}, {values.tobytes()})
        assert_allclose(values, inputs.mean(0), atol=2**-5)

    @test_arrays.on_ranks(2)
    def test_ranks_must_agree(self, comm):
        with self.assertRaisesRegex(ccc.InvalidUsageError, "passed type f32-as-bf16"), comm:
            comm.all_reduce(np.zeros(4, "f"), wire="bfloat16" if comm.rank else None)
