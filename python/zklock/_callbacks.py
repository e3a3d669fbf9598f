"""Loss and revoke callbacks. One thread per process, started for the first of them, watches them all."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable

from . import _background
from ._native import Call, Wakeups, running_loop

# Importing `typing` for this flag would slow down every short script.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


class _Watcher:
    def __init__(self) -> None:
        self.running: set[object] = set()
        self._watches: dict[int, tuple[Call[bool], Callable[[], object], AbstractEventLoop | None]] = {}
        self._wakeups: Wakeups | None = None
        self._starting = threading.Lock()

    def watch(self, signal: Call[bool], callback: Callable[[], object]) -> None:
        with self._starting:
            if self._wakeups is None:
                wakeups = Wakeups()
                _background.serve("zklock-signals", wakeups, self._check)
                self._wakeups = wakeups
        self._watches[signal.id] = (signal, callback, running_loop())
        self._wakeups.post(signal.id)

    def _check(self, ids: list[int]) -> None:
        for call_id in filter(self._watches.__contains__, ids):
            signal, callback, loop = self._watches[call_id]
            if (result := signal.poll(self._wakeups)) is not None:
                del self._watches[call_id]
                if result[0]:
                    self._deliver(callback, loop)

    def _deliver(self, callback: Callable[[], object], loop: AbstractEventLoop | None) -> None:
        if loop is not None:
            with contextlib.suppress(RuntimeError):  # The loop is closed.
                loop.call_soon_threadsafe(callback)
                return
        ticket = object()
        self.running.add(ticket)
        # A thread each, so that a slow callback delays no other.
        thread = threading.Thread(target=self._run, args=[callback, ticket], name="zklock-callback")
        thread.daemon = True
        try:
            thread.start()
        except RuntimeError:  # No thread can be started, as while the interpreter shuts down.
            self._run(callback, ticket)

    def _run(self, callback: Callable[[], object], ticket: object) -> None:
        try:
            callback()
        except Exception:
            sys.excepthook(*sys.exc_info())
        finally:
            self.running.discard(ticket)


_watcher = _Watcher()


def _forget_parent() -> None:
    global _watcher
    _watcher = _Watcher()


os.register_at_fork(after_in_child=_forget_parent)


def call_on(signal: Call[bool], callback: Callable[[], object]) -> None:
    """Run `callback` if the signal fires: on the caller's event loop if it has one, else on a new thread."""
    _watcher.watch(signal, callback)


def let_finish() -> None:
    """Give the callbacks that are running a moment to end."""
    deadline = time.monotonic() + _background.PATIENCE_AT_EXIT
    while _watcher.running and time.monotonic() < deadline:
        time.sleep(0.001)
