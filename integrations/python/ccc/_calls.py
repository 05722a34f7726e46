"""What the extension takes as a call, and the words for its arguments."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, NamedTuple, TypeAlias

from ._arrays import Array
from ._native import DATATYPES, OPERATORS

# For a receive's peer or tag.
ANY = -1


@dataclass(frozen=True)
class PreMulSum:
    """Multiplies this rank's input by `factor`, one element of the input's type, and sums."""

    factor: Array


Operator: TypeAlias = (
    Literal["sum", "prod", "max", "min", "avg", "band", "bor", "bxor", "land", "lor", "lxor"]
    | PreMulSum
)


class Envelope(NamedTuple):
    """What a tagged receive took."""

    peer: int
    tag: int
    length: int


class Call(NamedTuple):
    """The arguments of a function of ccc.h, with addresses for pointers."""

    function: int
    input: int = 0
    output: int = 0
    length: int = 0
    datatype: int = DATATYPES["uint8"]
    op: int = OPERATORS["sum"]
    # Or the root.
    peer: int = 0
    tag: int = 0
    factor: int = 0
    input_counts: tuple[int, ...] = ()
    input_offsets: tuple[int, ...] = ()
    output_counts: tuple[int, ...] = ()
    output_offsets: tuple[int, ...] = ()

    def cut(self, inputs: Iterable[int] = (), outputs: Iterable[int] = ()) -> "Call":
        """With its buffers cut into adjacent blocks of these lengths."""
        sent, received = tuple(inputs), tuple(outputs)
        return self._replace(
            input_counts=sent,
            input_offsets=tuple(accumulate(sent, initial=0))[:-1],
            output_counts=received,
            output_offsets=tuple(accumulate(received, initial=0))[:-1],
        )


# On bytes that are 0 or 1, these keep them so.
_FOR_BOOLS = {"sum": "max", "prod": "min"}


def operator_code(name: str, on_bools: bool) -> int:
    if on_bools and name == "avg":
        raise ValueError("booleans have no average")
    if name not in OPERATORS:
        raise ValueError(f"op is {name!r}, not one of {', '.join(OPERATORS)}")
    return OPERATORS[_FOR_BOOLS.get(name, name) if on_bools else name]
