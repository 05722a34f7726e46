"""Reads what an array's `__dlpack__` exports."""

import ctypes
from ctypes import POINTER, Structure, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64
from typing import Any, NamedTuple


class _Tensor(Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _Versioned(Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


# A copy is as good as read-only: what is written to it is lost.
_READ_ONLY_OR_COPIED = 0b11
_CUDA, _ROCM = 2, 10
# Plain, CUDA's pinned, ROCm's pinned, and managed.
_ON_HOST = (1, 3, 11, 13)
_FAMILIES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_BYTE_TYPES = {6: "bool", 10: "float8_e4m3fn", 12: "float8_e5m2"}

# Prototypes of our own, since those of `pythonapi` are shared with the whole process.
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Layout(NamedTuple):
    address: int
    shape: tuple[int, ...]
    # In bytes. None means row-major.
    strides: tuple[int, ...] | None
    dtype: str
    itemsize: int
    writable: bool
    on_gpu: bool
    # The memory lasts as long as this.
    owner: object


def read(array: Any, name: str, stream: int) -> Layout:
    """A GPU's array is ready for work on `stream`."""
    device = array.__dlpack_device__()[0]
    if device in _ON_HOST:
        options = {}
    elif device in (_CUDA, _ROCM):
        # DLPack calls CUDA's default stream 1, and ROCm's 0.
        options = {"stream": stream if stream > 1 else int(device == _CUDA)}
    else:
        raise ValueError(f"{name} is on DLPack's device type {int(device)}, which ccc lacks")
    try:
        capsule = array.__dlpack__(max_version=(1, 0), **options)
    except TypeError:
        capsule = array.__dlpack__(**options)

    # A capsule that is not renamed frees its tensor when it goes.
    kind = _capsule_name(capsule)
    if kind == b"dltensor":
        tensor, writable = _Tensor.from_address(_capsule_pointer(capsule, kind)), True
    elif kind == b"dltensor_versioned":
        managed = _Versioned.from_address(_capsule_pointer(capsule, kind))
        if managed.major != 1:
            raise ValueError(f"{name} is of DLPack {managed.major}, and ccc reads only 0 and 1")
        tensor, writable = managed.tensor, not managed.flags & _READ_ONLY_OR_COPIED
    else:
        raise ValueError(f"{name} exports a capsule named {kind!r}, which is no unused tensor")

    if tensor.lanes != 1 or tensor.bits % 8:
        raise TypeError(f"{name} has vectors or parts of bytes as its elements")
    itemsize = tensor.bits // 8
    family = _FAMILIES.get(tensor.code, f"code {tensor.code} of ")
    return Layout(
        (tensor.data or 0) + tensor.byte_offset,
        tuple(tensor.shape[: tensor.ndim]),
        tuple(itemsize * each for each in tensor.strides[: tensor.ndim])
        if tensor.strides
        else None,
        _BYTE_TYPES.get(tensor.code, f"{family}{tensor.bits}"),
        itemsize,
        writable,
        device not in _ON_HOST,
        capsule,
    )
