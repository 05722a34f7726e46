"""What the extension takes as a call, and the words for its arguments."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, NamedTuple, TypeAlias

from ._arrays import Array
from ._native import DATATYPES, OPERATORS, WIRE_TYPES

# For a receive's peer or tag.
ANY = -1


@dataclass(frozen=True)
class PreMulSum:
    """Multiplies this rank's input by `factor`, one element of the input's type, and sums."""

    factor: Array


# The name of a built-in operator, such as "sum", or of one that a bundle defines.
Operator: TypeAlias = str | PreMulSum
# What float32 arrays may be sent as.
Wire: TypeAlias = Literal["bfloat16", "float16"]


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


def wire_code(wire: str, dtype: str, op: Operator | None) -> int:
    if wire not in WIRE_TYPES:
        raise ValueError(f"wire is {wire!r}, not one of {', '.join(WIRE_TYPES)}")
    if op not in ("sum", "prod", "max", "min", "avg"):
        raise ValueError("wire is only for the operators sum, prod, max, min and avg")
    if dtype != "float32":
        raise TypeError(f"array is {dtype}, but only float32 can be sent as {wire}")
    return WIRE_TYPES[wire]
