"""An exception for each result of the C API."""

from ._native import RESULTS


class Error(RuntimeError):
    """Any error of libccc's."""


class InvalidArgumentError(Error, ValueError):
    """This call's arguments are wrong. Nothing was sent."""


class InvalidUsageError(Error):
    """Ranks disagree, or a setting, a bundle or a schedule cannot be used."""


class RemoteError(Error):
    """Another rank died, left or aborted."""


class TimedOutError(Error):
    """A call made no progress for the length of the timeout."""


class ResourceError(Error):
    """The operating system refused memory, descriptors or sockets."""


class DeviceError(Error):
    """The GPU's driver is missing, or refused something."""


_BY_RESULT: dict[int, type[Error]] = {
    RESULTS["argument"]: InvalidArgumentError,
    RESULTS["usage"]: InvalidUsageError,
    RESULTS["remote"]: RemoteError,
    RESULTS["timeout"]: TimedOutError,
    RESULTS["system"]: ResourceError,
    RESULTS["device"]: DeviceError,
}


def make_error(result: int, message: str) -> Error:
    return _BY_RESULT.get(result, Error)(message)
