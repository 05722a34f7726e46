"""What all of the backend's Work objects share."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, NoReturn, TypeAlias

import torch
import torch.distributed as dist
from torch import Tensor
from torch.futures import Future

from ._plan import Plan

Results: TypeAlias = "Future[list[Tensor]]"


class Work(dist.Work):
    def synchronize(self) -> None:
        self.wait()

    def block_current_stream(self) -> None:
        self.wait()

    def is_success(self) -> bool:
        return self.exception() is None

    def exception(self) -> Exception | None:
        return None


class _Finished(Work):
    def wait(self, timeout: timedelta | None = None) -> bool:
        return True

    def is_completed(self) -> bool:
        return True

    def result(self) -> NoReturn:
        raise RuntimeError("only a call with async_op=True, outside a batch, has a result")

    get_future = result


# For a call that was not asynchronous, or that a batch holds.
FINISHED = _Finished()


def future_of(result: Callable[[], list[Tensor]]) -> tuple[Results, Callable[[], None]]:
    """A future, and what completes it with the value or the error of `result`.

    Only an error that a callback raises is one to C++, such as DDP's reducer.
    """
    gate: Future[None] = Future()
    return gate.then(lambda _: result()), lambda: gate.set_result(None)


def begin_span(plan: Plan) -> Any:
    """The plan's event in the profiler, which must be running."""
    return torch.autograd._record_function_with_args_enter(f"ccc:{plan.title}", *plan.inputs)


def end_span(span: Any) -> None:
    torch.autograd._record_function_with_args_exit(span)


def end_span_after(span: Any, future: Results) -> Results:
    ending = torch.ops.profiler._call_end_callbacks_on_jit_fut._RecordFunction
    return ending(span, future)
