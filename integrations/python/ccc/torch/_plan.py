"""A plan: the calls of libccc that stand for a call of PyTorch's, with the copies around them."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.distributed import ReduceOp

from .._calls import Call, operator_code
from .._native import DATATYPES as DATATYPES_BY_NAME
from .._native import FUNCTIONS, PREMUL_BY_DEVICE, PREMUL_BY_HOST

DATATYPES: dict[torch.dtype, int] = {
    getattr(torch, name): code for name, code in DATATYPES_BY_NAME.items() if hasattr(torch, name)
}
OPERATOR_NAMES = {
    ReduceOp.SUM: "sum",
    ReduceOp.AVG: "avg",
    ReduceOp.PRODUCT: "prod",
    ReduceOp.MIN: "min",
    ReduceOp.MAX: "max",
    ReduceOp.BAND: "band",
    ReduceOp.BOR: "bor",
    ReduceOp.BXOR: "bxor",
}
_BYTE = DATATYPES[torch.uint8]


def _overlap(first: Tensor, second: Tensor) -> bool:
    distance = second.data_ptr() - first.data_ptr()
    return bool(-second.nbytes < distance < first.nbytes)


class Plan:
    __slots__ = ("calls", "device", "finishers", "inputs", "owners", "results", "title")

    def __init__(
        self, title: str, device: torch.device, inputs: Sequence[Tensor], results: Sequence[Tensor]
    ) -> None:
        self.title = title
        self.device = device
        self.inputs = list(inputs)
        self.results = list(results)
        self.calls: list[tuple[object, ...]] = []
        # All that the calls point into.
        self.owners: list[Tensor] = []
        # To be run after the calls.
        self.finishers: list[Callable[[], object]] = []

    def absorb(self, other: "Plan") -> None:
        if other.device != self.device:
            raise ValueError(f"a batch on {self.device} cannot hold a call on {other.device}")
        self.inputs += other.inputs
        self.results += other.results
        self.calls += other.calls
        self.owners += other.owners
        self.finishers += other.finishers

    def finish(self) -> None:
        if not self.finishers:
            return
        # Any thread may come here, and only this mode can write to every kind of tensor.
        with torch.inference_mode():
            for finisher in self.finishers:
                finisher()

    def plain(self, tensor: Tensor) -> Tensor:
        """The same memory, out of autograd's sight."""
        if tensor.device != self.device:
            raise ValueError(f"one call has tensors on {self.device} and on {tensor.device}")
        if tensor.layout != torch.strided:
            raise ValueError(f"ccc's {self.title} takes dense tensors, not {tensor.layout} ones")
        # That of a functional collective only wraps its memory.
        if hasattr(tensor, "trigger_wait"):
            tensor = tensor.trigger_wait()
        return tensor.data

    def source(self, tensor: Tensor) -> Tensor:
        return self.plain(tensor).resolve_conj().resolve_neg().contiguous()

    def target(self, tensor: Tensor, *, is_read: bool = False) -> Tensor:
        """Contiguous memory, whose contents end up in `tensor`."""
        tensor = self.plain(tensor)
        if tensor.is_contiguous() and not tensor.is_conj() and not tensor.is_neg():
            return tensor
        staged = tensor.new_empty(tensor.shape)
        if is_read:
            staged.copy_(tensor)
        self.finishers.append(lambda: tensor.copy_(staged))
        return staged

    def _blocks(self, tensors: Sequence[Tensor], like: Tensor) -> tuple[Tensor, list[Tensor]]:
        for tensor in tensors:
            if tensor.dtype != like.dtype:
                raise ValueError(f"one call has tensors of {like.dtype} and of {tensor.dtype}")
        lengths = [tensor.numel() for tensor in tensors]
        whole = like.new_empty(sum(lengths))
        pieces = zip(whole.split(lengths), tensors, strict=True)
        return whole, [piece.view(tensor.shape) for piece, tensor in pieces]

    def joined_source(self, tensors: Sequence[Tensor], like: Tensor) -> Tensor:
        whole, blocks = self._blocks(tensors, like)
        for block, tensor in zip(blocks, tensors, strict=True):
            block.copy_(self.plain(tensor))
        return whole

    def joined_target(self, tensors: Sequence[Tensor], like: Tensor) -> Tensor:
        whole, blocks = self._blocks(tensors, like)
        pairs = list(zip(map(self.plain, tensors), blocks, strict=True))
        self.finishers.append(lambda: [tensor.copy_(block) for tensor, block in pairs])
        return whole

    def apart(self, source: Tensor, target: Tensor, in_place_at: int | None) -> Tensor:
        """`source`, or a copy if it overlaps `target` without starting that many bytes into it."""
        if _overlap(source, target) and source.data_ptr() - target.data_ptr() != in_place_at:
            return source.clone()
        return source

    def add(
        self,
        function: str,
        source: Tensor | None,
        target: Tensor | None,
        length: int,
        *,
        op: Any = None,
        peer: int = 0,
        tag: int = 0,
        inputs: Sequence[int] = (),
        outputs: Sequence[int] = (),
    ) -> None:
        """With `inputs` or `outputs`, the lengths of uneven blocks, it is the v-form."""
        tensors = [tensor for tensor in (source, target) if tensor is not None]
        like = tensors[0]
        if tensors[-1].dtype != like.dtype:
            raise ValueError(f"one call has tensors of {like.dtype} and of {tensors[-1].dtype}")
        self.owners += tensors
        code, factor = (0, 0) if op is None else self._operator(op, like)
        # Types that libccc lacks travel as bytes.
        scale = 1 if like.dtype in DATATYPES else like.element_size()
        is_uneven = bool(inputs or outputs)
        call = Call(
            FUNCTIONS[f"{function}v" if is_uneven else function],
            0 if source is None else source.data_ptr(),
            0 if target is None else target.data_ptr(),
            length * scale,
            DATATYPES.get(like.dtype, _BYTE),
            code,
            peer,
            tag,
            factor,
        )
        if is_uneven:
            call = call.cut((scale * each for each in inputs), (scale * each for each in outputs))
        self.calls.append(call)

    def _operator(self, op: Any, like: Tensor) -> tuple[int, int]:
        """Its code, and the address of its factor."""
        kind = getattr(op, "op", op)
        on_bools = like.dtype == torch.bool
        if like.dtype not in DATATYPES and not on_bools:
            raise ValueError(f"ccc cannot reduce {like.dtype}")
        if kind in OPERATOR_NAMES:
            return operator_code(OPERATOR_NAMES[kind], on_bools), 0
        if kind != ReduceOp.PREMUL_SUM or kind is op:
            raise ValueError(f"{kind} is not an operator, or lacks its factor")
        if not (like.is_floating_point() or like.is_complex()):
            raise ValueError(f"a pre-multiplied sum needs floats, not {like.dtype}")
        # Only later versions have `op.factor`.
        factor = op.__getstate__()[1]
        if isinstance(factor, Tensor):
            device = factor.device if factor.device == self.device else "cpu"
            factor = factor.detach().to(device, like.dtype)
        else:
            factor = torch.tensor(factor, dtype=like.dtype, device="cpu")
        self.owners.append(factor)
        return PREMUL_BY_HOST if factor.is_cpu else PREMUL_BY_DEVICE, factor.data_ptr()
