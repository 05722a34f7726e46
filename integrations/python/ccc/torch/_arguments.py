"""Reads the arguments of a ProcessGroup's methods, each of which has several overloads."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, TypeAlias

from torch import Tensor
from torch.distributed import ReduceOp

One: TypeAlias = Tensor | Sequence[Tensor]
Many: TypeAlias = Sequence[Tensor] | Sequence[Sequence[Tensor]]


def one(tensors: One) -> Tensor:
    if isinstance(tensors, Tensor):
        return tensors
    if len(tensors) != 1:
        raise ValueError(f"ccc takes one tensor from each rank, not {len(tensors)}")
    return tensors[0]


def many(tensors: Many) -> list[Tensor]:
    flat = [each for each in tensors if isinstance(each, Tensor)]
    if len(flat) == len(tensors):
        return flat
    if len(tensors) != 1:
        raise ValueError(f"ccc takes one list of tensors from each rank, not {len(tensors)}")
    return list(tensors[0])


def seconds(timeout: timedelta | None) -> float | None:
    """PyTorch says "none" with 0, and with -1 ms."""
    return timeout.total_seconds() if timeout and timeout.days >= 0 else None


class Terms:
    """What follows the tensors: an object of options, or a root, an operator and a timeout."""

    __slots__ = ("is_async", "op", "root", "timeout")

    def __init__(self, *given: Any, **named: Any) -> None:
        self.is_async = True
        self.op: Any = ReduceOp.SUM
        self.root = 0
        self.timeout: float | None = None
        for value in (*given, *named.values()):
            if hasattr(value, "asyncOp"):
                self.is_async = value.asyncOp
                self.op = getattr(value, "reduceOp", self.op)
                self.root = getattr(value, "rootRank", 0)
                self.timeout = seconds(value.timeout)
            elif isinstance(value, int):
                self.root = value
            elif isinstance(value, ReduceOp | ReduceOp.RedOpType):
                self.op = value
            elif value is None or isinstance(value, timedelta):
                self.timeout = seconds(value)
            else:
                raise TypeError(f"{value!r} is not a collective's options, root, op or timeout")
