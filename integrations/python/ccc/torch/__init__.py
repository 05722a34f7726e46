"""PyTorch's backend "ccc". Importing this registers it."""

import torch.distributed as dist

from ._group import NAME, Options, ProcessGroupCcc, create

__all__ = ["Options", "ProcessGroupCcc", "register"]


def register() -> None:
    dist.Backend.register_backend(NAME, create, extended_api=True, devices=["cpu", "cuda"])


register()
