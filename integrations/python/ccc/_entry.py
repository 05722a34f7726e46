"""The entry point of the group `torch.distributed.backends`.

PyTorch loads it only when a program names the backend, never in `import torch`.
"""


def register() -> None:
    from .torch import register as register_backend

    register_backend()
