"""All of a process group but its calls: what PyTorch would otherwise ask a C++ backend."""

# ruff: noqa: N802

from datetime import timedelta

import torch
import torch.distributed as dist

from ._dispatch import attach_backend
from ._member import Member, Options

NAME = "ccc"


class Backend:
    """Stands in for the backend of one device."""

    supports_splitting = True
    supports_shrinking = False
    _supports_time_estimate = False
    supports_time_estimate = False

    def __init__(self, group: "Identity", device: torch.device) -> None:
        self._group = group
        # On the host, each message of a batch has its own Work, as with Gloo.
        self.supports_coalescing = device.type == "cuda"

    @property
    def options(self) -> Options:
        return self._group._member.options

    def name(self) -> str:
        return NAME

    def supports_tensor_alloc(self, device: torch.device) -> bool:
        return False

    def eager_connect_single_device(self, device: torch.device) -> None:
        self._group.connect(device)

    def perform_nocolor_split(self, device: torch.device) -> None:
        """Only its members take part in making a group."""

    def _set_sequence_number_for_group(self) -> None:
        """libccc numbers calls from the start."""


class Identity(dist.ProcessGroup):
    def __init__(self, member: Member) -> None:
        super().__init__(member.rank, member.size)
        self._member = member
        self._name = self._description = ""
        self._backend = attach_backend(self)

    def connect(self, device: torch.device) -> None:
        """Binds the group to the device and, with all ranks, makes its communicator now."""
        self.bound_device_id = device
        if device.type != "cpu":
            self._member.gpu(device)

    def _check_serves(self, device: torch.device) -> None:
        """PyTorch gives a Python group every device, whatever else the program named."""
        config = dist.distributed_c10d._world.pg_backend_config.get(self, "")
        named = dict(pair.split(":") for pair in config.split(",") if pair)
        if named.get(device.type, NAME) != NAME:
            raise ValueError(f"ccc cannot share a group with another backend, as in '{config}'")

    def abort(self) -> None:
        self._member.abort()

    def shutdown(self) -> None:
        self._member.close(patient=True)

    def set_timeout(self, timeout: timedelta) -> None:
        if timeout <= timedelta(0):
            raise ValueError(f"the timeout is {timeout}, but must be positive")
        self._member.timeout = timeout.total_seconds()

    def get_group_store(self) -> dist.Store:
        return self._member.store

    @property
    def _device_types(self) -> list[torch.device]:
        return [torch.device("cpu"), torch.device("cuda")]

    def _get_backend(self, device: torch.device) -> Backend:
        if device.type not in ("cpu", "cuda"):
            raise RuntimeError(f"ccc has no backend for the device type {device.type}")
        return Backend(self, device)

    get_backend = _get_backend

    def getBackendName(self) -> str:
        return NAME

    _get_backend_name = getBackendName

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    def _has_hooks(self) -> bool:
        return False
