"""The sum of sparse tensors: every rank gathers all entries, and adds those that coincide."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.distributed import ReduceOp

from ._plan import Plan
from ._planner import Planner

# So that ranks whose tensors differ still exchange equally much.
_MOST_DIMENSIONS = 13


def plan_all_reduce(
    planner: Planner, tensor: Tensor, op: Any, run: Callable[[Plan], object]
) -> Plan:
    """First learns, through `run`, how many entries each rank has."""
    if getattr(op, "op", op) != ReduceOp.SUM:
        raise ValueError("sparse tensors can only be summed")
    if tensor.dim() > _MOST_DIMENSIONS:
        raise ValueError(f"a sparse tensor may have {_MOST_DIMENSIONS} dimensions at most")
    own = tensor.detach().coalesce()
    # A row for each entry, so that the ranks' blocks can be joined.
    indices, values = own.indices().t(), own.values()

    form = [own.sparse_dim(), own.dim(), *own.shape] + [0] * (_MOST_DIMENSIONS - own.dim())
    header = indices.new_tensor([len(values), *form])
    headers = header.new_empty(planner.size, len(header))
    run(planner.all_gather_single([headers], [header]))
    counts = []
    for rank, (count, *other) in enumerate(headers.tolist()):
        if other != form:
            raise ValueError(
                f"rank {rank}'s sparse tensor has the shape {other[2 : 2 + other[1]]} and "
                f"{other[0]} sparse dimensions, but rank {planner.rank}'s has "
                f"{list(own.shape)} and {own.sparse_dim()}"
            )
        counts.append(count)

    plan = Plan("sparse_all_reduce", tensor.device, [tensor], [tensor])

    def gather(rows: Tensor) -> Tensor:
        whole = rows.new_empty(sum(counts), *rows.shape[1:])
        lengths = [count * rows.shape[1:].numel() for count in counts]
        plan.add("AllGather", plan.source(rows), whole, rows.numel(), outputs=lengths)
        return whole

    all_indices, all_values = gather(indices), gather(values)

    def add_up() -> None:
        with torch.inference_mode(tensor.is_inference()), torch.no_grad():
            total = torch.sparse_coo_tensor(
                all_indices.t(), all_values, own.shape, check_invariants=False
            )
            tensor.copy_(total.coalesce())

    plan.finishers.append(add_up)
    return plan
