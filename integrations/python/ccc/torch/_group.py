"""The process group. PyTorch calls it from Python and from C++, by old names and by new."""

import sys
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch._C._distributed_c10d import AllreduceOptions
from torch.autograd import profiler

from .._calls import ANY, Call
from .._communicator import CallInfo
from .._native import FUNCTIONS, OPERATORS
from . import _monitor, _sparse
from ._arguments import Many, One, Terms, many, one
from ._identity import NAME, Identity
from ._member import Member, Options
from ._plan import DATATYPES, OPERATOR_NAMES, Plan
from ._planner import Planner
from ._work import FINISHED, Work

__all__ = ["NAME", "Options", "ProcessGroupCcc", "create"]

_CPU = torch.device("cpu")
_ALL_REDUCE = FUNCTIONS["AllReduce"]
# A ReduceOp's hash is its number, and the quickest way to that.
_OPERATORS = {hash(dist.ReduceOp(kind)): OPERATORS[name] for kind, name in OPERATOR_NAMES.items()}
_NO_TIMEOUT = AllreduceOptions().timeout


def _length_of_calling_batch() -> int:
    """If a PyTorch that does not tell a subclass of its batches is sending one, or else 0."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code is not dist.batch_isend_irecv.__code__:
        frame = frame.f_back
    is_batch = frame.f_code is dist.batch_isend_irecv.__code__
    return len(frame.f_locals["p2p_op_list"]) if is_batch else 0


class ProcessGroupCcc(Identity):
    def __init__(self, member: Member) -> None:
        super().__init__(member)
        self._planner = Planner(member.rank, member.size)
        self._run = member.host.handle.run
        self._batch: list[Plan] | None = None

    def last_call(self, device: torch.device = _CPU) -> CallInfo:
        """What the last collective on that device ran."""
        side = self._member.host if device.type == "cpu" else self._member.gpu(device)
        return CallInfo(*side.handle.last_call())

    def _submit(self, plan: Plan, terms: Terms) -> Work:
        if self._batch is not None:
            self._batch.append(plan)
            return FINISHED
        if plan.device.type != "cpu" and not self._member.has_gpu():
            self._check_serves(plan.device)
        return self._member.submit(plan, terms.is_async, terms.timeout)

    def _start_coalescing(self, device: torch.device) -> None:
        if self._batch is not None:
            raise RuntimeError("a batch of this group's calls is already open")
        self._batch = []

    def _end_coalescing(self, device: torch.device) -> Work:
        plans, self._batch = self._batch, None
        if not plans:
            return FINISHED
        whole = Plan("coalesced", plans[0].device, [], [])
        for plan in plans:
            whole.absorb(plan)
        return self._submit(whole, Terms())

    def allreduce(self, tensors: One, opts: Any = None, *more: Any, **named: Any) -> Work:
        # For a short tensor, making a plan would take longer than the whole call.
        if (
            type(opts) is AllreduceOptions
            and not opts.asyncOp
            and type(tensors) is list
            and len(tensors) == 1
            and type(tensor := tensors[0]) is Tensor
            and tensor.is_cpu
            and tensor.layout is torch.strided
            and tensor.is_contiguous()
            and (datatype := DATATYPES.get(tensor.dtype)) is not None
            and (op := _OPERATORS.get(hash(opts.reduceOp))) is not None
            and opts.timeout == _NO_TIMEOUT
            and self._batch is None
            and not profiler._is_profiler_enabled
        ):
            address = tensor.data_ptr()
            call = (_ALL_REDUCE, address, address, tensor.numel(), datatype, op)
            self._run([call], self._member.timeout)
            return FINISHED

        tensor, terms = one(tensors), Terms(opts, *more, **named)
        if not tensor.is_sparse:
            return self._submit(self._planner.all_reduce([tensor], terms.op), terms)
        plan = _sparse.plan_all_reduce(
            self._planner, tensor, terms.op, lambda first: self._member.submit(first, False)
        )
        return self._submit(plan, terms)

    def allreduce_coalesced(self, tensors: Sequence[Tensor], *more: Any, **named: Any) -> Work:
        terms = Terms(*more, **named)
        return self._submit(self._planner.all_reduce(tensors, terms.op), terms)

    def reduce(self, tensors: One, *more: Any, **named: Any) -> Work:
        terms = Terms(*more, **named)
        return self._submit(self._planner.reduce(one(tensors), terms.root, terms.op), terms)

    def broadcast(self, tensors: One, *more: Any, **named: Any) -> Work:
        terms = Terms(*more, **named)
        return self._submit(self._planner.broadcast(one(tensors), terms.root), terms)

    def allgather(self, outputs: Many, inputs: One, *more: Any, **named: Any) -> Work:
        plan = self._planner.all_gather([many(outputs)], [one(inputs)])
        return self._submit(plan, Terms(*more, **named))

    def allgather_coalesced(
        self,
        outputs: Sequence[Sequence[Tensor]],
        inputs: Sequence[Tensor],
        *more: Any,
        **named: Any,
    ) -> Work:
        """`outputs[r][i]` gets rank r's `inputs[i]`."""
        if any(len(each) != len(inputs) for each in outputs):
            raise ValueError(f"each rank's list of outputs must have {len(inputs)} tensors")
        lists = [[each[index] for each in outputs] for index in range(len(inputs))]
        return self._submit(self._planner.all_gather(lists, inputs), Terms(*more, **named))

    def all_gather_single(self, output: Tensor, input: Tensor, *more: Any, **named: Any) -> Work:
        return self.all_gather_single_coalesced([output], [input], *more, **named)

    def all_gather_single_coalesced(
        self, outputs: Sequence[Tensor], inputs: Sequence[Tensor], *more: Any, **named: Any
    ) -> Work:
        return self._submit(self._planner.all_gather_single(outputs, inputs), Terms(*more, **named))

    def reduce_scatter(self, outputs: One, inputs: Many, *more: Any, **named: Any) -> Work:
        terms = Terms(*more, **named)
        return self._submit(
            self._planner.reduce_scatter(one(outputs), many(inputs), terms.op), terms
        )

    def reduce_scatter_single(
        self, output: Tensor, input: Tensor, *more: Any, **named: Any
    ) -> Work:
        return self.reduce_scatter_single_coalesced([output], [input], *more, **named)

    def reduce_scatter_single_coalesced(
        self, outputs: Sequence[Tensor], inputs: Sequence[Tensor], *more: Any, **named: Any
    ) -> Work:
        terms = Terms(*more, **named)
        return self._submit(self._planner.reduce_scatter_single(outputs, inputs, terms.op), terms)

    def gather(self, outputs: Many, inputs: One, *more: Any, **named: Any) -> Work:
        terms = Terms(*more, **named)
        return self._submit(self._planner.gather(many(outputs), one(inputs), terms.root), terms)

    def gather_single(self, output: Tensor, input: Tensor, *more: Any, **named: Any) -> Work:
        terms = Terms(*more, **named)
        return self._submit(self._planner.gather(output, input, terms.root), terms)

    def scatter(self, outputs: One, inputs: Many, *more: Any, **named: Any) -> Work:
        terms = Terms(*more, **named)
        return self._submit(self._planner.scatter(one(outputs), many(inputs), terms.root), terms)

    def alltoall(
        self, outputs: Sequence[Tensor], inputs: Sequence[Tensor], *more: Any, **named: Any
    ) -> Work:
        return self._submit(self._planner.all_to_all(outputs, inputs), Terms(*more, **named))

    def all_to_all_single(
        self,
        output: Tensor,
        input: Tensor,
        output_split_sizes: Sequence[int],
        input_split_sizes: Sequence[int],
        *more: Any,
        **named: Any,
    ) -> Work:
        rows = list(output_split_sizes), list(input_split_sizes)
        plan = self._planner.all_to_all_single(output, input, *rows)
        return self._submit(plan, Terms(*more, **named))

    def barrier(self, *given: Any, **named: Any) -> Work:
        self._member.drain_gpu()
        plan = Plan("barrier", _CPU, [], [])
        plan.calls.append(Call(FUNCTIONS["Barrier"]))
        return self._submit(plan, Terms(*given, **named))

    def monitored_barrier(
        self, timeout: timedelta | None = None, wait_all_ranks: bool = False
    ) -> None:
        member = self._member
        limit = member.timeout if timeout is None else timeout.total_seconds()
        _monitor.monitored_barrier(
            member.host.handle, member.rank, member.size, limit, member.timeout, wait_all_ranks
        )

    def send(self, tensors: One, peer: int, tag: int = 0) -> Work | None:
        self._planner.check_rank(peer, "destination")
        return self._transfer(self._planner.send, one(tensors), peer, tag)

    def recv(self, tensors: One, peer: int, tag: int = 0) -> Work | None:
        self._planner.check_rank(peer, "source")
        return self._transfer(self._planner.recv, one(tensors), peer, tag)

    def recv_anysource(self, tensors: One, tag: int = 0) -> Work | None:
        if not one(tensors).is_cpu:
            raise ValueError("only a CPU tensor can be received from any source")
        return self._transfer(self._planner.recv, one(tensors), ANY, tag)

    def _transfer(self, make_plan: Any, tensor: Tensor, peer: int, tag: int) -> Work | None:
        if not 0 <= tag < _monitor.TAG:
            raise ValueError(f"the tag is {tag}, but must be from 0 to {_monitor.TAG - 1}")
        if tensor.is_cpu:
            return self._submit(make_plan(tensor, peer, tag), Terms())
        if self._batch is None and (length := _length_of_calling_batch()):
            self._batch, self._unannounced = [], length
        if self._batch is not None:
            return self._hold(make_plan, tensor, peer, tag)
        if peer == self._member.rank:
            raise ValueError("on a GPU, a message to the rank itself needs batch_isend_irecv")
        if self.bound_device_id is not None:
            return self._submit(make_plan(tensor, peer, tag), Terms())
        # The other ranks need not come, so the two have a communicator of their own.
        self._check_serves(tensor.device)
        plan = make_plan(tensor, int(peer > self._member.rank), tag)
        return self._member.gpu(tensor.device, peer).submit(plan, is_async=True)

    # The length of the open batch, if PyTorch will not say when it ends.
    _unannounced = 0

    def _hold(self, make_plan: Any, tensor: Tensor, peer: int, tag: int) -> Work | None:
        try:
            work = self._submit(make_plan(tensor, peer, tag), Terms())
        except Exception:
            self._batch, self._unannounced = None, 0
            raise
        if not self._unannounced:
            return work
        self._unannounced -= 1
        return None if self._unannounced else self._end_coalescing(tensor.device)

    def split_group(
        self,
        ranks: Sequence[int],
        timeout: timedelta | None = None,
        opts: object = None,
        group_name: str | None = None,
        group_desc: str | None = None,
        **_: object,
    ) -> "ProcessGroupCcc | None":
        parent = self._member
        if parent.rank not in ranks:
            return None
        name = group_name or f"{self.group_name}:split:{list(ranks)}"
        child = ProcessGroupCcc(
            Member(
                dist.PrefixStore(f"{name}/", parent.store),
                list(ranks).index(parent.rank),
                len(ranks),
                timeout.total_seconds() if timeout else parent.timeout,
                opts if isinstance(opts, Options) else parent.options,
            )
        )
        child.setGroupName(name)
        child.setGroupDesc(group_desc or f"{self.group_desc}:split")
        if self.bound_device_id is not None:
            child.connect(self.bound_device_id)
        return child

    # The older names.
    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    gather_into_tensor = gather_single
    alltoall_base = all_to_all_single
    # Those that C++ looks for.
    recvAnysource = recv_anysource  # noqa: N815
    start_coalescing = _start_coalescing
    end_coalescing = _end_coalescing


def create(request: Any, options: object) -> ProcessGroupCcc:
    """Takes a `_DistributedBackendOptions`, and `pg_options`."""
    if options is not None and not isinstance(options, Options):
        # Such as NCCL's, in a program of which only the backend's name has changed.
        priority = bool(getattr(options, "is_high_priority_stream", False))
        options = Options(is_high_priority_stream=priority)
    rank, size, timeout = request.group_rank, request.group_size, request.timeout.total_seconds()
    return ProcessGroupCcc(Member(request.store, rank, size, timeout, options or Options()))
