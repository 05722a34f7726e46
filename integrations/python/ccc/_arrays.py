"""Finds the memory of an array, without importing any library of arrays."""

import ctypes
import math
import weakref
from typing import Any, NamedTuple, Protocol, TypeAlias

from . import _dlpack, _native
from ._dlpack import Layout
from ._errors import make_error
from ._operators import Fields, OwnOperator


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


def _read_fields(descr: list[tuple[Any, ...]], start: int = 0) -> tuple[Fields, int]:
    """Those of a structure, and where it ends."""
    fields: Fields = ()
    for name, kind, *shape in descr:
        for _ in range(math.prod(*shape or [()])):
            if isinstance(kind, list):
                inner, start = _read_fields(kind, start)
                fields += inner
                continue
            # Padding has no name.
            if name:
                fields += (("bfloat16" if kind[1:] == "V2" else _TYPESTRS.get(kind, kind), start),)
            start += int(kind[2:].partition("[")[0] or 8)
    return fields, start


def _is_row_major(layout: Layout) -> bool:
    if layout.strides is None or 0 in layout.shape:
        return True
    expected = layout.itemsize
    for extent, stride in zip(layout.shape[::-1], layout.strides[::-1], strict=True):
        if extent != 1 and stride != expected:
            return False
        expected *= extent
    return True


def describe(
    array: Array, name: str, stream: int, *, written: bool, own: OwnOperator | None = None
) -> Buffer:
    """With `own`, the buffer's elements are that operator's."""
    interface = getattr(array, "__array_interface__", None)
    if interface is not None and isinstance(interface.get("data"), tuple):
        layout = _read_interface(array, interface)
        if own and any(field[0] for field in interface.get("descr", ())):
            own.check_records(name, *_read_fields(interface["descr"]))
            layout = layout._replace(dtype="uint8", itemsize=own.size)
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
    if own:
        own.check_numbers(name, layout.dtype, length * layout.itemsize)
        length = length * layout.itemsize // own.size
        layout = layout._replace(dtype="record", itemsize=own.size)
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
