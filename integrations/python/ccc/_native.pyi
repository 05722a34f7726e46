from collections.abc import Callable
from typing import TypeAlias, final

# Takes a cccResult_t and its message.
_MakeError: TypeAlias = Callable[[int, str], Exception]
# Bundles, schedule, timeout, device, node and reproducible, as in cccConfig_t.
_Config: TypeAlias = tuple[bytes, str | None, float, str | None, str | None, bool]
# The fields of `_calls.Call`, or the first of them.
_Calls: TypeAlias = list[tuple[object, ...]]
# The peer, the tag and the count of each tagged receive.
_Envelopes: TypeAlias = tuple[tuple[int, int, int], ...]

FUNCTIONS: dict[str, int]
DATATYPES: dict[str, int]
OPERATORS: dict[str, int]
WIRE_TYPES: dict[str, int]
RECORD: int
RESULTS: dict[str, int]
PREMUL_BY_HOST: int
PREMUL_BY_DEVICE: int

def version() -> int: ...
def unique_id(make_error: _MakeError, /) -> bytes: ...
def join(
    make_error: _MakeError, config: _Config, id: bytes = ..., rank: int = ..., ranks: int = ..., /
) -> Handle:
    """Without an id, joins the job that a launcher started."""

def host_alloc(make_error: _MakeError, size: int, /) -> int: ...
def host_free(make_error: _MakeError, address: int, /) -> None: ...

@final
class Handle:
    """A communicator for any number of threads. A timeout of 0 keeps the last."""

    def run(self, calls: _Calls, timeout: float, /) -> _Envelopes:
        """Runs host calls. An exception from a signal's handler aborts the communicator."""

    def start(self, calls: _Calls, timeout: float, owners: object, /) -> Request:
        """Starts host calls, and keeps `owners` until they have ended."""

    def launch(self, calls: _Calls, stream: int, /) -> None: ...
    def split(self, color: int, key: int, /) -> Handle | None: ...
    def subset(self, *ranks: int) -> Handle: ...
    def shrink(self, *excluded: int) -> Handle: ...
    def place(self) -> tuple[int, int, int, tuple[int, int, int, int, str]]:
        """The rank, the number of ranks, the GPU, and cccNodeInfo_t."""

    def last_call(self) -> tuple[str, str, int, int, str | None]: ...
    def find_operator(self, name: str, /) -> tuple[int, int, tuple[tuple[int, int], ...]]:
        """Its cccRedOp_t, the size of its element, and each field's type and offset."""

    def register(self, address: int, size: int, /) -> int: ...
    def deregister(self, registration: int, /) -> None: ...
    def check(self) -> None: ...
    def abort(self) -> None: ...
    def close(self, patient: bool, /) -> None:
        """Aborts if calls run for another second. If patient, only receives can cause that."""

@final
class Request:
    def done(self) -> bool: ...
    def wait(self, seconds: float, /) -> _Envelopes | None:
        """None if it is still running."""

    def notify(self, eventfd: int, /) -> None: ...
