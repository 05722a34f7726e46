"""Runs plans on CUDA and ROCm tensors, by the stream rules of ProcessGroupNCCL."""

import math
import time
from collections import deque
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import Tensor, cuda
from torch.autograd import profiler
from torch.futures import Future

from .._communicator import DEFAULT_STREAM
from .._native import Handle
from ._arguments import seconds
from ._plan import Plan
from ._work import FINISHED, Results, Work, begin_span, end_span

_GRACE_SECONDS = 1.0
_POLL_SECONDS = 0.0005


def driver_name() -> str:
    return "hip" if torch.version.hip else "cuda"


def _happens_within(event: "cuda.Event", limit: float) -> bool:
    deadline = time.monotonic() + limit
    while not event.query():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


class GpuWork(Work):
    def __init__(self, gpu: "Gpu", plan: Plan, end: "cuda.Event") -> None:
        super().__init__()
        self._gpu = gpu
        self._title = plan.title
        self._results = plan.results
        self._future: Results | None = None
        self.end = end
        # The allocator knows nothing of our stream, so the tensors stay until it is safe to
        # reuse their memory: once the work has ended, or the caller's stream waits for it.
        self.stash: Plan | None = plan

    def wait(self, timeout: timedelta | None = None) -> bool:
        """Orders the current stream after the work. The host waits only if there is a timeout."""
        cuda.current_stream(self._gpu.device).wait_event(self.end)
        self.stash = None
        if (limit := seconds(timeout)) and not _happens_within(self.end, limit):
            self._gpu.handle.abort()
            raise dist.DistBackendError(
                f"ccc timeout error: {self._title} was aborted after {limit} s"
            )
        self._gpu.handle.check()
        return True

    def is_completed(self) -> bool:
        return bool(self.end.query())

    def exception(self) -> Exception | None:
        try:
            self._gpu.handle.check()
        except RuntimeError as error:
            return error
        return None

    def result(self) -> list[Tensor]:
        return self._results

    def get_future(self) -> Results:
        """It is complete at once, and orders its consumers' streams after the work."""
        if self._future is None:
            self._gpu.handle.check()
            # A future records the stream on which it is completed, and ours may have gone on.
            stream = cuda.Stream(self._gpu.device)
            stream.wait_event(self.end)
            self._future = Future(devices=[self._gpu.device])
            with cuda.stream(stream):
                self._future.set_result(self._results)
        return self._future


class Gpu:
    """A communicator on one GPU, with a stream of its own."""

    def __init__(self, handle: Handle, device: torch.device, high_priority: bool) -> None:
        self.handle = handle
        self.device = device
        self._stream = cuda.Stream(device, priority=-1 if high_priority else 0)
        self._running: deque[GpuWork] = deque()
        self._last_stream = self._stream

    def submit(self, plan: Plan, is_async: bool) -> Work:
        span = begin_span(plan) if profiler._is_profiler_enabled else None
        try:
            with cuda.device(self.device):
                return self._launch(plan, is_async)
        finally:
            if span is not None:
                end_span(span)

    def _launch(self, plan: Plan, is_async: bool) -> Work:
        # No event may be asked about during a capture, nor one of a capture afterwards.
        is_captured = cuda.is_current_stream_capturing()
        while not is_captured and self._running and self._running[0].is_completed():
            self._running.popleft().stash = None

        stream = cuda.current_stream()
        if is_async:
            self._stream.wait_stream(stream)
            stream = self._stream
        self.handle.launch(plan.calls, stream.cuda_stream or DEFAULT_STREAM)
        if not is_captured:
            self._last_stream = stream
        if not is_async:
            plan.finish()
            return FINISHED
        with cuda.stream(stream):
            plan.finish()
        work = GpuWork(self, plan, stream.record_event())
        if not is_captured:
            self._running.append(work)
        return work

    def drain(self) -> None:
        """Blocks until its calls and the current stream have ended."""
        for stream in (self._stream, self._last_stream, cuda.current_stream(self.device)):
            _happens_within(stream.record_event(), math.inf)
        self.handle.check()

    def close(self, patient: bool) -> None:
        if not patient and not _happens_within(self._last_stream.record_event(), _GRACE_SECONDS):
            self.handle.abort()
        try:
            self.handle.close(patient)
        finally:
            # Copies may follow the last call.
            if self._running:
                self._running[-1].end.synchronize()
            self._running.clear()
