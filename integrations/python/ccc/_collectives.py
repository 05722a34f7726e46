"""The calls on arrays, which a communicator runs and a group holds back."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence

from ._arrays import DATATYPES, Array, Buffer, describe
from ._calls import Call, Envelope, Operator, PreMulSum, Wire, operator_code, wire_code
from ._native import FUNCTIONS, OPERATORS, PREMUL_BY_DEVICE, PREMUL_BY_HOST, RECORD
from ._operators import OwnOperator, OwnOperators


def _expect(buffer: Buffer, length: int, reason: str) -> None:
    if buffer.length != length:
        raise ValueError(
            f"{buffer.name} has {buffer.length} elements, not the {length} of {reason}"
        )


class Collectives(ABC):
    """Arrays are contiguous, and only their lengths matter, not their shapes.

    `counts` gives each rank's block a length of its own. Blocks lie in rank order.
    `wire` has float32 arrays sent as a narrower type, and rounded to it.
    """

    rank: int
    size: int
    # The cudaStream_t or hipStream_t for calls on a GPU's arrays. 0 is the default stream.
    stream: int
    _operators: OwnOperators

    @abstractmethod
    def _submit(self, call: Call, buffers: list[Buffer]) -> Envelope | None: ...

    def all_reduce(
        self,
        array: Array,
        out: Array | None = None,
        *,
        op: Operator = "sum",
        wire: Wire | None = None,
    ) -> None:
        """In place, unless there is an `out`."""
        source, target = self._alike(array, out, self._own(op))
        self._call("AllReduce", source, target, source.length, op=op, wire=wire)

    def reduce(
        self,
        array: Array,
        out: Array | None = None,
        *,
        root: int,
        op: Operator = "sum",
        wire: Wire | None = None,
    ) -> None:
        """In place at the root, unless there is an `out`."""
        own = self._own(op)
        source, target = (
            self._alike(array, out, own) if self._is(root) else (self._source(array, own), None)
        )
        self._call("Reduce", source, target, source.length, root, op, wire=wire)

    def broadcast(self, array: Array, *, root: int) -> None:
        is_root = self._is(root)
        buffer = describe(array, "array", self.stream, written=not is_root)
        self._call("Broadcast", buffer, buffer, buffer.length, root)

    def all_gather(self, array: Array, out: Array, *, counts: Sequence[int] | None = None) -> None:
        source, target = self._source(array), self._target(out)
        blocks = self._blocks(source, target, counts)
        self._call("AllGather", source, target, source.length, outputs=blocks)

    def reduce_scatter(
        self,
        array: Array,
        out: Array,
        *,
        op: Operator = "sum",
        counts: Sequence[int] | None = None,
        wire: Wire | None = None,
    ) -> None:
        own = self._own(op)
        source, target = self._source(array, own), self._target(out, own=own)
        blocks = self._blocks(target, source, counts)
        self._call("ReduceScatter", source, target, target.length, op=op, inputs=blocks, wire=wire)

    def gather(
        self, array: Array, out: Array | None, *, root: int, counts: Sequence[int] | None = None
    ) -> None:
        """Only the root needs `out`. If one rank passes `counts`, all do."""
        source, target = self._source(array), self._target(out) if self._is(root) else None
        blocks = self._blocks(source, target, counts)
        self._call("Gather", source, target, source.length, root, outputs=blocks)

    def scatter(
        self, array: Array | None, out: Array, *, root: int, counts: Sequence[int] | None = None
    ) -> None:
        """Only the root needs `array`. If one rank passes `counts`, all do."""
        source, target = self._source(array) if self._is(root) else None, self._target(out)
        blocks = self._blocks(target, source, counts)
        self._call("Scatter", source, target, target.length, root, inputs=blocks)

    def all_to_all(
        self,
        array: Array,
        out: Array | None = None,
        *,
        counts: Sequence[int] | None = None,
        out_counts: Sequence[int] | None = None,
    ) -> None:
        """In place, unless there is an `out`. Uneven blocks need it, and both counts."""
        if counts is None and out_counts is None:
            source, target = self._alike(array, out)
            if source.length % self.size:
                raise ValueError(f"array's {source.length} elements are not {self.size} blocks")
            self._call("AlltoAll", source, target, source.length // self.size)
            return
        if counts is None or out_counts is None or out is None:
            raise ValueError("uneven blocks need counts, out_counts and out")
        source, target = self._source(array), self._target(out)
        inputs = self._table(counts, "counts", source)
        outputs = self._table(out_counts, "out_counts", target)
        self._call("AlltoAll", source, target, 0, inputs=inputs, outputs=outputs)

    def barrier(self) -> None:
        """On the host."""
        self._submit(Call(FUNCTIONS["Barrier"]), [])

    def send(self, array: Array, peer: int, *, tag: int | None = None) -> None:
        """Messages with a tag are for the host, and never match those without."""
        source = self._source(array)
        function = "Send" if tag is None else "SendTagged"
        self._call(function, source, None, source.length, peer, tag=tag or 0)

    def recv(self, out: Array, peer: int, *, tag: int | None = None) -> Envelope | None:
        """With a tag, it or the peer may be `ANY`, and the message may be shorter than `out`.

        The envelope then says what came. In a group, `run` or `wait` gives it.
        """
        target = self._target(out)
        function = "Recv" if tag is None else "RecvTagged"
        return self._call(function, None, target, target.length, peer, tag=tag or 0)

    def _is(self, root: int) -> bool:
        if not 0 <= root < self.size:
            raise ValueError(f"root is {root}, but the ranks are 0 to {self.size - 1}")
        return root == self.rank

    def _own(self, op: Operator) -> OwnOperator | None:
        return self._operators[op] if isinstance(op, str) and op not in OPERATORS else None

    def _source(self, array: Array | None, own: OwnOperator | None = None) -> Buffer:
        if array is None:
            raise ValueError("array is None, but this rank sends from it")
        return describe(array, "array", self.stream, written=False, own=own)

    def _target(
        self, array: Array | None, name: str = "out", own: OwnOperator | None = None
    ) -> Buffer:
        if array is None:
            raise ValueError(f"{name} is None, but this rank receives into it")
        return describe(array, name, self.stream, written=True, own=own)

    def _alike(
        self, array: Array, out: Array | None, own: OwnOperator | None = None
    ) -> tuple[Buffer, Buffer]:
        if out is None:
            both = self._target(array, "array", own)
            return both, both
        source, target = self._source(array, own), self._target(out, own=own)
        _expect(target, source.length, "array")
        return source, target

    def _table(self, counts: Sequence[int], name: str, whole: Buffer | None) -> list[int]:
        table = [operator.index(count) for count in counts]
        if len(table) != self.size or min(table) < 0:
            raise ValueError(f"{name} is {table}, not {self.size} lengths")
        if whole:
            _expect(whole, sum(table), name)
        return table

    def _blocks(self, own: Buffer, whole: Buffer | None, counts: Sequence[int] | None) -> list[int]:
        """Checks that `whole` has a block for each rank. Empty if they are even."""
        if counts is None:
            if whole:
                _expect(whole, own.length * self.size, f"{self.size} blocks like {own.name}")
            return []
        table = self._table(counts, "counts", whole)
        _expect(own, table[self.rank], f"counts[{self.rank}]")
        return table

    def _call(
        self,
        function: str,
        source: Buffer | None,
        target: Buffer | None,
        length: int,
        peer: int = 0,
        op: Operator | None = None,
        tag: int = 0,
        inputs: Sequence[int] = (),
        outputs: Sequence[int] = (),
        wire: Wire | None = None,
    ) -> Envelope | None:
        buffers = [buffer for buffer in (source, target) if buffer]
        dtype = buffers[0].dtype
        code = factor = 0
        if isinstance(op, PreMulSum):
            if dtype == "bool":
                raise ValueError("booleans have no pre-multiplied sum")
            scalar = describe(op.factor, "the factor", self.stream, written=False)
            _expect(scalar, 1, "a scalar")
            buffers.append(scalar)
            code, factor = PREMUL_BY_DEVICE if scalar.on_gpu else PREMUL_BY_HOST, scalar.address
        elif op is not None and dtype == "record":
            code = self._operators[op].code
        elif op is not None:
            code = operator_code(op, dtype == "bool")
        for buffer in buffers[1:]:
            if buffer.dtype != dtype:
                raise TypeError(
                    f"{buffer.name} is {buffer.dtype}, but {buffers[0].name} is {dtype}"
                )
        if wire is not None:
            datatype = wire_code(wire, dtype, op)
        else:
            datatype = RECORD if dtype == "record" else DATATYPES[dtype]
        is_uneven = bool(inputs or outputs)
        call = Call(
            FUNCTIONS[f"{function}v" if is_uneven else function],
            source.address if source else 0,
            target.address if target else 0,
            length,
            datatype,
            code,
            peer,
            tag,
            factor,
        )
        return self._submit(call.cut(inputs, outputs) if is_uneven else call, buffers)
