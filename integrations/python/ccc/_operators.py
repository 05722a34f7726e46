"""Operators that bundles define, and the arrays that hold their elements."""

from typing import NamedTuple, TypeAlias

from . import _native
from ._errors import InvalidArgumentError

# The type and the offset of each.
Fields: TypeAlias = tuple[tuple[str, int], ...]

_NAMES = {code: name for name, code in _native.DATATYPES.items()}


def _spell(fields: Fields, size: int) -> str:
    listed = ", ".join(f"{dtype} at {offset}" for dtype, offset in fields)
    return f"{listed}, in {size} bytes"


class OwnOperator(NamedTuple):
    name: str
    code: int
    size: int
    fields: Fields

    def check_records(self, name: str, fields: Fields, size: int) -> None:
        """For an array of structures. Integers may have either sign."""
        signed = tuple((dtype.removeprefix("u"), offset) for dtype, offset in fields)
        if (signed, size) != (self.fields, self.size):
            raise self._refusal(name, _spell(fields, size))

    def check_numbers(self, name: str, dtype: str, size: int) -> None:
        """For `size` bytes of the fields' one type, or of uint8."""
        if dtype != "uint8" and any(dtype.removeprefix("u") != own for own, _ in self.fields):
            raise self._refusal(name, dtype)
        if size % self.size:
            raise ValueError(f"{name} has {size} bytes, and an element of {self.name} {self.size}")

    def _refusal(self, name: str, found: str) -> TypeError:
        wanted = _spell(self.fields, self.size)
        return TypeError(f"{name} has elements of {found}, but {self.name} takes {wanted}")


class OwnOperators(dict[str, OwnOperator]):
    """A communicator's, each found on first use."""

    def __init__(self, handle: _native.Handle) -> None:
        super().__init__()
        self._handle = handle

    def __missing__(self, name: str) -> OwnOperator:
        try:
            code, size, fields = self._handle.find_operator(name)
        except InvalidArgumentError as error:
            reason = str(error).partition(": ")[2]
            built_in = ", ".join(_native.OPERATORS)
            raise ValueError(f"op is {name!r}, not one of {built_in}, and {reason}") from None
        named = tuple((_NAMES[datatype], offset) for datatype, offset in fields)
        return self.setdefault(name, OwnOperator(name, code, size, named))
