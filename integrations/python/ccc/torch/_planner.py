"""Turns each of PyTorch's collectives into a plan."""

import math
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ._plan import Plan


def _expect(tensor: Tensor, length: int, what: str) -> None:
    if tensor.numel() != length:
        raise ValueError(f"{what} has {tensor.numel()} elements, but must have {length}")


def _pairs(outputs: Sequence[Tensor], inputs: Sequence[Tensor]) -> "zip[tuple[Tensor, Tensor]]":
    if len(outputs) != len(inputs):
        raise ValueError(f"there are {len(outputs)} outputs for {len(inputs)} inputs")
    return zip(outputs, inputs, strict=True)


def _begin(title: str, inputs: Sequence[Tensor], results: Sequence[Tensor]) -> Plan:
    if not inputs and not results:
        raise ValueError(f"{title} needs at least one tensor")
    return Plan(title, (inputs or results)[0].device, inputs, results)


class Planner:
    def __init__(self, rank: int, size: int) -> None:
        self.rank, self.size = rank, size

    def check_rank(self, rank: int, what: str) -> None:
        if not 0 <= rank < self.size:
            raise ValueError(f"the {what} is {rank}, but the ranks are 0 to {self.size - 1}")

    def _is(self, root: int) -> bool:
        self.check_rank(root, "root")
        return root == self.rank

    def _lengths(self, tensors: Sequence[Tensor]) -> list[int]:
        if len(tensors) != self.size:
            raise ValueError(f"the list has {len(tensors)} tensors for {self.size} ranks")
        return [tensor.numel() for tensor in tensors]

    def _uneven(self, tensors: Sequence[Tensor], own: Tensor) -> list[int]:
        """Empty if all are equally long."""
        lengths = self._lengths(tensors)
        _expect(tensors[self.rank], own.numel(), "this rank's tensor in the list")
        return lengths if len(set(lengths)) > 1 else []

    def _expect_even(self, tensors: Sequence[Tensor], own: Tensor) -> None:
        if self._uneven(tensors, own):
            raise ValueError(f"the list's tensors differ in length: {self._lengths(tensors)}")

    def all_reduce(self, tensors: Sequence[Tensor], op: Any) -> Plan:
        plan = _begin("all_reduce", tensors, tensors)
        for tensor in tensors:
            both = plan.target(tensor, is_read=True)
            plan.add("AllReduce", both, both, both.numel(), op=op)
        return plan

    def reduce(self, tensor: Tensor, root: int, op: Any) -> Plan:
        plan = _begin("reduce", [tensor], [tensor])
        target = plan.target(tensor, is_read=True) if self._is(root) else None
        source = plan.source(tensor) if target is None else target
        plan.add("Reduce", source, target, source.numel(), op=op, peer=root)
        return plan

    def broadcast(self, tensor: Tensor, root: int) -> Plan:
        plan = _begin("broadcast", [tensor], [tensor])
        both = plan.source(tensor) if self._is(root) else plan.target(tensor)
        plan.add("Broadcast", both, both, both.numel(), peer=root)
        return plan

    def all_gather(self, lists: Sequence[Sequence[Tensor]], inputs: Sequence[Tensor]) -> Plan:
        """`lists[i]` gets every rank's `inputs[i]`."""
        plan = _begin("all_gather", inputs, [tensor for outputs in lists for tensor in outputs])
        for outputs, tensor in zip(lists, inputs, strict=True):
            lengths = self._uneven(outputs, tensor)
            source = plan.source(tensor)
            target = plan.joined_target(outputs, source)
            plan.add("AllGather", source, target, source.numel(), outputs=lengths)
        return plan

    def all_gather_single(self, outputs: Sequence[Tensor], inputs: Sequence[Tensor]) -> Plan:
        plan = _begin("all_gather", inputs, outputs)
        for output, tensor in _pairs(outputs, inputs):
            _expect(output, tensor.numel() * self.size, "the output")
            target = plan.target(output)
            source = plan.apart(plan.source(tensor), target, self.rank * tensor.nbytes)
            plan.add("AllGather", source, target, source.numel())
        return plan

    def reduce_scatter(self, output: Tensor, inputs: Sequence[Tensor], op: Any) -> Plan:
        plan = _begin("reduce_scatter", inputs, [output])
        lengths = self._uneven(inputs, output)
        target = plan.target(output)
        source = plan.joined_source(inputs, target)
        plan.add("ReduceScatter", source, target, target.numel(), op=op, inputs=lengths)
        return plan

    def reduce_scatter_single(
        self, outputs: Sequence[Tensor], inputs: Sequence[Tensor], op: Any
    ) -> Plan:
        plan = _begin("reduce_scatter", inputs, outputs)
        for output, tensor in _pairs(outputs, inputs):
            _expect(tensor, output.numel() * self.size, "the input")
            target = plan.target(output)
            source = plan.apart(plan.source(tensor), target, -self.rank * output.nbytes)
            plan.add("ReduceScatter", source, target, target.numel(), op=op)
        return plan

    def gather(self, outputs: Tensor | Sequence[Tensor], tensor: Tensor, root: int) -> Plan:
        plan = _begin("gather", [tensor], [])
        source, target = plan.source(tensor), None
        if self._is(root) and isinstance(outputs, Tensor):
            _expect(outputs, tensor.numel() * self.size, "the output")
            target, plan.results = plan.target(outputs), [outputs]
            source = plan.apart(source, target, root * tensor.nbytes)
        elif self._is(root) and not isinstance(outputs, Tensor):
            self._expect_even(outputs, tensor)
            target, plan.results = plan.joined_target(outputs, source), list(outputs)
        plan.add("Gather", source, target, source.numel(), peer=root)
        return plan

    def scatter(self, output: Tensor, inputs: Sequence[Tensor], root: int) -> Plan:
        plan = _begin("scatter", inputs, [output])
        source, target = None, plan.target(output)
        if self._is(root):
            self._expect_even(inputs, output)
            source = plan.joined_source(inputs, target)
        plan.add("Scatter", source, target, target.numel(), peer=root)
        return plan

    def all_to_all(self, outputs: Sequence[Tensor], inputs: Sequence[Tensor]) -> Plan:
        plan = _begin("all_to_all", inputs, outputs)
        sent, received = self._lengths(inputs), self._lengths(outputs)
        like = plan.plain(inputs[0])
        source, target = plan.joined_source(inputs, like), plan.joined_target(outputs, like)
        plan.add("AlltoAll", source, target, 0, inputs=sent, outputs=received)
        return plan

    def _split(self, tensor: Tensor, rows: Sequence[int], what: str) -> list[int]:
        total = tensor.shape[0] if tensor.dim() else 1
        if not rows and total % self.size:
            raise ValueError(f"the {what}'s {total} rows do not divide among {self.size} ranks")
        rows = [int(each) for each in rows] or [total // self.size] * self.size
        if len(rows) != self.size or sum(rows) != total or min(rows) < 0:
            raise ValueError(f"{rows} does not split the {what}'s {total} rows {self.size} ways")
        row_length = math.prod(tensor.shape[1:])
        return [row_length * each for each in rows]

    def all_to_all_single(
        self, output: Tensor, tensor: Tensor, output_rows: Sequence[int], input_rows: Sequence[int]
    ) -> Plan:
        plan = _begin("all_to_all", [tensor], [output])
        sent = self._split(tensor, input_rows, "input")
        received = self._split(output, output_rows, "output")
        source, target = plan.source(tensor), plan.target(output)
        if input_rows or output_rows:
            source = plan.apart(source, target, None)
            plan.add("AlltoAll", source, target, 0, inputs=sent, outputs=received)
        else:
            _expect(output, tensor.numel(), "the output")
            plan.add("AlltoAll", plan.apart(source, target, 0), target, sent[0])
        return plan

    def send(self, tensor: Tensor, peer: int, tag: int) -> Plan:
        """As with NCCL, a GPU's messages match in order, whatever their tags."""
        plan = _begin("send", [tensor], [tensor])
        function = "SendTagged" if tensor.is_cpu else "Send"
        plan.add(function, plan.source(tensor), None, tensor.numel(), peer=peer, tag=tag)
        return plan

    def recv(self, tensor: Tensor, peer: int, tag: int) -> Plan:
        plan = _begin("recv" if peer >= 0 else "recvAnySource", [tensor], [tensor])
        function = "RecvTagged" if tensor.is_cpu else "Recv"
        # A shorter message leaves the rest as it was.
        target = plan.target(tensor, is_read=tensor.is_cpu)
        plan.add(function, None, target, tensor.numel(), peer=peer, tag=tag)
        return plan
