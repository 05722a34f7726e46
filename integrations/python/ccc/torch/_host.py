"""Runs plans on CPU tensors."""

import math
import threading
from datetime import timedelta

import torch.distributed as dist
from torch import Tensor
from torch.autograd import profiler

from .._native import Handle, Request
from ._arguments import seconds
from ._completer import Completer
from ._plan import Plan
from ._work import FINISHED, Results, Work, begin_span, end_span_after, future_of


class HostWork(Work):
    def __init__(self, request: Request, plan: Plan, completer: Completer) -> None:
        super().__init__()
        self._request = request
        self._plan = plan
        self._completer = completer
        self._lock = threading.Lock()
        self._is_finished = False
        self._source: int | None = None
        self._future: Results | None = None
        self._span_ended: Results | None = None

    def _finish(self, limit: float = math.inf) -> list[Tensor]:
        envelopes = self._request.wait(limit)
        if envelopes is None:
            raise dist.DistBackendError(
                f"ccc timeout error: {self._plan.title} is still running after {limit} s"
            )
        with self._lock:
            if not self._is_finished:
                self._plan.finish()
                self._source = envelopes[0][0] if envelopes else None
                self._is_finished = True
        return self._plan.results

    def wait(self, timeout: timedelta | None = None) -> bool:
        self._finish(seconds(timeout) or math.inf)
        if self._span_ended:
            self._span_ended.wait()
        return True

    def is_completed(self) -> bool:
        if not self._request.done():
            return False
        self.exception()
        return True

    def exception(self) -> Exception | None:
        try:
            if self._request.done():
                self._finish()
        except RuntimeError as error:
            return error
        return None

    def result(self) -> list[Tensor]:
        return self._finish()

    def _source_rank(self) -> int:
        self._finish()
        if self._source is None:
            raise RuntimeError(f"{self._plan.title} is no receive, so it has no source rank")
        return self._source

    source_rank = _source_rank

    def get_future(self) -> Results:
        if self._future is None:
            self._future, complete = future_of(self._finish)
            if self._request.done():
                complete()
            else:
                self._completer.watch(self._request, complete)
        return self._future

    def trace(self, span: object) -> None:
        """Another thread ends the span, which marks it as asynchronous."""
        future, complete = future_of(self._finish)
        self._span_ended = end_span_after(span, future)
        self._completer.watch(self._request, complete)


class Host:
    def __init__(self, handle: Handle) -> None:
        self.handle = handle
        self._completer = Completer()

    def submit(self, plan: Plan, is_async: bool, timeout: float) -> Work:
        span = begin_span(plan) if profiler._is_profiler_enabled else None
        if not is_async and span is None:
            self.handle.run(plan.calls, timeout)
            plan.finish()
            return FINISHED
        request = self.handle.start(plan.calls, timeout, plan.owners)
        work = HostWork(request, plan, self._completer)
        if span is not None:
            work.trace(span)
        elif plan.finishers:
            # The outputs must be written even if nobody waits.
            work.get_future()
        if not is_async:
            work.wait()
        return work

    def close(self, patient: bool) -> None:
        try:
            self.handle.close(patient)
        finally:
            self._completer.close()
