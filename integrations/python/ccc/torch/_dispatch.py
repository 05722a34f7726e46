"""Gives a group a C++ backend, for the callers that look for one, such as `torch.ops.c10d`."""

import weakref
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch._C._distributed_c10d import Backend

_FORWARDED = """
    allreduce allreduce_coalesced reduce broadcast allgather allgather_coalesced all_gather_single
    all_gather_single_coalesced reduce_scatter reduce_scatter_single reduce_scatter_single_coalesced
    gather gather_single scatter alltoall all_to_all_single barrier send recv recv_anysource
    getBackendName
"""


class _Forwarder(Backend):
    def __init__(self, group: dist.ProcessGroup) -> None:
        super().__init__(group.rank(), group.size())
        # The garbage collector cannot see a cycle that passes through C++.
        self._group = weakref.proxy(group)
        for name in _FORWARDED.split():
            setattr(self, name, _forward(self._group, name))
        self.allreduce_sparse = self.allreduce

    def monitored_barrier(self, options: Any, wait_all_ranks: bool) -> None:
        self._group.monitored_barrier(options.timeout, wait_all_ranks)


def _forward(group: object, name: str) -> Callable[..., object]:
    return lambda *arguments: getattr(group, name)(*arguments)


def attach_backend(group: dist.ProcessGroup) -> object:
    """The group must keep the result. It is None if this PyTorch has no backends in Python."""
    try:
        backend = _Forwarder(group)
    except TypeError:
        return None
    kind = dist.ProcessGroup.BackendType.CUSTOM
    for device in ("cpu", "cuda"):
        group._register_backend(torch.device(device), kind, backend)
    group._set_default_backend(kind)
    return backend
