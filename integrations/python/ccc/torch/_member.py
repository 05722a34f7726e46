"""One rank's communicators for a process group: which there are, and which a plan runs on."""

import atexit
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import torch
import torch.distributed as dist

from .._config import Config, Path
from . import _cuda
from ._host import Host
from ._plan import Plan
from ._rendezvous import join
from ._work import Work


@dataclass
class Options:
    """For `pg_options`. The first three are those of cccConfig_t."""

    bundles: Path | Sequence[Path] = ()
    schedule: str | None = None
    reproducible: bool = False
    is_high_priority_stream: bool = False


_open: "set[Member]" = set()
os.register_at_fork(after_in_child=_open.clear)


@atexit.register
def _close_all() -> None:
    """No thread may be in a callback when the interpreter goes."""
    for member in list(_open):
        member.close(patient=False)


class Member:
    def __init__(
        self, store: dist.Store, rank: int, size: int, timeout: float, options: Options
    ) -> None:
        self.store, self.rank, self.size, self.options = store, rank, size, options
        self.timeout = timeout
        self.host = Host(join(store, "host", rank, size, self._config("host")))
        self._lock = threading.Lock()
        # By the one peer that they reach, or else None.
        self._gpus: dict[int | None, _cuda.Gpu] = {}
        self._has_ended = False
        _open.add(self)

    def _config(self, device: str) -> Config:
        return {
            "bundles": self.options.bundles,
            "schedule": self.options.schedule,
            "reproducible": self.options.reproducible,
            "timeout": self.timeout,
            "device": device,
        }

    def has_gpu(self) -> bool:
        return bool(self._gpus)

    def gpu(self, device: torch.device, peer: int | None = None) -> _cuda.Gpu:
        """Made on first use, by all ranks or by the two."""
        gpu = self._gpus.get(peer) or self._connect(device, peer)
        if gpu.device != device:
            raise ValueError(f"this rank of the group is on {gpu.device}, the tensor on {device}")
        return gpu

    def _connect(self, device: torch.device, peer: int | None) -> _cuda.Gpu:
        if device.type != "cuda":
            raise ValueError(f"ccc takes tensors on the CPU or on CUDA, not on {device}")
        config = self._config(f"{_cuda.driver_name()}:{device.index}")
        name, rank, size = "gpu", self.rank, self.size
        if peer is not None:
            name, rank, size = f"gpu/{min(rank, peer)}-{max(rank, peer)}", int(rank > peer), 2
            # A schedule that is forced for the group need not apply to two ranks' messages.
            config["schedule"] = None
        with self._lock:
            if self._has_ended:
                raise dist.DistBackendError("ccc: the group has been aborted or destroyed")
            if peer not in self._gpus:
                handle = join(self.store, name, rank, size, config)
                self._gpus[peer] = _cuda.Gpu(handle, device, self.options.is_high_priority_stream)
        return self._gpus[peer]

    def submit(self, plan: Plan, is_async: bool, timeout: float | None = None) -> Work:
        if plan.device.type == "cpu":
            return self.host.submit(plan, is_async, timeout or self.timeout)
        return self.gpu(plan.device).submit(plan, is_async)

    def drain_gpu(self) -> None:
        if gpu := self._gpus.get(None):
            gpu.drain()

    def abort(self) -> None:
        self._has_ended = True
        for gpu in list(self._gpus.values()):
            gpu.handle.abort()
        self.host.handle.abort()
        self.close(patient=False)

    def close(self, *, patient: bool) -> None:
        """An error that broke a communicator is left to the calls that it failed."""
        self._has_ended = True
        _open.discard(self)
        sides: list[_cuda.Gpu | Host] = [*self._gpus.values(), self.host]
        for each in sides:
            with suppress(dist.DistBackendError):
                each.close(patient)
