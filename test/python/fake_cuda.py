"""As much of torch.cuda as the backend uses, on the emulator's CUDA driver.

Streams and events are the driver's. A tensor is a CPU tensor over the emulated GPU's memory, which
says that it is on the GPU, and whose copies are put on the current stream.
"""

import contextlib
import ctypes
import math
import threading
from ctypes import byref, c_size_t, c_void_p

import torch

from ccc.torch import _cuda

NON_BLOCKING, NOT_READY = 1, 600
driver = here = _current = None
_callbacks = []
is_capturing = False


def call(name, *arguments, allowed=0):
    result = getattr(driver, name)(*arguments)
    assert result in (0, allowed), f"{name} returned {result}"
    return result == 0


def make(name, *arguments):
    made = c_void_p()
    call(name, byref(made), *arguments)
    return made


class Event:
    def __init__(self, stream):
        self.handle = make("cuEventCreate", 0)
        call("cuEventRecord", self.handle, stream.handle)

    def query(self):
        assert not is_capturing, "an event was asked about during a capture"
        return call("cuEventQuery", self.handle, allowed=NOT_READY)

    def synchronize(self):
        waiter = Stream()
        waiter.wait_event(self)
        waiter.synchronize()


class Stream:
    def __init__(self, device=None, priority=0, handle=None):
        self.handle = make("cuStreamCreate", NON_BLOCKING) if handle is None else handle
        self.cuda_stream = self.handle.value or 0

    def record_event(self):
        return Event(self)

    def wait_event(self, event):
        call("cuStreamWaitEvent", self.handle, event.handle, 0)

    def wait_stream(self, other):
        self.wait_event(other.record_event())

    def synchronize(self):
        call("cuStreamSynchronize", self.handle)

    def put(self, action):
        _callbacks.append(ctypes.CFUNCTYPE(None, c_void_p)(lambda _: action()))
        call("cuLaunchHostFunc", self.handle, _callbacks[-1], None)

    def hold(self):
        """Stops the stream until the result is called."""
        gate = threading.Event()
        self.put(lambda: gate.wait(30))
        return gate.set


def current_stream(device=None):
    return _current


@contextlib.contextmanager
def stream(other):
    global _current
    before, _current = _current, other
    try:
        yield
    finally:
        _current = before


def device(which):
    assert which == here
    return contextlib.nullcontext()


def is_current_stream_capturing():
    return is_capturing


@contextlib.contextmanager
def graph():
    """Captures the current stream, and gives what replays it."""
    global is_capturing
    call("cuStreamBeginCapture_v2", _current.handle, 0)
    is_capturing = True
    yield lambda: call("cuGraphLaunch", runnable, _current.handle)
    is_capturing = False
    captured = c_void_p()
    call("cuStreamEndCapture", _current.handle, byref(captured))
    runnable = make("cuGraphInstantiateWithFlags", captured, ctypes.c_ulonglong(0))


class Future:
    def __init__(self, devices):
        assert devices == [here]

    def set_result(self, value):
        self.value, self.event = value, _current.record_event()

    def wait(self):
        _current.wait_event(self.event)
        return self.value


class Tensor(torch.Tensor):
    device = property(lambda _: here)
    data = property(lambda self: self.on_host().as_subclass(Tensor))
    is_cpu = False

    def on_host(self):
        return self.as_subclass(torch.Tensor)

    def new_empty(self, shape):
        return empty(shape, self.dtype)

    def copy_(self, other):
        target, source = self.on_host(), other.as_subclass(torch.Tensor)
        _current.put(torch.inference_mode()(lambda: target.copy_(source)))
        return self

    def clone(self):
        return self.new_empty(self.shape).copy_(self)

    def contiguous(self):
        return self if self.is_contiguous() else self.clone()

    def read(self):
        """What the current stream sees."""
        _current.synchronize()
        return self.on_host().tolist()


def empty(shape, dtype=torch.float32):
    """Its `memory` goes with the last view of it."""
    size = math.prod([shape] if isinstance(shape, int) else shape) * dtype.itemsize
    memory = (ctypes.c_char * size).from_address(make("cuMemAlloc_v2", c_size_t(size)).value)
    tensor = torch.frombuffer(memory, dtype=dtype).view(shape).fill_(-1).as_subclass(Tensor)
    tensor.memory = memory
    return tensor


def tensor(values):
    """The current stream writes it."""
    source = torch.tensor(values, dtype=torch.float32)
    return empty(source.shape).copy_(source)


def install(path, ordinal):
    global driver, here, _current
    driver, here = ctypes.CDLL(path), torch.device("cuda", ordinal)
    call("cuInit", 0)
    call("cuCtxSetCurrent", make("cuDevicePrimaryCtxRetain", ordinal))
    _current = Stream(handle=c_void_p())
    _cuda.cuda, _cuda.Future = __import__(__name__), Future
    _cuda.driver_name = lambda: "emulator"
