"""Makes communicators, with ids that pass through the group's store."""

from contextlib import suppress

import torch.distributed as dist

from .. import _native
from .._config import Config, to_native


def make_error(result: int, message: str) -> Exception:
    if result == _native.RESULTS["argument"]:
        return ValueError(f"ccc: {message}")
    # Programs that catch Gloo's and NCCL's timeouts look for this word.
    kind = "ccc timeout error" if result == _native.RESULTS["timeout"] else "ccc"
    error: Exception = dist.DistBackendError(f"{kind}: {message}")
    return error


def _forget(store: dist.Store, key: str) -> None:
    # Not every store can delete.
    with suppress(RuntimeError):
        store.delete_key(key)


def join(store: dist.Store, name: str, rank: int, size: int, config: Config) -> _native.Handle:
    """Each rank takes away its own copy of the id, since a later group may have the same keys."""
    native_config = to_native(config)
    if rank != 0:
        key = f"ccc/{name}/{rank}"
        id = bytes.fromhex(store.get(key).decode())
        _forget(store, key)
        return _native.join(make_error, native_config, id, rank, size)

    id = _native.unique_id(make_error)
    keys = [f"ccc/{name}/{peer}" for peer in range(1, size)]
    if keys:
        store.multi_set(keys, [id.hex()] * len(keys))
    try:
        return _native.join(make_error, native_config, id, rank, size)
    except Exception:
        for key in keys:
            _forget(store, key)
        raise
