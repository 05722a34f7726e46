"""Finds the memory of an array, without importing any library of arrays."""

import ctypes
import math
import weakref
from typing import Any, NamedTuple, Protocol, TypeAlias

from . import _dlpack, _native
from ._dlpack import Layout
from ._errors import make_error


class _HasDlpack(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...


class _HasInterface(Protocol):
    @property
    def __array_interface__(self) -> dict[str, Any]: ...


Array: TypeAlias = _HasDlpack | _HasInterface

_TYPESTRS = {
    "|b1": "bool",
    "|i1": "int8",
    "|u1": "uint8",
    **{f"<i{size}": f"int{8 * size}" for size in (2, 4, 8)},
    **{f"<u{size}": f"uint{8 * size}" for size in (2, 4, 8)},
    **{f"<f{size}": f"float{8 * size}" for size in (2, 4, 8)},
    "<f16": "longdouble",
    "<c8": "complex64",
    "<c16": "complex128",
}
DATATYPES = {**_native.DATATYPES, "bool": _native.DATATYPES["uint8"]}


class Buffer(NamedTuple):
    name: str
    address: int
    length: int
    dtype: str
    itemsize: int
    on_gpu: bool
    owner: object


def _read_interface(array: Any, interface: dict[str, Any]) -> Layout:
    typestr = interface["typestr"]
    address, read_only = interface["data"]
    # To NumPy, bfloat16 and the like are opaque bytes with a name.
    dtype = _TYPESTRS.get(typestr) or str(getattr(array, "dtype", typestr))
    itemsize = int(typestr[2:]) if dtype in DATATYPES else 0
    shape, strides = interface["shape"], interface.get("strides")
    # A scalar's memory belongs to its interface, and is a copy.
    writable = not read_only and "__ref" not in interface
    return Layout(address, shape, strides, dtype, itemsize, writable, False, (array, interface))


def _is_row_major(layout: Layout) -> bool:
    if layout.strides is None or 0 in layout.shape:
        return True
    expected = layout.itemsize
    for extent, stride in zip(layout.shape[::-1], layout.strides[::-1], strict=True):
        if extent != 1 and stride != expected:
            return False
        expected *= extent
    return True


def describe(array: Array, name: str, stream: int, *, written: bool) -> Buffer:
    interface = getattr(array, "__array_interface__", None)
    if interface is not None and isinstance(interface.get("data"), tuple):
        layout = _read_interface(array, interface)
    elif hasattr(array, "__dlpack__"):
        layout = _dlpack.read(array, name, stream)
    else:
        raise TypeError(f"{name} is a {type(array).__name__}, not a NumPy or DLPack array")
    if layout.dtype not in DATATYPES:
        raise TypeError(f"{name} has elements of type {layout.dtype}, which ccc lacks")
    if not _is_row_major(layout):
        raise ValueError(f"{name} is not contiguous in row-major order")
    if written and not layout.writable:
        raise ValueError(f"{name} is read-only")
    length = math.prod(layout.shape)
    return Buffer(
        name, layout.address, length, layout.dtype, layout.itemsize, layout.on_gpu, layout.owner
    )


def host_buffer(size: int) -> memoryview:
    """Bytes that the node's other ranks can read in place, once they are registered.

    They are freed with the last view of them, such as one from `numpy.frombuffer`.
    """
    if size <= 0:
        raise ValueError(f"size is {size}, but must be positive")
    address = _native.host_alloc(make_error, size)
    memory = (ctypes.c_ubyte * size).from_address(address)
    # At exit, views may still be in use.
    weakref.finalize(memory, _native.host_free, make_error, address).atexit = False
    return memoryview(memory).cast("B")
