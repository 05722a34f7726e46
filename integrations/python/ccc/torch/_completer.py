"""Threads that run Python code, such as a future's callbacks, when a request has ended."""

import os
import threading
from collections.abc import Callable
from typing import TypeAlias

from .._native import Request

_Watch: TypeAlias = tuple[Request, Callable[[], None]]


class Completer:
    """Its thread starts with the first watch. Callbacks must not raise."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._watches: list[_Watch] = []
        self._thread: threading.Thread | None = None
        self._bell = -1
        self._is_closing = False
        # A callback may start a call and wait for its future, as PowerSGD's do.
        self._deputy: Completer | None = None

    def watch(self, request: Request, callback: Callable[[], None]) -> None:
        self._free_of(threading.current_thread())._add((request, callback))

    def _free_of(self, thread: threading.Thread) -> "Completer":
        """The first that cannot be waiting for `thread`."""
        level: Completer | None = self
        while level and level._thread is not thread:
            level = level._deputy
        if level is None:
            return self
        level._deputy = level._deputy or Completer()
        return level._deputy

    def _add(self, watch: _Watch) -> None:
        request, callback = watch
        with self._lock:
            if not self._is_closing:
                if self._thread is None:
                    self._bell = os.eventfd(0, os.EFD_CLOEXEC)
                    self._thread = threading.Thread(
                        target=self._serve, name="ccc-futures", daemon=True
                    )
                    self._thread.start()
                self._watches.append(watch)
                request.notify(self._bell)
                return
        callback()

    def _serve(self) -> None:
        while self._run_ready():
            os.eventfd_read(self._bell)
        os.close(self._bell)

    def _run_ready(self) -> bool:
        """Whether there may be more."""
        with self._lock:
            # Backwards, so that none is found to have ended without those that ended before it.
            ended = [request.done() for request, _ in reversed(self._watches)][::-1]
            pairs = list(zip(self._watches, ended, strict=True))
            self._watches = [watch for watch, is_done in pairs if not is_done]
            is_last = self._is_closing
        for (_, callback), is_done in pairs:
            if is_done:
                callback()
        return not is_last

    def close(self) -> None:
        """After the communicator, so that every request has ended."""
        with self._lock:
            if self._is_closing:
                return
            self._is_closing = True
            if self._thread:
                os.eventfd_write(self._bell, 1)
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join()
        if self._deputy:
            self._deputy.close()
