"""Collective communication on NumPy and DLPack arrays. `ccc.torch` is PyTorch's backend."""

from . import _cxx, _native  # noqa: F401
from ._arrays import Array, host_buffer
from ._calls import ANY, Envelope, Operator, PreMulSum, Wire
from ._communicator import CallInfo, Communicator, Group, NodeInfo, Registration, Request, unique_id
from ._errors import (
    DeviceError,
    Error,
    InvalidArgumentError,
    InvalidUsageError,
    RemoteError,
    ResourceError,
    TimedOutError,
)

__version__ = "{}.{}.{}".format(*(_native.version() // unit % 100 for unit in (10000, 100, 1)))

__all__ = [
    "ANY",
    "Array",
    "CallInfo",
    "Communicator",
    "DeviceError",
    "Envelope",
    "Error",
    "Group",
    "InvalidArgumentError",
    "InvalidUsageError",
    "NodeInfo",
    "Operator",
    "PreMulSum",
    "Registration",
    "RemoteError",
    "Request",
    "ResourceError",
    "TimedOutError",
    "Wire",
    "host_buffer",
    "unique_id",
]
