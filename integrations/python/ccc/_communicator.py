"""Communicators, groups of calls, and requests."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from . import _native
from ._arrays import Array, Buffer, describe
from ._calls import Call, Envelope
from ._collectives import Collectives
from ._config import Config, to_native
from ._errors import Error, make_error
from ._operators import OwnOperators

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

# A stream of 0 would let libccc take a call on empty arrays for a host call.
DEFAULT_STREAM = 1


class NodeInfo(NamedTuple):
    nodes: int
    node: int
    local_size: int
    local_rank: int
    transport: str


class CallInfo(NamedTuple):
    schedule: str
    protocol: str
    slices: int
    channels: int
    kernel: str | None


def unique_id() -> bytes:
    """One rank makes it, and hands it to the others by any means."""
    return _native.unique_id(make_error)


class Request:
    """Calls that go on in the background. Leave their arrays alone until they are done."""

    def __init__(self, native: _native.Request | None) -> None:
        self._native = native

    def done(self) -> bool:
        return self._native is None or self._native.done()

    def wait(self, timeout: float = math.inf) -> list[Envelope]:
        """The envelopes of the tagged receives. After a TimeoutError, the calls go on."""
        envelopes = self._native.wait(timeout) if self._native else ()
        if envelopes is None:
            raise TimeoutError(f"the request is still running after {timeout} s")
        return [Envelope(*each) for each in envelopes]


class Group(Collectives):
    """Calls that are held back, and then progress together. A `with` block runs them at its end.

    They may be run again, on what their arrays then hold. On a GPU, they are put on the stream.
    """

    def __init__(self, communicator: Communicator, stream: int) -> None:
        self.rank, self.size, self.stream = communicator.rank, communicator.size, stream
        self._handle = communicator._handle
        self._operators = communicator._operators
        self._calls: list[tuple[object, ...]] = []
        self._buffers: list[Buffer] = []
        self._on_gpu = False

    def _submit(self, call: Call, buffers: list[Buffer]) -> None:
        on_gpu = any(buffer.on_gpu for buffer in buffers)
        if self._calls and on_gpu != self._on_gpu:
            raise ValueError("a group's calls must all be on the host, or all on the GPU")
        self._on_gpu = on_gpu
        self._calls.append(call)
        self._buffers += buffers

    def run(self) -> list[Envelope]:
        """The envelopes of the tagged receives."""
        if self._on_gpu:
            return self.start().wait()
        return [Envelope(*each) for each in self._handle.run(self._calls, 0.0)]

    def start(self) -> Request:
        if not self._on_gpu:
            return Request(self._handle.start(self._calls, 0.0, tuple(self._buffers)))
        self._handle.launch(self._calls, self.stream or DEFAULT_STREAM)
        return Request(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.run()


class Registration:
    """Keeps an array registered, and alive, until all ranks close theirs together."""

    def __init__(self, communicator: Communicator, buffer: Buffer) -> None:
        self._communicator = communicator
        self._number = communicator._handle.register(
            buffer.address, buffer.length * buffer.itemsize
        )
        self._buffer = buffer
        communicator._registrations.add(self)

    def close(self) -> None:
        if self in self._communicator._registrations:
            self._communicator._handle.deregister(self._number)
            self._communicator._registrations.remove(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # After an exception the other ranks may not come.
        if kind is None:
            self.close()


class Communicator(Collectives):
    """One rank of a job. Any threads may use it, if all ranks order their collectives alike.

    A call on the host's arrays is complete when it returns. One on a GPU's is put on `stream`,
    and its arrays must live until it has run.
    """

    def __init__(self, handle: _native.Handle) -> None:
        """Use `from_env` or `join`."""
        self._handle = handle
        self._operators = OwnOperators(handle)
        self.rank, self.size, device, node = handle.place()
        self.device = None if device < 0 else device
        self.node = NodeInfo(*node)
        self.stream = 0
        self._registrations: set[Registration] = set()

    @classmethod
    def from_env(cls, **config: Unpack[Config]) -> Self:
        """Joins the job that `ccc run`, torchrun, mpirun or srun started."""
        return cls(_native.join(make_error, to_native(config)))

    @classmethod
    def join(cls, id: bytes, rank: int, size: int, **config: Unpack[Config]) -> Self:
        """Returns once all ranks have called it with the same `unique_id()`."""
        return cls(_native.join(make_error, to_native(config), id, rank, size))

    def _submit(self, call: Call, buffers: list[Buffer]) -> Envelope | None:
        if any(buffer.on_gpu for buffer in buffers):
            self._handle.launch([call], self.stream or DEFAULT_STREAM)
            return None
        envelopes = self._handle.run([call], 0.0)
        return Envelope(*envelopes[0]) if envelopes else None

    def group(self, stream: int | None = None) -> Group:
        return Group(self, self.stream if stream is None else stream)

    def split(self, color: int | None, key: int = 0) -> Self | None:
        """All ranks call it. Those of one colour are ranked by `key`, and then as here."""
        child = self._handle.split(-1 if color is None else color, key)
        return None if child is None else type(self)(child)

    def subset(self, ranks: Iterable[int]) -> Self:
        """Only these ranks call it, all with the same list."""
        return type(self)(self._handle.subset(*ranks))

    def shrink(self, excluded: Iterable[int] = ()) -> Self:
        """The ranks that are neither excluded, dead nor gone. It works after a failure too."""
        return type(self)(self._handle.shrink(*excluded))

    def register(self, array: Array) -> Registration:
        """Lets peers read the array in place. All ranks call it, each with an array of its own."""
        return Registration(self, describe(array, "array", self.stream, written=False))

    def last_call(self) -> CallInfo:
        """What the last collective ran."""
        return CallInfo(*self._handle.last_call())

    def check(self) -> None:
        """Raises the error that broke the communicator, if any."""
        self._handle.check()

    def abort(self) -> None:
        """Fails the calls in progress, and all later ones, on every rank."""
        self._handle.abort()

    def close(self) -> None:
        """Waits for its requests, and raises the error that broke it, if any.

        A receive that is not met within a second aborts it.
        """
        try:
            self._handle.close(True)
        finally:
            self._registrations.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
            return
        with suppress(Error):
            self.abort()
            self.close()
